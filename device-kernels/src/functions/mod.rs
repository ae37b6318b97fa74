//! Elementary functions that give the same bits on the CPU and the GPU.
//!
//! Each is within 2 ulp of the true value for every argument, and has the special cases of IEEE
//! 754. Only the sign and payload of a NaN are left to the hardware.
//!
//! They use correctly rounded arithmetic and bit operations, and no memory. A special case is
//! chosen after both outcomes are computed, so a loop over one of them vectorises. The one branch
//! is for huge arguments of [`sin`] and [`cos`]; [`sin_near`] and [`cos_near`] leave it out.
//!
//! Each polynomial interpolates its function at the Chebyshev points of the stated interval.

mod arctangent;
mod arithmetic;
mod exponential;
mod logarithm;
mod power;
mod quarter_turns;
mod trigonometric;
mod whole;

pub use arctangent::atan2;
pub use exponential::{exp, exp_m1, tanh};
pub use logarithm::{ln, ln_1p};
pub use power::powf;
pub use quarter_turns::is_near;
pub use trigonometric::{cos, cos_near, sin, sin_near};
pub use whole::floor;
