//! The kernel that runs a fused program.
//!
//! Shared memory serves as a register file that can be indexed. After the block reduction's words
//! come one total for each reduction and thread, then the slots. No thread touches another's, so
//! the loop needs no barrier.

use core::marker::PhantomData;

use super::intrinsics::{
    barrier, finish_copies, load_parameter_word, load_shared_pack, load_shared_word,
    parameter_address, shared_base, start_copy, store_global_pack, store_shared_pack,
    store_shared_word,
};
use super::pack::{Pack, lanes_in, pack_address};
use super::reduce::grid_reduce_many;
use super::{block_size, thread_index};
use crate::arguments::BLOCK_REDUCE_BYTES;
use crate::elementwise::{self, Formula};
use crate::program::{Encoded, Header, Instruction, LONG_WORDS, Reduction, SHORT_WORDS, Store};
use crate::reduction::{self, Combine, Fold};
use crate::{Element, PACK_BYTES};

macro_rules! program_kernel {
    ($name:ident, $float:ty, $words:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(program: Encoded<$words>) {
            // SAFETY: the host encoded the program, and sized shared memory and scratch for it.
            unsafe {
                let words = parameter_address!($name) + size_of::<Header>() as u32;
                run::<$float>(Program { header: program.header, words });
            }
        }
    };
}

program_kernel!(program_short_f32, f32, SHORT_WORDS);
program_kernel!(program_short_f64, f64, SHORT_WORDS);
program_kernel!(program_long_f32, f32, LONG_WORDS);
program_kernel!(program_long_f64, f64, LONG_WORDS);

/// A valid encoded program in parameter space. Its methods take indices below the header's counts.
struct Program {
    header: Header,
    words: u32,
}

impl Program {
    #[inline(always)]
    fn word(&self, index: u32) -> u64 {
        // SAFETY: the index is inside the program.
        unsafe { load_parameter_word(self.words + index * 8)[0] }
    }

    #[inline(always)]
    fn instruction_start(&self, index: u32) -> u32 {
        u32::from(self.header.loads) + index * Instruction::WORDS as u32
    }

    /// One past the last gives arbitrary words, for which the host leaves room.
    #[inline(always)]
    fn instruction_words(&self, index: u32) -> [u64; Instruction::WORDS] {
        let at = self.instruction_start(index);
        [self.word(at), self.word(at + 1), self.word(at + 2)]
    }

    /// A word of the reductions and stores, which follow the instructions.
    #[inline(always)]
    fn ending(&self, index: u32) -> u64 {
        self.word(self.instruction_start(self.header.instructions.into()) + index)
    }

    #[inline(always)]
    fn reduction(&self, index: u32) -> (Reduction, Combine, f64) {
        let at = index * Reduction::WORDS as u32;
        // SAFETY: the host encoded a reduction there.
        unsafe { Reduction::decode([self.ending(at), self.ending(at + 1)]) }
    }

    #[inline(always)]
    fn store(&self, index: u32) -> Store {
        Store::decode(
            self.ending(u32::from(self.header.reductions) * Reduction::WORDS as u32 + index),
        )
    }
}

/// One thread's slots for one pack.
#[derive(Clone, Copy)]
struct Frame<T> {
    base: u32,
    slot_stride: u32,
    element: PhantomData<T>,
}

impl<T: Element> Frame<T> {
    #[inline(always)]
    fn address(self, slot: u32) -> u32 {
        self.base + slot * self.slot_stride
    }

    /// The slot that holds operand `index`, if the operation has as many as that.
    #[inline(always)]
    fn operand(self, slots: &[u8], index: usize, used: usize) -> Pack<T> {
        if index >= used {
            return Pack::ZERO;
        }
        // SAFETY: the host reserved every slot that the program names.
        Pack::new(unsafe { load_shared_pack(self.address(slots[index].into())) })
    }
}

/// The address of this thread's total for a reduction. One past the last is where slots begin.
#[inline(always)]
fn total_address(reduction: u32, thread: u32) -> u32 {
    shared_base() + BLOCK_REDUCE_BYTES + (reduction * block_size() + thread) * 8
}

#[inline(always)]
unsafe fn run<T: Element>(program: Program) {
    let (header, thread) = (&program.header, thread_index());
    let (reductions, seats) = (u32::from(header.reductions), u32::from(header.seats));
    // SAFETY: the totals are reserved, and every thread reaches the barriers and the reduction.
    unsafe {
        for index in 0..reductions {
            let (_, _, identity) = program.reduction(index);
            store_shared_word(total_address(index, thread), [identity.to_bits()]);
        }
        let mut first_seated = 0;
        loop {
            let seat = thread.wrapping_sub(first_seated);
            if seat < seats {
                let frame = Frame::<T> {
                    base: total_address(reductions, 0) + seat * PACK_BYTES as u32,
                    slot_stride: seats * PACK_BYTES as u32,
                    element: PhantomData,
                };
                walk(&program, frame);
            }
            first_seated += seats;
            if first_seated >= block_size() {
                break;
            }
            barrier();
        }
        if reductions > 0 {
            grid_reduce_many(
                &header.scratch,
                reductions,
                |index| f64::from_bits(load_shared_word(total_address(index, thread))[0]),
                |index| {
                    let (_, combine, identity) = program.reduction(index);
                    (identity, move |a, b| combine.apply(a, b))
                },
            );
        }
    }
}

/// Runs the program on each of this thread's packs.
#[inline(always)]
fn walk<T: Element>(program: &Program, first_frame: Frame<T>) {
    let header = &program.header;
    let packs = (header.len as usize).div_ceil(T::LANES);
    let frame_bytes = u32::from(header.slots) * first_frame.slot_stride;
    let frames_end = first_frame.base + u32::from(header.depth) * frame_bytes;
    let mut next = header.sweep.first_pack(packs);
    while next < packs {
        let (mut frame, mut pack) = (first_frame, next);
        while frame.base < frames_end && pack < packs {
            load(program, frame, pack);
            frame.base += frame_bytes;
            pack = header.sweep.after(pack, 1);
        }
        finish_copies();
        frame = first_frame;
        while next != pack {
            compute(program, frame, next);
            frame.base += frame_bytes;
            next = header.sweep.after(next, 1);
        }
    }
}

#[inline(always)]
fn load<T: Element>(program: &Program, frame: Frame<T>, pack: usize) {
    let lanes = lanes_in::<T>(pack, program.header.len as usize);
    let wide = program.header.aligned != 0 && lanes == T::LANES;
    for slot in 0..u32::from(program.header.loads) {
        let (to, from) = (frame.address(slot), pack_address(program.word(slot), pack));
        // SAFETY: the first `lanes` elements are inside the vector, and the slot is reserved.
        unsafe {
            if wide {
                start_copy(to, from, PACK_BYTES);
                continue;
            }
            for lane in 0..T::LANES {
                let offset = lane * size_of::<T>();
                if lane < lanes {
                    start_copy(to + offset as u32, from + offset as u64, size_of::<T>());
                }
            }
        }
    }
}

#[inline(always)]
fn compute<T: Element>(program: &Program, frame: Frame<T>, pack: usize) {
    let header = &program.header;
    let lanes = lanes_in::<T>(pack, header.len as usize);
    let mut words = program.instruction_words(0);
    for index in 0..u32::from(header.instructions) {
        // SAFETY: the host encoded an instruction there.
        let Instruction { opcode, output, inputs, coefficients } =
            unsafe { Instruction::decode(words) };
        // The next instruction and the operands are on their way while the jump resolves.
        words = program.instruction_words(index + 1);
        let mut operands = [frame.operand(&inputs, 0, 2), frame.operand(&inputs, 1, 2)];
        opcode.visit(Execute { operands: &mut operands, coefficients });
        // SAFETY: the host reserved every slot that the program names.
        unsafe { store_shared_pack(frame.address(output.into()), operands[0].0) }
    }
    for index in 0..u32::from(header.stores) {
        let store = program.store(index);
        let (value, to) = (frame.operand(&[store.slot], 0, 1), pack_address(store.address, pack));
        // SAFETY: the first `lanes` elements are inside the vector.
        unsafe {
            if header.aligned != 0 && lanes == T::LANES {
                store_global_pack(to, value.0);
                continue;
            }
            for lane in 0..T::LANES {
                if lane < lanes {
                    (to as *mut T).add(lane).write(value.lane(lane));
                }
            }
        }
    }
    for index in 0..u32::from(header.reductions) {
        let (Reduction { opcode, inputs }, ..) = program.reduction(index);
        opcode.visit(Accumulate {
            frame,
            inputs,
            lanes,
            total: total_address(index, thread_index()),
        });
    }
}

/// Leaves the result in place of the first operand.
struct Execute<'a, T> {
    operands: &'a mut [Pack<T>; 2],
    coefficients: [f64; 2],
}

impl<T: Element> elementwise::Visitor for Execute<'_, T> {
    #[inline(always)]
    fn visit<F: Formula>(self) {
        self.operands[0] = Pack::apply::<F>(*self.operands, self.coefficients);
    }
}

struct Accumulate<T> {
    frame: Frame<T>,
    inputs: [u8; 3],
    lanes: usize,
    total: u32,
}

impl<T: Element> reduction::Visitor for Accumulate<T> {
    #[inline(always)]
    fn visit<F: Fold>(self) {
        let operand = |index| self.frame.operand(&self.inputs, index, F::INPUTS);
        // SAFETY: the host reserved a total for each reduction and thread.
        unsafe {
            let total = f64::from_bits(load_shared_word(self.total)[0]);
            let total = Pack::fold::<F>(total, [operand(0), operand(1), operand(2)], self.lanes);
            store_shared_word(self.total, [total.to_bits()]);
        }
    }
}
