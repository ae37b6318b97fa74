//! One call of the public interface: its operands are checked together, before anything changes.

use parking_lot::MutexGuard;
use smallvec::SmallVec;
use warpvec_kernels::{elementwise, reduction};

use super::lent::Lent;
use super::short::{count_short, run_map, run_reduce};
use super::{Engine, Term};
use crate::error::same_len;
use crate::memory::Operand;
use crate::real::Extent;
use crate::{Context, Result};

/// A call whose operands all have one length and one context.
pub(crate) struct Call<'a> {
    context: &'a Context,
    extent: Extent,
    /// `None` on the short path, where each step runs at once.
    engine: Option<MutexGuard<'a, Engine>>,
    lent: Lent<'a>,
    reductions: usize,
    has_stored: bool,
    /// The results that are known without the engine.
    results: SmallVec<[f64; 8]>,
    short_bytes_moved: usize,
}

impl<'a> Call<'a> {
    /// Begins a call on `first` and `others` that makes `reductions` reductions.
    #[inline(always)]
    pub(crate) fn begin(
        first: Operand<'a>,
        others: impl Iterator<Item = Operand<'a>> + Clone,
        reductions: usize,
    ) -> Result<Self> {
        Self::open(first, others, reductions, true)
    }

    /// Like [`Self::begin`], for a call that uses [`Self::assign`] or [`Self::reduce_terms`].
    pub(crate) fn begin_with_terms(
        first: Operand<'a>,
        terms: &[Term<'a>],
        reductions: usize,
    ) -> Result<Self> {
        Self::open(first, terms.iter().filter_map(Term::operand), reductions, false)
    }

    #[inline(always)]
    fn open(
        first: Operand<'a>,
        others: impl Iterator<Item = Operand<'a>> + Clone,
        reductions: usize,
        may_be_short: bool,
    ) -> Result<Self> {
        let (context, extent) = (&first.buffer.context, first.extent());
        let mut short = may_be_short && first.buffer.short_in != 0;
        for operand in others.clone() {
            context.owns(operand.buffer.context.id())?;
            same_len(first.len, operand.len)?;
            short &= operand.buffer.short_in != 0;
        }
        let mut call = Self {
            context,
            extent,
            engine: None,
            lent: Lent::default(),
            reductions: 0,
            has_stored: false,
            results: SmallVec::new(),
            short_bytes_moved: 0,
        };
        if !short {
            call.engine.insert(context.engine()).checked(|_| {
                call.lent.note(first);
                others.for_each(|operand| call.lent.note(operand));
                Ok(())
            })?;
        }
        if reductions > 0 {
            call.expect_reductions(reductions)?;
        }
        Ok(call)
    }

    /// A whole call of one reduction.
    #[inline(always)]
    pub(crate) fn reduce_alone<const N: usize>(
        opcode: reduction::Opcode,
        inputs: [Operand<'a>; N],
    ) -> Result<f64> {
        let mut call = Self::begin(inputs[0], inputs.into_iter().skip(1), 0)?;
        if let Some(engine) = &mut call.engine
            && call.extent.len > 0
            && engine.may_look_ahead(&inputs)
        {
            return engine.checked(|engine| engine.reduce_and_look_ahead(opcode, inputs));
        }
        call.expect_reductions(1)?;
        call.reduce(opcode, inputs)?;
        call.finish_one()
    }

    #[inline(always)]
    fn expect_reductions(&mut self, count: usize) -> Result<()> {
        self.reductions = count;
        let extent = self.extent;
        self.with_engine(|engine, _| engine.begin_reductions(count, extent)).unwrap_or(Ok(()))
    }

    /// `output = opcode(inputs, coefficients)`
    #[inline(always)]
    pub(crate) fn map<const N: usize>(
        &mut self,
        (opcode, coefficients): (elementwise::Opcode, [f64; 2]),
        output: Operand,
        inputs: [Operand; N],
    ) -> Result<()> {
        if self.engine.is_none() {
            self.short_bytes_moved += run_map(opcode, output, inputs, coefficients);
            return Ok(());
        }
        let apply = Term::Apply(opcode, coefficients);
        let terms: [Term; 3] =
            std::array::from_fn(|index| inputs.get(index).copied().map_or(apply, Term::Vector));
        self.assign(output, &terms[..=N])
    }

    /// `output = terms`
    #[inline(always)]
    pub(crate) fn assign(&mut self, output: Operand, terms: &[Term]) -> Result<()> {
        let outcome = self.with_engine(|engine, _| engine.assign(output, terms));
        self.has_stored = true;
        outcome.unwrap_or(Ok(()))
    }

    /// Asks for the call's next reduction.
    #[inline(always)]
    pub(crate) fn reduce<const N: usize>(
        &mut self,
        opcode: reduction::Opcode,
        inputs: [Operand; N],
    ) -> Result<()> {
        if self.engine.is_none() {
            self.short_bytes_moved += N * self.extent.bytes();
            self.results.push(run_reduce(opcode, inputs));
            return Ok(());
        }
        self.reduce_terms(opcode, &inputs.map(Term::Vector))
    }

    /// Asks for a reduction over the values that `terms` leave.
    #[inline(always)]
    pub(crate) fn reduce_terms(&mut self, opcode: reduction::Opcode, terms: &[Term]) -> Result<()> {
        let extent = self.extent;
        self.with_engine(|engine, _| engine.request(opcode, terms, extent)).unwrap_or_else(|| {
            self.results.push(opcode.combine().identity());
            Ok(())
        })
    }

    /// Stores `output` in the call's own launch.
    pub(crate) fn store_now(&mut self, output: Operand) {
        self.lent.include(output);
    }

    /// Ends a call that makes no reduction.
    #[inline(always)]
    pub(crate) fn finish(self) -> Result<()> {
        self.finish_with(|_| ())
    }

    /// Ends a call that makes one reduction.
    #[inline(always)]
    pub(crate) fn finish_one(self) -> Result<f64> {
        self.finish_with(|results| results[0])
    }

    /// Ends the call, and passes its reductions' results to `take`.
    #[inline(always)]
    pub(crate) fn finish_with<R>(mut self, take: impl FnOnce(&[f64]) -> R) -> Result<R> {
        let reduces = self.reductions > 0;
        let finished = self.with_engine(|engine, lent| {
            engine.launch_what_is_due(lent)?;
            if reduces {
                engine.collect_reductions()?;
            }
            engine.update_lent_hosts(lent)
        });
        match (finished.transpose()?, &self.engine) {
            (Some(()), Some(engine)) => Ok(take(&engine.results)),
            _ => {
                count_short(self.context, self.short_bytes_moved, reduces);
                Ok(take(&self.results))
            }
        }
    }

    /// Runs `work`, unless the call is on the short path or its vectors are empty.
    #[inline(always)]
    fn with_engine(
        &mut self,
        work: impl FnOnce(&mut Engine, &Lent) -> Result<()>,
    ) -> Option<Result<()>> {
        let engine = self.engine.as_mut().filter(|_| self.extent.len > 0)?;
        let outcome = engine.checked(|engine| work(engine, &self.lent));
        // A call that has queued a store can be neither undone nor repeated, so its error sticks.
        if let (Err(error), true) = (&outcome, self.has_stored) {
            engine.failure = Some(error.clone());
        }
        Some(outcome)
    }
}
