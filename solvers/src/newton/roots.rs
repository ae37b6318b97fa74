//! Newton's method with damping, for a root that may be far from its guess.

use warpvec::{NVector, NVectorRef, Real};

use crate::equations::Term;
use crate::error::{Attempt, Setback};
use crate::linear::{Point, Rows, Target};
use crate::problem::Problem;
use crate::space::{Norm, epsilon};
use crate::time::Instant;

const MAX_ITERATIONS: usize = 200;
const MAX_HALVINGS: i32 = 40;
/// There is no shorter step to fall back on, so GMRES gets far longer than in a step.
const MAX_KRYLOV_ITERATIONS: usize = 20_000;

/// `diagonal (y - guess) = factors f(time, y)`, for rows in which one of the two is zero.
pub(super) struct Search<'s, T: Real> {
    pub time: Instant,
    pub guess: &'s NVectorRef<T>,
    pub rows: &'s Rows<T>,
}

struct Iterate<T: Real> {
    y: NVector<T>,
    rate: NVector<T>,
    residual: NVector<T>,
}

impl<T: Real> Search<'_, T> {
    pub fn find_root(&self, problem: &mut Problem<T>) -> Attempt<NVector<T>> {
        let mut at = self.evaluate(problem, self.guess.try_clone()?)?;
        let mut was_close = false;
        for _ in 0..MAX_ITERATIONS {
            let (weights, &Self { time, rows, .. }) = (&problem.weights(self.time, &at.y)?, self);
            let point =
                Point { time, y: &at.y, rate: &at.rate, rows, weights, size: 0.0, residual: 0.0 };
            let point = point.measured(&problem.equations.space, &at.residual)?;
            if point.residual == 0.0 {
                return Ok(at.y);
            }
            let (update, length) = Self::update_at_any_reach(problem, point, &at.residual)?;
            problem.equations.statistics.newton_iterations += 1;
            at = self.descend(problem, point, &update, length)?;
            // One small update is no proof: its linear solve may have left a smooth error under a
            // large residual in the stiff components. The second cannot.
            if std::mem::replace(&mut was_close, length <= 1.0) && length <= 1.0 {
                return Ok(at.y);
            }
        }
        Err(Setback::Newton)
    }

    fn evaluate(&self, problem: &mut Problem<T>, y: NVector<T>) -> Attempt<Iterate<T>> {
        let rate = problem.equations.evaluate(Term::Main, self.time, &y)?;
        let residual = (-self.rows.apply(&y - self.guess, &rate)).eval()?;
        Ok(Iterate { y, rate, residual })
    }

    /// Newton's update for a residual, and its norm.
    fn update(
        problem: &mut Problem<T>,
        point: Point<T>,
        b: &NVectorRef<T>,
    ) -> Attempt<(NVector<T>, f64)> {
        let Problem { equations, tolerances, linear, .. } = problem;
        let residual = epsilon::<T>().cbrt() * point.residual;
        let target = Target { residual, iterations: MAX_KRYLOV_ITERATIONS, is_checked: false };
        let update = linear.solve(equations, point, b, target)?.x;
        let length = equations.space.norm(tolerances.norm, &update * point.weights)?;
        Ok((update, length))
    }

    /// Far from a root, the usual differences can be lost in the rounding of the residual. That leaves
    /// GMRES nothing to work with, so it fails at once.
    fn update_at_any_reach(
        problem: &mut Problem<T>,
        point: Point<T>,
        b: &NVectorRef<T>,
    ) -> Attempt<(NVector<T>, f64)> {
        let (usual, earlier) =
            (problem.linear.differences.reach, problem.equations.statistics.krylov_iterations);
        let mut outcome = Self::update(problem, point, b);
        let has_been_quick = |problem: &Problem<T>| {
            problem.equations.statistics.krylov_iterations - earlier
                < MAX_KRYLOV_ITERATIONS as u64 / 20
        };
        while matches!(outcome, Err(Setback::Linear))
            && has_been_quick(problem)
            && problem.linear.widen()
        {
            outcome = Self::update(problem, point, b);
        }
        problem.linear.differences.reach = usual;
        outcome
    }

    /// Goes as far along the update as brings a root nearer.
    fn descend(
        &self,
        problem: &mut Problem<T>,
        point: Point<T>,
        update: &NVectorRef<T>,
        length: f64,
    ) -> Attempt<Iterate<T>> {
        for share in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
            let mut y = (point.y + update * T::narrow(share)).eval()?;
            problem.signs.enforce(&mut y)?;
            let next = match self.evaluate(problem, y) {
                Err(Setback::Refused) => continue,
                next => next?,
            };
            let norm =
                problem.equations.space.norm(Norm::MeanSquare, &next.residual * point.weights)?;
            let gain = 1.0 - 0.25 * share;
            if !norm.is_finite() {
                continue;
            }
            if length <= 1.0 || norm <= gain * point.residual {
                return Ok(next);
            }
            // Badly scaled rows, or rounding, can hide progress that the next update would show.
            match Self::update(problem, Point { residual: norm, ..point }, &next.residual) {
                Ok((_, next_length)) if next_length <= gain * length => return Ok(next),
                Err(Setback::Fatal(error)) => return Err(error.into()),
                _ => {}
            }
        }
        Err(Setback::Newton)
    }
}
