//! Newton's method for the implicit equation of a step or a stage.
//!
//! Every iterate's true residual is evaluated, and every linear solve is converged, so neither a
//! poor preconditioner nor a stale Jacobian can pass for convergence.

use super::error::{Attempt, Setback};
use super::linear::{Point, Rows, Target};
use super::model::Term;
use super::time::Instant;
use super::{Norm, Owned, Problem, Vector};
use crate::Real;

const MAX_ITERATIONS: usize = 6;
/// The shares of the tolerance that a linear solve, and the true residual, may leave.
const LINEAR_SHARE: Real = 0.05;
const RESIDUAL_SHARE: Real = 0.25;

/// `diagonal (correction + offset) = factors f(time, predicted + correction)`, for those [`Rows`].
pub(super) struct Equation<'e> {
    pub time: Instant,
    pub rows: &'e Rows<'e>,
    pub predicted: &'e Vector,
    pub offset: (Real, &'e Vector),
    pub weights: &'e Vector,
}

impl Equation<'_> {
    /// The state that a correction leads to, and the residual there.
    fn evaluate(&self, problem: &mut Problem, correction: &Vector) -> Attempt<(Owned, Owned)> {
        let y = (self.predicted + correction).eval()?;
        let rate = problem.model.evaluate(Term::Main, self.time, &y)?;
        let change = (correction + self.offset.1 * self.offset.0).eval()?;
        Ok((y, (-self.rows.apply(&change, &rate)).eval()?))
    }

    /// Whether a residual, which has this mean norm, changes by a good part of itself when the state
    /// changes in its last digits.
    fn is_rounding(
        &self,
        problem: &mut Problem,
        correction: &Vector,
        y: &Vector,
        residual: &Vector,
        norm: Real,
    ) -> Attempt<bool> {
        let (_, mut change) =
            self.evaluate(problem, &(correction + y * (3.0 * Real::EPSILON)).eval()?)?;
        change.axpy(-1.0, residual)?;
        Ok(norm <= 30.0 * problem.model.space.mean_norms([&change], self.weights)?[0])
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
    let (mut y, mut residual) = equation.evaluate(problem, &correction)?;
    let [mut mean_residual, size] = problem.model.space.mean_norms([&residual, &y], weights)?;
    if !(mean_residual + size).is_finite() {
        return Err(Setback::NotFinite);
    }
    if mean_residual == 0.0 {
        return Ok((correction, 0.0));
    }
    // No component of a vector exceeds √n times its root mean square.
    let dilution = match problem.control.norm {
        Norm::MeanSquare => 1.0,
        Norm::Largest => (problem.model.space.total_len as Real).sqrt(),
    };
    let mut last_update = None;
    for _ in 0..MAX_ITERATIONS {
        let point = Point { time, y: &y, weights, size, residual: mean_residual };
        let target = Target::for_step(rows, LINEAR_SHARE * tolerance / dilution, mean_residual);
        let update = problem.linear.solve(&mut problem.model, point, rows, residual, target)?;
        problem.model.statistics.newton_iterations += 1;
        correction.axpy(1.0, &update)?;
        (y, residual) = equation.evaluate(problem, &correction)?;

        let Problem { model, control, .. } = &*problem;
        let [left, update, total, new_size] =
            control.norms(&model.space, [&residual, &update, &correction, &y], weights)?;
        if !(left + update + new_size).is_finite() {
            return Err(Setback::NotFinite);
        }
        let earlier_residual = mean_residual;
        mean_residual = match control.norm {
            Norm::MeanSquare => left,
            Norm::Largest => model.space.mean_norms([&residual], weights)?[0],
        };
        let rate = last_update.replace(update).map(|last| update / last);
        let is_small = if rows.bound_errors() {
            left <= RESIDUAL_SHARE * tolerance
        } else {
            left == 0.0 || (left <= 1e-3 * tolerance && update <= tolerance)
        };
        // A stiff term multiplies even rounding errors, so the residual may never become small. Then
        // small updates will do; but so would a Jacobian that is too large give them, unless the
        // residual is falling too, or is nothing but rounding.
        let has_settled = !is_small
            && rate.is_some_and(|rate| update * rate.min(1.0) <= tolerance)
            && (mean_residual <= 0.1 * earlier_residual
                || equation.is_rounding(problem, &correction, &y, &residual, mean_residual)?);
        if is_small || has_settled {
            let Problem { model, control, .. } = &*problem;
            let Some(repair) = control.enforce_signs(&mut y)? else {
                return Ok((correction, total));
            };
            correction.axpy(1.0, &repair)?;
            let [repair, total] = control.norms(&model.space, [&repair, &correction], weights)?;
            return if repair <= tolerance { Ok((correction, total)) } else { Err(Setback::Signs) };
        }
        if rate.is_some_and(|rate| rate > 0.9) {
            break;
        }
    }
    problem.linear.products.change_reach();
    Err(Setback::Newton)
}
