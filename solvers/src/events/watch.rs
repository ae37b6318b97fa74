//! Follows one event's function through the steps, and tells its crossings from its noise.

use super::root::locate;
use super::trace::{Sample, Trace};
use crate::error::Result;
use crate::time::Instant;

/// The first sample comes after this share of a step. It is not round, so that no period divides it.
const FIRST_SPACING: f64 = 0.7548776662e-4;
/// A value this large beside all that the function has had is no overshoot: the function jumps.
const JUMP_SHARE: f64 = 1e-3;
/// A function that stays within so many tolerances of zero is not known to have left it.
const UNRESOLVED: f64 = 20.0;
/// So many crossings in a row may follow each other at once, and one more for each component.
const MAX_INSTANT_CROSSINGS: u64 = 100;

/// The sign changes that count, in the order in which the solver meets the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    /// From negative to zero or more.
    Rising,
    /// From positive to zero or less.
    Falling,
    /// Both.
    Either,
}

impl Crossing {
    fn counts_from(self, side: f64) -> bool {
        self != if side > 0.0 { Self::Rising } else { Self::Falling }
    }
}

/// An event's function along the solution.
pub(super) trait Function {
    /// `None` where it is not defined.
    fn at(&mut self, time: Instant) -> Result<Option<f64>>;

    /// How much it gains along the state's rate, from `duration` before the step's start to as long
    /// after it.
    fn gain_at_start(&mut self, duration: f64) -> Result<Option<f64>>;

    /// By how much an error of the state within its tolerances may change `value`, which it has at
    /// the step's start.
    fn tolerance_at_start(&mut self, value: f64) -> Result<f64>;

    /// Whether the state has bounced since the last step ended: it has changed, and only in
    /// components that move.
    fn has_bounced(&mut self) -> Result<bool>;
}

/// The step that is searched.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub start: Instant,
    pub end: Instant,
    /// The relative rounding of the state, and its number of components.
    pub epsilon: f64,
    pub components: u64,
}

impl Stretch {
    fn length(&self) -> f64 {
        self.end.since(self.start).abs()
    }

    fn signed(&self, duration: f64) -> f64 {
        duration.copysign(self.end.since(self.start))
    }

    /// By how much two ways to compute one time may differ.
    fn rounding(&self) -> f64 {
        (64.0 * f64::EPSILON * self.end.rounded.abs()).min(1e-6 * self.length())
    }

    /// How closely a crossing is located.
    fn precision(&self) -> f64 {
        self.epsilon.powf(0.75) * self.length()
    }

    /// How near a time must be to a crossing to count as the same.
    pub fn blur(&self) -> f64 {
        self.rounding() + 2.0 * self.precision()
    }

    /// How near two samples can be. A closure cannot tell times apart that round alike.
    fn least_spacing(&self) -> f64 {
        (self.epsilon.powf(0.57) * self.length()).max(4.0 * f64::EPSILON * self.end.rounded.abs())
    }
}

/// Why a search ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    /// At a crossing that ends the step.
    Crossing,
    PileUp,
    Undefined,
}

/// What a search found, in order.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub crossings: Vec<Instant>,
    pub halt: Option<(Halt, Instant)>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Side {
    /// Leaving this is no crossing.
    #[default]
    Zero,
    Clear(f64),
    Landed(Landing),
}

/// A step has ended on a crossing, and the function has yet to get clear of zero.
#[derive(Clone, Copy, Debug)]
struct Landing {
    /// The side that it came from.
    from: f64,
    /// Values up to this size are still on the crossing.
    band: f64,
    /// Whether the event's own change was a bounce, whose way back is no crossing.
    is_bounce: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Watch {
    trace: Option<Trace>,
    /// Whether the state may have jumped since the latest sample.
    is_interrupted: bool,
    side: Side,
    /// The side that the function has just crossed from, if it has.
    crossed_from: Option<f64>,
    /// The same, if that crossing ended the last step.
    halted_from: Option<f64>,
    /// If the event last sent the function back the way that it came: the size that it must reach
    /// before it may cross again.
    sent_back: Option<f64>,
    /// The largest size of the function: ever, and since the event last ended a step.
    peak: f64,
    excursion: f64,
    /// Where the watch began, and its latest crossing that ended a step.
    origin: Option<Instant>,
    last_halt: Option<Instant>,
    longest_step: f64,
    instant_crossings: u64,
}

impl Watch {
    /// Searches up to `limit`, and no further than the first crossing if the event `halts`.
    pub fn search(
        &mut self,
        (crossing, halts): (Crossing, bool),
        stretch: Stretch,
        limit: Instant,
        function: &mut impl Function,
    ) -> Result<Found> {
        let (mut found, least) = (Found::default(), stretch.least_spacing());
        if self.trace.is_none() || self.is_interrupted {
            let Some(value) = function.at(stretch.start)? else {
                return Ok(Found { halt: Some((Halt::Undefined, stretch.start)), ..found });
            };
            self.resume(Sample { time: stretch.start, value }, crossing, stretch, function)?;
        }
        let mut may_look_ahead = limit == stretch.end;
        while let Some(trace) = self.trace.as_mut().filter(|_| found.halt.is_none()) {
            let before = trace.latest();
            let sample = if stretch.signed(1.0) * limit.since(before.time) > 0.0 {
                let time = trace.next_time(limit, least);
                let Some(value) = function.at(time)? else {
                    found.halt =
                        (!trace.draw_back(time, 0.25, least)).then_some((Halt::Undefined, time));
                    continue;
                };
                Some(Sample { time, value }).filter(|&sample| trace.offer(sample, least))
            } else {
                // A crossing that is a rounding beyond the end belongs to it.
                let ahead = stretch.signed(stretch.rounding());
                let is_awaited =
                    matches!(self.side, Side::Clear(side) if crossing.counts_from(side));
                if !(std::mem::take(&mut may_look_ahead)
                    && is_awaited
                    && trace.is_about_to_cross(ahead))
                {
                    break;
                }
                let time = before.time.plus(ahead);
                let value = function.at(time)?.filter(|value| value * before.value.signum() <= 0.0);
                value.map(|value| Sample { time, value }).inspect(|&sample| trace.keep(sample))
            };
            if let Some(sample) = sample {
                self.pass([before, sample], (crossing, halts), stretch, function, &mut found)?;
            }
        }
        Ok(found)
    }

    /// Takes note that the step ends at the latest sample, and that the state may jump there.
    pub fn interrupt(&mut self, is_own: bool) {
        let Some(trace) = &self.trace else { return };
        let (overshoot, crossed_from) = (trace.latest().value.abs(), self.crossed_from.take());
        // For any other event, a value's own sign says on which side it is.
        let most = if is_own { JUMP_SHARE * self.peak } else { 0.0 };
        if let Some(from) = crossed_from.filter(|_| overshoot <= most) {
            let band = 2.0 * overshoot + trace.rounding();
            self.side = Side::Landed(Landing { from, band, is_bounce: false });
        }
        self.halted_from = self.halted_from.or(crossed_from.filter(|_| is_own));
        self.is_interrupted = true;
    }

    /// Begins a trace at the start of a step.
    fn resume(
        &mut self,
        first: Sample,
        crossing: Crossing,
        stretch: Stretch,
        function: &mut impl Function,
    ) -> Result<()> {
        let earlier_spacing = self.trace.as_ref().map(Trace::spacing);
        let halted_from = self.halted_from.take();
        if let Some(from) = halted_from {
            let spacing = stretch.signed(earlier_spacing.unwrap_or(stretch.length()));
            (self.sent_back, self.excursion) =
                (self.heading(first.value, from, spacing, function)?, 0.0);
        }
        self.side = match self.side {
            // A change that puts the function back, however little, has ended that crossing.
            Side::Landed(mut landing)
                if (-landing.band..=0.0).contains(&(first.value * landing.from)) =>
            {
                if halted_from.is_some() && crossing == Crossing::Either {
                    landing.is_bounce = function.has_bounced()?;
                }
                Side::Landed(landing)
            }
            _ => side_of(first.value),
        };
        let spacing = match (self.side, earlier_spacing) {
            (Side::Clear(_), Some(spacing)) => spacing.min(stretch.length()) / 16.0,
            (Side::Clear(_), None) => FIRST_SPACING * stretch.length(),
            _ => 0.0,
        };
        match &mut self.trace {
            Some(trace) => trace.restart(first, spacing),
            none => {
                (*none, self.origin) =
                    (Some(Trace::new(first, spacing, stretch.epsilon)), Some(first.time))
            }
        }
        (self.peak, self.is_interrupted) = (self.peak.max(first.value.abs()), false);
        Ok(())
    }

    /// The new value of `sent_back`, after an event has left the function at `value`. The samples
    /// cannot show a bounce that is smaller than the tolerances, but the state's rate can. If rounding
    /// hides it there too, the last answer stands.
    fn heading(
        &self,
        value: f64,
        from: f64,
        spacing: f64,
        function: &mut impl Function,
    ) -> Result<Option<f64>> {
        let band = if let Side::Landed(landing) = self.side { landing.band } else { 0.0 };
        let unresolved = band.max(UNRESOLVED * function.tolerance_at_start(value)?);
        if value.abs() > unresolved {
            return Ok(None);
        }
        for factor in [0.01, 1.0, 100.0, 1e4] {
            match function.gain_at_start(factor * spacing)? {
                Some(gain) if gain.abs() <= 4.0 * band => {}
                gain => return Ok(gain.filter(|gain| gain * from > 0.0).map(|_| unresolved)),
            }
        }
        Ok(self.sent_back.map(|_| unresolved))
    }

    /// Goes from one sample to the next, and lists any crossing between them.
    fn pass(
        &mut self,
        [before, after]: [Sample; 2],
        (crossing, halts): (Crossing, bool),
        stretch: Stretch,
        function: &mut impl Function,
        found: &mut Found,
    ) -> Result<()> {
        self.peak = self.peak.max(after.value.abs());
        self.excursion = self.excursion.max(before.value.abs());
        let (from, needs_locating) = match self.side {
            Side::Landed(Landing { band, .. }) if after.value.abs() <= band => return Ok(()),
            Side::Landed(Landing { from, is_bounce, .. }) if after.value * from > 0.0 => {
                ((!is_bounce).then_some(-from), false)
            }
            Side::Landed(_) if self.sent_back.is_some() => {
                found.halt = Some((Halt::PileUp, after.time));
                return Ok(());
            }
            Side::Clear(side) if after.value * side <= 0.0 => (Some(side), true),
            _ => (None, false),
        };
        self.side = side_of(after.value);
        self.crossed_from = from.or(self.crossed_from.filter(|_| after.value == 0.0));
        if !from.is_some_and(|from| crossing.counts_from(from)) {
            return Ok(());
        }
        let root = match needs_locating {
            true => locate(before, after, stretch.precision(), |time| function.at(time))?,
            false => after,
        };
        let is_within = |time: Option<Instant>, reach| {
            time.is_some_and(|time| root.time.since(time).abs() <= reach)
        };
        // The function was on zero at the start, but for rounding.
        if is_within(
            self.origin,
            stretch.rounding().min(64.0 * f64::EPSILON * root.time.rounded.abs()),
        ) {
            return Ok(());
        }
        found.crossings.push(root.time);
        if halts {
            self.longest_step = self.longest_step.max(stretch.length());
            let is_instant =
                is_within(self.last_halt, stretch.epsilon.powf(0.4) * self.longest_step);
            self.instant_crossings = if is_instant { self.instant_crossings + 1 } else { 0 };
            let is_pile = self.sent_back.is_some_and(|unresolved| self.excursion <= unresolved)
                || self.instant_crossings > MAX_INSTANT_CROSSINGS + stretch.components;
            found.halt = Some((if is_pile { Halt::PileUp } else { Halt::Crossing }, root.time));
            self.last_halt = Some(root.time);
            if let Some(trace) = &mut self.trace {
                trace.restart(root, after.time.since(before.time).abs());
            }
        }
        Ok(())
    }
}

fn side_of(value: f64) -> Side {
    if value == 0.0 { Side::Zero } else { Side::Clear(value.signum()) }
}
