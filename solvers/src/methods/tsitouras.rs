//! Tsitouras' explicit 5(4) Runge-Kutta pair, with its interpolant of order 4.
//!
//! A step has one reduction, and its stages are dropped before that, so the queue can run it as one
//! program that stores only the new state and its rate.

use std::sync::Arc;

use warpvec::{NVector, NVectorRef, Real};

use super::{Request, Trial};
use crate::control::Errors;
use crate::equations::{Equations, Term};
use crate::error::{Attempt, Result, Setback};
use crate::problem::Problem;
use crate::space::{Frozen, Gauge, Space, epsilon};
use crate::time::Instant;

const STAGES: usize = 7;

/// Each stage after the first: its time, and the weights of the earlier ones. The last is at the
/// new state, and is the next step's first.
const TABLEAU: [(f64, &[f64]); STAGES - 1] = [
    (0.161, &[0.161]),
    (0.327, &[-0.008480655492356989, 0.335480655492357]),
    (0.9, &[2.8971530571054935, -6.359448489975075, 4.3622954328695815]),
    (
        0.9800255409045097,
        &[5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
    ),
    (
        1.0,
        &[
            5.86145544294642,
            -12.92096931784711,
            8.159367898576159,
            -0.071584973281401,
            -0.028269050394068383,
        ],
    ),
    (
        1.0,
        &[
            0.09646076681806523,
            0.01,
            0.4798896504144996,
            1.379008574103742,
            -3.290069515436081,
            2.324710524099774,
        ],
    ),
];

/// The weights of order 5, less those of order 4.
const ERROR: [f64; STAGES] = [
    0.001780011052225777,
    0.0008164344596567469,
    -0.007880878010261995,
    0.1447110071732629,
    -0.5823571654525552,
    0.45808210592918697,
    -1.0 / 66.0,
];

/// The stages' weights at the share `s` of a step.
fn interpolation_weights(s: f64) -> [f64; STAGES] {
    let square = s * s;
    [
        -1.0530884977290216
            * s
            * (s - 1.329989018975141)
            * (square - 1.4364028541716351 * s + 0.7139816917074209),
        0.1017 * square * (square - 2.1966568338249754 * s + 1.294985250737463),
        2.490627285651253 * square * (square - 2.3853564547206165 * s + 1.5780346820809248),
        -16.548102889244902 * square * (s - 1.2171292729553325) * (s - 0.6162040603780009),
        47.37952196281928 * square * (s - 1.2030712083723627) * (s - 0.6580472926535474),
        -34.87065786149661 * square * (s - 1.2) * (s - 2.0 / 3.0),
        2.5 * square * (s - 1.0) * (s - 0.6),
    ]
}

#[derive(Clone)]
pub(crate) struct Tsitouras<T: Real> {
    /// The right-hand side at the state.
    rate: Frozen<T>,
    last: Option<LastStep<T>>,
}

/// What the interpolant is made from.
#[derive(Clone)]
struct LastStep<T: Real> {
    start: Instant,
    h: f64,
    y: Frozen<T>,
    first_rate: Frozen<T>,
    /// The rates between the first and the last. If they were not kept, they are computed again.
    inner_rates: Option<Arc<Vec<NVector<T>>>>,
}

impl<T: Real> Tsitouras<T> {
    pub fn new(rate: NVector<T>) -> Self {
        Self { rate: rate.into(), last: None }
    }

    pub fn attempt(
        &self,
        problem: &mut Problem<T>,
        request: &Request<T>,
    ) -> Attempt<(Trial<T>, Self)> {
        let &Request { start, y, end, .. } = request;
        let (h, Problem { equations, tolerances, signs, .. }) = (end.since(start), problem);
        let inner_rates = inner_rates(equations, start, h, (y, &self.rate))?;
        let rates = || [&*self.rate].into_iter().chain(&inner_rates);
        let state = advance(&equations.space, y, h, TABLEAU[STAGES - 2].1, rates())?;
        let rate = equations.evaluate(Term::Main, end, &state)?;

        // The state's own rounding counts too. It also makes the error NaN if the state overflowed.
        let (mut c, space) = ([epsilon::<T>(); STAGES + 1], &equations.space);
        c.iter_mut().zip(ERROR).for_each(|(c, weight)| *c = h * weight);
        let error = space.combine(&c, rates().chain([&rate, &state]))?;
        let inner_rates = match request.will_be_interpolated {
            true => Some(Arc::new(inner_rates)),
            false => {
                space.recycle(inner_rates);
                None
            }
        };
        let scaled = &error / tolerances.allowed(y.expr().abs().maximum(state.expr().abs()));
        // Only this vector is stored for the norms, so its signs say which components are in doubt.
        let (doubts, mut marked) = (signs.doubts(tolerances, (y, &state)), space.scratch()?);
        let is_marked = doubts.is_some();
        marked.assign(match doubts {
            Some(doubts) => scaled.abs() * doubts.select(-T::one(), T::one()),
            None => scaled,
        })?;
        space.recycle([error]);
        let doubted = is_marked.then(|| (Gauge::Depth, marked.expr()));
        let [norm, doubted] = space.norms([tolerances.norm.of(marked.expr()), doubted])?;
        space.recycle([marked]);
        let shortfall = if doubted > 0.0 { f64::INFINITY } else { 0.0 };
        if norm.is_nan() {
            return Err(Setback::NotFinite);
        }
        let last = LastStep { start, h, y: y.clone(), first_rate: self.rate.clone(), inner_rates };
        let trial = Trial { state, errors: Errors::of_one_order(norm), shortfall };
        Ok((trial, Self { rate: rate.into(), last: Some(last) }))
    }

    /// Takes note that the last step's state was changed to `state`.
    pub fn amend(
        &mut self,
        problem: &mut Problem<T>,
        end: Instant,
        state: &NVectorRef<T>,
    ) -> Attempt<()> {
        self.rate = problem.equations.evaluate(Term::Main, end, state)?.into();
        Ok(())
    }

    pub fn forget_last_step(&mut self, space: &Space<T>) {
        if let Some(LastStep { y, first_rate, inner_rates, .. }) = self.last.take() {
            let inner_rates = inner_rates.and_then(Arc::into_inner).into_iter().flatten();
            space.recycle(
                [y, first_rate].into_iter().filter_map(Arc::into_inner).chain(inner_rates),
            );
        }
    }

    pub fn interpolate(
        &mut self,
        equations: &mut Equations<T>,
        time: Instant,
    ) -> Attempt<NVector<T>> {
        let last = self.last.as_mut().expect("a solver keeps only a run that has taken a step");
        let inner_rates = match &mut last.inner_rates {
            Some(kept) => kept,
            none => none.insert(Arc::new(inner_rates(
                equations,
                last.start,
                last.h,
                (&last.y, &last.first_rate),
            )?)),
        };
        let weights = interpolation_weights(time.since(last.start) / last.h);
        let rates = [&*last.first_rate].into_iter().chain(&**inner_rates).chain([&*self.rate]);
        Ok(advance(&equations.space, &last.y, last.h, &weights, rates)?)
    }
}

/// `y + h Σ weightⱼ rateⱼ`
fn advance<'v, T: Real>(
    space: &Space<T>,
    y: &'v NVector<T>,
    h: f64,
    weights: &[f64],
    rates: impl Iterator<Item = &'v NVector<T>>,
) -> Result<NVector<T>> {
    let mut c = [1.0; STAGES + 1];
    c.iter_mut().zip(weights).for_each(|(c, weight)| *c = h * weight);
    // The state comes last, so that the small terms are rounded to its size only once.
    space.combine(&c[..=weights.len()], rates.chain([y]))
}

fn inner_rates<T: Real>(
    equations: &mut Equations<T>,
    start: Instant,
    h: f64,
    (y, first_rate): (&NVector<T>, &NVector<T>),
) -> Attempt<Vec<NVector<T>>> {
    let mut rates = Vec::with_capacity(STAGES - 2);
    for (share, weights) in &TABLEAU[..STAGES - 2] {
        let stage =
            advance(&equations.space, y, h, weights, [first_rate].into_iter().chain(&rates))?;
        rates.push(equations.evaluate(Term::Main, start.plus(share * h), &stage)?);
        equations.space.recycle([stage]);
    }
    Ok(rates)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `Σ weightⱼ timeⱼ^power`
    fn moment(weights: &[f64], power: i32) -> f64 {
        let times = [0.0].into_iter().chain(TABLEAU.map(|(time, _)| time));
        weights.iter().zip(times).map(|(weight, time): (_, f64)| weight * time.powi(power)).sum()
    }

    #[test]
    fn the_weights_integrate_polynomials() {
        let assert_near = |a: f64, b: f64| assert!((a - b).abs() < 500.0 * f64::EPSILON);
        for (time, weights) in TABLEAU {
            assert_near(moment(weights, 0), time);
        }
        for power in 0..4 {
            assert_near(moment(&ERROR, power), 0.0);
            for share in [0.0, 0.3, 0.75, 1.0] {
                let integral = f64::powi(share, power + 1) / (power + 1) as f64;
                assert_near(moment(&interpolation_weights(share), power), integral);
            }
        }
        assert_near(moment(TABLEAU[STAGES - 2].1, 4), 0.2);
    }
}
