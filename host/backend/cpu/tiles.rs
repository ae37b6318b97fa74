//! Runs steps over a range of a vector, one cache-sized tile at a time.
//!
//! A reduction's order is fixed by three nested divisions: *blocks* from the partitioning, *runs*
//! within a block, and lanes within a run. Tiles and threads have no part in it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpvec_kernels::PACK_BYTES;
use warpvec_kernels::program::{MAX_REDUCTIONS, MAX_VALUES};

use super::dispatch::Loops;
use super::loops::{Carry, LANE_BYTES, Lanes};
use super::prefetch::Prefetch;
use super::steps::{MapStep, Place, ReduceStep};
use crate::partitioning::Blocks;
use crate::real::{Extent, Precision};

/// The most that is summed in the element type: 64 terms a lane, which keeps `f32` near 1e-6.
pub(super) const RUN_BYTES: usize = 64 * LANE_BYTES;
/// Small enough that a dozen vectors' tiles stay in the first-level cache.
const TILE_BYTES: usize = 8 * LANE_BYTES;

/// Going backwards, a thread takes its share in this many stretches, each of them forwards.
const STRETCHES: usize = 8;

/// The byte ranges of a launch's blocks.
#[derive(Clone, Copy)]
pub(super) struct BlockRanges {
    pub count: usize,
    block_bytes: usize,
    total_bytes: usize,
}

impl BlockRanges {
    #[inline]
    pub fn new(blocks: Blocks, extent: Extent) -> Self {
        let (least, total_bytes) = (blocks.size as usize * PACK_BYTES, extent.bytes());
        let block_bytes = least * total_bytes.div_ceil(least * blocks.most as usize).max(1);
        Self { count: total_bytes.div_ceil(block_bytes), block_bytes, total_bytes }
    }

    #[inline]
    pub fn bytes(self, blocks: Range<usize>) -> Range<usize> {
        blocks.start * self.block_bytes..(blocks.end * self.block_bytes).min(self.total_bytes)
    }
}

#[inline]
pub(super) fn pieces(bytes: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = bytes.start;
    std::iter::from_fn(move || {
        let piece = start..bytes.end.min(start.saturating_add(size));
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Splits `range` into stretches of `size`, and visits them in the opposite order to this thread's
/// last time. So a call starts among the elements that the one before left in the cache.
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

/// One thread's slots, and its reductions' lanes.
struct Workspace {
    slots: Vec<Lanes>,
    lanes: [Lanes; MAX_REDUCTIONS],
}

impl Workspace {
    fn new() -> Box<Self> {
        let slots = vec![Lanes::UNSET; MAX_VALUES * TILE_BYTES / LANE_BYTES];
        Box::new(Self { slots, lanes: [Lanes::UNSET; MAX_REDUCTIONS] })
    }
}

thread_local! {
    static WORKSPACE: RefCell<Box<Workspace>> = RefCell::new(Workspace::new());
}

/// What every thread of a launch shares.
pub(super) struct Job<'a> {
    pub loops: &'static Loops,
    pub precision: Precision,
    pub maps: &'a [MapStep],
    pub reductions: &'a [ReduceStep],
    pub late_stores: &'a [MapStep],
    pub ranges: BlockRanges,
    pub prefetched: &'a [u64],
    /// The bits of each block's results, block by block.
    pub partials: &'a [AtomicU64],
}

impl Job<'_> {
    /// # Safety
    /// The steps' vectors must be valid, and no other thread may use these blocks of them.
    pub unsafe fn run(&self, blocks: Range<usize>) {
        let stretch = (blocks.len() / STRETCHES).max(RUN_BYTES.div_ceil(self.ranges.block_bytes));
        let run = |workspace: &mut Workspace| {
            // SAFETY: the caller's duty.
            to_and_fro(blocks.clone(), stretch, |blocks| unsafe { self.run_in(workspace, blocks) });
        };
        // A vector may be dropped while the thread's own storage is being destroyed.
        WORKSPACE
            .try_with(|workspace| run(&mut workspace.borrow_mut()))
            .unwrap_or_else(|_| run(&mut Workspace::new()));
    }

    unsafe fn run_in(&self, workspace: &mut Workspace, blocks: Range<usize>) {
        let &Self { loops, precision, maps, reductions, late_stores, prefetched, .. } = self;
        let slots = workspace.slots.as_mut_ptr() as u64;
        let is_lone = maps.len() + reductions.len() + late_stores.len() == 1;
        let tile_bytes = if is_lone { usize::MAX } else { TILE_BYTES };
        let tile_at = |bytes: &Range<usize>| Tile {
            slots,
            offset: bytes.start as u64,
            len: precision.elements_in(bytes.len()),
        };
        let prefetch = |part: &Range<usize>, tile: Tile| Prefetch {
            vectors: &prefetched[part.clone()],
            offset: tile.offset,
        };
        let map = |steps: &[MapStep], tile: Tile| {
            for &MapStep { opcode, output, inputs: [x, y], coefficients: [a, b], ref prefetches } in
                steps
            {
                let map = loops.map(precision, opcode).tile;
                let (z, x, y) = (tile.address(output), tile.address(x), tile.address(y));
                // SAFETY: a tile lies inside the caller's blocks, or in this thread's slots. A
                // lone step, whose tile is longer than a slot, names vectors only.
                unsafe { map(tile.len, z, x, y, a, b, &prefetch(prefetches, tile)) };
            }
        };
        if reductions.is_empty() {
            for bytes in pieces(self.ranges.bytes(blocks), tile_bytes) {
                map(maps, tile_at(&bytes));
                map(late_stores, tile_at(&bytes));
            }
            return;
        }
        for block in blocks {
            let mut totals = [0.0; MAX_REDUCTIONS];
            for (total, step) in totals.iter_mut().zip(reductions) {
                *total = step.opcode.combine().identity();
            }
            for run in pieces(self.ranges.bytes(block..block + 1), RUN_BYTES) {
                for bytes in pieces(run.clone(), tile_bytes) {
                    let (tile, first, last) =
                        (tile_at(&bytes), bytes.start == run.start, bytes.end == run.end);
                    map(maps, tile);
                    for ((step, lanes), total) in
                        reductions.iter().zip(&mut workspace.lanes).zip(&mut totals)
                    {
                        let [x, y, z] = step.inputs.map(|place| tile.address(place));
                        let prefetch = prefetch(&step.prefetches, tile);
                        let carry = &mut Carry { lanes, first, last, prefetch };
                        let fold = loops.fold(precision, step.opcode).tile;
                        // SAFETY: as for the maps.
                        let result = unsafe { fold(tile.len, x, y, z, carry) };
                        if last {
                            *total = step.opcode.combine().apply(*total, result);
                        }
                    }
                    map(late_stores, tile);
                }
            }
            let partials = &self.partials[block * reductions.len()..][..reductions.len()];
            for (partial, total) in partials.iter().zip(totals) {
                partial.store(total.to_bits(), Relaxed);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Tile {
    slots: u64,
    offset: u64,
    len: usize,
}

impl Tile {
    #[inline]
    fn address(self, place: Place) -> u64 {
        match place {
            Place::Vector(address) => address + self.offset,
            Place::Slot(slot) => self.slots + slot * TILE_BYTES as u64,
        }
    }
}
