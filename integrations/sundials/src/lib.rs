//! warpvec as the vector of SUNDIALS' solvers.
//!
//! CMake builds [`nvector`] into the C library `libwarpvec_sundials`.

pub mod nvector;
