//! The user's equations, and the one way in which any closure is called.

use warpvec::{Expr, NVector, NVectorRef, Real};

use crate::error::{Attempt, Interrupt, Result, Setback, SolveError, require};
use crate::space::{Frozen, Space};
use crate::statistics::Statistics;
use crate::time::{Direction, Instant};

pub(crate) type Rhs<'a, T> =
    Box<dyn FnMut(f64, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a>;

/// A part of the right-hand side.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Term {
    /// All of it, or the part that an IMEX method treats implicitly.
    Main,
    /// The rest.
    Explicit,
}

/// The masses of a DAE.
pub(crate) struct Masses<T: Real> {
    /// 1 where there is a mass, and 0 in the constraints.
    pub present: Frozen<T>,
    /// One over the mass, and 0 in the constraints.
    pub inverse: NVector<T>,
}

impl<T: Real> Masses<T> {
    pub fn new(space: &Space<T>, mass: &NVectorRef<T>) -> Result<Self> {
        space.require_member(mass)?;
        let greatest = space.max_norm(mass)?;
        require(greatest.is_finite(), "a mass", greatest, "a finite number")?;
        let present = mass.expr().abs().greater(T::zero()).eval()?;
        let inverse = present.expr().select(mass.expr().powi(-1), T::zero()).eval()?;
        Ok(Self { present: present.into(), inverse })
    }

    /// 1 in the constraints, and 0 elsewhere.
    pub fn absent(&self) -> Expr<'_, T> {
        self.present.expr().equal(T::zero())
    }
}

pub(crate) struct Equations<'a, T: Real> {
    pub main: Rhs<'a, T>,
    pub explicit: Option<Rhs<'a, T>>,
    pub masses: Option<Masses<T>>,
    pub space: Space<T>,
    pub statistics: Statistics,
    pub direction: Direction,
    /// No right-hand side is called beyond this time.
    pub horizon: f64,
}

impl<T: Real> Equations<'_, T> {
    /// The time that a closure is told.
    pub fn time_of(&self, instant: Instant) -> f64 {
        let is_beyond = (instant.rounded - self.horizon) * self.direction.sign() > 0.0;
        if is_beyond { self.horizon } else { instant.rounded }
    }

    pub fn evaluate(
        &mut self,
        term: Term,
        time: Instant,
        y: &NVectorRef<T>,
    ) -> Attempt<NVector<T>> {
        let (t, mut rate) = (self.time_of(time), self.space.zeros()?);
        let rhs = match (term, &mut self.explicit) {
            (Term::Main, _) => &mut self.main,
            (Term::Explicit, Some(explicit)) => explicit,
            (Term::Explicit, None) => return Ok(rate),
        };
        self.statistics.rhs_evaluations += 1;
        let outcome = self.space.sharing.call(|| rhs(t, y, &mut rate))?;
        self.note(outcome).map(|()| rate)
    }

    /// The state's rate of change, from all the terms; zero for a component that has no mass.
    pub fn rate(&mut self, time: Instant, y: &NVectorRef<T>) -> Attempt<NVector<T>> {
        let mut rate = self.evaluate(Term::Main, time, y)?;
        if self.explicit.is_some() {
            rate.axpy(T::one(), &self.evaluate(Term::Explicit, time, y)?)?;
        }
        if let Some(masses) = &self.masses {
            rate.mul_by(&masses.inverse)?;
        }
        Ok(rate)
    }

    /// Runs a closure of the user's.
    pub fn call<R>(&mut self, closure: impl FnOnce() -> Result<R, Interrupt>) -> Attempt<R> {
        let outcome = self.space.sharing.call(closure)?;
        self.note(outcome)
    }

    fn note<R>(&mut self, outcome: Result<R, Interrupt>) -> Attempt<R> {
        outcome.map_err(|interrupt| match interrupt {
            Interrupt::Retry => {
                self.statistics.retries += 1;
                Setback::Refused
            }
            Interrupt::Fail(error) => Setback::Fatal(SolveError::Closure(error)),
        })
    }
}
