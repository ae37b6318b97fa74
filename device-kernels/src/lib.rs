//! The arithmetic of warpvec, written once and compiled for both the CPU and the GPU.
//!
//! Built for `nvptx64-nvidia-cuda`, the crate also has a `device` module, with what a kernel of
//! your own needs: `grid_stride`, `block_reduce`, `grid_reduce` and the thread indices.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, asm_experimental_arch))]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod arguments;
#[cfg(target_arch = "nvptx64")]
pub mod device;
mod element;
pub mod elementwise;
pub mod program;
pub mod reduction;

pub use arguments::ReduceScratch;
pub use element::{Element, PACK_BYTES};

/// Emits the kernels `<prefix><name>_f32` and `<prefix><name>_f64` when `feature` is on.
macro_rules! entry_points {
    ($feature:literal, $prefix:literal, $name:ident, $Arguments:ty, $kernel:ident) => {
        #[cfg(all(target_arch = "nvptx64", feature = $feature))]
        const _: () = {
            #[unsafe(export_name = concat!($prefix, stringify!($name), "_f32"))]
            unsafe extern "ptx-kernel" fn single(arguments: $Arguments) {
                // SAFETY: the host checked the operands that it describes in `arguments`.
                unsafe { crate::device::direct::$kernel::<f32, $name>(&arguments) }
            }
            #[unsafe(export_name = concat!($prefix, stringify!($name), "_f64"))]
            unsafe extern "ptx-kernel" fn double(arguments: $Arguments) {
                // SAFETY: as above.
                unsafe { crate::device::direct::$kernel::<f64, $name>(&arguments) }
            }
        };
    };
}
use entry_points;
