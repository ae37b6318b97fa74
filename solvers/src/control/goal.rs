//! Policy: the bounds of a step, and where it ends.

use crate::time::Instant;

/// A step may be this much longer than planned, if it then reaches the end.
const STRETCH: f64 = 1.1;
/// So many steps that remain are made equal, to leave no sliver.
const EVEN_STEPS: f64 = 2.0;
/// The right-hand side is called at least once in every such share of the span.
const WIDEST_GAP: f64 = 0.099;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    pub end: Instant,
    pub max_step: f64,
}

impl Goal {
    /// Where a step from `now` ends, if it should have that length.
    pub fn plan(self, now: Instant, length: f64) -> Instant {
        let way = self.end.since(now);
        let fewest = (way.abs() / self.max_step * (1.0 - 1e-8)).ceil();
        let steps = (way.abs() / (STRETCH * length)).ceil().max(fewest);
        match steps {
            ..=1.0 => self.end,
            _ if steps <= EVEN_STEPS || length >= self.max_step => now.plus(way / steps),
            _ => now.plus(length.copysign(way)),
        }
    }
}

/// The stretch of time that a solve covers, as far as its calls show it.
///
/// A solution at rest gives no sign of what is to come, so only the span can keep a step from leaping
/// over it. One call's span is its way. Many calls are taken for parts of one solve, so that each
/// need not be divided too.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    end: Option<f64>,
    calls: f64,
    travelled: f64,
    length: f64,
}

impl Span {
    /// Takes note of a step from `now` towards `end`. Returns the longest time for which the
    /// right-hand side may go uncalled.
    pub fn widest_gap(&mut self, now: Instant, end: f64) -> f64 {
        if self.end.replace(end) != Some(end) {
            let way = Instant::at(end).since(now).abs();
            (self.calls, self.travelled) = (self.calls + 1.0, self.travelled + way);
            self.length = self.travelled.min(self.calls * way);
        }
        WIDEST_GAP * self.length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(length: f64, max_step: f64) -> Vec<f64> {
        let goal = Goal { end: Instant::at(1.0), max_step };
        let next = |&now: &Instant| (now != goal.end).then(|| goal.plan(now, length));
        std::iter::successors(Some(Instant::at(0.0)), next).skip(1).map(|end| end.rounded).collect()
    }

    #[test]
    fn the_last_steps_leave_no_sliver() {
        assert_eq!(ends(0.95, f64::INFINITY), [1.0]);
        assert_eq!(ends(0.75, f64::INFINITY), [0.5, 1.0]);
        assert_eq!(ends(0.375, f64::INFINITY), [0.375, 0.6875, 1.0]);
        assert_eq!(ends(9.0, 0.3), [0.25, 0.5, 0.75, 1.0]);
    }

    #[test]
    fn one_call_is_divided_and_many_are_not() {
        let mut span = Span::default();
        let mut gap = |now: f64, end: f64| span.widest_gap(Instant::at(now), end);
        assert_eq!([gap(0.0, 1.0), gap(0.9, 1.0)], [WIDEST_GAP; 2]);
        let divided = (1..1000).filter(|&call| gap(call.into(), f64::from(call + 1)) < 1.0).count();
        assert_eq!(divided, 9);
        assert!(gap(1000.0, 1e6) < 1e5);
    }
}
