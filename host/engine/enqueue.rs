//! Puts expressions and reductions on the queue, and gets the reductions' results.

use warpvec_kernels::program::{MAX_REDUCTIONS, MAX_VALUES};
use warpvec_kernels::{elementwise, reduction};

use super::Engine;
use crate::cuda::max_reductions;
use crate::memory::Operand;
use crate::partitioning::Scratch;
use crate::queue::{Demand, ValueId};
use crate::real::Extent;
use crate::{Access, Result};

/// The most terms in one expression.
pub(crate) const MAX_TERMS: usize = MAX_VALUES;

/// One word of an expression in postfix order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Term<'a> {
    Vector(Operand<'a>),
    Apply(elementwise::Opcode, [f64; 2]),
}

impl<'a> Term<'a> {
    /// Up to three operands, padded with `rest`.
    #[inline(always)]
    pub(super) fn vectors_then(operands: &[Operand<'a>], rest: Self) -> [Self; 3] {
        std::array::from_fn(|index| operands.get(index).copied().map_or(rest, Self::Vector))
    }

    /// One to three operands, and padding.
    #[inline(always)]
    pub(super) fn vectors(operands: &[Operand<'a>]) -> [Self; 3] {
        Self::vectors_then(operands, Self::Vector(operands[0]))
    }

    #[inline]
    fn inputs(&self) -> usize {
        match self {
            Self::Vector(_) => 0,
            Self::Apply(opcode, _) => opcode.inputs(),
        }
    }

    #[inline]
    pub(crate) fn operand(&self) -> Option<Operand<'a>> {
        match *self {
            Self::Vector(operand) => Some(operand),
            Self::Apply(..) => None,
        }
    }
}

impl Engine {
    /// Queues `output = terms`.
    pub(super) fn assign(&mut self, output: Operand, terms: &[Term]) -> Result<()> {
        self.lookahead.interrupt();
        self.admit(terms)?;
        let (region, bytes) = (output.region(), [output.bytes()]);
        if self.queue.is_blocked(region) {
            self.queue.discard(&bytes[0]);
        }
        let current = if self.queue.is_blocked(region) { &bytes[..] } else { &[] };
        if !current.is_empty() || self.queue.is_read_askew(region) {
            self.settle(Demand { current, changing: &bytes })?;
        }
        self.update_device(output, Access::Overwrite)?;
        let [value] = self.evaluate(terms);
        self.queue.write(region, value);
        Ok(())
    }

    /// Queues a reduction over the values that `terms` leave.
    pub(super) fn request(
        &mut self,
        opcode: reduction::Opcode,
        terms: &[Term],
        extent: Extent,
    ) -> Result<()> {
        if self.queue.requests() == self.max_reductions() {
            self.settle(Demand::default())?;
        }
        self.admit(terms)?;
        let inputs = self.evaluate(terms);
        self.queue.request(opcode, inputs, extent);
        Ok(())
    }

    /// The most reductions in one launch.
    pub(super) fn max_reductions(&self) -> usize {
        let block_size = self.reduce_partitioning.block_size();
        self.stream().map_or(MAX_REDUCTIONS, |stream| max_reductions(&stream.device, block_size))
    }

    /// Starts a call that will make up to `count` requests.
    pub(super) fn begin_reductions(&mut self, count: usize, extent: Extent) -> Result<()> {
        self.results.clear();
        match &mut *self.reduce_partitioning.scratch() {
            Scratch::Cpu(_) => Ok(()),
            Scratch::Gpu(scratch) => {
                scratch.begin(count, self.reduce_partitioning.for_items(extent.packs()).grid_size)
            }
        }
    }

    /// Waits until `results` has those of the requests, which have all been launched.
    pub(super) fn collect_reductions(&mut self) -> Result<()> {
        self.tally.waited();
        match &*self.reduce_partitioning.scratch() {
            Scratch::Cpu(_) => Ok(()),
            Scratch::Gpu(scratch) => scratch.collect(&mut self.results),
        }
    }

    /// Runs whatever stands in the way of reading `terms`.
    #[inline(always)]
    fn admit(&mut self, terms: &[Term]) -> Result<()> {
        if !self.queue.make_room(terms.len()) {
            self.settle(Demand::EVERYTHING)?;
        }
        for operand in terms.iter().filter_map(Term::operand) {
            if self.queue.is_blocked(operand.region()) {
                self.settle(Demand { current: &[operand.bytes()], changing: &[] })?;
            }
            self.update_device(operand, Access::Read)?;
        }
        Ok(())
    }

    /// Adds `terms` to the graph, and returns the values that they leave, and padding.
    #[inline(always)]
    fn evaluate<const N: usize>(&mut self, terms: &[Term]) -> [ValueId; N] {
        let (mut stack, mut height) = ([0; MAX_TERMS + 1], 0);
        for term in terms {
            stack[height - term.inputs()] = match *term {
                Term::Vector(operand) => self.queue.read(operand.region()),
                Term::Apply(opcode, coefficients) => {
                    let first = height - opcode.inputs();
                    self.queue.compute(opcode, [stack[first], stack[first + 1]], coefficients)
                }
            };
            height = height - term.inputs() + 1;
        }
        std::array::from_fn(|index| stack[index])
    }
}
