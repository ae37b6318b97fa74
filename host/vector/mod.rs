//! The vector types and their operations.

pub mod arrays;
mod borrowed;
mod compare;
mod elementwise;
mod fused;
mod guards;
mod interop;
mod lists;
mod norms;
mod operators;
mod owned;
mod pitched;
mod reductions;
mod transfer;

pub use borrowed::{NVector, NVectorRef, NVectorView, NVectorViewMut, Rows};
pub use guards::{DeviceRead, DeviceWrite, HostRead, HostWrite};
pub use interop::Loan;
pub use operators::{Expr, IntoExpr};
pub use pitched::NVectorArray;
