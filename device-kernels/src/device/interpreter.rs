//! The kernel that runs a fused program.
//!
//! Shared memory serves as a register file that can be indexed. After the block reduction's words
//! come one total for each reduction and thread, then the slots. No thread touches another's, so
//! the loop needs no barrier.
//!
//! When the vectors fit in the cache, decoding is what takes the time. So every branch is the same
//! for the whole block, and a thread works on two packs at once where shared memory allows.

use core::array::from_fn;
use core::marker::PhantomData;

use super::elements::store_shared;
use super::intrinsics::{
    barrier, finish_copies, load_shared_pack, load_shared_word, opaque, parameter_address,
    shared_base, start_copy, store_global_pack, store_shared_pack, store_shared_word,
};
use super::pack::{Pack, lanes_in, pack_address};
use super::parameters::Program;
use super::reduce::grid_reduce_many;
use super::{block_reduce, block_size, thread_index};
use crate::arguments::BLOCK_REDUCE_BYTES;
use crate::elementwise::{self, Formula};
use crate::interpreted::{
    Encoded, Header, Instruction, LONG_WORDS, Reduction, SHORT_WORDS, ShiftedLoad,
};
use crate::reduction::{self, Combine, Fold};
use crate::{Element, PACK_BYTES};

macro_rules! program_kernel {
    ($name:ident, $float:ty, $words:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(program: Encoded<$words>) {
            // SAFETY: the host encoded the program, and sized shared memory and scratch for it.
            unsafe {
                let words = parameter_address!($name) + size_of::<Header>() as u32;
                run::<$float>(&Program::new(program.header, words));
            }
        }
    };
}

program_kernel!(program_short_f32, f32, SHORT_WORDS);
program_kernel!(program_short_f64, f64, SHORT_WORDS);
program_kernel!(program_long_f32, f32, LONG_WORDS);
program_kernel!(program_long_f64, f64, LONG_WORDS);

/// From a thread's first pack in a slot to its second: a warp's packs lie side by side.
const WARP_BYTES: u32 = 32 * PACK_BYTES as u32;

/// The address of this thread's total for a reduction. One past the last is where slots begin.
#[inline(always)]
fn total_address(reduction: u32, thread: u32) -> u32 {
    shared_base() + BLOCK_REDUCE_BYTES + (reduction * block_size() + thread) * 8
}

#[inline(always)]
unsafe fn run<T: Element>(program: &Program) {
    let (header, thread) = (&program.header, thread_index());
    // SAFETY: the totals are reserved, and every thread reaches the barriers and the reduction.
    unsafe {
        for index in 0..header.reductions {
            let (_, _, identity) = program.reduction(index);
            store_shared_word(total_address(index, thread), [identity.to_bits()]);
        }
        let mut first_seated = 0;
        loop {
            let seat = thread.wrapping_sub(first_seated);
            if seat < header.seats {
                let in_slot = seat / 32 * header.depth * WARP_BYTES + seat % 32 * PACK_BYTES as u32;
                walk::<T>(program, total_address(header.reductions, 0) + in_slot);
            }
            first_seated += header.seats;
            if first_seated >= block_size() {
                break;
            }
            barrier();
        }
        if header.reductions > 0 {
            finish(program);
        }
    }
}

/// # Safety
/// Every thread must call it, once its totals are final.
#[inline(always)]
unsafe fn finish(program: &Program) {
    // SAFETY: the caller's duty.
    unsafe {
        grid_reduce_many(
            &program.header.scratch,
            program.header.reductions,
            |index| f64::from_bits(load_shared_word(total_address(index, thread_index()))[0]),
            |index, a, b| program.reduction(index).1.apply(a, b),
            |index, value| match program.reduction(index) {
                (_, Combine::Add, zero) => block_reduce(value.unwrap_or(zero), zero, |a, b| a + b),
                (_, combine, identity) => {
                    block_reduce(value.unwrap_or(identity), identity, |a, b| combine.apply(a, b))
                }
            },
        );
    }
}

/// Runs the program on each of this block's tiles.
#[inline(always)]
fn walk<T: Element>(program: &Program, slots: u32) {
    let Header { sweep, len, depth, .. } = program.header;
    let packs = (len as usize).div_ceil(T::LANES);
    let mut tile = sweep.first_tile();
    while tile < packs {
        let (second, slots) = (sweep.after(tile, 1), opaque(slots as usize) as u32);
        if depth > 1 && second < packs {
            Step::<T, 2>::new(program, slots, [tile, second]).run();
            tile = sweep.after(second, 1);
        } else {
            Step::<T, 1>::new(program, slots, [tile]).run();
            tile = second;
        }
    }
}

/// One thread's work on `N` tiles.
struct Step<'a, T, const N: usize> {
    program: &'a Program,
    /// This thread's place in slot 0.
    slots: u32,
    packs: [usize; N],
    /// Whether the tiles are whole and aligned.
    wide: bool,
    element: PhantomData<T>,
}

impl<'a, T: Element, const N: usize> Step<'a, T, N> {
    #[inline(always)]
    fn new(program: &'a Program, slots: u32, tiles: [usize; N]) -> Self {
        let wide = tiles
            .iter()
            .fold(true, |wide, &tile| wide & (tile < program.header.wide_packs as usize));
        let packs = from_fn(|index| tiles[index] + thread_index() as usize);
        Self { program, slots, packs, wide, element: PhantomData }
    }

    #[inline(always)]
    fn run(&self) {
        if self.wide {
            self.load::<true>()
        } else {
            self.load::<false>()
        }
        self.load_shifted();
        let mut head = self.program.instruction_words(0)[0];
        finish_copies();
        for index in 0..self.program.header.instructions {
            let [_, a, b] = self.program.instruction_words(index);
            // SAFETY: the host encoded an instruction there.
            let Instruction { opcode, output, inputs, coefficients } =
                unsafe { Instruction::decode([head, a, b]) };
            // The next instruction and the operands are on their way while the branch resolves.
            head = self.program.instruction_words(index + 1)[0];
            let (mut first, second) = (self.read(inputs[0]), self.read(inputs[1]));
            opcode.visit(Execute { first: &mut first, second, coefficients });
            for (index, result) in first.iter().enumerate() {
                // SAFETY: the host reserved every slot that the program names.
                unsafe { store_shared_pack(self.address(output.into(), index), result.0) }
            }
        }
        if self.wide { self.store_and_fold::<true>() } else { self.store_and_fold::<false>() }
    }

    #[inline(always)]
    fn address(&self, slot: u32, index: usize) -> u32 {
        self.slots + slot * self.program.header.slot_bytes + index as u32 * WARP_BYTES
    }

    #[inline(always)]
    fn read(&self, slot: u8) -> [Pack<T>; N] {
        // SAFETY: the host reserved every slot that the program names.
        from_fn(|index| Pack::new(unsafe { load_shared_pack(self.address(slot.into(), index)) }))
    }

    /// How many elements of each pack lie inside the vectors.
    #[inline(always)]
    fn lanes<const WIDE: bool>(&self) -> [usize; N] {
        let len = self.program.header.len as usize;
        from_fn(|index| if WIDE { T::LANES } else { lanes_in::<T>(self.packs[index], len) })
    }

    #[inline(always)]
    fn load<const WIDE: bool>(&self) {
        let (lanes, size) = (self.lanes::<WIDE>(), if WIDE { PACK_BYTES } else { size_of::<T>() });
        for slot in 0..self.program.header.loads {
            let vector = self.program.load(slot);
            for (index, &pack) in self.packs.iter().enumerate() {
                let (to, from) = (self.address(slot, index), pack_address(vector, pack));
                for piece in 0..PACK_BYTES / size {
                    if piece < lanes[index] {
                        // SAFETY: the piece is inside the vector, and the slot is reserved.
                        unsafe {
                            start_copy(
                                to + (piece * size) as u32,
                                from + (piece * size) as u64,
                                size,
                            )
                        };
                    }
                }
            }
        }
    }

    /// In one loop for all the elements, which keeps the kernel short.
    #[inline(always)]
    fn load_shifted(&self) {
        let Header { len, loads, shifts, .. } = self.program.header;
        let (lanes, size) = (T::LANES as u32, size_of::<T>());
        for item in 0..shifts * N as u32 * lanes {
            let (number, index) = (item / lanes / N as u32, item / lanes % N as u32);
            let ShiftedLoad { address, shift, outside } = self.program.shifted_load(number);
            let pack = if index == 0 { self.packs[0] } else { self.packs[N - 1] };
            let cell = pack * T::LANES + (item % lanes) as usize;
            let to = self.address(loads + number, index as usize) + item % lanes * size as u32;
            if cell < len as usize {
                // SAFETY: the source of a cell is a cell, and the slot is reserved.
                unsafe {
                    match shift.source(cell as u32) {
                        Some(from) => start_copy(to, address + u64::from(from) * size as u64, size),
                        None => store_shared(to, T::narrow(outside)),
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn store_and_fold<const WIDE: bool>(&self) {
        let lanes = self.lanes::<WIDE>();
        for index in 0..self.program.header.stores {
            let store = self.program.store(index);
            for (index, value) in self.read(store.slot).iter().enumerate() {
                let to = pack_address(store.address, self.packs[index]);
                // SAFETY: the first `lanes` elements are inside the vector.
                unsafe {
                    if WIDE {
                        store_global_pack(to, value.0);
                    }
                    for lane in 0..T::LANES {
                        if !WIDE && lane < lanes[index] {
                            (to as *mut T).add(lane).write(value.lane(lane));
                        }
                    }
                }
            }
        }
        for index in 0..self.program.header.reductions {
            let (Reduction { opcode, inputs }, ..) = self.program.reduction(index);
            let address = total_address(index, thread_index());
            // SAFETY: the host reserved a total for each reduction and thread.
            unsafe {
                let mut total = f64::from_bits(load_shared_word(address)[0]);
                opcode.visit(Accumulate { step: self, inputs, lanes, total: &mut total });
                store_shared_word(address, [total.to_bits()]);
            }
        }
    }
}

/// Leaves the results in place of the first operand.
struct Execute<'a, T, const N: usize> {
    first: &'a mut [Pack<T>; N],
    second: [Pack<T>; N],
    coefficients: [f64; 2],
}

impl<T: Element, const N: usize> elementwise::Visitor for Execute<'_, T, N> {
    type Output = ();

    #[inline(always)]
    fn visit<F: Formula>(self) {
        if !F::IS_INTERPRETED {
            // SAFETY: the host encodes no such instruction.
            unsafe { core::hint::unreachable_unchecked() }
        }
        for (first, &second) in self.first.iter_mut().zip(&self.second) {
            *first = Pack::apply::<F>([*first, second, Pack::ZERO], self.coefficients);
        }
    }
}

struct Accumulate<'a, T, const N: usize> {
    step: &'a Step<'a, T, N>,
    inputs: [u8; 3],
    lanes: [usize; N],
    total: &'a mut f64,
}

impl<T: Element, const N: usize> reduction::Visitor for Accumulate<'_, T, N> {
    type Output = ();

    #[inline(always)]
    fn visit<F: Fold>(self) {
        let [x, y, z] = self.inputs;
        let read = |position, slot| {
            if position < F::INPUTS { self.step.read(slot) } else { [Pack::ZERO; N] }
        };
        let (x, y, z) = (read(0, x), read(1, y), read(2, z));
        for (index, &lanes) in self.lanes.iter().enumerate() {
            *self.total = Pack::fold::<F>(*self.total, [x[index], y[index], z[index]], lanes);
        }
    }
}
