//! A pass in the form that the CPU runs: steps, each of which is one loop over a tile.
//!
//! Loads cost nothing, since a step reads memory directly, and a result goes straight to its vector
//! unless the old contents are still needed. Other values live in *slots* of one tile each.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warpvec_kernels::reduction::{self, Combine};

use crate::program::{MAX_INPUTS, NodeId, Operation, Pass, Place, Slots};

/// An index into the table of the current tile's addresses. The table has the vectors, then the
/// slots, then one entry for each shift, which points into the shifted vector whenever it can.
pub(super) type Entry = u32;

/// Where a pass finds or leaves a whole vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Site {
    Memory(Place),
    /// A thread's own window on the vector; see [`super::wave`].
    Ring(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub operation: Operation,
    pub output: Entry,
    /// Unused ones are 0. A shift's second is the slot in which it may gather its result.
    pub inputs: [Entry; MAX_INPUTS],
    /// Where its coefficients start in the bindings.
    pub first_coefficient: usize,
    /// The vectors that it fetches ahead.
    pub prefetches: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Fold {
    pub opcode: reduction::Opcode,
    pub inputs: [Entry; 3],
    pub prefetches: Range<usize>,
}

/// For each tile: the maps, then the folds, then the stores that had to wait.
#[derive(Debug, Default)]
pub(super) struct Steps {
    pub domain: u32,
    /// Those in memory come first.
    pub vectors: Vec<Site>,
    /// For each vector, whether it is written.
    pub is_written: Vec<bool>,
    pub maps: Vec<Step>,
    pub folds: Vec<Fold>,
    pub combines: Vec<Combine>,
    pub late_stores: Vec<Step>,
    pub slots: usize,
    /// The length of the table.
    pub entries: usize,
}

/// An [`Entry`], before the number of slots is known.
#[derive(Clone, Copy)]
enum Spot {
    Vector(usize),
    Slot(u32),
    /// A shift's own entry, and its slot.
    View(u32, u32),
}

impl Steps {
    /// `loads` has the site of each of the pass's loads. `stores` may have several for one node.
    pub fn new(pass: &Pass, loads: &[Site], stores: &[(NodeId, Site)]) -> Self {
        let shape = &pass.shape;
        let (bound_at, last_uses) =
            (shape.binding_indices(), shape.last_uses(shape.reduced(), |id| id));
        let overwritten = |node| {
            shape.stores.iter().find(|store| store.node == node).and_then(|store| store.overwrites)
        };
        // A store in place shares its load's entry, so that the vector is fetched once.
        let site_of_store = |&(node, site): &(NodeId, Site)| {
            overwritten(node).map_or(site, |load| loads[bound_at[load as usize] as usize])
        };
        let mut vectors = Vec::from_iter(loads.iter().copied());
        vectors.extend(
            stores.iter().filter(|store| overwritten(store.0).is_none()).map(|store| store.1),
        );
        vectors.sort_by_key(|site| matches!(site, Site::Ring(_)));
        let indices = FxHashMap::from_iter(vectors.iter().copied().zip(0..vectors.len()).rev());
        let vector = |site| Spot::Vector(indices[&site]);

        let (mut slots, mut views) = (Slots::default(), 0..);
        let (mut spots, mut late) = (Vec::new(), Vec::new());
        for (id, node) in (0..).zip(&shape.nodes) {
            let mut inputs = node.inputs().to_vec();
            inputs.sort_unstable();
            inputs.dedup();
            for input in inputs.into_iter().filter(|&input| last_uses[input as usize] == id) {
                if let (Spot::Slot(slot) | Spot::View(_, slot), false) =
                    (spots[input as usize], late.iter().any(|&(late, _)| late == input))
                {
                    slots.give_back(slot);
                }
            }
            let mut own_stores =
                stores.iter().filter(|store| store.0 == id).map(site_of_store).peekable();
            let is_free = overwritten(id).is_none_or(|load| last_uses[load as usize] <= id);
            spots.push(match node.operation {
                Operation::Load => vector(loads[bound_at[id as usize] as usize]),
                Operation::Shift(_) => {
                    Spot::View(views.next().expect("it is endless"), slots.take())
                }
                _ => {
                    own_stores.next_if(|_| is_free).map_or_else(|| Spot::Slot(slots.take()), vector)
                }
            });
            late.extend(own_stores.map(|site| (id, vector(site))));
        }

        let (first_slot, first_view) = (vectors.len() as u32, vectors.len() as u32 + slots.count());
        let entry = |spot| match spot {
            Spot::Vector(index) => index as Entry,
            Spot::Slot(slot) => first_slot + slot,
            Spot::View(view, _) => first_view + view,
        };
        let entry_of = |id: NodeId| entry(spots[id as usize]);
        let map = |id: NodeId| {
            let node = shape.node(id);
            let mut inputs = std::array::from_fn(|index| {
                node.inputs().get(index).map_or(0, |&input| entry_of(input))
            });
            if let Spot::View(_, slot) = spots[id as usize] {
                inputs[1] = entry(Spot::Slot(slot));
            }
            let first = pass.coefficients.get(bound_at[id as usize] as usize);
            let first_coefficient = first.map_or(0, |&index| index as usize);
            Step {
                operation: node.operation,
                output: entry_of(id),
                inputs,
                first_coefficient,
                prefetches: 0..0,
            }
        };
        let copy = |&(id, to): &(NodeId, Spot)| Step {
            operation: Operation::COPY,
            output: entry(to),
            inputs: [entry_of(id), 0, 0, 0],
            first_coefficient: 0,
            prefetches: 0..0,
        };
        let folds = shape.reductions.iter().map(|reduction| Fold {
            opcode: reduction.opcode,
            inputs: std::array::from_fn(|index| {
                reduction.inputs().get(index).map_or(0, |&id| entry_of(id))
            }),
            prefetches: 0..0,
        });
        let mut steps = Self {
            domain: pass.domain,
            is_written: vectors
                .iter()
                .map(|&site| stores.iter().any(|store| site_of_store(store) == site))
                .collect(),
            maps: (0..shape.nodes.len() as NodeId)
                .filter(|&id| !shape.is_load(id))
                .map(map)
                .collect(),
            folds: folds.collect(),
            combines: shape.reductions.iter().map(|reduction| reduction.opcode.combine()).collect(),
            late_stores: late.iter().map(copy).collect(),
            slots: slots.count() as usize,
            entries: (first_view + views.start) as usize,
            vectors,
        };
        steps.deal_out_prefetches();
        steps
    }

    /// The steps of a pass whose vectors are all in memory.
    pub fn in_memory(pass: &Pass) -> Self {
        let loads = Vec::from_iter(pass.loads.iter().copied().map(Site::Memory));
        let stores = pass.shape.stores.iter().zip(&pass.stores);
        Self::new(
            pass,
            &loads,
            &Vec::from_iter(stores.map(|(store, &place)| (store.node, Site::Memory(place)))),
        )
    }

    /// Whether it is one loop over vectors, which needs no tiles.
    pub fn is_lone(&self) -> bool {
        self.slots == 0 && self.maps.len() + self.folds.len() + self.late_stores.len() == 1
    }

    /// Whether prefetching pays for a thread that works on `bytes` of each vector.
    pub fn gains_from_prefetching(&self, bytes: usize) -> bool {
        match (self.is_lone(), self.maps.first()) {
            // A solver's dozen vectors leave the second-level cache well before one does.
            (false, _) => bytes >= 256 << 10,
            // The hardware keeps up with a lone loop's reads, but not with stores to main memory.
            (true, Some(lone)) => {
                bytes >= 2 << 20 && !lone.inputs[..lone.operation.inputs()].contains(&lone.output)
            }
            (true, None) => false,
        }
    }

    /// Deals the vectors in memory out to the loops, so that memory is asked for at an even pace.
    fn deal_out_prefetches(&mut self) {
        let vectors = self.vectors.iter().filter(|site| matches!(site, Site::Memory(_))).count();
        let maps = self.maps.iter_mut().filter(|step| matches!(step.operation, Operation::Map(_)));
        let parts: Vec<_> = (maps.map(|step| &mut step.prefetches))
            .chain(self.folds.iter_mut().map(|fold| &mut fold.prefetches))
            .chain(self.late_stores.iter_mut().map(|step| &mut step.prefetches))
            .collect();
        let loops = parts.len();
        for (index, part) in parts.into_iter().enumerate() {
            *part = index * vectors / loops..(index + 1) * vectors / loops;
        }
    }
}
