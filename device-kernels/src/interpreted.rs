//! The format of a program for the interpreter.
//!
//! A program works on numbered *slots*, each holding one tile of one value. For every tile it
//! fills the first slots from memory, plainly or shifted, runs its instructions, folds its reductions, and stores.

use core::mem::transmute;

use crate::arguments::Sweep;
use crate::pattern::Shift;
use crate::reduction::Combine;
use crate::{ReduceScratch, elementwise, reduction};

/// The most loads and instructions that a program holds together. A shifted load counts as two.
pub const MAX_VALUES: usize = 96;
/// The most stores in a program.
pub const MAX_STORES: usize = 64;
/// The most reductions in a program.
pub const MAX_REDUCTIONS: usize = 16;

/// `slot[output] = opcode(slot[inputs], coefficients)`
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// The operation.
    pub opcode: elementwise::Opcode,
    /// The slot written; it may be an input.
    pub output: u8,
    /// The slots read; unused ones are 0.
    pub inputs: [u8; 2],
    /// The coefficients, widened.
    pub coefficients: [f64; 2],
}

/// Fills a slot with each cell's neighbour in a vector.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShiftedLoad {
    /// The vector's first element.
    pub address: u64,
    /// Which neighbour.
    pub shift: Shift,
    /// What lies past a fixed edge, widened.
    pub outside: f64,
}

/// Folds slots into one result.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// The reduction.
    pub opcode: reduction::Opcode,
    /// The slots read; unused ones are 0.
    pub inputs: [u8; 3],
}

/// Writes a slot to memory.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    /// The vector's first element.
    pub address: u64,
    /// The slot written out.
    pub slot: u8,
}

impl Instruction {
    /// The words that an encoded instruction takes.
    pub const WORDS: usize = 3;

    /// The instruction as a kernel reads it.
    #[inline]
    pub fn encode(self) -> [u64; Self::WORDS] {
        let head = [self.opcode as u8, self.output, self.inputs[0], self.inputs[1]];
        let [a, b] = self.coefficients.map(f64::to_bits);
        [u32::from_le_bytes(head).into(), a, b]
    }

    /// The inverse of [`Self::encode`].
    ///
    /// # Safety
    /// The words must come from `encode`.
    #[inline(always)]
    pub unsafe fn decode([head, a, b]: [u64; Self::WORDS]) -> Self {
        let [opcode, output, x, y] = (head as u32).to_le_bytes();
        Self {
            // SAFETY: `encode` put a valid discriminant there.
            opcode: unsafe { transmute::<u8, elementwise::Opcode>(opcode) },
            output,
            inputs: [x, y],
            coefficients: [f64::from_bits(a), f64::from_bits(b)],
        }
    }
}

impl ShiftedLoad {
    /// The words that an encoded shifted load takes.
    pub const WORDS: usize = 4;

    /// The load as a kernel reads it.
    #[inline]
    pub fn encode(self) -> [u64; Self::WORDS] {
        // SAFETY: it has no padding.
        unsafe { transmute(self) }
    }

    /// The inverse of [`Self::encode`].
    ///
    /// # Safety
    /// The words must come from `encode`.
    #[inline(always)]
    pub unsafe fn decode(words: [u64; Self::WORDS]) -> Self {
        // SAFETY: the caller's duty.
        unsafe { transmute(words) }
    }
}

impl Reduction {
    /// The words that an encoded reduction takes.
    pub const WORDS: usize = 2;

    /// The reduction as a kernel reads it. The combining step and its identity come along, since
    /// a kernel would look them up in global memory.
    #[inline]
    pub fn encode(self) -> [u64; Self::WORDS] {
        let ([x, y, z], combine) = (self.inputs, self.opcode.combine());
        let head = u64::from_le_bytes([self.opcode as u8, x, y, z, combine as u8, 0, 0, 0]);
        [head, combine.identity::<f64>().to_bits()]
    }

    /// The inverse of [`Self::encode`]: the reduction, its combining step and the identity.
    ///
    /// # Safety
    /// The words must come from `encode`.
    #[inline(always)]
    pub unsafe fn decode([head, identity]: [u64; Self::WORDS]) -> (Self, Combine, f64) {
        let [opcode, x, y, z, combine, ..] = head.to_le_bytes();
        // SAFETY: `encode` put valid discriminants there.
        let (opcode, combine) = unsafe {
            (transmute::<u8, reduction::Opcode>(opcode), transmute::<u8, Combine>(combine))
        };
        (Self { opcode, inputs: [x, y, z] }, combine, f64::from_bits(identity))
    }
}

impl Store {
    /// The store as a kernel reads it. No address space in use has more than 56 bits.
    #[inline]
    pub fn encode(self) -> u64 {
        self.address << 8 | u64::from(self.slot)
    }

    /// The inverse of [`Self::encode`].
    #[inline(always)]
    pub fn decode(word: u64) -> Self {
        Self { address: word >> 8, slot: word as u8 }
    }
}

/// The sizes of an encoded program, and how it uses shared memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Header {
    /// Elements in each vector.
    pub len: u64,
    /// The order of work.
    pub sweep: Sweep,
    /// Where the reductions' results go.
    pub scratch: ReduceScratch,
    /// The tiles that start below this pack are whole, and aligned in every vector.
    pub wide_packs: u64,
    /// The number of loads; load `i` fills slot `i`.
    pub loads: u32,
    /// The number of shifted loads, which fill the slots after those.
    pub shifts: u32,
    /// The number of instructions.
    pub instructions: u32,
    /// The number of reductions.
    pub reductions: u32,
    /// The number of stores.
    pub stores: u32,
    /// The threads that have slots at one time. The rest of the block waits its turn.
    pub seats: u32,
    /// The packs that a thread has room for in a slot: 1 or 2.
    pub depth: u32,
    /// The size of a slot: `depth` packs for each seat.
    pub slot_bytes: u32,
}

/// A program as one kernel argument: loads, instructions, reductions, stores, then shifted loads.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Encoded<const WORDS: usize> {
    /// The sizes of the parts.
    pub header: Header,
    /// The parts, one after another.
    pub words: [u64; WORDS],
}

/// The capacity of the kernel for most programs: a smaller argument launches sooner.
pub const SHORT_WORDS: usize = 51;
/// The capacity that holds any program.
pub const LONG_WORDS: usize =
    (MAX_VALUES + 1) * Instruction::WORDS + MAX_REDUCTIONS * Reduction::WORDS + MAX_STORES;
