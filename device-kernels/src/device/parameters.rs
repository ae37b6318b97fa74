//! Reads an encoded program where the launch left it, in parameter space.

use super::intrinsics::load_parameter_word;
use crate::interpreted::{Header, Instruction, Reduction, ShiftedLoad, Store};
use crate::reduction::Combine;

/// Its methods take indices below the header's counts.
pub struct Program {
    pub header: Header,
    words: u32,
}

impl Program {
    /// # Safety
    /// `words` must be the address of the words that the host encoded with `header`.
    #[inline(always)]
    pub unsafe fn new(header: Header, words: u32) -> Self {
        Self { header, words }
    }

    #[inline(always)]
    pub fn load(&self, index: u32) -> u64 {
        self.entry::<1>(0, index)[0]
    }

    /// One past the last gives arbitrary words, for which the host leaves room.
    #[inline(always)]
    pub fn instruction_words(&self, index: u32) -> [u64; Instruction::WORDS] {
        self.entry(self.header.loads, index)
    }

    #[inline(always)]
    pub fn reduction(&self, index: u32) -> (Reduction, Combine, f64) {
        // SAFETY: the host encoded a reduction there.
        unsafe { Reduction::decode(self.entry(self.first_reduction(), index)) }
    }

    #[inline(always)]
    pub fn store(&self, index: u32) -> Store {
        Store::decode(self.entry::<1>(self.first_store(), index)[0])
    }

    #[inline(always)]
    pub fn shifted_load(&self, index: u32) -> ShiftedLoad {
        // SAFETY: the host encoded a shifted load there.
        unsafe { ShiftedLoad::decode(self.entry(self.first_store() + self.header.stores, index)) }
    }

    #[inline(always)]
    fn first_store(&self) -> u32 {
        self.first_reduction() + self.header.reductions * Reduction::WORDS as u32
    }

    #[inline(always)]
    fn first_reduction(&self) -> u32 {
        self.header.loads + self.header.instructions * Instruction::WORDS as u32
    }

    /// Entry `index` of a table that starts at word `first`.
    #[inline(always)]
    fn entry<const WORDS: usize>(&self, first: u32, index: u32) -> [u64; WORDS] {
        let address = self.words + (first + index * WORDS as u32) * 8;
        // SAFETY: the entry is inside the program.
        core::array::from_fn(|word| unsafe { load_parameter_word(address + word as u32 * 8) })
    }
}
