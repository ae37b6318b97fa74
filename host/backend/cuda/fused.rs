//! Fits a program to the fused kernel: its shared memory, and its encoding.

use warpvec_kernels::arguments::{BLOCK_REDUCE_BYTES, Sweep};
use warpvec_kernels::program::{
    Encoded, Header, Instruction, MAX_REDUCTIONS, MAX_VALUES, Reduction,
};
use warpvec_kernels::{PACK_BYTES, ReduceScratch};

use super::{DeviceInfo, RESIDENT_THREADS};
use crate::LaunchShape;
use crate::queue::Program;

const WARP: u32 = 32;

/// How many reductions' totals fit beside one warp's slots for the largest program.
pub(crate) fn max_reductions(device: &DeviceInfo, block_size: u32) -> usize {
    let slots = MAX_VALUES as u32 * WARP * PACK_BYTES as u32;
    let spare = device.shared_bytes_per_block - BLOCK_REDUCE_BYTES - slots;
    MAX_REDUCTIONS.min((spare / (block_size * 8)) as usize)
}

/// Divides shared memory for a fused program.
pub(super) fn lay_out(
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
pub(super) fn encoded_words(program: &Program) -> usize {
    program.loads.len()
        + (program.instructions.len() + 1) * Instruction::WORDS
        + program.reductions.len() * Reduction::WORDS
        + program.stores.len()
}

#[inline]
pub(super) fn encode<const WORDS: usize>(program: &Program, header: Header) -> Encoded<WORDS> {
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
