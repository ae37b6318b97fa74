//! The owner, its views, and the borrowed type that all three dereference to.

use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, Range, RangeBounds};
use std::ptr::NonNull;
use std::sync::Arc;

use crate::context::{Allocation, Operand, Target};
use crate::{Context, Error, MemoryKind, Real, Result};

/// Elements of a vector, as `[T]` is to `Vec<T>`. Every operation is a method of this type.
///
/// An operation writes to `self`. Its operands must have one length and one context; if they do
/// not, it returns an error and changes nothing.
///
/// The second parameter only makes the type unsized, so that two of them cannot be swapped.
#[derive(Clone, Copy)]
pub struct NVectorRef<T: Real, Unsized: ?Sized = [()]> {
    /// Kept alive by the owner or view that holds this.
    allocation: NonNull<Allocation>,
    start: usize,
    len: usize,
    element: PhantomData<T>,
    _unsized: Unsized,
}

type Handle<T> = NVectorRef<T, [(); 0]>;

// SAFETY: it acts as a reference to an `Allocation`, which is `Sync`, and writes need `&mut`.
unsafe impl<T: Real, Unsized: ?Sized> Send for NVectorRef<T, Unsized> {}
// SAFETY: as above.
unsafe impl<T: Real, Unsized: ?Sized> Sync for NVectorRef<T, Unsized> {}

/// A vector of `f32` or `f64` on a [`Context`]. Its operations are those of [`NVectorRef`].
pub struct NVector<T: Real = f64> {
    handle: Handle<T>,
    _allocation: Arc<Allocation>,
}

/// Part of a vector, to read. Its operations are those of [`NVectorRef`].
#[derive(Clone, Copy)]
pub struct NVectorView<'a, T: Real = f64> {
    handle: Handle<T>,
    borrow: PhantomData<&'a [T]>,
}

/// Part of a vector, to read and write. Its operations are those of [`NVectorRef`].
pub struct NVectorViewMut<'a, T: Real = f64> {
    handle: Handle<T>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T: Real> NVector<T> {
    pub(super) fn owning(allocation: Allocation) -> Self {
        let allocation = Arc::new(allocation);
        let handle = Handle {
            allocation: NonNull::from(&*allocation),
            start: 0,
            len: allocation.extent.len,
            element: PhantomData,
            _unsized: [],
        };
        Self { handle, _allocation: allocation }
    }
}

impl<T: Real> NVectorRef<T> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that the vector belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        self.operand().context()
    }

    /// The kind of memory that holds the vector.
    #[inline]
    pub fn memory_kind(&self) -> MemoryKind {
        self.operand().allocation().kind
    }

    /// A view of the elements in `range`, which may start anywhere.
    ///
    /// Views of one vector may overlap, so shifted ones make a stencil:
    /// ```
    /// # use warpvec::{Context, NVector};
    /// # let ctx = Context::new()?;
    /// let u = NVector::from_slice(&ctx, &[1.0, 4.0, 9.0, 16.0])?;
    /// let mut slope = NVector::zeros(&ctx, 3)?;
    /// slope.linear_sum(1.0, &u.slice(1..)?, -1.0, &u.slice(..3)?)?;
    /// assert_eq!(slope.to_vec()?, [3.0, 5.0, 7.0]);
    /// # Ok::<(), warpvec::Error>(())
    /// ```
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<NVectorView<'_, T>> {
        Ok(NVectorView { handle: self.part(self.checked_range(range)?), borrow: PhantomData })
    }

    /// A writable view of the elements in `range`.
    #[inline]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<NVectorViewMut<'_, T>> {
        Ok(self.part_mut(self.checked_range(range)?))
    }

    /// A view of all the elements.
    pub fn view(&self) -> NVectorView<'_, T> {
        NVectorView { handle: self.part(0..self.len), borrow: PhantomData }
    }

    /// A writable view of all the elements.
    pub fn view_mut(&mut self) -> NVectorViewMut<'_, T> {
        self.part_mut(0..self.len)
    }

    /// Views of the elements before `middle`, and of the rest.
    pub fn split_at(&self, middle: usize) -> Result<(NVectorView<'_, T>, NVectorView<'_, T>)> {
        Ok((self.slice(..middle)?, self.slice(middle..)?))
    }

    /// Writable views of the elements before `middle`, and of the rest.
    pub fn split_at_mut(
        &mut self,
        middle: usize,
    ) -> Result<(NVectorViewMut<'_, T>, NVectorViewMut<'_, T>)> {
        Ok((self.part_mut(self.checked_range(..middle)?), self.part_mut(middle..self.len)))
    }

    /// Views of `N` equal parts: the species of a state that is stored one species after another.
    /// Arithmetic on them fuses with a solver's on the whole state.
    ///
    /// ```
    /// # use warpvec::{Context, NVector};
    /// # let ctx = Context::new()?;
    /// let y = NVector::from_slice(&ctx, &[1.0, 2.0, 10.0, 20.0])?;
    /// let mut dy = NVector::zeros(&ctx, 4)?;
    /// let ([u, v], [mut du, mut dv]) = (y.species()?, dy.species_mut()?);
    /// du.assign(u * v)?;
    /// dv.assign(-u)?;
    /// assert_eq!(dy.to_vec()?, [10.0, 40.0, -1.0, -2.0]);
    /// # Ok::<(), warpvec::Error>(())
    /// ```
    pub fn species<const N: usize>(&self) -> Result<[NVectorView<'_, T>; N]> {
        Ok(self
            .equal_parts()?
            .map(|range| NVectorView { handle: self.part(range), borrow: PhantomData }))
    }

    /// Writable views of `N` equal parts; see [`Self::species`].
    pub fn species_mut<const N: usize>(&mut self) -> Result<[NVectorViewMut<'_, T>; N]> {
        Ok(self.equal_parts()?.map(|range| self.part_mut(range)))
    }

    fn equal_parts<const N: usize>(&self) -> Result<[Range<usize>; N]> {
        let each = self.len.checked_div(N).filter(|each| each * N == self.len);
        let each = each.ok_or(Error::UnevenSpecies { len: self.len, count: N })?;
        Ok(std::array::from_fn(|index| index * each..(index + 1) * each))
    }

    /// A writable view that the borrow checker does not see, so that one vector can be both an
    /// operation's output and any of its inputs, as in C. Every operation is right under such
    /// aliasing, and lists are taken in ascending order.
    ///
    /// # Safety
    /// 1. The vector must outlive the view, and not be resized meanwhile.
    /// 2. While a call writes through the view, no other thread and no guard may use its elements.
    /// 3. An output and another operand of one call must be the same elements, or disjoint.
    #[inline]
    pub unsafe fn alias<'a>(&self) -> NVectorViewMut<'a, T> {
        self.part_mut(0..self.len)
    }

    #[inline]
    pub(crate) fn operand(&self) -> Operand<'_> {
        // SAFETY: whatever holds `self` owns or borrows the allocation, and has checked the range.
        // Writing takes a `&mut`, or an alias whose maker has the same duty.
        unsafe { Operand::new(self.allocation.as_ref(), self.start, self.len) }
    }

    #[inline]
    pub(crate) fn target(&mut self) -> Target<'_> {
        // SAFETY: the borrow is exclusive, or is an alias whose maker has the same duties.
        unsafe { Target::new(self.operand()) }
    }

    #[inline]
    pub(super) fn checked_range(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        // No vector is as long as `usize::MAX`, so saturating keeps a bad range bad.
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start <= end && end <= self.len {
            Ok(start..end)
        } else {
            Err(Error::BadRange { start, end, len: self.len })
        }
    }

    #[inline]
    fn part(&self, range: Range<usize>) -> Handle<T> {
        Handle {
            allocation: self.allocation,
            start: self.start + range.start,
            len: range.len(),
            element: PhantomData,
            _unsized: [],
        }
    }

    /// The caller's signature must give the view its lifetime and its exclusiveness.
    #[inline]
    fn part_mut<'a>(&self, range: Range<usize>) -> NVectorViewMut<'a, T> {
        NVectorViewMut { handle: self.part(range), borrow: PhantomData }
    }
}

impl<'a, T: Real> NVectorView<'a, T> {
    #[inline]
    pub(super) fn into_operand(self) -> Operand<'a> {
        let Handle { allocation, start, len, .. } = self.handle;
        // SAFETY: the view borrows those elements for `'a`.
        unsafe { Operand::new(allocation.as_ref(), start, len) }
    }
}

/// The rows of an [`NVectorArray`](crate::NVectorArray), as views.
pub struct Rows<View> {
    whole: View,
    indices: Range<usize>,
    len: usize,
    pitch: usize,
}

impl<View> Rows<View> {
    pub(super) fn new<T: Real>(whole: View, count: usize, len: usize, pitch: usize) -> Self
    where
        View: AsRef<NVectorRef<T>>,
    {
        assert!(
            len <= pitch && count * pitch <= whole.as_ref().len(),
            "rows must be disjoint and in bounds"
        );
        Self { whole, indices: 0..count, len, pitch }
    }
}

macro_rules! rows_of {
    ($($View:ident),*) => {$(
        impl<'a, T: Real> Iterator for Rows<$View<'a, T>> {
            type Item = $View<'a, T>;

            fn next(&mut self) -> Option<Self::Item> {
                let start = self.indices.next()? * self.pitch;
                Some($View { handle: self.whole.part(start..start + self.len), borrow: PhantomData })
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.indices.size_hint()
            }
        }

        impl<T: Real> ExactSizeIterator for Rows<$View<'_, T>> {}
    )*};
}

rows_of!(NVectorView, NVectorViewMut);

macro_rules! readable {
    ($($Type:ty),*) => {$(
        impl<T: Real> Deref for $Type {
            type Target = NVectorRef<T>;

            #[inline]
            fn deref(&self) -> &NVectorRef<T> {
                &self.handle
            }
        }

        impl<T: Real> AsRef<NVectorRef<T>> for $Type {
            #[inline]
            fn as_ref(&self) -> &NVectorRef<T> {
                self
            }
        }
    )*};
}

macro_rules! writable {
    ($($Type:ty),*) => {$(
        impl<T: Real> DerefMut for $Type {
            #[inline]
            fn deref_mut(&mut self) -> &mut NVectorRef<T> {
                &mut self.handle
            }
        }

        impl<T: Real> AsMut<NVectorRef<T>> for $Type {
            #[inline]
            fn as_mut(&mut self) -> &mut NVectorRef<T> {
                self
            }
        }
    )*};
}

readable!(NVector<T>, NVectorView<'_, T>, NVectorViewMut<'_, T>);
writable!(NVector<T>, NVectorViewMut<'_, T>);

impl<T: Real> AsRef<Self> for NVectorRef<T> {
    #[inline]
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T: Real> AsMut<Self> for NVectorRef<T> {
    #[inline]
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}
