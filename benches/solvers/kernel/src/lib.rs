//! The Fisher-KPP equation `u_t = D ∇²u + u (1 - u)`, on a grid whose first and last rows are fixed.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]

/// `D`, in cells squared per unit of time.
pub const DIFFUSION: f64 = 5.0;

/// The rate at a cell, from its value and its four neighbours'.
#[inline(always)]
pub fn rate(centre: f64, [west, east, north, south]: [f64; 4]) -> f64 {
    (west + east + north + south) * DIFFUSION + (1.0 - 4.0 * DIFFUSION - centre) * centre
}

/// Sets `du` to the rates of `u`.
///
/// # Safety
/// Both must have `len` elements, and not overlap.
#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fisher(u: *const f64, du: *mut f64, len: usize, width: usize) {
    for i in warpvec_kernels::device::grid_stride(len) {
        // SAFETY: `i` is in range, and neighbours are read only away from the first and last rows.
        unsafe {
            let at = |index| *u.add(index);
            *du.add(i) = if i >= width && i + width < len {
                rate(at(i), [at(i - 1), at(i + 1), at(i - width), at(i + width)])
            } else {
                0.0
            };
        }
    }
}
