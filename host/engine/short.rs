//! Calls whose operands are all short CPU vectors, which need neither the queue nor the lock.

use warpvec_kernels::reduction;

use super::Instruction;
use crate::backend::cpu::ShortPath;
use crate::counters::Tally;
use crate::real::Extent;
use crate::storage::Operand;

/// A call whose steps run at once. They may use only the operands that it began with.
pub(crate) struct ShortCall<'a> {
    path: &'a ShortPath,
    tally: &'a Tally,
    extent: Extent,
    passes: usize,
}

impl<'a> ShortCall<'a> {
    /// `None` unless the operands are short, and have one context and one length.
    #[inline(always)]
    pub(super) fn begin<const N: usize>(
        first: Operand<'a>,
        lists: [&[Operand]; N],
    ) -> Option<Self> {
        let (context, short_in) = (&first.buffer.context, first.buffer.short_in);
        if short_in == 0 {
            return None;
        }
        for list in lists {
            if list.iter().any(|other| other.buffer.short_in != short_in || other.len != first.len)
            {
                return None;
            }
        }
        let (path, tally) = (context.short_path(), context.tally());
        Some(Self { path, tally, extent: first.extent(), passes: 0 })
    }

    #[inline(always)]
    pub(super) fn map<const N: usize>(
        &mut self,
        instruction: Instruction,
        output: Operand,
        inputs: [Operand; N],
    ) {
        debug_assert_eq!(instruction.0.inputs(), N);
        self.passes += N + 1;
        // SAFETY: the operands are vouched for and of one length, and the queue never holds on to a
        // short buffer.
        unsafe { self.path.map(instruction, self.extent, output.address, addresses(&inputs)) };
    }

    #[inline(always)]
    pub(super) fn reduce<const N: usize>(
        &mut self,
        opcode: reduction::Opcode,
        inputs: [Operand; N],
    ) -> f64 {
        debug_assert_eq!(opcode.inputs(), N);
        self.passes += N;
        // SAFETY: as in `map`.
        unsafe { self.path.reduce(opcode, self.extent, addresses(&inputs)) }
    }

    #[inline(always)]
    pub(super) fn finish(self, has_reduced: bool) {
        let bytes_moved = self.passes * self.extent.bytes();
        if bytes_moved > 0 {
            self.tally.launched(1, bytes_moved);
            if has_reduced {
                self.tally.waited();
            }
        }
    }
}

#[inline(always)]
fn addresses<const N: usize>(operands: &[Operand]) -> [u64; N] {
    std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand.address))
}
