//! The ways to read a vector other than element by element: shifted on a grid, gathered, or through
//! a sparse matrix. A `read` argument gives the element of the vector at an index.

use core::num::NonZeroU32;

use crate::Element;

/// One axis of a grid that is stored with its last axis contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Axis {
    /// The elements from one cell to the next along the axis.
    pub stride: NonZeroU32,
    /// The cells along the axis.
    pub size: NonZeroU32,
}

impl Axis {
    /// How far along the axis the cell at `index` is.
    #[inline(always)]
    pub fn coordinate(self, index: u32) -> u32 {
        index / self.stride % self.size
    }
}

/// What lies past the end of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Edge {
    /// The other end.
    Wrap,
    /// The cells before the end, in reverse.
    Mirror,
    /// One value.
    Fixed,
}

/// Reads each cell's neighbour along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Shift {
    /// The axis, of a grid with fewer than 2^31 cells.
    pub axis: Axis,
    /// The cells from a cell to its neighbour; at most the axis' size, either way.
    pub by: i32,
    /// What a neighbour past the end is.
    pub edge: Edge,
}

impl Shift {
    /// Whether the neighbour of the cell at `coordinate` is on the axis.
    #[inline(always)]
    pub fn stays_inside(self, coordinate: u32) -> bool {
        coordinate.wrapping_add_signed(self.by) < self.axis.size.get()
    }

    /// The index of the element that the cell at `index` reads, or `None` past a fixed edge.
    #[inline(always)]
    pub fn source(self, index: u32) -> Option<u32> {
        let (from, size) = (self.axis.coordinate(index), self.axis.size.get());
        let (moved, is_inside) = (from.wrapping_add_signed(self.by), self.stays_inside(from));
        let past_the_end = match (self.edge, self.by < 0) {
            (Edge::Mirror, true) => !moved,
            (Edge::Mirror, false) => (2 * size - 1).wrapping_sub(moved),
            (_, true) => moved.wrapping_add(size),
            (_, false) => moved.wrapping_sub(size),
        };
        let steps = if is_inside { moved } else { past_the_end }.wrapping_sub(from);
        let source = index.wrapping_add(steps.wrapping_mul(self.axis.stride.get()));
        (is_inside | (self.edge != Edge::Fixed)).then_some(source)
    }
}

/// An element's index, or its coordinate, as a number.
#[inline(always)]
pub fn position<T: Element>(index: u64) -> T {
    T::narrow(index as f64)
}

/// One row of a sparse matrix times a vector, summed from left to right. `entry` gives the column
/// and the value of each entry in `entries`.
#[inline(always)]
pub fn row_product<T: Element>(
    entries: core::ops::Range<u32>,
    entry: impl Fn(u32) -> (u32, T),
    read: impl Fn(u32) -> T,
) -> T {
    // Several reads are under way before the first is used, since each can miss the cache.
    const BATCH: u32 = 4;
    let term = |position| {
        let (column, value) = entry(position);
        (value, read(column))
    };
    let add = |sum, (value, x): (T, T)| value.fused_mul_add(x, sum);
    let (mut sum, mut next) = (T::zero(), entries.start);
    while entries.end - next >= BATCH {
        sum =
            [term(next), term(next + 1), term(next + 2), term(next + 3)].into_iter().fold(sum, add);
        next += BATCH;
    }
    (next..entries.end).map(term).fold(sum, add)
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    fn sources(size: u32, by: i32, edge: Edge) -> Vec<Option<u32>> {
        let axis = Axis { stride: NonZeroU32::MIN, size: size.try_into().unwrap() };
        (0..size).map(|index| Shift { axis, by, edge }.source(index)).collect()
    }

    #[test]
    fn each_edge_has_its_own_neighbours() {
        assert_eq!(sources(4, -1, Edge::Wrap), [3, 0, 1, 2].map(Some));
        assert_eq!(sources(4, -2, Edge::Mirror), [1, 0, 0, 1].map(Some));
        assert_eq!(sources(4, 4, Edge::Mirror), [3, 2, 1, 0].map(Some));
        assert_eq!(sources(3, 2, Edge::Fixed), [Some(2), None, None]);
    }

    #[test]
    fn the_longest_axis_does_not_overflow() {
        let size = i32::MAX as u32;
        let axis = Axis { stride: NonZeroU32::MIN, size: size.try_into().unwrap() };
        let source = |by, edge, index| Shift { axis, by, edge }.source(index);
        assert_eq!(source(i32::MAX, Edge::Mirror, size - 1), Some(0));
        assert_eq!(source(-i32::MAX, Edge::Mirror, 0), Some(size - 1));
        assert_eq!(source(i32::MAX - 1, Edge::Wrap, size - 1), Some(size - 2));
    }
}
