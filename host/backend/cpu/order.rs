//! The order in which a reduction combines its elements.
//!
//! It is fixed by three nested divisions: *blocks* from the partitioning, *runs* within a block, and
//! the loops' lanes within a run. Tiles and threads have no part in it.

use std::ops::Range;

use warpvec_kernels::PACK_BYTES;
use warpvec_kernels::reduction::Combine;

use super::dispatch::RunLoop;
use super::loops::LANE_BYTES;
use crate::program::Blocks;
use crate::real::{Extent, Precision};

/// The most that is summed in the element type: 64 terms a lane, which keeps `f32` near 1e-6.
const RUN_BYTES: usize = 64 * LANE_BYTES;

/// A vector's division into blocks and runs. All ranges are of elements.
#[derive(Clone, Copy)]
pub(super) struct Division {
    pub blocks: usize,
    precision: Precision,
    block_len: usize,
    len: usize,
}

impl Division {
    #[inline]
    pub fn new(blocks: Blocks, Extent { len, precision }: Extent) -> Self {
        let least = precision.elements_in(blocks.size as usize * PACK_BYTES);
        let block_len = least * len.div_ceil(least * blocks.most as usize).max(1);
        Self { blocks: len.div_ceil(block_len), precision, block_len, len }
    }

    /// Whether the vector is at most one run, which can be told without dividing.
    #[inline]
    pub fn is_one_run(blocks: Blocks, extent: Extent) -> bool {
        extent.bytes() <= RUN_BYTES.min(blocks.size as usize * PACK_BYTES)
    }

    #[inline]
    pub fn elements(self, blocks: Range<usize>) -> Range<usize> {
        blocks.start * self.block_len..(blocks.end * self.block_len).min(self.len)
    }

    /// The block's result for each of `N` reductions or fewer. `fold` gives theirs for one run.
    #[inline]
    pub fn fold_block<const N: usize>(
        self,
        block: usize,
        combines: &[Combine],
        mut fold: impl FnMut(Range<usize>, &mut [f64; N]),
    ) -> [f64; N] {
        let (mut totals, mut results) = ([0.0; N], [0.0; N]);
        totals.iter_mut().zip(combines).for_each(|(total, combine)| *total = combine.identity());
        for run in pieces(self.elements(block..block + 1), self.precision.elements_in(RUN_BYTES)) {
            fold(run, &mut results);
            for ((total, combine), &result) in totals.iter_mut().zip(combines).zip(&results) {
                *total = combine.apply(*total, result);
            }
        }
        totals
    }
}

/// One block's result, for a reduction of vectors in memory whose loop is `fold`.
///
/// # Safety
/// The inputs must hold the division's elements, which no other thread writes.
#[inline]
pub(super) unsafe fn fold_stored(
    (fold, combine): (RunLoop, Combine),
    division: Division,
    block: usize,
    inputs: [u64; 3],
) -> f64 {
    let [total] = division.fold_block(block, &[combine], |run, [result]| {
        let [x, y, z] =
            inputs.map(|address| address + (run.start * division.precision.bytes()) as u64);
        // SAFETY: the run lies inside the inputs.
        *result = unsafe { fold(run.len(), x, y, z) };
    });
    total
}

/// A reduction's result, from those of its blocks in order.
#[inline]
pub(super) fn total(combine: Combine, blocks: impl IntoIterator<Item = f64>) -> f64 {
    blocks.into_iter().fold(combine.identity(), |a, b| combine.apply(a, b))
}

#[inline]
pub(super) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let piece = start..range.end.min(start.saturating_add(size));
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}
