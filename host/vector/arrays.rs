//! SUNDIALS' vector-array operations: the same operation on each entry of some lists.
//!
//! A list is anything that iterates over vectors or views: `[&a, &b]`, `&vec`, `&mut array`. All
//! vectors of one call have one length, and entries are taken in ascending order.

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::elementwise::{linear_sum_of, scaling_by, with};
use super::fused::combine;
use super::lists::{List, gather, gather_rows, inputs, outputs};
use super::norms::root;
use crate::engine::Call;
use crate::error::same_count;
use crate::memory::Operand;
use crate::{NVectorRef, Real, Result};

/// Runs `steps` as one call on all of `lists`, unless they are empty.
fn run(lists: &[&[Operand]], steps: impl FnOnce(&mut Call) -> Result<()>) -> Result<()> {
    let mut operands = lists.iter().copied().flatten().copied();
    let Some(first) = operands.next() else { return Ok(()) };
    let mut call = Call::begin(first, operands, 0)?;
    steps(&mut call)?;
    call.finish()
}

/// Checks that a list of lists has `rows` rows of `columns` entries.
fn check_shape(lengths: &[usize], rows: usize, columns: usize) -> Result<()> {
    same_count(rows, lengths.len())?;
    lengths.iter().try_for_each(|&length| same_count(columns, length))
}

/// `zⱼ = c`. SUNDIALS: `N_VConstVectorArray`.
pub fn fill<T: Real>(c: T, zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>) -> Result<()> {
    let mut zs = gather(zs);
    let zs = outputs(&mut zs);
    run(&[&zs], |call| zs.iter().try_for_each(|&z| call.map(with(Opcode::Fill, c), z, [])))
}

/// `zⱼ = a xⱼ + b yⱼ`. SUNDIALS: `N_VLinearSumVectorArray`.
pub fn linear_sum<T: Real>(
    a: T,
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    b: T,
    ys: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    sum_each(a, &inputs(&gather(xs)), b, &inputs(&gather(ys)), &outputs(&mut gather(zs)))
}

/// `yⱼ = a xⱼ + b yⱼ`. SUNDIALS: `N_VLinearSumVectorArray` with `Z = Y`.
pub fn axpby<T: Real>(
    a: T,
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    b: T,
    ys: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    let mut ys = gather(ys);
    let ys = outputs(&mut ys);
    sum_each(a, &inputs(&gather(xs)), b, &ys, &ys)
}

fn sum_each<T: Real>(a: T, xs: &[Operand], b: T, ys: &[Operand], zs: &[Operand]) -> Result<()> {
    same_count(xs.len(), ys.len())?;
    same_count(xs.len(), zs.len())?;
    run(&[xs, ys, zs], |call| {
        (0..xs.len()).try_for_each(|j| call.map(linear_sum_of(a, b), zs[j], [xs[j], ys[j]]))
    })
}

/// `zⱼ = cⱼ xⱼ`. SUNDIALS: `N_VScaleVectorArray`.
pub fn scale_from<T: Real>(
    c: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    scale_each(c, &inputs(&gather(xs)), &outputs(&mut gather(zs)))
}

/// `zⱼ = cⱼ zⱼ`. SUNDIALS: `N_VScaleVectorArray` with `Z = X`.
pub fn scale<T: Real>(c: &[T], zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>) -> Result<()> {
    let mut zs = gather(zs);
    let zs = outputs(&mut zs);
    scale_each(c, &zs, &zs)
}

fn scale_each<T: Real>(c: &[T], xs: &[Operand], zs: &[Operand]) -> Result<()> {
    same_count(c.len(), xs.len())?;
    same_count(c.len(), zs.len())?;
    run(&[xs, zs], |call| (0..c.len()).try_for_each(|j| call.map(scaling_by(c[j]), zs[j], [xs[j]])))
}

/// `z[s][j] = aₛ xⱼ + y[s][j]`. SUNDIALS: `N_VScaleAddMultiVectorArray`.
pub fn scale_add_multi<T: Real>(
    a: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: IntoIterator<Item: AsRef<NVectorRef<T>>>>,
    zs: impl IntoIterator<Item: IntoIterator<Item: AsMut<NVectorRef<T>>>>,
) -> Result<()> {
    let (xs, (ys, y_lengths), (mut zs, z_lengths)) = (gather(xs), gather_rows(ys), gather_rows(zs));
    check_shape(&y_lengths, a.len(), xs.len())?;
    check_shape(&z_lengths, a.len(), xs.len())?;
    scale_add_each(a, &inputs(&xs), &inputs(&ys), &outputs(&mut zs))
}

/// `y[s][j] = aₛ xⱼ + y[s][j]`. SUNDIALS: `N_VScaleAddMultiVectorArray` with `Z = Y`.
pub fn axpy_multi<T: Real>(
    a: &[T],
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ys: impl IntoIterator<Item: IntoIterator<Item: AsMut<NVectorRef<T>>>>,
) -> Result<()> {
    let (xs, (mut ys, lengths)) = (gather(xs), gather_rows(ys));
    check_shape(&lengths, a.len(), xs.len())?;
    let ys = outputs(&mut ys);
    scale_add_each(a, &inputs(&xs), &ys, &ys)
}

fn scale_add_each<T: Real>(a: &[T], xs: &[Operand], ys: &[Operand], zs: &[Operand]) -> Result<()> {
    run(&[xs, ys, zs], |call| {
        for (j, &x) in xs.iter().enumerate() {
            for (s, &a) in a.iter().enumerate() {
                call.map(
                    linear_sum_of(a, T::one()),
                    zs[s * xs.len() + j],
                    [x, ys[s * xs.len() + j]],
                )?;
            }
        }
        Ok(())
    })
}

/// `zⱼ = Σ cₛ x[s][j]`. SUNDIALS: `N_VLinearCombinationVectorArray`.
pub fn linear_combination<T: Real>(
    c: &[T],
    xs: impl IntoIterator<Item: IntoIterator<Item: AsRef<NVectorRef<T>>>>,
    zs: impl IntoIterator<Item: AsMut<NVectorRef<T>>>,
) -> Result<()> {
    let ((xs, lengths), mut zs) = (gather_rows(xs), gather(zs));
    check_shape(&lengths, c.len(), zs.len())?;
    let (xs, zs) = (inputs(&xs), outputs(&mut zs));
    let column = |j| xs.iter().copied().skip(j).step_by(zs.len());
    run(&[&xs, &zs], |call| (0..zs.len()).try_for_each(|j| combine(call, zs[j], c, column(j))))
}

/// `normsⱼ = xⱼ.wrms_norm(wⱼ)`, with one wait. SUNDIALS: `N_VWrmsNormVectorArray`.
pub fn wrms_norm<T: Real>(
    xs: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    ws: impl IntoIterator<Item: AsRef<NVectorRef<T>>>,
    norms: &mut [T],
) -> Result<()> {
    norm_each(
        reduction::Opcode::WeightedSquares,
        &inputs(&gather(xs)),
        &inputs(&gather(ws)),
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
    let (xs, ws) = (gather(xs), gather(ws));
    norm_each(
        reduction::Opcode::MaskedSquares,
        &inputs(&xs),
        &inputs(&ws),
        |x, w| [x, w, id.operand()],
        norms,
    )
}

fn norm_each<'a, T: Real, const N: usize>(
    opcode: reduction::Opcode,
    xs: &[Operand<'a>],
    ws: &[Operand<'a>],
    operands: impl Fn(Operand<'a>, Operand<'a>) -> [Operand<'a>; N] + Copy,
    norms: &mut [T],
) -> Result<()> {
    same_count(xs.len(), ws.len())?;
    same_count(xs.len(), norms.len())?;
    let Some(&first) = xs.first() else { return Ok(()) };
    let entries = xs.iter().zip(ws).map(move |(&x, &w)| operands(x, w));
    let mut call = Call::begin(first, entries.clone().flatten(), xs.len())?;
    entries.clone().try_for_each(|entry| call.reduce(opcode, entry))?;
    let sums = call.finish_with(List::from_slice)?;
    for ((norm, squares), entry) in norms.iter_mut().zip(sums).zip(entries) {
        *norm = root(squares, &entry, first.len)?;
    }
    Ok(())
}
