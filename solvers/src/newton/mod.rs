//! Newton's method: for the implicit equation of a step, and with damping for a state at which the
//! right-hand side, or a part of it, is zero.

mod constraints;
mod convergence;
mod corrector;
mod relaxation;
mod roots;
mod steady;

pub(crate) use constraints::{Scales, make_consistent};
pub(crate) use convergence::Experience;
pub(crate) use corrector::{Corrected, Equation, is_near_zero};
pub(crate) use steady::find_steady_state;
