//! Operations on short vectors, which run at once on the calling thread and take no lock.

use std::hint::cold_path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::{SmallVec, smallvec};
use warpvec_kernels::reduction::Combine;
use warpvec_kernels::{PACK_BYTES, elementwise, reduction};

use super::dispatch::{Loops, MapLoop, RunLoop};
use super::tiles::{BlockRanges, RUN_BYTES, pieces, to_and_fro};
use crate::partitioning::Blocks;
use crate::real::Extent;

/// Up to this size a vector sits in cache, and queueing or threads would cost more than they save.
pub(crate) const SHORT_BYTES: usize = 128 << 10;

/// What the short path needs to know of its context.
#[derive(Debug)]
pub(crate) struct ShortPath {
    loops: Loops,
    /// The reduce partitioning's size and bound, so that both paths add in one order.
    reduce_blocks: AtomicU64,
}

impl ShortPath {
    pub(crate) fn new(reduce_blocks: Blocks) -> Self {
        let path = Self { loops: *Loops::best(), reduce_blocks: AtomicU64::new(0) };
        path.set_reduce_blocks(reduce_blocks);
        path
    }

    pub(crate) fn set_reduce_blocks(&self, blocks: Blocks) {
        self.reduce_blocks.store(u64::from(blocks.most) << 32 | u64::from(blocks.size), Relaxed);
    }

    /// # Safety
    /// As for [`super::loops::map`].
    #[inline(always)]
    pub(crate) unsafe fn map(
        &self,
        (opcode, [a, b]): (elementwise::Opcode, [f64; 2]),
        extent: Extent,
        output: u64,
        [x, y]: [u64; 2],
    ) {
        let map = self.loops.map(extent.precision, opcode).whole;
        // SAFETY: the caller's duty.
        unsafe {
            if extent.bytes() <= RUN_BYTES {
                map(extent.len, output, x, y, a, b);
            } else {
                cold_path();
                map_stretches(map, extent, output, x, y, a, b);
            }
        }
    }

    /// # Safety
    /// As for [`super::loops::fold_run`].
    #[inline(always)]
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
            if extent.bytes() <= RUN_BYTES && extent.bytes() <= blocks.size as usize * PACK_BYTES {
                combine.apply(combine.identity(), fold(extent.len, x, y, z))
            } else {
                cold_path();
                reduce_blocks(fold, combine, extent, blocks, [x, y, z])
            }
        }
    }
}

#[inline(never)]
unsafe fn map_stretches(map: MapLoop, extent: Extent, output: u64, x: u64, y: u64, a: f64, b: f64) {
    to_and_fro(0..extent.bytes(), RUN_BYTES, |stretch| {
        let (len, start) = (extent.precision.elements_in(stretch.len()), stretch.start as u64);
        // SAFETY: the stretch lies inside the caller's operands.
        unsafe { map(len, output + start, x + start, y + start, a, b) };
    });
}

#[inline(never)]
unsafe fn reduce_blocks(
    fold: RunLoop,
    combine: Combine,
    extent: Extent,
    blocks: Blocks,
    [x, y, z]: [u64; 3],
) -> f64 {
    let ranges = BlockRanges::new(blocks, extent);
    let merge = |a, b| combine.apply(a, b);
    let block_total = |block| {
        let runs = pieces(ranges.bytes(block..block + 1), RUN_BYTES).map(|run| {
            let (len, start) = (extent.precision.elements_in(run.len()), run.start as u64);
            // SAFETY: the run lies inside the caller's operands.
            unsafe { fold(len, x + start, y + start, z + start) }
        });
        runs.fold(combine.identity(), merge)
    };
    let mut totals: SmallVec<[f64; SHORT_BYTES / RUN_BYTES]> = smallvec![0.0; ranges.count];
    to_and_fro(0..ranges.count, 1, |blocks| {
        blocks.for_each(|block| totals[block] = block_total(block))
    });
    totals.iter().copied().fold(combine.identity(), merge)
}
