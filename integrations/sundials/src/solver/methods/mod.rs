//! The methods, one to a module, and what a solver asks of them.

mod bdf;
mod dae;
mod first_step;
mod imex;
mod nodes;
mod tsitouras;

pub(super) use bdf::Bdf;
pub(super) use dae::Dae;
pub(super) use imex::Imex;
pub(super) use tsitouras::Tsitouras;

use super::error::Result;
use super::time::Instant;
use super::{Owned, Problem, Vector};
use crate::Real;

pub(super) trait Method {
    fn name(&self) -> &'static str;

    /// Whether it solves linear systems.
    fn is_implicit(&self) -> bool {
        true
    }

    /// Moves `y` onto the constraints, if there are any. An error leaves it as it was.
    fn make_consistent(&mut self, _: &mut Problem, _now: Instant, _y: &mut Owned) -> Result<()> {
        Ok(())
    }

    fn start(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Box<dyn Run>>;
}

/// Steps that follow from one another. It is of no use after an error.
pub(super) trait Run {
    /// Takes one step from `y`, which is where the run started or its last step ended.
    fn step(&mut self, problem: &mut Problem, now: Instant, y: &Vector, goal: Goal)
    -> Result<Step>;

    /// The method's own interpolant, within the last step.
    fn interpolate(&mut self, problem: &mut Problem, time: Instant) -> Result<Owned>;

    /// The solution within the last step.
    fn state_at(&mut self, problem: &mut Problem, time: Instant) -> Result<Owned> {
        let mut y = self.interpolate(problem, time)?;
        problem.control.enforce_signs(&mut y)?;
        Ok(y)
    }
}

/// The bounds of a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    pub end: Instant,
    pub max_step: Real,
    /// A step that reaches this time is likely to be interpolated.
    pub wanted: Option<Instant>,
}

impl Goal {
    /// The end of the longest step from `now`. The way is divided evenly, to leave no sliver.
    pub fn limit(self, now: Instant) -> Instant {
        let way = self.end.since(now);
        let steps = (way.abs() / self.max_step * (1.0 - Real::EPSILON.sqrt())).ceil();
        if steps > 1.0 { now.plus(way / steps) } else { self.end }
    }
}

/// An accepted step.
pub(super) struct Step {
    pub end: Instant,
    pub state: Owned,
    /// Whether the next step needs a new run.
    pub ends_run: bool,
}
