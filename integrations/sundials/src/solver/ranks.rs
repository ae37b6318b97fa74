//! Solvers on a vector that is distributed over MPI ranks.
