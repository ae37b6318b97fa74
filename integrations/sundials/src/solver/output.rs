//! The solution at the times that users ask for.

use warpvec::{NVector, NVectorRef};

use super::error::{Result, require};
use super::time::Instant;
use super::{Interrupt, Owned, SolveError, Solver};
use crate::Real;

impl Solver<'_> {
    /// Integrates to the last of `times`, and calls `output(t, y)` at each. The others are
    /// interpolated, so the steps are those of one [`Self::advance_to`].
    ///
    /// The times must be in the solver's direction, and may repeat. The
    /// [step limit](Self::set_max_steps) holds between each two.
    pub fn solve_at(
        &mut self,
        times: &[Real],
        mut output: impl FnMut(Real, &NVectorRef<Real>) -> Result<(), Interrupt>,
    ) -> Result<()> {
        self.together(|this| {
            this.require_ahead(times)?;
            let Some(&end) = times.last() else { return Ok(()) };
            for (index, &t) in times.iter().enumerate() {
                let wanted = Instant::at(t);
                let mut steps = 0;
                while this.distance_to(wanted) > 0.0 {
                    this.respond_to_events()?;
                    if steps == this.max_steps {
                        return Err(SolveError::TooManySteps { steps, time: this.time() });
                    }
                    this.take_step(end, (t != end).then_some(wanted))?;
                    steps += 1;
                }
                this.require_consistency()?;
                let between = if t == end { None } else { this.between_steps(wanted)? };
                if index + 1 == times.len() {
                    this.now = wanted;
                }
                let y = between.as_ref().unwrap_or(&this.state);
                let outcome = this.problem.model.call(|| output(t, y));
                outcome.map_err(|setback| setback.into_error(t))?;
            }
            this.respond_to_events()
        })
    }

    /// Takes one step of the method's choice towards `end` and not past it. Returns the new time.
    pub fn step(&mut self, end: Real) -> Result<Real> {
        self.together(|this| {
            this.require_ahead(&[end])?;
            this.respond_to_events()?;
            if this.distance_to(Instant::at(end)) > 0.0 {
                this.take_step(end, Some(this.now))?;
                this.respond_to_events()?;
            }
            Ok(this.time())
        })
    }

    /// The solution at a time within the last step.
    pub fn interpolate(&mut self, t: Real) -> Result<NVector<Real>> {
        self.together(|this| {
            let start = if this.run.is_some() { this.step_start.rounded } else { this.time() };
            let is_within = (start.min(this.time())..=start.max(this.time())).contains(&t);
            require(is_within, "the time", t, "a time within the last step")?;
            let between = if t == this.time() { None } else { this.between_steps(Instant::at(t))? };
            between.map_or_else(|| Ok(this.state.try_clone()?), Ok)
        })
    }

    /// The solution at `time`, unless that is the state.
    fn between_steps(&mut self, time: Instant) -> Result<Option<Owned>> {
        let run = self.run.as_mut().filter(|_| time != self.now);
        run.map(|run| run.state_at(&mut self.problem, time)).transpose()
    }

    fn require_ahead(&self, times: &[Real]) -> Result<()> {
        let sign = self.problem.model.direction.sign();
        let mut previous = self.time();
        for &t in times {
            // Two ways to compute one time, such as 0.1 + 0.2 and 0.3, may differ by a rounding.
            let is_ahead = t.is_finite() && (t - previous) * sign >= -Real::EPSILON * t.abs();
            let expected = "a finite time, not behind the solver's (see set_direction)";
            require(is_ahead, "the end time", t, expected)?;
            previous = t;
        }
        Ok(())
    }
}
