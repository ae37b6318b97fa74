//! The distributed vector, and the way to its local part.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpvec::{NVector, NVectorRef, Real};

use crate::ranks::Local;
use crate::{Part, Ranks, Result};

/// A vector of which each rank holds a part.
///
/// Every method that returns a `Result` is collective: all ranks must call it, with lists of the
/// same length. It makes one all-reduce, and gives the same bits or the same error on every rank.
/// The reductions are those of [`NVectorRef`], taken over all the parts.
///
/// It does not dereference to its part, so a local reduction has to be asked for by name:
/// ```compile_fail,E0308
/// fn length(x: &warpvec::NVectorRef<f64>) -> f64 { x.norm().unwrap() }
/// fn wrong(x: &warpvec_mpi::DistributedVector) -> f64 { length(x) }
/// ```
#[derive(Debug)]
pub struct DistributedVector<T: Real = f64> {
    pub(crate) local: Part<T>,
}

impl<T: Real> DistributedVector<T> {
    /// Joins the ranks' parts, which may be empty. It takes the constructor's result unopened, so
    /// that a rank that could not make its part fails all of them.
    pub fn new(ranks: &Ranks, local: warpvec::Result<NVector<T>>) -> Result<Self> {
        let len = local.as_ref().map(|local| vec![local.len() as f64]).map_err(Clone::clone);
        let global_len = ranks.sum(1, len.map_err(Into::into))?[0] as u64;
        let vector = local.expect("a rank without a part fails the all-reduce");
        Ok(Self { local: Part { vector, ranks: ranks.clone(), global_len } })
    }

    /// A new vector with the same elements.
    pub fn try_clone(&self) -> Result<Self> {
        Self::new(&self.local.ranks, self.local.try_clone())
    }

    /// The number of elements on all ranks together.
    pub fn global_len(&self) -> u64 {
        self.local.global_len
    }

    /// The ranks that hold the vector.
    pub fn ranks(&self) -> &Ranks {
        &self.local.ranks
    }

    /// This rank's part, to read. Its reductions cover this rank only.
    pub fn local(&self) -> &Part<T> {
        &self.local
    }

    /// Gives up this rank's part.
    pub fn into_local(self) -> NVector<T> {
        self.local.vector
    }

    /// Changes this rank's part, with no communication: `y.update(|y| y.axpy(2.0, x.local()))`.
    ///
    /// An error or a panic in `change` is recorded as by [`Ranks::fail`], and this rank carries on
    /// to the next collective call, which returns it everywhere.
    pub fn update(&mut self, change: impl FnOnce(&mut NVectorRef<T>) -> warpvec::Result<()>) {
        match catch_unwind(AssertUnwindSafe(|| change(&mut self.local.vector))) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.local.ranks.fail(error),
            Err(panic) => {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let message = formatted.or(panic.downcast_ref::<&str>().copied());
                self.local.ranks.fail(message.unwrap_or("an update panicked"));
            }
        }
    }

    /// This rank's part, as an operand of a reduction over `ranks`.
    pub(crate) fn part_on(&self, ranks: &Ranks) -> Local<&NVectorRef<T>> {
        if self.local.ranks == *ranks {
            Ok(&self.local)
        } else {
            Err("the operands belong to different sets of ranks".into())
        }
    }

    /// The parts of a list of operands.
    pub(crate) fn parts_on<'a>(list: &[&'a Self], ranks: &Ranks) -> Local<Vec<&'a NVectorRef<T>>> {
        list.iter().map(|vector| vector.part_on(ranks)).collect()
    }
}
