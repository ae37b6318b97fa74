//! Turns a plan into a program, by giving each value a slot.

use warpvec_kernels::program::{Instruction, MAX_VALUES, Reduction, Store};

use super::{Plan, Queue, Source, ValueId, ValueSet};
use crate::real::Extent;

/// One launch's work, for either back end. Load `i` fills slot `i`.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub extent: Extent,
    pub loads: Vec<u64>,
    pub instructions: Vec<Instruction>,
    pub reductions: Vec<Reduction>,
    pub stores: Vec<Store>,
    pub slots: usize,
}

impl Program {
    /// The bytes that the program reads and writes.
    pub(crate) fn bytes_moved(&self) -> usize {
        (self.loads.len() + self.stores.len()) * self.extent.bytes()
    }

    /// Empties the program and keeps its allocations.
    pub(crate) fn reset(&mut self, extent: Extent) {
        self.extent = extent;
        self.loads.clear();
        self.instructions.clear();
        self.reductions.clear();
        self.stores.clear();
        self.slots = 0;
    }
}

impl Queue {
    /// Writes the program for `plan` over `program`.
    pub(crate) fn compile(&self, plan: &Plan, program: &mut Program) {
        const TO_THE_END: ValueId = ValueId::MAX;
        program.reset(plan.extent);
        let running = self.running(plan);

        let mut slot_of = [0; MAX_VALUES];
        let mut last_use = [0; MAX_VALUES];
        let mut occupied = ValueSet::EMPTY;
        for id in running.iter() {
            let source = &self.value(id).source;
            source.inputs().iter().for_each(|&input| last_use[usize::from(input)] = id);
            if let Source::Load(region) = source {
                slot_of[usize::from(id)] = program.loads.len() as u8;
                occupied = occupied.with(program.loads.len() as u8);
                program.loads.push(region.address);
            }
        }
        for id in self.stores(plan).map(|pending| pending.value).chain(self.requested()) {
            last_use[usize::from(id)] = TO_THE_END;
        }

        program.slots = program.loads.len();
        for id in running.iter() {
            let source = &self.value(id).source;
            let &Source::Compute { opcode, coefficients, .. } = source else { continue };
            let inputs = slots(source.inputs(), &slot_of);
            for (&input, slot) in source.inputs().iter().zip(inputs) {
                if last_use[usize::from(input)] == id {
                    occupied = occupied.without(slot);
                }
            }
            let output = occupied.first_absent();
            occupied = occupied.with(output);
            slot_of[usize::from(id)] = output;
            program.slots = program.slots.max(usize::from(output) + 1);
            program.instructions.push(Instruction { opcode, output, inputs, coefficients });
        }

        for request in &self.requests {
            let inputs = slots(request.inputs(), &slot_of);
            program.reductions.push(Reduction { opcode: request.opcode, inputs });
        }
        for pending in self.stores(plan) {
            let slot = slot_of[usize::from(pending.value)];
            program.stores.push(Store { address: pending.region.address, slot });
        }
    }
}

fn slots<const N: usize>(values: &[ValueId], slot_of: &[u8; MAX_VALUES]) -> [u8; N] {
    std::array::from_fn(|index| values.get(index).map_or(0, |&id| slot_of[usize::from(id)]))
}
