//! Flexible GMRES, for the Rust solvers and for C programs.

mod gmres;
mod least_squares;

pub(crate) use gmres::{Kind, Limits, System, solve};
