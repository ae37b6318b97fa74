//! A preconditioner of the user's.

use warpvec::{NVectorRef, Real};

use crate::error::{Interrupt, Result};

/// The matrix `I - γ J` that a preconditioner approximates, where `J = ∂f/∂y` at `(t, y)`. For a DAE
/// it is `diag(mass) - γ J`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewtonSystem<'a, T: Real = f64> {
    /// The time.
    pub t: f64,
    /// The trial state.
    pub y: &'a NVectorRef<T>,
    /// The step size, times a coefficient of the method. For a steady state it is very large.
    pub gamma: f64,
}

pub(crate) trait UserPreconditioner<T: Real> {
    fn set_up(&mut self, system: NewtonSystem<T>) -> Result<(), Interrupt>;
    fn solve(
        &mut self,
        system: NewtonSystem<T>,
        r: &NVectorRef<T>,
        z: &mut NVectorRef<T>,
    ) -> Result<(), Interrupt>;
}

/// The user's two closures, and what the first has made for the second.
pub(crate) struct Callbacks<Setup, Solve, P> {
    pub setup: Setup,
    pub solve: Solve,
    pub prepared: Option<P>,
}

impl<T: Real, Setup, Solve, P> UserPreconditioner<T> for Callbacks<Setup, Solve, P>
where
    Setup: FnMut(NewtonSystem<T>) -> Result<P, Interrupt>,
    Solve:
        FnMut(&mut P, NewtonSystem<T>, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt>,
{
    fn set_up(&mut self, system: NewtonSystem<T>) -> Result<(), Interrupt> {
        // The old one goes first, since it may be large.
        self.prepared = None;
        self.prepared = Some((self.setup)(system)?);
        Ok(())
    }

    fn solve(
        &mut self,
        system: NewtonSystem<T>,
        r: &NVectorRef<T>,
        z: &mut NVectorRef<T>,
    ) -> Result<(), Interrupt> {
        (self.solve)(self.prepared.as_mut().expect("a set-up comes first"), system, r, z)
    }
}
