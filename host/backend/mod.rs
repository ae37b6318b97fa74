//! What runs programs.

mod cache;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod reduce_partitioning;

use cpu::Cpu;
use cuda::{Gpu, Stream};
pub use reduce_partitioning::ReducePartitioning;
pub(crate) use reduce_partitioning::Scratch;
use warpvec_kernels::interpreted::MAX_REDUCTIONS;

use crate::Result;
use crate::program::{Program, StreamPartitioning};
use crate::real::Extent;

/// Gives a back end the address of a temporary vector, which lasts until its program has run.
pub(crate) type Borrow<'a> = &'a mut dyn FnMut(Extent) -> Result<u64>;

/// What running a program took.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub launches: usize,
    pub bytes_moved: usize,
}

pub(crate) enum Device {
    Cpu(Cpu),
    Gpu(Box<Gpu>),
}

/// A device, and how work is divided on it.
pub(crate) struct Backend {
    pub device: Device,
    pub stream_partitioning: StreamPartitioning,
    pub reduce_partitioning: ReducePartitioning,
    /// The results of the reductions of the call in progress.
    pub results: Vec<f64>,
}

impl Backend {
    pub fn new(context_id: u64, stream: Option<&Stream>) -> Result<Self> {
        let (device, stream_blocks, reduce_blocks) = match stream {
            None => (Device::Cpu(Cpu::new()), cpu::STREAM_BLOCKS, cpu::REDUCE_BLOCKS),
            Some(stream) => {
                let gpu = Box::new(Gpu::new(stream.clone())?);
                (Device::Gpu(gpu), cuda::STREAM_BLOCKS, cuda::reduce_blocks(&stream.device))
            }
        };
        Ok(Self {
            device,
            stream_partitioning: StreamPartitioning(stream_blocks),
            reduce_partitioning: ReducePartitioning::allocate(reduce_blocks, context_id, stream)?,
            results: Vec::new(),
        })
    }

    pub fn gpu(&mut self) -> Option<&mut Gpu> {
        match &mut self.device {
            Device::Cpu(_) => None,
            Device::Gpu(gpu) => Some(gpu),
        }
    }

    pub fn stream(&self) -> Option<&Stream> {
        match &self.device {
            Device::Cpu(_) => None,
            Device::Gpu(gpu) => Some(&gpu.stream),
        }
    }

    /// The most reductions in one program.
    pub fn max_reductions(&self) -> usize {
        let block_size = self.reduce_partitioning.block_size();
        self.stream()
            .map_or(MAX_REDUCTIONS, |stream| cuda::max_reductions(&stream.device, block_size))
    }

    /// Starts a call that will make up to `count` reductions.
    pub fn begin_reductions(&mut self, count: usize, extent: Extent) -> Result<()> {
        match &mut *self.reduce_partitioning.scratch() {
            Scratch::Cpu(_) => Ok(()),
            Scratch::Gpu(scratch) => {
                scratch.begin(count, self.reduce_partitioning.for_items(extent.packs()).grid_size)
            }
        }
    }

    /// Waits until `results` has those of the call's reductions, which have all been launched.
    pub fn collect_reductions(&mut self) -> Result<()> {
        match &*self.reduce_partitioning.scratch() {
            Scratch::Cpu(_) => Ok(()),
            Scratch::Gpu(scratch) => scratch.collect(&mut self.results),
        }
    }

    /// Starts `program`. If that fails on a device that still works, nothing has been stored.
    ///
    /// # Safety
    /// The program's vectors must be valid and suit its patterns, and the caller must have the
    /// right to read its loads and write its stores.
    pub unsafe fn run(&mut self, program: &mut Program, borrow: Borrow) -> Result<Work> {
        let (stream, reduce) = (self.stream_partitioning.0, self.reduce_partitioning.blocks);
        let mut scratch =
            (!program.shape.reductions.is_empty()).then(|| self.reduce_partitioning.scratch());
        let (partials, scratch) = match scratch.as_deref_mut() {
            Some(Scratch::Cpu(partials)) => (&partials[..], None),
            Some(Scratch::Gpu(scratch)) => (&[][..], Some(&mut **scratch)),
            None => (&[][..], None),
        };
        program.bindings.temporaries.clear();
        // SAFETY: the caller's duty.
        unsafe {
            match &mut self.device {
                Device::Cpu(cpu) => cpu.run(
                    program,
                    cpu::Partitioning { stream, reduce, partials },
                    borrow,
                    &mut self.results,
                ),
                Device::Gpu(gpu) => {
                    gpu.run(program, cuda::Partitioning { stream, reduce, scratch }, borrow)
                }
            }
        }
    }
}
