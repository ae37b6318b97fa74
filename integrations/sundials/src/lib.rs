//! warpvec as the vector of SUNDIALS' solvers.
//!
//! With the default feature `solver`, `Solver` integrates ODEs from safe Rust. CMake builds
//! [`nvector`] alone into the C library `libwarpvec_sundials`.

pub mod nvector;
#[cfg(feature = "solver")]
mod solver;

#[cfg(feature = "solver")]
pub use solver::{Interrupt, NewtonSystem, Reason, SolveError, Solver, Statistics};
pub use warpvec;

#[cfg(all(doctest, feature = "solver"))]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
