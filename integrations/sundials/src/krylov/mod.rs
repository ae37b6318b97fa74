//! Flexible GMRES, for the Rust solvers and for C programs.

mod foreign;
mod gmres;
mod least_squares;
#[cfg(test)]
mod tests;

pub(crate) use gmres::{Kind, Limits, System, solve};

/// The most vectors in a basis, unless the user says otherwise.
pub(crate) const DEFAULT_BASIS: usize = 40;
/// The most iterations for the system of a step, which can be shortened instead.
pub(crate) const STEP_ITERATIONS: usize = 1000;
