//! Where a solver's vectors live, and their reductions, on one process or on many.

use std::cell::RefCell;
use std::sync::Arc;

use warpvec::{Context, Error, Expr, MemoryKind, NVector, NVectorRef, Real, Reduction, arrays};

use crate::error::Result;
use crate::sharing::{Merge, Sharing};

/// The longest vectors that are recycled, and how many of them are kept.
const RECYCLED_LEN: usize = 1 << 14;
const MOST_SPARE: usize = 16;
/// The most terms of a sum whose coefficients stay off the heap.
const USUAL_TERMS: usize = 16;

/// A vector that no longer changes, so that steps and checkpoints can share it.
///
/// Work vectors, by contrast, are made when they are needed and dropped soon, mostly while they are
/// still queued, so that they never reach memory.
pub(crate) type Frozen<T> = Arc<NVector<T>>;

/// How the components' errors, each over its tolerance, become one number that must not exceed 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The root mean square. If only `k` of `n` components move, each may have `√(n / k)` times
    /// its tolerance.
    MeanSquare,
    /// The largest, so that every component meets its tolerance.
    #[default]
    Largest,
}

/// A way to make one number, of zero or more, from a vector that ranks may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gauge {
    Norm(Norm),
    /// How far the least component lies below zero.
    Depth,
}

/// A number that is to be measured, if one is.
pub(crate) type Measure<'v, T> = Option<(Gauge, Expr<'v, T>)>;

impl Norm {
    pub(crate) fn of<T: Real>(self, x: Expr<'_, T>) -> Measure<'_, T> {
        Some((Gauge::Norm(self), x))
    }
}

/// The relative rounding error of an element.
pub(crate) const fn epsilon<T: Real>() -> f64 {
    if size_of::<T>() == size_of::<f32>() { f32::EPSILON as f64 } else { f64::EPSILON }
}

/// Numbers from -1 to 1 that differ between neighbours, and take no memory.
pub(crate) fn scatter<'v, T: Real>() -> Expr<'v, T> {
    (Expr::index() * T::narrow(2.4) + T::narrow(1.4)).sin()
}

pub(crate) struct Space<T: Real> {
    pub context: Context,
    kind: MemoryKind,
    /// Of this process's part.
    pub len: usize,
    pub total_len: u64,
    pub sharing: Sharing,
    /// Vectors that have been [recycled](Self::recycle).
    spare: RefCell<Vec<NVector<T>>>,
}

impl<T: Real> Space<T> {
    pub fn of(local: &NVectorRef<T>, sharing: Sharing) -> Self {
        let total_len = sharing.0.as_ref().map_or(local.len() as u64, |peers| peers.total_len());
        let (context, kind) = (local.context().clone(), local.memory_kind());
        Self { context, kind, len: local.len(), total_len, sharing, spare: RefCell::default() }
    }

    pub fn zeros(&self) -> Result<NVector<T>> {
        match self.spare.borrow_mut().pop() {
            Some(mut spare) => Ok(spare.fill(T::zero()).map(|()| spare)?),
            None => Ok(NVector::zeros_in(&self.context, self.len, self.kind)?),
        }
    }

    /// A vector to overwrite.
    pub fn scratch(&self) -> Result<NVector<T>> {
        let spare = self.spare.borrow_mut().pop();
        spare.map_or_else(|| self.zeros(), Ok)
    }

    /// Takes vectors that are of no more use. Short ones on the CPU are kept, since making one costs
    /// more than its arithmetic. The others are dropped, which tells the queue not to store them.
    pub fn recycle(&self, vectors: impl IntoIterator<Item = NVector<T>>) {
        let is_short = !self.context.is_gpu() && self.len <= RECYCLED_LEN;
        let mut spare = self.spare.borrow_mut();
        let room = if is_short { MOST_SPARE - spare.len() } else { 0 };
        spare.extend(vectors.into_iter().take(room));
    }

    pub fn tabulate(&self, element: impl FnMut(usize) -> f64) -> Result<NVector<T>> {
        let mut values = try_filled(T::zero(), self.len)?;
        let elements = (0..).map(element).map(T::narrow);
        values.iter_mut().zip(elements).for_each(|(place, value)| *place = value);
        Ok(NVector::from_slice_in(&self.context, &values, self.kind)?)
    }

    /// Numbers from -1 to 1 that are the same in every run.
    pub fn noise(&self, seed: u64) -> Result<NVector<T>> {
        let mut random = fastrand::Rng::with_seed(seed);
        self.tabulate(|_| 2.0 * random.f64() - 1.0)
    }

    /// `Σ cⱼ xⱼ`
    pub fn combine(
        &self,
        c: &[f64],
        xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ) -> Result<NVector<T>> {
        let (mut few, mut many) = ([T::zero(); USUAL_TERMS], Vec::new());
        let narrow = few.get_mut(..c.len()).unwrap_or_else(|| {
            many.resize(c.len(), T::zero());
            &mut many
        });
        narrow.iter_mut().zip(c).for_each(|(narrow, &wide)| *narrow = T::narrow(wide));
        let mut sum = self.scratch()?;
        sum.linear_combination(narrow, xs)?;
        Ok(sum)
    }

    pub fn require_member(&self, vector: &NVectorRef<T>) -> Result<()> {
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
        let peers = self.sharing.0.as_ref().filter(|_| !values.is_empty());
        peers.map_or(Ok(()), |peers| peers.merge(how, values))
    }

    /// The greatest of the processes' values; NaN if any is.
    pub fn greatest(&self, value: f64) -> Result<f64> {
        let mut values = [value];
        self.merge(Merge::Greatest, &mut values).map(|()| values[0])
    }

    /// The sum of the processes' values.
    pub fn sum(&self, value: f64) -> Result<f64> {
        let mut values = [value];
        self.merge(Merge::Sum, &mut values).map(|()| values[0])
    }

    /// Takes each measure, with one wait. One that is absent is zero.
    pub fn norms<const N: usize>(&self, measures: [Measure<T>; N]) -> Result<[f64; N]> {
        const MEAN: Gauge = Gauge::Norm(Norm::MeanSquare);
        let gauges = measures.each_ref().map(|measure| measure.as_ref().map(|(gauge, _)| *gauge));
        let requests = measures.into_iter().flatten().map(|(gauge, x)| match gauge {
            MEAN => (Reduction::Norm, x),
            Gauge::Norm(Norm::Largest) => (Reduction::MaxNorm, x),
            Gauge::Depth => (Reduction::Min, x),
        });
        let mut results = [T::zero(); N];
        arrays::reduce_each(requests, &mut results[..gauges.iter().flatten().count()])?;
        let mut results = results.into_iter().map(T::widen);
        let mut norms =
            gauges.map(|gauge| match gauge.and_then(|gauge| Some((gauge, results.next()?))) {
                Some((MEAN, norm)) => norm / (self.total_len as f64).sqrt(),
                Some((Gauge::Depth, least)) => (-least).max(0.0),
                Some((_, largest)) => largest,
                None => 0.0,
            });
        if self.is_shared() {
            for (is_mean, how) in [(true, Merge::RootOfSquares), (false, Merge::Greatest)] {
                let is_own =
                    |&place: &usize| gauges[place].is_some_and(|gauge| (gauge == MEAN) == is_mean);
                let mut own = Vec::from_iter((0..N).filter(is_own).map(|place| norms[place]));
                self.merge(how, &mut own)?;
                (0..N).filter(is_own).zip(own).for_each(|(place, merged)| norms[place] = merged);
            }
        }
        Ok(norms)
    }

    pub fn norm(&self, norm: Norm, x: Expr<T>) -> Result<f64> {
        self.norms([norm.of(x)]).map(|[norm]| norm)
    }

    pub fn max_norm(&self, x: &NVectorRef<T>) -> Result<f64> {
        self.greatest(x.max_norm()?.widen())
    }

    /// The mean of each pair's product, with one wait.
    pub fn mean_products(&self, pairs: &[[&NVector<T>; 2]]) -> Result<Vec<f64>> {
        let mut dots = vec![T::zero(); pairs.len()];
        let [xs, ys] = [0, 1].map(|side| pairs.iter().map(move |pair| pair[side]));
        arrays::dot(xs, ys, &mut dots)?;
        let mut means = Vec::from_iter(dots.iter().map(|dot| dot.widen() / self.total_len as f64));
        self.merge(Merge::Sum, &mut means).map(|()| means)
    }
}

/// `vec![value; len]`, with an error where that would abort.
pub(crate) fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let (mut values, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
    values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
    values.resize(len, value);
    Ok(values)
}
