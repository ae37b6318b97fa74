//! What a state must satisfy: the tolerances, and the signs of its components.

use warpvec::Expr;

use super::error::Result;
use super::space::Space;
use super::{Owned, Reason, SolveError, Vector};
use crate::Real;

/// How the components' errors, each over its tolerance, become one number that must not exceed 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The root mean square. If only `k` of `n` components move, each may have `√(n / k)` times
    /// its tolerance.
    #[default]
    MeanSquare,
    /// The largest, so that every component meets its tolerance.
    Largest,
}

/// The values that a component may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sign {
    /// Any.
    #[default]
    Any = 0,
    /// Zero or more.
    NonNegative = 1,
    /// Zero or less.
    NonPositive = -1,
}

#[derive(Debug)]
pub(super) enum Absolute {
    Scalar(Real),
    Vector(Owned),
}

#[derive(Debug)]
pub(super) struct Control {
    pub relative: Real,
    pub absolute: Absolute,
    /// Whether some absolute tolerance is zero, so that a component's whole tolerance may be.
    pub may_vanish: bool,
    pub norm: Norm,
    /// Each component's [`Sign`], as a number.
    pub signs: Option<Owned>,
    /// Whether [`super::positivity`] is on watch.
    pub seems_positive: bool,
}

impl Default for Control {
    fn default() -> Self {
        Self {
            relative: 1e-6,
            absolute: Absolute::Scalar(1e-9),
            may_vanish: false,
            norm: Norm::default(),
            signs: None,
            seems_positive: false,
        }
    }
}

impl Control {
    /// The error allowed in components of these sizes.
    pub fn tolerance<'v>(&'v self, size: Expr<'v, Real>) -> Expr<'v, Real> {
        let relative_part = size * self.relative;
        match &self.absolute {
            &Absolute::Scalar(absolute) => relative_part + absolute,
            Absolute::Vector(absolute) => relative_part + absolute,
        }
    }

    /// One over each component's tolerance, in the state `y` at `time`.
    pub fn weights(&self, space: &Space, time: Real, y: &Vector) -> Result<Owned> {
        let weights = (1.0 / self.tolerance(y.expr().abs())).eval()?;
        if self.may_vanish && !space.max_norm(&weights)?.is_finite() {
            let message = "a component is zero and has no absolute tolerance, so its error weight \
                           (ewt) is infinite: give it one";
            return Err(SolveError::gave_up(Reason::IllegalInput, time, message));
        }
        Ok(weights)
    }

    /// Whether rounding alone may exceed the tolerances in some state.
    pub fn may_ask_too_much(&self) -> bool {
        self.relative < 2.0 * Real::EPSILON
    }

    /// The norm of errors that are already divided by their tolerances.
    pub fn norm_of_scaled(&self, space: &Space, x: &Vector) -> Result<Real> {
        match self.norm {
            Norm::MeanSquare => space.mean_norm(x),
            Norm::Largest => space.max_norm(x),
        }
    }

    /// The norm of each `x` times the weights.
    pub fn norms<const N: usize>(
        &self,
        space: &Space,
        xs: [&Vector; N],
        weights: &Vector,
    ) -> Result<[Real; N]> {
        if self.norm == Norm::MeanSquare {
            return space.mean_norms(xs, weights);
        }
        let mut norms = [0.0; N];
        for (norm, x) in norms.iter_mut().zip(xs) {
            *norm = space.greatest((x * weights).max_norm()?)?;
        }
        Ok(norms)
    }

    /// If signs are set, what takes each component of a forbidden sign to zero.
    pub fn sign_repair(&self, y: &Vector) -> Result<Option<Owned>> {
        let repair = |signs| ((-y * signs).maximum(0.0) * signs).eval();
        Ok(self.signs.as_ref().map(repair).transpose()?)
    }

    /// Sets each component of a forbidden sign to zero. If signs are set, returns what that added.
    pub fn enforce_signs(&self, y: &mut Vector) -> Result<Option<Owned>> {
        let Some(repair) = self.sign_repair(y)? else { return Ok(None) };
        y.axpy(1.0, &repair)?;
        Ok(Some(repair))
    }
}
