//! The Rust solvers.
//!
//! [`Solver`] owns the time, the state and the events. A method from [`methods`] takes its steps:
//! Tsitouras' pair in Rust, or CVODE, ARKStep or IDA through [`sundials`]. Those three choose steps
//! and orders, and hand each implicit equation to [`newton`], which solves it with [`linear`].

mod control;
mod error;
mod events;
mod linear;
mod methods;
mod model;
mod newton;
mod output;
mod positivity;
#[cfg(feature = "mpi")]
mod ranks;
mod settings;
mod space;
mod statistics;
mod steady;
mod stepping;
mod sundials;
mod time;

pub use control::{Norm, Sign};
pub use error::{Interrupt, Reason, SolveError};
pub use events::Crossing;
pub use linear::{NewtonSystem, Structure};
pub use space::State;
pub use statistics::Statistics;
pub use stepping::Solver;
pub use time::Direction;

use crate::Real;

type Vector = warpvec::NVectorRef<Real>;
/// Work vectors are made when they are needed and dropped soon, mostly while they are still queued,
/// so that they never reach memory.
type Owned = warpvec::NVector<Real>;

/// All that a method needs to take a step.
struct Problem<'a> {
    model: model::Model<'a>,
    control: control::Control,
    linear: linear::LinearSolver<'a>,
}
