//! Why a closure, a step or a solve stops.

use std::error::Error;
use std::fmt::Debug;

pub(crate) type Result<T, E = SolveError> = std::result::Result<T, E>;

/// How often closures may refuse one step, or one call that no shorter step would change.
pub(crate) const MAX_RETRIES: u32 = 10;

/// What a closure returns in place of a result. `?` makes one from any error.
#[derive(Debug)]
pub enum Interrupt {
    /// The trial state is of no use, as with a negative density: try a shorter step.
    Retry,
    /// Ends the solve with [`SolveError::Closure`].
    Fail(Box<dyn Error + Send + Sync>),
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Interrupt {
    fn from(error: E) -> Self {
        Self::Fail(error.into())
    }
}

/// Why a solver could not do what was asked. It stays at its last good state, and can go on.
// Times are written with `?`, which turns to an exponent where the digits would be many.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SolveError {
    /// An argument was refused.
    #[error("{name} cannot be {value}: expected {expected}")]
    BadInput {
        /// The argument.
        name: &'static str,
        /// What was given.
        value: String,
        /// What is allowed.
        expected: &'static str,
    },
    /// The method could not go on.
    #[error("{message}")]
    GaveUp {
        /// The kind of failure.
        reason: Reason,
        /// What happened, and what would help.
        message: String,
    },
    /// The [step limit](crate::SolverOf::set_max_steps) ran out before the time asked for.
    #[error("{steps} steps reached only t = {time:?}: raise the limit with set_max_steps{advice}")]
    TooManySteps {
        /// The limit.
        steps: u64,
        /// Where they ended.
        time: f64,
        /// The end of the message: what would make the steps fewer, if the solver can tell.
        advice: &'static str,
    },
    /// The steps became too short to change the time, as they do at a singularity.
    #[error(
        "the step size vanished at t = {time:?}: the solution may be singular there; if the \
         right-hand side jumps there, advance to the jump and restart"
    )]
    Stalled {
        /// Where that happened.
        time: f64,
    },
    /// An event of [`stop_at`](crate::SolverOf::stop_at) came before the time asked for.
    #[error("event {event} stopped the solver at t = {time:?}")]
    Stopped {
        /// The number that `stop_at` returned.
        event: usize,
        /// The time of the event, which is now the solver's.
        time: f64,
    },
    /// An event came ever sooner after the last, until the two could not be told apart.
    #[error(
        "the crossings of event {event} pile up at t = {time:?}, closer than the tolerances can \
         tell apart: let a change end them sooner, as by laying a bouncing body to rest, or give a \
         switch a gap between on and off; a bounce needs Crossing::Falling or Rising, and not Either"
    )]
    EventsPileUp {
        /// The event's number.
        event: usize,
        /// The solver's time.
        time: f64,
    },
    /// A closure returned this error; `downcast` gives back its type.
    #[error(transparent)]
    Closure(Box<dyn Error + Send + Sync>),
    /// A vector operation of the solver failed, as when memory runs out.
    #[error(transparent)]
    Vector(#[from] warpvec::Error),
    /// Another MPI rank failed, and has returned its own error.
    #[error("rank {rank} failed: {cause}")]
    OtherRank {
        /// The lowest rank that failed.
        rank: i32,
        /// The message of its error.
        cause: String,
    },
}

/// The kinds of [`SolveError::GaveUp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The tolerances are tighter than rounding allows.
    TooMuchAccuracy,
    /// One step failed the error test too often, or its values were not finite.
    ErrorTest,
    /// A Newton or Krylov iteration failed too often, or found a root that is not isolated.
    Convergence,
    /// Shorter steps did not satisfy a closure that asked for [`Interrupt::Retry`].
    Retries,
    /// The method cannot start, as when a component with no absolute tolerance is zero.
    IllegalInput,
}

/// Why one try at a step came to nothing. After any but the last, a shorter step may succeed.
#[derive(Debug)]
pub(crate) enum Setback {
    Refused,
    NotFinite,
    Inaccurate,
    Linear,
    Newton,
    Signs,
    Fatal(SolveError),
}

/// The result of one try.
pub(crate) type Attempt<T> = Result<T, Setback>;

impl<E: Into<SolveError>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}

impl Setback {
    /// The error for a solver that gives up after this at `time`.
    pub fn into_error(self, time: f64) -> SolveError {
        let (reason, message) = match self {
            Self::Fatal(error) => return error,
            Self::Refused => (Reason::Retries, "a closure kept asking for a retry"),
            Self::NotFinite => (
                Reason::ErrorTest,
                "the state or the right-hand side is not finite: look for an overflow, and take a \
                 root or a logarithm of y.maximum(0.0), since a trial state can be negative",
            ),
            Self::Inaccurate => (
                Reason::ErrorTest,
                "no step met the tolerances: the solution may be singular; if the right-hand side \
                 jumps, advance to the jump and restart",
            ),
            Self::Linear | Self::Newton => (
                Reason::Convergence,
                "even the shortest step's equations could not be solved: check that the right-hand \
                 side is continuous in the state, that any constraints still have a solution, and \
                 that no tolerance is below the rounding of the terms that it is computed from",
            ),
            Self::Signs => (
                Reason::Convergence,
                "the solution cannot keep the signs that were set: the model's rates must not lead \
                 across zero",
            ),
        };
        SolveError::gave_up(reason, time, message)
    }
}

/// Separates the setbacks that end a solve from those that end a try.
pub(crate) fn survive<T>(attempt: Attempt<T>) -> Result<Attempt<T>> {
    match attempt {
        Err(Setback::Fatal(error)) => Err(error),
        other => Ok(other),
    }
}

/// For work that no shorter step would change: a closure that asks for a retry gets the same again.
pub(crate) fn insist<T>(mut work: impl FnMut() -> Attempt<T>) -> Attempt<T> {
    let is_answer = |attempt: &Attempt<T>| !matches!(attempt, Err(Setback::Refused));
    (0..=MAX_RETRIES).map(|_| work()).find(is_answer).unwrap_or(Err(Setback::Refused))
}

impl SolveError {
    pub(crate) fn gave_up(reason: Reason, time: f64, message: &str) -> Self {
        Self::GaveUp { reason, message: format!("at t = {time:?}, {message}") }
    }
}

/// Refuses `value` unless it `is_legal`.
pub(crate) fn require(
    is_legal: bool,
    name: &'static str,
    value: impl Debug,
    expected: &'static str,
) -> Result<()> {
    if is_legal {
        Ok(())
    } else {
        Err(SolveError::BadInput { name, value: format!("{value:?}"), expected })
    }
}
