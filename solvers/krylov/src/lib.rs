#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod gmres;
mod least_squares;
#[cfg(test)]
mod tests;

pub use gmres::{Kind, Limits, Outcome, System, solve};

/// The most vectors in a basis, unless the user says otherwise.
pub const DEFAULT_BASIS: usize = 40;
/// The most iterations for the system of a step, which can be shortened instead.
pub const STEP_ITERATIONS: usize = 1000;
/// The [`Limits::stagnation`] for such a system.
pub const STEP_STAGNATION: f64 = 0.98;
