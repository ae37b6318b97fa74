//! The solution at the times that users ask for.

use warpvec::{NVector, NVectorRef, Real};

use super::SolverOf;
use crate::error::{Interrupt, Result, SolveError, require};
use crate::methods::Method;
use crate::statistics::Statistics;
use crate::time::Instant;

impl<T: Real> SolverOf<'_, T> {
    /// Integrates to exactly `end`, and returns the state there. The right-hand side is not called
    /// beyond `end`.
    ///
    /// After an error, [`Self::time`] and [`Self::state`] are those of the last accepted step, and
    /// another call goes on from there.
    ///
    /// # Panics
    /// If a closure does. That leaves the solver as an error does.
    pub fn advance_to(&mut self, end: f64) -> Result<&NVectorRef<T>> {
        self.solve_at(&[end], |_, _| Ok(()))?;
        Ok(self.state())
    }

    /// Integrates to the last of `times`, and calls `output(t, y)` at each. The others are
    /// interpolated, so the steps are those of one [`Self::advance_to`].
    ///
    /// The times must be in the solver's direction, and may repeat. The
    /// [step limit](Self::set_max_steps) holds between each two.
    pub fn solve_at(
        &mut self,
        times: &[f64],
        mut output: impl FnMut(f64, &NVectorRef<T>) -> Result<(), Interrupt>,
    ) -> Result<()> {
        self.together(|this| {
            this.require_ahead(times)?;
            let Some(&end) = times.last() else { return Ok(()) };
            for &t in times {
                let between = this.reach(t, end)?;
                let y = between.as_ref().unwrap_or(&this.progress.state);
                let outcome = this.problem.equations.call(|| output(t, y));
                outcome.map_err(|setback| setback.into_error(t))?;
            }
            this.raise_stop()
        })
    }

    /// Takes one step of the method's choice towards `end` and not past it. Returns the new time.
    pub fn step(&mut self, end: f64) -> Result<f64> {
        self.together(|this| {
            this.require_ahead(&[end])?;
            this.respond_to_events()?;
            if this.distance_to(Instant::at(end)) > 0.0 {
                this.take_step(end, Some(this.progress.now))?;
                this.respond_to_events()?;
            }
            Ok(this.time())
        })
    }

    /// The solution at a time within the last step.
    pub fn interpolate(&mut self, t: f64) -> Result<NVector<T>> {
        self.together(|this| {
            let start = this.progress.run.as_ref().map_or(this.time(), |run| run.start.rounded);
            let is_within = (start.min(this.time())..=start.max(this.time())).contains(&t);
            require(is_within, "the time", t, "a time within the last step")?;
            let between = if t == this.time() { None } else { this.between_steps(Instant::at(t))? };
            between.map_or_else(|| Ok(this.state().try_clone()?), Ok)
        })
    }

    /// Steps towards `end` until `t` is reached. Returns the solution there, unless that is the state.
    fn reach(&mut self, t: f64, end: f64) -> Result<Option<NVector<T>>> {
        let (wanted, earlier, mut cuts) = (Instant::at(t), self.statistics(), 0);
        loop {
            self.deliver_reports()?;
            // An output at an event comes after it, on whichever side rounding has put the two.
            let blur = self.progress.lookout.cut.as_ref().map_or(0.0, |cut| cut.blur);
            let ahead = self.distance_to(wanted);
            if ahead < -blur && t != end {
                self.require_consistency()?;
                return self.between_steps(wanted);
            }
            self.apply_changes()?;
            if ahead <= blur {
                self.require_consistency()?;
                if t == end {
                    self.progress.now = wanted;
                }
                return Ok(None);
            }
            self.raise_stop()?;
            if self.statistics().steps - earlier.steps == self.max_steps {
                let advice = self.advice_on_steps(earlier, cuts);
                return Err(SolveError::TooManySteps {
                    steps: self.max_steps,
                    time: self.time(),
                    advice,
                });
            }
            self.take_step(end, (t != end).then_some(wanted))?;
            cuts += u64::from(self.progress.lookout.cut.is_some());
        }
    }

    /// What would have made the steps since `earlier` fewer. Events ended `cuts` of them.
    fn advice_on_steps(&self, earlier: Statistics, cuts: u64) -> &'static str {
        let (linear_failures, steps) =
            (self.statistics().linear_failures - earlier.linear_failures, self.max_steps);
        match self.method {
            _ if cuts > steps / 20 => {
                "; events ended many of them, so they may be piling up, or a switch may need a wider gap between on and off"
            }
            Method::Tsitouras => ", or use Solver::stiff if looser tolerances take as many steps",
            _ if linear_failures > steps / 20 => {
                ", or set a preconditioner, since GMRES often failed"
            }
            _ if self.problem.equations.explicit.is_some() => {
                ", or make the explicit term implicit if looser tolerances take as many steps"
            }
            _ => ", or loosen the tolerances",
        }
    }

    /// How far `time` lies ahead, in the solver's direction.
    fn distance_to(&self, time: Instant) -> f64 {
        time.since(self.progress.now) * self.problem.equations.direction.sign()
    }

    fn require_ahead(&self, times: &[f64]) -> Result<()> {
        let sign = self.problem.equations.direction.sign();
        let mut previous = self.time();
        for &t in times {
            // Two ways to compute one time, such as 0.1 + 0.2 and 0.3, may differ by a rounding.
            let is_ahead = t.is_finite() && (t - previous) * sign >= -f64::EPSILON * t.abs();
            let expected = "a finite time, not behind the solver's (see set_direction)";
            require(is_ahead, "the end time", t, expected)?;
            previous = t;
        }
        Ok(())
    }
}
