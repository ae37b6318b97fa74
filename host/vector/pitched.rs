//! Many vectors of one length in one allocation.

use crate::{
    Context, Error, MemoryKind, NVector, NVectorRef, NVectorView, NVectorViewMut, Real, Result,
    Rows,
};

/// Rows start on a boundary of this many bytes, which is a cache line on the GPU.
const ROW_ALIGNMENT: usize = 128;

/// A pitched 2-D array whose rows are views. `&array` and `&mut array` serve as the lists of the
/// fused and [vector-array](crate::arrays) operations.
///
/// ```
/// # use warpvec::{Context, NVector, NVectorArray};
/// # let ctx = Context::new()?;
/// let mut basis = NVectorArray::zeros(&ctx, 2, 3)?;
/// basis.row_mut(0)?.fill(1.0)?;
/// basis.row_mut(1)?.copy_from_slice(&[1.0, 0.0, -1.0])?;
/// let mut dots = [0.0; 2];
/// NVector::from_slice(&ctx, &[5.0, 6.0, 7.0])?.dot_multi(&basis, &mut dots)?;
/// assert_eq!(dots, [18.0, -2.0]);
/// # Ok::<(), warpvec::Error>(())
/// ```
#[derive(Debug)]
pub struct NVectorArray<T: Real = f64> {
    elements: NVector<T>,
    row_count: usize,
    row_len: usize,
    pitch: usize,
}

impl<T: Real> NVectorArray<T> {
    /// `row_count` rows of `row_len` zeros, in device memory.
    pub fn zeros(context: &Context, row_count: usize, row_len: usize) -> Result<Self> {
        Self::zeros_in(context, row_count, row_len, MemoryKind::Device)
    }

    /// The same, in memory of the given kind.
    pub fn zeros_in(
        context: &Context,
        row_count: usize,
        row_len: usize,
        kind: MemoryKind,
    ) -> Result<Self> {
        let overflow = || Error::SizeOverflow {
            len: row_len.saturating_mul(row_count),
            element_bytes: size_of::<T>(),
        };
        let pitch = row_len
            .checked_next_multiple_of(ROW_ALIGNMENT / size_of::<T>())
            .ok_or_else(overflow)?;
        let elements =
            NVector::zeros_in(context, pitch.checked_mul(row_count).ok_or_else(overflow)?, kind)?;
        Ok(Self { elements, row_count, row_len, pitch })
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The elements in a row.
    pub fn row_len(&self) -> usize {
        self.row_len
    }

    /// The elements from the start of one row to the start of the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// One row.
    pub fn row(&self, index: usize) -> Result<NVectorView<'_, T>> {
        self.elements.slice(self.range_of(index)?)
    }

    /// One row, to write.
    pub fn row_mut(&mut self, index: usize) -> Result<NVectorViewMut<'_, T>> {
        let range = self.range_of(index)?;
        self.elements.slice_mut(range)
    }

    /// The rows, in order.
    pub fn rows(&self) -> Rows<NVectorView<'_, T>> {
        Rows::new(self.elements.view(), self.row_count, self.row_len, self.pitch)
    }

    /// The rows, in order, all writable at once.
    pub fn rows_mut(&mut self) -> Rows<NVectorViewMut<'_, T>> {
        Rows::new(self.elements.view_mut(), self.row_count, self.row_len, self.pitch)
    }

    /// All rows with their padding, for a kernel or a transfer that covers the whole array.
    pub fn as_flat(&self) -> &NVectorRef<T> {
        &self.elements
    }

    /// As [`Self::as_flat`], to write.
    pub fn as_flat_mut(&mut self) -> &mut NVectorRef<T> {
        &mut self.elements
    }

    fn range_of(&self, index: usize) -> Result<std::ops::Range<usize>> {
        if index >= self.row_count {
            return Err(Error::BadRange {
                start: index,
                end: index.saturating_add(1),
                len: self.row_count,
            });
        }
        Ok(index * self.pitch..index * self.pitch + self.row_len)
    }
}

impl<'a, T: Real> IntoIterator for &'a NVectorArray<T> {
    type Item = NVectorView<'a, T>;
    type IntoIter = Rows<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows()
    }
}

impl<'a, T: Real> IntoIterator for &'a mut NVectorArray<T> {
    type Item = NVectorViewMut<'a, T>;
    type IntoIter = Rows<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows_mut()
    }
}
