//! Initial value problems with published answers, for the solvers' tests and benchmarks.
//!
//! The equations and the answers are those of the Test Set for IVP Solvers, release 2.4, which F. Mazzia
//! and C. Magherini keep at the University of Bari. Arenstorf's orbit has the constants of Hairer,
//! Nørsett and Wanner's *Solving Ordinary Differential Equations I*.

#![allow(clippy::excessive_precision, reason = "the answers stand as they are published")]

mod chemistry;
mod mechanics;

pub use chemistry::{chemical_akzo, e5, hires, medical_akzo, pollu};
pub use mechanics::{arenstorf, beam, pleiades};

/// `massᵢ yᵢ' = fᵢ(t, y)` from `t = 0`.
pub struct Problem {
    /// As it is published.
    pub name: &'static str,
    /// Sets `f`, which starts as zero.
    pub rates: fn(f64, &[f64], &mut [f64]),
    /// The state at `t = 0`.
    pub start: Vec<f64>,
    /// The times at which the rates jump, and then the end.
    pub stops: &'static [f64],
    /// Components of the state at the end, with their indices.
    pub answer: Vec<(usize, f64)>,
    /// The size below which a component does not matter: the absolute tolerance over the relative one.
    pub floor: f64,
    /// What kind of solver it needs.
    pub kind: Kind,
}

/// What a solver must be able to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An explicit method will do.
    NonStiff,
    /// With the Jacobian's diagonals on each side of the main one, if it is a band.
    Stiff(Option<usize>),
    /// With these masses.
    Dae(&'static [f64]),
}

impl Problem {
    /// The largest error of a final state, relative to each component's size plus the floor.
    pub fn error(&self, state: &[f64]) -> f64 {
        let error = |&(index, exact): &(usize, f64)| {
            (state[index] - exact).abs() / (exact.abs() + self.floor)
        };
        self.answer.iter().map(error).max_by(f64::total_cmp).unwrap_or(0.0)
    }
}

/// Every problem.
pub fn all() -> [Problem; 8] {
    [pollu(), e5(), hires(), chemical_akzo(), medical_akzo(), beam(), pleiades(), arenstorf()]
}

fn whole(state: &[f64]) -> Vec<(usize, f64)> {
    state.iter().copied().enumerate().collect()
}
