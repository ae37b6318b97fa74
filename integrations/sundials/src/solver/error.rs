//! Why a closure, a step or a solve stops.

use std::error::Error;
use std::ffi::c_int;

use sundials_sys as sys;

use crate::Real;
use crate::nvector::Fault;

pub(super) type Result<T, E = SolveError> = std::result::Result<T, E>;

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
    /// The method gave up.
    #[error("{message} (SUNDIALS flag {flag})")]
    Sundials {
        /// The kind of failure.
        reason: Reason,
        /// CVODE's number for that kind; for [`Reason::Other`], what the integrator returned.
        flag: i32,
        /// What happened, and what would help.
        message: String,
    },
    /// The [step limit](crate::Solver::set_max_steps) ran out before the time asked for.
    #[error(
        "{steps} steps reached only t = {time}: raise the limit with set_max_steps, or use a stiff \
         solver; if its statistics show many linear failures, declare the Jacobian's structure or \
         set a preconditioner"
    )]
    TooManySteps {
        /// The limit.
        steps: u64,
        /// Where they ended.
        time: Real,
    },
    /// The steps became too short to change the time, as they do at a singularity.
    #[error(
        "the step size vanished at t = {time}: the solution may be singular there, or the \
         right-hand side not finite; if it jumps there, advance to the jump and restart"
    )]
    Stalled {
        /// Where that happened.
        time: Real,
    },
    /// An event of [`Solver::stop_at`](crate::Solver::stop_at) came before the time asked for.
    #[error("event {event} stopped the solver at t = {time}")]
    Stopped {
        /// The number that `stop_at` returned.
        event: usize,
        /// The time of the event, which is now the solver's.
        time: Real,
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
    /// SUNDIALS and the vector do not fit together.
    #[error("{0}")]
    Interface(String),
}

/// The kinds of [`SolveError::Sundials`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The tolerances are tighter than rounding allows.
    TooMuchAccuracy,
    /// One step failed the error test too often.
    ErrorTest,
    /// A Newton or Krylov iteration failed too often.
    Convergence,
    /// Shorter steps did not satisfy a closure that asked for [`Interrupt::Retry`].
    Retries,
    /// The method cannot start, as when a component with no absolute tolerance is zero.
    IllegalInput,
    /// See the flag and the message.
    Other,
}

/// Why one try at a step came to nothing. After any but the last, a shorter step may succeed.
#[derive(Debug)]
pub(super) enum Setback {
    Refused,
    NotFinite,
    Inaccurate,
    Linear,
    Newton,
    Signs,
    Fatal(SolveError),
}

/// The result of one try.
pub(super) type Attempt<T> = Result<T, Setback>;

impl<E: Into<SolveError>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}

impl Setback {
    /// The error for a solver that gives up after this at `time`.
    pub fn into_error(self, time: Real) -> SolveError {
        let (reason, message) = match self {
            Self::Fatal(error) => return error,
            Self::Refused => (Reason::Retries, "a closure kept asking for a retry"),
            Self::NotFinite => (
                Reason::ErrorTest,
                "the state or the right-hand side is not finite: look for an overflow, or a root \
                 or logarithm of a negative number, which set_signs can prevent",
            ),
            Self::Inaccurate => (
                Reason::ErrorTest,
                "no step met the tolerances: the solution may be singular; if the right-hand side \
                 jumps, advance to the jump and restart",
            ),
            Self::Linear => (
                Reason::Convergence,
                "GMRES did not converge: declare the Jacobian's structure, set a preconditioner, \
                 or raise the Krylov dimension; the Jacobian may also be singular",
            ),
            Self::Newton => (
                Reason::Convergence,
                "Newton's method did not converge: lower the absolute tolerances of tiny \
                 components, and check that the right-hand side is smooth and that a solution \
                 exists near the state",
            ),
            Self::Signs => (
                Reason::Convergence,
                "the solution cannot keep the signs that were set: check the model's rates at zero",
            ),
        };
        SolveError::gave_up(reason, time, message)
    }
}

impl SolveError {
    pub(super) fn gave_up(reason: Reason, time: Real, message: &str) -> Self {
        let flag = match reason {
            Reason::TooMuchAccuracy => sys::CV_TOO_MUCH_ACC,
            Reason::ErrorTest => sys::CV_ERR_FAILURE,
            Reason::Convergence => sys::CV_CONV_FAILURE,
            Reason::Retries => sys::CV_REPTD_RHSFUNC_ERR,
            Reason::IllegalInput | Reason::Other => sys::CV_ILL_INPUT,
        };
        Self::Sundials { reason, flag, message: format!("at t = {time}, {message}") }
    }

    pub(super) fn too_much_accuracy(time: Real) -> Self {
        let message = "the tolerances ask for too much accuracy: raise the relative one";
        Self::gave_up(Reason::TooMuchAccuracy, time, message)
    }

    pub(super) fn from_flag(flag: c_int, message: Option<String>) -> Self {
        let message = message.unwrap_or_else(|| "the integrator failed".into());
        Self::Sundials { reason: Reason::Other, flag, message }
    }

    pub(super) fn from_fault(fault: Fault) -> Self {
        match fault {
            Fault::Vector(error) => Self::Vector(error),
            fault => Self::Interface(fault.to_string()),
        }
    }
}

/// Refuses `value` unless it `is_legal`.
pub(super) fn require(
    is_legal: bool,
    name: &'static str,
    value: impl ToString,
    expected: &'static str,
) -> Result<()> {
    if is_legal {
        Ok(())
    } else {
        Err(SolveError::BadInput { name, value: value.to_string(), expected })
    }
}
