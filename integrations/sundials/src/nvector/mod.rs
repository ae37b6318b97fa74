//! The `N_Vector` behind `nvector_warpvec.h`.
//!
//! The entries of SUNDIALS' operations table point straight at functions of this module.
//! `glue/nvector_warpvec.c` fills the table, and holds what depends on how SUNDIALS was built.

mod abi;
mod arithmetic;
mod contexts;
mod failure;
mod family;
mod fork;
mod header;
mod helper;
mod lifecycle;
mod lists;
mod memory;
mod openmp;
mod operation;
mod ownership;
mod placement;
mod pointers;
mod settings;
mod state;
mod storage;

/// SUNDIALS' `sunrealtype`.
#[cfg(not(feature = "single-precision"))]
pub type Real = f64;
/// SUNDIALS' `sunrealtype`.
#[cfg(feature = "single-precision")]
pub type Real = f32;
