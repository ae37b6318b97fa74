//! The `N_Vector` behind `nvector_warpvec.h`.
//!
//! The entries of SUNDIALS' operations table point straight at functions of this module.
//! `glue/nvector_warpvec.c` fills the table, and holds what depends on how SUNDIALS was built.
//!
//! The Rust solvers make an `N_Vector` by passing [`abi::Content::adopt`] to the glue's
//! `warpvec_attach`, and reach into one through an [`abi::Handle`].

mod abi;
mod arithmetic;
mod contexts;
mod failure;
mod family;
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

#[cfg(feature = "solver")]
pub(crate) use {
    abi::{Content, Handle},
    failure::Fault,
};

/// SUNDIALS' `sunrealtype`.
#[cfg(feature = "solver")]
pub type Real = sundials_sys::realtype;
/// SUNDIALS' `sunrealtype`.
#[cfg(not(any(feature = "solver", feature = "single-precision")))]
pub type Real = f64;
/// SUNDIALS' `sunrealtype`.
#[cfg(all(not(feature = "solver"), feature = "single-precision"))]
pub type Real = f32;
