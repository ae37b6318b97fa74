//! The partitioning of elementwise launches.

use super::{Blocks, LaunchShape};
use crate::{Real, Result};

/// How elementwise work is divided among threads.
///
/// A thread works on a *pack* at a time: 16 bytes, so two `f64` or four `f32`. On the CPU the
/// blocks are contiguous ranges, and each core takes a run of them. The choice never changes a
/// result.
///
/// ```
/// use warpvec::StreamPartitioning;
///
/// let direct = StreamPartitioning::one_pack_per_thread(256)?;
/// assert_eq!(direct.for_len::<f64>(1 << 20).grid_size, 2048);
/// let bounded = StreamPartitioning::grid_stride(256, 80)?;
/// assert_eq!(bounded.for_len::<f64>(1 << 20).grid_size, 80);
/// # Ok::<(), warpvec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamPartitioning(pub(crate) Blocks);

impl StreamPartitioning {
    /// As many blocks as give each thread one pack. `block_size` is a multiple of 32, up to 1024.
    ///
    /// A fused program on a long vector takes half as many blocks, and decodes each instruction
    /// once for two packs.
    pub fn one_pack_per_thread(block_size: u32) -> Result<Self> {
        Self::grid_stride(block_size, Blocks::UNBOUNDED)
    }

    /// At most `max_blocks` blocks, whose threads stride over the vector.
    pub fn grid_stride(block_size: u32, max_blocks: u32) -> Result<Self> {
        Blocks::new(block_size, max_blocks, Blocks::UNBOUNDED, "a grid has fewer than 2^31 blocks")
            .map(Self)
    }

    /// The threads in a block.
    pub fn block_size(&self) -> u32 {
        self.0.size
    }

    /// The bound on the grid, or `None` for one pack per thread.
    pub fn max_blocks(&self) -> Option<u32> {
        (self.0.most != Blocks::UNBOUNDED).then_some(self.0.most)
    }

    /// The launch for a vector of `len` elements.
    pub fn for_len<T: Real>(&self, len: usize) -> LaunchShape {
        self.for_items(len.div_ceil(T::LANES))
    }

    /// The launch for `items` pieces of work, of which a thread takes one at a time.
    #[inline]
    pub fn for_items(&self, items: usize) -> LaunchShape {
        self.0.shape(items, 0)
    }
}
