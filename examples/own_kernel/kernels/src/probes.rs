//! Kernels that tell the tests how they were launched.

use warpvec_kernels::ReduceScratch;
use warpvec_kernels::device::{block_size, global_index, grid_reduce, grid_size, grid_stride};

/// For each item, writes the grid size, the block size and the thread that took it.
///
/// # Safety
/// `out` must hold `items` entries.
unsafe fn record(out: *mut [f64; 3], items: usize) {
    for i in grid_stride(items) {
        // SAFETY: `i` is below `items`, and belongs to this thread alone.
        unsafe { *out.add(i) = [grid_size().into(), block_size().into(), global_index() as f64] };
    }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn trace(out: *mut [f64; 3], items: usize) {
    // SAFETY: the launcher's duty.
    unsafe { record(out, items) }
}

/// Also counts the threads.
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn census(out: *mut [f64; 3], items: usize, scratch: ReduceScratch) {
    // SAFETY: the launcher's duty; and every thread reaches `grid_reduce`.
    unsafe {
        record(out, items);
        grid_reduce(&scratch, 1.0, 0.0, |a, b| a + b);
    }
}
