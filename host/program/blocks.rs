//! How a launch is divided into blocks of threads.

use crate::{Error, Result};

/// The dimensions of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchShape {
    /// The number of blocks.
    pub grid_size: u32,
    /// The threads in each block.
    pub block_size: u32,
    /// The shared memory of each block, not counting the slots that a fused program adds.
    pub shared_bytes: u32,
}

/// A block size and a bound on the grid: what both partitionings come down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blocks {
    pub size: u32,
    /// Blocks shrink as far as this, to spread a short vector over the whole grid.
    pub least_size: u32,
    pub most: u32,
}

impl Blocks {
    /// The largest grid that CUDA allows.
    pub(crate) const UNBOUNDED: u32 = i32::MAX as u32;

    pub(crate) const fn fixed(size: u32, most: u32) -> Self {
        Self { size, least_size: size, most }
    }

    pub(crate) fn new(size: u32, most: u32, limit: u32, too_many: &'static str) -> Result<Self> {
        let reason = if !(32..=1024).contains(&size) || !size.is_multiple_of(32) {
            "the block size must be a multiple of 32, from 32 to 1024"
        } else if most == 0 {
            "there must be at least one block"
        } else if most > limit {
            too_many
        } else {
            return Ok(Self::fixed(size, most));
        };
        Err(Error::BadPartitioning { block_size: size, blocks: most, reason })
    }

    /// The launch for `items` pieces of work: a thread for each, if the bound allows.
    #[inline]
    pub(crate) fn shape(self, items: usize, shared_bytes: u32) -> LaunchShape {
        let mut block_size = self.size;
        while block_size > self.least_size && items <= (block_size / 2 * self.most) as usize {
            block_size /= 2;
        }
        let grid_size = items.div_ceil(block_size as usize).clamp(1, self.most as usize) as u32;
        LaunchShape { grid_size, block_size, shared_bytes }
    }
}
