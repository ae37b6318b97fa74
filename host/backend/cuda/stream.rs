//! The driver calls that act on a stream. They go below cudarc's owning types, which would add two
//! events to each buffer and report one call's error from another.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream, result};

use super::{Action, DeviceInfo};
use crate::Result;

/// A stream and its device.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub inner: Arc<CudaStream>,
    pub device: Arc<DeviceInfo>,
}

/// Makes the stream's context current while it lives, and then puts back the thread's own, so
/// that a program that uses several GPUs keeps the device that it chose.
pub(super) struct Bound(Option<sys::CUcontext>);

impl Drop for Bound {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.0 {
            // SAFETY: the context was current a moment ago. A failure shows in its owner's next call.
            let _ = unsafe { result::ctx::set_current(previous) };
        }
    }
}

impl Stream {
    /// Opens the device's primary context, and takes the stream that `choose` gives.
    pub(crate) fn open(
        index: usize,
        choose: impl FnOnce(&Arc<CudaContext>) -> Result<Arc<CudaStream>, result::DriverError>,
    ) -> Result<Self> {
        let device = Arc::new(DeviceInfo::usable(index)?);
        let _restore = Bound(result::ctx::get_current().action("open a device")?);
        let context = CudaContext::new(index).action("open a device")?;
        Ok(Self { inner: choose(&context).action("create a stream")?, device })
    }

    #[inline]
    pub(super) fn raw(&self) -> sys::CUstream {
        self.inner.cu_stream()
    }

    #[inline]
    pub(super) fn bind(&self) -> Result<Bound> {
        let (own, current) =
            (self.inner.context().cu_ctx(), result::ctx::get_current().action("find the context")?);
        if current == Some(own) {
            return Ok(Bound(None));
        }
        // SAFETY: `inner` keeps the context alive.
        unsafe { result::ctx::set_current(own) }.action("bind the context")?;
        Ok(Bound(current))
    }

    /// Makes one driver call in the stream's context.
    #[inline]
    pub(super) fn call(&self, action: &'static str, call: impl FnOnce() -> CUresult) -> Result<()> {
        let _bound = self.bind()?;
        call().result().action(action)
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.call("finish its work", || unsafe { sys::cuStreamSynchronize(self.raw()) })
    }

    /// Fails if a kernel has faulted. Does not wait.
    pub(crate) fn check(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.call("finish its work", || match unsafe { sys::cuStreamQuery(self.raw()) } {
            CUresult::CUDA_ERROR_NOT_READY => CUresult::CUDA_SUCCESS,
            status => status,
        })
    }

    /// Like [`Self::synchronize`], but gives up the core.
    pub(super) fn sleep_until_done(&self) -> Result<()> {
        const ACTION: &str = "finish its work";
        let _bound = self.bind()?;
        let event =
            result::event::create(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC).action(ACTION)?;
        // SAFETY: the event lives until the last line.
        unsafe {
            let waited = result::event::record(event, self.raw())
                .and_then(|()| result::event::synchronize(event));
            waited.and(result::event::destroy(event)).action(ACTION)
        }
    }

    /// Starts a copy between any two kinds of memory.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of other writes, until the stream has made it.
    pub(crate) unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's duty.
        self.call("copy memory", || unsafe { sys::cuMemcpyAsync(to, from, bytes, self.raw()) })
    }
}
