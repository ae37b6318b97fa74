//! The constraints of a DAE: their scales, and a state that satisfies them.

use warpvec::{NVector, NVectorRef, Real};

use super::roots::Search;
use crate::equations::{Masses, Term};
use crate::error::{Attempt, Reason, Result, Setback, SolveError, insist};
use crate::linear::{Point, Rows};
use crate::problem::Problem;
use crate::space::{Frozen, Norm};
use crate::time::Instant;

/// The random vectors whose products with the Jacobian give the sizes of its rows.
const SAMPLES: u64 = 3;

/// About one over the size of each constraint's row of the Jacobian, and 0 in the other rows. With
/// them, the units in which constraints are written do not matter.
#[derive(Clone)]
pub(crate) struct Scales<T: Real>(Frozen<T>);

impl<T: Real> Scales<T> {
    pub fn rows(&self, masses: &Masses<T>, gamma: f64) -> Result<Rows<T>> {
        let factors = (&*self.0 + &masses.inverse * T::narrow(gamma)).eval()?;
        Ok(Rows::Dae { gamma, diagonal: masses.present.clone(), factors })
    }

    fn at(problem: &mut Problem<T>, time: Instant, y: &NVectorRef<T>) -> Attempt<Self> {
        let (weights, Problem { equations, linear, .. }) =
            (&problem.weights(time, y)?, &mut *problem);
        let size = equations.space.norm(Norm::MeanSquare, y * weights)?;
        let rate = &equations.evaluate(Term::Main, time, y)?;
        let point = Point { time, y, rate, rows: &Rows::Steady, weights, size, residual: 0.0 };
        let mut sizes = equations.space.zeros()?;
        for seed in 0..SAMPLES {
            // Each component moves in proportion to its tolerance, so that none is lost in rounding.
            let sample = (&equations.space.noise(seed)? / weights).eval()?;
            sizes.add_expr((&linear.multiply(equations, point, &sample)? * weights).abs())?;
        }
        let sizes = sizes.expr().greater(T::zero()).select(&sizes, T::one());
        Ok(Self((masses(problem).absent() / sizes).eval()?.into()))
    }
}

/// Solves a DAE's constraints for the components without mass, from their values in `guess`.
pub(crate) fn make_consistent<T: Real>(
    problem: &mut Problem<T>,
    time: Instant,
    guess: &NVectorRef<T>,
) -> Result<(NVector<T>, Scales<T>)> {
    let solved = insist(|| {
        let scales = Scales::at(problem, time, guess)?;
        let rows = &scales.rows(masses(problem), 0.0)?;
        Ok((Search { time, guess, rows }.find_root(problem)?, scales))
    });
    solved.map_err(|setback| match setback {
        Setback::Linear | Setback::Newton => {
            let message = "the constraints could not be solved: each component without mass must \
                           be determined by them, and its guess must be near enough";
            SolveError::gave_up(Reason::Convergence, time.rounded, message)
        }
        setback => setback.into_error(time.rounded),
    })
}

fn masses<'p, T: Real>(problem: &'p Problem<T>) -> &'p Masses<T> {
    problem.equations.masses.as_ref().expect("only a DAE has constraints")
}
