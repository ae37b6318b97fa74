//! Writes a plan out as a program.

use super::graph::{Graph, Value, ValueId};
use super::{Memory, Planner, Queue};
use crate::program::{MAX_INPUTS, Node, NodeId, Operation, Program, Reduction, Store, renumbered};
use crate::real::Extent;

const NO_NODE: NodeId = NodeId::MAX;

impl Planner {
    /// Writes the latest plan's program over `program`.
    pub fn emit(&mut self, queue: &Queue, memory: &impl Memory, program: &mut Program) {
        let graph = &queue.graph;
        program.clear();
        program.shape.precision = self.extent.precision;
        program.bindings.extents.push(self.extent);
        self.nodes.clear();
        for (id, value) in (0..).zip(graph.values()) {
            let mut node = NO_NODE;
            if self.is_running[id as usize] && !graph.is_constant(id) {
                let inputs =
                    renumbered(value.inputs(), |id| node_of(&self.nodes, graph, program, id));
                if let Some(region) = graph.loaded(id) {
                    program.bindings.loads.push(memory.address(region));
                }
                node = push(program, value, inputs);
            }
            self.nodes.push(node);
        }

        for request in &queue.requests {
            let inputs =
                renumbered(request.inputs(), |id| node_of(&self.nodes, graph, program, id));
            program.shape.reductions.push(Reduction { opcode: request.opcode, inputs });
        }
        for pending in self.stores(queue) {
            assert_eq!(pending.region.extent.precision, self.extent.precision);
            let mut node = node_of(&self.nodes, graph, program, pending.value);
            if program.shape.is_load(node)
                || program.shape.stores.iter().any(|store| store.node == node)
            {
                let copy = Value { operation: Operation::COPY, ..*graph.value(pending.value) };
                node = push(program, &copy, [node, 0, 0, 0]);
            }
            let load = graph
                .loads()
                .iter()
                .find(|&&(load, id)| load == pending.region && self.is_running[id as usize]);
            let overwrites = load.map(|&(_, id)| self.nodes[id as usize]);
            program.shape.stores.push(Store { node, overwrites });
            program.bindings.stores.push(memory.address(pending.region));
        }
    }
}

/// Each use of a constant gets a node of its own, so that no cut sends one through memory.
#[inline(always)]
fn node_of(nodes: &[NodeId], graph: &Graph, program: &mut Program, id: ValueId) -> NodeId {
    match nodes[id as usize] {
        NO_NODE => push(program, graph.value(id), [0; MAX_INPUTS]),
        node => node,
    }
}

#[inline(always)]
fn push(program: &mut Program, value: &Value, inputs: [NodeId; MAX_INPUTS]) -> NodeId {
    let Program { shape, bindings } = program;
    for &coefficient in &value.coefficients[..value.operation.coefficients()] {
        bindings.coefficients.push(coefficient);
    }
    let domain = domain_of(&mut bindings.extents, value.extent);
    shape.push(Node { operation: value.operation, inputs, domain })
}

#[inline]
fn domain_of(extents: &mut Vec<Extent>, extent: Extent) -> u32 {
    extents.iter().position(|&known| known == extent).unwrap_or_else(|| {
        extents.push(extent);
        extents.len() - 1
    }) as u32
}
