//! States that are distributed over MPI ranks.

use std::rc::Rc;

use warpvec::{NVectorRef, Real};
use warpvec_mpi::mpi::traits::Communicator;
use warpvec_mpi::{DistributedVector, Part, Ranks};

use crate::error::{Result, SolveError};
use crate::sharing::{Merge, Peers, Sharing, State};

impl<T: Real> State<T> for DistributedVector<T> {
    fn parts(&self) -> (&NVectorRef<T>, Sharing) {
        self.local().parts()
    }
}

impl<T: Real> State<T> for Part<T> {
    fn parts(&self) -> (&NVectorRef<T>, Sharing) {
        let (ranks, total_len) = self.whole();
        (self, Sharing(Some(Rc::new(Holders { ranks: ranks.clone(), total_len }))))
    }
}

impl From<warpvec_mpi::Error> for SolveError {
    fn from(error: warpvec_mpi::Error) -> Self {
        Self::OtherRank { rank: error.rank, cause: error.cause }
    }
}

struct Holders {
    ranks: Ranks,
    total_len: u64,
}

impl Peers for Holders {
    fn rank(&self) -> usize {
        self.ranks.communicator().rank() as usize
    }

    fn total_len(&self) -> u64 {
        self.total_len
    }

    fn merge(&self, how: Merge, values: &mut [f64]) -> Result<()> {
        self.ranks.check()?;
        values.copy_from_slice(&match how {
            Merge::Sum => self.ranks.sum_each(values),
            Merge::Greatest => self.ranks.max_each(values),
            Merge::RootOfSquares => self.ranks.hypot_each(values),
        }?);
        Ok(())
    }

    fn agree(&self, failure: Option<String>) -> Result<()> {
        Ok(self.ranks.agree(failure.map_or(Ok(()), Err))?)
    }

    fn failed_rank(&self) -> Option<usize> {
        self.ranks.blamed().map(|rank| rank as usize)
    }

    fn forget_failure(&self) {
        self.ranks.forget_blame();
    }
}
