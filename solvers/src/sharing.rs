//! What a solver can start from, and the other processes that share it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use warpvec::{NVector, NVectorRef, NVectorView, NVectorViewMut, Real};

use crate::error::{Interrupt, Result, SolveError};

/// What a solver can start from: a vector or a view, or with the feature `mpi`, a
/// `DistributedVector`.
#[diagnostic::on_unimplemented(
    note = "a solver takes a vector or a view; a DistributedVector, or its local part, needs the feature `mpi` of warpvec-ode",
    note = "`Solver` is for f64; write `SolverOf` in its place for f32"
)]
pub trait State<T: Real = f64> {
    /// This process's part, and who holds the others.
    #[doc(hidden)]
    fn parts(&self) -> (&NVectorRef<T>, Sharing);
}

macro_rules! whole_states {
    ($($Type:ty),*) => {$(
        impl<T: Real> State<T> for $Type {
            fn parts(&self) -> (&NVectorRef<T>, Sharing) {
                (self, Sharing(None))
            }
        }
    )*};
}

macro_rules! pointers_to_states {
    ($($Type:ty),*) => {$(
        impl<T: Real, S: State<T> + ?Sized> State<T> for $Type {
            fn parts(&self) -> (&NVectorRef<T>, Sharing) {
                S::parts(self)
            }
        }
    )*};
}

whole_states!(NVectorRef<T>, NVector<T>, NVectorView<'_, T>, NVectorViewMut<'_, T>);
pointers_to_states!(&S, &mut S, Box<S>, Rc<S>, std::sync::Arc<S>, std::cell::Ref<'_, S>);

/// The other processes, if there are any.
#[derive(Clone)]
pub struct Sharing(pub(crate) Option<Rc<dyn Peers>>);

/// How the processes' numbers become one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Merge {
    Sum,
    Greatest,
    RootOfSquares,
}

/// Processes that share a state. Every collective call starts with [`Self::agree`], so a process
/// that has failed meets the others with one call of that, wherever they are.
pub(crate) trait Peers {
    fn rank(&self) -> usize;
    fn total_len(&self) -> u64;
    fn merge(&self, how: Merge, values: &mut [f64]) -> Result<()>;
    fn agree(&self, failure: Option<String>) -> Result<()>;
    /// The rank whose failure the latest collective call made known to all, if there was one.
    fn failed_rank(&self) -> Option<usize>;
    fn forget_failure(&self);
}

impl Sharing {
    /// Runs `work` on every process, so that an error or a panic on one is an error on all.
    pub(crate) fn together<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(peers) = &self.0 else { return work() };
        peers.forget_failure();
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let failure = match &outcome {
            Ok(result) => result.as_ref().err().map(SolveError::to_string),
            Err(_) => Some("it panicked".into()),
        };
        let is_known = failure.is_some() && peers.failed_rank().is_some();
        let agreed = if is_known { Ok(()) } else { peers.agree(failure) };
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        agreed.map(|()| value)
    }

    /// Runs a closure of the user's. If it asks for a retry on any process, it does on all.
    pub(crate) fn call<T>(
        &self,
        closure: impl FnOnce() -> Result<T, Interrupt>,
    ) -> Result<Result<T, Interrupt>> {
        let Some(peers) = &self.0 else { return Ok(closure()) };
        let outcome = catch_unwind(AssertUnwindSafe(closure));
        // The closure may have heard of a failure already, as it exchanged halos.
        let is_echo = peers.failed_rank().is_some_and(|rank| rank != peers.rank());
        let is_content = matches!(outcome, Ok(Ok(_)));
        if peers.failed_rank().is_none() {
            let failure = (!is_content).then(|| "a closure stopped".into());
            let _ = peers.agree(failure);
        }
        let all_are_content = peers.failed_rank().is_none();
        peers.forget_failure();
        match outcome.unwrap_or_else(|panic| resume_unwind(panic)) {
            Ok(value) if all_are_content => Ok(Ok(value)),
            Err(Interrupt::Fail(error)) if !is_echo => Ok(Err(Interrupt::Fail(error))),
            // A process whose failure is fatal is on its way out, and says so here.
            _ => peers.agree(None).map(|()| Err(Interrupt::Retry)),
        }
    }
}
