//! Making, cloning and resizing vectors.

use crate::context::Allocation;
use crate::real::{Extent, Precision};
use crate::{Context, MemoryKind, NVector, NVectorRef, Real, Result};

impl<T: Real> NVector<T> {
    /// `len` zeros, in device memory. SUNDIALS: `N_VNew_*`.
    pub fn zeros(context: &Context, len: usize) -> Result<Self> {
        Self::zeros_in(context, len, MemoryKind::Device)
    }

    /// `len` zeros, in memory of the given kind.
    pub fn zeros_in(context: &Context, len: usize, kind: MemoryKind) -> Result<Self> {
        Self::made_by(context, len, kind, |vector| vector.fill(T::zero()))
    }

    /// A copy of `values`, in device memory.
    pub fn from_slice(context: &Context, values: &[T]) -> Result<Self> {
        Self::from_slice_in(context, values, MemoryKind::Device)
    }

    /// A copy of `values`, in memory of the given kind.
    pub fn from_slice_in(context: &Context, values: &[T], kind: MemoryKind) -> Result<Self> {
        Self::made_by(context, values.len(), kind, |vector| vector.copy_from_slice(values))
    }

    /// Changes the length. The first elements keep their values and new ones are zero. The vector
    /// moves to new memory of the same kind; on an error it is as it was.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        if len != self.len() {
            let kept = len.min(self.len());
            *self = Self::made_by(self.context(), len, self.memory_kind(), |resized| {
                let (mut old, mut new) = resized.split_at_mut(kept)?;
                old.copy_from(&self.slice(..kept)?)?;
                new.fill(T::zero())
            })?;
        }
        Ok(())
    }

    /// Exchanges two vectors' memory, and with it their lengths, kinds and contexts. Nothing is copied.
    pub fn swap(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
    }

    /// A new vector, all of which `write` must overwrite.
    pub(super) fn made_by(
        context: &Context,
        len: usize,
        kind: MemoryKind,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let extent = Extent { len, precision: Precision::of::<T>() };
        let mut vector = Self::owning(Allocation::new(context, extent, kind)?);
        write(&mut vector)?;
        Ok(vector)
    }
}

impl<T: Real> NVectorRef<T> {
    /// A new vector with the same elements, in the same kind of memory.
    pub fn try_clone(&self) -> Result<NVector<T>> {
        self.try_clone_in(self.memory_kind())
    }

    /// A new vector with the same elements, in memory of the given kind.
    pub fn try_clone_in(&self, kind: MemoryKind) -> Result<NVector<T>> {
        NVector::made_by(self.context(), self.len(), kind, |clone| clone.copy_from(self))
    }
}

/// # Panics
/// Where [`NVectorRef::try_clone`] returns an error: out of memory, or after a fault on the device.
impl<T: Real> Clone for NVector<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        match self.try_clone() {
            Ok(clone) => clone,
            Err(error) => panic!("cannot clone the vector: {error}"),
        }
    }
}
