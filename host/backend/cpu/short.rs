//! Operations on short vectors, which run at once on the calling thread and take no lock.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::{SmallVec, smallvec};
use warpvec_kernels::reduction::Combine;
use warpvec_kernels::{elementwise, reduction};

use super::dispatch::{Loops, MapLoop, RunLoop};
use super::order::{Division, fold_stored, total};
use super::prefetch::Prefetch;
use crate::program::Blocks;
use crate::real::Extent;

/// Up to this size a vector sits in cache, and queueing or threads would cost more than they save.
pub(crate) const SHORT_BYTES: usize = 128 << 10;
/// A longer vector is taken in stretches of this size, in alternating directions.
const STRETCH_BYTES: usize = 16 << 10;

/// What the short path needs to know of its context.
#[derive(Debug)]
pub(crate) struct ShortPath {
    loops: &'static Loops,
    /// The reduce partitioning's size and bound, so that both paths add in one order.
    reduce_blocks: AtomicU64,
}

impl ShortPath {
    pub(crate) fn new(reduce_blocks: Blocks) -> Self {
        let path = Self { loops: Loops::best(), reduce_blocks: AtomicU64::new(0) };
        path.set_reduce_blocks(reduce_blocks);
        path
    }

    pub(crate) fn set_reduce_blocks(&self, blocks: Blocks) {
        self.reduce_blocks.store(u64::from(blocks.most) << 32 | u64::from(blocks.size), Relaxed);
    }

    /// # Safety
    /// As for [`super::loops::map`].
    #[inline]
    pub(crate) unsafe fn map(
        &self,
        opcode: elementwise::Opcode,
        [a, b]: [f64; 2],
        extent: Extent,
        output: u64,
        [x, y, w]: [u64; 3],
    ) {
        let map = self.loops.map(extent.precision, opcode);
        // SAFETY: the caller's duty.
        unsafe {
            if extent.bytes() <= STRETCH_BYTES {
                map(extent.len, output, x, y, w, a, b, &Prefetch::NOTHING);
            } else {
                map_stretches(map, extent, [output, x, y, w], [a, b]);
            }
        }
    }

    /// # Safety
    /// As for [`super::loops::fold_run`].
    #[inline]
    pub(crate) unsafe fn reduce(
        &self,
        opcode: reduction::Opcode,
        extent: Extent,
        [x, y, z]: [u64; 3],
    ) -> f64 {
        let packed = self.reduce_blocks.load(Relaxed);
        let blocks = Blocks::fixed(packed as u32, (packed >> 32) as u32);
        let (fold, combine) = (self.loops.fold(extent.precision, opcode).run, opcode.combine());
        // SAFETY: the caller's duty.
        unsafe {
            if Division::is_one_run(blocks, extent) {
                total(combine, [fold(extent.len, x, y, z)])
            } else {
                reduce_blocks(fold, combine, extent, blocks, [x, y, z])
            }
        }
    }
}

#[inline(never)]
unsafe fn map_stretches(map: MapLoop, extent: Extent, operands: [u64; 4], [a, b]: [f64; 2]) {
    to_and_fro(0..extent.bytes(), STRETCH_BYTES, |stretch| {
        let [z, x, y, w] = operands.map(|address| address + stretch.start as u64);
        // SAFETY: the stretch lies inside the caller's operands.
        unsafe {
            map(extent.precision.elements_in(stretch.len()), z, x, y, w, a, b, &Prefetch::NOTHING)
        };
    });
}

#[inline(never)]
unsafe fn reduce_blocks(
    fold: RunLoop,
    combine: Combine,
    extent: Extent,
    blocks: Blocks,
    inputs: [u64; 3],
) -> f64 {
    let division = Division::new(blocks, extent);
    let mut totals: SmallVec<[f64; 8]> = smallvec![0.0; division.blocks];
    to_and_fro(0..division.blocks, 1, |blocks| {
        for block in blocks {
            // SAFETY: the caller's duty.
            totals[block] = unsafe { fold_stored((fold, combine), division, block, inputs) };
        }
    });
    total(combine, totals)
}

/// Splits `range` into stretches of `size`, and visits them in the opposite order to this thread's
/// last time. So a call starts among the elements that the one before left in the cache. It changes
/// no result.
#[inline]
pub(super) fn to_and_fro(range: Range<usize>, size: usize, mut visit: impl FnMut(Range<usize>)) {
    thread_local! {
        static BACKWARDS: Cell<bool> = const { Cell::new(false) };
    }
    BACKWARDS.set(!BACKWARDS.get());
    if BACKWARDS.get() {
        range
            .clone()
            .step_by(size)
            .rev()
            .for_each(|start| visit(start..range.end.min(start + size)));
    } else {
        visit(range);
    }
}
