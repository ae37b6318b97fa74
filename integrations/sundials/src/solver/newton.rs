//! Newton's method for the implicit equation of a step or a stage.
//!
//! Every iterate's true residual is evaluated, and every linear solve is converged, so neither a
//! poor preconditioner nor a stale Jacobian can pass for convergence.

use warpvec::IntoExpr;

use super::error::{Attempt, Setback};
use super::linear::{Point, Rows, Target};
use super::model::Term;
use super::time::Instant;
use super::{Norm, Owned, Problem, Vector, positivity};
use crate::Real;

const MAX_ITERATIONS: usize = 6;
/// The shares of the tolerance that a linear solve, and the true residual, may leave. From 0.1 up,
/// what GMRES leaves is noise enough to shorten the steps.
const LINEAR_SHARE: Real = 0.04;
const RESIDUAL_SHARE: Real = 0.25;

/// `diagonal (correction + offset) = factors f(time, predicted + correction)`, for those [`Rows`].
pub(super) struct Equation<'e> {
    pub time: Instant,
    pub rows: &'e Rows<'e>,
    pub predicted: &'e Vector,
    pub offset: (Real, &'e Vector),
    pub weights: &'e Vector,
}

/// A correction, with what is known of it.
struct Iterate {
    correction: Owned,
    y: Owned,
    residual: Owned,
    /// What `y` lacks to have the signs that are set, or that it seems to have.
    repair: Option<Owned>,
}

/// The norms that decide whether an iterate will do.
struct Norms {
    residual: Real,
    /// The residual's root mean square, whatever the norm is.
    mean_residual: Real,
    update: Real,
    correction: Real,
    repair: Real,
}

impl Equation<'_> {
    /// The state that a correction leads to, and the residual and the right-hand side there.
    fn evaluate(
        &self,
        problem: &mut Problem,
        correction: &Vector,
    ) -> Attempt<(Owned, Owned, Owned)> {
        let y = (self.predicted + correction).eval()?;
        let rate = problem.model.evaluate(Term::Main, self.time, &y)?;
        let change = (correction + self.offset.1 * self.offset.0).eval()?;
        Ok((y, (-self.rows.apply(&change, &rate)).eval()?, rate))
    }

    /// Evaluates a correction that has just been updated, with one wait.
    fn assess(
        &self,
        problem: &mut Problem,
        correction: Owned,
        update: &Vector,
    ) -> Attempt<(Iterate, Norms)> {
        let (y, residual, _) = self.evaluate(problem, &correction)?;
        let Problem { model, control, .. } = &*problem;
        let repair = match control.sign_repair(&y)? {
            None if control.seems_positive => Some(positivity::deficit(self.rows, &y)?),
            repair => repair,
        };
        // A trace of the state shows whether that is finite, and keeps this norm from being zero,
        // which would take a second pass.
        let trace = Real::MIN_POSITIVE.cbrt();
        let last = repair.as_ref().map_or(Real::into_expr(0.0), IntoExpr::into_expr);
        let last = (last + &y * trace).eval()?;
        let norms =
            control.norms(&model.space, [&residual, update, &correction, &last], self.weights)?;
        if !norms.iter().all(|norm| norm.is_finite()) {
            return Err(Setback::NotFinite);
        }
        let mean_residual = match control.norm {
            Norm::MeanSquare => norms[0],
            Norm::Largest => model.space.mean_norms([&residual], self.weights)?[0],
        };
        let norms = Norms {
            residual: norms[0],
            mean_residual,
            update: norms[1],
            correction: norms[2],
            repair: if norms[3] > trace / Real::EPSILON { norms[3] } else { 0.0 },
        };
        Ok((Iterate { correction, y, residual, repair }, norms))
    }

    /// Whether a residual changes by a good part of itself when the state changes in its last digits.
    fn is_rounding(
        &self,
        problem: &mut Problem,
        iterate: &Iterate,
        norms: &Norms,
    ) -> Attempt<bool> {
        let nudged = (&iterate.correction + &iterate.y * (3.0 * Real::EPSILON)).eval()?;
        let (_, mut change, _) = self.evaluate(problem, &nudged)?;
        change.axpy(-1.0, &iterate.residual)?;
        Ok(norms.mean_residual
            <= 30.0 * problem.model.space.mean_norms([&change], self.weights)?[0])
    }

    /// The correction of a converged iterate with its signs put right, and its norm.
    fn finish(
        &self,
        problem: &mut Problem,
        iterate: Iterate,
        norms: &Norms,
        tolerance: Real,
    ) -> Attempt<(Owned, Real)> {
        let Iterate { mut correction, y, repair, .. } = iterate;
        let Some(repair) = repair.filter(|_| norms.repair > 0.0) else {
            return Ok((correction, norms.correction));
        };
        if problem.control.signs.is_none()
            && !positivity::is_overshoot(problem, (self.time, self.rows), &y, &repair)?
        {
            return Ok((correction, norms.correction));
        }
        if norms.repair > tolerance {
            return Err(Setback::Signs);
        }
        correction.axpy(1.0, &repair)?;
        // An upper bound, which spares a wait.
        Ok((correction, norms.correction + norms.repair))
    }
}

/// The correction, to within `tolerance`, and its norm.
pub(super) fn correct(
    problem: &mut Problem,
    equation: &Equation,
    tolerance: Real,
) -> Attempt<(Owned, Real)> {
    let &Equation { time, rows, weights, .. } = equation;
    let mut correction = problem.model.space.zeros()?;
    let (mut y, mut residual, rate) = equation.evaluate(problem, &correction)?;
    // Only a small true residual can end the first iteration, so its products may be rough.
    let mut first_rate = Some(rate).filter(|_| rows.bound_errors() && problem.linear.is_plain());
    let [mut mean_residual, size] = problem.model.space.mean_norms([&residual, &y], weights)?;
    if !(mean_residual + size).is_finite() {
        return Err(Setback::NotFinite);
    }
    // No component of a vector exceeds √n times its root mean square.
    let dilution = match problem.control.norm {
        Norm::MeanSquare => 1.0,
        Norm::Largest => (problem.model.space.total_len as Real).sqrt(),
    };
    let mut last_update = None;
    for _ in 0..MAX_ITERATIONS {
        let point = Point {
            time,
            y: &y,
            rate: first_rate.as_deref(),
            weights,
            size,
            residual: mean_residual,
        };
        let target = Target::for_step(rows, LINEAR_SHARE * tolerance / dilution, mean_residual);
        let update = problem.linear.solve(&mut problem.model, point, rows, residual, target)?;
        problem.model.statistics.newton_iterations += 1;
        let was_rough = first_rate.take().is_some();
        correction.axpy(1.0, &update)?;
        let (iterate, norms) = equation.assess(problem, correction, &update)?;

        let is_small = if rows.bound_errors() {
            norms.residual <= RESIDUAL_SHARE * tolerance
        } else {
            norms.residual == 0.0
                || (norms.residual <= 1e-3 * tolerance && norms.update <= tolerance)
        };
        // A stiff term multiplies even rounding errors, so the residual may never become small. Then
        // small updates will do; but a Jacobian that is too large would give them too, so the
        // residual must be falling, or be nothing but rounding.
        let rate = last_update.map(|last| norms.update / last);
        last_update = Some(norms.update).filter(|_| !was_rough);
        let has_settled = rate.is_some_and(|rate| norms.update * rate.min(1.0) <= tolerance);
        let is_falling = norms.mean_residual <= 0.1 * mean_residual;
        if is_small
            || (has_settled && (is_falling || equation.is_rounding(problem, &iterate, &norms)?))
        {
            return equation.finish(problem, iterate, &norms, tolerance);
        }
        if rate.is_some_and(|rate| rate > 0.9) {
            break;
        }
        Iterate { correction, y, residual, .. } = iterate;
        mean_residual = norms.mean_residual;
    }
    problem.linear.products.change_reach();
    Err(Setback::Newton)
}
