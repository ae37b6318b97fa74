//! Why a closure, or a solve, stops.

use std::error::Error;
use std::ffi::c_int;

use sundials_sys as sys;

use crate::nvector::{Fault, Real};

pub(super) type Result<T, E = SolveError> = std::result::Result<T, E>;

/// What a right-hand side or a preconditioner returns in place of a result. `?` makes one from any
/// error.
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
    /// The integrator gave up.
    #[error("{message} (SUNDIALS flag {flag})")]
    Sundials {
        /// The kind of failure.
        reason: Reason,
        /// The return value of `CVode` or `ERKStepEvolve`.
        flag: i32,
        /// SUNDIALS' own words.
        message: String,
    },
    /// The [step limit](crate::Solver::set_max_steps) ran out before the time asked for.
    #[error("{steps} steps reached only t = {time}: the problem may be stiff, or need more steps")]
    TooManySteps {
        /// The limit.
        steps: u64,
        /// Where they ended.
        time: Real,
    },
    /// The steps became too short to change the time, as they do at a singularity.
    #[error("the step size vanished at t = {time}")]
    Stalled {
        /// Where that happened.
        time: Real,
    },
    /// A closure returned this error; `downcast` gives back its type.
    #[error(transparent)]
    Closure(Box<dyn Error + Send + Sync>),
    /// A vector operation of the solver failed, as when memory runs out.
    #[error(transparent)]
    Vector(#[from] warpvec::Error),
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
    /// One step's Newton or Krylov iteration failed too often.
    Convergence,
    /// Shorter steps did not satisfy a closure that asked for [`Interrupt::Retry`].
    Retries,
    /// The integrator refused its input, as when a component with no absolute tolerance is zero.
    IllegalInput,
    /// See the flag and the message.
    Other,
}

impl Reason {
    /// ARKODE numbers these failures as CVODE does.
    fn of(flag: c_int) -> Self {
        match flag {
            sys::CV_TOO_MUCH_ACC => Self::TooMuchAccuracy,
            sys::CV_ERR_FAILURE => Self::ErrorTest,
            sys::CV_CONV_FAILURE | sys::CV_LSOLVE_FAIL => Self::Convergence,
            sys::CV_UNREC_RHSFUNC_ERR..=sys::CV_RHSFUNC_FAIL => Self::Retries,
            sys::CV_ILL_INPUT => Self::IllegalInput,
            _ => Self::Other,
        }
    }
}

impl SolveError {
    pub(super) fn from_flag(flag: c_int, message: Option<String>) -> Self {
        let message = message.unwrap_or_else(|| "the integrator failed".into());
        Self::Sundials { reason: Reason::of(flag), flag, message }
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
