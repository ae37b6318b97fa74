//! The list operations of a solver's every step, as single calls, for CPU vectors so short that
//! gathering a list would cost more than the arithmetic. The bits are the same either way.

use super::Real;
use super::abi::Handle;
use super::arithmetic::{warpvec_linear_sum, warpvec_scale};
use super::operation::is_usable;

const LONGEST: usize = 2048;

#[inline]
pub(super) fn suits(v: Handle) -> bool {
    v.state().is_ok_and(|state| state.len <= LONGEST && !state.family.context.is_gpu())
}

/// `z` may be the first of `xs`, and no other.
pub(super) fn linear_combination(c: &[Real], xs: &[Handle], z: Handle) -> Option<()> {
    // Opposite coefficients would be factored out, and round differently.
    let merged = if c.len() > 1 && c[0] != -c[1] { 2 } else { 1 };
    match merged {
        2 => warpvec_linear_sum(c[1], xs[1], c[0], xs[0], z),
        _ => warpvec_scale(c[0], xs[0], z),
    }
    c.iter().zip(xs).skip(merged).for_each(|(&c, &x)| warpvec_linear_sum(c, x, 1.0, z, z));
    succeeded(&[z])
}

pub(super) fn scale_add_multi(a: &[Real], x: Handle, ys: &[Handle], zs: &[Handle]) -> Option<()> {
    (0..zs.len()).for_each(|j| warpvec_linear_sum(a[j], x, 1.0, ys[j], zs[j]));
    succeeded(zs)
}

pub(super) fn linear_sum(
    a: Real,
    xs: &[Handle],
    b: Real,
    ys: &[Handle],
    zs: &[Handle],
) -> Option<()> {
    (0..zs.len()).for_each(|j| warpvec_linear_sum(a, xs[j], b, ys[j], zs[j]));
    succeeded(zs)
}

pub(super) fn scale(c: &[Real], xs: &[Handle], zs: &[Handle]) -> Option<()> {
    (0..zs.len()).for_each(|j| warpvec_scale(c[j], xs[j], zs[j]));
    succeeded(zs)
}

fn succeeded(outputs: &[Handle]) -> Option<()> {
    outputs.iter().all(|&output| is_usable(output)).then_some(())
}
