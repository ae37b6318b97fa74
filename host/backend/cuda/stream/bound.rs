//! The changes to a thread's CUDA state that warpvec makes for a call, and undoes after it.

use std::cell::Cell;
use std::ptr::null_mut;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUstreamCaptureMode};

thread_local! {
    /// The stream that stands in for the program's while a [`Bound`] has a detour open.
    static DETOUR: Cell<sys::CUstream> = const { Cell::new(null_mut()) };
}

/// Undoes its changes when dropped. A failure to do so shows in the next call on the device.
#[derive(Debug, Default)]
pub(crate) struct Bound {
    /// The context to put back, as an address so that a `Stream` can hold this.
    context: Option<usize>,
    capture_mode: Option<CUstreamCaptureMode>,
    has_detour: bool,
}

impl Bound {
    /// Puts back the thread's present context, so that a program with several GPUs keeps the one
    /// that it chose. No context means device 0, so `device` may then stay if it is that one.
    #[inline]
    pub(super) fn restoring(current: Option<sys::CUcontext>, device: usize) -> Self {
        let context = current.or((device != 0).then(null_mut));
        Self { context: context.map(|raw| raw as usize), capture_mode: None, has_detour: false }
    }

    /// Allows the calls that would otherwise end a capture, on this thread or another.
    pub(super) fn relax_capture_mode(&mut self) -> Result<(), DriverError> {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the call swaps one value.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) }.result()?;
        self.capture_mode = Some(mode);
        Ok(())
    }

    /// Opens a stream whose work comes after all that the device has been given, and is waited for
    /// at the end. The capture mode must be relaxed.
    #[cold]
    pub(super) fn open_detour(&mut self) -> Result<(), DriverError> {
        if detour().is_none() {
            wait_by_freeing()?;
            DETOUR.set(result::stream::create(result::stream::StreamKind::NonBlocking)?);
            self.has_detour = true;
        }
        Ok(())
    }
}

impl Drop for Bound {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the detour is this guard's own, and the context was current a moment ago.
        unsafe {
            if self.has_detour {
                let stream = DETOUR.replace(null_mut());
                let _ = result::stream::synchronize(stream).and(result::stream::destroy(stream));
            }
            if let Some(mode) = &mut self.capture_mode {
                let _ = sys::cuThreadExchangeStreamCaptureMode(mode);
            }
            if let Some(context) = self.context {
                let _ = result::ctx::set_current(context as sys::CUcontext);
            }
        }
    }
}

pub(super) fn detour() -> Option<sys::CUstream> {
    Some(DETOUR.get()).filter(|stream| !stream.is_null())
}

/// Waits for the current device. `cuCtxSynchronize` would end any capture that is in progress, but
/// the wait inside `cuMemFree` does not, if the capture mode is relaxed.
///
/// CUDA says only that a free *may* wait. It has no other wait that spares captures, NVECTOR_CUDA's
/// programs rest on the same one, and the suite checks it on the driver at hand.
pub(super) fn wait_by_freeing() -> Result<(), DriverError> {
    // SAFETY: the memory is never used.
    unsafe { result::free_sync(result::malloc_sync(1)?) }
}
