//! Fits a pass to the interpreter: its slots, its shared memory, and its encoding.

use warpvec_kernels::PACK_BYTES;
use warpvec_kernels::arguments::{BLOCK_REDUCE_BYTES, Sweep};
use warpvec_kernels::interpreted::{
    Encoded, Header, Instruction, LONG_WORDS, MAX_REDUCTIONS, MAX_VALUES, Reduction, SHORT_WORDS,
    ShiftedLoad, Store,
};
use warpvec_kernels::pattern::Shift;

use super::kernels::KernelId;
use super::launch::{self, Launch};
use super::{DeviceInfo, Function, RESIDENT_THREADS};
use crate::program::{Bindings, NodeId, Operation, Pass, Place, Slots};
use crate::{LaunchShape, Result};

const WARP: u32 = 32;

/// How many reductions' totals fit beside one warp's slots for the largest program.
pub(crate) fn max_reductions(device: &DeviceInfo, block_size: u32) -> usize {
    let slots = MAX_VALUES as u32 * WARP * PACK_BYTES as u32;
    let spare = device.shared_bytes_per_block - BLOCK_REDUCE_BYTES - slots;
    MAX_REDUCTIONS.min((spare / (block_size * 8)) as usize)
}

/// A pass with a slot for each value. The loads fill the first slots, and the shifts the next.
#[derive(Debug)]
pub(super) struct Code {
    loads: usize,
    /// Each with its vector, and the index in the bindings of what lies past a fixed edge.
    shifts: Vec<(Shift, Place, usize)>,
    /// Each with the index in the bindings of its first coefficient.
    instructions: Vec<(Instruction, usize)>,
    reductions: Vec<Reduction>,
    /// The slot of each store.
    stores: Vec<u8>,
    slots: usize,
}

impl Code {
    pub fn new(pass: &Pass) -> Self {
        let (shape, bound_at) = (&pass.shape, pass.shape.binding_indices());
        let results = shape.stores.iter().map(|store| store.node).chain(shape.reduced());
        let last_uses = shape.last_uses(results, |id| shape.original(id));
        let (mut slots, mut instructions) = (Slots::default(), Vec::new());
        let mut slot_of = Vec::from_iter(shape.nodes.iter().map(|node| match node.operation {
            Operation::Load => slots.take() as u8,
            _ => 0,
        }));
        let first_coefficient =
            |id: usize| pass.coefficients.get(bound_at[id] as usize).map_or(0, |&at| at as usize);
        let mut shifts = Vec::new();
        for (id, node) in shape.nodes.iter().enumerate() {
            if let Operation::Shift(shift) = node.operation {
                let vector = pass.loads[bound_at[node.inputs[0] as usize] as usize];
                shifts.push((shift.along_axis(), vector, first_coefficient(id)));
                slot_of[id] = slots.take() as u8;
            }
        }
        fn slots_of<const N: usize>(inputs: &[NodeId], slot_of: &[u8]) -> [u8; N] {
            std::array::from_fn(|index| inputs.get(index).map_or(0, |&id| slot_of[id as usize]))
        }
        for (id, node) in (0..).zip(&shape.nodes) {
            let Operation::Map(opcode) = node.operation else { continue };
            let inputs: [u8; 2] = slots_of(node.inputs(), &slot_of);
            if node.operation == Operation::COPY {
                slot_of[id as usize] = inputs[0];
                continue;
            }
            for (index, &input) in node.inputs().iter().enumerate() {
                if last_uses[shape.original(input) as usize] == id
                    && !inputs[..index].contains(&inputs[index])
                {
                    slots.give_back(inputs[index].into());
                }
            }
            slot_of[id as usize] = slots.take() as u8;
            instructions.push((
                Instruction {
                    opcode,
                    output: slot_of[id as usize],
                    inputs,
                    coefficients: [0.0; 2],
                },
                first_coefficient(id as usize),
            ));
        }
        let reductions = shape.reductions.iter().map(|each| Reduction {
            opcode: each.opcode,
            inputs: slots_of(each.inputs(), &slot_of),
        });
        Self {
            loads: pass.loads.len(),
            shifts,
            instructions,
            reductions: reductions.collect(),
            stores: shape.stores.iter().map(|store| slot_of[store.node as usize]).collect(),
            slots: slots.count() as usize,
        }
    }

    pub fn kernel(&self) -> KernelId {
        // With room for the kernel to read one instruction ahead.
        let instructions = (self.instructions.len() + 1) * Instruction::WORDS;
        let words = self.loads
            + instructions
            + self.reductions.len() * Reduction::WORDS
            + self.stores.len()
            + self.shifts.len() * ShiftedLoad::WORDS;
        if words <= SHORT_WORDS { KernelId::ShortProgram } else { KernelId::LongProgram }
    }

    /// # Safety
    /// `function` must be [`Self::kernel`], and the bindings must be valid for the pass.
    pub unsafe fn launch(
        &self,
        function: &mut Function,
        pass: &Pass,
        launch: Launch,
        device: &DeviceInfo,
    ) -> Result<()> {
        let (header, shape) = self.lay_out(pass, launch, device);
        // SAFETY: the caller's duty.
        unsafe {
            match self.kernel() {
                KernelId::ShortProgram => launch::with(
                    function,
                    shape,
                    self.encode::<SHORT_WORDS>(pass, launch.bindings, header),
                ),
                _ => launch::with(
                    function,
                    shape,
                    self.encode::<LONG_WORDS>(pass, launch.bindings, header),
                ),
            }
        }
    }

    /// Divides shared memory.
    fn lay_out(&self, pass: &Pass, launch: Launch, device: &DeviceInfo) -> (Header, LaunchShape) {
        let Launch { bindings, extent, shape, backwards, scratch } = launch;
        let (LaunchShape { mut grid_size, block_size, .. }, packs) = (shape, extent.packs());
        let fixed = BLOCK_REDUCE_BYTES + self.reductions.len() as u32 * block_size * 8;
        let seat_bytes = (self.slots * PACK_BYTES) as u32;

        let addresses = pass.loads.iter().chain(&pass.stores).map(|&place| bindings.address(place));
        let aligned =
            addresses.fold(0, |bits, address| bits | address).is_multiple_of(PACK_BYTES as u64);

        // Two packs a thread halve the decoding. They must leave all blocks resident, and some of the
        // memory to the first-level cache, which narrow copies pass through.
        let resident_blocks = RESIDENT_THREADS / block_size;
        let neighbours = grid_size.div_ceil(device.multiprocessors).min(resident_blocks);
        let budget = device.shared_bytes_per_multiprocessor / 4 * if aligned { 3 } else { 2 };
        let has_room = neighbours * (fixed + 2 * seat_bytes * block_size) <= budget;
        let has_more_rounds = packs > grid_size as usize * block_size as usize;
        let has_more_waves = grid_size >= 2 * resident_blocks * device.multiprocessors;
        let merges_waves =
            has_room && has_more_waves && !has_more_rounds && self.reductions.is_empty();
        let depth = if has_room && (has_more_rounds || merges_waves) { 2 } else { 1 };
        if merges_waves {
            grid_size = grid_size.div_ceil(depth);
        }

        let most_warps = (device.shared_bytes_per_block - fixed) / (depth * seat_bytes * WARP);
        let turns = (block_size / WARP).div_ceil(most_warps);
        let seats = (block_size / WARP).div_ceil(turns) * WARP;

        let whole_packs = if aligned { extent.bytes() / PACK_BYTES } else { 0 };
        let header = Header {
            len: extent.len as u64,
            sweep: Sweep::new(packs, grid_size, block_size, backwards),
            scratch,
            wide_packs: (whole_packs + 1).saturating_sub(block_size as usize) as u64,
            loads: pass.loads.len() as u32,
            shifts: self.shifts.len() as u32,
            instructions: self.instructions.len() as u32,
            reductions: self.reductions.len() as u32,
            stores: self.stores.len() as u32,
            seats,
            depth,
            slot_bytes: seats * depth * PACK_BYTES as u32,
        };
        (
            header,
            LaunchShape { grid_size, block_size, shared_bytes: fixed + depth * seats * seat_bytes },
        )
    }

    #[inline]
    fn encode<const WORDS: usize>(
        &self,
        pass: &Pass,
        bindings: &Bindings,
        header: Header,
    ) -> Encoded<WORDS> {
        let mut encoded = Encoded { header, words: [0; WORDS] };
        let mut at = 0;
        let mut append = |words: &[u64]| {
            encoded.words[at..at + words.len()].copy_from_slice(words);
            at += words.len();
        };
        let coefficient = |index| bindings.coefficients.get(index).copied().unwrap_or(0.0);
        pass.loads.iter().for_each(|&place| append(&[bindings.address(place)]));
        for &(instruction, first) in &self.instructions {
            let coefficients = [first, first + 1].map(coefficient);
            append(&Instruction { coefficients, ..instruction }.encode());
        }
        self.reductions.iter().for_each(|reduction| append(&reduction.encode()));
        for (&slot, &place) in self.stores.iter().zip(&pass.stores) {
            append(&[Store { address: bindings.address(place), slot }.encode()]);
        }
        for &(shift, place, first) in &self.shifts {
            let (address, outside) = (bindings.address(place), coefficient(first));
            append(&ShiftedLoad { address, shift, outside }.encode());
        }
        encoded
    }
}
