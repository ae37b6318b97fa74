//! One step: tries until one passes, and looks for events in it.

use warpvec::{NVector, Real};

use super::SolverOf;
use crate::control::{Controller, Goal, Patience};
use crate::error::{Attempt, Result, Setback, SolveError, survive};
use crate::events::Step;
use crate::methods::{self, Memory, Method, Request, Trial};
use crate::newton;
use crate::problem::Problem;
use crate::signs::Passage;
use crate::space::Frozen;
use crate::time::Instant;

/// Steps too short to change the rounded time still count, but so many in a row lead nowhere.
const MAX_IDLE_STEPS: u32 = 1000;
/// An explicit method looks for spent components once in so many steps.
const SWEEP_PERIOD: u64 = 200;

/// Steps that follow from one another, and the last of them.
#[derive(Clone)]
pub(super) struct Run<T: Real> {
    memory: Memory<T>,
    controller: Controller,
    pub start: Instant,
    /// What the method gave, whether or not an event has cut the step short.
    end_state: Frozen<T>,
}

/// What the tries at one step came to.
enum Outcome<T: Real> {
    Passed {
        end: Instant,
        state: NVector<T>,
        memory: Memory<T>,
    },
    /// A DAE's constraints jump before `end`, which is so near that nothing else moves.
    Jumped {
        end: Instant,
        state: NVector<T>,
    },
}

impl<T: Real> SolverOf<'_, T> {
    /// Takes one step towards `end`, and ends it at the first event that stops or changes the
    /// state. `wanted` is the nearest time at which the step may be interpolated.
    pub(super) fn take_step(&mut self, end: f64, wanted: Option<Instant>) -> Result<()> {
        // Out of the solver meanwhile, so that an error or a panic discards it.
        let run = self.progress.run.take().filter(|_| self.progress.lookout.cut.is_none());
        if self.progress.idle_steps >= MAX_IDLE_STEPS {
            self.progress.idle_steps = 0;
            return Err(SolveError::Stalled { time: self.time() });
        }
        self.require_consistency()?;
        let Self { problem, progress, method, .. } = self;
        problem.equations.horizon = end;
        let (start, gap) = (progress.now, progress.span.widest_gap(progress.now, end));
        let goal = Goal {
            end: Instant::at(end),
            max_step: self.max_step_size.min(gap / method.widest_gap()),
        };
        let (mut memory, mut controller) = match run {
            Some(Run { memory, controller, .. }) => (memory, controller),
            None => {
                method.start(problem, (start, &progress.state), progress.scales.clone(), goal)?
            }
        };
        memory.forget_last_step(&problem.equations.space);

        let wanted = if self.events.is_empty() { wanted } else { Some(start) };
        match self.try_until_passed(memory, &mut controller, goal, wanted)? {
            Outcome::Passed { end, state, mut memory } => {
                let Self { problem, progress, events, .. } = self;
                let step = Step {
                    start: (start, &**progress.state),
                    end: (end, &*state),
                    memory: &mut memory,
                };
                if !events.is_empty() {
                    progress.lookout = progress.lookout.after(events, problem, step)?;
                }
                let end_state = Frozen::new(state);
                (progress.now, progress.state) = match &progress.lookout.cut {
                    Some(cut) if cut.time.since(end) * problem.equations.direction.sign() < 0.0 => {
                        (cut.time, cut.state.clone())
                    }
                    Some(cut) => (end, cut.state.clone()),
                    None => (end, end_state.clone()),
                };
                progress.run = Some(Run { memory, controller, start, end_state });
            }
            Outcome::Jumped { end, state } => {
                (self.progress.now, self.progress.state) = (end, state.into())
            }
        }
        let progress = &mut self.progress;
        let is_idle = progress.now.rounded == start.rounded && progress.lookout.cut.is_none();
        progress.idle_steps = if is_idle { progress.idle_steps + 1 } else { 0 };
        self.problem.equations.statistics.steps += 1;
        Ok(())
    }

    /// The solution at a time within the last step, unless that is the state.
    pub(super) fn between_steps(&mut self, time: Instant) -> Result<Option<NVector<T>>> {
        let run = self.progress.run.as_mut().filter(|_| time != self.progress.now);
        run.map(|run| run.memory.interpolate(&mut self.problem, &run.end_state, time)).transpose()
    }

    fn try_until_passed(
        &mut self,
        memory: Memory<T>,
        controller: &mut Controller,
        goal: Goal,
        wanted: Option<Instant>,
    ) -> Result<Outcome<T>> {
        let (start, y, mut patience) =
            (self.progress.now, &self.progress.state.clone(), Patience::default());
        let mut last_setback = Setback::Inaccurate;
        loop {
            let end = goal.plan(start, controller.length);
            let h = end.since(start);
            if h == 0.0 {
                return Err(self.explain(last_setback, true));
            }
            let request = Request {
                start,
                y,
                end,
                order: controller.order,
                weighs_orders: controller.weighs_orders(),
                is_sliver: controller.is_sliver(h.abs()),
                will_be_interpolated: wanted
                    .is_some_and(|wanted| end.since(wanted) * h.signum() >= 0.0),
            };
            let (setback, errors) = match survive(self.attempt(&memory, &request))? {
                Ok((Trial { state, errors, .. }, memory)) if errors.own <= 1.0 => {
                    controller.accept(h.abs(), errors);
                    return Ok(Outcome::Passed { end, state, memory });
                }
                Ok((Trial { errors, .. }, _)) => (Setback::Inaccurate, Some(errors)),
                Err(setback) => (setback, None),
            };
            let has_failed_test =
                matches!(setback, Setback::Inaccurate | Setback::Signs | Setback::NotFinite);
            self.problem.equations.statistics.error_test_failures += u64::from(has_failed_test);
            controller.reject(h.abs(), errors);
            let is_worth_while = patience.bears(&setback);
            if patience.suspects_jump(h.abs(), start.rounded)
                && let Some(state) = self.pass_jump(end)?
            {
                return Ok(Outcome::Jumped { end, state });
            }
            if !is_worth_while {
                return Err(self.explain(setback, false));
            }
            last_setback = setback;
        }
    }

    /// One try, with its signs put right.
    fn attempt(
        &mut self,
        memory: &Memory<T>,
        request: &Request<T>,
    ) -> Attempt<(Trial<T>, Memory<T>)> {
        let problem = &mut self.problem;
        let (mut trial, mut next) = memory.attempt(problem, request)?;
        let Problem { equations, tolerances, signs, .. } = problem;
        let (h, time) = (request.end.since(request.start), request.end);
        let passage = Passage { start: request.y, end: &trial.state, time, h };
        let is_sweep_due = self.method == Method::Tsitouras
            && (equations.statistics.steps + 1).is_multiple_of(SWEEP_PERIOD);
        let addend = match () {
            _ if trial.errors.own > 1.0 => None,
            _ if trial.shortfall > 0.0 => {
                signs.repair(equations, tolerances, &passage, trial.shortfall)?
            }
            _ if is_sweep_due => passage.spent(equations, tolerances)?,
            _ => None,
        };
        if let Some(addend) = addend {
            trial.state.axpy(T::one(), &addend)?;
            next.amend(problem, (time, &trial.state), &addend)?;
        }
        Ok((trial, next))
    }

    /// A DAE's state at `end`, if only its components without mass move by more than the tolerances.
    fn pass_jump(&mut self, end: Instant) -> Result<Option<NVector<T>>> {
        let Self { problem, progress, .. } = self;
        if problem.equations.masses.is_none() {
            return Ok(None);
        }
        let (h, weights) =
            (T::narrow(end.since(progress.now)), problem.weights(progress.now, &progress.state)?);
        let movement = |problem: &mut Problem<T>, time, y: &NVector<T>| -> Result<_> {
            let Ok(rate) = survive(problem.equations.rate(time, y))? else { return Ok(None) };
            let size =
                problem.equations.space.norm(problem.tolerances.norm, &rate * h * &weights)?;
            Ok((size <= 1.0).then_some(rate))
        };
        let Some(rate) = movement(problem, progress.now, &progress.state)? else { return Ok(None) };
        let (state, scales) =
            match newton::make_consistent(problem, end, &(&*progress.state + &rate * h).eval()?) {
                Err(SolveError::GaveUp { .. }) => return Ok(None),
                solved => solved?,
            };
        if movement(problem, end, &state)?.is_none() {
            return Ok(None);
        }
        progress.scales = Some(scales);
        Ok(Some(state))
    }

    /// The error for a step that cannot be taken.
    fn explain(&mut self, setback: Setback, has_vanished: bool) -> SolveError {
        let (now, y) = (self.progress.now, &**self.progress.state);
        // The tolerances may have changed since the start, and be the cause.
        match (methods::measure(&self.problem, now, (y, y)), setback) {
            (Err(error), _) => error,
            (_, Setback::Inaccurate) if has_vanished => SolveError::Stalled { time: now.rounded },
            (_, setback) => setback.into_error(now.rounded),
        }
    }
}
