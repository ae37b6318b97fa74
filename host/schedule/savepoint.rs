//! Takes back the stores of a call that cannot be completed.
//!
//! Between a call's first store and its end, the only launch is the one that completes it. Until
//! then no vector's memory has been written, so the call is undone by putting back the bindings that
//! it replaced and the buffers that moved.

use super::queue::Pending;
use super::{BufferId, Memory, Queue};

#[derive(Debug, Default)]
pub(super) struct Savepoint {
    is_held: bool,
    /// The graph keeps these values too.
    pub pending: Vec<Pending>,
    /// Each buffer that has moved since, and the former one that got its memory.
    moves: Vec<(BufferId, BufferId)>,
}

impl Queue {
    #[inline]
    pub fn has_savepoint(&self) -> bool {
        self.savepoint.is_held
    }

    /// Makes a savepoint, unless there is one. No former buffer may be freed while it is held.
    #[inline]
    pub fn save(&mut self) {
        if !std::mem::replace(&mut self.savepoint.is_held, true) {
            self.savepoint.pending.extend_from_slice(&self.pending);
        }
    }

    /// Lets go of the savepoint.
    #[inline]
    pub fn commit(&mut self) {
        let Savepoint { is_held, pending, moves } = &mut self.savepoint;
        self.is_collected &= !std::mem::take(is_held);
        pending.clear();
        moves.clear();
    }

    /// Goes back to the savepoint, if there is one, and forgets the reductions.
    pub fn roll_back(&mut self, memory: &mut impl Memory) {
        if self.savepoint.is_held {
            self.pending.clone_from(&self.savepoint.pending);
            for &(buffer, former) in self.savepoint.moves.iter().rev() {
                memory.exchange(buffer, former);
                self.graph.exchange(buffer, former);
            }
        }
        self.commit();
        self.clear_requests();
    }

    /// Takes note that `buffer` has [moved](Memory::move_out).
    pub(super) fn see_moved(&mut self, buffer: BufferId, former: BufferId) {
        self.graph.exchange(buffer, former);
        if self.savepoint.is_held {
            self.savepoint.moves.push((buffer, former));
        }
    }
}
