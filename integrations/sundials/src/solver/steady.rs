//! States at which the right-hand side, or a part of it, is zero: Newton's method with damping.

use warpvec::NVectorRef;

use super::error::{Attempt, Result, Setback, require};
use super::linear::{Point, Rows, Target};
use super::model::Term;
use super::time::Instant;
use super::{Owned, Problem, Solver, Vector};
use crate::Real;

const MAX_ITERATIONS: usize = 200;
const MAX_HALVINGS: i32 = 40;

impl Solver<'_> {
    /// Replaces the state by a nearby one at which the right-hand side is zero, to within the
    /// tolerances, and returns it. The time stays. An error leaves the state as it was.
    ///
    /// It need not be stable, and must be isolated: a conserved quantity is not kept, so write it
    /// in place of one equation. Components that the closure does not write stay fixed. If the
    /// state is too far from a root, integrate for a while first.
    pub fn find_steady_state(&mut self) -> Result<&NVectorRef<Real>> {
        let is_whole = self.problem.model.explicit.is_none();
        require(is_whole, "the solver", "IMEX", "one with a single right-hand side")?;
        self.state = self.together(|this| {
            this.problem.model.horizon = this.time();
            find_root(&mut this.problem, this.now, &this.state, &Rows::Steady)
                .map_err(|setback| setback.into_error(this.time()))
        })?;
        self.forget_history();
        Ok(&self.state)
    }
}

/// Solves `diagonal (y - guess) = factors f(time, y)`, for rows in which one of the two is zero.
pub(super) fn find_root(
    problem: &mut Problem,
    time: Instant,
    guess: &Vector,
    rows: &Rows,
) -> Attempt<Owned> {
    let search = Search { time, guess, rows };
    let mut y = guess.try_clone()?;
    let mut residual = search.residual(problem, &y)?;
    let mut was_close = false;
    for _ in 0..MAX_ITERATIONS {
        let Problem { model, control, .. } = &*problem;
        let weights = control.weights(&model.space, time.rounded, &y)?;
        let [norm, size] = model.space.mean_norms([&residual, &y], &weights)?;
        if !(norm + size).is_finite() {
            return Err(Setback::NotFinite);
        }
        if norm == 0.0 {
            return Ok(y);
        }
        let point = Point { time, y: &y, rate: None, weights: &weights, size, residual: norm };
        let (update, length) = search.update(problem, point, residual)?;
        problem.model.statistics.newton_iterations += 1;
        (y, residual) = search.descend(problem, point, &update, length)?;
        // One small update is no proof: its linear solve may have left a smooth error under a
        // large residual in the stiff components. The second cannot.
        if std::mem::replace(&mut was_close, length <= 1.0) && length <= 1.0 {
            return Ok(y);
        }
    }
    Err(Setback::Newton)
}

struct Search<'s> {
    time: Instant,
    guess: &'s Vector,
    rows: &'s Rows<'s>,
}

impl Search<'_> {
    fn residual(&self, problem: &mut Problem, y: &Vector) -> Attempt<Owned> {
        let rate = problem.model.evaluate(Term::Main, self.time, y)?;
        Ok((-self.rows.apply(&(y - self.guess).eval()?, &rate)).eval()?)
    }

    /// Newton's update for a residual, and its norm.
    fn update(
        &self,
        problem: &mut Problem,
        point: Point,
        residual: Owned,
    ) -> Attempt<(Owned, Real)> {
        let Problem { model, control, linear } = problem;
        let update =
            linear.solve(model, point, self.rows, residual, Target::for_root(point.residual))?;
        let [length] = control.norms(&model.space, [&update], point.weights)?;
        Ok((update, length))
    }

    /// Goes as far along the update as brings a root nearer. Returns the state and its residual.
    fn descend(
        &self,
        problem: &mut Problem,
        point: Point,
        update: &Vector,
        length: Real,
    ) -> Attempt<(Owned, Owned)> {
        for share in (0..MAX_HALVINGS).map(|halvings| Real::powi(0.5, halvings)) {
            let mut y = (point.y + update * share).eval()?;
            problem.control.enforce_signs(&mut y)?;
            let residual = match self.residual(problem, &y) {
                Err(Setback::Refused) => continue,
                residual => residual?,
            };
            let [norm] = problem.model.space.mean_norms([&residual], point.weights)?;
            let gain = 1.0 - 0.25 * share;
            if !norm.is_finite() {
                continue;
            }
            if length <= 1.0 || norm <= gain * point.residual {
                return Ok((y, residual));
            }
            // Badly scaled rows, or rounding, can hide progress that the next update would show.
            let next = Point { residual: norm, ..point };
            match self.update(problem, next, residual.try_clone()?) {
                Ok((_, next_length)) if next_length <= gain * length => return Ok((y, residual)),
                Err(Setback::Fatal(error)) => return Err(error.into()),
                _ => {}
            }
        }
        Err(Setback::Newton)
    }
}
