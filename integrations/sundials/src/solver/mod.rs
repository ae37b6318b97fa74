//! The safe interface to CVODE and ERKStep.

mod callbacks;
mod error;
mod ffi;
mod first_step;
mod integrator;
mod settings;
mod statistics;
mod stepping;

pub use callbacks::NewtonSystem;
pub use error::{Interrupt, Reason, SolveError};
pub use statistics::Statistics;
pub use stepping::Solver;
