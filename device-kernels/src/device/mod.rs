//! What runs on the GPU only. Grids and blocks are one-dimensional.

#[cfg(feature = "direct-kernels")]
pub(crate) mod direct;
#[allow(dead_code, reason = "each set of kernels uses only some")]
mod elements;
#[cfg(feature = "program-kernels")]
mod interpreter;
pub(crate) mod intrinsics;
#[cfg(any(feature = "direct-kernels", feature = "program-kernels", feature = "pieces"))]
#[allow(dead_code, reason = "each set of kernels uses only some")]
pub(crate) mod pack;
#[cfg(feature = "program-kernels")]
mod parameters;
#[cfg(any(feature = "direct-kernels", feature = "pieces"))]
mod patterns;
#[cfg(feature = "pieces")]
mod pieces;
mod reduce;

pub use intrinsics::{block_index, block_size, grid_size, sqrt_f32, sqrt_f64, thread_index, trap};
pub use reduce::{block_reduce, grid_reduce};

/// This thread's index in the grid.
#[inline(always)]
pub fn global_index() -> usize {
    block_index() as usize * block_size() as usize + thread_index() as usize
}

/// The threads in the grid.
#[inline(always)]
pub fn global_size() -> usize {
    grid_size() as usize * block_size() as usize
}

/// This thread's share of `0..len`. Each index goes to exactly one thread, whatever the grid.
#[inline(always)]
pub fn grid_stride(len: usize) -> impl Iterator<Item = usize> {
    let mut next = global_index();
    core::iter::from_fn(move || {
        let index = next;
        next += global_size();
        (index < len).then_some(index)
    })
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    trap()
}
