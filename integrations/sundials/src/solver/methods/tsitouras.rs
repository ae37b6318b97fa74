//! Tsitouras' explicit 5(4) Runge-Kutta pair, with its interpolant of order 4.
//!
//! A step has one reduction, and its stages are dropped before that, so the queue can run it as one
//! program that stores only the new state and its rate.

#![allow(clippy::excessive_precision, reason = "SUNDIALS may be built for f32")]

use super::first_step::{self, Accuracy};
use super::{Goal, Method, Run, Step};
use crate::Real;
use crate::solver::error::{Attempt, Result, Setback};
use crate::solver::model::Term;
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, SolveError, Vector};

const STAGES: usize = 7;

/// Each stage after the first: its time, and the weights of the earlier ones. The last is at the
/// new state, and is the next step's first.
const TABLEAU: [(Real, &[Real]); STAGES - 1] = [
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
const ERROR: [Real; STAGES] = [
    0.001780011052225777,
    0.0008164344596567469,
    -0.007880878010261995,
    0.1447110071732629,
    -0.5823571654525552,
    0.45808210592918697,
    -1.0 / 66.0,
];

/// The stages' weights at the share `s` of a step.
fn interpolation_weights(s: Real) -> [Real; STAGES] {
    let square = s * s;
    [
        -1.0530884977290216
            * s
            * (s - 1.3299890189751412)
            * (square - 1.4364028541716351 * s + 0.7139816917074209),
        0.1017 * square * (square - 2.1966568338249754 * s + 1.2949852507374631),
        2.490627285651253 * square * (square - 2.3853564547206165 * s + 1.5780346820809248),
        -16.548102889244902 * square * (s - 1.2171292729553325) * (s - 0.6162040603780009),
        47.37952196281928 * square * (s - 1.2030712083723627) * (s - 0.6580472926535474),
        -34.87065786149661 * square * (s - 1.2) * (s - 2.0 / 3.0),
        2.5 * square * (s - 1.0) * (s - 0.6),
    ]
}

const SAFETY: Real = 0.9;
const MAX_GROWTH: Real = 10.0;
/// The first step's length is a guess, and may be far too short.
const MAX_FIRST_GROWTH: Real = 100.0;
const MAX_SHRINKING: Real = 0.1;
/// A step may be this much longer than planned, if it then reaches the end.
const STRETCH: Real = 1.1;
const MAX_REJECTIONS: u32 = 60;
/// How often a closure may refuse one step, and what each refusal leaves of it. Both are CVODE's.
const MAX_RETRIES: u32 = 10;
const RETRY_SHRINKING: Real = 0.25;

pub(in crate::solver) struct Tsitouras;

impl Method for Tsitouras {
    fn name(&self) -> &'static str {
        "non-stiff"
    }

    fn is_implicit(&self) -> bool {
        false
    }

    fn start(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Box<dyn Run>> {
        let rate = first_step::initial_rate(problem, now, y)?;
        let accuracy = Accuracy { order: 4, allowance: 20.0 };
        let length = first_step::estimate(problem, now, (y, &rate), goal, accuracy)?;
        Ok(Box::new(Steps { rate, length, last_error: None, last: None }))
    }
}

struct Steps {
    /// The right-hand side at the state.
    rate: Owned,
    /// The length that the next step should have.
    length: Real,
    last_error: Option<Real>,
    last: Option<LastStep>,
}

/// What the interpolant is made from.
struct LastStep {
    start: Instant,
    h: Real,
    y: Owned,
    first_rate: Owned,
    /// The rates between the first and the last. If they were not kept, they are computed again.
    inner_rates: Vec<Owned>,
}

/// `y + h Σ weightⱼ rateⱼ`
fn advance<'v>(
    problem: &Problem,
    y: &'v Vector,
    h: Real,
    weights: &[Real],
    rates: impl IntoIterator<Item = &'v Owned>,
) -> Result<Owned> {
    let mut c = [1.0; STAGES + 1];
    c.iter_mut().zip(weights).for_each(|(c, weight)| *c = h * weight);
    // The state comes last, so that the small terms are rounded to its size only once.
    let vectors = rates.into_iter().map(|rate| &**rate).chain([y]);
    problem.model.space.combine(&c[..=weights.len()], vectors)
}

fn inner_rates(
    problem: &mut Problem,
    start: Instant,
    h: Real,
    (y, first_rate): (&Vector, &Owned),
) -> Attempt<Vec<Owned>> {
    let mut rates = Vec::with_capacity(STAGES - 2);
    for (share, weights) in &TABLEAU[..STAGES - 2] {
        let stage = advance(problem, y, h, weights, [first_rate].into_iter().chain(&rates))?;
        rates.push(problem.model.evaluate(Term::Main, start.plus(share * h), &stage)?);
        problem.model.space.recycle([stage]);
    }
    Ok(rates)
}

struct Trial {
    state: Owned,
    rate: Owned,
    inner_rates: Vec<Owned>,
    error: Real,
}

impl Steps {
    fn attempt(
        &self,
        problem: &mut Problem,
        (now, end): (Instant, Instant),
        y: &Vector,
        keeps_rates: bool,
    ) -> Attempt<Trial> {
        let h = end.since(now);
        let mut inner_rates = inner_rates(problem, now, h, (y, &self.rate))?;
        let rates = || [&self.rate].into_iter().chain(&inner_rates);
        let mut state = advance(problem, y, h, TABLEAU[STAGES - 2].1, rates())?;
        let repair = problem.control.enforce_signs(&mut state)?;
        let rate = problem.model.evaluate(Term::Main, end, &state)?;

        let Problem { model, control, .. } = problem;
        // The state's own rounding counts too. It also makes the error NaN if the state overflowed.
        let mut c = [Real::EPSILON; STAGES + 1];
        c.iter_mut().zip(ERROR).for_each(|(c, weight)| *c = h * weight);
        let mut error = model.space.combine(&c, rates().chain([&rate, &state]))?;
        if let Some(repair) = repair {
            error = (error.expr().abs() + repair.expr().abs()).eval()?;
        }
        let size = y.expr().abs().maximum(state.expr().abs());
        let scaled = model.space.make(|scaled| scaled.assign(&error / control.tolerance(size)))?;
        model.space.recycle([error]);
        if !keeps_rates {
            model.space.recycle(inner_rates.drain(..));
        }
        let norm = control.norm_of_scaled(&model.space, &scaled)?;
        model.space.recycle([scaled]);
        match norm {
            error if error.is_nan() => Err(Setback::NotFinite),
            error => Ok(Trial { state, rate, inner_rates, error }),
        }
    }

    /// Where the next try ends. Two steps that remain are made equal.
    fn plan(&self, now: Instant, goal: Goal) -> Instant {
        let limit = goal.limit(now);
        match limit.since(now) {
            way if way.abs() <= STRETCH * self.length => limit,
            way if way.abs() < 2.0 * self.length && limit == goal.end => now.plus(0.5 * way),
            way => now.plus(self.length.copysign(way)),
        }
    }

    /// The factor for the next length. The last error has a small say, which keeps the length
    /// steady where stability sets it.
    fn growth(&self, error: Real) -> Real {
        match self.last_error {
            Some(last) => (SAFETY * error.powf(-0.17) * last.max(1e-4).powf(0.04)).min(MAX_GROWTH),
            None => (SAFETY * error.powf(-0.2)).min(MAX_FIRST_GROWTH),
        }
    }
}

impl Run for Steps {
    fn step(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Step> {
        if let Some(LastStep { y, first_rate, inner_rates, .. }) = self.last.take() {
            problem.model.space.recycle([y, first_rate].into_iter().chain(inner_rates));
        }
        let (mut rejections, mut retries) = (0, 0);
        loop {
            let end = self.plan(now, goal);
            let h = end.since(now);
            let is_wanted = |wanted| end.since(wanted) * h.signum() >= 0.0;
            let attempt = self.attempt(problem, (now, end), y, goal.wanted.is_some_and(is_wanted));
            let (setback, shrinking) = match attempt {
                Ok(Trial { state, rate, inner_rates, error }) if error <= 1.0 => {
                    let growth = self.growth(error);
                    let length = h.abs() * if rejections > 0 { growth.min(1.0) } else { growth };
                    // A step that an output time cut short says little about the next.
                    if h.abs() >= 0.5 * self.length || (length > self.length || error > 0.5) {
                        (self.length, self.last_error) = (length, Some(error));
                    }
                    let first_rate = std::mem::replace(&mut self.rate, rate);
                    let y = problem.model.space.make(|copy| copy.copy_from(y))?;
                    self.last = Some(LastStep { start: now, h, y, first_rate, inner_rates });
                    return Ok(Step { end, state, ends_run: false });
                }
                Ok(Trial { error, .. }) => {
                    (Setback::Inaccurate, (SAFETY * error.powf(-0.2)).max(MAX_SHRINKING))
                }
                Err(Setback::Fatal(error)) => return Err(error),
                Err(setback) => (setback, RETRY_SHRINKING),
            };
            match setback {
                Setback::Refused => retries += 1,
                _ => problem.model.statistics.error_test_failures += 1,
            }
            (self.length, rejections) = (h.abs() * shrinking, rejections + 1);
            if retries > MAX_RETRIES || rejections > MAX_REJECTIONS {
                // The tolerances may have changed since the start, and be the cause.
                first_step::measure(problem, now, y, &self.rate)?;
                return Err(setback.into_error(now.rounded));
            }
            if now.plus(self.length) == now {
                return Err(SolveError::Stalled { time: now.rounded });
            }
        }
    }

    fn interpolate(&mut self, problem: &mut Problem, time: Instant) -> Result<Owned> {
        let last = self.last.as_mut().expect("a solver keeps only a run that has taken a step");
        if last.inner_rates.is_empty() {
            last.inner_rates =
                inner_rates(problem, last.start, last.h, (&last.y, &last.first_rate))
                    .map_err(|setback| setback.into_error(time.rounded))?;
        }
        let weights = interpolation_weights(time.since(last.start) / last.h);
        let rates = [&last.first_rate].into_iter().chain(&last.inner_rates).chain([&self.rate]);
        advance(problem, &last.y, last.h, &weights, rates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `Σ weightⱼ timeⱼ^power`
    fn moment(weights: &[Real], power: i32) -> Real {
        let times = [0.0].into_iter().chain(TABLEAU.map(|(time, _)| time));
        weights.iter().zip(times).map(|(weight, time): (_, Real)| weight * time.powi(power)).sum()
    }

    #[test]
    fn the_weights_integrate_polynomials() {
        let assert_near = |a: Real, b: Real| assert!((a - b).abs() < 500.0 * Real::EPSILON);
        for (time, weights) in TABLEAU {
            assert_near(moment(weights, 0), time);
        }
        for power in 0..4 {
            assert_near(moment(&ERROR, power), 0.0);
            for share in [0.0, 0.3, 0.75, 1.0] {
                let integral = Real::powi(share, power + 1) / (power + 1) as Real;
                assert_near(moment(&interpolation_weights(share), power), integral);
            }
        }
        assert_near(moment(TABLEAU[STAGES - 2].1, 4), 0.2);
    }
}
