//! The ranks that share vectors, and how they come to agree on a result or an error.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::rc::Rc;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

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

struct Shared {
    communicator: SimpleCommunicator,
    failure: RefCell<Option<String>>,
    blamed: Cell<Option<mpi::Rank>>,
}

/// A communicator, and the failure that this rank has to report on it. Clones are handles to one.
#[derive(Clone)]
pub struct Ranks(Rc<Shared>);

impl Ranks {
    /// The ranks of `communicator`. Drop them, and their vectors, before MPI is finalized.
    pub fn new(communicator: SimpleCommunicator) -> Self {
        Self(Rc::new(Shared { communicator, failure: RefCell::default(), blamed: Cell::default() }))
    }

    /// The communicator, for this rank's number and for messages of your own.
    pub fn communicator(&self) -> &SimpleCommunicator {
        &self.0.communicator
    }

    /// Collective. Returns this rank's value if every rank has one, and the same error on all of
    /// them if not. Use it in place of a bare `?`, with which one rank would leave the others waiting.
    pub fn agree<T>(&self, result: Result<T, impl Display>) -> Result<T> {
        let (value, local) = match result {
            Ok(value) => (Some(value), Ok(Vec::new())),
            Err(error) => (None, Err(error.to_string().into())),
        };
        self.all_reduce::<i64>(SystemOperation::max(), 0, local)?;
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
    pub(crate) fn all_reduce<N: Equivalence + Copy + PartialEq + From<u8>>(
        &self,
        operation: SystemOperation,
        count: usize,
        local: Local<Vec<N>>,
    ) -> Result<Vec<N>> {
        self.forget_blame();
        let recorded = self.0.failure.borrow().clone();
        let (mut sent, failure) = match local {
            Ok(numbers) => (numbers, recorded),
            Err(error) => (vec![N::from(0); count], recorded.or(Some(error.to_string()))),
        };
        sent.push(N::from(failure.is_some().into()));
        let mut combined = sent.clone();
        self.communicator().all_reduce_into(&sent[..], &mut combined[..], operation);
        if combined.pop() == Some(N::from(0)) { Ok(combined) } else { Err(self.share(failure)) }
    }

    /// Collective. Tells every rank the failure of the lowest rank that has one.
    #[cold]
    fn share(&self, failure: Option<String>) -> Error {
        let communicator = self.communicator();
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
        self.0.blamed.set(Some(rank));
        Error { rank, cause: String::from_utf8_lossy(&cause).into_owned() }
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
