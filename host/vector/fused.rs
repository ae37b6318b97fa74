//! SUNDIALS' fused operations: one vector and a list.
//!
//! A list is anything that iterates over vectors or views: `[&a, &b]`, `&vec`, `&mut array`.

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::elementwise::{linear_sum_of, scaling_by, unfactored_sum_of, with};
use super::lists::List;
use crate::engine::{Call, Steps};
use crate::error::same_count;
use crate::storage::Operand;
use crate::{NVectorRef, Real, Result};

/// One call on `lists`, which runs `step` with each index of the first. It makes no reduction.
#[inline(always)]
pub(super) fn for_each_entry<const N: usize>(
    lists: [&[Operand]; N],
    step: impl Fn(&mut Call, usize) -> Result<()>,
) -> Result<()> {
    let Some(first) = lists[0].first() else { return Ok(()) };
    Call::run(first, lists, Steps { count: lists[0].len(), reduces: false }, step, |_| ())
}

/// `z = Σ cⱼ x(j)`, from left to right, except that terms which alias `z` must come first.
#[inline(always)]
pub(super) fn combine<'a, T: Real>(
    call: &mut Call,
    z: Operand,
    c: &[T],
    x: impl Fn(usize) -> Operand<'a>,
) -> Result<()> {
    let is_own = |j: &usize| x(*j).address == z.address;
    let mut own = None;
    for j in (0..c.len()).filter(is_own) {
        own = Some(own.map_or(c[j], |sum| sum + c[j]));
    }
    let mut others = (0..c.len()).filter(|j| !is_own(j)).map(|j| (c[j], x(j)));
    // Two terms in one instruction round as they would one after the other.
    match (own.map(|c| (c, z)).or_else(|| others.next()), others.next()) {
        (Some((b, y)), Some((a, x))) => call.map(unfactored_sum_of(a, b), z, [x, y])?,
        (Some((c, x)), None) => call.map(scaling_by(c), z, [x])?,
        (None, _) => call.map(with(Opcode::Fill, T::zero()), z, [])?,
    }
    for (c, x) in others {
        call.map(linear_sum_of(c, T::one()), z, [x, z])?;
    }
    Ok(())
}

/// `z[s][j] = aₛ xⱼ + y[s][j]`, where the tables are given row by row.
#[inline(always)]
pub(super) fn scale_add<T: Real>(
    a: &[T],
    xs: &[Operand],
    ys: &[Operand],
    zs: &[Operand],
) -> Result<()> {
    same_count(a.len() * xs.len(), ys.len())?;
    same_count(ys.len(), zs.len())?;
    for_each_entry(
        [xs, ys, zs],
        #[inline(always)]
        |call, j| {
            for (s, &a) in a.iter().enumerate() {
                let entry = s * xs.len() + j;
                call.map(linear_sum_of(a, T::one()), zs[entry], [xs[j], ys[entry]])?;
            }
            Ok(())
        },
    )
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
        self.combine_list(c, &[], List::new().inputs(xs))
    }

    /// `self = c₀ self + Σ cⱼ₊₁ xⱼ`, so `c` is one longer than the list. SUNDIALS:
    /// `N_VLinearCombination` with the output as its first input.
    pub fn linear_combination_in_place(
        &mut self,
        c: &[T],
        xs: impl IntoIterator<Item: AsRef<Self>>,
    ) -> Result<()> {
        self.combine_list(c, &[self.operand()], List::new().inputs(xs))
    }

    /// `zⱼ = aⱼ self + yⱼ`. SUNDIALS: `N_VScaleAddMulti`.
    pub fn scale_add_multi(
        &self,
        a: &[T],
        ys: impl IntoIterator<Item: AsRef<Self>>,
        zs: impl IntoIterator<Item: AsMut<Self>>,
    ) -> Result<()> {
        scale_add(a, &[self.operand()], List::new().inputs(ys), List::new().outputs(zs))
    }

    /// `yⱼ = aⱼ self + yⱼ`. SUNDIALS: `N_VScaleAddMulti` with `Z = Y`.
    pub fn axpy_multi(&self, a: &[T], ys: impl IntoIterator<Item: AsMut<Self>>) -> Result<()> {
        let mut list = List::new();
        let ys = list.outputs(ys);
        scale_add(a, &[self.operand()], ys, ys)
    }

    /// `dotsⱼ = self · yⱼ`, with one wait for any number of vectors. SUNDIALS: `N_VDotProdMulti`.
    pub fn dot_multi(
        &self,
        ys: impl IntoIterator<Item: AsRef<Self>>,
        dots: &mut [T],
    ) -> Result<()> {
        let mut list = List::new();
        let (x, ys) = (self.operand(), list.inputs(ys));
        same_count(ys.len(), dots.len())?;
        Call::run(
            &x,
            [ys],
            Steps { count: ys.len(), reduces: true },
            #[inline(always)]
            |call, j| call.reduce(reduction::Opcode::Dot, [x, ys[j]]),
            |results| dots.iter_mut().zip(results).for_each(|(dot, &sum)| *dot = T::narrow(sum)),
        )
    }

    #[inline(always)]
    fn combine_list(&self, c: &[T], first: &[Operand], rest: &[Operand]) -> Result<()> {
        same_count(c.len(), first.len() + rest.len())?;
        let z = self.operand();
        let x = |j: usize| first.get(j).copied().unwrap_or_else(|| rest[j - first.len()]);
        for_each_entry(
            [&[z], rest],
            #[inline(always)]
            |call, _| combine(call, z, c, x),
        )
    }
}
