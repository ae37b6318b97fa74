//! Direct access to a vector's memory.
//!
//! A guard borrows its vector, so no operation can outdate it. The book-keeping is done when it
//! is made, which is why forgetting one is harmless.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use crate::backend::cuda::Stream;
use crate::context::Operand;
use crate::{Access, Error, Location, NVectorRef, Real, Result};

/// A vector's elements on the host, as a slice.
#[derive(Debug)]
pub struct HostRead<'a, T>(&'a [T]);

/// A vector's elements on the host, as a mutable slice.
#[derive(Debug)]
pub struct HostWrite<'a, T> {
    elements: &'a mut [T],
    /// Set if a device pointer is out, whose holder must see the writes.
    write_back: Option<Operand<'a>>,
}

/// A vector's elements on the GPU, for work on the context's stream to read. cudarc's copies and
/// libraries take it as they take a `CudaSlice`.
#[derive(Debug)]
pub struct DeviceRead<'a, T> {
    stream: &'a Stream,
    address: u64,
    len: usize,
    element: PhantomData<&'a [T]>,
}

/// Like [`DeviceRead`], for work that writes.
#[derive(Debug)]
pub struct DeviceWrite<'a, T>(DeviceRead<'a, T>);

impl<T: Real> NVectorRef<T> {
    /// Reads the elements on the host. It waits for the work that writes them, and copies only
    /// those that changed on the device.
    ///
    /// The first host guard on device memory makes a mirror of the whole vector, even through a
    /// view. To look at a few elements, call [`Self::to_vec`] on the view.
    ///
    /// A stale read does not compile:
    /// ```compile_fail,E0502
    /// # let mut x = warpvec::NVector::<f64>::zeros(&warpvec::Context::cpu(), 1).unwrap();
    /// let host = x.host_read().unwrap();
    /// x.scale(2.0).unwrap();
    /// println!("{}", host[0]);
    /// ```
    pub fn host_read(&self) -> Result<HostRead<'_, T>> {
        // SAFETY: the memory is current and settled, and `&self` keeps writers away.
        self.on_host(Access::Read)
            .map(|start| HostRead(unsafe { std::slice::from_raw_parts(start, self.len()) }))
    }

    /// Reads and writes the elements on the host. They go back when the device next needs them.
    pub fn host_read_write(&mut self) -> Result<HostWrite<'_, T>> {
        self.host_write(Access::ReadWrite)
    }

    /// Writes every element on the host, with nothing copied first. Until it is written, an
    /// element has an unspecified value.
    pub fn host_overwrite(&mut self) -> Result<HostWrite<'_, T>> {
        self.host_write(Access::Overwrite)
    }

    /// Reads the elements on the GPU. It launches the queued work that writes them, and does not wait.
    pub fn device_read(&self) -> Result<DeviceRead<'_, T>> {
        self.on_device(Access::Read)
    }

    /// Reads and writes the elements on the GPU.
    pub fn device_read_write(&mut self) -> Result<DeviceWrite<'_, T>> {
        self.on_device(Access::ReadWrite).map(DeviceWrite)
    }

    /// Writes every element on the GPU; queued stores to them are dropped. Until it is written, an
    /// element has an unspecified value.
    pub fn device_overwrite(&mut self) -> Result<DeviceWrite<'_, T>> {
        self.on_device(Access::Overwrite).map(DeviceWrite)
    }

    fn host_write(&mut self, access: Access) -> Result<HostWrite<'_, T>> {
        let (start, len, operand) = (self.on_host(access)?, self.len(), self.operand());
        // SAFETY: neither the queue nor the stream uses the memory, `&mut self` keeps it so, and
        // any bits are a float.
        let elements = unsafe { std::slice::from_raw_parts_mut(start, len) };
        let is_watched = self.context().is_gpu()
            && self.context().outside(|outside| {
                Ok(outside.is_split_and_lent_to(operand.region(), Location::Device))
            })?;
        Ok(HostWrite { elements, write_back: is_watched.then_some(operand) })
    }

    fn on_host(&self, access: Access) -> Result<*mut T> {
        let operand = self.operand();
        let prepare =
            || self.context().outside(|outside| outside.prepare_host(operand.region(), access));
        operand.short_address().map_or_else(prepare, Ok).map(|address| address as *mut T)
    }

    fn on_device(&self, access: Access) -> Result<DeviceRead<'_, T>> {
        let (stream, region) = (self.context().stream()?, self.operand().region());
        let address = self.context().outside(|outside| {
            if access.writes() && outside.is_split_and_lent_to(region, Location::Host) {
                return Err(Error::PointerConflict);
            }
            outside.prepare_device(&[(region, access)]).map(|()| outside.address(region))
        })?;
        Ok(DeviceRead { stream, address, len: self.len(), element: PhantomData })
    }
}

impl<T> Deref for HostRead<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0
    }
}

impl<T> Deref for HostWrite<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.elements
    }
}

impl<T> DerefMut for HostWrite<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.elements
    }
}

impl<T> Drop for HostWrite<'_, T> {
    fn drop(&mut self) {
        if let Some(operand) = self.write_back {
            // Only a faulted device fails this, and its error sticks.
            let _ = operand
                .context()
                .outside(|outside| outside.prefetch(operand.region(), Location::Device));
        }
    }
}

impl<T> DeviceRead<'_, T> {
    /// The device address of the first element. Work that uses it must join the context's stream
    /// while the guard lives.
    pub fn as_ptr(&self) -> *const T {
        self.address as *const T
    }
}

impl<T> DeviceWrite<'_, T> {
    /// As [`DeviceRead::as_ptr`], for writing.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.address as *mut T
    }
}

impl<T> DeviceSlice<T> for DeviceRead<'_, T> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream.inner
    }
}

impl<T> DeviceSlice<T> for DeviceWrite<'_, T> {
    fn len(&self) -> usize {
        self.0.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl<T> DevicePtr<T> for DeviceRead<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        if *stream == *self.stream.inner {
            return (self.address, SyncOnDrop::Sync(None));
        }
        // Another stream's work is fenced on both sides. cudarc reports the error with its next call.
        stream.context().record_err(self.stream.inner.synchronize());
        (self.address, SyncOnDrop::sync_stream(stream))
    }
}

impl<T> DevicePtr<T> for DeviceWrite<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

impl<T> DevicePtrMut<T> for DeviceWrite<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}
