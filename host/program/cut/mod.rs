//! Cuts a shape into passes that a back end can run, each one sweep over one domain.
//!
//! A value that crosses a cut goes through memory: its own vector if it is stored anyway, and a
//! temporary if not. So a shape may be of any size, and may hold operations that cannot share a
//! sweep, such as a gather and what it gathers from.

mod groups;
#[cfg(test)]
mod tests;

use groups::Grouping;

use super::{Bindings, MAX_INPUTS, Node, NodeId, Operation, Shape, Store};

/// What one pass may hold.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// It must hold for any one node with its inputs, and for the shape's reductions with theirs.
    pub fits: fn(Size) -> bool,
    pub runs_alone: fn(Operation) -> bool,
    /// How many cells along an axis the shifts of computed values may add up to within a pass.
    pub reach: u32,
    /// Whether the reductions get a pass to themselves. With any reach they must, since their
    /// order would depend on how the grid is divided.
    pub reduces_apart: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub loads: usize,
    pub operations: usize,
    /// The operations that are shifts.
    pub shifts: usize,
    /// The sum of the operations' [costs](Operation::cost).
    pub cost: usize,
    pub coefficients: usize,
    pub stores: usize,
}

/// A vector that a pass reads or writes, as an index into the whole program's bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Load(u32),
    Store(u32),
    Temporary(u32),
}

/// One sweep. Only loads are in another domain than its own, and it overwrites no load that it
/// reads by a pattern or in a halo.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pass {
    pub shape: Shape,
    pub domain: u32,
    /// Whether it shifts values that it computes.
    pub has_halo: bool,
    pub loads: Vec<Place>,
    pub stores: Vec<Place>,
    /// Where each of its coefficients is in the bindings.
    pub coefficients: Vec<u32>,
}

impl Pass {
    /// The domain of each vector that it reads or writes, the loads first.
    pub fn domains(&self) -> impl Iterator<Item = u32> {
        let loads = self.shape.nodes.iter().filter(|node| node.operation == Operation::Load);
        loads.map(|node| node.domain).chain(self.stores.iter().map(|_| self.domain))
    }

    pub fn bytes_moved(&self, bindings: &Bindings) -> usize {
        match bindings.extents[..] {
            [only] => (self.loads.len() + self.stores.len()) * only.bytes(),
            _ => self.domains().map(|domain| bindings.extent(domain).bytes()).sum(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cut {
    /// In the order in which they run. The reductions are all in one.
    pub passes: Vec<Pass>,
    /// The domain of each temporary.
    pub temporaries: Vec<u32>,
}

/// A pass that still names its loads and stores by the nodes of the whole shape.
#[derive(Default)]
struct Draft {
    pass: Pass,
    loads: Vec<NodeId>,
    stores: Vec<NodeId>,
    /// The loads whose other elements it reads too.
    spread: Vec<NodeId>,
}

impl Cut {
    pub fn new(shape: &Shape, limits: Limits) -> Self {
        let (grouping, bound_at) = (Grouping::new(shape, limits), shape.binding_indices());
        let drafts = drafts(shape, &grouping, &bound_at);
        let mut last_read = vec![None; shape.nodes.len()];
        for (index, draft) in drafts.iter().enumerate() {
            draft.loads.iter().for_each(|&node| last_read[node as usize] = Some(index));
        }
        let mut store_of = vec![None; shape.nodes.len()];
        (0..)
            .zip(&shape.stores)
            .for_each(|(index, store)| store_of[store.node as usize] = Some(index));

        let mut places = Vec::from_iter(bound_at.iter().map(|&index| Place::Load(index)));
        let (mut cut, mut free, mut held_back) = (Self::default(), Vec::new(), Vec::new());
        for (index, Draft { mut pass, loads, stores, spread }) in drafts.into_iter().enumerate() {
            let is_spoilt =
                |load: NodeId| last_read[load as usize] > Some(index) || spread.contains(&load);
            pass.loads = loads.iter().map(|&node| places[node as usize]).collect();
            for (&node, store) in stores.iter().zip(&mut pass.shape.stores) {
                let own =
                    store_of[node as usize].map(|index| (index, shape.stores[index as usize]));
                let place = match own {
                    Some((index, Store { overwrites, .. }))
                        if !overwrites.is_some_and(is_spoilt) =>
                    {
                        let load = loads.iter().position(|&load| Some(load) == overwrites);
                        store.overwrites = load.map(|load| nth_load(&pass.shape.nodes, load));
                        Place::Store(index)
                    }
                    _ => cut.temporary(pass.domain, &mut free),
                };
                if let (Some((index, _)), Place::Temporary(_)) = (own, place) {
                    held_back.push(copy(shape, pass.domain, place, Place::Store(index)));
                }
                places[node as usize] = place;
                pass.stores.push(place);
            }
            for (&node, &place) in loads.iter().zip(&pass.loads) {
                let is_done =
                    last_read[node as usize] == Some(index) && store_of[node as usize].is_none();
                if let (Place::Temporary(temporary), true) = (place, is_done) {
                    free.push(temporary);
                }
            }
            cut.passes.push(pass);
        }
        cut.passes.append(&mut held_back);
        cut
    }

    fn temporary(&mut self, domain: u32, free: &mut Vec<u32>) -> Place {
        let known = free.iter().rposition(|&index| self.temporaries[index as usize] == domain);
        Place::Temporary(known.map(|position| free.remove(position)).unwrap_or_else(|| {
            self.temporaries.push(domain);
            self.temporaries.len() as u32 - 1
        }))
    }
}

fn nth_load(nodes: &[Node], index: usize) -> NodeId {
    let mut loads = (0..).zip(nodes).filter(|(_, node)| node.operation == Operation::Load);
    loads.nth(index).expect("a pass has a node for each load").0
}

/// The pass for a store that had to wait until its vector's old contents were no longer needed.
fn copy(whole: &Shape, domain: u32, from: Place, to: Place) -> Pass {
    let node = |operation| Node { operation, inputs: [0; MAX_INPUTS], domain };
    let shape = Shape {
        precision: whole.precision,
        nodes: vec![node(Operation::Load), node(Operation::COPY)],
        stores: vec![Store { node: 1, overwrites: None }],
        reductions: Vec::new(),
    };
    Pass { shape, domain, loads: vec![from], stores: vec![to], ..Pass::default() }
}

/// A shape of its own for each group, in the order in which they run.
fn drafts(shape: &Shape, grouping: &Grouping, bound_at: &[u32]) -> Vec<Draft> {
    // What each node is called in the latest draft that has it.
    let mut renamed: Vec<Option<(usize, NodeId)>> = vec![None; shape.nodes.len()];
    let draft = |(index, group): (usize, &groups::Group)| {
        let mut draft = Draft::default();
        (draft.pass.domain, draft.pass.shape.precision) = (group.domain, shape.precision);
        let local = |draft: &mut Draft, renamed: &mut [_], id: NodeId| match renamed[id as usize] {
            Some((known_in, local)) if known_in == index => local,
            _ => {
                let (inputs, domain) = ([0; MAX_INPUTS], shape.node(id).domain);
                let local =
                    draft.pass.shape.push(Node { operation: Operation::Load, inputs, domain });
                draft.loads.push(id);
                renamed[id as usize] = Some((index, local));
                local
            }
        };
        for &id in group.nodes.iter().rev() {
            let mut node = *shape.node(id);
            if node.operation.reads_by_pattern() {
                draft.spread.extend(node.inputs());
            }
            for input in &mut node.inputs[..node.operation.inputs()] {
                *input = local(&mut draft, &mut renamed, *input);
            }
            let first = bound_at[id as usize];
            draft.pass.coefficients.extend(first..first + node.operation.coefficients() as u32);
            let node = draft.pass.shape.push(node);
            renamed[id as usize] = Some((index, node));
            if grouping.is_stored[id as usize] {
                draft.stores.push(id);
                draft.pass.shape.stores.push(Store { node, overwrites: None });
            }
        }
        for mut reduction in shape.reductions.iter().copied().filter(|_| group.reduces) {
            for input in &mut reduction.inputs[..reduction.opcode.inputs()] {
                *input = local(&mut draft, &mut renamed, *input);
            }
            draft.pass.shape.reductions.push(reduction);
        }
        draft.pass.has_halo = draft.pass.shape.has_computed_shifts();
        if draft.pass.has_halo {
            draft.spread.clone_from(&draft.loads);
        }
        draft
    };
    grouping.groups.iter().enumerate().map(draft).collect()
}
