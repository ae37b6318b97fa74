//! Saving a solver in memory, and putting it back.

use std::fmt;
use std::sync::Arc;

use warpvec::{NVectorRef, Real};

use super::{Progress, SolverOf};
use crate::error::{Result, require};
use crate::linear::Saved;
use crate::signs::Guard;
use crate::statistics::Statistics;
use crate::time::Direction;

/// All that a solver needs to go on from one time; see [`SolverOf::save`].
#[derive(Clone)]
pub struct Checkpoint<T: Real = f64> {
    owner: Arc<()>,
    progress: Progress<T>,
    direction: Direction,
    statistics: Statistics,
    guard: Guard,
    linear: Saved<T>,
}

impl<T: Real> Checkpoint<T> {
    /// The solver's time when it was saved.
    pub fn time(&self) -> f64 {
        self.progress.now.rounded
    }

    /// The solution at that time.
    pub fn state(&self) -> &NVectorRef<T> {
        &self.progress.state
    }
}

impl<T: Real> fmt::Debug for Checkpoint<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Checkpoint").field("time", &self.time()).finish_non_exhaustive()
    }
}

impl<T: Real> SolverOf<'_, T> {
    /// Keeps the solver's time, state, history, events and statistics. It copies no vector, and
    /// changes no later result: the checkpoint holds on to vectors that the solver would have freed.
    pub fn save(&self) -> Checkpoint<T> {
        Checkpoint {
            owner: self.identity.clone(),
            progress: self.progress.clone(),
            direction: self.problem.equations.direction,
            statistics: self.statistics(),
            guard: self.problem.signs.guard,
            linear: self.problem.linear.save(),
        }
    }

    /// Goes back, or forward, to one of its own checkpoints. The same calls then give the same bits.
    ///
    /// Options other than the direction stay as they are, and so does whatever the closures have
    /// captured.
    pub fn restore(&mut self, checkpoint: &Checkpoint<T>) -> Result<()> {
        self.together(|this| {
            let is_own = Arc::ptr_eq(&this.identity, &checkpoint.owner);
            require(
                is_own,
                "the checkpoint",
                format_args!("another solver's"),
                "one of this solver's",
            )?;
            this.problem.signs.require_kept(&this.problem.equations.space, checkpoint.state())
        })?;
        self.progress = checkpoint.progress.clone();
        self.problem.equations.direction = checkpoint.direction;
        self.problem.equations.statistics = checkpoint.statistics;
        self.problem.signs.guard = checkpoint.guard;
        self.problem.linear.restore(&checkpoint.linear);
        Ok(())
    }
}
