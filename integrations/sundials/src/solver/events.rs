//! Zero crossings of functions of the time and the state.

use std::collections::VecDeque;

use warpvec::NVectorRef;

use super::error::{Result, require};
use super::methods::{Run, Step};
use super::stepping::require_start;
use super::time::Instant;
use super::{Interrupt, Owned, Problem, SolveError, Solver, Vector};
use crate::Real;

/// Where a step starts on a zero of a function, its sign is sought at these shares of the step.
const CLEARANCES: [Real; 5] = [1e-6, 1e-4, 1e-2, 0.1, 0.5];

/// The sign changes that count, in the order in which the solver meets the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    /// From negative to zero or more.
    Rising,
    /// From positive to zero or less.
    Falling,
    /// Both.
    Either,
}

impl Crossing {
    fn lies_between(self, before: Real, after: Real) -> bool {
        (self != Self::Falling && before < 0.0 && after >= 0.0)
            || (self != Self::Rising && before > 0.0 && after <= 0.0)
    }
}

type Observer<'a, T> = Box<dyn FnMut(Real, &Vector) -> Result<T, Interrupt> + 'a>;
type Change<'a> = Box<dyn FnMut(Real, &mut Vector) -> Result<(), Interrupt> + 'a>;

enum Response<'a> {
    Report(Observer<'a, ()>),
    Stop,
    Change(Change<'a>),
}

struct Event<'a> {
    crossing: Crossing,
    function: Observer<'a, Real>,
    response: Response<'a>,
    /// The function at the solver's time; `None` if it is yet to be read.
    value: Option<Real>,
    /// After a step has ended at this event, values up to this count as zero, until one exceeds it.
    /// Otherwise a ball that was found just under the floor would cross it again on its way up.
    dead_band: Real,
}

/// A time, and a function's value there.
type Sample = (Instant, Real);

/// A time at which a function has crossed zero, with the state and the function's value.
struct Root {
    time: Instant,
    state: Owned,
    value: Real,
}

#[derive(Default)]
pub(super) struct Events<'a> {
    list: Vec<Event<'a>>,
    /// Those at the solver's time that have yet to stop it or to change its state.
    due: VecDeque<usize>,
}

/// Events are found by a change of sign between the ends of a step, and located on the method's
/// interpolant. Two crossings within one step are missed: see [`Self::set_max_step_size`].
///
/// If the state is distributed, each rank gives the function's value for its own part, and the
/// ranks' values are added.
impl<'a> Solver<'a> {
    /// Calls `report(t, y)` wherever `function(t, y)` crosses zero, at no extra steps. Returns the
    /// event's number.
    pub fn report_at(
        &mut self,
        crossing: Crossing,
        function: impl FnMut(Real, &NVectorRef<Real>) -> Result<Real, Interrupt> + 'a,
        report: impl FnMut(Real, &NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> usize {
        self.events.add(crossing, Box::new(function), Response::Report(Box::new(report)))
    }

    /// Stops the solver with [`SolveError::Stopped`] wherever `function(t, y)` crosses zero. Another
    /// call goes on from there. Returns the event's number.
    pub fn stop_at(
        &mut self,
        crossing: Crossing,
        function: impl FnMut(Real, &NVectorRef<Real>) -> Result<Real, Interrupt> + 'a,
    ) -> usize {
        self.events.add(crossing, Box::new(function), Response::Stop)
    }

    /// Calls `change(t, y)` wherever `function(t, y)` crosses zero, and restarts from the state
    /// that it leaves. Returns the event's number.
    pub fn change_at(
        &mut self,
        crossing: Crossing,
        function: impl FnMut(Real, &NVectorRef<Real>) -> Result<Real, Interrupt> + 'a,
        change: impl FnMut(Real, &mut NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> usize {
        self.events.add(crossing, Box::new(function), Response::Change(Box::new(change)))
    }

    /// Acts on the events at which the last step ended.
    pub(super) fn respond_to_events(&mut self) -> Result<()> {
        while let Some(&event) = self.events.due.front() {
            let time = self.time();
            let Response::Change(change) = &mut self.events.list[event].response else {
                self.events.due.pop_front();
                return Err(SolveError::Stopped { event, time });
            };
            let mut changed = self.state.try_clone()?;
            let outcome = self.problem.model.call(|| change(time, &mut changed));
            outcome.map_err(|setback| setback.into_error(time))?;
            require_start(&self.problem.model.space, time, &changed)?;
            self.problem.control.enforce_signs(&mut changed)?;
            (self.state, self.is_consistent) = (changed, false);
            self.events.due.pop_front();
            self.events.list.iter_mut().for_each(|event| event.value = None);
        }
        Ok(())
    }
}

impl<'a> Events<'a> {
    fn add(
        &mut self,
        crossing: Crossing,
        function: Observer<'a, Real>,
        response: Response<'a>,
    ) -> usize {
        self.list.push(Event { crossing, function, response, value: None, dead_band: 0.0 });
        self.list.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// For a state that was set from outside.
    pub fn forget(&mut self) {
        self.due.clear();
        self.list.iter_mut().for_each(|event| event.value = None);
    }

    /// Reports the events of a step, and cuts it short at the first that does more than report.
    pub fn examine(
        &mut self,
        problem: &mut Problem,
        run: &mut dyn Run,
        start: (Instant, &Vector),
        step: &mut Step,
    ) -> Result<()> {
        let (mut roots, mut values) = (Vec::new(), Vec::new());
        for (number, event) in self.list.iter_mut().enumerate() {
            let before = event.sample_start(problem, run, start, step.end)?;
            let after = event.evaluate(problem, step.end, &step.state)?;
            if event.crossing.lies_between(before.1, after) {
                let end = Root { time: step.end, state: step.state.try_clone()?, value: after };
                roots.push((number, before.1, event.locate(problem, run, before, end)?));
            }
            values.push(Some(after));
        }
        let delay = |time: Instant| time.since(start.0).abs();
        roots.sort_by(|a, b| delay(a.2.time).total_cmp(&delay(b.2.time)));

        let reports = |number: usize| matches!(self.list[number].response, Response::Report(_));
        let cut = roots.iter().position(|&(number, ..)| !reports(number));
        if let Some(cut) = cut {
            let (time, state) = (roots[cut].2.time, roots[cut].2.state.try_clone()?);
            // Another event may be located a rounding later, and yet have crossed by now.
            for (number, before, _) in roots.split_off(cut + 1) {
                let value = self.list[number].evaluate(problem, time, &state)?;
                if value * before.signum() <= 0.0 {
                    roots.push((number, before, Root { time, state: state.try_clone()?, value }));
                }
            }
            *step = Step { end: time, state, ends_run: true };
            values.fill(None);
        }

        let mut due = VecDeque::new();
        for (number, before, root) in roots {
            let (event, t) = (&mut self.list[number], problem.model.time_of(root.time));
            match &mut event.response {
                Response::Report(report) => {
                    let outcome = problem.model.call(|| report(t, &root.state));
                    outcome.map_err(|setback| setback.into_error(t))?;
                }
                _ => due.push_back(number),
            }
            if cut.is_some() && root.time == step.end {
                // A function that jumps overshoots by as much as it ever is.
                event.dead_band = (2.0 * root.value.abs()).min(0.01 * (before - root.value).abs());
            }
        }
        self.list.iter_mut().zip(values).for_each(|(event, value)| event.value = value);
        self.due = due;
        Ok(())
    }
}

impl Event<'_> {
    fn evaluate(&mut self, problem: &mut Problem, time: Instant, y: &Vector) -> Result<Real> {
        let (model, t) = (&mut problem.model, time.rounded);
        let own = model.call(|| (self.function)(t, y)).map_err(|setback| setback.into_error(t))?;
        let value = model.space.sum(own)?;
        require(value.is_finite(), "an event's function", value, "a finite number")?;
        Ok(value)
    }

    /// The value that the step's end is compared with.
    fn sample_start(
        &mut self,
        problem: &mut Problem,
        run: &mut dyn Run,
        (start, y): (Instant, &Vector),
        end: Instant,
    ) -> Result<Sample> {
        let mut sample = (start, self.value.map_or_else(|| self.evaluate(problem, start, y), Ok)?);
        let mut later = CLEARANCES.into_iter().map(|share| start.plus(share * end.since(start)));
        while sample.1.abs() <= self.dead_band {
            let Some(time) = later.next() else { return Ok((start, 0.0)) };
            let y = run.state_at(problem, time)?;
            sample = (time, self.evaluate(problem, time, &y)?);
        }
        self.dead_band = 0.0;
        Ok(sample)
    }

    /// The first time at which the function is found to have crossed, no later than `root`. This
    /// is the Illinois method: regula falsi that halves the value at an end that stays.
    fn locate(
        &mut self,
        problem: &mut Problem,
        run: &mut dyn Run,
        mut before: Sample,
        mut root: Root,
    ) -> Result<Root> {
        let mut after = (root.time, root.value);
        let (side, length) = (before.1.signum(), after.0.since(before.0).abs());
        let precision = Real::EPSILON.powf(0.75) * length;
        let mut last_crossed = None;
        for iteration in 0.. {
            let width = after.0.since(before.0);
            if after.1 == 0.0 || width.abs() <= precision {
                break;
            }
            let margin = 0.5 * precision / width.abs();
            // A function that jumps, or is flat, gains nothing from its values.
            let share = if iteration < 12 { before.1 / (before.1 - after.1) } else { 0.5 };
            let time = before.0.plus(share.clamp(margin, 1.0 - margin) * width);
            if time == before.0 || time == after.0 {
                break;
            }
            let state = run.state_at(problem, time)?;
            let value = self.evaluate(problem, time, &state)?;
            let has_crossed = value * side <= 0.0;
            let (moved, kept) =
                if has_crossed { (&mut after, &mut before) } else { (&mut before, &mut after) };
            *moved = (time, value);
            if has_crossed {
                root = Root { time, state, value };
            }
            if last_crossed.replace(has_crossed) == Some(has_crossed) {
                kept.1 *= 0.5;
            }
        }
        Ok(root)
    }
}
