//! The ranks that share vectors, and how they come to agree on a result or an error.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::rc::Rc;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

use crate::attendance::Attendance;

/// The result of a collective call: `Ok` on every rank, or the same error on every rank.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure on some rank.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("rank {rank} failed: {cause}")]
#[non_exhaustive]
pub struct Error {
    /// The lowest rank that failed.
    pub rank: mpi::Rank,
    /// The message of its error.
    pub cause: String,
}

/// The outcome of one rank's share of a collective call.
pub(crate) type Local<T> = Result<T, Box<dyn std::error::Error>>;

/// What an all-reduce combines: floats are summed, and of integers the greatest is taken.
pub(crate) trait Number: Equivalence + Copy + PartialEq + From<u8> {
    const IS_SUMMED: bool;
}

impl Number for f64 {
    const IS_SUMMED: bool = true;
}

impl Number for i64 {
    const IS_SUMMED: bool = false;
}

struct Shared {
    communicator: SimpleCommunicator,
    attendance: Attendance,
    failure: RefCell<Option<String>>,
    blamed: Cell<Option<mpi::Rank>>,
}

/// A communicator, and the failure that this rank has to report on it. Clones are handles to one.
#[derive(Clone)]
pub struct Ranks(Rc<Shared>);

impl Ranks {
    /// Collective. The ranks of `communicator`. Drop them, and their vectors, before MPI is finalized.
    ///
    /// Dropping the last handle waits until every rank has dropped its own. Until then, the others'
    /// collective calls return an error that names this rank. In a panic it aborts the job instead.
    pub fn new(communicator: SimpleCommunicator) -> Self {
        let attendance = Attendance::new(&communicator);
        Self(Rc::new(Shared {
            communicator,
            attendance,
            failure: RefCell::default(),
            blamed: Cell::default(),
        }))
    }

    /// The communicator, for this rank's number and for messages of your own.
    pub fn communicator(&self) -> &SimpleCommunicator {
        &self.0.communicator
    }

    /// Collective. Returns this rank's value if every rank has one, and the same error on all of
    /// them if not. With a bare `?` the others would learn only that this rank has left.
    pub fn agree<T>(&self, result: Result<T, impl Display>) -> Result<T> {
        let (value, local) = match result {
            Ok(value) => (Some(value), Ok(Vec::new())),
            Err(error) => (None, Err(error.to_string().into())),
        };
        self.all_reduce::<i64>(0, local)?;
        Ok(value.expect("a rank without a value fails the all-reduce"))
    }

    /// Collective. Returns the failure that any rank has recorded.
    pub fn check(&self) -> Result<()> {
        self.agree(Ok::<(), Error>(()))
    }

    /// Records a failure of this rank, unless it has one. Every later collective call returns it,
    /// on every rank, until [`Self::clear_failure`].
    pub fn fail(&self, cause: impl Display) {
        let cause = cause.to_string();
        self.0.failure.borrow_mut().get_or_insert(cause);
    }

    /// Forgets this rank's failure. What the failed update should have written must be set anew.
    pub fn clear_failure(&self) {
        self.0.failure.take();
    }

    /// The rank that the latest collective call named in its error, if it returned one. Code that
    /// meets an error of unknown origin can tell from this whether the others know of it.
    pub fn blamed(&self) -> Option<mpi::Rank> {
        self.0.blamed.get()
    }

    /// Makes [`Self::blamed`] give `None` until a collective call fails again.
    pub fn forget_blame(&self) {
        self.0.blamed.set(None);
    }

    /// Combines `count` numbers from each rank. One more, at the end, says whether any rank failed;
    /// only then does more communication follow.
    pub(crate) fn all_reduce<N: Number>(
        &self,
        count: usize,
        local: Local<Vec<N>>,
    ) -> Result<Vec<N>> {
        self.forget_blame();
        let recorded = self.0.failure.borrow().clone();
        let (sent, failure) = match local {
            Ok(numbers) => (numbers, recorded),
            Err(error) => (vec![N::from(0); count], recorded.or(Some(error.to_string()))),
        };
        let combined = self.0.combine(sent, failure);
        self.0.attendance.hear();
        combined
    }
}

impl Shared {
    fn combine<N: Number>(&self, mut sent: Vec<N>, failure: Option<String>) -> Result<Vec<N>> {
        let form = [N::IS_SUMMED.into(), sent.len() as u64];
        let operation = if N::IS_SUMMED { SystemOperation::sum() } else { SystemOperation::max() };
        sent.push(N::from(failure.is_some().into()));
        let mut combined = sent.clone();
        self.attendance.announce(form, || {
            self.communicator.all_reduce_into(&sent[..], &mut combined[..], operation)
        });
        if combined.pop() == Some(N::from(0)) { Ok(combined) } else { Err(self.share(failure)) }
    }

    /// Collective. Tells every rank the failure of the lowest rank that has one.
    #[cold]
    fn share(&self, failure: Option<String>) -> Error {
        let communicator = &self.communicator;
        let candidate = if failure.is_some() { communicator.rank() } else { mpi::Rank::MAX };
        let mut rank = candidate;
        communicator.all_reduce_into(&candidate, &mut rank, SystemOperation::min());

        let mut cause = failure.unwrap_or_default().into_bytes();
        let (root, mut len) = (communicator.process_at_rank(rank), cause.len());
        root.broadcast_into(&mut len);
        cause.resize(len, 0);
        // An empty vector's pointer is what Open MPI takes for `MPI_IN_PLACE`.
        if len > 0 {
            root.broadcast_into(&mut cause[..]);
        }
        self.blamed.set(Some(rank));
        Error { rank, cause: String::from_utf8_lossy(&cause).into_owned() }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if mpi::environment::is_finalized() {
            return self.attendance.abandon();
        }
        if std::thread::panicking() && self.communicator.size() > 1 {
            // The others may be in calls of their own, and unwinding would wait for them in `MPI_Finalize`.
            self.communicator.abort(101);
        }
        self.attendance.leave(|[is_summed, count]| {
            let failure = self.failure.borrow().clone().or(Some("it has left".to_owned()));
            match is_summed {
                0 => drop(self.combine(vec![0i64; count as usize], failure)),
                _ => drop(self.combine(vec![0f64; count as usize], failure)),
            }
        });
    }
}

/// Handles are equal if one is a clone of the other.
impl PartialEq for Ranks {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Ranks {}

impl fmt::Debug for Ranks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let communicator = self.communicator();
        write!(formatter, "rank {} of {}", communicator.rank(), communicator.size())
    }
}
