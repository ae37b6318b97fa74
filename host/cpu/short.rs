//! Operations on short vectors, which run at once on the calling thread and take no lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pulp::Arch;
use smallvec::{SmallVec, smallvec};
use warpvec_kernels::PACK_BYTES;

use super::loops::{self, Carry, Map, Reduce};
use super::tiles::{BlockRanges, RUN_BYTES, pieces, to_and_fro};
use crate::partitioning::Blocks;
use crate::real::{Extent, Precision};

/// Up to this size a vector sits in cache, and queueing or threads would cost more than they save.
pub(crate) const SHORT_BYTES: usize = 128 << 10;

/// What the short path needs to know of its context.
#[derive(Debug)]
pub(crate) struct ShortPath {
    arch: Arch,
    /// The reduce partitioning's size and bound, so that both paths add in one order.
    reduce_blocks: AtomicU64,
}

impl ShortPath {
    pub(crate) fn new(reduce_blocks: Blocks) -> Self {
        let path = Self { arch: Arch::new(), reduce_blocks: AtomicU64::new(0) };
        path.set_reduce_blocks(reduce_blocks);
        path
    }

    pub(crate) fn set_reduce_blocks(&self, blocks: Blocks) {
        self.reduce_blocks.store(u64::from(blocks.most) << 32 | u64::from(blocks.size), Relaxed);
    }

    /// # Safety
    /// As for [`loops::map`].
    #[inline]
    pub(crate) unsafe fn map(&self, precision: Precision, operands: &Map) {
        // SAFETY: the caller's duty.
        unsafe {
            if operands.len * precision.bytes() <= RUN_BYTES {
                loops::map(self.arch, precision, operands);
            } else {
                self.map_stretches(precision, operands);
            }
        }
    }

    unsafe fn map_stretches(&self, precision: Precision, operands: &Map) {
        to_and_fro(0..operands.len, RUN_BYTES / precision.bytes(), |stretch| {
            let shift = |address| address + (stretch.start * precision.bytes()) as u64;
            let (output, inputs) = (shift(operands.output), operands.inputs.map(shift));
            // SAFETY: the stretch lies inside the caller's operands.
            unsafe {
                loops::map(
                    self.arch,
                    precision,
                    &Map { len: stretch.len(), output, inputs, ..*operands },
                )
            };
        });
    }

    /// # Safety
    /// As for [`loops::reduce`].
    #[inline]
    pub(crate) unsafe fn reduce(&self, precision: Precision, operands: &Reduce) -> f64 {
        let packed = self.reduce_blocks.load(Relaxed);
        let blocks = Blocks::fixed(packed as u32, (packed >> 32) as u32);
        let extent = Extent { len: operands.len, precision };
        // SAFETY: the caller's duty.
        unsafe {
            if extent.bytes() <= RUN_BYTES.min(blocks.size as usize * PACK_BYTES) {
                let combine = operands.opcode.combine();
                let run = loops::reduce(self.arch, precision, operands, Carry::WHOLE_RUN);
                return combine.apply(combine.identity(), run);
            }
            self.reduce_blocks(extent, blocks, operands)
        }
    }

    unsafe fn reduce_blocks(&self, extent: Extent, blocks: Blocks, operands: &Reduce) -> f64 {
        let (ranges, combine) = (BlockRanges::new(blocks, extent), operands.opcode.combine());
        let merge = |a, b| combine.apply(a, b);
        let block_total = |block| {
            let runs = pieces(ranges.bytes(block..block + 1), RUN_BYTES).map(|run| {
                let inputs = operands.inputs.map(|address| address + run.start as u64);
                let run = Reduce { len: run.len() / extent.precision.bytes(), inputs, ..*operands };
                // SAFETY: the run lies inside the caller's operands.
                unsafe { loops::reduce(self.arch, extent.precision, &run, Carry::WHOLE_RUN) }
            });
            runs.fold(combine.identity(), merge)
        };
        let mut totals: SmallVec<[f64; SHORT_BYTES / RUN_BYTES]> = smallvec![0.0; ranges.count];
        to_and_fro(0..ranges.count, 1, |blocks| {
            blocks.for_each(|block| totals[block] = block_total(block))
        });
        totals.iter().copied().fold(combine.identity(), merge)
    }
}
