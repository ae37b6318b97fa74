//! The length of a run's first step.

use warpvec::{NVector, NVectorRef, Real};

use crate::control::Goal;
use crate::error::{Result, Setback, survive};
use crate::problem::Problem;
use crate::time::Instant;

/// How a method's error depends on its step `h`: it is about `(h λ)^order h |y'| / allowance`, for a
/// solution that changes at the rate `λ`.
#[derive(Clone, Copy)]
pub(super) struct Accuracy {
    pub order: i32,
    pub allowance: f64,
}

/// The weights at a state, and the norms of the state and of its rate. It is an error if no step
/// from there could meet the tolerances.
pub(crate) fn measure<T: Real>(
    problem: &Problem<T>,
    now: Instant,
    (y, rate): (&NVectorRef<T>, &NVectorRef<T>),
) -> Result<(NVector<T>, [f64; 2])> {
    let (space, weights) = (&problem.equations.space, problem.weights(now, y)?);
    let [size, speed] = space.norms([y, rate].map(|x| problem.tolerances.norm.of(x * &weights)))?;
    problem.tolerances.require_attainable(size, now.rounded)?;
    if speed.is_finite() || space.max_norm(rate)?.is_finite() {
        Ok((weights, [size.max(1.0), speed.min(T::max_value().widen())]))
    } else {
        Err(Setback::NotFinite.into_error(now.rounded))
    }
}

/// A step so short that nothing moves by more than its tolerance, for when some rates are unknown.
pub(super) fn cautious<T: Real>(
    problem: &Problem<T>,
    now: Instant,
    start: (&NVectorRef<T>, &NVectorRef<T>),
    goal: Goal,
) -> Result<f64> {
    let (_, [_, speed]) = measure(problem, now, start)?;
    Ok((0.5 / speed).min(1e-3 * goal.end.since(now).abs()).max(T::min_positive_value().widen()))
}

/// A positive length that is at most a tenth of the way, from one more call of the right-hand side.
pub(super) fn estimate<T: Real>(
    problem: &mut Problem<T>,
    now: Instant,
    (y, rate): (&NVectorRef<T>, &NVectorRef<T>),
    goal: Goal,
    Accuracy { order, allowance }: Accuracy,
) -> Result<f64> {
    let (weights, [size, speed]) = measure(problem, now, (y, rate))?;
    let (way, least) = (goal.end.since(now).abs(), T::min_positive_value().widen());
    let probe = (0.01 * size / speed).min(1e-3 * way.min(10.0 * goal.max_step)).max(least);
    let signed = probe * problem.equations.direction.sign();
    let mut moved = (y + rate * T::narrow(signed)).eval()?;
    problem.signs.enforce(&mut moved)?;
    let Ok(next_rate) = survive(problem.equations.rate(now.plus(signed), &moved))? else {
        return Ok(probe);
    };
    drop(moved);
    let change =
        problem.equations.space.norm(problem.tolerances.norm, (&next_rate - rate) * &weights)?;
    if !change.is_finite() {
        return Ok(probe);
    }
    // With the probe as the unit of time, nothing overflows at any scale.
    let acceleration = change * probe;
    let speed = (speed * probe).max(acceleration.sqrt());
    let pace = (acceleration / speed).max(speed / size);
    let probes = (allowance * pace / speed).powf(1.0 / f64::from(order + 1)) / pace;
    // At rest that is NaN, which `min` passes over.
    Ok((probe * probes.min(100.0)).max(least))
}
