//! The solver: what users call, and the one loop that accepts, rejects, saves and finds events.

mod checkpoint;
mod events;
mod output;
mod settings;
mod stepping;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

pub use checkpoint::Checkpoint;
use stepping::Run;
use warpvec::{NVector, NVectorRef, Real};

use crate::control::Span;
use crate::equations::{Equations, Masses, Rhs};
use crate::error::{Interrupt, Result, require};
use crate::events::{Event, Lookout};
use crate::linear::LinearSolver;
use crate::methods::Method;
use crate::newton::{self, Scales};
use crate::problem::Problem;
use crate::sharing::State;
use crate::signs::{Guard, Signs};
use crate::space::{Frozen, Space};
use crate::statistics::Statistics;
use crate::time::{Direction, Instant};
use crate::tolerances::Tolerances;

/// A solver for `f64`. With this name, a program's vectors need no type written on them.
pub type Solver<'a> = SolverOf<'a, f64>;

/// Solves `y' = f(t, y)` on the back end of its initial state, for `f32` or `f64`. Times and
/// tolerances are `f64` for both.
///
/// ```
/// use warpvec::{Context, NVector};
/// use warpvec_ode::SolverOf;
///
/// let y0 = NVector::<f32>::from_slice(&Context::new()?, &[1.0])?;
/// let mut solver = SolverOf::non_stiff(0.0, &y0, |t, y, dy| Ok(dy.assign(y * -t as f32)?))?;
/// assert!((solver.advance_to(2.0)?.to_vec()?[0] - f32::exp(-2.0)).abs() < 1e-4);
/// # Ok::<(), warpvec_ode::SolveError>(())
/// ```
///
/// The closure `rhs(t, y, dy)` sets `dy = f(t, y)`. `dy` starts as zero, so what it leaves unwritten
/// stays fixed. Its operations join the queue, and fuse with the method's.
///
/// If the state is distributed, closures and results have this rank's part, and every rank must
/// make the same calls.
pub struct SolverOf<'a, T: Real> {
    problem: Problem<'a, T>,
    method: Method,
    max_steps: u64,
    max_step_size: f64,
    events: Vec<Event<'a, T>>,
    progress: Progress<T>,
    /// Tells its checkpoints from those of other solvers.
    identity: Arc<()>,
}

/// Where a solver is, and what it needs to go on from there.
#[derive(Clone)]
struct Progress<T: Real> {
    now: Instant,
    state: Frozen<T>,
    /// A step makes it if there is none, and a failure discards it.
    run: Option<Run<T>>,
    /// Those of a DAE, if the state is known to satisfy its constraints.
    scales: Option<Scales<T>>,
    span: Span,
    /// Steps in a row that were too short to change the rounded time.
    idle_steps: u32,
    lookout: Lookout<T>,
}

impl<T: Real> Progress<T> {
    fn new(now: Instant, state: Frozen<T>) -> Self {
        let (span, lookout) = (Span::default(), Lookout::default());
        Self { now, state, run: None, scales: None, span, idle_steps: 0, lookout }
    }

    /// For a state that the last step did not lead to.
    fn jump_to(&mut self, state: NVector<T>) {
        (self.state, self.run, self.scales, self.idle_steps) = (state.into(), None, None, 0);
        self.lookout.interrupt();
    }
}

impl<'a, T: Real> SolverOf<'a, T> {
    /// A solver for stiff problems, from a copy of `y0` at `t0`: BDF of order 1 to 5.
    pub fn stiff(
        t0: f64,
        y0: &(impl State<T> + ?Sized),
        rhs: impl FnMut(f64, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::with(Method::Bdf, (t0, y0), Box::new(rhs), None, None)
    }

    /// A solver for non-stiff problems, from a copy of `y0` at `t0`: Tsitouras' 5(4) Runge-Kutta
    /// pair.
    pub fn non_stiff(
        t0: f64,
        y0: &(impl State<T> + ?Sized),
        rhs: impl FnMut(f64, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::with(Method::Tsitouras, (t0, y0), Box::new(rhs), None, None)
    }

    /// A solver for `y' = explicit(t, y) + implicit(t, y)`, of which only the second part is stiff:
    /// BDF that calls `explicit` twice in a step. The Jacobian is that of `implicit` alone.
    pub fn imex(
        t0: f64,
        y0: &(impl State<T> + ?Sized),
        explicit: impl FnMut(f64, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a,
        implicit: impl FnMut(f64, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::with(Method::Bdf, (t0, y0), Box::new(implicit), Some(Box::new(explicit)), None)
    }

    /// A solver for `massᵢ yᵢ' = fᵢ(t, y)`, by BDF. Where the mass is zero, `fᵢ = 0` is a
    /// constraint, and the constraints must determine those components: the index is 1.
    ///
    /// Their values in `y0` are only a guess; see [`Self::make_consistent`].
    pub fn dae(
        t0: f64,
        y0: &(impl State<T> + ?Sized),
        mass: &NVectorRef<T>,
        rhs: impl FnMut(f64, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a,
    ) -> Result<Self> {
        Self::with(Method::Bdf, (t0, y0), Box::new(rhs), None, Some(mass))
    }

    /// The time that has been reached.
    pub fn time(&self) -> f64 {
        self.progress.now.rounded
    }

    /// The solution at [`Self::time`].
    pub fn state(&self) -> &NVectorRef<T> {
        &self.progress.state
    }

    /// Frees the solver, and keeps the solution.
    ///
    /// # Panics
    /// If a checkpoint has that state too, and there is no memory for a copy.
    pub fn into_state(self) -> NVector<T> {
        let state = self.progress.state.clone();
        drop(self);
        Arc::unwrap_or_clone(state)
    }

    /// The work done so far.
    pub fn statistics(&self) -> Statistics {
        self.problem.equations.statistics
    }

    /// Goes on from a copy of `y` at `t`, as after an impulse. Options, events and statistics are
    /// kept.
    pub fn restart(&mut self, t: f64, y: &NVectorRef<T>) -> Result<()> {
        let state = self.together(|this| {
            require_start(&this.problem.equations.space, t, y)?;
            this.admit(y)
        })?;
        if t == self.time() {
            self.progress.jump_to(state);
        } else {
            self.progress = Progress::new(Instant::at(t), state.into());
        }
        Ok(())
    }

    /// Solves a DAE's constraints for the components without mass, and returns the state. The first
    /// step after a start or a restart does this too. Other solvers' states are left as they are.
    pub fn make_consistent(&mut self) -> Result<&NVectorRef<T>> {
        self.together(Self::require_consistency)?;
        Ok(self.state())
    }

    /// Replaces the state by a nearby one at which the right-hand side is zero, to within the
    /// tolerances, and returns it. The time stays. An error leaves the state as it was.
    ///
    /// It need not be stable. It is refused unless it is isolated, which it is not if the equations
    /// conserve something. Components that the closure does not write stay fixed. If the state is
    /// too far from a root, integrate for a while first.
    pub fn find_steady_state(&mut self) -> Result<&NVectorRef<T>> {
        let is_whole = self.problem.equations.explicit.is_none();
        require(is_whole, "the solver", format_args!("IMEX"), "one with a single right-hand side")?;
        let root = self.together(|Self { problem, progress, .. }| {
            problem.equations.horizon = progress.now.rounded;
            newton::find_steady_state(problem, progress.now, &progress.state)
        })?;
        self.progress.jump_to(root);
        Ok(self.state())
    }

    fn with(
        method: Method,
        (t0, y0): (f64, &(impl State<T> + ?Sized)),
        main: Rhs<'a, T>,
        explicit: Option<Rhs<'a, T>>,
        mass: Option<&NVectorRef<T>>,
    ) -> Result<Self> {
        let (y0, sharing) = y0.parts();
        let space = Space::of(y0, sharing);
        let (masses, linear, state) = space.sharing.together(|| {
            require_start(&space, t0, y0)?;
            let masses = mass.map(|mass| Masses::new(&space, mass)).transpose()?;
            Ok((masses, LinearSolver::new(&space)?, y0.try_clone()?))
        })?;
        let (statistics, direction) = (Statistics::default(), Direction::Forward);
        let guard = Guard::new(method == Method::Tsitouras);
        Ok(Self {
            problem: Problem {
                equations: Equations {
                    main,
                    explicit,
                    masses,
                    space,
                    statistics,
                    direction,
                    horizon: t0,
                },
                tolerances: Tolerances::default(),
                signs: Signs { declared: None, guard },
                linear,
            },
            method,
            max_steps: 100_000,
            max_step_size: f64::INFINITY,
            events: Vec::new(),
            progress: Progress::new(Instant::at(t0), state.into()),
            identity: Arc::default(),
        })
    }

    /// Runs `work` so that a failure on one rank is a failure on all.
    fn together<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        self.problem.equations.space.sharing.clone().together(|| work(self))
    }

    /// A copy of `y`, if its signs are allowed.
    fn admit(&self, y: &NVectorRef<T>) -> Result<NVector<T>> {
        let space = &self.problem.equations.space;
        self.problem.signs.require_kept(space, y)?;
        space.combine(&[1.0], [y])
    }

    fn require_consistency(&mut self) -> Result<()> {
        let Self { problem, progress, .. } = self;
        if problem.equations.masses.is_some() && progress.scales.is_none() {
            problem.equations.horizon = progress.now.rounded;
            let (state, scales) = newton::make_consistent(problem, progress.now, &progress.state)?;
            (progress.state, progress.scales) = (state.into(), Some(scales));
        }
        Ok(())
    }

    fn name(&self) -> &'static str {
        match &self.problem.equations {
            _ if self.method == Method::Tsitouras => "non-stiff",
            Equations { explicit: Some(_), .. } => "IMEX",
            Equations { masses: Some(_), .. } => "DAE",
            _ => "stiff",
        }
    }
}

fn require_start<T: Real>(space: &Space<T>, t: f64, y: &NVectorRef<T>) -> Result<()> {
    require(t.is_finite(), "the initial time", t, "a finite number")?;
    require(
        space.total_len > 0,
        "the initial state",
        format_args!("empty"),
        "one element or more",
    )?;
    space.require_member(y)?;
    let greatest = space.max_norm(y)?;
    require(greatest.is_finite(), "an initial value", greatest, "a finite number")
}

impl<T: Real> fmt::Debug for SolverOf<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Solver")
            .field("method", &self.name())
            .field("time", &self.time())
            .field("statistics", &self.statistics())
            .finish_non_exhaustive()
    }
}
