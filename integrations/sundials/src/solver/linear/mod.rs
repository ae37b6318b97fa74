//! The linear solves of Newton's method: GMRES on true products with the Jacobian.
//!
//! Every matrix that is formed, and every closure of the user's, serves only as a preconditioner,
//! from the right. So GMRES measures the residual that counts, and a solve that misses its target is
//! never used.

mod band;
mod blocks;
mod detection;
mod kernels;
mod preconditioner;
mod products;
mod rows;
mod structure;
mod user;

use preconditioner::Preconditioner;
pub(super) use products::Point;
use products::{Jacobian, Products};
pub(super) use rows::{Masses, Rows};
pub use structure::Structure;
pub(super) use user::Callbacks;
pub use user::NewtonSystem;

use super::Owned;
use super::error::{Attempt, Setback};
use super::model::Model;
use crate::Real;
use crate::krylov::{self, Kind, Limits};

/// How often one system is tried, each time in another way.
const MAX_TRIES: usize = 5;

/// When a solve is done, and when it is given up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    /// The root mean square of the weighted residual.
    residual: Real,
    iterations: usize,
}

impl Target {
    /// For a step, which can be shortened if this is out of reach. `initial` is the right side's norm.
    pub fn for_step(rows: &Rows, allowed: Real, initial: Real) -> Self {
        // Some progress is always made, or components far below their tolerance would drift freely.
        let reduction = if rows.bound_errors() { 0.1 } else { 1e-4 };
        Self { residual: allowed.min(reduction * initial), iterations: krylov::STEP_ITERATIONS }
    }

    /// For a root, where there is no other way.
    pub fn for_root(initial: Real) -> Self {
        Self { residual: Real::EPSILON.cbrt() * initial, iterations: 20_000 }
    }
}

pub(super) struct LinearSolver<'a> {
    /// The most vectors in the Krylov basis.
    pub basis: usize,
    pub products: Products<'a>,
    pub preconditioner: Preconditioner<'a>,
}

impl Default for LinearSolver<'_> {
    fn default() -> Self {
        Self {
            basis: krylov::DEFAULT_BASIS,
            products: Products::default(),
            preconditioner: Preconditioner::default(),
        }
    }
}

impl<'a> LinearSolver<'a> {
    /// Whether GMRES has done well enough with no preconditioner.
    pub fn is_plain(&self) -> bool {
        self.preconditioner.is_absent()
    }

    /// Solves the system with these rows and the Jacobian at `point`, which holds `b`'s norm.
    pub fn solve(
        &mut self,
        model: &mut Model<'a>,
        point: Point,
        rows: &Rows,
        b: Owned,
        Target { residual: target, iterations }: Target,
    ) -> Attempt<Owned> {
        if point.residual == 0.0 {
            return Ok(model.space.zeros()?);
        }
        let limits = Limits { target, basis: self.basis, iterations };
        let mut system = System {
            jacobian: Jacobian { model, products: &mut self.products, point },
            preconditioner: &mut self.preconditioner,
            rows,
            solution: None,
        };
        let mut setback = Setback::Linear;
        for _ in 0..MAX_TRIES {
            let scaled = (&b * point.weights).eval()?;
            let outcome = krylov::solve(&mut system, scaled, point.residual, limits)?;
            let System { jacobian, preconditioner, solution, .. } = &mut system;
            jacobian.model.statistics.krylov_iterations += outcome.iterations as u64;
            match solution.take() {
                Some(solution) if outcome.residual <= target => {
                    preconditioner.note_success(outcome.iterations);
                    return Ok(solution);
                }
                _ => jacobian.model.statistics.linear_failures += 1,
            }
            let is_nan = outcome.residual.is_nan();
            setback = if is_nan { Setback::NotFinite } else { Setback::Linear };
            let has_changed = jacobian.point.rate.take().is_some()
                || (is_nan && jacobian.products.stop_crossing_zero());
            if !has_changed && !preconditioner.try_another_way(jacobian, rows)? {
                break;
            }
        }
        Err(setback)
    }
}

/// One system, with each row times its weight.
struct System<'s, 'a> {
    jacobian: Jacobian<'s, 'a>,
    preconditioner: &'s mut Preconditioner<'a>,
    rows: &'s Rows<'s>,
    solution: Option<Owned>,
}

impl krylov::System for System<'_, '_> {
    type Vector = Owned;
    type Error = Setback;

    fn precondition(&mut self, v: &Owned, iteration: usize) -> Attempt<Option<Owned>> {
        self.preconditioner.prepare(&mut self.jacobian, self.rows, iteration)?;
        self.preconditioner.apply(&mut self.jacobian, self.rows, v)
    }

    fn multiply(&mut self, z: &Owned, kind: Kind) -> Attempt<Owned> {
        let weights = self.jacobian.point.weights;
        let unscaled;
        let (z, norm) = match kind {
            Kind::Scaled => {
                unscaled = (z / weights).eval()?;
                (&unscaled, Some(1.0))
            }
            Kind::Preconditioned => {
                self.jacobian.point.rate = None;
                (z, None)
            }
        };
        let product = self.jacobian.times(z, norm)?;
        Ok((self.rows.apply(z, &product) * weights).eval()?)
    }

    fn dots(&mut self, pairs: &[[&Owned; 2]]) -> Attempt<Vec<Real>> {
        Ok(self.jacobian.model.space.mean_products(pairs)?)
    }

    fn combine(&mut self, c: &[Real], xs: &[&Owned]) -> Attempt<Owned> {
        Ok(self.jacobian.model.space.combine(c, xs.iter().copied())?)
    }

    fn add_to_solution(&mut self, mut z: Owned, kind: Kind) -> Attempt<()> {
        if kind == Kind::Scaled {
            z.div_by(self.jacobian.point.weights)?;
        }
        match &mut self.solution {
            Some(solution) => solution.axpy(1.0, &z)?,
            none => *none = Some(z),
        }
        Ok(())
    }
}
