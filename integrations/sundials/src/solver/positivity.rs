//! Keeps a state non-negative if its equations do.
//!
//! A concentration below its absolute tolerance can come out negative within the tolerances, and
//! kinetics from there may grow without bound. So when a state that had no negative component gets
//! some, the equations are asked: if none of those would fall any further from zero, the method has
//! overshot, and they are set to zero. Otherwise the model has signs, and the watch ends.

use warpvec::Expr;

use super::error::{Attempt, Result};
use super::linear::Rows;
use super::model::Term;
use super::time::Instant;
use super::{Owned, Problem, Vector};
use crate::Real;

/// How far each value is below zero.
fn shortfall(x: Expr<Real>) -> Expr<Real> {
    (-x).maximum(0.0)
}

/// The shortfall of the components that have rates.
pub(super) fn deficit(rows: &Rows, y: &Vector) -> Result<Owned> {
    Ok(shortfall(y * rows.diagonal()).eval()?)
}

/// Begins the watch for a run from `y`, unless it has a negative component.
pub(super) fn watch(problem: &mut Problem, rows: &Rows, y: &Vector) -> Result<()> {
    problem.control.seems_positive = problem.model.space.max_norm(&deficit(rows, y)?)? == 0.0;
    Ok(())
}

/// Whether the deficit of `y` is the method's fault.
pub(super) fn is_overshoot(
    problem: &mut Problem,
    (time, rows): (Instant, &Rows),
    y: &Vector,
    deficit: &Vector,
) -> Attempt<bool> {
    let rate = problem.model.evaluate(Term::Main, time, &(y + deficit).eval()?)?;
    let fall = (deficit.expr().greater(0.0) * shortfall(&rate * rows.factors())).eval()?;
    problem.control.seems_positive = problem.model.space.max_norm(&fall)? == 0.0;
    Ok(problem.control.seems_positive)
}
