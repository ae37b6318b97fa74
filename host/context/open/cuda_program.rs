//! What a context needs to live inside a CUDA program, which may capture or destroy its streams
//! and reset its device.

use crate::backend::cuda::Stream;
use crate::{Context, Result};

impl Context {
    /// Whether the program is capturing the stream of [`Self::on_raw_stream`] into a graph.
    ///
    /// An elementwise call is then recorded if nothing is queued and all of its operands are lent
    /// to the device. Make any other call inside [`Self::without_streams`].
    #[inline]
    pub fn is_capturing(&self) -> Result<bool> {
        if self.is_gpu() { self.stream()?.is_capturing() } else { Ok(false) }
    }

    /// Runs `body` without touching the streams that the program made for [`Self::on_raw_stream`],
    /// which it may have destroyed or be capturing. Work that `body` launches there goes to another
    /// stream, and waits for the whole device before it starts. It is done when `body` ends.
    pub fn without_streams<R>(body: impl FnOnce() -> R) -> R {
        Stream::bypass_all(body)
    }

    /// Waits for all that has been launched on the device, as `cudaFree` does. It launches nothing.
    pub fn wait_for_device(&self) -> Result<()> {
        if self.is_gpu() { self.stream()?.wait_for_device() } else { Ok(()) }
    }

    /// Runs driver calls of your own on the context's device, and puts back the thread's own.
    /// Like every other call on the context, it fails once the device has been reset.
    pub fn on_device<R>(&self, calls: impl FnOnce() -> R) -> Result<R> {
        let _bound = self.stream()?.bind_without_stream()?;
        Ok(calls())
    }
}
