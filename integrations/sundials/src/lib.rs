//! warpvec as the vector of SUNDIALS' solvers.
//!
//! With the default feature `solver`, `Solver` integrates ODEs from safe Rust. CMake builds
//! the `N_Vector` alone into the C library `libwarpvec_sundials`.

mod krylov;
#[cfg_attr(not(feature = "solver"), expect(dead_code, reason = "the solvers use the rest"))]
mod nvector;
#[cfg(feature = "solver")]
mod solver;

pub use nvector::Real;
#[cfg(feature = "solver")]
pub use solver::{
    Crossing, Direction, Interrupt, NewtonSystem, Norm, Reason, Sign, SolveError, Solver, State,
    Statistics, Structure,
};
pub use warpvec;

#[cfg(all(doctest, feature = "solver"))]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;

#[cfg(all(doctest, feature = "solver"))]
#[doc = include_str!("../../../docs/stiff.md")]
struct StiffManual;
