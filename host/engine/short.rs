//! Calls whose operands are all short CPU vectors, which need neither the queue nor the lock.

use warpvec_kernels::{elementwise, reduction};

use crate::Context;
use crate::cpu::{Map, Reduce};
use crate::memory::Operand;

/// Whether the operands can take the short path together.
#[inline(always)]
fn are_short(first: Operand, others: &[Operand]) -> bool {
    let matches =
        |other: &Operand| other.buffer.short_in == first.buffer.short_in && other.len == first.len;
    first.buffer.short_in != 0 && others.iter().all(matches)
}

/// A whole call of one elementwise operation, if its operands are short.
#[inline(always)]
pub(crate) fn map_short<const N: usize>(
    opcode: elementwise::Opcode,
    output: Operand,
    inputs: [Operand; N],
    coefficients: [f64; 2],
) -> Option<()> {
    are_short(output, &inputs).then(|| {
        count_short(&output.buffer.context, run_map(opcode, output, inputs, coefficients), false)
    })
}

/// A whole call of one reduction, if its operands are short.
#[inline(always)]
pub(crate) fn reduce_short<const N: usize>(
    opcode: reduction::Opcode,
    inputs: [Operand; N],
) -> Option<f64> {
    are_short(inputs[0], &inputs[1..]).then(|| {
        count_short(&inputs[0].buffer.context, N * inputs[0].extent().bytes(), true);
        run_reduce(opcode, inputs)
    })
}

#[inline(always)]
pub(super) fn count_short(context: &Context, bytes_moved: usize, reduces: bool) {
    if bytes_moved > 0 {
        context.tally().launched(1, bytes_moved);
        if reduces {
            context.tally().waited();
        }
    }
}

#[inline(always)]
fn addresses<const N: usize>(operands: &[Operand]) -> [u64; N] {
    std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand.address))
}

/// Returns the bytes moved.
#[inline(always)]
pub(super) fn run_map<const N: usize>(
    opcode: elementwise::Opcode,
    output: Operand,
    inputs: [Operand; N],
    coefficients: [f64; 2],
) -> usize {
    debug_assert_eq!(opcode.inputs(), N);
    let operands = Map {
        opcode,
        len: output.len,
        output: output.address,
        inputs: addresses(&inputs),
        coefficients,
        prefetch: false,
    };
    // SAFETY: the operands are vouched for and of one length, and the queue never holds on to a
    // short buffer.
    unsafe { output.buffer.context.short_path().map(output.extent().precision, &operands) };
    (N + 1) * output.extent().bytes()
}

#[inline(always)]
pub(super) fn run_reduce<const N: usize>(opcode: reduction::Opcode, inputs: [Operand; N]) -> f64 {
    debug_assert_eq!(opcode.inputs(), N);
    let (first, addresses) = (inputs[0], addresses(&inputs));
    // SAFETY: as in `run_map`.
    unsafe {
        first.buffer.context.short_path().reduce(
            first.extent().precision,
            &Reduce { opcode, len: first.len, inputs: addresses, prefetch: false },
        )
    }
}
