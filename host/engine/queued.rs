//! Calls that hold the context's lock, and put their steps on the queue.

use parking_lot::MutexGuard;
use warpvec_kernels::{elementwise, reduction};

use super::lent::Lent;
use super::{Engine, Values};
use crate::Result;
use crate::error::same_len;
use crate::real::Extent;
use crate::storage::Operand;

/// A call whose operands all have one length and one context.
pub(crate) struct QueuedCall<'a> {
    engine: MutexGuard<'a, Engine>,
    extent: Extent,
    lent: Lent<'a>,
    reduces: bool,
    has_stored: bool,
}

impl<'a> QueuedCall<'a> {
    /// Locks the context of `first`. [`Self::begin`] comes next; it is a step of its own because
    /// moving a call out of a `Result` costs as much as queueing an operation.
    #[inline(always)]
    pub(crate) fn new(first: Operand<'a>) -> Self {
        let (mut engine, extent) = (first.buffer.context.engine(), first.extent());
        engine.results.clear();
        Self { engine, extent, lent: Lent::default(), reduces: false, has_stored: false }
    }

    /// Checks the operands of a call that makes `reductions` reductions.
    #[inline(always)]
    pub(crate) fn begin(
        &mut self,
        first: Operand<'a>,
        others: impl Iterator<Item = Operand<'a>> + Clone,
        reductions: usize,
    ) -> Result<()> {
        for operand in others.clone() {
            first.buffer.context.owns(operand.buffer.context.id())?;
            same_len(first.len, operand.len)?;
        }
        self.engine.checked(|_| {
            self.lent.note(first);
            others.for_each(|operand| self.lent.note(operand));
            Ok(())
        })?;
        if reductions > 0 { self.expect_reductions(reductions) } else { Ok(()) }
    }

    /// A whole call of one elementwise operation. The instruction comes in parts, and so in registers.
    #[inline(never)]
    pub(super) fn map_alone(
        opcode: elementwise::Opcode,
        a: f64,
        b: f64,
        output: &Operand<'a>,
        inputs: &[Operand<'a>],
    ) -> Result<()> {
        let mut call = Self::new(*output);
        call.begin(*output, inputs.iter().copied(), 0)?;
        call.assign(output, &((opcode, [a, b]), inputs))?;
        call.finish_with(|_| ())
    }

    /// A whole call of one reduction.
    #[inline(never)]
    pub(super) fn reduce_alone(opcode: reduction::Opcode, inputs: &[Operand<'a>]) -> Result<f64> {
        let mut call = Self::new(inputs[0]);
        call.begin(inputs[0], inputs[1..].iter().copied(), 0)?;
        if call.extent.len > 0 && call.engine.may_look_ahead(inputs) {
            return call.engine.checked(|engine| engine.reduce_and_look_ahead(opcode, inputs));
        }
        call.expect_reductions(1)?;
        call.reduce(opcode, inputs)?;
        call.finish_with(|results| results[0])
    }

    fn expect_reductions(&mut self, count: usize) -> Result<()> {
        self.reduces = true;
        let extent = self.extent;
        self.with_engine(|engine, _| engine.begin_reductions(count, extent))
    }

    /// `output = value`
    #[inline(never)]
    pub(crate) fn assign(
        &mut self,
        output: &Operand,
        value: &(impl Values + ?Sized),
    ) -> Result<()> {
        let outcome = self.with_engine(|engine, _| engine.assign(*output, value));
        self.has_stored = true;
        outcome
    }

    /// Asks for the call's next reduction.
    #[inline(never)]
    pub(crate) fn reduce(
        &mut self,
        opcode: reduction::Opcode,
        inputs: &(impl Values + ?Sized),
    ) -> Result<()> {
        let extent = self.extent;
        if extent.len == 0 {
            self.engine.results.push(opcode.combine().identity());
        }
        self.with_engine(|engine, _| engine.request(opcode, inputs, extent))
    }

    /// Stores `output` in the call's own launch.
    pub(super) fn store_now(&mut self, output: Operand) {
        self.lent.include(output);
    }

    /// Ends the call, and passes its reductions' results to `take`.
    #[inline(always)]
    pub(crate) fn finish_with<R>(&mut self, take: impl FnOnce(&[f64]) -> R) -> Result<R> {
        let reduces = self.reduces;
        self.with_engine(|engine, lent| {
            engine.launch_what_is_due(lent)?;
            if reduces {
                engine.collect_reductions()?;
            }
            engine.update_lent_hosts(lent)
        })?;
        Ok(take(&self.engine.results))
    }

    /// Runs `work`, unless the call's vectors are empty.
    #[inline(always)]
    fn with_engine(&mut self, work: impl FnOnce(&mut Engine, &Lent) -> Result<()>) -> Result<()> {
        if self.extent.len == 0 {
            return Ok(());
        }
        let outcome = self.engine.checked(|engine| work(engine, &self.lent));
        // A call that has queued a store can be neither undone nor repeated, so its error sticks.
        if let (Err(error), true) = (&outcome, self.has_stored) {
            self.engine.failure = Some(error.clone());
        }
        outcome
    }
}
