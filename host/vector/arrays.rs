//! SUNDIALS' vector-array operations: the same operation on each entry of some lists.
//!
//! A list is anything that iterates over vectors or views: `[&a, &b]`, `&vec`, `&mut array`. All
//! vectors of one call have one length, and entries are taken in ascending order.

use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::elementwise::{linear_sum_of, scaling_by, with};
use super::fused::{combine, for_each_entry, scale_add};
use super::lists::List;
use super::norms::root;
use crate::engine::{Call, Steps};
use crate::error::same_count;
use crate::storage::Operand;
use crate::{NVectorRef, Real, Result};

/// `zⱼ = c`. SUNDIALS: `N_VConstVectorArray`.
pub fn fill<T: Real>(c: T, zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>) -> Result<()> {
    let mut list = List::new();
    let zs = list.outputs(zs);
    for_each_entry(
        [zs],
        #[inline(always)]
        |call, j| call.map(with(Opcode::Fill, c), zs[j], []),
    )
}

/// `zⱼ = a xⱼ + b yⱼ`. SUNDIALS: `N_VLinearSumVectorArray`.
pub fn linear_sum<T: Real>(
    a: T,
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    b: T,
    ys: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    sum_each(a, List::new().inputs(xs), b, List::new().inputs(ys), List::new().outputs(zs))
}

/// `yⱼ = a xⱼ + b yⱼ`. SUNDIALS: `N_VLinearSumVectorArray` with `Z = Y`.
pub fn axpby<T: Real>(
    a: T,
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    b: T,
    ys: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    let mut list = List::new();
    let ys = list.outputs(ys);
    sum_each(a, List::new().inputs(xs), b, ys, ys)
}

#[inline(always)]
fn sum_each<T: Real>(a: T, xs: &[Operand], b: T, ys: &[Operand], zs: &[Operand]) -> Result<()> {
    same_count(xs.len(), ys.len())?;
    same_count(xs.len(), zs.len())?;
    for_each_entry(
        [xs, ys, zs],
        #[inline(always)]
        |call, j| call.map(linear_sum_of(a, b), zs[j], [xs[j], ys[j]]),
    )
}

/// `zⱼ = cⱼ xⱼ`. SUNDIALS: `N_VScaleVectorArray`.
pub fn scale_from<T: Real>(
    c: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    scale_each(c, List::new().inputs(xs), List::new().outputs(zs))
}

/// `zⱼ = cⱼ zⱼ`. SUNDIALS: `N_VScaleVectorArray` with `Z = X`.
pub fn scale<T: Real>(c: &[T], zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>) -> Result<()> {
    let mut list = List::new();
    let zs = list.outputs(zs);
    scale_each(c, zs, zs)
}

#[inline(always)]
fn scale_each<T: Real>(c: &[T], xs: &[Operand], zs: &[Operand]) -> Result<()> {
    same_count(c.len(), xs.len())?;
    same_count(c.len(), zs.len())?;
    for_each_entry(
        [xs, zs],
        #[inline(always)]
        |call, j| call.map(scaling_by(c[j]), zs[j], [xs[j]]),
    )
}

/// `z[s][j] = aₛ xⱼ + y[s][j]`. SUNDIALS: `N_VScaleAddMultiVectorArray`.
pub fn scale_add_multi<T: Real>(
    a: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: IntoIterator<Item: AsRef<NVectorRef<T>>>>,
    zs: impl IntoIterator<Item: IntoIterator<Item: AsMut<NVectorRef<T>>>>,
) -> Result<()> {
    let (mut x_list, mut y_list, mut z_list) = (List::new(), List::new(), List::new());
    let xs = x_list.inputs(xs);
    let ys = y_list.table(ys, (a.len(), xs.len()), List::inputs)?;
    scale_add(a, xs, ys, z_list.table(zs, (a.len(), xs.len()), List::outputs)?)
}

/// `y[s][j] = aₛ xⱼ + y[s][j]`. SUNDIALS: `N_VScaleAddMultiVectorArray` with `Z = Y`.
pub fn axpy_multi<T: Real>(
    a: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: IntoIterator<Item: AsMut<NVectorRef<T>>>>,
) -> Result<()> {
    let (mut x_list, mut y_list) = (List::new(), List::new());
    let xs = x_list.inputs(xs);
    let ys = y_list.table(ys, (a.len(), xs.len()), List::outputs)?;
    scale_add(a, xs, ys, ys)
}

/// `zⱼ = Σ cₛ x[s][j]`. SUNDIALS: `N_VLinearCombinationVectorArray`.
pub fn linear_combination<T: Real>(
    c: &[T],
    xs: impl IntoIterator<Item: IntoIterator<Item: AsRef<NVectorRef<T>>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    let (mut x_list, mut z_list) = (List::new(), List::new());
    let zs = z_list.outputs(zs);
    let xs = x_list.table(xs, (c.len(), zs.len()), List::inputs)?;
    for_each_entry(
        [zs, xs],
        #[inline(always)]
        |call, j| combine(call, zs[j], c, |s| xs[s * zs.len() + j]),
    )
}

/// `normsⱼ = xⱼ.wrms_norm(wⱼ)`, with one wait. SUNDIALS: `N_VWrmsNormVectorArray`.
pub fn wrms_norm<T: Real>(
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ws: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    norms: &mut [T],
) -> Result<()> {
    norm_each(
        reduction::Opcode::WeightedSquares,
        List::new().inputs(xs),
        List::new().inputs(ws),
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
        List::new().inputs(xs),
        List::new().inputs(ws),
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
    let sums = Call::run(
        first,
        [xs, ws, mask],
        Steps { count: xs.len(), reduces: true },
        #[inline(always)]
        |call, j| call.reduce(opcode, operands(xs[j], ws[j])),
        SmallVec::<[f64; 8]>::from_slice,
    )?;
    for (j, norm) in norms.iter_mut().enumerate() {
        *norm = root(sums[j], operands(xs[j], ws[j]), first.len)?;
    }
    Ok(())
}
