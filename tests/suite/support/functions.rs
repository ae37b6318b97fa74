//! The functions of expressions, beside the definitions that they must match to the bit.

use warpvec::{Expr, Real};
use warpvec_kernels::functions;

macro_rules! functions {
    ($($name:ident($($argument:literal)?) as $Variant:ident => $definition:expr, $standard:expr;)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Function {
            $($Variant,)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$Variant),*];

            pub fn call<T: Real>(self, x: Expr<T>) -> Expr<T> {
                match self {
                    $(Self::$Variant => x.$name($(T::narrow($argument))?),)*
                }
            }

            pub fn definition<T: Real>(self, x: T) -> T {
                T::narrow(match self {
                    $(Self::$Variant => $definition(x.widen()),)*
                })
            }

            /// The standard library's, in `f64`.
            pub fn standard(self, x: f64) -> f64 {
                match self {
                    $(Self::$Variant => $standard(x),)*
                }
            }
        }
    };
}

functions! {
    abs() as Abs => f64::abs, f64::abs;
    sqrt() as Sqrt => f64::sqrt, f64::sqrt;
    exp() as Exp => functions::exp, f64::exp;
    exp_m1() as ExpM1 => functions::exp_m1, f64::exp_m1;
    ln() as Ln => functions::ln, f64::ln;
    ln_1p() as Ln1p => functions::ln_1p, f64::ln_1p;
    sin() as Sin => functions::sin, f64::sin;
    cos() as Cos => functions::cos, f64::cos;
    tanh() as Tanh => functions::tanh, f64::tanh;
    floor() as Floor => functions::floor, f64::floor;
    signum() as Signum => f64::signum, f64::signum;
    powf(-1.25) as Power => |x| functions::powf(x, -1.25), |x: f64| x.powf(-1.25);
}
