//! The loops that read by a pattern. Each fills the elements `range` of its result, at `output`.

use std::ops::Range;

use warpvec_kernels::Element;
use warpvec_kernels::pattern::{Axis, Edge, position, row_product};

use crate::program::GridShift;

/// # Safety
/// `output` must have room for `len` elements that nothing else uses during `'a`.
unsafe fn elements<'a, T>(output: u64, len: usize) -> &'a mut [T] {
    // SAFETY: the caller's duty; and any bits are a float.
    unsafe { std::slice::from_raw_parts_mut(output as *mut T, len) }
}

/// # Safety
/// `vector` must hold a `T` at `index`.
#[inline(always)]
unsafe fn read<T>(vector: u64, index: usize) -> T {
    // SAFETY: the caller's duty.
    unsafe { (vector as *const T).add(index).read() }
}

/// Each element's coordinate along `axis`, or else its index.
///
/// # Safety
/// As for [`elements`].
pub(super) unsafe fn positions<T: Element>(range: Range<usize>, output: u64, axis: Option<Axis>) {
    // SAFETY: the caller's duty.
    let mut rest = unsafe { elements::<T>(output, range.len()) };
    let (stride, size) =
        axis.map_or((1, usize::MAX), |axis| (axis.stride.get() as usize, axis.size.get() as usize));
    let (mut at, mut within) = (range.start / stride % size, range.start % stride);
    // Stretch by stretch, each of which counts up or stays the same, so as not to divide for each cell.
    while !rest.is_empty() {
        let len = rest.len().min(if stride == 1 { size - at } else { stride - within });
        let stretch = rest.split_off_mut(..len).expect("the length is bounded");
        if stride == 1 {
            stretch.iter_mut().zip(at as u64..).for_each(|(element, at)| *element = position(at));
        } else {
            stretch.fill(position(at as u64));
        }
        (at, within) = (if stride == 1 || at + 1 == size { 0 } else { at + 1 }, 0);
    }
}

/// # Safety
/// As for [`elements`]; and `range` must be inside `indices`, and each of those inside `x`.
pub(super) unsafe fn gather<T: Element>(range: Range<usize>, output: u64, [indices, x]: [u64; 2]) {
    // SAFETY: the caller's duty.
    unsafe {
        for (element, index) in elements::<T>(output, range.len()).iter_mut().zip(range) {
            *element = read(x, read::<u32>(indices, index) as usize);
        }
    }
}

/// # Safety
/// As for [`elements`]; and the first three inputs must be a matrix in compressed rows that has
/// `rows`, and no more columns than `x` has elements.
#[inline(always)]
pub(super) unsafe fn multiply<T: Element>(
    rows: Range<usize>,
    output: u64,
    [starts, columns, values, x]: [u64; 4],
) {
    // SAFETY: the caller's duty.
    unsafe {
        for (element, row) in elements::<T>(output, rows.len()).iter_mut().zip(rows) {
            *element = row_product(
                read(starts, row)..read(starts, row + 1),
                |entry| (read(columns, entry as usize), read(values, entry as usize)),
                |column| read(x, column as usize),
            );
        }
    }
}

/// The cells that a tile's shift reads, as a window on a vector or on a ring.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub address: u64,
    pub len: usize,
    /// Where in it the tile's own first cell is.
    pub first: usize,
}

impl Window {
    /// Where the element `distance` after the tile's first cell is. A ring wraps round at its ends,
    /// and so does a periodic grid.
    #[inline]
    fn place(self, distance: isize) -> usize {
        match self.first.wrapping_add_signed(distance) {
            inside if inside < self.len => inside,
            outside => (outside as isize).rem_euclid(self.len as isize) as usize,
        }
    }
}

/// The address of the shifted elements: in the source if they lie side by side there, and else at
/// `output`, where they are then copied.
///
/// # Safety
/// As for [`elements`]; and `range` must be on the grid, and the window must be readable, and hold
/// all the cells that `range` reads.
pub(super) unsafe fn shift<T: Element>(
    range: Range<usize>,
    output: u64,
    (on_grid, outside): (GridShift, f64),
    source: Window,
) -> u64 {
    let shift = on_grid.along_axis();
    let (stride, size) = (shift.axis.stride.get() as usize, shift.axis.size.get() as usize);
    let (period, distance, steps) =
        (stride * size, shift.by as isize * stride as isize, shift.by.unsigned_abs() as usize);
    // In each period, the cells whose neighbours are past the end. Past that of the outermost
    // periodic axis, the window has them where any other cell's would be.
    let has_edge = !(shift.edge == Edge::Wrap && on_grid.is_outermost());
    let edge = if shift.by < 0 { 0..steps * stride } else { (size - steps) * stride..period };
    let (into_period, len) = (range.start % period, range.len());
    let mut edges = (0..)
        .map(|count| count * period)
        .take_while(|&start| has_edge && start + edge.start < into_period + len)
        .filter(|start| start + edge.end > into_period)
        .peekable();

    let address = |place: usize| source.address + (place * size_of::<T>()) as u64;
    let first = source.place(distance);
    if edges.peek().is_none() && first + len <= source.len {
        return address(first);
    }
    // SAFETY: the caller's duty. Every read is inside the window.
    unsafe {
        let result = elements::<T>(output, len);
        let mut done = 0;
        while done < len {
            let place = source.place(distance + done as isize);
            let count = (len - done).min(source.len - place);
            result
                .as_mut_ptr()
                .add(done)
                .copy_from_nonoverlapping(address(place) as *const T, count);
            done += count;
        }
        // The distance to the neighbour of a cell so far into a period. The last is remembered,
        // since in most stencils an edge has one layer.
        let mut layer = (0..0, None);
        for start in edges {
            for cell in
                (start + edge.start).max(into_period)..(start + edge.end).min(into_period + len)
            {
                let (own, cell) = (cell - start, cell - into_period);
                if !layer.0.contains(&own) {
                    let first = own - own % stride;
                    layer = (
                        first..first + stride,
                        shift.source(own as u32).map(|at| at as isize - own as isize),
                    );
                }
                result[cell] = layer.1.map_or(T::narrow(outside), |jump| {
                    read(source.address, source.place(cell as isize + jump))
                });
            }
        }
    }
    output
}
