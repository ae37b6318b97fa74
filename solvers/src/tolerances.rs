//! The error that each component may have.

use warpvec::{Expr, NVector, Real};

use crate::error::{Reason, Result, SolveError};
use crate::space::{Norm, Space, epsilon};

#[derive(Debug)]
pub(crate) enum Absolute<T: Real> {
    Scalar(T),
    Vector(NVector<T>),
}

#[derive(Debug)]
pub(crate) struct Tolerances<T: Real> {
    pub relative: f64,
    pub absolute: Absolute<T>,
    /// If it is zero, a component's whole tolerance may be.
    pub least_absolute: f64,
    pub norm: Norm,
}

impl<T: Real> Default for Tolerances<T> {
    fn default() -> Self {
        let (relative, least_absolute) =
            if epsilon::<T>() > 1e-9 { (1e-4, 1e-6) } else { (1e-6, 1e-9) };
        let absolute = Absolute::Scalar(T::narrow(least_absolute));
        Self { relative, absolute, least_absolute, norm: Norm::default() }
    }
}

impl<T: Real> Tolerances<T> {
    /// The error allowed in components of these sizes.
    pub fn allowed<'v>(&'v self, size: Expr<'v, T>) -> Expr<'v, T> {
        let relative_part = size * T::narrow(self.relative);
        match &self.absolute {
            &Absolute::Scalar(absolute) => relative_part + absolute,
            Absolute::Vector(absolute) => relative_part + absolute,
        }
    }

    /// One over the tolerance of components of these sizes. `time` is for a message.
    pub fn weights(&self, space: &Space<T>, time: f64, size: Expr<T>) -> Result<NVector<T>> {
        let weights = self.allowed(size).powi(-1).eval()?;
        if self.least_absolute == 0.0 && space.max_norm(&weights)? == f64::INFINITY {
            let message = "a component is zero and has no absolute tolerance, so no error in it \
                           is small enough: give it one";
            return Err(SolveError::gave_up(Reason::IllegalInput, time, message));
        }
        Ok(weights)
    }

    /// The most by which one component can exceed the norm.
    pub fn dilution(&self, space: &Space<T>) -> f64 {
        match self.norm {
            Norm::MeanSquare => (space.total_len as f64).sqrt(),
            Norm::Largest => 1.0,
        }
    }

    /// Refuses a state of this weighted norm, if its rounding exceeds the tolerances.
    pub fn require_attainable(&self, size: f64, time: f64) -> Result<()> {
        if size * epsilon::<T>() > 1.0 {
            let message = "the tolerances ask for too much accuracy: raise the relative one";
            return Err(SolveError::gave_up(Reason::TooMuchAccuracy, time, message));
        }
        Ok(())
    }
}
