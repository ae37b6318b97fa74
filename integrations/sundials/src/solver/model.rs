//! The user's equations, and the one way in which any closure is called.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::error::{Attempt, Result, Setback};
use super::space::Space;
use super::time::{Direction, Instant};
use super::{Interrupt, Owned, SolveError, Statistics, Vector};
use crate::Real;

pub(super) type Rhs<'a> = Box<dyn FnMut(Real, &Vector, &mut Vector) -> Result<(), Interrupt> + 'a>;

/// A part of the right-hand side.
#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    /// All of it, or the part that an IMEX method treats implicitly.
    Main,
    /// The rest.
    Explicit,
}

pub(super) struct Model<'a> {
    pub main: Rhs<'a>,
    pub explicit: Option<Rhs<'a>>,
    pub space: Space,
    pub statistics: Statistics,
    pub direction: Direction,
    /// No closure is called beyond this time.
    pub horizon: Real,
}

impl Model<'_> {
    /// The time that a closure is told.
    pub fn time_of(&self, instant: Instant) -> Real {
        let is_beyond = (instant.rounded - self.horizon) * self.direction.sign() > 0.0;
        if is_beyond { self.horizon } else { instant.rounded }
    }

    pub fn evaluate(&mut self, term: Term, instant: Instant, y: &Vector) -> Attempt<Owned> {
        let (t, mut rate) = (self.time_of(instant), self.space.zeros()?);
        let rhs = match (term, &mut self.explicit) {
            (Term::Main, _) => &mut self.main,
            (Term::Explicit, Some(explicit)) => explicit,
            (Term::Explicit, None) => return Ok(rate),
        };
        self.statistics.rhs_evaluations += 1;
        call(&self.space, &mut self.statistics, || rhs(t, y, &mut rate))?;
        Ok(rate)
    }

    /// The sum of the terms.
    pub fn evaluate_whole(&mut self, instant: Instant, y: &Vector) -> Attempt<Owned> {
        let mut rate = self.evaluate(Term::Main, instant, y)?;
        if self.explicit.is_some() {
            rate.axpy(1.0, &self.evaluate(Term::Explicit, instant, y)?)?;
        }
        Ok(rate)
    }

    /// Runs a closure of the user's. If any process asks for a retry, all of them get one.
    pub fn call<T>(&mut self, closure: impl FnOnce() -> Result<T, Interrupt>) -> Attempt<T> {
        call(&self.space, &mut self.statistics, closure)
    }
}

fn call<T>(
    space: &Space,
    statistics: &mut Statistics,
    closure: impl FnOnce() -> Result<T, Interrupt>,
) -> Attempt<T> {
    let outcome = match &space.sharing.0 {
        None => closure(),
        Some(peers) => {
            let outcome = catch_unwind(AssertUnwindSafe(closure));
            // The closure may have heard of a failure already, as it exchanged halos.
            let is_echo = peers.failed_rank().is_some_and(|rank| rank != peers.rank());
            let is_content = matches!(outcome, Ok(Ok(_)));
            if peers.failed_rank().is_none() {
                let failure = (!is_content).then(|| "a closure stopped".into());
                let _ = peers.agree(failure);
            }
            let all_are_content = peers.failed_rank().is_none();
            peers.forget_failure();
            match outcome.unwrap_or_else(|panic| resume_unwind(panic)) {
                Ok(value) if all_are_content => Ok(value),
                Err(Interrupt::Fail(error)) if !is_echo => Err(Interrupt::Fail(error)),
                // A process whose failure is fatal is on its way out, and says so here.
                _ => peers.agree(None).map(|()| Err(Interrupt::Retry))?,
            }
        }
    };
    outcome.map_err(|interrupt| match interrupt {
        Interrupt::Retry => {
            statistics.retries += 1;
            Setback::Refused
        }
        Interrupt::Fail(error) => Setback::Fatal(SolveError::Closure(error)),
    })
}
