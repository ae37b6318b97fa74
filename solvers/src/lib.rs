//! Solvers for large ODE systems, on the GPU or the CPU, in Rust alone.
//!
//! ```
//! use warpvec::{Context, NVector};
//! use warpvec_ode::Solver;
//!
//! let y0 = NVector::from_slice(&Context::new()?, &[0.1, 0.5])?;
//! let mut solver = Solver::stiff(0.0, &y0, |_t, y, dy| Ok(dy.assign(y * (1.0 - y))?))?;
//! solver.set_tolerances(1e-8, 1e-10)?;
//! let y = solver.advance_to(2.0)?.to_vec()?;
//! assert!((y[1] - 1.0 / (1.0 + f64::exp(-2.0))).abs() < 1e-6);
//! # Ok::<(), warpvec_ode::SolveError>(())
//! ```
//!
//! [`Solver`] is for `f64`, and [`SolverOf`] for either element type.

#![deny(unsafe_code)]

// Each module imports only from those in the groups above its own.
mod error;
mod statistics;
mod time;

mod control;
mod sharing;

#[cfg(feature = "mpi")]
mod ranks;
mod space;

mod equations;
mod tolerances;

mod linear;
mod signs;

mod problem;

mod newton;

mod methods;

mod events;

mod solver;

pub use error::{Interrupt, Reason, SolveError};
pub use events::Crossing;
pub use linear::{NewtonSystem, Structure};
pub use sharing::State;
pub use signs::Sign;
pub use solver::{Checkpoint, Solver, SolverOf};
pub use space::Norm;
pub use statistics::Statistics;
pub use time::Direction;
pub use warpvec;

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
#[doc = include_str!("../../docs/events.md")]
#[doc = include_str!("../../docs/stiff.md")]
#[doc = include_str!("../../README.md")]
struct Manual;
