//! The driver's kinds of memory.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::LazyLock;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUpointer_attribute as Pointer, CUresult};

use super::{Action, Stream};
use crate::{Error, Location, MemoryKind, Result};

/// Memory from the driver, freed in stream order when dropped.
#[derive(Debug)]
pub(crate) struct GpuMemory {
    pub address: u64,
    kind: MemoryKind,
    stream: Stream,
}

impl GpuMemory {
    /// The contents are arbitrary. Pinned memory is mapped, at the same address on both sides.
    pub(crate) fn new(stream: &Stream, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let _bound = stream.bind()?;
        // Managed memory beyond the card's is granted, and then thrashes. A CUDA program may want that.
        if kind == MemoryKind::Managed
            && !stream.is_programs()
            && bytes > result::mem_get_info().action("measure free memory")?.0
        {
            return Err(Error::OutOfMemory { bytes });
        }
        // SAFETY: the stream is alive, and nothing reads the memory here.
        let allocated = unsafe {
            match kind {
                MemoryKind::Device if stream.uses_driver_pool() => {
                    result::malloc_async(stream.raw(), bytes)
                }
                MemoryKind::Device => result::malloc_sync(bytes),
                MemoryKind::Pinned => {
                    let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
                    result::malloc_host(bytes, flags).map(|pointer| pointer as u64)
                }
                MemoryKind::Managed => {
                    result::malloc_managed(bytes, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL)
                }
            }
        };
        // The driver calls a size beyond its address space an invalid value.
        if let Err(result::DriverError(
            CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE,
        )) = allocated
        {
            return Err(Error::OutOfMemory { bytes });
        }
        Ok(Self { address: allocated.action("allocate memory")?, kind, stream: stream.clone() })
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        let Ok(_bound) = self.stream.bind() else { return };
        let pooled = self.kind == MemoryKind::Device && self.stream.uses_driver_pool();
        // These fail only on a device that has faulted, which every other call reports.
        if !pooled {
            let _ = self.stream.synchronize();
        }
        // SAFETY: the memory came from the matching call, and its last use is earlier in the stream.
        let _ = unsafe {
            match self.kind {
                _ if pooled => result::free_async(self.address, self.stream.raw()),
                MemoryKind::Pinned => result::free_host(self.address as *mut c_void),
                _ => result::free_sync(self.address),
            }
        };
    }
}

/// Host memory that is page-locked until this is dropped.
pub(crate) struct PageLock<'a>(&'a Stream, *mut c_void);

impl Drop for PageLock<'_> {
    fn drop(&mut self) {
        // SAFETY: `page_lock` registered the address. As above, only a faulted device fails.
        let _ = self.0.call("unlock memory", || unsafe { sys::cuMemHostUnregister(self.1) });
    }
}

/// `cuMemPrefetchAsync` as CUDA 12.0 has it. cudarc drops it for 13, and 12.0 lacks its successor.
type Prefetch = unsafe extern "C" fn(u64, usize, sys::CUdevice, sys::CUstream) -> CUresult;

static PREFETCH: LazyLock<Option<Prefetch>> = LazyLock::new(|| {
    let (name, mut found) = (c"cuMemPrefetchAsync".as_ptr(), null_mut());
    // SAFETY: the call writes null, or the function of that name and version.
    unsafe {
        sys::cuGetProcAddress_v2(name, &mut found, 12_000, 0, null_mut()).result().ok()?;
        std::mem::transmute::<*mut c_void, Option<Prefetch>>(found)
    }
});

impl Stream {
    /// A CUDA program expects memory like `cudaMalloc`'s. The stream-ordered kind cannot be shared
    /// between processes, needs the stream to be freed, and outlives a reset.
    fn uses_driver_pool(&self) -> bool {
        self.device.memory_pools && !self.is_programs()
    }

    /// Whether kernels can use `malloc`'s memory, as they can on Grace and with HMM.
    fn reaches_all_host_memory(&self) -> bool {
        let attribute = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS;
        // SAFETY: the device is the open context's.
        unsafe {
            result::device::get_attribute(self.inner.context().cu_device(), attribute) == Ok(1)
        }
    }

    /// # Safety
    /// The range must stay allocated until the result is dropped.
    pub(crate) unsafe fn page_lock(
        &self,
        start: *mut c_void,
        bytes: usize,
    ) -> Result<PageLock<'_>> {
        // SAFETY: the caller's duty.
        self.call("page-lock memory", || unsafe {
            sys::cuMemHostRegister_v2(start, bytes, sys::CU_MEMHOSTREGISTER_PORTABLE)
        })?;
        Ok(PageLock(self, start))
    }

    /// Starts moving managed pages, if the device can.
    pub(crate) fn prefetch(&self, address: u64, bytes: usize, to: Location) -> Result<()> {
        const CU_DEVICE_CPU: sys::CUdevice = -1;
        let Some(prefetch) = PREFETCH.filter(|_| self.device.concurrent_managed_access) else {
            return Ok(());
        };
        let device =
            if to == Location::Host { CU_DEVICE_CPU } else { self.inner.context().cu_device() };
        // SAFETY: the call changes no contents, and checks the range.
        self.call("prefetch memory", || unsafe { prefetch(address, bytes, device, self.raw()) })
    }

    /// The kind of memory at `address`, or `None` for host memory that kernels cannot use.
    pub(crate) fn kind_at(&self, address: u64) -> Result<Option<MemoryKind>> {
        let (mut memory_type, mut managed, mut device, mut mapped) = (0u32, 0u32, 0i32, 0u64);
        let mut names = [
            Pointer::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            Pointer::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            Pointer::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            Pointer::CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        ];
        let mut answers: [*mut c_void; 4] = [
            (&raw mut memory_type).cast(),
            (&raw mut managed).cast(),
            (&raw mut device).cast(),
            (&raw mut mapped).cast(),
        ];
        // SAFETY: each answer has room for its attribute. An unknown address gives zeros.
        self.call("identify a pointer", || unsafe {
            sys::cuPointerGetAttributes(4, names.as_mut_ptr(), answers.as_mut_ptr(), address)
        })?;
        let is = |wanted: sys::CUmemorytype| memory_type == wanted as u32;
        Ok(if managed != 0 {
            Some(MemoryKind::Managed)
        } else if is(sys::CUmemorytype::CU_MEMORYTYPE_DEVICE) {
            if device as usize != self.device.index {
                return Err(Error::BadPointer {
                    address: address as usize,
                    reason: "it is on another GPU",
                });
            }
            Some(MemoryKind::Device)
        } else if is(sys::CUmemorytype::CU_MEMORYTYPE_HOST) && mapped == address {
            Some(MemoryKind::Pinned)
        } else if self.is_programs() && self.reaches_all_host_memory() {
            Some(MemoryKind::Managed)
        } else {
            None
        })
    }
}
