//! Writes a plan out as a program.

use super::graph::{Value, ValueId};
use super::planner::refill;
use super::{Memory, Planner, Queue};
use crate::program::{MAX_INPUTS, Node, NodeId, Operation, Program, Reduction, Store};
use crate::real::Extent;

impl Planner {
    /// Writes the latest plan's program over `program`.
    pub fn emit(&mut self, queue: &Queue, memory: &impl Memory, program: &mut Program) {
        let graph = &queue.graph;
        program.clear();
        program.shape.precision = self.extent.precision;
        program.bindings.extents.push(self.extent);
        refill(&mut self.nodes, graph.values().iter().map(|_| 0));

        // Each use of a constant gets a node of its own, so that no cut sends one through memory.
        let node_of =
            |nodes: &[NodeId], program: &mut Program, id: ValueId| match graph.is_constant(id) {
                true => push(program, graph.value(id), [0; MAX_INPUTS]),
                false => nodes[id as usize],
            };
        for (id, value) in (0..).zip(graph.values()) {
            if !self.is_running[id as usize] || graph.is_constant(id) {
                continue;
            }
            let mut inputs = [0; MAX_INPUTS];
            for (node, &input) in inputs.iter_mut().zip(value.inputs()) {
                *node = node_of(&self.nodes, program, input);
            }
            program.bindings.loads.extend(graph.loaded(id).map(|region| memory.address(region)));
            self.nodes[id as usize] = push(program, value, inputs);
        }

        for request in &queue.requests {
            let mut inputs = [0; 3];
            for (node, &input) in inputs.iter_mut().zip(request.inputs()) {
                *node = node_of(&self.nodes, program, input);
            }
            program.shape.reductions.push(Reduction { opcode: request.opcode, inputs });
        }
        for pending in self.stores(queue) {
            assert_eq!(pending.region.extent.precision, self.extent.precision);
            let mut node = node_of(&self.nodes, program, pending.value);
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

#[inline]
fn push(program: &mut Program, value: &Value, inputs: [NodeId; MAX_INPUTS]) -> NodeId {
    let Program { shape, bindings } = program;
    bindings.coefficients.extend(value.coefficients.iter().take(value.operation.coefficients()));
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
