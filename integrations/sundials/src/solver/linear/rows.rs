//! Newton's matrix is `diag(diagonal) - diag(factors) J` for every kind of problem.

use warpvec::{Expr, IntoExpr};

use super::{Jacobian, Point};
use crate::Real;
use crate::solver::error::{Attempt, Result};

use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, Vector};

pub(in crate::solver) enum Rows<'r> {
    /// `I - γ J`
    Ode { gamma: Real },
    /// `mass - γ J`, with each row scaled to the size of its component.
    Dae { gamma: Real, diagonal: &'r Vector, factors: Owned },
    /// `-J`
    Steady,
}

impl Rows<'_> {
    pub fn diagonal(&self) -> Expr<'_, Real> {
        match self {
            Self::Ode { .. } => Real::into_expr(1.0),
            Self::Dae { diagonal, .. } => diagonal.into_expr(),
            Self::Steady => Real::into_expr(0.0),
        }
    }

    pub fn factors(&self) -> Expr<'_, Real> {
        match self {
            Self::Ode { gamma } => gamma.into_expr(),
            Self::Dae { factors, .. } => factors.into_expr(),
            Self::Steady => Real::into_expr(1.0),
        }
    }

    /// `diagonal x - factors fx`
    pub fn apply<'v>(&'v self, x: &'v Vector, fx: &'v Vector) -> Expr<'v, Real> {
        match self {
            Self::Ode { gamma } => x - fx * *gamma,
            Self::Dae { diagonal, factors, .. } => *diagonal * x - factors * fx,
            Self::Steady => -fx,
        }
    }

    /// The step's share in the rows; infinite for a steady state, which is its limit.
    pub fn gamma(&self) -> Real {
        match *self {
            Self::Ode { gamma } | Self::Dae { gamma, .. } => gamma,
            Self::Steady => Real::INFINITY,
        }
    }

    /// Whether an error is no larger than its residual, as it is for any step that damps errors.
    pub fn bound_errors(&self) -> bool {
        matches!(self, Self::Ode { .. })
    }
}

/// The masses of a DAE.
pub(in crate::solver) struct Masses {
    /// 1 where there is a mass, and 0 in the constraints.
    present: Owned,
    /// One over the mass, and 0 in the constraints.
    pub inverse: Owned,
    /// About one over the size of a constraint's row of the Jacobian, and 0 in the other rows.
    scales: Owned,
}

impl Masses {
    pub fn new(mass: &Vector) -> Result<Self> {
        let present = mass.expr().abs().greater(0.0).eval()?;
        let inverse = present.expr().select(1.0 / mass, 0.0).eval()?;
        Ok(Self { scales: (1.0 - &present).eval()?, present, inverse })
    }

    pub fn try_clone(&self) -> Result<Self> {
        let (present, inverse) = (self.present.try_clone()?, self.inverse.try_clone()?);
        Ok(Self { present, inverse, scales: self.scales.try_clone()? })
    }

    pub fn rows(&self, gamma: Real) -> Result<Rows<'_>> {
        let factors = (&self.scales + &self.inverse * gamma).eval()?;
        Ok(Rows::Dae { gamma, diagonal: &self.present, factors })
    }

    /// Scales the constraints, so that the units in which they are written do not matter. The sizes
    /// of their rows come from products with a few random vectors.
    pub fn balance(&mut self, problem: &mut Problem, time: Instant, y: &Vector) -> Attempt<()> {
        const SAMPLES: u64 = 3;
        let Problem { model, control, linear } = problem;
        let weights = control.weights(&model.space, time.rounded, y)?;
        let [size] = model.space.mean_norms([y], &weights)?;
        let mut sizes = model.space.zeros()?;
        let point = Point { time, y, rate: None, weights: &weights, size, residual: 0.0 };
        let mut jacobian = Jacobian { model, products: &mut linear.products, point };
        for seed in 0..SAMPLES {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sample = jacobian.model.space.tabulate(|_| random.f32() as Real - 0.5)?;
            // Each component moves in proportion to its tolerance, so that none is lost in rounding.
            sample.div_by(&weights)?;
            sizes.add_expr((&jacobian.times(&sample, None)? * &weights).abs())?;
        }
        Ok(self
            .scales
            .assign((1.0 - &self.present) / sizes.expr().greater(0.0).select(&sizes, 1.0))?)
    }
}
