//! All that a method needs to take a step.

use warpvec::{NVector, NVectorRef, Real};

use crate::equations::Equations;
use crate::error::Result;
use crate::linear::LinearSolver;
use crate::signs::Signs;
use crate::time::Instant;
use crate::tolerances::Tolerances;

pub(crate) struct Problem<'a, T: Real> {
    pub equations: Equations<'a, T>,
    pub tolerances: Tolerances<T>,
    pub signs: Signs<T>,
    pub linear: LinearSolver<'a, T>,
}

impl<T: Real> Problem<'_, T> {
    /// One over the tolerances at the state `y`.
    pub fn weights(&self, time: Instant, y: &NVectorRef<T>) -> Result<NVector<T>> {
        self.tolerances.weights(&self.equations.space, time.rounded, y.expr().abs())
    }
}
