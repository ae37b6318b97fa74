//! What a context's lock protects: it joins the queue to a back end.

mod access;
mod call;
mod enqueue;
mod lent;
mod lifetime;
mod lookahead;
mod mirror;
mod queued;
mod short;
mod values;

use std::sync::Arc;

pub(crate) use call::{Call, Steps, map, rebuilt, reduce};
use lookahead::Lookahead;
pub(crate) use queued::QueuedCall;
use values::Values;
pub(crate) use values::{Instruction, MAX_TERMS, Term};

use crate::backend::cpu::{self, Cpu};
use crate::backend::cuda::{self, Gpu, Stream};
use crate::counters::Tally;
use crate::partitioning::Scratch;
use crate::queue::{Demand, Program, Queue};
use crate::storage::{Pool, Storage};
use crate::{Error, Queueing, ReducePartitioning, Result, StreamPartitioning};

/// Below this size a GPU vector sits in cache, and one more launch costs more than one more store.
const GPU_THRIFTY_BYTES: usize = 2 << 20;

pub(crate) enum Backend {
    Cpu(Cpu),
    Gpu(Box<Gpu>),
}

pub(crate) struct Engine {
    pub backend: Backend,
    pub pool: Pool,
    pub stream_partitioning: StreamPartitioning,
    pub reduce_partitioning: ReducePartitioning,
    pub queueing: Queueing,
    queue: Queue,
    lookahead: Lookahead,
    program: Program,
    /// The results of the call in progress.
    results: Vec<f64>,
    /// Dropped memory that queued work still reads, because that work could not be launched.
    stranded: Vec<Storage>,
    /// The fault that ended the device's working life.
    failure: Option<Error>,
    tally: Arc<Tally>,
}

impl Engine {
    pub(crate) fn new(context_id: u64, stream: Option<Stream>, tally: Arc<Tally>) -> Result<Self> {
        let (backend, stream_blocks, reduce_blocks) = match &stream {
            None => (Backend::Cpu(Cpu::new()), cpu::STREAM_BLOCKS, cpu::REDUCE_BLOCKS),
            Some(stream) => {
                let gpu = Box::new(Gpu::new(stream.clone())?);
                (Backend::Gpu(gpu), cuda::STREAM_BLOCKS, cuda::reduce_blocks(&stream.device))
            }
        };
        Ok(Self {
            backend,
            stream_partitioning: StreamPartitioning(stream_blocks),
            reduce_partitioning: ReducePartitioning::allocate(
                reduce_blocks,
                context_id,
                stream.as_ref(),
            )?,
            pool: Pool::new(stream),
            queueing: Queueing::Auto,
            queue: Queue::default(),
            lookahead: Lookahead::default(),
            program: Program::default(),
            results: Vec::new(),
            stranded: Vec::new(),
            failure: None,
            tally,
        })
    }

    /// Runs `work`, unless the device has faulted. An error sticks only if the stream has failed.
    #[inline(always)]
    pub(crate) fn checked<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => work(self).map_err(|error| self.diagnose(error)),
        }
    }

    pub(crate) fn set_reduce_partitioning(&mut self, partitioning: ReducePartitioning) {
        self.lookahead.interrupt();
        self.reduce_partitioning = partitioning;
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    #[cold]
    fn diagnose(&mut self, error: Error) -> Error {
        self.queue.cancel_requests();
        if let (Error::Cuda { .. }, Some(Err(failure))) = (&error, self.stream().map(Stream::check))
        {
            return self.failure.insert(failure).clone();
        }
        error
    }

    fn stream(&self) -> Option<&Stream> {
        match &self.backend {
            Backend::Cpu(_) => None,
            Backend::Gpu(gpu) => Some(&gpu.stream),
        }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.settle(Demand::EVERYTHING)?;
        while let Some(storage) = self.stranded.pop() {
            self.free(storage);
        }
        Ok(())
    }

    /// Waits for everything that has been launched.
    pub(crate) fn wait(&mut self) -> Result<()> {
        let Some(stream) = self.stream() else { return Ok(()) };
        self.tally.waited();
        stream.synchronize()
    }

    /// Launches programs until `demand` is met. A launch that fails leaves the queue as it was.
    fn settle(&mut self, demand: Demand) -> Result<()> {
        while !self.queue.is_idle() {
            let launches_are_dear = self.stream().is_some() && self.queueing != Queueing::Always;
            let thrifty_bytes = if launches_are_dear { GPU_THRIFTY_BYTES } else { 0 };
            let Some(plan) = self.queue.plan(demand, thrifty_bytes) else { break };
            self.queue.compile(&plan, &mut self.program);
            match self.run_program() {
                // The driver needs room to load a kernel, and the pool may be holding it.
                Err(Error::OutOfMemory { .. }) => {
                    self.pool.trim().and_then(|()| self.run_program())?
                }
                launched => launched?,
            }
            self.queue.retire(&plan);
        }
        Ok(())
    }

    fn run_program(&mut self) -> Result<()> {
        let (program, packs) = (&self.program, self.program.extent.packs());
        let (stream, reduce) = (&self.stream_partitioning, &self.reduce_partitioning);
        let mut scratch = (!program.reductions.is_empty()).then(|| reduce.scratch());
        // SAFETY: a program names only operands, which were vouched for when they were queued. Their
        // memory is not freed, lent or borrowed by a guard until the queue has let go of it.
        let bytes_moved = unsafe {
            match (&mut self.backend, scratch.as_deref_mut()) {
                (Backend::Cpu(cpu), Some(Scratch::Cpu(partials))) => {
                    cpu.run(program, reduce.blocks, partials, &mut self.results)
                }
                (Backend::Gpu(gpu), Some(Scratch::Gpu(scratch))) => {
                    gpu.run(program, reduce.for_items(packs), Some(scratch))?
                }
                (Backend::Cpu(cpu), None) => cpu.run(program, stream.0, &mut [], &mut self.results),
                (Backend::Gpu(gpu), None) => gpu.run(program, stream.for_items(packs), None)?,
                _ => unreachable!("a partitioning's scratch is made for its context"),
            }
        };
        self.tally.launched(1, bytes_moved);
        Ok(())
    }
}
