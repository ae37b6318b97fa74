//! Policy: where an event's function is sampled.
//!
//! The function gets steps of its own, since it may turn many times while the state is at rest. A
//! sample counts if the earlier ones predicted it well, beside its distance from zero. So a function
//! that the solver's steps resolve costs one call in each, and one near zero is followed closely.

use crate::time::Instant;

/// The samples that predict the next.
const HISTORY: usize = 3;
/// A prediction may miss by this share of the distance from zero, and this share of the values' size.
const CLEARANCE_SHARE: f64 = 0.02;
const SIZE_SHARE: f64 = 1e-4;
/// A flat function gives no warning, so its samples spread slowly.
const MAX_GROWTH: f64 = 4.0;
const FLAT_GROWTH: f64 = 2.0;
/// Breaks that come within so many samples of each other are noise, and not jumps.
const NOISY_RUN: u32 = 2 * HISTORY as u32;
/// A prediction multiplies noise, the more so as the samples spread.
const NOISE_MARGIN: f64 = 30.0;
/// What each sample leaves of the memory of the function's size, and of its noise.
const FADING: f64 = 0.95;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub time: Instant,
    pub value: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Trace {
    /// The latest last.
    samples: Vec<Sample>,
    spacing: f64,
    /// The relative rounding of the values, and their recent size.
    epsilon: f64,
    level: f64,
    noise: f64,
    since_break: u32,
}

impl Trace {
    pub fn new(first: Sample, spacing: f64, epsilon: f64) -> Self {
        let level = first.value.abs();
        Self { samples: vec![first], spacing, epsilon, level, noise: 0.0, since_break: u32::MAX }
    }

    /// Goes on from a sample that the earlier ones say nothing about.
    pub fn restart(&mut self, first: Sample, spacing: f64) {
        (self.samples, self.spacing) = (vec![first], spacing);
    }

    pub fn latest(&self) -> Sample {
        self.samples[self.samples.len() - 1]
    }

    pub fn spacing(&self) -> f64 {
        self.spacing
    }

    /// What rounding may have done to a value.
    pub fn rounding(&self) -> f64 {
        4.0 * self.epsilon * self.level
    }

    /// Where to sample next on the way to `end`. No two samples need be nearer than `least`.
    pub fn next_time(&self, end: Instant, least: f64) -> Instant {
        let (from, spacing) = (self.latest().time, self.spacing.max(least));
        match end.since(from) {
            way if way.abs() <= spacing => end,
            way => from.plus((0.5 * way.abs()).min(spacing).copysign(way)),
        }
    }

    /// Whether the latest samples are heading for a zero within this signed time.
    pub fn is_about_to_cross(&self, within: f64) -> bool {
        let [.., earlier, latest] = self.samples[..] else { return false };
        let slope = (latest.value - earlier.value) / latest.time.since(earlier.time);
        (latest.value + slope * within) * latest.value.signum() <= 0.0
    }

    /// Asks for a nearer sample than the one at `time`, unless that is as near as they get.
    pub fn draw_back(&mut self, time: Instant, share: f64, least: f64) -> bool {
        let width = time.since(self.latest().time).abs();
        let can = width > 1.5 * least;
        if can {
            self.spacing = share * width;
        }
        can
    }

    /// Keeps a sample, or asks for a nearer one. Returns whether it was kept.
    pub fn offer(&mut self, sample: Sample, least: f64) -> bool {
        let (latest, degree) = (self.latest(), self.samples.len());
        let curve = Curve::through(&self.samples, sample);
        let floor = self.noise + 4.0 * self.rounding();
        let size =
            self.samples.iter().fold(sample.value.abs(), |size, own| size.max(own.value.abs()));
        let (side, nearest) = (latest.value.signum(), curve.nearest_turn(latest.value.signum()));
        let values = [latest.value, sample.value, nearest.map_or(latest.value, |(_, value)| value)];
        let clearance =
            values.into_iter().fold(f64::INFINITY, |least, value| least.min(value * side));
        let allowed = CLEARANCE_SHARE * clearance.max(0.0) + SIZE_SHARE * size + floor;
        let gain = 0.8 * (allowed / curve.miss).powf(1.0 / degree as f64);

        let is_predicted = curve.miss <= allowed;
        if !is_predicted && self.draw_back(sample.time, gain.clamp(0.05, 0.5), least) {
            return false;
        }
        // The function may dip across zero between two samples on one side.
        if let Some((share, value)) = nearest
            && sample.value * side > 0.0
            && value * side <= curve.miss
            && (latest.value * side).min(sample.value * side) - value * side > floor
            && self.draw_back(sample.time, share.min(0.9), least)
        {
            return false;
        }

        let width = sample.time.since(latest.time).abs();
        let most = if sample.value == latest.value { FLAT_GROWTH } else { MAX_GROWTH };
        let spacing = width * gain.min(most).max(1.0);
        // A sample that the end of a step brought forward need not hold back the next.
        self.spacing =
            if gain >= most || gain.is_nan() { spacing.max(self.spacing) } else { spacing };
        // Noise is remembered for as long as the misses are of its size.
        self.noise = (FADING * self.noise).max(self.noise.min(NOISE_MARGIN * curve.miss));
        self.since_break = self.since_break.saturating_add(1);
        if !is_predicted && degree == HISTORY {
            if std::mem::take(&mut self.since_break) <= NOISY_RUN {
                self.noise = NOISE_MARGIN * curve.miss;
            }
            self.samples.clear();
        }
        self.keep(sample);
        true
    }

    /// Adds a sample without a check.
    pub fn keep(&mut self, sample: Sample) {
        // Two that all but coincide would make a poor prediction.
        if let [.., earlier, latest] = self.samples[..]
            && sample.time.since(latest.time).abs() < 1e-3 * latest.time.since(earlier.time).abs()
        {
            self.samples.pop();
        }
        self.samples.drain(..self.samples.len().saturating_sub(HISTORY - 1));
        self.samples.push(sample);
        self.level = sample.value.abs().max(FADING * self.level);
    }
}

/// The polynomial through some samples and a new one. Its argument is 0 at the latest of those, and
/// 1 at the new one.
struct Curve {
    /// From the constant on.
    coefficients: [f64; HISTORY + 1],
    /// By how much the polynomial through the earlier samples alone misses the new one.
    miss: f64,
}

impl Curve {
    fn through(samples: &[Sample], new: Sample) -> Self {
        let origin = samples[samples.len() - 1].time;
        let mut curve = Self { coefficients: [0.0; HISTORY + 1], miss: 0.0 };
        // Newton's form: each sample adds a multiple of the polynomial that is zero at all before it.
        let mut basis = [1.0, 0.0, 0.0, 0.0];
        for sample in samples.iter().rev().chain([&new]) {
            let at = sample.time.since(origin) / new.time.since(origin);
            let miss = sample.value - value_at(curve.coefficients, at);
            let factor = miss / value_at(basis, at);
            curve
                .coefficients
                .iter_mut()
                .zip(basis)
                .for_each(|(own, basis)| *own += factor * basis);
            curve.miss = miss.abs();
            basis = std::array::from_fn(
                |power| if power > 0 { basis[power - 1] } else { 0.0 } - at * basis[power],
            );
        }
        curve
    }

    /// The argument between 0 and 1 at which it turns back towards `side`, and its value there.
    fn nearest_turn(&self, side: f64) -> Option<(f64, f64)> {
        let size = self.coefficients[1..].iter().fold(0f64, |size, own| size.max(own.abs()));
        let [_, c, b, a] = self.coefficients.map(|own| own * side / size);
        // The root of 3 a u² + 2 b u + c at which that rises, in the form that does not cancel.
        let root = (b * b - 3.0 * a * c).sqrt();
        let at = if b > 0.0 { -c / (b + root) } else { (root - b) / (3.0 * a) };
        (at > 0.0 && at < 1.0).then(|| (at, value_at(self.coefficients, at)))
    }
}

fn value_at(coefficients: [f64; HISTORY + 1], at: f64) -> f64 {
    coefficients.iter().rfold(0.0, |sum, coefficient| sum * at + coefficient)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls of `function` from 0 to `end`, and the changes of sign among the samples.
    fn follow(end: f64, mut function: impl FnMut(f64) -> f64) -> (usize, usize) {
        let (end, least, mut calls, mut changes) = (Instant::at(end), 1e-9 * end, 0, 0);
        let mut sample = |time: Instant| Sample { time, value: function(time.rounded) };
        let mut trace = Trace::new(sample(Instant::at(0.0)), 1e-5 * end.rounded, f64::EPSILON);
        while trace.latest().time != end {
            let (before, next) = (trace.latest().value, sample(trace.next_time(end, least)));
            calls += 1;
            changes +=
                usize::from(trace.offer(next, least) && (next.value > 0.0) != (before > 0.0));
        }
        (calls, changes)
    }

    #[test]
    fn a_function_far_from_zero_is_cheap_and_one_that_turns_is_followed() {
        assert!(matches!(follow(100.0, |t| 1000.0 + t + t.sin()), (..30, 0)));
        assert!(matches!(follow(100.0, f64::cos), (..1000, 32)));
        assert!(matches!(follow(100.0, |t| t % 10.0 - 5.0), (..1500, 20)));
    }

    #[test]
    fn a_dip_is_found_however_shallow() {
        for depth in [1e-2, 1e-6, 1e-12] {
            assert_eq!(follow(6.0, |t| t.cos() + 1.0 - depth).1, 2, "{depth:e}");
            assert_eq!(follow(6.0, |t| t.cos() + 1.0 + depth).1, 0, "{depth:e}");
        }
    }

    #[test]
    fn noise_is_not_followed() {
        let mut random = fastrand::Rng::with_seed(1);
        let (calls, _) = follow(1.0, |_| random.f64() - 0.5);
        assert!(calls < 2000, "{calls}");
    }
}
