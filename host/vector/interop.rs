//! Vectors over other people's memory, and pointers lent beyond the borrow checker's sight.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cudarc::driver::{CudaSlice, DevicePtrMut, DeviceRepr};

use crate::backend::cuda::Action;
use crate::context::Allocation;
use crate::real::{Extent, Precision};
use crate::storage::{Owner, Token};
use crate::{Access, Context, Location, NVector, Real, Result};

/// The token of every loan by [`NVector::acquire`].
const ACQUIRED: Token = 0;

/// A pointer that is out; see [`NVector::lend`].
#[derive(Debug)]
#[must_use = "the vector is not deferred again until the loan is ended"]
pub struct Loan<T> {
    start: *mut T,
    token: Token,
}

impl<T> Loan<T> {
    /// The first element.
    pub fn as_ptr(&self) -> *mut T {
        self.start
    }
}

impl<T: Real> NVector<T> {
    /// Takes over a cudarc slice on the context's GPU, with no copy. It is freed with the vector.
    /// A slice that is anywhere else is copied.
    pub fn from_cuda_slice(context: &Context, mut slice: CudaSlice<T>) -> Result<Self>
    where
        T: DeviceRepr,
    {
        let own_stream = slice.stream().clone();
        let Some(stream) =
            context.cuda_stream().filter(|stream| stream.context() == slice.context())
        else {
            let values = own_stream.clone_dtoh(&slice).action("copy a slice")?;
            own_stream.synchronize().action("copy a slice")?;
            return Self::from_slice(context, &values);
        };
        // Asking for the pointer orders the slice's stream after every other that has used it.
        let address = slice.device_ptr_mut(&own_stream).0;
        if own_stream != *stream {
            own_stream.synchronize().action("finish a slice's work")?;
        }
        // SAFETY: the vector keeps the slice, and waits for the stream before it drops it.
        unsafe { Self::wrap(context, address, slice.len(), Owner::Adopted(Box::new(slice)), None) }
    }

    /// Wraps `len` elements that the caller owns, with no copy and no free.
    ///
    /// The caller may go on using the memory from the side `used_from`, so operations on the vector
    /// are never deferred. With [`Location::Device`] they are launched before they return. With
    /// [`Location::Host`] they are complete when they return; on a GPU context, ordinary host
    /// memory is then copied to the device and back around each one.
    ///
    /// # Safety
    /// 1. The memory must hold `len` elements until the vector is dropped and the stream has
    ///    finished its operations.
    /// 2. Other use of it must be ordered with the context's stream, and must not clash with a guard.
    /// 3. Two wrappers in one call must be the same elements, or disjoint.
    pub unsafe fn from_raw_parts(
        context: &Context,
        start: *mut T,
        len: usize,
        used_from: Location,
    ) -> Result<Self> {
        // SAFETY: the caller's duty.
        unsafe { Self::wrap(context, start as u64, len, Owner::Nobody, Some(used_from)) }
    }

    /// Lends out a pointer to the elements until [`Self::release`]. This is a guard for code that
    /// cannot hold a borrow, such as C.
    ///
    /// Operations on the vector stay legal meanwhile: they are not deferred, they see what was
    /// written through the pointer, and the pointer shows their results. Loans nest. Only pinned
    /// and managed vectors can lend to both sides at once.
    ///
    /// # Safety
    /// 1. The pointer may be used only as `access` says, until its release, and while the vector
    ///    exists and is not resized. A device pointer is for work on the context's stream.
    /// 2. Its use must not clash with a guard, or with a call on another thread.
    #[inline]
    pub unsafe fn acquire(&self, location: Location, access: Access) -> Result<*mut T> {
        self.lend_as(ACQUIRED, location, access)
    }

    /// Ends the latest loan, so that operations on the vector can be deferred again.
    ///
    /// # Safety
    /// Each call must match an earlier [`Self::acquire`], whose pointer is not used again.
    #[inline]
    pub unsafe fn release(&self) {
        self.end(ACQUIRED);
    }

    /// Like [`Self::acquire`], for loans that end in any order.
    ///
    /// # Safety
    /// As for [`Self::acquire`], with [`Self::end_loan`] as the release.
    #[inline]
    pub unsafe fn lend(&self, location: Location, access: Access) -> Result<Loan<T>> {
        static NEXT_TOKEN: AtomicU64 = AtomicU64::new(ACQUIRED + 1);
        let token = self
            .operand()
            .short_address()
            .map_or_else(|| NEXT_TOKEN.fetch_add(1, Relaxed), |_| ACQUIRED);
        self.lend_as(token, location, access).map(|start| Loan { start, token })
    }

    /// Ends a loan of this vector. Its pointer may not be used again.
    #[inline]
    pub fn end_loan(&self, loan: Loan<T>) {
        if loan.token != ACQUIRED {
            self.end(loan.token);
        }
    }

    #[inline]
    fn lend_as(&self, token: Token, location: Location, access: Access) -> Result<*mut T> {
        let operand = self.operand();
        let lend = || {
            self.context()
                .outside(|outside| outside.lend(operand.region().buffer, token, location, access))
        };
        operand.short_address().map_or_else(lend, Ok).map(|address| address as *mut T)
    }

    /// A short vector's calls are never deferred, so its loans need no record.
    #[inline]
    fn end(&self, token: Token) {
        if self.operand().short_address().is_none() {
            self.context().end_loan(self.operand(), token);
        }
    }

    /// # Safety
    /// As for [`Allocation::wrap`].
    unsafe fn wrap(
        context: &Context,
        address: u64,
        len: usize,
        owner: Owner,
        used_from: Option<Location>,
    ) -> Result<Self> {
        let extent = Extent { len, precision: Precision::of::<T>() };
        // SAFETY: the caller's duty.
        unsafe { Allocation::wrap(context, address, extent, owner, used_from) }.map(Self::owning)
    }
}
