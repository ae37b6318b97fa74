//! The solver, and its loop over steps.
//!
//! After a failure SUNDIALS' time and output may be those of a trial stage, so the solver keeps its
//! own copy of each accepted state. That copy is queued, and mostly replaced before it is made.

use std::fmt;
use std::panic::resume_unwind;
use std::rc::Rc;

use warpvec::{NVector, NVectorRef};

use super::callbacks::{Abort, Callbacks};
use super::error::{Result, require};
use super::integrator::Integrator;
use super::settings::{Method, Settings};
use super::{Interrupt, SolveError, Statistics, first_step};
use crate::nvector::Real;

/// How often one non-stiff step is retried, and by how much it shrinks each time. Both are CVODE's.
const MAX_RETRIES: u32 = 10;
const RETRY_SHRINK: Real = 0.25;

/// A few steps too short to change the time can still get past a sharp turn.
const MAX_IDLE_STEPS: u32 = 50;

/// Solves `y' = f(t, y)` forward in time, on the back end of its initial state.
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
/// stays fixed. Its operations join the queue, and fuse with the integrator's.
pub struct Solver<'a> {
    pub(super) settings: Settings,
    pub(super) callbacks: Rc<Callbacks<'a>>,
    time: Real,
    state: NVector<Real>,
    /// Made when a step needs it.
    integrator: Option<Integrator<'a>>,
    /// The steps, and the counts of earlier integrators.
    tally: Statistics,
}

impl<'a> Solver<'a> {
    /// A solver for stiff problems, from a copy of `y0` at `t0`: CVODE's BDF of order 1 to 5, with
    /// Newton's method and matrix-free GMRES.
    pub fn stiff(
        t0: Real,
        y0: &NVectorRef<Real>,
        rhs: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::new(Method::Stiff, t0, y0, Callbacks::new(Box::new(rhs)))
    }

    /// A solver for non-stiff problems, from a copy of `y0` at `t0`: ERKStep with
    /// Tsitouras' 5(4) Runge-Kutta pair.
    pub fn non_stiff(
        t0: Real,
        y0: &NVectorRef<Real>,
        rhs: impl FnMut(Real, &NVectorRef<Real>, &mut NVectorRef<Real>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::new(Method::NonStiff, t0, y0, Callbacks::new(Box::new(rhs)))
    }

    /// Integrates to exactly `end`, and returns the state there. The closure is not called at a
    /// later time.
    ///
    /// After an error, [`Self::time`] and [`Self::state`] are those of the last accepted step, and
    /// another call goes on from there.
    ///
    /// # Panics
    /// If a closure does. Its panic is carried round SUNDIALS, and leaves the solver as an error does.
    pub fn advance_to(&mut self, end: Real) -> Result<&NVectorRef<Real>> {
        let is_ahead = end.is_finite() && (end >= self.time || self.is_at(end));
        require(is_ahead, "the end time", end, "a finite time, no earlier than the solver's")?;
        let (mut steps, mut idle_steps) = (0, 0);
        while !self.is_at(end) {
            let time = self.time;
            if steps == self.settings.max_steps {
                return Err(SolveError::TooManySteps { steps, time });
            }
            if idle_steps == MAX_IDLE_STEPS {
                self.start_afresh();
                return Err(SolveError::Stalled { time });
            }
            self.step(end)?;
            steps += 1;
            idle_steps = if self.is_at(time) { idle_steps + 1 } else { 0 };
        }
        self.time = end;
        Ok(&self.state)
    }

    /// The time that has been reached.
    pub fn time(&self) -> Real {
        self.time
    }

    /// The solution at [`Self::time`].
    pub fn state(&self) -> &NVectorRef<Real> {
        &self.state
    }

    /// Frees the solver, and keeps the solution.
    pub fn into_state(self) -> NVector<Real> {
        self.state
    }

    /// Goes on from a copy of `y` at `t`, as after an impulse. Options and statistics are kept.
    pub fn restart(&mut self, t: Real, y: &NVectorRef<Real>) -> Result<()> {
        require_start(t, y)?;
        self.require_like_state(y)?;
        self.state.copy_from(y)?;
        self.start_afresh().time = t;
        Ok(())
    }

    /// The work done so far.
    pub fn statistics(&self) -> Statistics {
        let current = self.integrator.as_ref().map(Integrator::statistics).unwrap_or_default();
        self.tally + current + *self.callbacks.calls.borrow()
    }

    fn new(
        method: Method,
        t0: Real,
        y0: &NVectorRef<Real>,
        callbacks: Callbacks<'a>,
    ) -> Result<Self> {
        require_start(t0, y0)?;
        Ok(Self {
            settings: Settings::new(method),
            callbacks: Rc::new(callbacks),
            time: t0,
            state: y0.try_clone()?,
            integrator: None,
            tally: Statistics::default(),
        })
    }

    /// Drops the integrator, and with it the history of steps.
    pub(super) fn start_afresh(&mut self) -> &mut Self {
        if let Some(integrator) = self.integrator.take() {
            self.tally = self.tally + integrator.statistics();
        }
        self
    }

    /// Whether only rounding lies between the present time and `time`.
    fn is_at(&self, time: Real) -> bool {
        (time - self.time).abs() <= 4.0 * Real::EPSILON * time.abs()
    }

    /// Takes one step. CVODE retries on its own, but ERKStep gives up, and is started again.
    fn step(&mut self, end: Real) -> Result<()> {
        let (mut first_step, mut retries) = (None, 0);
        loop {
            let Err(error) = self.attempt(end, first_step) else { return Ok(()) };
            self.start_afresh();
            match self.callbacks.abort.take() {
                Some(Abort::Panic(panic)) => resume_unwind(panic),
                Some(Abort::Error(error)) => return Err(error),
                None => {}
            }
            let may_retry = self.settings.method == Method::NonStiff && retries < MAX_RETRIES;
            match self.callbacks.retry_time.take().filter(|&time| may_retry && time > self.time) {
                Some(time) => first_step = Some((time - self.time) * RETRY_SHRINK),
                None => return Err(error),
            }
            retries += 1;
        }
    }

    fn attempt(&mut self, end: Real, mut first_step: Option<Real>) -> Result<()> {
        let integrator = match &mut self.integrator {
            Some(integrator) => integrator,
            vacant => {
                let start = (self.time, &*self.state);
                if first_step.is_none() && self.settings.method == Method::NonStiff {
                    first_step = first_step::estimate(&self.settings, &self.callbacks, start, end)?;
                }
                vacant.insert(Integrator::new(
                    &self.settings,
                    self.callbacks.clone(),
                    start,
                    first_step,
                )?)
            }
        };
        let (time, state) = integrator.step(end)?;
        if self.callbacks.abort.borrow().is_some() {
            return Err(SolveError::Interface("the integrator ignored a closure's failure".into()));
        }
        self.state.copy_from(state)?;
        self.time = time;
        self.tally.steps += 1;
        Ok(())
    }
}

fn require_start(t: Real, y: &NVectorRef<Real>) -> Result<()> {
    require(t.is_finite(), "the initial time", t, "a finite number")?;
    require(!y.is_empty(), "the initial state", "empty", "one element or more")?;
    let greatest = y.max_norm()?;
    require(greatest.is_finite(), "an initial value", greatest, "a finite number")
}

impl fmt::Debug for Solver<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Solver")
            .field("settings", &self.settings)
            .field("time", &self.time)
            .field("statistics", &self.statistics())
            .finish_non_exhaustive()
    }
}
