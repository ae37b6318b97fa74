//! The CUDA back end.

mod device;
mod kernels;
mod launch;
mod memory;
mod module;
mod scratch;
mod stream;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
pub(crate) use device::device_count;
pub use device::{DeviceInfo, devices};
pub(crate) use launch::Gpu;
pub(crate) use memory::GpuMemory;
pub(crate) use module::{Function, LoadedModule};
pub(crate) use scratch::GpuScratch;
pub(crate) use stream::Stream;

use crate::partitioning::Blocks;
use crate::{Error, Result};

const BLOCK_SIZE: u32 = 256;

pub(crate) const STREAM_BLOCKS: Blocks = Blocks { size: BLOCK_SIZE, most: Blocks::UNBOUNDED };

/// As many blocks as are resident at once with 64 registers a thread, so all of them run in one wave.
pub(crate) fn reduce_blocks(device: &DeviceInfo) -> Blocks {
    let threads = device.threads_per_multiprocessor.min(1024);
    Blocks { size: BLOCK_SIZE, most: device.multiprocessors * (threads / BLOCK_SIZE) }
}

/// Says what a failed driver call was for.
pub(crate) trait Action<T> {
    fn action(self, action: &'static str) -> Result<T>;
}

impl<T> Action<T> for Result<T, DriverError> {
    #[inline]
    fn action(self, action: &'static str) -> Result<T> {
        self.map_err(|DriverError(status)| Error::Cuda {
            action,
            code: status as u32,
            cause: describe(status),
        })
    }
}

#[cold]
fn describe(status: CUresult) -> String {
    match DriverError(status).error_string() {
        Ok(text) => text.to_string_lossy().into_owned(),
        Err(_) => format!("{status:?}"),
    }
}
