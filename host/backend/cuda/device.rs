//! Finds the driver and its devices.

mod driver;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};

use super::Action;
use crate::{Error, Result};

/// A GPU's properties.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The number to give [`Context::cuda`](crate::Context::cuda).
    pub index: usize,
    /// The product's name.
    pub name: String,
    /// The compute capability: 90 means sm_90.
    pub architecture: u32,
    /// The size of its memory.
    pub memory_bytes: usize,
    /// The size of its second-level cache.
    pub cache_bytes: usize,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The threads that one multiprocessor holds.
    pub threads_per_multiprocessor: u32,
    /// The shared memory of one multiprocessor.
    pub shared_bytes_per_multiprocessor: u32,
    /// The most shared memory that one block can have.
    pub shared_bytes_per_block: u32,
    /// Whether the host may use managed memory while kernels run, and prefetch it.
    pub concurrent_managed_access: bool,
    /// Whether the driver has a stream-ordered memory pool for it.
    pub memory_pools: bool,
}

/// The GPUs of this machine: none if it has no NVIDIA driver, an error if the driver fails.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    match device_count() {
        Err(Error::NoDriver) => Ok(Vec::new()),
        count => (0..count?).map(DeviceInfo::query).collect(),
    }
}

/// The CUDA version that the loaded driver supports.
pub(super) fn driver_version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: the call writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().action("report its version")?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

/// Starts the driver.
pub(crate) fn device_count() -> Result<usize> {
    // Any call would panic if the library were missing.
    if !driver::load() {
        return Err(Error::NoDriver);
    }
    match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => return Ok(0),
        // With a GPU it is a fault: the stub has been given the real driver's name.
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) if !DeviceInfo::may_exist() => {
            return Err(Error::NoDriver);
        }
        started => started.action("start")?,
    }
    match driver_version()? {
        (major @ ..12, minor) => Err(Error::DriverTooOld { major, minor }),
        _ => Ok(result::device::get_count().action("count devices")? as usize),
    }
}

impl DeviceInfo {
    /// Whether the system shows signs of an NVIDIA GPU. Unlike [`devices`], it does not start CUDA.
    pub fn may_exist() -> bool {
        // The last two are those of WSL 2 and of Jetson boards.
        const SIGNS: [&str; 4] =
            ["/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvhost-gpu"];
        !cfg!(target_os = "linux") || SIGNS.iter().any(|sign| std::path::Path::new(sign).exists())
    }

    /// The properties of a device that warpvec can run on.
    pub(crate) fn usable(index: usize) -> Result<Self> {
        let count = device_count()?;
        if index >= count {
            return Err(Error::NoSuchDevice { index, count });
        }
        match Self::query(index)? {
            Self { name, architecture: architecture @ ..70, .. } => {
                Err(Error::DeviceTooOld { name, architecture })
            }
            info => Ok(info),
        }
    }

    fn query(index: usize) -> Result<Self> {
        const ACTION: &str = "describe a device";
        let device = result::device::get(index as i32).action(ACTION)?;
        let get = |attribute| {
            // SAFETY: the driver has just returned the device.
            unsafe { result::device::get_attribute(device, attribute) }
                .action(ACTION)
                .map(|value| value as u32)
        };
        Ok(Self {
            index,
            name: result::device::get_name(device).action(ACTION)?,
            architecture: get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
                + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            // SAFETY: as above.
            memory_bytes: unsafe { result::device::total_mem(device) }.action(ACTION)?,
            cache_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
            )?,
            shared_bytes_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            shared_bytes_per_block: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            concurrent_managed_access: get(
                Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
            )? != 0,
            memory_pools: get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
        })
    }
}
