//! Numbers places for values, so that values which are not needed at one time share a place.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Debug, Default)]
pub(crate) struct Slots {
    count: u32,
    free: BinaryHeap<Reverse<u32>>,
}

impl Slots {
    /// The lowest free slot.
    pub fn take(&mut self) -> u32 {
        self.free.pop().map(|Reverse(slot)| slot).unwrap_or_else(|| {
            self.count += 1;
            self.count - 1
        })
    }

    pub fn give_back(&mut self, slot: u32) {
        self.free.push(Reverse(slot));
    }

    /// The most that were ever taken at once.
    pub fn count(&self) -> u32 {
        self.count
    }
}
