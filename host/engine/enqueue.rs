//! Puts expressions and reductions on the queue, and gets the reductions' results.

use warpvec_kernels::program::MAX_REDUCTIONS;
use warpvec_kernels::reduction;

use super::{Engine, Values};
use crate::backend::cuda::max_reductions;
use crate::partitioning::Scratch;
use crate::queue::Demand;
use crate::real::Extent;
use crate::storage::Operand;
use crate::{Access, Result};

impl Engine {
    /// Queues `output = value`.
    #[inline(always)]
    pub(super) fn assign(&mut self, output: Operand, value: &(impl Values + ?Sized)) -> Result<()> {
        self.lookahead.interrupt();
        self.admit(value)?;
        let (region, bytes) = (output.region(), [output.bytes()]);
        if self.queue.is_blocked(region) {
            self.queue.discard(&bytes[0]);
        }
        let current = if self.queue.is_blocked(region) { &bytes[..] } else { &[] };
        if !current.is_empty() || self.queue.is_read_askew(region) {
            self.settle(Demand { current, changing: &bytes })?;
        }
        self.update_device(output, Access::Overwrite)?;
        let [value, ..] = value.evaluate(&mut self.queue);
        self.queue.write(region, value);
        Ok(())
    }

    /// Queues a reduction over `inputs`.
    pub(super) fn request(
        &mut self,
        opcode: reduction::Opcode,
        inputs: &(impl Values + ?Sized),
        extent: Extent,
    ) -> Result<()> {
        if self.queue.requests() == self.max_reductions() {
            self.settle(Demand::default())?;
        }
        self.admit(inputs)?;
        let inputs = inputs.evaluate(&mut self.queue);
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

    /// Runs whatever stands in the way of reading `values`.
    #[inline(always)]
    fn admit(&mut self, values: &(impl Values + ?Sized)) -> Result<()> {
        if !self.queue.make_room(values.size()) {
            self.settle(Demand::EVERYTHING)?;
        }
        for operand in values.operands() {
            if self.queue.is_blocked(operand.region()) {
                self.settle(Demand { current: &[operand.bytes()], changing: &[] })?;
            }
            self.update_device(operand, Access::Read)?;
        }
        Ok(())
    }
}
