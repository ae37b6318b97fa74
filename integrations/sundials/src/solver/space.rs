//! Where a solver's vectors live, and their reductions, on one process or on many.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use warpvec::{Context, Error, MemoryKind, NVectorView, NVectorViewMut, arrays};

use super::error::Result;
use super::{Owned, SolveError, Vector};
use crate::Real;

/// The longest vectors that are recycled, and how many of them are kept.
const RECYCLED_LEN: usize = 1 << 14;
const MOST_SPARE: usize = 16;

/// What a solver can start from: a vector or a view, or with the feature `mpi`, a
/// `DistributedVector`.
#[diagnostic::on_unimplemented(
    note = "a solver takes a vector or a view; a DistributedVector, or its local part, needs the feature `mpi` of warpvec-sundials"
)]
pub trait State {
    /// This process's part, and who holds the others.
    #[doc(hidden)]
    fn parts(&self) -> (&Vector, Sharing);
}

macro_rules! whole_states {
    ($($Type:ty),*) => {$(
        impl State for $Type {
            fn parts(&self) -> (&Vector, Sharing) {
                (self, Sharing(None))
            }
        }
    )*};
}

macro_rules! pointers_to_states {
    ($($Type:ty),*) => {$(
        impl<S: State + ?Sized> State for $Type {
            fn parts(&self) -> (&Vector, Sharing) {
                S::parts(self)
            }
        }
    )*};
}

whole_states!(Vector, Owned, NVectorView<'_, Real>, NVectorViewMut<'_, Real>);
pointers_to_states!(&S, &mut S, Box<S>, Rc<S>, std::sync::Arc<S>, std::cell::Ref<'_, S>);

/// The other processes, if there are any.
#[derive(Clone)]
pub struct Sharing(pub(super) Option<Rc<dyn Peers>>);

/// How the processes' numbers become one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Merge {
    Sum,
    Greatest,
    RootOfSquares,
}

/// Processes that share a state. Every collective call starts with [`Self::agree`], so a process
/// that has failed meets the others with one call of that, wherever they are.
pub(super) trait Peers {
    fn rank(&self) -> usize;
    fn total_len(&self) -> u64;
    fn merge(&self, how: Merge, values: &mut [f64]) -> Result<()>;
    fn agree(&self, failure: Option<String>) -> Result<()>;
    /// The rank whose failure the latest collective call made known to all, if there was one.
    fn failed_rank(&self) -> Option<usize>;
    fn forget_failure(&self);
}

pub(super) struct Space {
    pub context: Context,
    kind: MemoryKind,
    /// Of this process's part.
    pub len: usize,
    pub total_len: u64,
    pub sharing: Sharing,
    /// Vectors that have been [recycled](Self::recycle).
    spare: RefCell<Vec<Owned>>,
}

impl Space {
    pub fn of(local: &Vector, sharing: Sharing) -> Self {
        let total_len = sharing.0.as_ref().map_or(local.len() as u64, |peers| peers.total_len());
        let (context, kind) = (local.context().clone(), local.memory_kind());
        Self { context, kind, len: local.len(), total_len, sharing, spare: RefCell::default() }
    }

    pub fn zeros(&self) -> Result<Owned> {
        match self.spare.borrow_mut().pop() {
            Some(mut spare) => Ok(spare.fill(0.0).map(|()| spare)?),
            None => Ok(Owned::zeros_in(&self.context, self.len, self.kind)?),
        }
    }

    /// A vector that `write` overwrites.
    pub fn make(&self, write: impl FnOnce(&mut Vector) -> warpvec::Result<()>) -> Result<Owned> {
        let spare = self.spare.borrow_mut().pop();
        let mut vector = spare.map_or_else(|| self.zeros(), Ok)?;
        write(&mut vector)?;
        Ok(vector)
    }

    /// Takes vectors that are of no more use. Short ones on the CPU are kept, since making one costs
    /// more than its arithmetic. The others are dropped, which tells the queue not to store them.
    pub fn recycle(&self, vectors: impl IntoIterator<Item = Owned>) {
        let is_short = !self.context.is_gpu() && self.len <= RECYCLED_LEN;
        let mut spare = self.spare.borrow_mut();
        let room = if is_short { MOST_SPARE - spare.len() } else { 0 };
        spare.extend(vectors.into_iter().take(room));
    }

    pub fn tabulate(&self, element: impl FnMut(usize) -> Real) -> Result<Owned> {
        let mut values = try_filled(0.0, self.len)?;
        values.iter_mut().zip((0..).map(element)).for_each(|(place, value)| *place = value);
        Ok(Owned::from_slice_in(&self.context, &values, self.kind)?)
    }

    /// `Σ cⱼ xⱼ`
    pub fn combine(&self, c: &[Real], xs: impl IntoIterator<Item: AsRef<Vector>>) -> Result<Owned> {
        self.make(|sum| sum.linear_combination(c, xs))
    }

    pub fn require_member(&self, vector: &Vector) -> Result<()> {
        if *vector.context() != self.context {
            Err(Error::ContextMismatch.into())
        } else if vector.len() != self.len {
            Err(Error::LengthMismatch { expected: self.len, found: vector.len() }.into())
        } else {
            Ok(())
        }
    }

    pub fn is_shared(&self) -> bool {
        self.sharing.0.is_some()
    }

    pub fn rank(&self) -> usize {
        self.sharing.0.as_ref().map_or(0, |peers| peers.rank())
    }

    /// Replaces each value by what all the processes' values give.
    pub fn merge(&self, how: Merge, values: &mut [f64]) -> Result<()> {
        self.sharing.0.as_ref().map_or(Ok(()), |peers| peers.merge(how, values))
    }

    /// The greatest of the processes' values; NaN if any is.
    pub fn greatest(&self, value: Real) -> Result<Real> {
        let mut values = [value];
        self.merge_reals(Merge::Greatest, &mut values).map(|()| values[0])
    }

    /// The sum of the processes' values.
    pub fn sum(&self, value: Real) -> Result<Real> {
        let mut values = [value];
        self.merge_reals(Merge::Sum, &mut values).map(|()| values[0])
    }

    /// The root mean square of each `x w`, with one wait.
    pub fn mean_norms<const N: usize>(&self, xs: [&Vector; N], w: &Vector) -> Result<[Real; N]> {
        let mut norms = [0.0; N];
        arrays::wrms_norm(xs, [w; N], &mut norms)?;
        let share = (self.len as Real / self.total_len as Real).sqrt();
        norms = norms.map(|norm| norm * share);
        self.merge_reals(Merge::RootOfSquares, &mut norms).map(|()| norms)
    }

    pub fn mean_norm(&self, x: &Vector) -> Result<Real> {
        let mut norms = [x.norm()? / (self.total_len as Real).sqrt()];
        self.merge_reals(Merge::RootOfSquares, &mut norms).map(|()| norms[0])
    }

    pub fn max_norm(&self, x: &Vector) -> Result<Real> {
        self.greatest(x.max_norm()?)
    }

    /// The mean of each pair's product, with one wait.
    pub fn mean_products(&self, pairs: &[[&Owned; 2]]) -> Result<Vec<Real>> {
        let mut products = vec![0.0; pairs.len()];
        let [xs, ys] = [0, 1].map(|side| pairs.iter().map(move |pair| pair[side]));
        arrays::dot(xs, ys, &mut products)?;
        products.iter_mut().for_each(|product| *product /= self.total_len as Real);
        self.merge_reals(Merge::Sum, &mut products).map(|()| products)
    }

    #[allow(clippy::useless_conversion, reason = "SUNDIALS may be built for f32")]
    fn merge_reals(&self, how: Merge, values: &mut [Real]) -> Result<()> {
        if self.is_shared() {
            let mut wide = Vec::from_iter(values.iter().map(|&value| f64::from(value)));
            self.merge(how, &mut wide)?;
            values.iter_mut().zip(wide).for_each(|(value, wide)| *value = wide as Real);
        }
        Ok(())
    }
}

impl Sharing {
    /// Runs `work` on every process, so that an error or a panic on one is an error on all.
    pub(super) fn together<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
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
}

/// `vec![value; len]`, with an error where that would abort.
pub(super) fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let (mut values, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
    values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
    values.resize(len, value);
    Ok(values)
}
