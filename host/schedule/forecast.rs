//! Learns which stores are wasted.
//!
//! A solver fills many vectors that it overwrites before it reads them again, such as the stages of
//! a Runge-Kutta step. Its loop repeats, so what became of a value the last few times is a good
//! guess. A wrong guess costs a store or a second computation, and never changes a result.

use rustc_hash::FxHashMap;

use super::Region;

/// A digest of a pending value's operations and of those of the launch that could store it.
pub(super) type Situation = u64;

/// A value that goes unread adds one to its situation's score, and from this score on it is not stored.
const UNREAD_ENOUGH: i8 = 2;
/// Each read takes this off, down to the floor. So a few rejected steps do not undo a long habit.
const READ_WEIGHT: i8 = 2;
const SCORE_FLOOR: i8 = -8;

const MAX_WATCHED: usize = 512;
const MAX_SITUATIONS: usize = 1 << 14;

#[derive(Debug, Default)]
pub(super) struct Forecast {
    scores: FxHashMap<Situation, i8>,
    /// The regions whose fate is still to be seen.
    watched: Vec<(Region, Situation)>,
}

impl Forecast {
    /// Whether the region's value is likely to be read. Starts watching whether it is.
    pub fn expects_read(&mut self, region: Region, situation: Situation) -> bool {
        if self.watched.len() == MAX_WATCHED {
            self.watched.drain(..MAX_WATCHED / 2);
        }
        if self.scores.len() >= MAX_SITUATIONS {
            self.scores.clear();
        }
        self.watched.push((region, situation));
        self.scores.get(&situation).is_none_or(|&score| score < UNREAD_ENOUGH)
    }

    #[inline]
    pub fn see_read(&mut self, region: Region) {
        self.judge(region, |score| (score.min(0) - READ_WEIGHT).max(SCORE_FLOOR));
    }

    #[inline]
    pub fn see_overwritten(&mut self, region: Region) {
        self.judge(region, |score| (score + 1).min(UNREAD_ENOUGH));
    }

    #[inline]
    fn judge(&mut self, region: Region, rescore: impl Fn(i8) -> i8) {
        self.watched.retain(|&(watched, situation)| {
            if watched.overlaps(region) {
                let score = self.scores.entry(situation).or_default();
                *score = rescore(*score);
            }
            !watched.overlaps(region)
        });
    }
}
