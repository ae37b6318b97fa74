//! Memory whose address the program knows.
//!
//! The program may pass such an address from vector to vector, so the memory lasts for as long as
//! any vector points to it. It may also take the memory over, or hand over its own. So the memory
//! is freed in the end only if some vector still has a [`Claim`] to it.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use warpvec::cudarc::driver::sys;
use warpvec::{Context, Error, Location, NVector};

use super::Real;
use super::failure::Result;
use super::helper::HelperBlock;

const PAGE_BYTES: usize = 4 << 10;
const LONG_BYTES: usize = 128 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Finds memory by its address. It is in parts so that the threads of an ensemble seldom meet.
static KNOWN: [Mutex<BTreeMap<usize, Weak<Memory>>>; 61] =
    [const { Mutex::new(BTreeMap::new()) }; 61];

fn known_near(start: *mut Real) -> &'static Mutex<BTreeMap<usize, Weak<Memory>>> {
    &KNOWN[start.addr() % KNOWN.len()]
}

#[expect(dead_code, reason = "held to be freed")]
enum Source {
    /// Ours or the program's; `free` takes both.
    Malloc,
    /// It has a loan that never ends.
    Vector(Arc<NVector<Real>>),
    Helper(HelperBlock),
}

pub(super) struct Memory {
    start: *mut Real,
    /// The elements that it holds, unless the program made it.
    capacity: Option<usize>,
    source: Option<Source>,
    claims: AtomicUsize,
    /// Set while nobody claims memory that `free` would not take, so that a vector can find it again.
    orphan: Mutex<Option<Arc<Memory>>>,
    /// Whether the host, and the device, have ever been given the address.
    is_out: [AtomicBool; 2],
    /// The GPU that may be using it.
    gpu: OnceLock<Context>,
    is_page_locked: AtomicBool,
}

// SAFETY: the pointer is only an address here, and a helper may be used from any thread.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

/// A vector's duty to free some memory. Dropping it leaves the duty to the last one out.
pub(super) struct Claim(Arc<Memory>);

impl Claim {
    pub fn new(memory: Arc<Memory>) -> Self {
        memory.claims.fetch_add(1, Relaxed);
        *memory.orphan.lock() = None;
        Self(memory)
    }

    /// `len` elements from `malloc`, with arbitrary contents.
    pub fn on_heap(len: usize) -> Result<Self> {
        static LONG_ONES: AtomicUsize = AtomicUsize::new(0);
        let bytes = len.saturating_mul(size_of::<Real>()).max(1);
        let alignment = match bytes {
            // `malloc`'s own, which is several times quicker to get.
            ..512 => 16,
            512..LONG_BYTES => 64,
            // Long vectors that all began at one offset in a page would compete for cache sets.
            _ => 64 << (LONG_ONES.fetch_add(1, Relaxed) % 6),
        };
        let mut start = null_mut();
        // SAFETY: the alignment is a power of two, and the advice is for pages of the new block.
        unsafe {
            if libc::posix_memalign(&mut start, alignment, bytes) != 0 {
                return Err(Error::OutOfMemory { bytes }.into());
            }
            #[cfg(target_os = "linux")]
            if bytes >= 2 * HUGE_PAGE_BYTES {
                let skipped = start.align_offset(PAGE_BYTES);
                libc::madvise(start.add(skipped), bytes - skipped, libc::MADV_HUGEPAGE);
            }
        }
        Ok(Self::register(start.cast(), Some(len), Source::Malloc, None))
    }

    /// The program's own block from `malloc`, which it has told a vector to free.
    pub fn take_over(start: *mut Real) -> Self {
        Self::register(start, None, Source::Malloc, None)
    }

    /// The memory at `start` that `vector` has lent for good.
    pub fn of_vector(vector: Arc<NVector<Real>>, start: *mut Real) -> Self {
        let (len, context) = (vector.len(), vector.context().clone());
        Self::register(start, Some(len), Source::Vector(vector), Some(&context))
    }

    pub fn of_helper(block: HelperBlock, len: usize, context: &Context) -> Self {
        Self::register(block.start().cast(), Some(len), Source::Helper(block), Some(context))
    }

    fn register(
        start: *mut Real,
        capacity: Option<usize>,
        source: Source,
        context: Option<&Context>,
    ) -> Self {
        let memory = Arc::new(Memory {
            start,
            capacity,
            source: Some(source),
            claims: AtomicUsize::default(),
            orphan: Mutex::default(),
            is_out: Default::default(),
            gpu: context
                .filter(|context| context.is_gpu())
                .cloned()
                .map_or_else(OnceLock::new, OnceLock::from),
            is_page_locked: AtomicBool::default(),
        });
        known_near(start).lock().insert(start.addr(), Arc::downgrade(&memory));
        Self::new(memory)
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.0
    }

    /// Leaves the memory to the program.
    pub fn give_up(self) {
        if self.0.claims.fetch_sub(1, Relaxed) == 1 && !self.0.is_from_malloc() {
            *self.0.orphan.lock() = Some(self.0.clone());
        }
    }
}

impl Memory {
    pub fn at(start: *mut Real) -> Option<Arc<Self>> {
        known_near(start).lock().get(&start.addr()).and_then(Weak::upgrade)
    }

    pub fn start(&self) -> *mut Real {
        self.start
    }

    /// Whether the program could pass it to `free`.
    pub fn is_from_malloc(&self) -> bool {
        matches!(self.source, Some(Source::Malloc))
    }

    pub fn is_orphan(&self) -> bool {
        self.orphan.lock().is_some()
    }

    pub fn holds(&self, len: usize) -> bool {
        // The program may have used `realloc`, and got the same address back.
        #[cfg(target_os = "linux")]
        if self.is_from_malloc() && self.capacity.is_some_and(|capacity| len > capacity) {
            // SAFETY: the block is from `malloc`, and the program has just said that it is in use.
            return len
                <= unsafe { libc::malloc_usable_size(self.start.cast()) } / size_of::<Real>();
        }
        self.capacity.is_none_or(|capacity| len <= capacity)
    }

    pub fn is_out(&self, side: Location) -> bool {
        self.is_out[side as usize].load(Relaxed)
    }

    pub fn note_out(&self, side: Location) {
        self.is_out[side as usize].store(true, Relaxed);
    }

    /// Maps our own block from `malloc` into a GPU, where it lies. If that fails, the GPU works on
    /// copies of it, as it does with the program's arrays.
    pub fn reach_from(&self, gpu: &Context) {
        let (true, Some(len)) = (self.is_from_malloc(), self.capacity) else { return };
        if self.gpu.set(gpu.clone()).is_ok() {
            let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
            // SAFETY: the block is unlocked before it is freed.
            let lock = || unsafe {
                sys::cuMemHostRegister_v2(self.start.cast(), len * size_of::<Real>(), flags)
            };
            let is_locked = gpu.on_device(lock) == Ok(sys::CUresult::CUDA_SUCCESS);
            self.is_page_locked.store(is_locked, Relaxed);
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut known = known_near(self.start).lock();
        // If the program has freed the block, its address may be another's by now.
        if known.get(&self.start.addr()).is_some_and(|entry| entry.strong_count() == 0) {
            known.remove(&self.start.addr());
        }
        drop(known);

        Context::without_streams(|| {
            // A kernel on any stream may still have the address. Other calls report a faulted GPU.
            if let Some(gpu) = self.gpu.take() {
                let _ = gpu.wait_for_device();
                if *self.is_page_locked.get_mut() {
                    // SAFETY: `reach_from` locked it.
                    let _ =
                        gpu.on_device(|| unsafe { sys::cuMemHostUnregister(self.start.cast()) });
                }
            }
            match self.source.take() {
                // SAFETY: a claim says that the block is ours to free, and nothing points to it.
                Some(Source::Malloc) if *self.claims.get_mut() > 0 => unsafe {
                    libc::free(self.start.cast())
                },
                source => drop(source),
            }
        });
    }
}
