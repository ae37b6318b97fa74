//! Runs steps over one thread's share of a vector, one cache-sized tile at a time.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpvec_kernels::Element;
use warpvec_kernels::interpreted::MAX_REDUCTIONS;

use super::dispatch::Loops;
use super::loops::{Carry, LANE_BYTES, Lanes};
use super::order::{Division, fold_stored, pieces};
use super::patterns::{self, Window};
use super::prefetch::Prefetch;
use super::steps::{Site, Step, Steps};
use super::wave::Wave;
use crate::program::{Bindings, Operation};
use crate::real::{Extent, Precision};

/// Small enough that a dozen vectors' tiles stay in the first-level cache.
pub(super) const TILE_BYTES: usize = 8 * LANE_BYTES;

/// One thread's memory: its slots and rings, and the table of the current tile's addresses.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Workspace {
    pub memory: Vec<Lanes>,
    pub table: Vec<u64>,
}

/// What a thread needs of a workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Room {
    pub bytes: usize,
    pub entries: usize,
}

impl Room {
    pub fn for_steps(steps: &Steps) -> Self {
        Self { bytes: steps.slots * TILE_BYTES, entries: steps.entries }
    }

    /// The rings, then a tile for every entry: in a margin, stores to memory go to those.
    pub fn for_wave(wave: &Wave, precision: Precision) -> Self {
        let entries = wave.passes.iter().map(|pass| pass.0.entries).max().unwrap_or(0);
        Self { bytes: ring_bytes(wave, precision) + entries * TILE_BYTES, entries }
    }

    pub fn max(self, other: Self) -> Self {
        Self { bytes: self.bytes.max(other.bytes), entries: self.entries.max(other.entries) }
    }
}

fn ring_bytes(wave: &Wave, precision: Precision) -> usize {
    wave.rings.last().map_or(0, |ring| ring.end) * precision.bytes()
}

/// Consecutive elements of the vectors.
#[derive(Clone, Copy)]
struct Tile {
    index: usize,
    len: usize,
    /// In a wave, the place of the first element on a line that goes on where the grid wraps round.
    position: usize,
}

/// One thread at work on one program. Its methods are safe if the workspace has the [`Room`] that
/// they need, the bindings' vectors are valid, and no other thread writes what they use.
pub(super) struct Sweeper<'a> {
    loops: &'static Loops,
    bindings: &'a Bindings,
    extent: Extent,
    prefetches: bool,
    rings: &'a [Range<usize>],
    memory: u64,
    table: &'a mut [u64],
}

impl<'a> Sweeper<'a> {
    pub fn new(
        bindings: &'a Bindings,
        extent: Extent,
        prefetches: bool,
        workspace: &'a mut Workspace,
    ) -> Self {
        let (memory, table) = (workspace.memory.as_mut_ptr() as u64, &mut workspace.table[..]);
        Self { loops: Loops::best(), bindings, extent, prefetches, rings: &[], memory, table }
    }

    /// Runs `steps` over `blocks`, and leaves the bits of each block's results in `partials`.
    pub unsafe fn run_blocks(
        &mut self,
        steps: &Steps,
        division: Division,
        blocks: Range<usize>,
        partials: &[AtomicU64],
    ) {
        if let ([fold], true) = (&steps.folds[..], steps.is_lone()) {
            // Any bookkeeping between two blocks would leave the memory idle.
            self.point_at(steps, 0..0, 0, None);
            let inputs = fold.inputs.map(|entry| self.table[entry as usize]);
            let run = self.loops.fold(self.extent.precision, fold.opcode).run;
            for block in blocks {
                // SAFETY: the caller's duty.
                let total =
                    unsafe { fold_stored((run, steps.combines[0]), division, block, inputs) };
                partials[block].store(total.to_bits(), Relaxed);
            }
            return;
        }
        self.point_at_slots(steps, self.memory);
        let tile_len = if steps.is_lone() { usize::MAX } else { self.tile_len() };
        let mut lanes = [const { MaybeUninit::<Lanes>::uninit() }; MAX_REDUCTIONS];
        if steps.folds.is_empty() {
            for range in pieces(division.elements(blocks), tile_len) {
                let tile = self.point_at(steps, range, 0, None);
                // SAFETY: the caller's duty.
                unsafe { self.run_maps(steps, steps.maps.iter().chain(&steps.late_stores), tile) };
            }
            return;
        }
        for block in blocks {
            let totals =
                division.fold_block::<MAX_REDUCTIONS>(block, &steps.combines, |run, results| {
                    for range in pieces(run.clone(), tile_len) {
                        let (first, last) = (range.start == run.start, range.end == run.end);
                        let tile = self.point_at(steps, range, 0, None);
                        // SAFETY: the caller's duty.
                        unsafe {
                            self.run_maps(steps, steps.maps.iter(), tile);
                            for ((fold, lanes), result) in
                                steps.folds.iter().zip(&mut lanes).zip(&mut *results)
                            {
                                let [x, y, z] = fold.inputs.map(|entry| self.table[entry as usize]);
                                let carry = &mut Carry {
                                    lanes,
                                    first,
                                    last,
                                    prefetch: self.prefetch(&fold.prefetches),
                                };
                                *result =
                                    (self.loops.fold(self.extent.precision, fold.opcode).tile)(
                                        tile.len, x, y, z, carry,
                                    );
                            }
                            self.run_maps(steps, steps.late_stores.iter(), tile);
                        }
                    }
                });
            for (partial, total) in
                partials[block * steps.folds.len()..][..steps.folds.len()].iter().zip(totals)
            {
                partial.store(total.to_bits(), Relaxed);
            }
        }
    }

    /// Runs a wave that stores the elements `share`, which start on a tile.
    pub unsafe fn run_wave(&mut self, wave: &'a Wave, share: Range<usize>) {
        self.rings = &wave.rings;
        let (len, tile_len) = (self.extent.len, self.tile_len());
        let tiles = self.memory + ring_bytes(wave, self.extent.precision) as u64;
        // The position of element 0, which keeps all positions positive.
        let origin = 2 * wave.margin();
        let share = origin + share.start..origin + share.end;
        for front in (share.start - origin..share.end).step_by(wave.stride) {
            for (steps, margin) in &wave.passes {
                self.point_at_slots(steps, tiles + (steps.vectors.len() * TILE_BYTES) as u64);
                let mut position = (front + margin).max(share.start - margin);
                let end = (front + wave.stride).min(share.end) + margin;
                while position < end {
                    let index = (position + origin.next_multiple_of(len) - origin) % len;
                    let share_end = if position < share.end { share.end } else { end };
                    let stop = (position + 1)
                        .next_multiple_of(tile_len)
                        .min(position + len - index)
                        .min(share_end)
                        .min(end);
                    let discards = (!share.contains(&position)).then_some(tiles);
                    let tile =
                        self.point_at(steps, index..index + (stop - position), position, discards);
                    // SAFETY: the caller's duty.
                    unsafe {
                        self.run_maps(steps, steps.maps.iter().chain(&steps.late_stores), tile)
                    };
                    position = stop;
                }
            }
        }
    }

    fn tile_len(&self) -> usize {
        self.extent.precision.elements_in(TILE_BYTES)
    }

    fn point_at_slots(&mut self, steps: &Steps, first: u64) {
        for (slot, entry) in self.table[steps.vectors.len()..][..steps.slots].iter_mut().enumerate()
        {
            *entry = first + (slot * TILE_BYTES) as u64;
        }
    }

    /// Points the vectors' entries at a tile. With `discards`, stores to memory go to tiles from there on.
    #[inline]
    fn point_at(
        &mut self,
        steps: &Steps,
        range: Range<usize>,
        position: usize,
        discards: Option<u64>,
    ) -> Tile {
        let tile = Tile { index: range.start, len: range.len(), position };
        for (entry, &site) in steps.vectors.iter().enumerate() {
            self.table[entry] = match (site, discards) {
                (Site::Memory(_), Some(tiles)) if steps.is_written[entry] => {
                    tiles + (entry * TILE_BYTES) as u64
                }
                _ => {
                    let window = self.window(site, tile);
                    window.address + (window.first * self.extent.precision.bytes()) as u64
                }
            };
        }
        tile
    }

    #[inline]
    fn window(&self, site: Site, tile: Tile) -> Window {
        match site {
            Site::Memory(place) => Window {
                address: self.bindings.address(place),
                len: self.extent.len,
                first: tile.index,
            },
            Site::Ring(ring) => {
                let ring = &self.rings[ring as usize];
                let address = self.memory + (ring.start * self.extent.precision.bytes()) as u64;
                Window { address, len: ring.len(), first: tile.position % ring.len() }
            }
        }
    }

    #[inline]
    fn prefetch(&self, vectors: &Range<usize>) -> Prefetch<'_> {
        if self.prefetches {
            Prefetch { vectors: &self.table[vectors.clone()], offset: 0 }
        } else {
            Prefetch::NOTHING
        }
    }

    #[inline]
    unsafe fn run_maps<'s>(
        &mut self,
        steps: &Steps,
        maps: impl Iterator<Item = &'s Step>,
        tile: Tile,
    ) {
        for step in maps {
            let coefficient = |index| {
                self.bindings
                    .coefficients
                    .get(step.first_coefficient + index)
                    .copied()
                    .unwrap_or(0.0)
            };
            let (a, b) = (coefficient(0), coefficient(1));
            // SAFETY: a tile lies inside the vectors, or in this thread's workspace. A lone step,
            // whose tile is longer than a slot, names vectors only.
            unsafe {
                match (step.operation, self.extent.precision) {
                    (Operation::Map(opcode), precision) => {
                        let [z, x, y, w] =
                            [step.output, step.inputs[0], step.inputs[1], step.inputs[2]]
                                .map(|entry| self.table[entry as usize]);
                        self.loops.map(precision, opcode)(
                            tile.len,
                            z,
                            x,
                            y,
                            w,
                            a,
                            b,
                            &self.prefetch(&step.prefetches),
                        );
                    }
                    (_, Precision::Single) => self.run_pattern::<f32>(steps, step, a, tile),
                    (_, Precision::Double) => self.run_pattern::<f64>(steps, step, a, tile),
                }
            }
        }
    }

    unsafe fn run_pattern<T: Element>(
        &mut self,
        steps: &Steps,
        step: &Step,
        coefficient: f64,
        tile: Tile,
    ) {
        let (range, output) = (tile.index..tile.index + tile.len, self.table[step.output as usize]);
        let site = |input: usize| steps.vectors[step.inputs[input] as usize];
        let whole = |input| self.window(site(input), tile).address;
        // SAFETY: the caller's duty. What a pattern reads is a vector that the pass does not write,
        // and a ring holds all that its readers can reach.
        unsafe {
            match step.operation {
                Operation::Index => patterns::positions::<T>(range, output, None),
                Operation::Coordinate(axis) => patterns::positions::<T>(range, output, Some(axis)),
                Operation::Gather => patterns::gather::<T>(range, output, [0, 1].map(whole)),
                Operation::Multiply => self.loops.multiply(self.extent.precision)(
                    range,
                    output,
                    [0, 1, 2, 3].map(whole),
                ),
                Operation::Shift(shift) => {
                    let (slot, source) =
                        (self.table[step.inputs[1] as usize], self.window(site(0), tile));
                    self.table[step.output as usize] =
                        patterns::shift::<T>(range, slot, (shift, coefficient), source);
                }
                Operation::Load | Operation::Map(_) => unreachable!("neither is a pattern's step"),
            }
        }
    }
}
