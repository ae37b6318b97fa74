//! The `N_Vector` behind `nvector_warpvec.h`.
//!
//! The entries of SUNDIALS' operations table point straight at functions of this module.
//! `glue/nvector_warpvec.c` fills the table, and holds what depends on how SUNDIALS was built.
//!
//! Rust code makes an `N_Vector` by passing [`Content::adopt`] to the glue's `warpvec_attach`, and
//! reaches into one through a [`Handle`].

mod abi;
mod arithmetic;
mod contexts;
mod failure;
mod lifecycle;
mod lists;
mod one_by_one;
mod operation;
mod pointers;
mod settings;
mod state;
mod storage;

pub use abi::{Content, Handle};
pub use failure::{Failure, Fault};

/// SUNDIALS' `sunrealtype`.
#[cfg(feature = "solver")]
pub type Real = sundials_sys::realtype;
/// SUNDIALS' `sunrealtype`.
#[cfg(not(any(feature = "solver", feature = "single-precision")))]
pub type Real = f64;
/// SUNDIALS' `sunrealtype`.
#[cfg(all(not(feature = "solver"), feature = "single-precision"))]
pub type Real = f32;
