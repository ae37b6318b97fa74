//! SUNDIALS' vector-array operations: the same operation on each entry of some lists.
//!
//! A list is anything that iterates over vectors or views: `[&a, &b]`, `&vec`, `&mut array`. All
//! vectors of one call have one length, and entries are taken in ascending order.

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::elementwise::{linear_sum_of, scaling_by, with};
use super::fused::{combine, for_each_entry, scale_add};
use super::lists::{as_inputs, inputs, keep, keep_table, outputs};
use super::norms::{rescaled_squares, root};
pub use super::several::reduce_each;
use crate::context::{Call, Operand, Target};
use crate::error::same_count;
use crate::{NVectorRef, Real, Result};

/// `zⱼ = c`. SUNDIALS: `N_VConstVectorArray`.
pub fn fill<T: Real>(c: T, zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>) -> Result<()> {
    let mut zs = keep(zs);
    let zs = outputs(&mut zs);
    for_each_entry(zs.len(), &zs, &[], |call, j| call.map(with(Opcode::Fill, c), zs[j], []))
}

/// `zⱼ = a xⱼ + b yⱼ`. SUNDIALS: `N_VLinearSumVectorArray`.
pub fn linear_sum<T: Real>(
    a: T,
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    b: T,
    ys: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    sum_each(a, &inputs(&keep(xs)), b, &inputs(&keep(ys)), &outputs(&mut keep(zs)))
}

/// `yⱼ = a xⱼ + b yⱼ`. SUNDIALS: `N_VLinearSumVectorArray` with `Z = Y`.
pub fn axpby<T: Real>(
    a: T,
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    b: T,
    ys: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    let mut ys = keep(ys);
    let ys = outputs(&mut ys);
    sum_each(a, &inputs(&keep(xs)), b, &as_inputs(&ys), &ys)
}

fn sum_each<'a, T: Real>(
    a: T,
    xs: &[Operand<'a>],
    b: T,
    ys: &[Operand<'a>],
    zs: &[Target<'a>],
) -> Result<()> {
    same_count(xs.len(), ys.len())?;
    same_count(xs.len(), zs.len())?;
    for_each_entry(zs.len(), zs, &[xs, ys], |call, j| {
        call.map(linear_sum_of(a, b), zs[j], [xs[j], ys[j]])
    })
}

/// `zⱼ = cⱼ xⱼ`. SUNDIALS: `N_VScaleVectorArray`.
pub fn scale_from<T: Real>(
    c: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    scale_each(c, &inputs(&keep(xs)), &outputs(&mut keep(zs)))
}

/// `zⱼ = cⱼ zⱼ`. SUNDIALS: `N_VScaleVectorArray` with `Z = X`.
pub fn scale<T: Real>(c: &[T], zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>) -> Result<()> {
    let mut zs = keep(zs);
    let zs = outputs(&mut zs);
    scale_each(c, &as_inputs(&zs), &zs)
}

fn scale_each<'a, T: Real>(c: &[T], xs: &[Operand<'a>], zs: &[Target<'a>]) -> Result<()> {
    same_count(c.len(), xs.len())?;
    same_count(c.len(), zs.len())?;
    for_each_entry(zs.len(), zs, &[xs], |call, j| call.map(scaling_by(c[j]), zs[j], [xs[j]]))
}

/// `z[s][j] = aₛ xⱼ + y[s][j]`. SUNDIALS: `N_VScaleAddMultiVectorArray`.
pub fn scale_add_multi<T: Real>(
    a: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: IntoIterator<Item: AsRef<NVectorRef<T>>>>,
    zs: impl IntoIterator<Item: IntoIterator<Item: AsMut<NVectorRef<T>>>>,
) -> Result<()> {
    let xs = keep(xs);
    let (ys, mut zs) = (keep_table(ys, (a.len(), xs.len()))?, keep_table(zs, (a.len(), xs.len()))?);
    scale_add(a, &inputs(&xs), &inputs(&ys), &outputs(&mut zs))
}

/// `y[s][j] = aₛ xⱼ + y[s][j]`. SUNDIALS: `N_VScaleAddMultiVectorArray` with `Z = Y`.
pub fn axpy_multi<T: Real>(
    a: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: IntoIterator<Item: AsMut<NVectorRef<T>>>>,
) -> Result<()> {
    let xs = keep(xs);
    let mut ys = keep_table(ys, (a.len(), xs.len()))?;
    let ys = outputs(&mut ys);
    scale_add(a, &inputs(&xs), &as_inputs(&ys), &ys)
}

/// `zⱼ = Σ cₛ x[s][j]`. SUNDIALS: `N_VLinearCombinationVectorArray`.
pub fn linear_combination<T: Real>(
    c: &[T],
    xs: impl IntoIterator<Item: IntoIterator<Item: AsRef<NVectorRef<T>>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    let mut zs = keep(zs);
    let xs = keep_table(xs, (c.len(), zs.len()))?;
    let (xs, zs) = (inputs(&xs), outputs(&mut zs));
    for_each_entry(zs.len(), &zs, &[&xs], |call, j| {
        combine(call, zs[j], c, xs.iter().skip(j).step_by(zs.len()).copied())
    })
}

/// `dotsⱼ = xⱼ · yⱼ`, with one wait.
pub fn dot<T: Real>(
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    dots: &mut [T],
) -> Result<()> {
    let (xs, ys) = (keep(xs), keep(ys));
    let (xs, ys) = (inputs(&xs), inputs(&ys));
    same_count(xs.len(), ys.len())?;
    same_count(xs.len(), dots.len())?;
    let Some(&first) = xs.first() else { return Ok(()) };
    let sums = Call::run(first, xs.iter().chain(&ys).copied(), xs.len(), |call| {
        xs.iter().zip(&ys).try_for_each(|(&x, &y)| call.reduce(reduction::Opcode::Dot, [x, y]))
    })?;
    dots.iter_mut().zip(sums).for_each(|(dot, sum)| *dot = T::narrow(sum));
    Ok(())
}

/// `normsⱼ = xⱼ.wrms_norm(wⱼ)`, with one wait. SUNDIALS: `N_VWrmsNormVectorArray`.
pub fn wrms_norm<T: Real>(
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ws: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    norms: &mut [T],
) -> Result<()> {
    norm_each(
        reduction::Opcode::WeightedSquares,
        &inputs(&keep(xs)),
        &inputs(&keep(ws)),
        |x, w| [x, w],
        norms,
    )
}

/// `normsⱼ = xⱼ.wrms_norm_mask(wⱼ, id)`, with one wait. SUNDIALS: `N_VWrmsNormMaskVectorArray`.
pub fn wrms_norm_mask<T: Real>(
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ws: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    id: &NVectorRef<T>,
    norms: &mut [T],
) -> Result<()> {
    norm_each(
        reduction::Opcode::MaskedSquares,
        &inputs(&keep(xs)),
        &inputs(&keep(ws)),
        |x, w| [x, w, id.operand()],
        norms,
    )
}

fn norm_each<'a, T: Real, const N: usize>(
    opcode: reduction::Opcode,
    xs: &[Operand<'a>],
    ws: &[Operand<'a>],
    operands: impl Fn(Operand<'a>, Operand<'a>) -> [Operand<'a>; N],
    norms: &mut [T],
) -> Result<()> {
    same_count(xs.len(), ws.len())?;
    same_count(xs.len(), norms.len())?;
    let Some(first) = xs.first() else { return Ok(()) };
    let mask = &operands(*first, *first)[2..];
    let others = xs.iter().chain(ws).chain(mask).copied();
    let sums = Call::run(*first, others, xs.len(), |call| {
        xs.iter().zip(ws).try_for_each(|(&x, &w)| call.reduce(opcode, operands(x, w)))
    })?;
    for (j, norm) in norms.iter_mut().enumerate() {
        *norm = root(sums[j], first.len(), first.len(), |scale| {
            rescaled_squares::<T>(&operands(xs[j], ws[j]), scale)
        })?;
    }
    Ok(())
}
