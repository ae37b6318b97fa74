//! An event's closure, along the step that has just been taken.

use warpvec::{NVector, NVectorRef, Real};

use super::watch::Function;
use crate::error::{Interrupt, Result, insist, survive};
use crate::methods::Memory;
use crate::problem::Problem;
use crate::space::{Norm, scatter};
use crate::time::Instant;

pub(crate) type Observer<'a, T, R> =
    Box<dyn FnMut(f64, &NVectorRef<T>) -> Result<R, Interrupt> + 'a>;

/// A step that has passed its error test.
pub(crate) struct Step<'s, T: Real> {
    pub start: (Instant, &'s NVectorRef<T>),
    pub end: (Instant, &'s NVectorRef<T>),
    pub memory: &'s mut Memory<T>,
}

pub(super) struct Along<'s, 'p, 'a, T: Real> {
    pub problem: &'s mut Problem<'a, T>,
    pub step: &'s mut Step<'p, T>,
    pub function: &'s mut Observer<'a, T, f64>,
    /// The state at which an event ended the step before.
    pub landing: Option<&'s NVectorRef<T>>,
}

impl<T: Real> Along<'_, '_, '_, T> {
    fn evaluate(&mut self, time: Instant, y: &NVectorRef<T>) -> Result<Option<f64>> {
        let equations = &mut self.problem.equations;
        let own = survive(equations.call(|| (self.function)(time.rounded, y)))?;
        let value = own.ok().map(|own| equations.space.sum(own)).transpose()?;
        Ok(value.filter(|value| value.is_finite()))
    }

    fn rate_at_start(&mut self) -> Result<NVector<T>> {
        let (time, y) = self.step.start;
        insist(|| self.problem.equations.rate(time, y))
            .map_err(|setback| setback.into_error(time.rounded))
    }
}

impl<T: Real> Function for Along<'_, '_, '_, T> {
    fn at(&mut self, time: Instant) -> Result<Option<f64>> {
        let &mut Step { start, end, ref mut memory } = self.step;
        match [start, end].into_iter().find(|&(own, _)| own == time) {
            Some((_, y)) => self.evaluate(time, y),
            None => {
                let y = memory.interpolate(self.problem, end.1, time)?;
                let value = self.evaluate(time, &y);
                self.problem.equations.space.recycle([y]);
                value
            }
        }
    }

    fn gain_at_start(&mut self, duration: f64) -> Result<Option<f64>> {
        let ((time, y), rate) = (self.step.start, self.rate_at_start()?);
        let mut after = |duration: f64| {
            let time = Instant::at(self.problem.equations.time_of(time.plus(duration)));
            self.evaluate(time, &(y + &rate * T::narrow(duration)).eval()?)
        };
        Ok(after(duration)?.zip(after(-duration)?).map(|(later, earlier)| later - earlier))
    }

    fn tolerance_at_start(&mut self, value: f64) -> Result<f64> {
        let (time, y) = self.step.start;
        let erring = (y + self.problem.tolerances.allowed(y.expr().abs()) * scatter()).eval()?;
        Ok(self.evaluate(time, &erring)?.map_or(0.0, |other| (other - value).abs()))
    }

    fn has_bounced(&mut self) -> Result<bool> {
        let Some(landing) = self.landing else { return Ok(false) };
        let (change, rate) = (self.step.start.1 - landing, self.rate_at_start()?);
        let is_still = rate.expr().equal(T::zero());
        let is_still =
            self.problem.equations.masses.iter().fold(is_still, |is, masses| is * &*masses.present);
        let measures = [change.clone(), change * is_still].map(|x| Norm::Largest.of(x));
        let [changed, switched] = self.problem.equations.space.norms(measures)?;
        Ok(changed > 0.0 && switched == 0.0)
    }
}
