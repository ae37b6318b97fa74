//! How errors reach a program whose calls mostly cannot return one.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why a call on an `N_Vector` failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The vector itself refused or failed.
    #[error(transparent)]
    Vector(#[from] warpvec::Error),
    /// An operand is NULL, or another kind of `N_Vector`.
    #[error("an operand is not a warpvec vector")]
    NotWarpvec,
    /// An operand is an empty clone that has not been given memory.
    #[error("an operand has no memory")]
    NoMemory,
    /// The call breaks the rules of the C interface.
    #[error("{0}")]
    Misuse(&'static str),
    /// A panic was stopped before it reached C.
    #[error("internal error: {0}")]
    Panic(String),
}

/// A fault, and the call that met it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{call}: {fault}")]
pub struct Failure {
    /// The C function.
    pub call: String,
    /// What went wrong in it.
    pub fault: Fault,
}

/// Whether a vector and its clones have failed.
pub(super) struct Health {
    failed: AtomicBool,
    /// With its message for C.
    failure: Mutex<Option<(Failure, CString)>>,
    quiet: bool,
}

impl Health {
    /// A quiet family prints nothing, and keeps its refusals as failures too.
    pub fn new(quiet: bool) -> Self {
        Self { failed: AtomicBool::new(false), failure: Mutex::new(None), quiet }
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub fn is_quiet(&self) -> bool {
        self.quiet
    }

    /// Keeps the first failure. Returns whether this one is news that should be printed.
    pub fn fail(&self, failure: &Failure) -> bool {
        let mut kept = self.failure.lock();
        kept.get_or_insert_with(|| (failure.clone(), c_string(&failure.to_string())));
        !self.failed.swap(true, Relaxed) && !self.quiet
    }

    pub fn failure(&self) -> Option<Failure> {
        self.failure.lock().as_ref().map(|(failure, _)| failure.clone())
    }

    pub fn message(&self) -> *const c_char {
        self.failure.lock().as_ref().map_or(null(), |(_, message)| message.as_ptr())
    }

    pub fn take(&self) -> Option<Failure> {
        let mut kept = self.failure.lock();
        self.failed.store(false, Relaxed);
        kept.take().map(|(failure, _)| failure)
    }
}

/// Whether MPI was running when the latest vector was made.
pub(super) static IN_MPI_JOB: AtomicBool = AtomicBool::new(false);

pub(super) fn in_mpi_job() -> bool {
    IN_MPI_JOB.load(Relaxed)
}

thread_local! {
    static LATEST_REFUSAL: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// Prints why a call is refused, and keeps the reason for [`latest_refusal`].
pub(super) fn refuse(reason: &dyn std::fmt::Display) {
    let reason = reason.to_string();
    print(&reason);
    // The thread may be past its own destructors, in one of the program's.
    let _ = LATEST_REFUSAL.try_with(|latest| latest.replace(Some(c_string(&reason))));
}

pub(super) fn latest_refusal() -> *const c_char {
    let message = |latest: &RefCell<Option<CString>>| Some(latest.borrow().as_ref()?.as_ptr());
    LATEST_REFUSAL.try_with(message).ok().flatten().unwrap_or(null())
}

/// In one write, so that the lines of MPI ranks do not mix. A closed stderr is not our failure.
pub(super) fn print(message: &dyn std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("warpvec: {message}\n").as_bytes());
}

fn c_string(message: &str) -> CString {
    CString::new(message.replace('\0', " ")).unwrap_or_default()
}

/// Turns a panic into a fault.
#[inline(always)]
pub(super) fn contain<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(fault_of(panic)))
}

/// Like [`contain`], for short calls: a fault that fits in a register costs nothing until it happens.
/// Built on `contain`, it would be inlined differently, and cost a list operation up to 17 ns more.
#[inline(always)]
pub(super) fn contain_boxed<R>(body: impl FnOnce() -> warpvec::Result<R>) -> Result<R, Box<Fault>> {
    #[cold]
    #[inline(never)]
    fn boxed(error: warpvec::Error) -> Box<Fault> {
        Box::new(error.into())
    }
    catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        || body().map_err(boxed),
    ))
    .unwrap_or_else(|panic| Err(Box::new(fault_of(panic))))
}

#[cold]
fn fault_of(panic: Box<dyn std::any::Any + Send>) -> Fault {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    Fault::Panic(formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_fault() {
        assert_eq!(contain::<()>(|| panic!("plain")), Err(Fault::Panic("plain".into())));
        let number = std::hint::black_box(7);
        assert_eq!(contain::<()>(|| panic!("with {number}")), Err(Fault::Panic("with 7".into())));
    }

    #[test]
    fn the_first_failure_is_kept_until_taken() {
        let failure = |fault| Failure { call: "N_VScale".into(), fault };
        let (health, quiet) = (Health::new(false), Health::new(true));
        assert!(
            health.fail(&failure(Fault::NoMemory)) && !health.fail(&failure(Fault::NotWarpvec))
        );
        assert!(!quiet.fail(&failure(Fault::NoMemory)) && quiet.has_failed());
        assert_eq!(health.take(), Some(failure(Fault::NoMemory)));
        assert!(!health.has_failed() && health.message().is_null());
    }
}
