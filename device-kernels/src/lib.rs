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
pub mod functions;
pub mod interpreted;
pub mod pattern;
pub mod reduction;
mod tables;

pub use arguments::ReduceScratch;
pub use element::{Element, PACK_BYTES};
