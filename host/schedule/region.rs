//! How the schedule names memory.

use std::ops::Range;

use crate::real::Extent;

/// The identity of a vector's memory, which lasts while the address may change.
pub(crate) type BufferId = u32;

/// Consecutive elements of one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub buffer: BufferId,
    pub start: usize,
    pub extent: Extent,
}

impl Region {
    #[inline]
    pub fn len(self) -> usize {
        self.extent.len
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.len()
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.buffer == other.buffer
            && self.start < other.range().end
            && other.start < self.range().end
    }

    #[inline]
    pub fn is_within(self, other: Self) -> bool {
        self.buffer == other.buffer
            && other.start <= self.start
            && self.range().end <= other.range().end
    }

    /// The elements `range` of the same buffer.
    #[inline]
    pub fn at(self, range: Range<usize>) -> Self {
        Self { start: range.start, extent: Extent { len: range.len(), ..self.extent }, ..self }
    }

    /// Part number `index`, when it is divided into parts of `len`.
    #[inline]
    pub fn part(self, index: usize, len: usize) -> Self {
        self.at(self.start + index * len..self.start + (index + 1) * len)
    }

    /// Whether it is one of the parts that `whole` has, when divided into parts of this length.
    pub fn is_part_of(self, whole: Self) -> bool {
        self.is_within(whole)
            && whole.len().is_multiple_of(self.len())
            && (self.start - whole.start).is_multiple_of(self.len())
    }
}

/// What the schedule asks of the buffers' keeper.
pub(crate) trait Memory {
    fn address(&self, region: Region) -> u64;

    /// The buffer's length.
    fn len(&self, buffer: BufferId) -> usize;

    /// Gives the buffer other memory, with arbitrary contents, if it may move and some can be
    /// spared. Returns the buffer that now has its old memory.
    fn move_out(&mut self, buffer: BufferId) -> Option<BufferId>;

    /// Gives each of two buffers the other's memory.
    fn exchange(&mut self, first: BufferId, second: BufferId);
}
