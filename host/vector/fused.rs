//! SUNDIALS' fused operations: one vector and a list.
//!
//! A list is anything that iterates over vectors or views: `[&a, &b]`, `&vec`, `&mut array`.

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::elementwise::{linear_sum_of, scaling_by, unfactored_sum_of, with};
use super::lists::{as_inputs, inputs, keep, outputs};
use crate::context::{Call, Operand, Target};
use crate::error::same_count;
use crate::{NVectorRef, Real, Result};

/// One call on `zs` and `lists`, which runs `step` with each index below `count`. It makes no reduction.
#[inline]
pub(super) fn for_each_entry<'a>(
    count: usize,
    zs: &[Target<'a>],
    lists: &[&[Operand<'a>]],
    step: impl Fn(&mut Call, usize) -> Result<()>,
) -> Result<()> {
    let mut operands = lists.iter().copied().flatten().copied().chain(zs.iter().map(|z| **z));
    let Some(first) = operands.next() else { return Ok(()) };
    Call::run(first, operands, 0, |call| (0..count).try_for_each(|index| step(call, index)))
        .map(drop)
}

/// `z = Σ cⱼ xⱼ`, from left to right, except that terms which alias `z` must come first.
#[inline]
pub(super) fn combine<'a, T: Real>(
    call: &mut Call,
    z: Target<'a>,
    c: &[T],
    xs: impl IntoIterator<Item = Operand<'a>>,
) -> Result<()> {
    let mut own = None;
    let mut terms = keep([(0.0, *z)]);
    for (&c, x) in c.iter().zip(xs) {
        if call.is_same(x, *z) {
            own = Some(own.map_or(c, |sum| sum + c));
        } else {
            terms.push((c.widen(), x));
        }
    }
    own.into_iter().for_each(|own| terms[0].0 = own.widen());
    // Two terms in one instruction round as they would one after the other.
    match terms[usize::from(own.is_none())..] {
        [(b, y), (a, x), ref rest @ ..] => {
            call.map_and_add(unfactored_sum_of(a, b), z, &[x, y], rest)
        }
        [(c, x)] => call.map(scaling_by(c), z, [x]),
        [] => call.map(with(Opcode::Fill, T::zero()), z, []),
    }
}

/// `z[s][j] = aₛ xⱼ + y[s][j]`, where the tables are given row by row.
#[inline]
pub(super) fn scale_add<'a, T: Real>(
    a: &[T],
    xs: &[Operand<'a>],
    ys: &[Operand<'a>],
    zs: &[Target<'a>],
) -> Result<()> {
    same_count(a.len() * xs.len(), ys.len())?;
    same_count(ys.len(), zs.len())?;
    for_each_entry(xs.len(), zs, &[xs, ys], |call, j| {
        for (s, &a) in a.iter().enumerate() {
            let entry = s * xs.len() + j;
            call.map(linear_sum_of(a, T::one()), zs[entry], [xs[j], ys[entry]])?;
        }
        Ok(())
    })
}

/// A whole call of `z = Σ cⱼ xⱼ`.
fn combine_list<'a, T: Real>(z: Target<'a>, c: &[T], xs: &[Operand<'a>]) -> Result<()> {
    same_count(c.len(), xs.len())?;
    Call::run(*z, xs.iter().copied(), 0, |call| combine(call, z, c, xs.iter().copied())).map(drop)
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
        combine_list(self.target(), c, &inputs(&keep(xs)))
    }

    /// `self = c₀ self + Σ cⱼ₊₁ xⱼ`, so `c` is one longer than the list. SUNDIALS:
    /// `N_VLinearCombination` with the output as its first input.
    pub fn linear_combination_in_place(
        &mut self,
        c: &[T],
        xs: impl IntoIterator<Item: AsRef<Self>>,
    ) -> Result<()> {
        let (z, xs) = (self.target(), keep(xs));
        combine_list(z, c, &keep([*z].into_iter().chain(inputs(&xs))))
    }

    /// `zⱼ = aⱼ self + yⱼ`. SUNDIALS: `N_VScaleAddMulti`.
    pub fn scale_add_multi(
        &self,
        a: &[T],
        ys: impl IntoIterator<Item: AsRef<Self>>,
        zs: impl IntoIterator<Item: AsMut<Self>>,
    ) -> Result<()> {
        scale_add(a, &[self.operand()], &inputs(&keep(ys)), &outputs(&mut keep(zs)))
    }

    /// `yⱼ = aⱼ self + yⱼ`. SUNDIALS: `N_VScaleAddMulti` with `Z = Y`.
    pub fn axpy_multi(&self, a: &[T], ys: impl IntoIterator<Item: AsMut<Self>>) -> Result<()> {
        let mut ys = keep(ys);
        let ys = outputs(&mut ys);
        scale_add(a, &[self.operand()], &as_inputs(&ys), &ys)
    }

    /// `dotsⱼ = self · yⱼ`, with one wait for any number of vectors. SUNDIALS: `N_VDotProdMulti`.
    pub fn dot_multi(
        &self,
        ys: impl IntoIterator<Item: AsRef<Self>>,
        dots: &mut [T],
    ) -> Result<()> {
        let ys = keep(ys);
        let (x, ys) = (self.operand(), inputs(&ys));
        same_count(ys.len(), dots.len())?;
        let sums = Call::run(x, ys.iter().copied(), ys.len(), |call| {
            ys.iter().try_for_each(|&y| call.reduce(reduction::Opcode::Dot, [x, y]))
        })?;
        dots.iter_mut().zip(sums).for_each(|(dot, sum)| *dot = T::narrow(sum));
        Ok(())
    }
}
