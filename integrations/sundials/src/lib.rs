//! warpvec as a vector and a linear solver of SUNDIALS, for C programs.
//!
//! CMake builds this crate and its glue into `libwarpvec_sundials`. It has no Rust interface: Rust
//! programs solve ODEs with `warpvec-ode`.

mod linear_solver;
mod nvector;

use nvector::Real;
