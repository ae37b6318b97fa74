//! Keeps components on their side of zero: those that the user names, and those that the equations
//! never lead across.
//!
//! A concentration below its absolute tolerance can come out negative within the tolerances, and
//! kinetics from there may grow without bound. And a step can leap over a rate that vanishes only
//! very near zero, as Michaelis and Menten's does, with no sign of it in the error. So when a
//! component turns negative, the equations are asked whether it would fall any further from zero.

use warpvec::{Expr, NVector, NVectorRef, Real};

use crate::equations::Equations;
use crate::error::{Attempt, Result, Setback, require};
use crate::space::{Gauge, Measure, Norm, Space};
use crate::time::Instant;
use crate::tolerances::Tolerances;

/// How many tolerances below zero a step may end and be put right, and how many its error can explain.
const REPAIRABLE: f64 = 4.0;
const OVERSHOOT: f64 = 30.0;
/// Halfway back to zero, a linear rate is at most half of what it is at the step's end. One that
/// is still this share of it has a barrier close to zero.
const SHARPNESS: f64 = 0.6;
/// Until the deficits add up to this share of the absolute tolerance, they are put right without a
/// call of the right-hand side.
const NEGLIGIBLE: f64 = 0.25;
/// Rates that lead across a declared sign would make the steps creep. So after so many repairs they
/// are checked for moving a component across by this share of its tolerance in a step.
const REPAIRS_PER_CHECK: u64 = 100;
const LEAK: f64 = 0.05;
/// A component near zero is spent if its rate would take so many times its size in a step.
const SPENT: f64 = 2.0;
/// So many components that rightly turn negative in one step show a field that has signs.
const MANY_CROSSINGS: f64 = 16.0;

/// The values that a component may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sign {
    /// Any.
    #[default]
    Any = 0,
    /// Zero or more.
    NonNegative = 1,
    /// Zero or less.
    NonPositive = -1,
}

/// Which components that turn negative are looked into, if no signs are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vigilance {
    All,
    /// Those that pass the absolute tolerance. A look would be a large part of an explicit step, so that
    /// method starts here.
    Leaps,
    None,
}

pub(crate) struct Signs<T: Real> {
    /// Each component's [`Sign`], as a number.
    pub declared: Option<NVector<T>>,
    pub guard: Guard,
}

/// What earlier steps have shown.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guard {
    vigilance: Vigilance,
    /// The shortfalls that were put right since the equations were last asked.
    unasked: f64,
    /// The steps whose declared signs were put right.
    repairs: u64,
}

/// A step whose signs are to be put right.
pub(crate) struct Passage<'p, T: Real> {
    pub start: &'p NVectorRef<T>,
    pub end: &'p NVectorRef<T>,
    /// That of the end.
    pub time: Instant,
    /// The step's signed length.
    pub h: f64,
}

/// How far each component is below zero at the end of a step, unless it was below at the start.
pub(crate) fn new_deficit<'v, T: Real>(
    start: &'v NVectorRef<T>,
    end: &'v NVectorRef<T>,
) -> Expr<'v, T> {
    (-end).maximum(T::zero()) * start.expr().greater_or_equal(T::zero())
}

impl<T: Real> Signs<T> {
    /// The largest deficit, which a step measures along with its error.
    pub fn shortfall<'v>(
        &'v self,
        start: &'v NVectorRef<T>,
        end: &'v NVectorRef<T>,
    ) -> Measure<'v, T> {
        Norm::Largest.of(self.is_watching().then(|| self.deficit(start, end))?)
    }

    /// 1 for each component that may need a [repair](Self::repair), unless none is watched.
    pub fn doubts<'v>(
        &'v self,
        tolerances: &Tolerances<T>,
        (start, end): (&'v NVectorRef<T>, &'v NVectorRef<T>),
    ) -> Option<Expr<'v, T>> {
        let is_lenient = self.declared.is_none() && self.guard.vigilance == Vigilance::Leaps;
        let least = T::narrow(if is_lenient { tolerances.least_absolute } else { 0.0 });
        self.is_watching().then(|| match &self.declared {
            Some(signs) => (end * signs).less(T::zero()),
            None => end.expr().less(-least) * start.expr().greater_or_equal(T::zero()),
        })
    }

    fn is_watching(&self) -> bool {
        self.declared.is_some() || self.guard.vigilance != Vigilance::None
    }

    /// What takes each component of a forbidden or doubtful sign to zero.
    fn deficit<'v>(&'v self, start: &'v NVectorRef<T>, end: &'v NVectorRef<T>) -> Expr<'v, T> {
        if let Some(signs) = &self.declared {
            return (-end * signs).maximum(T::zero()) * signs;
        }
        new_deficit(start, end)
    }

    pub fn require_kept(&self, space: &Space<T>, y: &NVectorRef<T>) -> Result<()> {
        let is_kept =
            self.declared.is_none() || space.norm(Norm::Largest, self.deficit(y, y))? == 0.0;
        require(
            is_kept,
            "a component",
            format_args!("of a forbidden sign"),
            "the signs that are set",
        )
    }

    /// Sets each component of a forbidden sign to zero.
    pub fn enforce(&self, y: &mut NVectorRef<T>) -> Result<()> {
        if self.declared.is_some() {
            let deficit = self.deficit(y, y).eval()?;
            y.axpy(T::one(), &deficit)?;
        }
        Ok(())
    }

    /// What to add to the end of a step that has this [shortfall](Self::shortfall). It is a setback if
    /// that is more than the tolerances allow.
    pub fn repair(
        &mut self,
        equations: &mut Equations<T>,
        tolerances: &Tolerances<T>,
        passage: &Passage<T>,
        shortfall: f64,
    ) -> Attempt<Option<NVector<T>>> {
        if self.declared.is_some() {
            let deficit = self.deficit(passage.start, passage.end).eval()?;
            return self.guard.repair_declared(equations, tolerances, passage, deficit).map(Some);
        }
        self.guard.unasked += shortfall;
        if self.guard.unasked <= NEGLIGIBLE * tolerances.least_absolute {
            return Ok(Some(new_deficit(passage.start, passage.end).eval()?));
        }
        self.guard.unasked = 0.0;
        self.guard.ask(equations, tolerances, passage)
    }
}

impl<T: Real> Passage<'_, T> {
    /// What takes the spent components to zero, if there are any. One that decays too fast for an
    /// explicit method hovers near its tolerance, and holds the steps back for as long as it does.
    pub fn spent(
        &self,
        equations: &mut Equations<T>,
        tolerances: &Tolerances<T>,
    ) -> Attempt<Option<NVector<T>>> {
        let (rate, end) = (equations.rate(self.time, self.end)?, self.end);
        let is_small = self.weigh(tolerances, end.expr()).abs().less(T::narrow(REPAIRABLE));
        let is_falling = (&rate * T::narrow(-self.h) / end).greater(T::narrow(SPENT));
        let addend = (-end * is_small * is_falling).eval()?;
        Ok((equations.space.max_norm(&addend)? > 0.0).then_some(addend))
    }

    fn weigh<'v>(&'v self, tolerances: &'v Tolerances<T>, x: Expr<'v, T>) -> Expr<'v, T> {
        x / tolerances.allowed(self.start.expr().abs().maximum(self.end.expr().abs()))
    }
}

impl Guard {
    pub fn new(is_explicit: bool) -> Self {
        let vigilance = if is_explicit { Vigilance::Leaps } else { Vigilance::All };
        Self { vigilance, unasked: 0.0, repairs: 0 }
    }

    fn repair_declared<T: Real>(
        &mut self,
        equations: &mut Equations<T>,
        tolerances: &Tolerances<T>,
        passage: &Passage<T>,
        deficit: NVector<T>,
    ) -> Attempt<NVector<T>> {
        self.repairs += 1;
        if self.repairs.is_multiple_of(REPAIRS_PER_CHECK) {
            let rate = equations.rate(passage.time, &(passage.end + &deficit).eval()?)?;
            let change = &rate * T::narrow(passage.h);
            let leak = (change.clone() * &deficit).less(T::zero()) * change;
            if equations.space.norm(Norm::Largest, passage.weigh(tolerances, leak))? > LEAK {
                return Err(Setback::Signs.into_error(passage.time.rounded).into());
            }
        }
        let error =
            equations.space.norm(tolerances.norm, passage.weigh(tolerances, deficit.expr()))?;
        if error > 1.0 { Err(Setback::Signs) } else { Ok(deficit) }
    }

    /// Asks the equations which parts of the deficit are the method's fault.
    fn ask<T: Real>(
        &mut self,
        equations: &mut Equations<T>,
        tolerances: &Tolerances<T>,
        passage: &Passage<T>,
    ) -> Attempt<Option<NVector<T>>> {
        let (zero, &Passage { start, end, time, .. }) = (T::zero(), passage);
        let deficit = || new_deficit(start, end);
        let falls = falls(equations, time, &(end + deficit()).eval()?)?;
        // One vector tells how many have rightly crossed, and by its sign whether any other has.
        let verdicts = deficit().greater(zero) * falls.expr().select(T::one(), -T::epsilon());
        let verdicts = verdicts.eval()?;
        drop(falls);
        let [share, doubted] = equations
            .space
            .norms([Norm::MeanSquare.of(verdicts.expr()), Some((Gauge::Depth, verdicts.expr()))])?;
        let rightly = (share * share * equations.space.total_len as f64).round();
        if self.vigilance == Vigilance::Leaps && rightly >= MANY_CROSSINGS {
            self.vigilance = Vigilance::None;
        }
        if self.vigilance == Vigilance::None || doubted == 0.0 {
            return Ok(None);
        }
        let barred = verdicts.expr().less(zero) * deficit();
        let depth = T::narrow(OVERSHOOT * tolerances.dilution(&equations.space));
        let is_deep = passage.weigh(tolerances, barred.clone()).greater(depth);
        let addend = is_deep.clone().select(zero, barred).eval()?;
        let size = tolerances.norm.of(passage.weigh(tolerances, addend.expr()));
        let [size, has_deep] = equations.space.norms([size, Norm::Largest.of(is_deep.clone())])?;
        if has_deep > 0.0 {
            // Neighbours that are set to zero together hide each other's rates, so ask once more.
            let halfway = equations.rate(time, &(end + deficit() * T::narrow(0.5)).eval()?)?;
            let (at_end, sign) = (equations.rate(time, end)?, equations.direction.sign());
            let linear_bound = (&at_end * T::narrow(SHARPNESS * sign)).minimum(zero);
            let is_smooth = (&halfway * T::narrow(sign)).greater_or_equal(linear_bound);
            if equations.space.norm(Norm::Largest, is_smooth.select(zero, is_deep))? > 0.0 {
                self.vigilance = Vigilance::All;
                return Err(Setback::Inaccurate);
            }
        }
        if size > REPAIRABLE {
            Err(Setback::Inaccurate)
        } else {
            Ok((size > 0.0).then_some(addend))
        }
    }
}

/// 1 for each component that falls from `y` as the solver goes on, or that a constraint determines.
fn falls<T: Real>(
    equations: &mut Equations<T>,
    time: Instant,
    y: &NVectorRef<T>,
) -> Attempt<NVector<T>> {
    let rate = equations.rate(time, y)?;
    let falls = (&rate * T::narrow(equations.direction.sign())).less(T::zero());
    Ok(equations.masses.iter().fold(falls, |falls, masses| falls + masses.absent()).eval()?)
}
