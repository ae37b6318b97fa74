//! Copies between vectors, and between a vector and a host slice. For a range, use a view.

use std::ops::RangeBounds;

use warpvec_kernels::elementwise::Opcode;

use super::elementwise::plain;
use crate::context::map;
use crate::error::same_len;
use crate::{Access, Error, Location, MemoryKind, NVector, NVectorRef, Real, Result};

impl<T: Real> NVectorRef<T> {
    /// `self = x`. BLAS: `copy`. SUNDIALS: `N_VScale(1, x, z)`.
    ///
    /// Between pinned memory and another kind this is an asynchronous transfer: it returns at
    /// once, and either vector may be dropped while it runs.
    #[inline]
    pub fn copy_from(&mut self, x: &Self) -> Result<()> {
        let is_pinned = |vector: &Self| vector.memory_kind() == MemoryKind::Pinned;
        if is_pinned(self) != is_pinned(x) && self.context().is_gpu() && !self.is_empty() {
            return self.transfer_from(x);
        }
        map(plain(Opcode::Assign), self.target(), [x.operand()])
    }

    /// Copies the elements in `source` to those from `destination` on. The two may overlap.
    pub fn copy_within(
        &mut self,
        source: impl RangeBounds<usize>,
        destination: usize,
    ) -> Result<()> {
        let source = self.checked_range(source)?;
        let target = self.checked_range(destination..destination.saturating_add(source.len()))?;
        if source.end <= target.start {
            let (before, mut after) = self.split_at_mut(target.start)?;
            after.slice_mut(..source.len())?.copy_from(&before.slice(source)?)
        } else if target.end <= source.start {
            let (mut before, after) = self.split_at_mut(source.start)?;
            before.slice_mut(target)?.copy_from(&after.slice(..source.len())?)
        } else {
            let staged = self.slice(source)?.try_clone()?;
            self.slice_mut(target)?.copy_from(&staged)
        }
    }

    /// Copies `values` into the vector, and waits until they have been read.
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        same_len(self.len(), values.len())?;
        // SAFETY: the slice has the vector's length, and is only read.
        unsafe { self.exchange(values.as_ptr().cast_mut(), Access::Overwrite) }
    }

    /// Copies the vector into `values`, and waits for it.
    pub fn copy_to_slice(&self, values: &mut [T]) -> Result<()> {
        same_len(self.len(), values.len())?;
        // SAFETY: the slice has the vector's length.
        unsafe { self.exchange(values.as_mut_ptr(), Access::Read) }
    }

    /// The elements, on the host. It makes no mirror.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = Vec::new();
        if values.try_reserve_exact(self.len()).is_err() {
            // The pool may be holding the memory.
            self.context().trim_memory()?;
            values
                .try_reserve_exact(self.len())
                .map_err(|_| Error::OutOfMemory { bytes: self.len() * size_of::<T>() })?;
        }
        // SAFETY: there is room for the elements, and the copy sets them all.
        unsafe {
            self.exchange(values.as_mut_ptr(), Access::Read)?;
            values.set_len(self.len());
        }
        Ok(values)
    }

    /// Starts moving the elements to the side that will use them next, and does not wait: managed
    /// pages migrate, and device memory is copied to or from its mirror. It changes no result.
    pub fn prefetch(&self, to: Location) -> Result<()> {
        self.context().outside(|outside| outside.prefetch(self.operand().region(), to))
    }

    fn transfer_from(&mut self, x: &Self) -> Result<()> {
        let (to, from) = (self.operand().region(), x.operand().region());
        self.context().owns(x.context().id())?;
        same_len(to.len(), from.len())?;
        self.context().outside(|outside| {
            outside.prepare_device(&[(from, Access::Read), (to, Access::Overwrite)])?;
            // SAFETY: host access waits for the stream, and freeing is ordered with it.
            unsafe {
                outside.transfer(outside.address(to), outside.address(from), to.extent.bytes())?
            };
            outside.update_lent_hosts()
        })
    }

    /// Copies to `host` for [`Access::Read`], and from it otherwise.
    ///
    /// # Safety
    /// `host` must be valid for that, and the caller must hold `&mut self` to write the vector.
    unsafe fn exchange(&self, host: *mut T, access: Access) -> Result<()> {
        let (region, context) = (self.operand().region(), self.context());
        let ordered = |vector: u64| {
            if access.writes() { (vector, host as u64) } else { (host as u64, vector) }
        };
        let copy_on_host = |vector: u64| {
            let (to, from) = ordered(vector);
            // SAFETY: both sides are host memory of that size.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, region.extent.bytes()) };
        };
        if let Some(address) = self.operand().short_address() {
            copy_on_host(address);
            return Ok(());
        }
        if !context.is_gpu() {
            // As a vector, the slice is copied by all the threads.
            // SAFETY: the caller's duty; and neither the wrapper nor the alias outlives this call.
            let (mut slice, mut own) = unsafe {
                (NVector::from_raw_parts(context, host, self.len(), Location::Host)?, self.alias())
            };
            return if access.writes() { own.copy_from(&slice) } else { slice.copy_from(self) };
        }
        context.outside(|outside| {
            if outside.is_on_host(region, access) {
                return outside.prepare_host(region, access).map(copy_on_host);
            }
            outside.prepare_device(&[(region, access)])?;
            let (to, from) = ordered(outside.address(region));
            // SAFETY: the next line waits for the copy.
            unsafe { outside.transfer(to, from, region.extent.bytes())? };
            outside.wait()?;
            outside.update_lent_hosts()
        })
    }
}
