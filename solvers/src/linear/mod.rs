//! The linear solves of Newton's method.
//!
//! A matrix that holds the whole Jacobian is used by itself, and Newton's method checks the outcome.
//! Otherwise GMRES works on true products with the Jacobian, and any matrix or closure of the user's
//! is only its preconditioner, from the right. So it measures the residual that counts, and a solve
//! that misses its target is never used.

mod band;
mod choice;
mod detection;
mod kernels;
mod matrix;
mod preconditioner;
mod products;
mod reach;
mod rows;
mod structure;
mod system;
mod upkeep;
mod user;

use preconditioner::{Learnt, Preconditioner};
pub(crate) use products::Point;
use products::{Differences, Exact, Jacobian};
pub(crate) use rows::Rows;
pub use structure::Structure;
use system::System;
use upkeep::Due;
pub use user::NewtonSystem;
pub(crate) use user::{Callbacks, UserPreconditioner};
use warpvec::{NVector, NVectorRef, Real};
use warpvec_krylov::{DEFAULT_BASIS, Limits};

use crate::equations::Equations;
use crate::error::{Attempt, Result, Setback};
use crate::space::Space;

/// How often one system is tried, each time in another way.
const MAX_TRIES: usize = 5;

/// When GMRES is done, and when it is given up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    /// The root mean square of the weighted residual.
    pub residual: f64,
    pub iterations: usize,
    /// Whether the caller will check the true residual, so that rough products will do.
    pub is_checked: bool,
}

/// What GMRES found.
pub(crate) struct Solution<T: Real> {
    pub x: NVector<T>,
    /// The root mean square of its weighted residual.
    pub residual: f64,
    pub is_rough: bool,
    /// See [`warpvec_krylov::Outcome::stretch`].
    pub stretch: f64,
}

pub(crate) struct LinearSolver<'a, T: Real> {
    /// The most vectors in the Krylov basis.
    pub basis: usize,
    pub exact: Option<Exact<'a, T>>,
    pub differences: Differences,
    preconditioner: Preconditioner<'a, T>,
}

/// What a linear solver has learnt and set up.
#[derive(Clone)]
pub(crate) struct Saved<T: Real>(Differences, Learnt<T>);

impl<'a, T: Real> LinearSolver<'a, T> {
    pub fn new(space: &Space<T>) -> Result<Self> {
        let (differences, preconditioner) = (Differences::default(), Preconditioner::new(space)?);
        Ok(Self { basis: DEFAULT_BASIS, exact: None, differences, preconditioner })
    }

    pub fn declare(&mut self, structure: Structure) {
        self.preconditioner.declare(structure);
    }

    pub fn entrust(&mut self, user: Box<dyn UserPreconditioner<T> + 'a>) {
        self.preconditioner.entrust(user);
    }

    pub fn structure(&self) -> Option<Structure> {
        self.preconditioner.structure()
    }

    pub fn save(&self) -> Saved<T> {
        Saved(self.differences, self.preconditioner.save())
    }

    pub fn restore(&mut self, saved: &Saved<T>) {
        self.differences = saved.0;
        self.preconditioner.restore(&saved.1);
    }

    /// Whether GMRES has done well enough with no help.
    pub fn is_plain(&self) -> bool {
        self.preconditioner.is_absent()
    }

    /// Whether [`Self::solve_directly`] is worth a try.
    pub fn is_direct(&self, rows: &Rows<T>) -> bool {
        self.preconditioner.is_direct(rows)
    }

    /// Solves with the matrix alone, which may be old, for one iteration of Newton's method.
    /// `point` is measured here if that is needed.
    pub fn solve_directly(
        &mut self,
        equations: &mut Equations<'a, T>,
        point: Point<T>,
        b: &NVectorRef<T>,
        iteration: usize,
    ) -> Attempt<NVector<T>> {
        let due = self.preconditioner.due(point.rows, iteration, true);
        if due != Due::Nothing {
            let point =
                if due == Due::Everything { point.measured(&equations.space, b)? } else { point };
            let (mut jacobian, preconditioner) = self.split(equations, point);
            preconditioner.set_up(&mut jacobian, due, iteration)?;
        }
        Ok(self.preconditioner.apply(equations, point, b)?.expect("a direct solver has a matrix"))
    }

    /// Takes note of how Newton's method fared with the matrix alone. After a failure the next try
    /// gets a new matrix, then a more careful one, and then GMRES.
    pub fn note_direct(&mut self, has_converged: bool) {
        if !has_converged && self.preconditioner.is_fresh() && self.differences.reach.take_care() {
            return self.preconditioner.expire();
        }
        self.preconditioner.note_direct(has_converged);
    }

    /// Makes the differences longer, for a root that may be far away. Returns whether they could grow.
    pub fn widen(&mut self) -> bool {
        self.preconditioner.expire();
        self.differences.reach.widen()
    }

    /// `J v`
    pub fn multiply(
        &mut self,
        equations: &mut Equations<'a, T>,
        point: Point<T>,
        v: &NVectorRef<T>,
    ) -> Attempt<NVector<T>> {
        self.split(equations, point).0.times(v, None)
    }

    /// Solves by GMRES with the matrix at `point`, which holds `b`'s norm.
    pub fn solve(
        &mut self,
        equations: &mut Equations<'a, T>,
        point: Point<T>,
        b: &NVectorRef<T>,
        Target { residual: target, iterations, is_checked }: Target,
    ) -> Attempt<Solution<T>> {
        if point.residual == 0.0 {
            return Ok(Solution {
                x: equations.space.zeros()?,
                residual: 0.0,
                is_rough: false,
                stretch: 0.0,
            });
        }
        let limits = Limits {
            target,
            basis: self.basis,
            iterations,
            stagnation: warpvec_krylov::STEP_STAGNATION,
        };
        let is_rough = is_checked && self.is_plain();
        let (jacobian, preconditioner) = self.split(equations, point);
        let jacobian = Jacobian { is_rough, ..jacobian };
        let mut system = System { jacobian, preconditioner, solution: None };
        let mut setback = Setback::Linear;
        for _ in 0..MAX_TRIES {
            let scaled = (b * point.weights).eval()?;
            let outcome = warpvec_krylov::solve(&mut system, scaled, point.residual, limits)?;
            let System { jacobian, preconditioner, solution } = &mut system;
            jacobian.equations.statistics.krylov_iterations += outcome.iterations as u64;
            match solution.take() {
                Some(x) if outcome.residual <= target => {
                    preconditioner.note_success(point.rows, outcome.iterations);
                    return Ok(Solution {
                        x,
                        residual: outcome.residual,
                        is_rough,
                        stretch: outcome.stretch,
                    });
                }
                _ => jacobian.equations.statistics.linear_failures += 1,
            }
            let is_nan = outcome.residual.is_nan();
            setback = if is_nan { Setback::NotFinite } else { Setback::Linear };
            let has_changed =
                std::mem::take(&mut jacobian.is_rough) || (is_nan && jacobian.stop_crossing_zero());
            if !has_changed && !preconditioner.try_another_way(jacobian)? {
                break;
            }
        }
        Err(setback)
    }

    fn split<'s>(
        &'s mut self,
        equations: &'s mut Equations<'a, T>,
        point: Point<'s, T>,
    ) -> (Jacobian<'s, 'a, T>, &'s mut Preconditioner<'a, T>) {
        let (exact, differences) = (self.exact.as_mut(), &mut self.differences);
        (
            Jacobian { equations, exact, differences, point, is_rough: false },
            &mut self.preconditioner,
        )
    }
}
