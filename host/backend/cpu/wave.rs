//! Runs the passes of a chain of stencils together, so that what they hand on stays in cache.
//!
//! Each thread moves a front through its share of the grid. Every pass follows the front at its own
//! distance, the earliest furthest ahead, so that the neighbours which a later pass reads are there
//! already. A value between two passes lives in a *ring*: a window of a few rows that belongs to
//! the thread. Each thread also computes the margins that its share needs of the next ones.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warpvec_kernels::pattern::Edge;

use super::steps::{Site, Steps};
use super::tiles::TILE_BYTES;
use crate::program::{GridShift, Operation, Pass, Place};

/// How many tiles the front moves at a time.
const STRIDE_TILES: usize = 4;
/// Beyond this the rings would not stay in a core's cache.
const MAX_RING_BYTES: usize = 3 << 20;

#[derive(Debug)]
pub(super) struct Wave {
    /// Each pass, and how many elements it is ahead of the front and beyond a thread's share.
    pub passes: Vec<(Steps, usize)>,
    /// The elements of each ring, within the memory for all of them.
    pub rings: Vec<Range<usize>>,
    /// The elements that the front moves at a time.
    pub stride: usize,
}

/// A pass's store, as its index and that of the store within it.
type Origin = (usize, usize);

impl Wave {
    /// A wave of `passes`, which are followed by `rest`; `None` if they cannot make one.
    pub fn new(passes: &[Pass], rest: &[Pass]) -> Option<Self> {
        let precision = passes.first()?.shape.precision;
        let tile = precision.elements_in(TILE_BYTES);
        let mut latest = FxHashMap::<Place, Origin>::default();
        let mut origins = Vec::new();
        for (index, pass) in passes.iter().chain(rest).enumerate() {
            origins.push(Vec::from_iter(pass.loads.iter().map(|place| latest.get(place).copied())));
            latest.extend(
                pass.stores.iter().enumerate().map(|(store, &place)| (place, (index, store))),
            );
        }

        // From the last pass back: how far ahead each must be, and how far behind the front its
        // readers still look.
        let mut margins = vec![0; passes.len()];
        let mut tails = FxHashMap::<Origin, isize>::default();
        for (index, pass) in passes.iter().enumerate().rev() {
            for (origin, reach) in origins[index].iter().zip(reaches(pass)) {
                let &Some(origin) = origin else { continue };
                let reach = reach?.next_multiple_of(tile);
                margins[origin.0] = margins[origin.0].max(margins[index] + reach);
                let tail = margins[index] as isize - reach as isize;
                tails.entry(origin).and_modify(|known| *known = tail.min(*known)).or_insert(tail);
            }
        }

        let (stride, mut rings, mut ring_of) =
            (STRIDE_TILES * tile, Vec::<Range<usize>>::new(), FxHashMap::default());
        let mut lowered = Vec::new();
        for (index, pass) in passes.iter().enumerate() {
            let site = |(&place, origin): (&Place, &Option<Origin>)| {
                origin.map_or(Site::Memory(place), |origin| ring_of[&origin])
            };
            let loads = Vec::from_iter(pass.loads.iter().zip(&origins[index]).map(site));
            let mut stores = Vec::new();
            for (number, (store, &place)) in pass.shape.stores.iter().zip(&pass.stores).enumerate()
            {
                let origin = (index, number);
                if let Some(&tail) = tails.get(&origin) {
                    let (ring, start) =
                        (Site::Ring(rings.len() as u32), rings.last().map_or(0, |last| last.end));
                    rings.push(start..start + (margins[index] + stride).strict_sub_signed(tail));
                    ring_of.insert(origin, ring);
                    stores.push((store.node, ring));
                }
                let is_read_afterwards =
                    origins[passes.len()..].iter().flatten().any(|&read| read == Some(origin));
                if is_read_afterwards || matches!(place, Place::Store(_)) {
                    stores.push((store.node, Site::Memory(place)));
                }
            }
            lowered.push((Steps::new(pass, &loads, &stores), margins[index]));
        }
        let is_one_domain = passes.iter().all(|pass| pass.domain == passes[0].domain);
        let fits = rings.last()?.end * precision.bytes() <= MAX_RING_BYTES;
        (is_one_domain && fits).then_some(Self { passes: lowered, rings, stride })
    }

    /// How far the earliest pass is ahead.
    pub fn margin(&self) -> usize {
        self.passes.iter().map(|pass| pass.1).max().unwrap_or(0)
    }
}

/// For each load, how many elements from its own a cell reads it; `None` if there is no bound.
fn reaches(pass: &Pass) -> Vec<Option<usize>> {
    let (shape, bound_at) = (&pass.shape, pass.shape.binding_indices());
    let mut reaches = vec![Some(0); pass.loads.len()];
    for node in shape.nodes.iter().filter(|node| node.operation.reads_by_pattern()) {
        let own = match node.operation {
            Operation::Shift(shift) => Some(reach_of(shift)),
            _ => None,
        };
        for &input in node.inputs() {
            let reach = &mut reaches[bound_at[input as usize] as usize];
            *reach = reach.zip(own).map(|(known, own)| known.max(own));
        }
    }
    reaches
}

fn reach_of(shift: GridShift) -> usize {
    let axis = shift.along_axis().axis;
    // Past the end of the outermost axis a ring simply goes on. Along another, the wrap is a jump.
    let jumps = shift.edge == Edge::Wrap && !shift.is_outermost();
    axis.stride.get() as usize
        * if jumps { axis.size.get() } else { shift.by.unsigned_abs() } as usize
}
