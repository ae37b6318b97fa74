//! Orders the nodes of a pass with halos into phases, with a barrier between one and the next.
//!
//! What lives across a barrier takes registers, and those limit a patch's size. Early in a
//! Runge-Kutta step it is cheapest to keep the stages so far; late in it, the sums that are still
//! to be completed. So nodes run as late as they can up to some phase, and from there on as early.

use std::num::NonZeroU32;

use super::writer::needed_by_element;
use crate::program::{NodeId, Operation, Pass, Shape};

#[derive(Clone, Debug)]
pub(super) struct Phases {
    /// The nodes of each phase, in order.
    pub nodes: Vec<Vec<NodeId>>,
    /// For each phase, the values that it shifts, which the phase before puts in shared memory.
    pub shifted: Vec<Vec<NodeId>>,
    /// The most values that a phase begins with: those from before its barrier, and its loads.
    pub live: u32,
    pub cells: [NonZeroU32; 3],
    /// How far beyond the cells that it stores a patch must reach.
    pub halo: [u32; 3],
}

impl Phases {
    pub fn new(pass: &Pass) -> Self {
        let (shape, is_needed) = (&pass.shape, needed_by_element(pass));
        let earliest = earliest(shape, |_| 0);
        let last = earliest.iter().copied().max().unwrap_or(0);
        let latest = latest(shape, last, |_| None);
        // What needs no register waits for its first reader. So may what needs one, since several
        // functions of one value take more registers than the value.
        let switching_at = |switch: usize, most_to_wait: usize| {
            let phases = self::earliest(shape, |id| latest[id].min(switch));
            self::latest(shape, last, |id| {
                let is_stored = shape.stores.iter().any(|store| store.node as usize == id);
                let inputs = shape.nodes[id].inputs().iter();
                let held = inputs.filter(|&&input| shape.node(input).operation != Operation::FILL);
                (is_stored || held.count() > most_to_wait).then_some(phases[id])
            })
        };
        let candidates = (0..=1)
            .flat_map(|most| (0..=last).rev().map(move |switch| switching_at(switch, most)))
            .map(|phases| (most_live(shape, &phases, &is_needed), phases));
        let (live, phases) =
            candidates.min_by_key(|candidate| candidate.0).expect("there is a phase");

        let (mut nodes, mut shifted) = (vec![Vec::new(); last + 1], vec![Vec::new(); last + 1]);
        let (mut reaches, mut cells) = (vec![[0; 3]; shape.nodes.len()], [NonZeroU32::MIN; 3]);
        for (id, node) in shape.nodes.iter().enumerate().rev().filter(|&(id, _)| is_needed[id]) {
            nodes[phases[id]].insert(0, id as NodeId);
            let mut reach = reaches[id];
            if let Some(shift) = shape.computed_shift(node) {
                reach[usize::from(shift.axis)] += shift.by.unsigned_abs();
                cells = shift.cells;
                if !shifted[phases[id]].contains(&node.inputs[0]) {
                    shifted[phases[id]].push(node.inputs[0]);
                }
            }
            node.inputs().iter().for_each(|&input| {
                reaches[input as usize] = furthest(reaches[input as usize], reach)
            });
        }
        Self { nodes, shifted, live, cells, halo: reaches.into_iter().fold([0; 3], furthest) }
    }

    /// The vectors' worth of shared memory. Phases take turns on two sets, so that one barrier
    /// serves to end the reads of one set and the writes of the other.
    pub fn planes(&self) -> [u32; 2] {
        [0, 1].map(|set| {
            self.shifted.iter().skip(set).step_by(2).map(Vec::len).max().unwrap_or(0) as u32
        })
    }
}

fn furthest(a: [u32; 3], b: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| a[axis].max(b[axis]))
}

/// Each node's first possible phase, which is no earlier than `bound` says.
fn earliest(shape: &Shape, bound: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut phases = Vec::<usize>::new();
    for (id, node) in shape.nodes.iter().enumerate() {
        let gap = usize::from(shape.computed_shift(node).is_some());
        phases.push(
            node.inputs()
                .iter()
                .map(|&input| phases[input as usize] + gap)
                .fold(bound(id), usize::max),
        );
    }
    phases
}

/// Each node's last possible phase, or the one that `fixed` gives.
fn latest(shape: &Shape, last: usize, fixed: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    let mut phases = vec![last; shape.nodes.len()];
    for (id, node) in shape.nodes.iter().enumerate().rev() {
        phases[id] = fixed(id).unwrap_or(phases[id]);
        let for_inputs = phases[id] - usize::from(shape.computed_shift(node).is_some());
        node.inputs()
            .iter()
            .for_each(|&input| phases[input as usize] = phases[input as usize].min(for_inputs));
    }
    phases
}

fn most_live(shape: &Shape, phases: &[usize], is_needed: &[bool]) -> u32 {
    let mut ends = phases.to_vec();
    for (node, &phase) in shape.nodes.iter().zip(phases) {
        node.inputs()
            .iter()
            .for_each(|&input| ends[input as usize] = ends[input as usize].max(phase));
    }
    let takes_register =
        |&id: &usize| is_needed[id] && shape.nodes[id].operation != Operation::FILL;
    let live_after = |phase| {
        (0..phases.len())
            .filter(takes_register)
            .filter(|&id| (phases[id]..ends[id]).contains(&phase))
            .count()
    };
    let loads_in = |phase| {
        (0..phases.len())
            .filter(|&id| is_needed[id] && phases[id] == phase && shape.is_load(id as NodeId))
            .count()
    };
    (0..=ends.iter().copied().max().unwrap_or(0))
        .map(|phase| phase.checked_sub(1).map_or(0, live_after) + loads_in(phase))
        .max()
        .unwrap_or(0) as u32
}
