//! Finds a loop that reads nothing back, and says where to cut it.
//!
//! A solver's steps end in reductions, so its programs are short and recur. A plain time loop would
//! fill the queue, and be cut at a different place each time into programs too long to compile. So
//! one call of the loop serves as its *beat*, and the queue is launched just before that.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Formula, Region, Term};

/// No solver makes the very same call so often within one step.
const BEATS_OF_A_LOOP: u32 = 24;
/// A piece has at least so many values: a dozen steps of a plain stencil, which spread the cost of a
/// launch and still compile in a fraction of a second.
const PIECE_VALUES: usize = 120;
/// Fewer calls than this between two reads are not even looked at.
const LEAST_PATIENCE: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Rhythm {
    /// The output and a digest of the call that may be a beat.
    candidate: Option<(Region, u64)>,
    beats: u32,
    /// The calls since the candidate came, and after how many another takes its place. That doubles
    /// each time, so a loop of any length is found.
    silence: usize,
    patience: usize,
}

impl Rhythm {
    /// Takes note of a call that is about to join a queue of so many values. Returns whether the queue
    /// should be launched first.
    #[inline]
    pub fn cuts_before<V>(&mut self, output: Region, formula: &Formula<V>, values: usize) -> bool {
        if self.candidate.is_some_and(|beat| beat.0 == output && beat.1 == digest(formula)) {
            (self.beats, self.silence) = (self.beats.saturating_add(1), 0);
            return self.beats >= BEATS_OF_A_LOOP && values >= PIECE_VALUES;
        }
        self.silence += 1;
        if self.silence > self.patience.max(LEAST_PATIENCE) {
            let (candidate, patience) = (Some((output, digest(formula))), 2 * self.silence);
            *self = Self { candidate, beats: 0, silence: 0, patience };
        }
        false
    }
}

/// Of the operands and the operations. Coefficients may change from step to step.
fn digest<V>(formula: &Formula<V>) -> u64 {
    let operations = formula.terms.iter().map(|term| match term {
        Term::Vector(_) => 0,
        Term::Apply(apply) => apply.operation.digest(),
    });
    let operations = operations.fold(0u64, |all, own| all.rotate_left(7).wrapping_add(own));
    FxBuildHasher.hash_one((operations, formula.regions))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::real::{Extent, Precision};

    /// The places of the cuts in a run of copies of 10 values each, given as `(to, from)`.
    fn cuts(calls: impl Iterator<Item = (u32, u32)>) -> Vec<usize> {
        let extent = Extent { len: 5, precision: Precision::Double };
        let (mut rhythm, mut cuts) = (Rhythm::default(), Vec::new());
        for (place, (to, from)) in calls.enumerate() {
            let [output, input] = [to, from].map(|buffer| Region { buffer, start: 0, extent });
            let formula = Formula { terms: &[Term::Vector(())], regions: &[input] };
            if rhythm.cuts_before(output, &formula, 10 * (place - cuts.last().unwrap_or(&0))) {
                cuts.push(place);
            }
        }
        cuts
    }

    #[test]
    fn a_loop_is_cut_at_one_place_whatever_comes_before_it() {
        for (preamble, period) in [(0, 1), (3, 5), (100, 7), (1, 50)] {
            let calls =
                (0..preamble).map(|k| (1000 + k, 0)).chain((0..3000).map(|k| (k % period, 0)));
            let (cuts, period) = (cuts(calls), period as usize);
            assert!(cuts.len() > 20, "{cuts:?}");
            assert!(cuts.windows(2).all(|two| two[1] - two[0] == 12usize.next_multiple_of(period)));
        }
    }

    #[test]
    fn stages_and_long_sums_are_left_whole() {
        assert_eq!(cuts((0..17 * 30).map(|k| (k % 30, 0))), []);
        assert_eq!(cuts((0..1000).map(|k| (0, k))), []);
    }
}
