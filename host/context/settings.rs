//! A context's settings. None of them changes a result, apart from the reduce partitioning.

use super::{Context, Queueing};
use crate::backend::Device;
use crate::backend::cpu::{SharedTeam, ThreadTeam};
use crate::backend::cuda::Compiling;
use crate::program::Blocks;
use crate::schedule::Demand;
use crate::{Error, ReducePartitioning, Result, StreamPartitioning};

impl Context {
    /// Chooses when operations run. Launches the work that is queued.
    pub fn set_queueing(&self, queueing: Queueing) -> Result<()> {
        self.engine().checked(|engine| {
            engine.settle(Demand::EVERYTHING).map(|()| engine.queueing = queueing)
        })
    }

    /// Chooses when a GPU gives a program a kernel of its own. The CPU ignores it.
    pub fn set_compiling(&self, compiling: Compiling) {
        if let Some(gpu) = self.engine().backend.gpu() {
            gpu.compiling = compiling;
        }
    }

    /// Waits until the programs that are being compiled are ready, as a benchmark should before it
    /// starts its timer.
    pub fn wait_for_compiler(&self) {
        let jobs = self.engine().backend.gpu().map(|gpu| gpu.jobs());
        jobs.iter().flatten().for_each(|job| job.finish());
    }

    /// Bounds the memory that the queue keeps for vectors' old contents, to save stores. Without
    /// this, the bound is a quarter of the vectors' memory, or two vectors.
    pub fn set_spare_memory_limit(&self, bytes: usize) {
        self.engine().storage.spare_limit = bytes;
    }

    /// Bounds the memory that the context takes for vectors, mirrors, temporaries and its cache, as a
    /// smaller device would. Past it, calls return [`Error::OutOfMemory`].
    pub fn set_memory_limit(&self, bytes: usize) {
        self.engine().storage.pool.limit = bytes;
    }

    /// With `true`, every reduction waits for the stream, also one that was computed along with the
    /// one before. That is for programs which rely on it to wait for kernels of their own.
    pub fn set_reductions_wait(&self, reductions_wait: bool) {
        self.engine().reductions_wait = reductions_wait;
    }

    /// How elementwise launches are divided.
    pub fn stream_partitioning(&self) -> StreamPartitioning {
        self.engine().backend.stream_partitioning
    }

    /// Divides later elementwise launches as `partitioning` says.
    pub fn set_stream_partitioning(&self, partitioning: StreamPartitioning) {
        self.engine().backend.stream_partitioning = partitioning;
    }

    /// How reductions, and the work fused into them, are divided. It shares the context's scratch.
    pub fn reduce_partitioning(&self) -> ReducePartitioning {
        self.engine().backend.reduce_partitioning.clone()
    }

    /// Divides later reductions as `partitioning` says. It must have been made for this context.
    pub fn set_reduce_partitioning(&self, partitioning: ReducePartitioning) -> Result<()> {
        self.owns(partitioning.context_id)?;
        let mut engine = self.engine();
        self.0.short_path.set_reduce_blocks(partitioning.blocks);
        engine.lookahead.interrupt();
        engine.backend.reduce_partitioning = partitioning;
        Ok(())
    }

    /// The most threads that one CPU operation uses, the caller's included; 1 on a GPU.
    pub fn threads(&self) -> usize {
        match &self.engine().backend.device {
            Device::Cpu(cpu) => cpu.threads,
            Device::Gpu(_) => 1,
        }
    }

    /// Sets [`Self::threads`], from 1 to 1024. No result depends on it, and a GPU ignores it.
    pub fn set_threads(&self, threads: usize) -> Result<()> {
        if !(1..=1024).contains(&threads) {
            return Err(Error::BadSetting {
                name: "the thread count",
                value: threads.to_string(),
                expected: "1 to 1024",
            });
        }
        if let Device::Cpu(cpu) = &mut self.engine().backend.device {
            cpu.threads = threads;
        }
        Ok(())
    }

    /// Runs CPU work on your threads in place of the context's own, so that two thread pools do
    /// not compete for the cores. The team may not call back into this context. A GPU ignores it.
    pub fn set_thread_team(&self, team: impl ThreadTeam + 'static) {
        let mut team = SharedTeam::new(team);
        if let Device::Cpu(cpu) = &mut self.engine().backend.device {
            std::mem::swap(&mut cpu.team, &mut team);
        }
    }
}

impl ReducePartitioning {
    /// At most `max_blocks` blocks (up to 65,536) of `block_size` threads (a multiple of 32, up to
    /// 1024), with scratch for use on `context`.
    pub fn new(context: &Context, block_size: u32, max_blocks: u32) -> Result<Self> {
        let blocks =
            Blocks::new(block_size, max_blocks, 1 << 16, "a reduction has at most 65536 blocks")?;
        Self::allocate(blocks, context.id(), context.stream().ok())
    }
}
