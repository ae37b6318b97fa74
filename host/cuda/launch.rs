//! Picks the kernel for a program, and launches it.

use warpvec_kernels::arguments::{BLOCK_REDUCE_BYTES, ReduceArguments, StreamArguments, Sweep};
use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::program::{
    Encoded, Header, Instruction, LONG_WORDS, MAX_REDUCTIONS, MAX_VALUES, Reduction, SHORT_WORDS,
};
use warpvec_kernels::{PACK_BYTES, ReduceScratch};

use super::kernels::{KernelId, Kernels};
use super::{DeviceInfo, GpuScratch, RESIDENT_THREADS, Stream};
use crate::queue::Program;
use crate::{LaunchShape, Result};

const WARP: u32 = 32;

pub(crate) struct Gpu {
    pub stream: Stream,
    kernels: Kernels,
    /// Whether the stream's last kernel went from the end of its vectors to their start.
    pub swept_backwards: bool,
}

impl Gpu {
    pub(crate) fn new(stream: Stream) -> Result<Self> {
        Ok(Self {
            kernels: Kernels::new(stream.device.architecture)?,
            stream,
            swept_backwards: false,
        })
    }

    /// How many reductions' totals fit beside one warp's slots for the largest program.
    pub(crate) fn max_reductions(&self, block_size: u32) -> usize {
        let slots = MAX_VALUES as u32 * WARP * PACK_BYTES as u32;
        let spare = self.stream.device.shared_bytes_per_block - BLOCK_REDUCE_BYTES - slots;
        MAX_REDUCTIONS.min((spare / (block_size * 8)) as usize)
    }

    /// Launches `program`. If it reduces, `scratch` must have begun the call.
    ///
    /// # Safety
    /// The program's vectors must be valid, and the caller must have the right to read its loads
    /// and write its stores.
    pub(crate) unsafe fn run(
        &mut self,
        program: &Program,
        shape: LaunchShape,
        scratch: Option<&mut GpuScratch>,
    ) -> Result<()> {
        let len = program.extent.len as u64;
        // A reduction's order is fixed. It goes backwards because users' kernels go forwards.
        self.swept_backwards = scratch.is_some() || !self.swept_backwards;
        let sweep = Sweep::new(
            program.extent.packs(),
            shape.grid_size,
            shape.block_size,
            self.swept_backwards,
        );
        let results = scratch
            .as_ref()
            .map(|scratch| scratch.argument(shape.grid_size, true))
            .unwrap_or_default();
        let address = |slots: &[u8], index: usize| {
            slots.get(index).map_or(0, |&slot| program.loads[usize::from(slot)])
        };
        let stream = |opcode: Opcode, slots: &[u8], output, coefficients| {
            let inputs = std::array::from_fn(|index| address(&slots[..opcode.inputs()], index));
            (KernelId::Stream(opcode), StreamArguments { len, sweep, output, inputs, coefficients })
        };
        // SAFETY: each kernel gets the argument type that it declares; the rest is the caller's duty.
        unsafe {
            match (&*program.instructions, &*program.stores, &*program.reductions) {
                ([], [store], []) => self.launch(
                    program,
                    shape,
                    stream(Opcode::Assign, &[store.slot], store.address, [0.0; 2]),
                ),
                ([only], [store], []) => self.launch(
                    program,
                    shape,
                    stream(only.opcode, &only.inputs, store.address, only.coefficients),
                ),
                ([], [], [only]) => {
                    let inputs = std::array::from_fn(|index| {
                        address(&only.inputs[..only.opcode.inputs()], index)
                    });
                    self.launch(
                        program,
                        shape,
                        (
                            KernelId::Reduce(only.opcode),
                            ReduceArguments { len, sweep, inputs, scratch: results },
                        ),
                    )
                }
                _ => {
                    let (header, shape) =
                        lay_out(program, shape, self.swept_backwards, results, &self.stream.device);
                    if encoded_words(program) <= SHORT_WORDS {
                        self.launch(
                            program,
                            shape,
                            (KernelId::ShortProgram, encode::<SHORT_WORDS>(program, header)),
                        )
                    } else {
                        self.launch(
                            program,
                            shape,
                            (KernelId::LongProgram, encode::<LONG_WORDS>(program, header)),
                        )
                    }
                }
            }?;
        }
        if let Some(scratch) = scratch {
            for reduction in &program.reductions {
                scratch.expect(reduction.opcode.combine(), shape.grid_size);
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn launch<A>(
        &mut self,
        program: &Program,
        shape: LaunchShape,
        (kernel, mut argument): (KernelId, A),
    ) -> Result<()> {
        let function = self.kernels.get(&self.stream, kernel, program.extent.precision)?;
        // SAFETY: the caller's duty.
        unsafe { function.launch(shape, &mut [(&raw mut argument).cast()]) }
    }
}

/// Divides shared memory for a fused program.
fn lay_out(
    program: &Program,
    shape: LaunchShape,
    backwards: bool,
    scratch: ReduceScratch,
    device: &DeviceInfo,
) -> (Header, LaunchShape) {
    let (LaunchShape { mut grid_size, block_size, .. }, packs) = (shape, program.extent.packs());
    let fixed = BLOCK_REDUCE_BYTES + program.reductions.len() as u32 * block_size * 8;
    let seat_bytes = (program.slots * PACK_BYTES) as u32;

    let addresses =
        program.loads.iter().copied().chain(program.stores.iter().map(|store| store.address));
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
        has_room && has_more_waves && !has_more_rounds && program.reductions.is_empty();
    let depth = if has_room && (has_more_rounds || merges_waves) { 2 } else { 1 };
    if merges_waves {
        grid_size = grid_size.div_ceil(depth);
    }

    let most_warps = (device.shared_bytes_per_block - fixed) / (depth * seat_bytes * WARP);
    let turns = (block_size / WARP).div_ceil(most_warps);
    let seats = (block_size / WARP).div_ceil(turns) * WARP;

    let whole_packs = if aligned { program.extent.bytes() / PACK_BYTES } else { 0 };
    let header = Header {
        len: program.extent.len as u64,
        sweep: Sweep::new(packs, grid_size, block_size, backwards),
        scratch,
        wide_packs: (whole_packs + 1).saturating_sub(block_size as usize) as u64,
        loads: program.loads.len() as u32,
        instructions: program.instructions.len() as u32,
        reductions: program.reductions.len() as u32,
        stores: program.stores.len() as u32,
        seats,
        depth,
        slot_bytes: seats * depth * PACK_BYTES as u32,
    };
    (
        header,
        LaunchShape { grid_size, block_size, shared_bytes: fixed + depth * seats * seat_bytes },
    )
}

/// With room for the kernel to read one instruction ahead.
fn encoded_words(program: &Program) -> usize {
    program.loads.len()
        + (program.instructions.len() + 1) * Instruction::WORDS
        + program.reductions.len() * Reduction::WORDS
        + program.stores.len()
}

#[inline]
fn encode<const WORDS: usize>(program: &Program, header: Header) -> Encoded<WORDS> {
    let mut encoded = Encoded { header, words: [0; WORDS] };
    let mut at = 0;
    let mut append = |words: &[u64]| {
        encoded.words[at..at + words.len()].copy_from_slice(words);
        at += words.len();
    };
    append(&program.loads);
    program.instructions.iter().for_each(|instruction| append(&instruction.encode()));
    program.reductions.iter().for_each(|reduction| append(&reduction.encode()));
    program.stores.iter().for_each(|store| append(&[store.encode()]));
    encoded
}
