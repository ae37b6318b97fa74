//! The driver calls that act on a stream. They go below cudarc's owning types, which would add two
//! events to each buffer and report one call's error from another.

mod bound;

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::Arc;

use bound::{Bound, detour, wait_by_freeing};
use cudarc::driver::sys::{self, CUresult, CUstreamCaptureStatus};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::{Action, DeviceInfo};
use crate::Result;

const PER_THREAD: sys::CUstream = std::ptr::without_provenance_mut(2);

thread_local! {
    /// Whether the thread is inside [`Stream::bypass_all`].
    static BYPASSING: Cell<bool> = const { Cell::new(false) };
}

/// Where a stream comes from. All but the first belong to a CUDA program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// cudarc keeps it alive.
    Cudarc,
    /// Stream 0, which can be neither destroyed nor captured.
    Legacy,
    /// Another stream for each thread. One queue needs one stream, so the work goes to stream 0,
    /// which is ordered with them all.
    PerThread,
    Created,
}

/// A stream and its device.
#[derive(Debug)]
pub(crate) struct Stream {
    pub inner: Arc<CudaStream>,
    pub device: Arc<DeviceInfo>,
    origin: Origin,
    /// A reset gives the context another number. Its handle, and those of its memory, may recur.
    context_id: u64,
    /// Set on the way out, and declared after `inner` to be dropped after it.
    after_drop: Bound,
}

impl Clone for Stream {
    fn clone(&self) -> Self {
        let (inner, device) = (self.inner.clone(), self.device.clone());
        Self { inner, device, after_drop: Bound::default(), ..*self }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        match self.check_context().and_then(|()| result::ctx::get_current()) {
            // cudarc's drops leave their own context current.
            Ok(current) => self.after_drop = Bound::restoring(current, self.device.index),
            // They would also destroy a stream that is gone.
            Err(_) => std::mem::forget(self.inner.clone()),
        }
    }
}

fn id_of(context: &CudaContext) -> Result<u64, DriverError> {
    let mut id = 0;
    // SAFETY: cudarc keeps the handle valid, and the call writes one integer.
    unsafe { sys::cuCtxGetId(context.cu_ctx(), &mut id) }.result().map(|()| id)
}

impl Stream {
    /// A new stream in the device's primary context.
    pub(crate) fn create(index: usize) -> Result<Self> {
        Self::open(index, Origin::Cudarc, || CudaContext::new(index)?.new_stream())
    }

    pub(crate) fn share(stream: &Arc<CudaStream>) -> Result<Self> {
        Self::open(stream.context().ordinal(), Origin::Cudarc, || Ok(stream.clone()))
    }

    /// # Safety
    /// As for [`Context::on_raw_stream`](crate::Context::on_raw_stream).
    pub(crate) unsafe fn borrow(index: usize, raw: sys::CUstream) -> Result<Self> {
        let origin = match raw.addr() {
            0 | 1 => Origin::Legacy,
            _ if raw == PER_THREAD => Origin::PerThread,
            _ => Origin::Created,
        };
        Self::open(index, origin, || {
            // SAFETY: the caller's duty.
            Ok(unsafe { CudaContext::new(index)?.wrap_borrowed_stream(raw) })
        })
    }

    fn open(
        index: usize,
        origin: Origin,
        make: impl FnOnce() -> Result<Arc<CudaStream>, DriverError>,
    ) -> Result<Self> {
        const ACTION: &str = "open a device";
        let device = Arc::new(DeviceInfo::usable(index)?);
        let _restore = Bound::restoring(result::ctx::get_current().action(ACTION)?, index);
        let inner = make().action(ACTION)?;
        let context_id = id_of(inner.context()).action(ACTION)?;
        Ok(Self { inner, device, origin, context_id, after_drop: Bound::default() })
    }

    /// See [`Context::without_streams`](crate::Context::without_streams).
    pub(crate) fn bypass_all<R>(body: impl FnOnce() -> R) -> R {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                BYPASSING.set(self.0);
            }
        }
        let _restore = Restore(BYPASSING.replace(true));
        body()
    }

    pub(super) fn is_programs(&self) -> bool {
        self.origin != Origin::Cudarc
    }

    #[inline]
    fn is_capturable(&self) -> bool {
        matches!(self.origin, Origin::PerThread | Origin::Created)
    }

    /// Whether work launched now would be recorded in the program's graph.
    #[inline]
    pub(crate) fn is_capturing(&self) -> Result<bool> {
        if !self.is_capturable() || BYPASSING.get() {
            return Ok(false);
        }
        let _bound = self.bind_context()?;
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is alive, and the call writes one value.
        let asked = unsafe { sys::cuStreamIsCapturing(self.inner.cu_stream(), &mut status) };
        asked.result().action("ask about a stream")?;
        Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// The stream to give work to, for as long as the guard from [`Self::bind`] lives.
    #[inline]
    pub(super) fn raw(&self) -> sys::CUstream {
        match self.origin {
            Origin::Cudarc | Origin::Legacy => self.inner.cu_stream(),
            Origin::PerThread if self.is_capturing() != Ok(true) => detour().unwrap_or(null_mut()),
            _ => detour().unwrap_or(self.inner.cu_stream()),
        }
    }

    /// Makes a wait for the thread's own stream cover the work just given to stream 0.
    #[inline]
    pub(super) fn join_per_thread_stream(&self) -> Result<()> {
        if self.origin != Origin::PerThread || !self.raw().is_null() {
            return Ok(());
        }
        // SAFETY: the event is alive.
        let wait = |event| unsafe { sys::cuStreamWaitEvent(PER_THREAD, event, 0) }.result();
        with_event(null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING, wait)
            .action("order two streams")
    }

    /// Makes the stream's context current, and the stream ready for work, while the result lives.
    #[inline]
    pub(crate) fn bind(&self) -> Result<Bound> {
        if !self.is_capturable() {
            return self.bind_context();
        }
        let mut bound = self.bind_without_stream()?;
        if BYPASSING.get() {
            bound.open_detour().action("wait for the device")?;
        }
        Ok(bound)
    }

    /// Like [`Self::bind`], for calls that do not use the stream. They disturb no capture.
    pub(crate) fn bind_without_stream(&self) -> Result<Bound> {
        let mut bound = self.bind_context()?;
        bound.relax_capture_mode().action("bind the context")?;
        Ok(bound)
    }

    #[inline]
    fn bind_context(&self) -> Result<Bound> {
        self.check_context().action("use a device that has been reset, or after a fork")?;
        let (own, current) =
            (self.inner.context().cu_ctx(), result::ctx::get_current().action("find the context")?);
        if current == Some(own) {
            return Ok(Bound::default());
        }
        // SAFETY: `inner` keeps the context alive.
        unsafe { result::ctx::set_current(own) }.action("bind the context")?;
        Ok(Bound::restoring(current, self.device.index))
    }

    #[inline]
    fn check_context(&self) -> Result<(), DriverError> {
        let is_same = id_of(self.inner.context())? == self.context_id;
        if is_same { Ok(()) } else { Err(DriverError(CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED)) }
    }

    pub(crate) fn wait_for_device(&self) -> Result<()> {
        let _bound = self.bind_without_stream()?;
        if self.is_capturable() { wait_by_freeing() } else { result::ctx::synchronize() }
            .action("finish its work")
    }

    /// Makes one driver call in the stream's context.
    #[inline]
    pub(super) fn call(&self, action: &'static str, call: impl FnOnce() -> CUresult) -> Result<()> {
        let _bound = self.bind()?;
        call().result().action(action)
    }

    /// The stream to wait for. The per-thread one also has the program's own kernels.
    fn awaited(&self) -> sys::CUstream {
        if self.origin == Origin::PerThread && detour().is_none() {
            // Other threads' calls have not been joined to this thread's stream.
            let _ = self.join_per_thread_stream();
            return PER_THREAD;
        }
        self.raw()
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.call("finish its work", || unsafe { sys::cuStreamSynchronize(self.awaited()) })
    }

    /// Fails if a kernel has faulted. Does not wait.
    pub(crate) fn check(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.call("finish its work", || match unsafe { sys::cuStreamQuery(self.awaited()) } {
            CUresult::CUDA_ERROR_NOT_READY => CUresult::CUDA_SUCCESS,
            status => status,
        })
    }

    /// Like [`Self::synchronize`], but gives up the core.
    pub(super) fn sleep_until_done(&self) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: the event is alive.
        let wait = |event| unsafe { result::event::synchronize(event) };
        with_event(self.raw(), sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC, wait)
            .action("finish its work")
    }

    /// Starts a copy between any two kinds of memory.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of other writes, until the stream has made it.
    pub(crate) unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: the caller's duty.
        unsafe { sys::cuMemcpyAsync(to, from, bytes, self.raw()) }
            .result()
            .action("copy memory")?;
        self.join_per_thread_stream()
    }
}

/// Records an event on a stream of the current context, and passes it to `then`.
fn with_event(
    stream: sys::CUstream,
    flags: sys::CUevent_flags,
    then: impl FnOnce(sys::CUevent) -> Result<(), DriverError>,
) -> Result<(), DriverError> {
    let event = result::event::create(flags)?;
    // SAFETY: the event lives until the last line, and may be destroyed while it is pending.
    unsafe {
        let outcome = result::event::record(event, stream).and_then(|()| then(event));
        outcome.and(result::event::destroy(event))
    }
}
