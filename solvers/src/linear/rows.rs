//! Newton's matrix is `diag(diagonal) - diag(factors) J` for every kind of problem.

use warpvec::{Expr, IntoExpr, NVector, NVectorRef, Real};

use crate::space::Frozen;

pub(crate) enum Rows<T: Real> {
    /// `I - γ J`
    Ode { gamma: f64 },
    /// `mass - γ J`, with each row scaled to the size of its component. With `γ = 0` the components
    /// that have a mass stay where they are.
    Dae { gamma: f64, diagonal: Frozen<T>, factors: NVector<T> },
    /// `-J`
    Steady,
}

impl<T: Real> Rows<T> {
    pub fn diagonal(&self) -> Expr<'_, T> {
        match self {
            Self::Ode { .. } => T::one().into_expr(),
            Self::Dae { diagonal, .. } => diagonal.expr(),
            Self::Steady => T::zero().into_expr(),
        }
    }

    pub fn factors(&self) -> Expr<'_, T> {
        match self {
            &Self::Ode { gamma } => T::narrow(gamma).into_expr(),
            Self::Dae { factors, .. } => factors.expr(),
            Self::Steady => T::one().into_expr(),
        }
    }

    /// `diagonal x - factors fx`
    pub fn apply<'v>(&'v self, x: Expr<'v, T>, fx: &'v NVectorRef<T>) -> Expr<'v, T> {
        match self {
            &Self::Ode { gamma } => x - fx * T::narrow(gamma),
            Self::Dae { diagonal, factors, .. } => diagonal.expr() * x - factors * fx,
            Self::Steady => -fx,
        }
    }

    /// The step's share in the rows; infinite for a steady state, which is its limit.
    pub fn gamma(&self) -> f64 {
        match *self {
            Self::Ode { gamma } | Self::Dae { gamma, .. } => gamma,
            Self::Steady => f64::INFINITY,
        }
    }

    /// Whether an error is no larger than its residual, as it is for any step that damps errors.
    pub fn bound_errors(&self) -> bool {
        matches!(self, Self::Ode { .. })
    }
}
