//! The CUDA back end.

mod compiled;
mod device;
mod function;
mod gpu;
mod interpreted;
mod interpreter;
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
pub(crate) use function::Function;
pub use gpu::Compiling;
pub(crate) use gpu::Gpu;
pub(super) use gpu::Partitioning;
pub(super) use interpreter::max_reductions;
pub(crate) use memory::GpuMemory;
pub(crate) use module::LoadedModule;
pub(crate) use scratch::GpuScratch;
pub(crate) use stream::Stream;

use crate::program::Blocks;
use crate::{Error, Result};

/// The threads that a multiprocessor holds at 64 registers each.
const RESIDENT_THREADS: u32 = 1024;

pub(crate) const STREAM_BLOCKS: Blocks = Blocks::fixed(256, Blocks::UNBOUNDED);

/// One block for each multiprocessor, which keeps the partial results few; as large as fills it.
pub(crate) fn reduce_blocks(device: &DeviceInfo) -> Blocks {
    Blocks { size: RESIDENT_THREADS, least_size: 256, most: device.multiprocessors }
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
