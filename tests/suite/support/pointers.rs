//! Reads and writes through a vector's pointer, as an application would.

use warpvec::cudarc::driver::sys;
use warpvec::{Context, Location, Real};

use crate::harness::Outcome;

/// Elements that the holder may use from one side.
pub struct Pointer<'a, T> {
    ctx: &'a Context,
    side: Location,
    start: *mut T,
    len: usize,
}

impl<'a, T: Real> Pointer<'a, T> {
    /// # Safety
    /// `len` elements must be usable from `side`, in the way that the result is used.
    pub unsafe fn new(ctx: &'a Context, side: Location, start: *mut T, len: usize) -> Self {
        Self { ctx, side, start, len }
    }

    pub fn read(&self) -> Outcome<Vec<T>> {
        let mut values = vec![T::zero(); self.len];
        // SAFETY: both hold `len` elements.
        unsafe { self.copy(values.as_mut_ptr(), self.start)? };
        Ok(values)
    }

    pub fn write(&self, values: &[T]) -> Outcome {
        assert_eq!(values.len(), self.len);
        // SAFETY: both hold `len` elements.
        unsafe { self.copy(self.start, values.as_ptr()) }
    }

    unsafe fn copy(&self, to: *mut T, from: *const T) -> Outcome {
        match self.ctx.cuda_stream().filter(|_| self.side == Location::Device) {
            _ if self.len == 0 => {}
            // SAFETY: the caller's duty.
            None => unsafe { std::ptr::copy(from, to, self.len) },
            Some(stream) => {
                stream.context().bind_to_thread()?;
                let bytes = self.len * size_of::<T>();
                // SAFETY: the caller's duty; the next line waits for the copy.
                unsafe { sys::cuMemcpyAsync(to as u64, from as u64, bytes, stream.cu_stream()) }
                    .result()?;
                stream.synchronize()?;
            }
        }
        Ok(())
    }
}
