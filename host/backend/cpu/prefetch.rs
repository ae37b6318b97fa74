//! Asks for a fused program's memory ahead of time. The hardware's own prefetcher follows a
//! vector only while a loop reads it, and so would idle through most of each tile's steps.

use super::loops::LANE_BYTES;

const AHEAD_BYTES: u64 = 2048;

/// The vectors that one loop fetches for the tiles to come. They need not be its operands.
#[derive(Clone, Copy)]
pub(super) struct Prefetch<'a> {
    pub vectors: &'a [u64],
    /// How far into the vectors the loop is.
    pub offset: u64,
}

impl Prefetch<'_> {
    pub const NOTHING: Self = Self { vectors: &[], offset: 0 };

    /// Keeps pace with a loop that is about to take one whole group.
    #[inline(always)]
    pub fn next_group(&mut self) {
        for vector in self.vectors {
            for line in (0..LANE_BYTES as u64).step_by(64) {
                fetch(vector + self.offset + AHEAD_BYTES + line);
            }
            super::loops::keep_rounds_apart();
        }
        self.offset += LANE_BYTES as u64;
    }
}

#[inline(always)]
fn fetch(address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address as *const i8);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
