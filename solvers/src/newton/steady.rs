//! States at which the right-hand side is zero.

use warpvec::{NVector, NVectorRef, Real};

use super::roots::Search;
use crate::equations::Term;
use crate::error::{Attempt, Reason, Result, Setback, SolveError, insist};
use crate::linear::Rows;
use crate::problem::Problem;

use crate::time::Instant;

/// Two results of Newton's method that are this many tolerances apart are different roots.
const APART: f64 = 3.0;

/// A root near `guess`. It is refused unless it is isolated: where the equations conserve something,
/// each value of that has a root, and Newton's method ends on any of them.
pub(crate) fn find_steady_state<T: Real>(
    problem: &mut Problem<T>,
    time: Instant,
    guess: &NVectorRef<T>,
) -> Result<NVector<T>> {
    let outcome = insist(|| {
        let root = Search { time, guess, rows: &Rows::Steady }.find_root(problem)?;
        let is_kept =
            distance(problem, time, &root, guess)? <= 1.0 || is_isolated(problem, time, &root)?;
        Ok(is_kept.then_some(root))
    });
    let message = match outcome {
        Ok(Some(root)) => return Ok(root),
        Ok(None) => {
            "the steady states are not isolated, as when the equations conserve something: in place \
             of this call, advance in time until the state has settled, or write the conserved quantity in place of one \
             equation"
        }
        Err(Setback::Linear | Setback::Newton) => {
            "no steady state was found: if there is one, advance in time to get nearer to it; if the \
             equations conserve something, take the state that advancing settles on, or write the \
             conserved quantity in place of one equation"
        }
        Err(setback) => return Err(setback.into_error(time.rounded)),
    };
    Err(SolveError::gave_up(Reason::Convergence, time.rounded, message))
}

/// Whether Newton's method comes back to the root from a state beside it.
fn is_isolated<T: Real>(
    problem: &mut Problem<T>,
    time: Instant,
    root: &NVectorRef<T>,
) -> Attempt<bool> {
    // Far enough to tell, and not so far as to reach another isolated root. Away from zero, which a
    // closure may not let a component cross.
    let tolerances = (0.01 / problem.tolerances.relative).clamp(30.0, 1000.0);
    let sizes = &problem.equations.space.noise(0)?;
    let shift = (sizes + T::narrow(1.1))
        * problem.tolerances.allowed(root.expr().abs())
        * T::narrow(tolerances);
    let shift = root.expr().less(T::zero()).select(-shift.clone(), shift).eval()?;
    let rate = problem.equations.evaluate(Term::Main, time, &(root + &shift).eval()?)?;
    // Components that the closure does not write are parameters.
    let mut guess = rate.expr().equal(T::zero()).select(root, root + &shift).eval()?;
    problem.signs.enforce(&mut guess)?;
    match (Search { time, guess: &guess, rows: &Rows::Steady }).find_root(problem) {
        Ok(other) => Ok(distance(problem, time, root, &other)? <= APART),
        Err(Setback::Linear | Setback::Newton) => Ok(false),
        Err(setback) => Err(setback),
    }
}

/// In the tolerances of `root`.
fn distance<T: Real>(
    problem: &Problem<T>,
    time: Instant,
    root: &NVectorRef<T>,
    other: &NVectorRef<T>,
) -> Result<f64> {
    problem
        .equations
        .space
        .norm(problem.tolerances.norm, (other - root) * &problem.weights(time, root)?)
}
