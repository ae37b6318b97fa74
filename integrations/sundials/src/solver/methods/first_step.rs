//! The length of a run's first step, from two evaluations of the right-hand side.

use super::Goal;
use crate::Real;
use crate::solver::error::{Result, Setback};
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, SolveError, Vector};

/// How a method's error depends on its step `h`: it is about `(h λ)^order h |y'| / allowance`, for a
/// solution that changes at the rate `λ`.
#[derive(Clone, Copy)]
pub(super) struct Accuracy {
    pub order: i32,
    pub allowance: Real,
}

/// The right-hand side at the start, where a shorter step is no remedy.
pub(super) fn initial_rate(problem: &mut Problem, now: Instant, y: &Vector) -> Result<Owned> {
    problem.model.evaluate_whole(now, y).map_err(|setback| setback.into_error(now.rounded))
}

/// The weights at the start, and the norms of the state and of its rate.
pub(super) fn measure(
    problem: &Problem,
    now: Instant,
    y: &Vector,
    rate: &Vector,
) -> Result<(Owned, [Real; 2])> {
    let Problem { model, control, .. } = problem;
    let weights = control.weights(&model.space, now.rounded, y)?;
    let [size, speed] = control.norms(&model.space, [y, rate], &weights)?;
    if size * Real::EPSILON > 1.0 {
        Err(SolveError::too_much_accuracy(now.rounded))
    } else if speed.is_finite() || model.space.max_norm(rate)?.is_finite() {
        Ok((weights, [size.max(1.0), speed.min(Real::MAX)]))
    } else {
        Err(Setback::NotFinite.into_error(now.rounded))
    }
}

/// A positive length, which is at most a tenth of the way.
pub(super) fn estimate(
    problem: &mut Problem,
    now: Instant,
    (y, rate): (&Vector, &Vector),
    goal: Goal,
    Accuracy { order, allowance }: Accuracy,
) -> Result<Real> {
    let (weights, [size, speed]) = measure(problem, now, y, rate)?;
    let way = goal.end.since(now).abs().min(10.0 * goal.max_step);
    let probe = (0.01 * size / speed).min(1e-3 * way).max(Real::MIN_POSITIVE);
    let signed = probe * problem.model.direction.sign();
    let mut moved = (y + rate * signed).eval()?;
    problem.control.enforce_signs(&mut moved)?;
    let mut change = match problem.model.evaluate_whole(now.plus(signed), &moved) {
        Ok(next_rate) => next_rate,
        Err(Setback::Fatal(error)) => return Err(error),
        Err(_) => return Ok(probe),
    };
    drop(moved);
    change.axpy(-1.0, rate)?;
    let [change] = problem.control.norms(&problem.model.space, [&change], &weights)?;
    if !change.is_finite() {
        return Ok(probe);
    }
    // With the probe as the unit of time, nothing overflows at any scale.
    let acceleration = change * probe;
    let speed = (speed * probe).max(acceleration.sqrt());
    let pace = (acceleration / speed).max(speed / size);
    let probes = (allowance * pace / speed).powf(1.0 / (order + 1) as Real) / pace;
    // At rest that is NaN, which `min` passes over.
    Ok((probe * probes.min(100.0)).max(Real::MIN_POSITIVE))
}
