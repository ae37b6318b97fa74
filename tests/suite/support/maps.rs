//! Every elementwise operation, beside its documented formula.

use num_traits::Float;
use warpvec::{NVectorRef, Real, Result};

macro_rules! maps {
    (|$z:ident, $x:ident, $y:ident, $a:ident, $b:ident| $($method:ident($($argument:ident),*) => $formula:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(non_camel_case_types, reason = "named after the methods")]
        pub enum Map {
            $($method,)*
        }

        impl Map {
            pub const ALL: &[Self] = &[$(Self::$method),*];

            /// Makes the call, and returns its verdict: `true` if it has none.
            pub fn call<T: Real>(
                self,
                $z: &mut NVectorRef<T>,
                [$x, $y]: [&NVectorRef<T>; 2],
                [$a, $b]: [T; 2],
            ) -> Result<bool> {
                match self {
                    $(Self::$method => $z.$method($($argument),*).map(Verdict::passed),)*
                }
            }

            /// One element. In the element type it gives the bits that every back end must.
            #[inline]
            pub fn formula<F: Float>(self, [$z, $x, $y]: [F; 3], [$a, $b]: [F; 2]) -> F {
                match self {
                    $(Self::$method => $formula,)*
                }
            }

            /// Whether the call is given `x`, and whether it is given `y`.
            pub fn inputs(self) -> [bool; 2] {
                let arguments: &[&str] = match self {
                    $(Self::$method => &[$(stringify!($argument)),*],)*
                };
                ["x", "y"].map(|name| arguments.contains(&name))
            }
        }
    };
}

maps! { |z, x, y, a, b|
    fill(a) => a;
    copy_from(x) => x;
    linear_sum(a, x, b, y) => linear_sum(a, x, b, y);
    axpy(a, x) => linear_sum(a, x, F::one(), z);
    axpby(a, x, b) => linear_sum(a, x, b, z);
    scale(a) => a * z;
    scale_from(a, x) => a * x;
    add_const(b) => z + b;
    add_const_from(x, b) => x + b;
    prod_from(x, y) => x * y;
    mul_by(x) => z * x;
    div_from(x, y) => x / y;
    div_by(x) => z / x;
    abs_from(x) => x.abs();
    abs_in_place() => z.abs();
    inv_from(x) => F::one() / x;
    inv_in_place() => F::one() / z;
    compare(a, x) => if x.abs() >= a { F::one() } else { F::zero() };
    inv_test(x) => if x.is_zero() { z } else { F::one() / x };
    inv_test_in_place() => if z.is_zero() { z } else { F::one() / z };
    constr_mask(x, y) => if violates(x, y) { F::one() } else { F::zero() };
}

impl Map {
    /// The output and the verdict, for operands `[z, x, y]`.
    pub fn model<T: Real>(self, [z, x, y]: [&[T]; 3], coefficients: [T; 2]) -> (Vec<T>, bool) {
        let element = |i: usize| self.formula([z[i], x[i], y[i]], coefficients);
        let output: Vec<T> = (0..z.len()).map(element).collect();
        let passed = match self {
            Self::inv_test => !x.contains(&T::zero()),
            Self::inv_test_in_place => !z.contains(&T::zero()),
            Self::constr_mask => !output.contains(&T::one()),
            _ => true,
        };
        (output, passed)
    }
}

/// `a x + b y`, with opposite coefficients factored out unless it is an axpy.
#[inline]
pub fn linear_sum<F: Float>(a: F, x: F, b: F, y: F) -> F {
    let factors = a == -b && b != F::one() && !a.is_zero() && a.is_finite();
    if factors { a * (x - y) } else { a.mul_add(x, b * y) }
}

/// `a x + y` for whole vectors: the step of every list operation.
pub fn axpy<T: Real>(a: T, x: &[T], y: &[T]) -> Vec<T> {
    Map::axpy.model([y, x, x], [a, a]).0
}

/// `Σ cⱼ xⱼ`, from left to right.
pub fn combination<T: Real>(c: &[T], xs: &[impl AsRef<[T]>], len: usize) -> Vec<T> {
    let mut terms = c.iter().zip(xs);
    let Some((&c, first)) = terms.next() else { return vec![T::zero(); len] };
    let first: Vec<T> = first.as_ref().iter().map(|&x| c * x).collect();
    terms.fold(first, |sum, (&c, x)| axpy(c, x.as_ref(), &sum))
}

/// As in SUNDIALS, a constraint counts as the nearest of -2, -1, 0, 1 and 2.
fn violates<F: Float>(constraint: F, x: F) -> bool {
    let (one, zero) = (F::one(), F::zero());
    match constraint + constraint {
        twice if twice > one + one + one => x <= zero,
        twice if twice > one => x < zero,
        twice if twice < -(one + one + one) => x >= zero,
        twice if twice < -one => x > zero,
        _ => false,
    }
}

trait Verdict {
    fn passed(self) -> bool;
}

impl Verdict for () {
    fn passed(self) -> bool {
        true
    }
}

impl Verdict for bool {
    fn passed(self) -> bool {
        self
    }
}
