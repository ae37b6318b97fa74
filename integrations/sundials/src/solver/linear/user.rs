//! A preconditioner of the user's.

use warpvec::NVectorRef;

use crate::Real;
use crate::solver::error::Result;
use crate::solver::{Interrupt, Vector};

/// The matrix `I - γ J` that a preconditioner approximates, where `J = ∂f/∂y` at `(t, y)`. For a DAE
/// it is `diag(mass) - γ J`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewtonSystem<'a> {
    /// The time.
    pub t: Real,
    /// The trial state.
    pub y: &'a NVectorRef<Real>,
    /// The step size, times a coefficient of the method.
    pub gamma: Real,
}

pub(in crate::solver) trait UserPreconditioner {
    fn set_up(&mut self, system: NewtonSystem) -> Result<(), Interrupt>;
    fn solve(&mut self, system: NewtonSystem, r: &Vector, z: &mut Vector) -> Result<(), Interrupt>;
}

/// The user's two closures, and what the first has made for the second.
pub(in crate::solver) struct Callbacks<Setup, Solve, P> {
    pub setup: Setup,
    pub solve: Solve,
    pub prepared: Option<P>,
}

impl<Setup, Solve, P> UserPreconditioner for Callbacks<Setup, Solve, P>
where
    Setup: FnMut(NewtonSystem) -> Result<P, Interrupt>,
    Solve: FnMut(&mut P, NewtonSystem, &Vector, &mut Vector) -> Result<(), Interrupt>,
{
    fn set_up(&mut self, system: NewtonSystem) -> Result<(), Interrupt> {
        // The old one goes first, since it may be large.
        self.prepared = None;
        self.prepared = Some((self.setup)(system)?);
        Ok(())
    }

    fn solve(&mut self, system: NewtonSystem, r: &Vector, z: &mut Vector) -> Result<(), Interrupt> {
        (self.solve)(self.prepared.as_mut().expect("a set-up comes first"), system, r, z)
    }
}
