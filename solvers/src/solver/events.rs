//! Adding events, and acting on those that a step has found.

use warpvec::{NVectorRef, Real};

use super::{SolverOf, require_start};
use crate::error::{Interrupt, Result, SolveError};
use crate::events::{Crossing, Event, Observer, Response};

/// An event's function is followed along each step as closely as it needs, so it may cross zero
/// many times in one. If the state is distributed, each rank gives the function's value for its own
/// part, and the ranks' values are added.
impl<'a, T: Real> SolverOf<'a, T> {
    /// Calls `report(t, y)` wherever `function(t, y)` crosses zero, at no extra steps. Returns the
    /// event's number.
    pub fn report_at(
        &mut self,
        crossing: Crossing,
        function: impl FnMut(f64, &NVectorRef<T>) -> Result<f64, Interrupt> + 'a,
        report: impl FnMut(f64, &NVectorRef<T>) -> Result<(), Interrupt> + 'a,
    ) -> usize {
        self.add_event(crossing, Box::new(function), Response::Report(Box::new(report)))
    }

    /// Stops the solver with [`SolveError::Stopped`] wherever `function(t, y)` crosses zero. Another
    /// call goes on from there. Returns the event's number.
    pub fn stop_at(
        &mut self,
        crossing: Crossing,
        function: impl FnMut(f64, &NVectorRef<T>) -> Result<f64, Interrupt> + 'a,
    ) -> usize {
        self.add_event(crossing, Box::new(function), Response::Stop)
    }

    /// Calls `change(t, y)` wherever `function(t, y)` crosses zero, and restarts from the state
    /// that it leaves. Returns the event's number.
    pub fn change_at(
        &mut self,
        crossing: Crossing,
        function: impl FnMut(f64, &NVectorRef<T>) -> Result<f64, Interrupt> + 'a,
        change: impl FnMut(f64, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a,
    ) -> usize {
        self.add_event(crossing, Box::new(function), Response::Change(Box::new(change)))
    }

    pub(super) fn respond_to_events(&mut self) -> Result<()> {
        self.deliver_reports()?;
        self.apply_changes()?;
        self.raise_stop()
    }

    /// An event stays due until its closure has succeeded, so an error loses none.
    pub(super) fn deliver_reports(&mut self) -> Result<()> {
        while let Some(&(event, time)) = self.progress.lookout.due.front()
            && matches!(self.events[event].response, Response::Report(_))
        {
            let (between, t) = (self.between_steps(time)?, self.problem.equations.time_of(time));
            if let Response::Report(report) = &mut self.events[event].response {
                let y = between.as_ref().unwrap_or(&self.progress.state);
                self.problem
                    .equations
                    .call(|| report(t, y))
                    .map_err(|setback| setback.into_error(t))?;
            }
            self.progress.lookout.due.pop_front();
        }
        Ok(())
    }

    pub(super) fn apply_changes(&mut self) -> Result<()> {
        let Self { problem, progress, events, .. } = self;
        while let Some(&(event, time)) = progress.lookout.due.front()
            && let Response::Change(change) = &mut events[event].response
        {
            let (t, mut changed) = (time.rounded, progress.state.try_clone()?);
            problem
                .equations
                .call(|| change(t, &mut changed))
                .map_err(|setback| setback.into_error(t))?;
            require_start(&problem.equations.space, t, &changed)?;
            problem.signs.enforce(&mut changed)?;
            (progress.state, progress.scales) = (changed.into(), None);
            progress.lookout.due.pop_front();
        }
        Ok(())
    }

    /// Reports and changes must have been acted on.
    pub(super) fn raise_stop(&mut self) -> Result<()> {
        match self.progress.lookout.due.pop_front() {
            Some((event, _)) => Err(SolveError::Stopped { event, time: self.time() }),
            None => Ok(()),
        }
    }

    fn add_event(
        &mut self,
        crossing: Crossing,
        function: Observer<'a, T, f64>,
        response: Response<'a, T>,
    ) -> usize {
        self.events.push(Event { crossing, function, response });
        self.events.len() - 1
    }
}
