//! SUNDIALS' fused operations: one vector and a list.
//!
//! A list is anything that iterates over vectors or views: `[&a, &b]`, `&vec`, `&mut array`.

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::elementwise::{linear_sum_of, scaling_by, unfactored_sum_of, with};
use super::lists::{gather, inputs, outputs};
use crate::engine::Call;
use crate::error::same_count;
use crate::memory::Operand;
use crate::{NVectorRef, Real, Result};

/// `z = Σ cⱼ xⱼ`, from left to right, except that terms which alias `z` must come first.
pub(super) fn combine<'a, T: Real>(
    call: &mut Call,
    z: Operand,
    c: &[T],
    xs: impl Iterator<Item = Operand<'a>> + Clone,
) -> Result<()> {
    let terms = c.iter().copied().zip(xs);
    let own = terms.clone().filter(|(_, x)| x.address == z.address).map(|(c, _)| c).reduce(T::add);
    let mut others = terms.filter(|(_, x)| x.address != z.address);
    // Two terms in one instruction round as they would one after the other.
    match (own.map(|c| (c, z)).or_else(|| others.next()), others.next()) {
        (Some((b, y)), Some((a, x))) => call.map(unfactored_sum_of(a, b), z, [x, y])?,
        (Some((c, x)), None) => call.map(scaling_by(c), z, [x])?,
        (None, _) => call.map(with(Opcode::Fill, T::zero()), z, [])?,
    }
    others.try_for_each(|(c, x)| call.map(linear_sum_of(c, T::one()), z, [x, z]))
}

fn scale_add<T: Real>(a: &[T], x: Operand, ys: &[Operand], zs: &[Operand]) -> Result<()> {
    same_count(a.len(), ys.len())?;
    same_count(a.len(), zs.len())?;
    let mut call = Call::begin(x, ys.iter().chain(zs).copied(), 0)?;
    for ((&a, &y), &z) in a.iter().zip(ys).zip(zs) {
        call.map(linear_sum_of(a, T::one()), z, [x, y])?;
    }
    call.finish()
}

impl<T: Real> NVectorRef<T> {
    /// `self = Σ cⱼ xⱼ`, for any number of vectors. SUNDIALS: `N_VLinearCombination`.
    ///
    /// ```
    /// # use warpvec::{Context, NVector};
    /// # let ctx = Context::new()?;
    /// let x = NVector::from_slice(&ctx, &[1.0, 2.0])?;
    /// let y = NVector::from_slice(&ctx, &[10.0, 20.0])?;
    /// let mut z = NVector::zeros(&ctx, 2)?;
    /// z.linear_combination(&[2.0, 3.0], [&x, &y])?;
    /// assert_eq!(z.to_vec()?, [32.0, 64.0]);
    /// # Ok::<(), warpvec::Error>(())
    /// ```
    pub fn linear_combination(
        &mut self,
        c: &[T],
        xs: impl IntoIterator<Item: AsRef<Self>>,
    ) -> Result<()> {
        self.combine_list(c, None, &inputs(&gather(xs)))
    }

    /// `self = c₀ self + Σ cⱼ₊₁ xⱼ`, so `c` is one longer than the list. SUNDIALS:
    /// `N_VLinearCombination` with the output as its first input.
    pub fn linear_combination_in_place(
        &mut self,
        c: &[T],
        xs: impl IntoIterator<Item: AsRef<Self>>,
    ) -> Result<()> {
        self.combine_list(c, Some(self.operand()), &inputs(&gather(xs)))
    }

    /// `zⱼ = aⱼ self + yⱼ`. SUNDIALS: `N_VScaleAddMulti`.
    pub fn scale_add_multi(
        &self,
        a: &[T],
        ys: impl IntoIterator<Item: AsRef<Self>>,
        zs: impl IntoIterator<Item: AsMut<Self>>,
    ) -> Result<()> {
        scale_add(a, self.operand(), &inputs(&gather(ys)), &outputs(&mut gather(zs)))
    }

    /// `yⱼ = aⱼ self + yⱼ`. SUNDIALS: `N_VScaleAddMulti` with `Z = Y`.
    pub fn axpy_multi(&self, a: &[T], ys: impl IntoIterator<Item: AsMut<Self>>) -> Result<()> {
        let mut ys = gather(ys);
        let ys = outputs(&mut ys);
        scale_add(a, self.operand(), &ys, &ys)
    }

    /// `dotsⱼ = self · yⱼ`, with one wait for any number of vectors. SUNDIALS: `N_VDotProdMulti`.
    pub fn dot_multi(
        &self,
        ys: impl IntoIterator<Item: AsRef<Self>>,
        dots: &mut [T],
    ) -> Result<()> {
        let ys = gather(ys);
        let (x, ys) = (self.operand(), inputs(&ys));
        same_count(ys.len(), dots.len())?;
        let mut call = Call::begin(x, ys.iter().copied(), ys.len())?;
        ys.iter().try_for_each(|&y| call.reduce(reduction::Opcode::Dot, [x, y]))?;
        call.finish_with(|results| {
            dots.iter_mut().zip(results).for_each(|(dot, &result)| *dot = T::narrow(result))
        })
    }

    fn combine_list(&self, c: &[T], first: Option<Operand>, rest: &[Operand]) -> Result<()> {
        let xs = first.into_iter().chain(rest.iter().copied());
        same_count(c.len(), xs.clone().count())?;
        let mut call = Call::begin(self.operand(), xs.clone(), 0)?;
        combine(&mut call, self.operand(), c, xs)?;
        call.finish()
    }
}
