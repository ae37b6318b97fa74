//! A program in the form that the CPU runs. Loads cost nothing, since a step reads memory
//! directly, and a result goes straight to its vector unless the old contents are still needed.

use std::ops::Range;

use warpvec_kernels::program::{Instruction, MAX_VALUES};
use warpvec_kernels::{elementwise, reduction};

use crate::queue::Program;

/// Where a step finds or leaves one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Vector(u64),
    /// As wide as an address, so that a place is copied as it was written, word by word.
    Slot(u64),
}

#[derive(Debug)]
pub(super) struct MapStep {
    pub opcode: elementwise::Opcode,
    pub output: Place,
    pub inputs: [Place; 2],
    pub coefficients: [f64; 2],
    /// Its part of [`Steps::prefetched`].
    pub prefetches: Range<usize>,
}

#[derive(Debug)]
pub(super) struct ReduceStep {
    pub opcode: reduction::Opcode,
    pub inputs: [Place; 3],
    pub prefetches: Range<usize>,
}

/// For each tile: the maps, then the reductions, then the stores that had to wait.
#[derive(Debug, Default)]
pub(super) struct Steps {
    pub maps: Vec<MapStep>,
    pub reductions: Vec<ReduceStep>,
    pub late_stores: Vec<MapStep>,
    /// The vectors to fetch ahead.
    pub prefetched: Vec<u64>,
    /// While a program is lowered: where each slot's value is.
    places: Vec<Place>,
}

fn copy(output: Place, input: Place) -> MapStep {
    MapStep {
        opcode: elementwise::Opcode::Assign,
        output,
        inputs: [input; 2],
        coefficients: [0.0; 2],
        prefetches: 0..0,
    }
}

impl Steps {
    /// Deals the program's vectors out to the steps, so that memory is asked for at an even pace,
    /// if that pays for a thread that works on `bytes` of each.
    pub fn plan_prefetching(&mut self, program: &Program, bytes: usize) {
        self.prefetched.clear();
        let steps = self.maps.len() + self.reductions.len() + self.late_stores.len();
        if !self.gain_from_prefetching(steps, bytes) {
            return;
        }
        let stores = program.stores.iter().map(|store| &store.address);
        let only_stored = stores.filter(|address| !program.loads.contains(address));
        self.prefetched.extend(program.loads.iter().chain(only_stored));
        let start = |step: usize| step * self.prefetched.len() / steps;
        let parts = (self.maps.iter_mut().map(|step| &mut step.prefetches))
            .chain(self.reductions.iter_mut().map(|step| &mut step.prefetches))
            .chain(self.late_stores.iter_mut().map(|step| &mut step.prefetches));
        for (step, part) in parts.enumerate() {
            *part = start(step)..start(step + 1);
        }
    }

    fn gain_from_prefetching(&self, steps: usize, bytes: usize) -> bool {
        match (steps, self.maps.first().or(self.late_stores.first())) {
            // A solver's dozen vectors leave the second-level cache well before one does.
            (2.., _) => bytes >= 256 << 10,
            // The hardware keeps up with a lone loop's reads, but not with stores to main memory.
            (_, Some(lone)) => {
                bytes >= 2 << 20 && !lone.inputs[..lone.opcode.inputs()].contains(&lone.output)
            }
            (_, None) => false,
        }
    }

    /// Replaces the steps with those of `program`.
    pub fn lower(&mut self, program: &Program) {
        self.maps.clear();
        self.reductions.clear();
        self.late_stores.clear();

        // The instruction that leaves each slot's final value, and the step after which each load
        // is no longer needed.
        const TO_THE_END: u8 = u8::MAX;
        let mut final_writer = [None; MAX_VALUES];
        let mut load_needed_until = [0; MAX_VALUES];
        for (index, instruction) in (0..).zip(&program.instructions) {
            for &slot in &instruction.inputs[..instruction.opcode.inputs()] {
                if final_writer[usize::from(slot)].is_none() {
                    load_needed_until[usize::from(slot)] = index;
                }
            }
            final_writer[usize::from(instruction.output)] = Some(index);
        }
        let reduced =
            program.reductions.iter().flat_map(|step| &step.inputs[..step.opcode.inputs()]);
        for &slot in reduced.filter(|&&slot| final_writer[usize::from(slot)].is_none()) {
            load_needed_until[usize::from(slot)] = TO_THE_END;
        }

        let places = &mut self.places;
        places.clear();
        places.extend((0..program.slots as u64).map(Place::Slot));
        for ((slot, place), &address) in (0..).zip(&mut *places).zip(&program.loads) {
            let copied = final_writer[usize::from(slot)].is_none()
                && program.stores.iter().any(|store| store.slot == slot);
            if copied && program.stores.iter().any(|store| store.address == address) {
                // The vector is both copied and overwritten, so keep its old tile aside.
                self.maps.push(copy(*place, Place::Vector(address)));
            } else {
                *place = Place::Vector(address);
            }
        }

        for (index, &Instruction { opcode, output, inputs, coefficients }) in
            (0..).zip(&program.instructions)
        {
            let is_free = |address| {
                let load = program.loads.iter().position(|&load| load == address);
                load.is_none_or(|slot| load_needed_until[slot] <= index)
            };
            let is_final = final_writer[usize::from(output)] == Some(index);
            let store = program
                .stores
                .iter()
                .find(|store| is_final && store.slot == output && is_free(store.address));
            let inputs = inputs.map(|slot| places[usize::from(slot)]);
            let place =
                store.map_or(Place::Slot(output.into()), |store| Place::Vector(store.address));
            places[usize::from(output)] = place;
            self.maps.push(MapStep {
                opcode,
                output: place,
                inputs,
                coefficients,
                prefetches: 0..0,
            });
        }
        for step in &program.reductions {
            let inputs = step.inputs.map(|slot| places[usize::from(slot)]);
            self.reductions.push(ReduceStep { opcode: step.opcode, inputs, prefetches: 0..0 });
        }
        for store in &program.stores {
            let (to, from) = (Place::Vector(store.address), places[usize::from(store.slot)]);
            if to != from {
                self.late_stores.push(copy(to, from));
            }
        }
    }
}
