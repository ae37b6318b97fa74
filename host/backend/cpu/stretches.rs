//! Which thread takes which blocks of a sweep, and in what order. That changes no result.
//!
//! Each thread has a *share*, the same in every call, which it takes a *stretch* at a time. The
//! stretches go in the opposite order to the last sweep's, so that it starts among the elements
//! that are still in its cache. A thread that has finished a long share helps with the others':
//! cores differ in speed, and the slowest would set the time.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_STRETCHES: usize = 16;
/// The processor's prefetcher has to find each stretch anew.
const LEAST_STRETCH_BYTES: usize = 128 << 10;
/// Help costs a few microseconds, and takes elements out of their own thread's cache.
const HELPED_BYTES: usize = 512 << 10;

/// Part number `index` of `count`, which differ in length by one at most.
#[inline]
pub(super) fn part(whole: Range<usize>, index: usize, count: usize) -> Range<usize> {
    let boundary = |index| whole.start + index * whole.len() / count;
    boundary(index)..boundary(index + 1)
}

/// How many stretches of one share have been taken.
#[derive(Default)]
#[repr(align(128))]
struct Taken(AtomicUsize);

#[derive(Default)]
pub(super) struct Dealer {
    went_backwards: bool,
    taken: Vec<Taken>,
}

#[derive(Clone, Copy)]
pub(super) struct Sweep<'a> {
    blocks: usize,
    shares: usize,
    stretches: usize,
    backwards: bool,
    /// For each share, if the threads help each other.
    taken: &'a [Taken],
}

impl Dealer {
    /// The next sweep, over `blocks` that hold `bytes` of each vector.
    pub fn deal(&mut self, blocks: usize, shares: usize, bytes: usize) -> Sweep<'_> {
        let most = MOST_STRETCHES.min(blocks / shares);
        let stretches = (bytes / shares / LEAST_STRETCH_BYTES).clamp(1, most);
        self.went_backwards = !self.went_backwards;
        self.taken.clear();
        if shares > 1 && bytes / shares >= HELPED_BYTES {
            self.taken.resize_with(shares, Taken::default);
        }
        Sweep { blocks, shares, stretches, backwards: self.went_backwards, taken: &self.taken }
    }
}

impl Sweep<'_> {
    /// Calls `run` with the stretches for one share's thread. If this is called once for each
    /// share, each block is run once.
    #[inline]
    pub fn for_stretches(self, share: usize, mut run: impl FnMut(Range<usize>)) {
        let mut run = |share: usize, turn: usize| {
            let index = if self.backwards { self.stretches - 1 - turn } else { turn };
            run(part(part(0..self.blocks, share, self.shares), index, self.stretches));
        };
        if self.taken.is_empty() {
            return (0..self.stretches).for_each(|turn| run(share, turn));
        }
        for owner in (share..self.shares).chain(0..share) {
            let Taken(taken) = &self.taken[owner];
            // A share that has not begun is left whole, for the team to place.
            if owner == share || (1..self.stretches).contains(&taken.load(Relaxed)) {
                let turns = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
                turns.take_while(|&turn| turn < self.stretches).for_each(|turn| run(owner, turn));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_stalls_keeps_only_its_stretch() {
        let mut dealer = Dealer::default();
        for blocks in [3, 100, 513] {
            let (sweep, mut runs) = (dealer.deal(blocks, 3, 3 * HELPED_BYTES), vec![0; blocks]);
            let (mut count, mut own) = (|run: Range<usize>| run.for_each(|at| runs[at] += 1), 0);
            sweep.for_stretches(1, |stretch| {
                own += 1;
                count(stretch);
                [2, 0].into_iter().for_each(|other| sweep.for_stretches(other, &mut count));
            });
            assert_eq!((own, runs), (1, vec![1; blocks]));
        }
    }
}
