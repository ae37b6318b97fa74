//! The partitioning of reductions, with their scratch memory.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::{Mutex, MutexGuard};
use warpvec_kernels::arguments::BLOCK_REDUCE_BYTES;
use warpvec_kernels::interpreted::MAX_REDUCTIONS;

use super::cuda::{GpuScratch, Stream};
use crate::program::{Blocks, LaunchShape};
use crate::{Real, Result};

/// The memory in which blocks leave their partial results.
#[derive(Debug)]
pub(crate) enum Scratch {
    /// The bits of `f64`s, which several threads write.
    Cpu(Box<[AtomicU64]>),
    Gpu(Box<GpuScratch>),
}

/// How a reduction is divided among threads, and the scratch memory where the parts meet.
///
/// Threads stride over the vector a pack at a time, each block reduces to one `f64`, and those
/// are combined in a fixed order. So a reduction's bits depend on the partitioning, and not on
/// the run. On the CPU the blocks are contiguous ranges, and the scratch is ordinary memory.
///
/// The scratch is allocated once, by [`Self::new`]; clones share it.
///
/// ```
/// use warpvec::{Context, ReducePartitioning};
///
/// let ctx = Context::new()?;
/// let partitioning = ReducePartitioning::new(&ctx, 128, 64)?;
/// assert_eq!(partitioning.for_len::<f64>(1000).grid_size, 4);
/// assert_eq!(partitioning.for_len::<f64>(1 << 20).grid_size, 64);
/// ctx.set_reduce_partitioning(partitioning)?;
/// # Ok::<(), warpvec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReducePartitioning {
    pub(crate) blocks: Blocks,
    /// The context that the scratch is ordered with.
    pub(crate) context_id: u64,
    scratch: Arc<Mutex<Scratch>>,
}

impl ReducePartitioning {
    pub(crate) fn allocate(
        blocks: Blocks,
        context_id: u64,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let len = blocks.most as usize * MAX_REDUCTIONS;
        let scratch = match stream {
            Some(stream) => Scratch::Gpu(Box::new(GpuScratch::new(stream, len)?)),
            None => Scratch::Cpu((0..len).map(|_| AtomicU64::new(0)).collect()),
        };
        Ok(Self { blocks, context_id, scratch: Arc::new(Mutex::new(scratch)) })
    }

    /// The threads in a block. A GPU's default partitioning gives short vectors smaller blocks.
    pub fn block_size(&self) -> u32 {
        self.blocks.size
    }

    /// The bound on the grid.
    pub fn max_blocks(&self) -> u32 {
        self.blocks.most
    }

    /// The launch for a vector of `len` elements.
    pub fn for_len<T: Real>(&self, len: usize) -> LaunchShape {
        self.for_items(len.div_ceil(T::LANES))
    }

    /// The launch for `items` pieces of work, of which a thread takes one at a time.
    #[inline]
    pub fn for_items(&self, items: usize) -> LaunchShape {
        self.blocks.shape(items, BLOCK_REDUCE_BYTES)
    }

    /// The size of the device scratch, and of its copy on the host: an `f64` for each block and
    /// each of the 16 reductions that one launch can hold.
    pub fn scratch_bytes(&self) -> usize {
        self.blocks.most as usize * MAX_REDUCTIONS * size_of::<f64>()
    }

    /// The device scratch. Any reduction with this partitioning may overwrite it.
    pub fn device_scratch(&self) -> *mut f64 {
        match &mut *self.scratch() {
            Scratch::Cpu(partials) => partials.as_mut_ptr().cast(),
            Scratch::Gpu(scratch) => scratch.device_partials(),
        }
    }

    /// The pinned host scratch that [`Self::copy_scratch_to_host`] fills.
    pub fn host_scratch(&self) -> *const f64 {
        match &*self.scratch() {
            Scratch::Cpu(partials) => partials.as_ptr().cast(),
            Scratch::Gpu(scratch) => scratch.host_partials(),
        }
    }

    /// Waits for the launches made so far, copies the device scratch to the host scratch, and
    /// returns its contents.
    pub fn copy_scratch_to_host(&self) -> Result<Vec<f64>> {
        match &mut *self.scratch() {
            Scratch::Cpu(partials) => {
                Ok(partials.iter_mut().map(|bits| f64::from_bits(*bits.get_mut())).collect())
            }
            Scratch::Gpu(scratch) => scratch.download_partials().map(<[f64]>::to_vec),
        }
    }

    pub(crate) fn scratch(&self) -> MutexGuard<'_, Scratch> {
        self.scratch.lock()
    }
}
