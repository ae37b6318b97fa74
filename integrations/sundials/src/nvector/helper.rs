//! A program's own allocator, as a `SUNMemoryHelper`.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use warpvec::{Error, MemoryKind};

use super::failure::{Fault, Result};

/// A `SUNMemory`, whose first field is the address.
type SunMemory = *mut *mut c_void;
/// A pointer to a `cudaStream_t`.
type Queue<'a> = &'a mut *mut c_void;

unsafe extern "C" {
    fn SUNMemoryHelper_Alloc(
        helper: *mut c_void,
        memory: &mut SunMemory,
        bytes: usize,
        kind: c_int,
        queue: Queue,
    ) -> c_int;
    fn SUNMemoryHelper_Dealloc(helper: *mut c_void, memory: SunMemory, queue: Queue) -> c_int;
    fn SUNMemoryHelper_Clone(helper: *mut c_void) -> *mut c_void;
    fn SUNMemoryHelper_Destroy(helper: *mut c_void) -> c_int;
}

#[derive(Clone)]
pub(super) struct Helper(Arc<Inner>);

struct Inner {
    raw: *mut c_void,
    is_clone: bool,
}

// SAFETY: the program uses a helper from whichever threads use its vectors, as with NVECTOR_CUDA.
unsafe impl Send for Inner {}
// SAFETY: as above.
unsafe impl Sync for Inner {}

/// Memory that goes back to its helper when dropped.
pub(super) struct HelperBlock {
    helper: Helper,
    memory: SunMemory,
    stream: *mut c_void,
}

impl Helper {
    /// # Safety
    /// `raw` must be a helper that outlives the result and its blocks.
    pub unsafe fn borrow(raw: *mut c_void) -> Self {
        Self(Arc::new(Inner { raw, is_clone: false }))
    }

    /// Each clone of a vector has its own, since the program may destroy the first before it.
    pub fn duplicate(&self) -> Result<Self> {
        // SAFETY: the helper is alive.
        let raw = unsafe { SUNMemoryHelper_Clone(self.0.raw) };
        if raw.is_null() {
            return Err(Fault::Misuse("the memory helper cannot be cloned"));
        }
        Ok(Self(Arc::new(Inner { raw, is_clone: true })))
    }

    /// No `kind` means ordinary host memory.
    pub fn allocate(
        &self,
        kind: Option<MemoryKind>,
        bytes: usize,
        mut stream: *mut c_void,
    ) -> Result<HelperBlock> {
        let kind = match kind {
            None => 0,
            Some(MemoryKind::Pinned) => 1,
            Some(MemoryKind::Device) => 2,
            Some(MemoryKind::Managed) => 3,
        };
        let mut memory = null_mut();
        // SAFETY: the helper is alive, and the glue checks those numbers.
        match unsafe { SUNMemoryHelper_Alloc(self.0.raw, &mut memory, bytes, kind, &mut stream) } {
            0 if !memory.is_null() => Ok(HelperBlock { helper: self.clone(), memory, stream }),
            _ => Err(Error::OutOfMemory { bytes }.into()),
        }
    }
}

impl HelperBlock {
    pub fn start(&self) -> *mut c_void {
        // SAFETY: the helper made it.
        unsafe { *self.memory }
    }
}

impl Drop for HelperBlock {
    fn drop(&mut self) {
        // SAFETY: the memory is that helper's. It reports its own failures.
        unsafe { SUNMemoryHelper_Dealloc(self.helper.0.raw, self.memory, &mut self.stream) };
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.is_clone {
            // SAFETY: nothing else refers to it.
            unsafe { SUNMemoryHelper_Destroy(self.raw) };
        }
    }
}
