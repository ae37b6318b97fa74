//! The vector types and their operations.

pub mod arrays;
mod borrowed;
mod compare;
mod elementwise;
mod expr;
mod functions;
mod fused;
mod grid;
mod guards;
mod interop;
mod lists;
mod norms;
mod operators;
mod owned;
mod pitched;
mod reductions;
mod several;
mod sparse;
mod transfer;

pub use borrowed::{NVector, NVectorRef, NVectorView, NVectorViewMut, Rows};
pub use expr::{Expr, IntoExpr};
pub use grid::{Boundary, Grid};
pub use guards::{DeviceRead, DeviceWrite, HostRead, HostWrite};
pub use interop::Loan;
pub use pitched::NVectorArray;
pub use several::Reduction;
pub use sparse::{Indices, SparseMatrix};
