//! One call of the public interface: its operands are checked together, before anything changes.
//! Then its steps run at once if they are all short CPU vectors, and go to the queue if not. Only
//! the short path can feel a few nanoseconds, so the compiler is told that the other is cold.

use std::hint::cold_path;

use smallvec::SmallVec;
use warpvec_kernels::reduction;

use super::Instruction;
use super::queued::QueuedCall;
use super::short::ShortCall;
use crate::Result;
use crate::storage::Operand;

/// A whole call of `output = instruction(inputs)`.
#[inline(always)]
pub(crate) fn map<const N: usize>(
    instruction: Instruction,
    output: Operand,
    inputs: [Operand; N],
) -> Result<()> {
    let Some(mut call) = ShortCall::begin(output, [&inputs]) else {
        cold_path();
        let (opcode, [a, b]) = instruction;
        return QueuedCall::map_alone(opcode, a, b, &rebuilt([output])[0], &rebuilt(inputs));
    };
    call.map(instruction, output, inputs);
    call.finish(false);
    Ok(())
}

/// A whole call of one reduction.
#[inline(always)]
pub(crate) fn reduce<const N: usize>(
    opcode: reduction::Opcode,
    inputs: [Operand; N],
) -> Result<f64> {
    let Some(mut call) = ShortCall::begin(inputs[0], [&inputs[1..]]) else {
        cold_path();
        return QueuedCall::reduce_alone(opcode, &rebuilt(inputs));
    };
    let result = call.reduce(opcode, inputs);
    call.finish(true);
    Ok(result)
}

/// A copy for a function that is not inlined, so that the short path's operands stay in registers.
#[inline(always)]
pub(crate) fn rebuilt<const N: usize>(operands: [Operand; N]) -> [Operand; N] {
    operands.map(|Operand { buffer, address, len, precision }| Operand {
        buffer,
        address,
        len,
        precision,
    })
}

/// A call of several steps.
pub(crate) enum Call<'c, 'a> {
    Short(&'c mut ShortCall<'a>, &'c mut SmallVec<[f64; 8]>),
    Queued(&'c mut QueuedCall<'a>),
}

/// How many steps a call has, and whether each makes a reduction.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    pub count: usize,
    pub reduces: bool,
}

impl<'a> Call<'_, 'a> {
    /// Runs `step` with each number in turn, and passes the reductions' results to `take`. The steps
    /// may use only `first` and `lists`.
    #[inline(always)]
    pub(crate) fn run<R, const N: usize>(
        first: &Operand<'a>,
        lists: [&[Operand<'a>]; N],
        steps: Steps,
        step: impl Fn(&mut Call, usize) -> Result<()>,
        take: impl FnOnce(&[f64]) -> R,
    ) -> Result<R> {
        let Some(mut call) = ShortCall::begin(*first, lists) else {
            cold_path();
            // A copy, for the reason that `rebuilt` gives.
            return Self::run_queued(first, &lists.map(|list| list), steps, &step, take);
        };
        let mut results = SmallVec::new();
        for number in 0..steps.count {
            step(&mut Call::Short(&mut call, &mut results), number)?;
        }
        call.finish(steps.reduces);
        Ok(take(&results))
    }

    #[inline(never)]
    fn run_queued<R>(
        first: &Operand<'a>,
        lists: &[&[Operand<'a>]],
        Steps { count, reduces }: Steps,
        step: &dyn Fn(&mut Call, usize) -> Result<()>,
        take: impl FnOnce(&[f64]) -> R,
    ) -> Result<R> {
        let others = lists.iter().copied().flatten().copied();
        let mut call = QueuedCall::new(*first);
        call.begin(*first, others, if reduces { count } else { 0 })?;
        (0..count).try_for_each(|number| step(&mut Call::Queued(&mut call), number))?;
        call.finish_with(take)
    }

    /// `output = instruction(inputs)`
    #[inline(always)]
    pub(crate) fn map<const N: usize>(
        &mut self,
        instruction: Instruction,
        output: Operand,
        inputs: [Operand; N],
    ) -> Result<()> {
        match self {
            Self::Short(call, _) => call.map(instruction, output, inputs),
            Self::Queued(call) => {
                call.assign(&rebuilt([output])[0], &(instruction, &rebuilt(inputs)[..]))?
            }
        }
        Ok(())
    }

    /// Asks for the call's next reduction.
    #[inline(always)]
    pub(crate) fn reduce<const N: usize>(
        &mut self,
        opcode: reduction::Opcode,
        inputs: [Operand; N],
    ) -> Result<()> {
        match self {
            Self::Short(call, results) => results.push(call.reduce(opcode, inputs)),
            Self::Queued(call) => call.reduce(opcode, &rebuilt(inputs)[..])?,
        }
        Ok(())
    }

    /// Stores `output` in the call's own launch.
    #[inline(always)]
    pub(crate) fn store_now(&mut self, output: Operand) {
        if let Self::Queued(call) = self {
            call.store_now(output);
        }
    }
}
