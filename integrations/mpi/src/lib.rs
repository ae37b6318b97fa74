//! A [`warpvec`] vector that is distributed over MPI ranks.
//!
//! Each rank holds a part of any length, on its own CPU or GPU. Elementwise work is local, each
//! reduction is one all-reduce, and an error on one rank becomes the same [`Error`] on all of them.
//!
//! ```no_run
//! use warpvec::{Context, NVector};
//! use warpvec_mpi::{DistributedVector, Ranks};
//!
//! let universe = warpvec_mpi::mpi::initialize().expect("MPI starts once");
//! let ranks = Ranks::new(universe.world());
//! let ctx = ranks.agree(Context::new())?;
//! let mut x = DistributedVector::new(&ranks, NVector::zeros(&ctx, 1000))?;
//! x.update(|x| x.fill(2.0));
//! assert_eq!(x.sum()?, 2.0 * x.global_len() as f64);
//! # Ok::<(), warpvec_mpi::Error>(())
//! ```

#![forbid(unsafe_code)]

mod attendance;
mod extremes;
mod grid;
mod norms;
mod part;
mod ranks;
mod sums;
mod vector;

pub use grid::SplitGrid;
pub use mpi;
pub use part::Part;
pub use ranks::{Error, Ranks, Result};
pub use vector::DistributedVector;

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
