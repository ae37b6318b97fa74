//! The solver, and its loop over steps.

use std::fmt;

use warpvec::{NVector, NVectorRef};

use super::control::Control;
use super::error::{Result, require};
use super::events::Events;
use super::linear::LinearSolver;
use super::methods::{Bdf, Dae, Goal, Imex, Method, Run, Tsitouras};
use super::model::{Model, Rhs};
use super::space::Space;
use super::time::{Direction, Instant};
use super::{Interrupt, Owned, Problem, SolveError, State, Statistics, Vector};
use crate::Real;

/// Steps too short to change the rounded time still count, but so many in a row lead nowhere.
const MAX_IDLE_STEPS: u32 = 1000;

/// Solves `y' = f(t, y)` on the back end of its initial state.
///
/// ```
/// use warpvec::{Context, NVector};
/// use warpvec_sundials::Solver;
///
/// let y0 = NVector::from_slice(&Context::new()?, &[0.1, 0.5])?;
/// let mut solver = Solver::stiff(0.0, &y0, |_t, y, dy| Ok(dy.assign(y * (1.0 - y))?))?;
/// solver.set_tolerances(1e-8, 1e-10)?;
/// let y = solver.advance_to(2.0)?.to_vec()?;
/// assert!((y[1] - 1.0 / (1.0 + f64::exp(-2.0))).abs() < 1e-6);
/// # Ok::<(), warpvec_sundials::SolveError>(())
/// ```
///
/// The closure `rhs(t, y, dy)` sets `dy = f(t, y)`. `dy` starts as zero, so what it leaves unwritten
/// stays fixed. Its operations join the queue, and fuse with the method's.
///
/// If the state is distributed, closures and results have this rank's part, and every rank must
/// make the same calls.
pub struct Solver<'a> {
    pub(super) problem: Problem<'a>,
    pub(super) method: Box<dyn Method>,
    pub(super) max_steps: u64,
    pub(super) max_step_size: Real,
    pub(super) now: Instant,
    pub(super) state: Owned,
    /// The method's history. A step makes it if there is none, and a failure discards it.
    pub(super) run: Option<Box<dyn Run>>,
    /// Where the last step began, if there is a run.
    pub(super) step_start: Instant,
    /// Whether the next step must start a new run from the state.
    pub(super) run_is_over: bool,
    /// Whether the state is known to satisfy a DAE's constraints.
    pub(super) is_consistent: bool,
    idle_steps: u32,
    pub(super) events: Events<'a>,
}

impl<'a> Solver<'a> {
    /// A solver for stiff problems, from a copy of `y0` at `t0`: CVODE's BDF of order 1 to 5.
    pub fn stiff(
        t0: Real,
        y0: &(impl State + ?Sized),
        rhs: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::new(t0, y0, Box::new(rhs), None, |_| Ok(Bdf))
    }

    /// A solver for non-stiff problems, from a copy of `y0` at `t0`: Tsitouras' 5(4) Runge-Kutta
    /// pair.
    pub fn non_stiff(
        t0: Real,
        y0: &(impl State + ?Sized),
        rhs: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::new(t0, y0, Box::new(rhs), None, |_| Ok(Tsitouras))
    }

    /// A solver for `y' = explicit(t, y) + implicit(t, y)`, of which only the second part is stiff:
    /// ARKStep's additive Runge-Kutta pair of order 4. The Jacobian is that of `implicit` alone.
    pub fn imex(
        t0: Real,
        y0: &(impl State + ?Sized),
        explicit: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt>
        + 'a,
        implicit: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt>
        + 'a,
    ) -> Result<Self> {
        Self::new(t0, y0, Box::new(implicit), Some(Box::new(explicit)), |_| Ok(Imex))
    }

    /// A solver for `massᵢ yᵢ' = fᵢ(t, y)`, by IDA's BDF. Where the mass is zero, `fᵢ = 0` is a
    /// constraint, and the constraints must determine those components: the index is 1.
    ///
    /// Their values in `y0` are only a guess; see [`Self::make_consistent`].
    pub fn dae(
        t0: Real,
        y0: &(impl State + ?Sized),
        mass: &NVectorRef<Real>,
        rhs: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::new(t0, y0, Box::new(rhs), None, |space| Dae::new(space, mass))
    }

    /// Integrates to exactly `end`, and returns the state there. No closure is called beyond `end`.
    ///
    /// After an error, [`Self::time`] and [`Self::state`] are those of the last accepted step, and
    /// another call goes on from there.
    ///
    /// # Panics
    /// If a closure does. Its panic is carried round SUNDIALS, and leaves the solver as an error does.
    pub fn advance_to(&mut self, end: Real) -> Result<&NVectorRef<Real>> {
        self.solve_at(&[end], |_, _| Ok(()))?;
        Ok(&self.state)
    }

    /// Solves a DAE's constraints for the components without mass, and returns the state. The first
    /// step after a start or a restart does this too. Other solvers' states are left as they are.
    pub fn make_consistent(&mut self) -> Result<&NVectorRef<Real>> {
        self.together(Self::require_consistency)?;
        Ok(&self.state)
    }

    /// The time that has been reached.
    pub fn time(&self) -> Real {
        self.now.rounded
    }

    /// The solution at [`Self::time`].
    pub fn state(&self) -> &NVectorRef<Real> {
        &self.state
    }

    /// Frees the solver, and keeps the solution.
    pub fn into_state(self) -> NVector<Real> {
        self.state
    }

    /// Goes on from a copy of `y` at `t`, as after an impulse. Options, events and statistics are
    /// kept.
    pub fn restart(&mut self, t: Real, y: &NVectorRef<Real>) -> Result<()> {
        let state = self.together(|this| {
            require_start(&this.problem.model.space, t, y)?;
            this.admit(y)
        })?;
        (self.now, self.state) = (Instant::at(t), state);
        self.forget_history();
        Ok(())
    }

    /// The work done so far.
    pub fn statistics(&self) -> Statistics {
        self.problem.model.statistics
    }

    fn new<M: Method + 'static>(
        t0: Real,
        y0: &(impl State + ?Sized),
        main: Rhs<'a>,
        explicit: Option<Rhs<'a>>,
        method: impl FnOnce(&Space) -> Result<M>,
    ) -> Result<Self> {
        let (y0, sharing) = y0.parts();
        let space = Space::of(y0, sharing);
        let (method, state) = space.sharing.together(|| {
            require_start(&space, t0, y0)?;
            Ok((method(&space)?, y0.try_clone()?))
        })?;
        let (statistics, direction) = (Statistics::default(), Direction::Forward);
        Ok(Self {
            problem: Problem {
                model: Model { main, explicit, space, statistics, direction, horizon: t0 },
                control: Control::default(),
                linear: LinearSolver::default(),
            },
            method: Box::new(method),
            max_steps: 100_000,
            max_step_size: Real::INFINITY,
            now: Instant::at(t0),
            state,
            run: None,
            step_start: Instant::at(t0),
            run_is_over: false,
            is_consistent: false,
            idle_steps: 0,
            events: Events::default(),
        })
    }

    /// Runs `work` so that a failure on one rank is a failure on all.
    pub(super) fn together<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.problem.model.space.sharing.clone().together(|| work(self))
    }

    /// A copy of `y`, if its signs are allowed.
    pub(super) fn admit(&self, y: &Vector) -> Result<Owned> {
        let Problem { model, control, .. } = &self.problem;
        let mut copy = model.space.combine(&[1.0], [y])?;
        if let Some(repair) = control.enforce_signs(&mut copy)? {
            let excess = model.space.max_norm(&repair)?;
            require(excess == 0.0, "a component", "of a forbidden sign", "the signs that are set")?;
        }
        Ok(copy)
    }

    /// For a state or a time that the last step did not lead to.
    pub(super) fn forget_history(&mut self) {
        (self.run, self.idle_steps, self.is_consistent) = (None, 0, false);
        self.events.forget();
    }

    pub(super) fn require_consistency(&mut self) -> Result<()> {
        if !self.is_consistent {
            self.problem.model.horizon = self.time();
            self.method.make_consistent(&mut self.problem, self.now, &mut self.state)?;
            self.is_consistent = true;
        }
        Ok(())
    }

    /// How far `time` lies ahead, in the solver's direction.
    pub(super) fn distance_to(&self, time: Instant) -> Real {
        time.since(self.now) * self.problem.model.direction.sign()
    }

    /// Takes one step towards `end`, and ends it at the first event that stops or changes the
    /// state. `wanted` is the nearest time at which the step may be interpolated.
    pub(super) fn take_step(&mut self, end: Real, wanted: Option<Instant>) -> Result<()> {
        // Out of the solver meanwhile, so that an error or a panic discards it.
        let run = self.run.take().filter(|_| !self.run_is_over);
        if self.idle_steps >= MAX_IDLE_STEPS {
            self.idle_steps = 0;
            return Err(SolveError::Stalled { time: self.time() });
        }
        self.require_consistency()?;
        self.problem.model.horizon = end;
        let goal = Goal {
            end: Instant::at(end),
            max_step: self.max_step_size,
            wanted: if self.events.is_empty() { wanted } else { Some(self.now) },
        };
        let mut run = match run {
            Some(run) => run,
            None => self.method.start(&mut self.problem, self.now, &self.state, goal)?,
        };
        let start = self.now;
        let mut step = run.step(&mut self.problem, start, &self.state, goal)?;
        self.events.examine(&mut self.problem, &mut *run, (start, &self.state), &mut step)?;

        self.idle_steps = if step.end.rounded == start.rounded { self.idle_steps + 1 } else { 0 };
        self.problem.model.statistics.steps += 1;
        (self.step_start, self.now) = (start, step.end);
        self.problem.model.space.recycle([std::mem::replace(&mut self.state, step.state)]);
        (self.run, self.run_is_over) = (Some(run), step.ends_run);
        Ok(())
    }
}

pub(super) fn require_start(space: &Space, t: Real, y: &Vector) -> Result<()> {
    require(t.is_finite(), "the initial time", t, "a finite number")?;
    require(space.total_len > 0, "the initial state", "empty", "one element or more")?;
    space.require_member(y)?;
    let greatest = space.max_norm(y)?;
    require(greatest.is_finite(), "an initial value", greatest, "a finite number")
}

impl fmt::Debug for Solver<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Solver")
            .field("method", &self.method.name())
            .field("time", &self.time())
            .field("statistics", &self.statistics())
            .finish_non_exhaustive()
    }
}
