//! Backward differentiation formulas of order 1 to 5, for steps of any lengths.
//!
//! The polynomial through the latest states predicts the next. A correction then makes the polynomial
//! through that one satisfy the equations there. An explicit term is taken at a prediction of one
//! degree less, which keeps the order, and is stable for far longer steps than the full one.

use warpvec::{NVector, NVectorRef, Real};

use super::history::{MAX_ORDER, Nodes, Weights};
use super::{Request, Trial};
use crate::control::Errors;
use crate::equations::Term;
use crate::error::{Attempt, Result, Setback};
use crate::linear::Rows;
use crate::newton::{Corrected, Equation, Experience, Scales, is_near_zero};
use crate::problem::Problem;
use crate::space::{Frozen, Space, epsilon};
use crate::time::Instant;

/// A state has settled if a step of order 1 changes it by no more than this share of its tolerances.
const SETTLED: f64 = 0.003;
/// While its steps grow, a settled state is rounded to so many units in its last place.
const COARSENING: f64 = 64.0;

#[derive(Clone)]
pub(crate) struct Bdf<T: Real> {
    /// The signed length of each of the latest steps, and the state's slope over it; the latest first.
    steps: Vec<(f64, Frozen<T>)>,
    /// Where the last step ended, and its order.
    last: Option<(Instant, usize)>,
    is_settled: bool,
    /// Those of a DAE.
    scales: Option<Scales<T>>,
    experience: Experience,
}

impl<T: Real> Bdf<T> {
    pub fn new(rate: NVector<T>, scales: Option<Scales<T>>) -> Self {
        Self {
            steps: vec![(0.0, rate.into())],
            last: None,
            is_settled: false,
            scales,
            experience: Experience::default(),
        }
    }

    pub fn attempt(
        &self,
        problem: &mut Problem<T>,
        request: &Request<T>,
    ) -> Attempt<(Trial<T>, Self)> {
        let (&Request { start, y, end, order, .. }, space) = (request, &problem.equations.space);
        // The step is the unit of time, so that nothing overflows at any scale.
        let h = end.since(start);
        let nodes = self.nodes(h);
        let share = 1.0 / (0..order).map(|back| nodes.lead(1.0, back).recip()).sum::<f64>();
        // Rounding noise that is extrapolated never comes to rest, and leaks what the equations conserve.
        let degree = if self.is_settled && order == 1 { 0 } else { order };
        let [value, derivative] = nodes.polynomial(degree, 1.0);
        let (increment, offset) =
            (self.sum(space, h, value)?, self.sum(space, h * share, derivative)?);
        let other = |degree: usize| {
            let [other, _] = nodes.polynomial(degree, 1.0);
            self.sum(space, h, std::array::from_fn(|slope| value[slope] - other[slope]))
        };
        let is_split = problem.equations.explicit.is_some();
        let lower = (request.weighs_orders || is_split).then(|| other(order - 1)).transpose()?;
        let lowest = (is_split && order > 1).then(|| other(order - 2)).transpose()?;
        let higher = (request.weighs_orders && order < self.steps.len())
            .then(|| other(order + 1))
            .transpose()?;

        let size = y.expr().abs().maximum((&**y + &increment).abs());
        let weights = problem.tolerances.weights(space, start.rounded, size)?;
        let rows = match self.scales.as_ref().zip(problem.equations.masses.as_ref()) {
            Some((scales, masses)) => scales.rows(masses, h * share)?,
            None => Rows::Ode { gamma: h * share },
        };
        let equation = Equation {
            time: end,
            rows: &rows,
            start: y,
            increment: &increment,
            offset: &offset,
            weights: &weights,
            others: [lower.as_deref(), higher.as_deref()],
            is_mirrored: false,
        };
        let mut experience = self.experience;
        let outcome = match correct(problem, equation, (h, lowest.as_deref()), &mut experience) {
            // No shorter step keeps a prediction from crossing zero once the state has all but reached it.
            Err(Setback::Refused | Setback::NotFinite) if is_near_zero(problem, y, &weights)? => {
                correct(
                    problem,
                    Equation { is_mirrored: true, ..equation },
                    (h, lowest.as_deref()),
                    &mut experience,
                )
            }
            outcome => outcome,
        };
        if let Err(Setback::Refused | Setback::NotFinite | Setback::Linear | Setback::Newton) =
            outcome
        {
            problem.equations.statistics.newton_failures += 1;
        }
        let (corrected, splitting) = outcome?;

        let errors = errors(&nodes, order, &corrected, splitting);
        let is_settled =
            order == 1 && corrected.other_norms[0].is_some_and(|change| change <= SETTLED);
        let Corrected { mut state, shortfall, .. } = corrected;
        let can_coarsen = COARSENING * epsilon::<T>() < 0.1 * problem.tolerances.relative;
        if is_settled && can_coarsen && h / self.steps[0].0 >= 2.0 {
            state = coarsened(&state, y)?;
        }
        // From the states as they were rounded, so that one which has settled is exactly at rest.
        let steps = self.steps_after(request, h, (&state - &**y).eval()?)?;
        let next = Self {
            steps,
            last: Some((end, order)),
            is_settled,
            scales: self.scales.clone(),
            experience,
        };
        Ok((Trial { state, errors, shortfall }, next))
    }

    /// Takes note that this was added to the last step's state.
    pub fn amend(&mut self, addend: &NVectorRef<T>) -> Result<()> {
        let (length, slope) = &mut self.steps[0];
        *slope = (&**slope + addend * T::narrow(1.0 / *length)).eval()?.into();
        Ok(())
    }

    /// `y` is the last step's state.
    pub fn interpolate(
        &self,
        space: &Space<T>,
        y: &NVectorRef<T>,
        time: Instant,
    ) -> Result<NVector<T>> {
        let (end, order) = self.last.expect("a solver keeps only a run that has taken a step");
        let h = self.steps[0].0;
        let [value, _] = self.nodes(h).polynomial(order, time.since(end) / h);
        Ok((&self.sum(space, h, value)? + y).eval()?)
    }

    fn nodes(&self, unit: f64) -> Nodes {
        Nodes::new(self.steps.iter().map(|(length, _)| length / unit))
    }

    /// `factor Σ weightⱼ slopeⱼ`
    fn sum(&self, space: &Space<T>, factor: f64, weights: Weights) -> Result<NVector<T>> {
        let count = weights.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1);
        let slopes = self.steps[..count].iter().map(|(_, slope)| &**slope);
        space.combine(&weights.map(|weight| factor * weight)[..count], slopes)
    }

    /// The history after a step of `h` that changed the state by `change`.
    fn steps_after(
        &self,
        request: &Request<T>,
        h: f64,
        change: NVector<T>,
    ) -> Result<Vec<(f64, Frozen<T>)>> {
        let (mut length, mut change) = (h, change);
        // Two states that all but coincide would make a poor polynomial, so one replaces the other.
        let (merged, kept) = self.steps.split_at(usize::from(request.is_sliver));
        for (earlier, slope) in merged {
            change.axpy(T::narrow(*earlier), slope)?;
            length += earlier;
        }
        change.scale(T::narrow(1.0 / length))?;
        let steps = [(length, change.into())].into_iter().chain(kept.iter().cloned());
        Ok(steps.take(MAX_ORDER.min(request.order + 1)).collect())
    }
}

/// `state` without its last bits, where it differs from `before`. Neighbours that differ only by
/// rounding then agree, and their rates are exactly zero. Otherwise the rates' own rounding would add
/// up over a long time, in whatever the equations conserve.
fn coarsened<T: Real>(state: &NVectorRef<T>, before: &NVectorRef<T>) -> Result<NVector<T>> {
    // Veltkamp's splitting.
    let large = (state * T::narrow(COARSENING + 1.0)).eval()?;
    let is_kept = state.expr().equal(before) + large.expr().abs().greater(T::max_value());
    Ok(is_kept.select(state, &large - (&large - state)).eval()?)
}

/// What comes of taking an explicit term at a prediction.
#[derive(Clone, Copy, Default)]
struct Splitting {
    error: f64,
    /// The correction of the predictor that the order below would take it at.
    lowest: f64,
}

/// Solves the equation of a step of `h`. `lowest` is what the predictor of two degrees less falls
/// short by.
fn correct<T: Real>(
    problem: &mut Problem<T>,
    equation: Equation<T>,
    (h, lowest): (f64, Option<&NVectorRef<T>>),
    experience: &mut Experience,
) -> Attempt<(Corrected<T>, Splitting)> {
    let Some(lower) = equation.others[0].filter(|_| problem.equations.explicit.is_some()) else {
        return Ok((equation.solve(problem, experience)?, Splitting::default()));
    };
    let explicit = |problem: &mut Problem<T>, y| -> Attempt<_> {
        Ok(equation.term(problem, Term::Explicit, y)?.into_value())
    };
    let assumed = explicit(problem, (equation.increment - lower + equation.start).eval()?)?;
    let offset = &(equation.offset - &assumed * T::narrow(equation.rows.gamma())).eval()?;
    let corrected = Equation { offset, ..equation }.solve(problem, experience)?;
    let actual = explicit(problem, corrected.state.try_clone()?)?;
    let weighed = |x| problem.tolerances.norm.of(x * equation.weights);
    let measures = [
        weighed((&actual - &assumed) * T::narrow(h)),
        lowest.and_then(|lowest| weighed(&corrected.correction + lowest)),
    ];
    let [error, lowest] = problem.equations.space.norms(measures)?;
    error.is_finite().then_some((corrected, Splitting { error, lowest })).ok_or(Setback::NotFinite)
}

/// What a step adds to the global error, from the corrections that predictors of each degree need.
fn errors<T: Real>(
    nodes: &Nodes,
    order: usize,
    corrected: &Corrected<T>,
    splitting: Splitting,
) -> Errors {
    let (own, [lower, higher]) = (corrected.norm, corrected.other_norms);
    // A correction, had the earlier steps been of this length too.
    let even = |degree: usize, correction: f64| {
        (0..=degree).fold(correction, |correction, back| {
            correction * (back + 1) as f64 / nodes.lead(1.0, back)
        })
    };
    // An explicit term's error is in proportion to the correction of the predictor that it is taken at.
    let coupling = lower.filter(|&lower| lower > 0.0).map_or(0.0, |lower| splitting.error / lower);
    let at_order = |order: usize, correction: f64, below: f64| {
        even(order, correction) / (order + 1) as f64 + coupling * even(order - 1, below)
    };
    Errors {
        // After longer steps a smooth solution errs by less than this, but one with a kink does not.
        own: own / nodes.lead(1.0, order).min((order + 1) as f64) + splitting.error,
        even: at_order(order, own, lower.unwrap_or(0.0)),
        lower: lower
            .filter(|_| order > 1)
            .map(|lower| at_order(order - 1, lower, splitting.lowest)),
        higher: higher.map(|higher| at_order(order + 1, higher, own)),
    }
}
