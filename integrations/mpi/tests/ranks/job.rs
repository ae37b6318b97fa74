//! What the cases share: the ranks, ways to split a vector, and a count of all-reduces.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warpvec::{Context, NVector, Real};
use warpvec_mpi::mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Op, PMPI_Allreduce};
use warpvec_mpi::mpi::traits::{Communicator, CommunicatorCollectives};
use warpvec_mpi::{DistributedVector, Ranks, Result};

static ALL_REDUCES: AtomicUsize = AtomicUsize::new(0);

/// Replaces the library's function, through MPI's profiling interface.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Allreduce(
    sent: *const c_void,
    received: *mut c_void,
    count: c_int,
    datatype: MPI_Datatype,
    operation: MPI_Op,
    communicator: MPI_Comm,
) -> c_int {
    ALL_REDUCES.fetch_add(1, Relaxed);
    // SAFETY: the caller's arguments, for the same function under its other name.
    unsafe { PMPI_Allreduce(sent, received, count, datatype, operation, communicator) }
}

/// Runs `work`, and checks how many all-reduces it makes.
#[track_caller]
pub fn with_all_reduces<R>(expected: usize, work: impl FnOnce() -> R) -> R {
    let before = ALL_REDUCES.load(Relaxed);
    let result = work();
    assert_eq!(ALL_REDUCES.load(Relaxed) - before, expected, "all-reduces");
    result
}

/// Where rank `r` of `size` starts in a vector of `len` elements.
pub type Split = fn(r: usize, size: usize, len: usize) -> usize;

pub const EVEN: Split = |r, size, len| len * r / size;
pub const UNEVEN: Split = |r, size, len| len * r * r / (size * size);
pub const FIRST_EMPTY: Split =
    |r, size, len| if r == size { len } else { len * r.saturating_sub(1) / size };

pub struct Job {
    pub ranks: Ranks,
    pub context: Context,
}

impl Job {
    pub fn rank(&self) -> usize {
        self.ranks.communicator().rank() as usize
    }

    pub fn size(&self) -> usize {
        self.ranks.communicator().size() as usize
    }

    pub fn part<'a, T>(&self, whole: &'a [T], split: Split) -> &'a [T] {
        let start = |rank| split(rank, self.size(), whole.len());
        &whole[start(self.rank())..start(self.rank() + 1)]
    }

    pub fn distribute<T: Real>(&self, whole: &[T], split: Split) -> Result<DistributedVector<T>> {
        let local = NVector::from_slice(&self.context, self.part(whole, split));
        DistributedVector::new(&self.ranks, local)
    }

    pub fn is_same_everywhere(&self, value: f64) -> bool {
        let mut all = vec![0u64; self.size()];
        self.ranks.communicator().all_gather_into(&value.to_bits(), &mut all[..]);
        all.iter().all(|&bits| bits == value.to_bits())
    }
}
