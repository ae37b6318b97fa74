//! The methods. One only takes a step: it returns a state, the errors, and what the next step and
//! the interpolant need. It never judges a step, and an attempt leaves it as it was.

mod bdf;
mod first_step;
mod history;
mod tsitouras;

use bdf::Bdf;
use first_step::Accuracy;
pub(crate) use first_step::measure;
use tsitouras::Tsitouras;
use warpvec::{NVector, NVectorRef, Real};

use crate::control::{Controller, Errors, Goal};
use crate::error::{Attempt, Result, insist};
use crate::newton::Scales;
use crate::problem::Problem;
use crate::space::{Frozen, Space};
use crate::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Tsitouras,
    /// With the masses and the explicit term, if the equations have those.
    Bdf,
}

/// What a method carries from one step to the next. Clones share their vectors.
#[derive(Clone)]
pub(crate) enum Memory<T: Real> {
    Tsitouras(Tsitouras<T>),
    Bdf(Bdf<T>),
}

/// The step that a method is to take.
pub(crate) struct Request<'r, T: Real> {
    pub start: Instant,
    pub y: &'r Frozen<T>,
    pub end: Instant,
    pub order: usize,
    /// Whether the errors of the neighbouring orders are wanted.
    pub weighs_orders: bool,
    /// Whether the step is negligible beside the last.
    pub is_sliver: bool,
    pub will_be_interpolated: bool,
}

/// A step that is yet to be judged.
pub(crate) struct Trial<T: Real> {
    pub state: NVector<T>,
    pub errors: Errors,
    /// See [`crate::signs::Signs::shortfall`]. It may be too large.
    pub shortfall: f64,
}

impl Method {
    /// The largest share of a step that lies between two calls of the right-hand side.
    pub fn widest_gap(self) -> f64 {
        match self {
            Self::Tsitouras => 0.573,
            Self::Bdf => 1.0,
        }
    }

    /// Begins a run from `y`. A DAE's state must be consistent, and have these scales.
    pub fn start<T: Real>(
        self,
        problem: &mut Problem<T>,
        (now, y): (Instant, &NVectorRef<T>),
        scales: Option<Scales<T>>,
        goal: Goal,
    ) -> Result<(Memory<T>, Controller)> {
        let rate = insist(|| problem.equations.rate(now, y));
        let rate = rate.map_err(|setback| setback.into_error(now.rounded))?;
        let mut estimate =
            |accuracy| first_step::estimate(problem, now, (y, &rate), goal, accuracy);
        Ok(match self {
            Self::Tsitouras => {
                let length = estimate(Accuracy { order: 4, allowance: 20.0 })?;
                (Memory::Tsitouras(Tsitouras::new(rate)), Controller::one_step(4, length))
            }
            Self::Bdf => {
                let length = match scales {
                    None => estimate(Accuracy { order: 1, allowance: 0.25 })?,
                    Some(_) => first_step::cautious(problem, now, (y, &rate), goal)?,
                };
                (Memory::Bdf(Bdf::new(rate, scales)), Controller::multistep(length))
            }
        })
    }
}

impl<T: Real> Memory<T> {
    /// Takes a step from the state that the last one gave, and returns what would follow it.
    pub fn attempt(
        &self,
        problem: &mut Problem<T>,
        request: &Request<T>,
    ) -> Attempt<(Trial<T>, Self)> {
        match self {
            Self::Tsitouras(own) => {
                own.attempt(problem, request).map(|(trial, next)| (trial, Self::Tsitouras(next)))
            }
            Self::Bdf(own) => {
                own.attempt(problem, request).map(|(trial, next)| (trial, Self::Bdf(next)))
            }
        }
    }

    /// Takes note that `addend` was added to the last step's state, which is now `state`.
    pub fn amend(
        &mut self,
        problem: &mut Problem<T>,
        (end, state): (Instant, &NVectorRef<T>),
        addend: &NVectorRef<T>,
    ) -> Attempt<()> {
        match self {
            Self::Tsitouras(own) => own.amend(problem, end, state),
            Self::Bdf(own) => Ok(own.amend(addend)?),
        }
    }

    /// Frees what only the interpolant needs.
    pub fn forget_last_step(&mut self, space: &Space<T>) {
        if let Self::Tsitouras(own) = self {
            own.forget_last_step(space);
        }
    }

    /// The solution within the last step, which gave `state`.
    pub fn interpolate(
        &mut self,
        problem: &mut Problem<T>,
        state: &NVectorRef<T>,
        time: Instant,
    ) -> Result<NVector<T>> {
        let y = insist(|| match self {
            Self::Tsitouras(own) => own.interpolate(&mut problem.equations, time),
            Self::Bdf(own) => Ok(own.interpolate(&problem.equations.space, state, time)?),
        });
        let mut y = y.map_err(|setback| setback.into_error(time.rounded))?;
        problem.signs.enforce(&mut y)?;
        Ok(y)
    }
}
