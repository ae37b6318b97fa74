//! Newton's method for the implicit equation of a step.

use warpvec::{Expr, NVector, NVectorRef, Real};

use super::convergence::{self, Experience, FALL, MAX_ITERATIONS, Observed, Verdict};
use super::relaxation::Sweep;
use crate::equations::Term;
use crate::error::{Attempt, Result, Setback, survive};
use crate::linear::{Point, Rows};
use crate::problem::Problem;
use crate::signs::new_deficit;
use crate::space::{Norm, epsilon, scatter};
use crate::time::Instant;

/// A component this many tolerances from zero may cross it in a trial state.
const NEAR_ZERO: f64 = 100.0;
/// A residual is rounding if it is at most this many times what rounding the state changes it by.
const ROUNDING_MARGIN: f64 = 10.0;

/// `diagonal (correction + offset) = factors f(time, start + increment + correction)`
#[derive(Clone, Copy)]
pub(crate) struct Equation<'e, T: Real> {
    pub time: Instant,
    pub rows: &'e Rows<T>,
    /// The state at the step's start, and what the predictor adds to it.
    pub start: &'e NVectorRef<T>,
    pub increment: &'e NVectorRef<T>,
    pub offset: &'e NVectorRef<T>,
    pub weights: &'e NVectorRef<T>,
    /// What other predictors fall short of this one. Their corrections' norms are taken too.
    pub others: [Option<&'e NVectorRef<T>>; 2],
    /// Whether closures are spared the components that have just crossed zero.
    pub is_mirrored: bool,
}

/// A correction, with what is known of it.
pub(crate) struct Corrected<T: Real> {
    pub correction: NVector<T>,
    pub state: NVector<T>,
    pub norm: f64,
    pub other_norms: [Option<f64>; 2],
    /// See [`crate::signs::Signs::shortfall`].
    pub shortfall: f64,
}

/// A term at one state.
pub(crate) struct Sampled<T: Real> {
    /// The state that the closure got, and what it gave.
    y: NVector<T>,
    rate: NVector<T>,
    /// The term, if that is not what the closure gave.
    continued: Option<NVector<T>>,
}

impl<T: Real> Sampled<T> {
    pub fn into_value(self) -> NVector<T> {
        self.continued.unwrap_or(self.rate)
    }
}

/// The equation at one correction.
struct Evaluated<T: Real> {
    /// The state that the closure got, and what it gave.
    y: NVector<T>,
    rate: NVector<T>,
    residual: NVector<T>,
}

/// Whether some component that is not negative lies so near zero that a trial state may cross it.
pub(crate) fn is_near_zero<T: Real>(
    problem: &Problem<T>,
    y: &NVectorRef<T>,
    weights: &NVectorRef<T>,
) -> Result<bool> {
    let is_near = (y * weights).less(T::narrow(NEAR_ZERO)) * y.expr().greater_or_equal(T::zero());
    Ok(problem.equations.space.norm(Norm::Largest, is_near)? > 0.0)
}

impl<T: Real> Equation<'_, T> {
    pub fn solve(
        &self,
        problem: &mut Problem<T>,
        experience: &mut Experience,
    ) -> Attempt<Corrected<T>> {
        experience.note_gamma(self.rows.gamma());
        let first = self.evaluate(problem, (self.start + self.increment).eval()?, None)?;
        let outcome = loop {
            if problem.linear.is_plain()
                && self.rows.bound_errors()
                && let Some(corrected) = self.relax(problem, experience, &first)?
            {
                return Ok(corrected);
            }
            if !problem.linear.is_direct(self.rows) {
                break self.iterate_with_gmres(problem, experience, first);
            }
            match self.iterate_directly(problem, experience, &first) {
                Err(Setback::Newton) => problem.linear.note_direct(false),
                outcome => break outcome.inspect(|_| problem.linear.note_direct(true)),
            }
        };
        if let Err(Setback::Newton | Setback::Linear) = outcome {
            problem.linear.differences.reach.take_next_turn();
        }
        outcome
    }

    /// Across zero, a mirrored term is continued by its reflection through its value at zero.
    pub fn term(&self, problem: &mut Problem<T>, term: Term, y: NVector<T>) -> Attempt<Sampled<T>> {
        let mut evaluate = |y: &NVector<T>| problem.equations.evaluate(term, self.time, y);
        if !self.is_mirrored {
            return evaluate(&y).map(|rate| Sampled { y, rate, continued: None });
        }
        let deficit = new_deficit(self.start, &y);
        let is_near = (deficit.clone() * self.weights).less(T::narrow(NEAR_ZERO));
        let deficit = (deficit * is_near).eval()?;
        let at_zero = (&y + &deficit).eval()?;
        let (rate, mirrored) = (evaluate(&at_zero)?, evaluate(&(&at_zero + &deficit).eval()?)?);
        let continued = (&rate + (&rate - &mirrored)).eval()?;
        Ok(Sampled { y: at_zero, rate, continued: Some(continued) })
    }

    /// Iterates with a matrix alone, at one call of the right-hand side and one wait each time.
    fn iterate_directly(
        &self,
        problem: &mut Problem<T>,
        experience: &mut Experience,
        first: &Evaluated<T>,
    ) -> Attempt<Corrected<T>> {
        let mut correction = problem.equations.space.zeros()?;
        let (mut later, mut largest, mut last_update) = (None, None, None);
        for iteration in 0..MAX_ITERATIONS {
            let (at, Problem { equations, linear, .. }) =
                (later.as_ref().unwrap_or(first), &mut *problem);
            let update =
                linear.solve_directly(equations, self.point(at), &at.residual, iteration)?;
            equations.statistics.newton_iterations += 1;
            correction.axpy(T::one(), &update)?;
            let state = self.state(&correction)?;
            let (corrected, observed) = self.measure(
                problem,
                (correction, state),
                &update,
                (&at.residual, largest.as_deref()),
            )?;
            // A first residual that is finite leaves only the matrix to blame.
            let corrected = match corrected {
                None if iteration > 0 || observed.residual.is_finite() => {
                    return Err(Setback::Newton);
                }
                corrected => corrected.ok_or(Setback::NotFinite)?,
            };
            let verdict = experience.judge_direct(iteration, Observed { last_update, ..observed });
            if self.concludes(problem, verdict, at, observed)? {
                return Ok(corrected);
            }
            (largest, last_update) = (Some(greater(largest, &at.residual)?), Some(observed.update));
            correction = corrected.correction;
            later = Some(self.evaluate(problem, corrected.state, Some(&correction))?);
        }
        Err(Setback::Newton)
    }

    /// Tries Chebyshev's iteration, if that promises to be quick. It takes no norm on the way, so its
    /// calls fuse like an explicit method's stages; the true residual at its end decides.
    fn relax(
        &self,
        problem: &mut Problem<T>,
        experience: &mut Experience,
        first: &Evaluated<T>,
    ) -> Attempt<Option<Corrected<T>>> {
        let (gamma, relaxation) = (self.rows.gamma(), &mut experience.relaxation);
        let Some(sweeps) = relaxation.plan(gamma).filter(|_| !self.is_mirrored) else {
            return Ok(None);
        };
        let (mut earlier, mut correction) =
            (problem.equations.space.zeros()?, problem.equations.space.zeros()?);
        let mut later = None::<Evaluated<T>>;
        for Sweep { momentum, damping } in sweeps {
            let residual = &later.as_ref().unwrap_or(first).residual;
            let next = problem.equations.space.combine(
                &[1.0 + momentum, -momentum, damping],
                [&correction, &earlier, residual],
            )?;
            earlier = std::mem::replace(&mut correction, next);
            problem.equations.statistics.krylov_iterations += 1;
            later =
                match survive(self.evaluate(problem, self.state(&correction)?, Some(&correction)))?
                {
                    Ok(at) => Some(at),
                    Err(_) => {
                        relaxation.note_outcome(f64::NAN, f64::NAN);
                        return Ok(None);
                    }
                };
        }
        problem.equations.statistics.newton_iterations += 1;
        let Evaluated { y, residual, .. } = later.expect("a plan has a sweep");
        drop(earlier);
        let (corrected, observed) =
            self.measure(problem, (correction, y), &first.residual, (&residual, None))?;
        let has_converged = relaxation.note_outcome(observed.update, observed.residual);
        Ok(corrected.filter(|_| has_converged))
    }

    /// Iterates with linear solves that are converged, and evaluates each result's true residual.
    fn iterate_with_gmres(
        &self,
        problem: &mut Problem<T>,
        experience: &mut Experience,
        mut at: Evaluated<T>,
    ) -> Attempt<Corrected<T>> {
        let mut correction = problem.equations.space.zeros()?;
        let (mut largest, mut last_update) = (None, None);
        for iteration in 0..MAX_ITERATIONS {
            let Problem { equations, linear, .. } = &mut *problem;
            let point = self.point(&at).measured(&equations.space, &at.residual)?;
            let target =
                experience.target(point.residual, self.rows.bound_errors(), iteration == 0);
            let update = linear.solve(equations, point, &at.residual, target)?;
            if linear.is_plain() {
                experience.relaxation.note_stretch(update.stretch, self.rows.gamma());
            }
            equations.statistics.newton_iterations += 1;
            correction.axpy(T::one(), &update.x)?;
            largest = Some(greater(largest, &at.residual)?);
            drop(at);
            let state = self.state(&correction)?;
            at = self.evaluate(problem, state.try_clone()?, Some(&correction))?;
            let (corrected, observed) = self.measure(
                problem,
                (correction, state),
                &update.x,
                (&at.residual, largest.as_deref()),
            )?;
            let corrected = corrected.ok_or(Setback::NotFinite)?;
            if problem.tolerances.norm == Norm::Largest {
                let total_len = problem.equations.space.total_len;
                experience.note_residual(
                    observed.residual,
                    target.residual.max(update.residual),
                    total_len,
                );
            }
            let verdict = convergence::judge_exact(Observed { last_update, ..observed });
            if self.concludes(problem, verdict, &at, observed)? {
                return Ok(corrected);
            }
            // Rough products may have made that update, and then it says nothing of the next.
            last_update = Some(observed.update).filter(|_| !update.is_rough);
            correction = corrected.correction;
        }
        Err(Setback::Newton)
    }

    fn state(&self, correction: &NVectorRef<T>) -> Result<NVector<T>> {
        Ok((self.increment + correction + self.start).eval()?)
    }

    fn evaluate(
        &self,
        problem: &mut Problem<T>,
        y: NVector<T>,
        correction: Option<&NVectorRef<T>>,
    ) -> Attempt<Evaluated<T>> {
        let Sampled { y, rate, continued } = self.term(problem, Term::Main, y)?;
        let change = correction.into_iter().fold(self.offset.expr(), |sum, term| sum + term);
        let residual = (-self.rows.apply(change, continued.as_ref().unwrap_or(&rate))).eval()?;
        Ok(Evaluated { y, rate, residual })
    }

    /// Its norms are yet to be [measured](Point::measured).
    fn point<'p>(&'p self, at: &'p Evaluated<T>) -> Point<'p, T> {
        let &Self { time, rows, weights, .. } = self;
        Point { time, y: &at.y, rate: &at.rate, rows, weights, size: 0.0, residual: 0.0 }
    }

    /// Takes all that a step needs to know of an iterate, with one wait. `largest` holds each
    /// component's largest earlier residual. There is no result if a norm is not finite.
    fn measure(
        &self,
        problem: &Problem<T>,
        (correction, state): (NVector<T>, NVector<T>),
        update: &NVectorRef<T>,
        (residual, largest): (&NVectorRef<T>, Option<&NVectorRef<T>>),
    ) -> Result<(Option<Corrected<T>>, Observed)> {
        let weighed = |x| problem.tolerances.norm.of(x * self.weights);
        let is_stuck = |largest| residual.expr().abs().greater(largest * T::narrow(FALL));
        let [lower, higher] = self.others.map(|other| weighed(&correction + other?));
        let norms = problem.equations.space.norms([
            weighed(residual.expr()),
            weighed(update.expr()),
            largest
                .and_then(|largest| Norm::Largest.of(is_stuck(largest) * residual * self.weights)),
            // The state's own rounding counts too. It also shows whether the state is finite.
            weighed(&correction + &state * T::narrow(epsilon::<T>())),
            lower,
            higher,
            problem.signs.shortfall(self.start, &state),
        ])?;
        let [residual, update, stuck, norm, lower, higher, shortfall] = norms;
        let stuck = stuck / problem.tolerances.dilution(&problem.equations.space);
        let bounds_error = self.rows.bound_errors();
        let corrected = Corrected {
            correction,
            state,
            norm,
            other_norms: [self.others[0].and(Some(lower)), self.others[1].and(Some(higher))],
            shortfall,
        };
        Ok((
            norms.iter().all(|norm| norm.is_finite()).then_some(corrected),
            Observed { residual, update, last_update: None, stuck, bounds_error },
        ))
    }

    /// Whether the iteration is done. One that has failed is a setback.
    fn concludes(
        &self,
        problem: &mut Problem<T>,
        verdict: Verdict,
        at: &Evaluated<T>,
        observed: Observed,
    ) -> Attempt<bool> {
        match verdict {
            Verdict::Converged => Ok(true),
            Verdict::Continue => Ok(false),
            Verdict::Doubtful
                if observed.stuck <= ROUNDING_MARGIN * self.rounding(problem, at)? =>
            {
                Ok(true)
            }
            Verdict::Doubtful | Verdict::Failed => Err(Setback::Newton),
        }
    }

    /// By how much the residual changes when the state does in its last digits.
    fn rounding(&self, problem: &mut Problem<T>, at: &Evaluated<T>) -> Attempt<f64> {
        // Neighbours move differently, or diffusion would not notice.
        let nudged = (&at.y + &at.y * scatter() * T::narrow(4.0 * epsilon::<T>())).eval()?;
        let change =
            (&problem.equations.evaluate(Term::Main, self.time, &nudged)? - &at.rate).eval()?;
        let change = self.rows.apply(&nudged - &at.y, &change) * self.weights;
        Ok(problem.equations.space.norm(Norm::Largest, change)?)
    }
}

/// The larger of `largest`, if there is one, and the size of `x`.
fn greater<T: Real>(largest: Option<NVector<T>>, x: &NVectorRef<T>) -> Result<NVector<T>> {
    Ok(largest.iter().fold(x.expr().abs(), Expr::maximum).eval()?)
}
