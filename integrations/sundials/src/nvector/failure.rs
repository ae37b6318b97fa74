//! How errors reach a program whose calls mostly cannot return one.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::fork::NoFork;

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

impl Fault {
    pub(super) const CAPTURING: Self =
        Self::Misuse("the call has to wait for the GPU, and the stream is being captured");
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
#[derive(Default)]
pub(super) struct Health {
    failed: AtomicBool,
    /// With its message for C.
    failure: Mutex<Option<(Failure, CString)>>,
    in_mpi_job: bool,
    /// Whether the family has been reduced as a whole vector, and as a part of a larger one.
    reduced_as: [AtomicBool; 2],
}

/// Whether a reduction's result is final, or will be combined with those of other vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Whole,
    Part,
}

impl Health {
    pub fn new(in_mpi_job: bool) -> Self {
        Self { in_mpi_job, ..Self::default() }
    }

    #[inline]
    pub fn note_reduction(&self, scope: Scope) {
        if self.in_mpi_job && !self.reduced_as[scope as usize].load(Relaxed) {
            self.reduced_as[scope as usize].store(true, Relaxed);
        }
    }

    /// Whether other ranks may be running the same solver in step with this family.
    pub fn may_be_distributed(&self) -> bool {
        let [as_whole, as_part] = self.reduced_as.each_ref().map(|flag| flag.load(Relaxed));
        self.in_mpi_job && (as_part || !as_whole)
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// Keeps the first failure. Returns whether this one is news that should be printed.
    pub fn fail(&self, failure: &Failure) -> bool {
        let mut kept = self.failure.lock();
        kept.get_or_insert_with(|| (failure.clone(), c_string(&failure.to_string())));
        !self.failed.swap(true, Relaxed)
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

/// Runs a call that can report its own error, and so does not fail the family.
#[inline]
pub(super) fn attempt<R>(call: &str, body: impl FnOnce() -> Result<R>) -> Option<R> {
    contain(body).map_err(|fault| refuse(&Failure { call: call.to_owned(), fault })).ok()
}

/// Turns a panic into a fault, and keeps other threads from forking meanwhile.
#[inline]
pub(super) fn contain<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    let _no_fork = NoFork::new();
    catch(body)
}

/// Turns a panic into a fault.
#[inline(always)]
pub(super) fn catch<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(fault_of(panic)))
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
        let health = Health::new(false);
        assert!(
            health.fail(&failure(Fault::NoMemory)) && !health.fail(&failure(Fault::NotWarpvec))
        );
        assert_eq!(health.take(), Some(failure(Fault::NoMemory)));
        assert!(!health.has_failed() && health.message().is_null());
    }
}
