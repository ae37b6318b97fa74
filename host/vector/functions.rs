//! The functions of an expression, element by element.

use warpvec_kernels::elementwise::Opcode;

use crate::context::Expression;
use crate::program::Operation;
use crate::{Expr, IntoExpr, Real};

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
    }

    /// `xᵖ`
    pub fn powf(self, p: T) -> Self {
        self.then(Opcode::Power, p.widen())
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
        self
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
        self
    }

    /// Each element's index, from 0. It suits any length. `f32` rounds those above 2^24.
    pub fn index() -> Self {
        Self::of(Expression::index())
    }
}
