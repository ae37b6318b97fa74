//! The ways to make a context.

mod cuda_program;

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::Context;
use crate::backend::cuda::{Stream, device_count};
use crate::{Error, Result};

const BACKEND_VARIABLE: &str = "WARPVEC_BACKEND";

/// The GPU that `WARPVEC_BACKEND` names, or `None` for the CPU.
fn parse_backend(value: &str) -> Result<Option<usize>> {
    let device = match value {
        "cpu" => return Ok(None),
        "cuda" => Some(0),
        _ => value.strip_prefix("cuda:").and_then(|index| index.parse().ok()),
    };
    device.map(Some).ok_or_else(|| Error::BadSetting {
        name: BACKEND_VARIABLE,
        value: value.to_owned(),
        expected: "cpu, cuda or cuda:N",
    })
}

impl Context {
    /// The first GPU if there is one, else the CPU. `WARPVEC_BACKEND=cpu|cuda|cuda:N` overrides
    /// the choice. A GPU that is present and fails is an error, never a fall-back.
    pub fn new() -> Result<Self> {
        Self::default_device()?.map_or_else(|| Ok(Self::cpu()), Self::cuda)
    }

    /// The GPU that [`Self::new`] would open, or `None` for the CPU.
    pub fn default_device() -> Result<Option<usize>> {
        match std::env::var_os(BACKEND_VARIABLE).filter(|value| !value.is_empty()) {
            Some(value) => parse_backend(&value.to_string_lossy()),
            None => match device_count() {
                Ok(0) | Err(Error::NoDriver) => Ok(None),
                count => count.map(|_| Some(0)),
            },
        }
    }

    /// The CPU, with a thread for each core that the process may use.
    pub fn cpu() -> Self {
        Self::open(None).expect("only a GPU can fail to open")
    }

    /// GPU number `device`, in its primary context, on a new stream that does not wait for stream 0.
    pub fn cuda(device: usize) -> Result<Self> {
        Self::open(Some(Stream::create(device)?))
    }

    /// A context whose work goes to a cudarc stream.
    ///
    /// Work of your own on that stream is ordered with warpvec's through the access guards.
    pub fn on_stream(stream: &Arc<CudaStream>) -> Result<Self> {
        if stream.cu_stream() == stream.context().per_thread_stream().cu_stream() {
            return Err(Error::BadSetting {
                name: "the stream",
                value: "per-thread".into(),
                expected: "one that is the same for every thread",
            });
        }
        Self::open(Some(Stream::share(stream)?))
    }

    /// A context whose work goes to a `cudaStream_t` or `CUstream`; null is stream 0.
    ///
    /// Its memory is what a CUDA program expects: device memory is like `cudaMalloc`'s, managed
    /// memory may exceed the card's, and `malloc`'s can be wrapped where kernels can reach it.
    ///
    /// # Safety
    /// The stream must belong to the primary context of `device`. Once it has been destroyed, this
    /// context and its vectors may be used and dropped only inside [`Self::without_streams`].
    pub unsafe fn on_raw_stream(device: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's duty.
        Self::open(Some(unsafe { Stream::borrow(device, stream.cast()) }?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backend_names() {
        assert_eq!(parse_backend("cpu"), Ok(None));
        assert_eq!(parse_backend("cuda"), Ok(Some(0)));
        assert_eq!(parse_backend("cuda:3"), Ok(Some(3)));
        for bad in ["gpu", "cuda:", "cuda:-1", "cuda0"] {
            assert!(matches!(parse_backend(bad), Err(Error::BadSetting { .. })), "{bad}");
        }
    }
}
