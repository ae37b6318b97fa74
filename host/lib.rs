//! A vector for large ODE systems, on the GPU if there is one and on the CPU if not.
//!
//! ```
//! use warpvec::{Context, NVector};
//!
//! let ctx = Context::new()?;
//! let x = NVector::from_slice(&ctx, &[3.0, 4.0])?;
//! let mut y = NVector::<f64>::zeros(&ctx, 2)?;
//! y.axpy(2.0, &x)?;
//! assert_eq!((x.dot(&y)?, y.norm()?), (50.0, 10.0));
//! # Ok::<(), warpvec::Error>(())
//! ```
//!
//! The operations are methods of [`NVectorRef`], to which [`NVector`] and its views dereference.
//! An elementwise operation joins a queue on its [`Context`] and returns. When a value is needed,
//! one kernel runs the queued work in a single pass over memory. The results are those of running
//! each call at once, to the bit.

// Each module imports only from those in the groups above its own.
mod counters;
mod error;
mod memory;
mod real;

mod program;

mod backend;
mod schedule;

mod storage;

mod context;

mod vector;

mod kernel;

pub use backend::ReducePartitioning;
pub use backend::cpu::ThreadTeam;
pub use backend::cuda::{Compiling, DeviceInfo, devices};
pub use context::{Context, Queueing};
pub use counters::Counters;
pub use error::{Error, Result};
pub use kernel::{Kernel, Launch, Module, Scalar};
pub use memory::{Access, Location, MemoryKind};
pub use program::{LaunchShape, StreamPartitioning};
pub use real::Real;
pub use storage::MemoryStats;
pub use vector::{
    Boundary, DeviceRead, DeviceWrite, Expr, Grid, HostRead, HostWrite, Indices, IntoExpr, Loan,
    NVector, NVectorArray, NVectorRef, NVectorView, NVectorViewMut, Reduction, Rows, SparseMatrix,
    arrays,
};
pub use {approx, cudarc};

#[cfg(doctest)]
#[doc = include_str!("../docs/operations.md")]
#[doc = include_str!("../docs/models.md")]
#[doc = include_str!("../docs/memory.md")]
struct Manual;
