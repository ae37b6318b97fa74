//! Kernels for a field `u` of `len` points on a ring.

#![no_std]
#![feature(abi_ptx)]

mod probes;

use warpvec_kernels::ReduceScratch;
use warpvec_kernels::device::{block_index, block_reduce, grid_reduce, grid_stride, thread_index};

/// `rateᵢ = d (uᵢ₋₁ - 2 uᵢ + uᵢ₊₁) + uᵢ (1 - uᵢ)`, the Fisher-KPP equation.
///
/// # Safety
/// `rate` and `u` must hold `len` elements each, and not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fisher(rate: *mut f64, u: *const f64, d: f64, len: usize) {
    for i in grid_stride(len) {
        // SAFETY: all three indices are below `len`, and only this thread writes `rate[i]`.
        unsafe {
            let (left, here, right) = (*u.add(before(i, len)), *u.add(i), *u.add(after(i, len)));
            *rate.add(i) = d * (left - 2.0 * here + right) + here * (1.0 - here);
        }
    }
}

/// `Σ |uᵢ₊₁ - uᵢ|`
///
/// # Safety
/// `u` must hold `len` elements, and the launch must be a reduction.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn variation(u: *const f64, len: usize, scratch: ReduceScratch) {
    // SAFETY: the indices are below `len`, and every thread reaches `grid_reduce`.
    unsafe {
        let own = grid_stride(len).map(|i| jump(u, i, len)).sum();
        grid_reduce(&scratch, own, 0.0, |a, b| a + b);
    }
}

/// Leaves each block's largest `|uᵢ₊₁ - uᵢ|` in the scratch. NaN is ignored.
///
/// # Safety
/// As for [`variation`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn steepest(u: *const f64, len: usize, scratch: ReduceScratch) {
    // SAFETY: as above; and the scratch has an entry for each block.
    unsafe {
        let own = grid_stride(len).map(|i| jump(u, i, len)).fold(0.0, f64::max);
        let largest = block_reduce(own, 0.0, f64::max);
        if thread_index() == 0 {
            *scratch.partials.add(block_index() as usize) = largest;
        }
    }
}

fn before(i: usize, len: usize) -> usize {
    if i == 0 { len - 1 } else { i - 1 }
}

fn after(i: usize, len: usize) -> usize {
    if i + 1 == len { 0 } else { i + 1 }
}

/// # Safety
/// `u` must hold `len` elements, and `i` must be below `len`.
unsafe fn jump(u: *const f64, i: usize, len: usize) -> f64 {
    // SAFETY: the caller's duty.
    unsafe { (*u.add(after(i, len)) - *u.add(i)).abs() }
}
