//! The reductions that add the ranks' results.

use warpvec::{NVectorRef, Real};

use crate::ranks::Local;
use crate::{DistributedVector, Ranks, Result};

impl Ranks {
    /// Collective. The sum of the ranks' numbers at each place of a list.
    pub fn sum_each(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.sum(values.len(), Ok(values.to_vec()))
    }

    pub(crate) fn sum(&self, count: usize, local: Local<Vec<f64>>) -> Result<Vec<f64>> {
        let mut sums = self.all_reduce(count, local)?;
        // Which of two NaNs survives an addition depends on their order, which differs by rank.
        sums.iter_mut().filter(|sum| sum.is_nan()).for_each(|sum| *sum = f64::NAN);
        Ok(sums)
    }
}

impl<T: Real> DistributedVector<T> {
    /// The global [`NVectorRef::dot`].
    pub fn dot(&self, y: &Self) -> Result<T> {
        self.total(|x, ranks| Ok(x.dot(y.part_on(ranks)?)?))
    }

    /// The global [`NVectorRef::dot_multi`]: `self · yⱼ` for each `yⱼ`.
    pub fn dot_multi(&self, ys: &[&Self]) -> Result<Vec<T>> {
        let local = Self::parts_on(ys, self.ranks()).and_then(|ys| {
            let mut dots = vec![T::zero(); ys.len()];
            self.local.dot_multi(ys, &mut dots)?;
            Ok(dots.into_iter().map(T::widen).collect())
        });
        Ok(self.ranks().sum(ys.len(), local)?.into_iter().map(T::narrow).collect())
    }

    /// The global [`NVectorRef::sum`].
    pub fn sum(&self) -> Result<T> {
        self.total(|x, _| Ok(x.sum()?))
    }

    /// The global [`NVectorRef::l1_norm`].
    pub fn l1_norm(&self) -> Result<T> {
        self.total(|x, _| Ok(x.l1_norm()?))
    }

    /// The global [`NVectorRef::weighted_square_sum`].
    pub fn weighted_square_sum(&self, w: &Self) -> Result<T> {
        self.total(|x, ranks| Ok(x.weighted_square_sum(w.part_on(ranks)?)?))
    }

    /// The global [`NVectorRef::weighted_square_sum_mask`].
    pub fn weighted_square_sum_mask(&self, w: &Self, id: &Self) -> Result<T> {
        self.total(
            |x, ranks| Ok(x.weighted_square_sum_mask(w.part_on(ranks)?, id.part_on(ranks)?)?),
        )
    }

    /// [`NVectorRef::inv_test`] on each part. Returns whether no rank has a zero.
    pub fn inv_test(&mut self, x: &Self) -> Result<bool> {
        self.holds_everywhere(|z, ranks| Ok(z.inv_test(x.part_on(ranks)?)?))
    }

    /// [`Self::inv_test`] with `x = self`.
    pub fn inv_test_in_place(&mut self) -> Result<bool> {
        self.holds_everywhere(|z, _| Ok(z.inv_test_in_place()?))
    }

    /// [`NVectorRef::constr_mask`] on each part. Returns whether no rank has a violation.
    pub fn constr_mask(&mut self, c: &Self, x: &Self) -> Result<bool> {
        self.holds_everywhere(|z, ranks| Ok(z.constr_mask(c.part_on(ranks)?, x.part_on(ranks)?)?))
    }

    fn total(&self, local: impl FnOnce(&NVectorRef<T>, &Ranks) -> Local<T>) -> Result<T> {
        let local = local(&self.local, self.ranks()).map(|sum| vec![sum.widen()]);
        Ok(T::narrow(self.ranks().sum(1, local)?[0]))
    }

    fn holds_everywhere(
        &mut self,
        test: impl FnOnce(&mut NVectorRef<T>, &Ranks) -> Local<bool>,
    ) -> Result<bool> {
        let ranks = self.ranks().clone();
        let objections = test(&mut self.local.vector, &ranks).map(|holds| vec![f64::from(!holds)]);
        Ok(ranks.sum(1, objections)?[0] == 0.0)
    }
}
