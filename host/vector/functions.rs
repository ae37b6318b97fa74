//! The functions of an expression or a vector, element by element.

use warpvec_kernels::elementwise::Opcode;

use crate::context::Expression;
use crate::program::Operation;
use crate::{Expr, IntoExpr, NVectorRef, Real};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident: $Opcode:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> Self {
            self.then(Opcode::$Opcode, 0.0)
        }
    )*};
}

/// Each function is within 2 ulp for every argument, has the special cases of IEEE 754, and gives
/// the same bits on the CPU and the GPU.
impl<'a, T: Real> Expr<'a, T> {
    functions! {
        /// `|x|`
        abs: Abs;
        /// `√x`, correctly rounded.
        sqrt: Sqrt;
        /// `eˣ`
        exp: Exp;
        /// `eˣ - 1`, which is accurate near zero.
        exp_m1: ExpM1;
        /// The natural logarithm.
        ln: Ln;
        /// `ln (1 + x)`, which is accurate near zero.
        ln_1p: Ln1p;
        /// The sine, of radians.
        sin: Sin;
        /// The cosine, of radians.
        cos: Cos;
        /// The hyperbolic tangent.
        tanh: Tanh;
        /// The greatest whole number that is not above `x`.
        floor: Floor;
        /// 1 or -1, with the sign of `x`, also of a zero, as [`f64::signum`] gives; NaN stays.
        signum: Signum;
    }

    /// `xᵖ`, for a number or an expression `p`.
    pub fn powf(self, p: impl IntoExpr<'a, T>) -> Self {
        let p = p.into_expr();
        match p.0.as_number() {
            Some(p) => self.then(Opcode::Power, p),
            None => self.with(Opcode::PowerOf, p, [0.0; 2]),
        }
    }

    /// The angle of the point `(x, self)`, from -π to π.
    pub fn atan2(self, x: impl IntoExpr<'a, T>) -> Self {
        self.with(Opcode::Atan2, x.into_expr(), [0.0; 2])
    }

    /// `xⁿ`. From -1 to 4 it takes a few multiplications; other powers cost as much as [`Self::powf`].
    pub fn powi(mut self, n: i32) -> Self {
        let (x, product) = (self.0.last(), Operation::Map(Opcode::Product));
        match n {
            -1 => return self.then(Opcode::Inverse, 0.0),
            4 => return self.then(Opcode::FourthPower, 0.0),
            0 => drop(self.0.push(Operation::FILL, &[], [1.0, 0.0])),
            1..=3 => drop((1..n).fold(x, |power, _| self.0.push(product, &[power, x], [0.0; 2]))),
            _ => {
                let leading = T::narrow(n.into()).widen();
                self.0.push(Operation::Map(Opcode::Power), &[x], [leading, f64::from(n) - leading]);
            }
        }
        Self::of(self.0)
    }

    /// The larger of the two; NaN if either is.
    pub fn maximum(self, other: impl IntoExpr<'a, T>) -> Self {
        self.with(Opcode::Maximum, other.into_expr(), [0.0; 2])
    }

    /// The smaller of the two; NaN if either is.
    pub fn minimum(self, other: impl IntoExpr<'a, T>) -> Self {
        self.with(Opcode::Minimum, other.into_expr(), [0.0; 2])
    }

    /// `x`, but no less than `low` and no more than `high`; NaN stays. Where they cross, `high` holds.
    pub fn clamp(self, low: impl IntoExpr<'a, T>, high: impl IntoExpr<'a, T>) -> Self {
        self.maximum(low).minimum(high)
    }

    /// 1 where `x < other`, else 0. Like the other comparisons, it gives 0 for NaN.
    pub fn less(self, other: impl IntoExpr<'a, T>) -> Self {
        self.with(Opcode::Less, other.into_expr(), [0.0; 2])
    }

    /// 1 where `x <= other`, else 0.
    pub fn less_or_equal(self, other: impl IntoExpr<'a, T>) -> Self {
        self.with(Opcode::LessOrEqual, other.into_expr(), [0.0; 2])
    }

    /// 1 where `x > other`, else 0.
    pub fn greater(self, other: impl IntoExpr<'a, T>) -> Self {
        other.into_expr().less(self)
    }

    /// 1 where `x >= other`, else 0.
    pub fn greater_or_equal(self, other: impl IntoExpr<'a, T>) -> Self {
        other.into_expr().less_or_equal(self)
    }

    /// 1 where `x == other`, else 0.
    pub fn equal(self, other: impl IntoExpr<'a, T>) -> Self {
        self.with(Opcode::Equal, other.into_expr(), [0.0; 2])
    }

    /// `then` where `self` is not zero, and `otherwise` where it is. Both are computed everywhere,
    /// but a NaN in the one that is not chosen does no harm.
    pub fn select(mut self, then: impl IntoExpr<'a, T>, otherwise: impl IntoExpr<'a, T>) -> Self {
        let ([condition], then) = self.0.absorb(then.into_expr().0, [self.0.last()]);
        let ([condition, then], otherwise) =
            self.0.absorb(otherwise.into_expr().0, [condition, then]);
        self.0.push(Operation::Map(Opcode::Select), &[condition, then, otherwise], [0.0; 2]);
        Self::of(self.0)
    }

    /// Each element's index, from 0. It suits any length. `f32` rounds those above 2^24.
    pub fn index() -> Self {
        Self::of(Expression::index())
    }
}

macro_rules! on_vectors {
    ($($name:ident($($other:ident),*))*) => {$(
        #[doc = concat!("[`Expr::", stringify!($name), "`] of the vector.")]
        pub fn $name<'a>(&'a self $(, $other: impl IntoExpr<'a, T>)*) -> Expr<'a, T> {
            self.expr().$name($($other),*)
        }
    )*};
}

/// Each makes an expression, and leaves the vector as it is.
impl<T: Real> NVectorRef<T> {
    on_vectors! {
        abs() sqrt() exp() exp_m1() ln() ln_1p() sin() cos() tanh() floor() signum()
        powf(p) atan2(x) maximum(other) minimum(other) clamp(low, high)
        less(other) less_or_equal(other) greater(other) greater_or_equal(other) equal(other)
        select(then, otherwise)
    }

    /// [`Expr::powi`] of the vector.
    pub fn powi(&self, n: i32) -> Expr<'_, T> {
        self.expr().powi(n)
    }
}
