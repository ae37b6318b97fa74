//! What one `N_Vector` is: its traits, and the memory that it points to at present.

mod pointers;
mod serial;

use std::ptr::null_mut;
use std::sync::Arc;

use warpvec::{Context, Location, NVector};

use super::Real;
use super::contexts::SharedContext;
use super::failure::{Fault, Result};
use super::family::Traits;
use super::memory::{Claim, Memory};
use super::ownership::Ownership;
use super::placement::QUICKER_ON_GPU_BYTES;
use super::storage::Storage;

/// CPU vectors up to this size are never queued, so their pointer can be out from the start.
const UNQUEUED_BYTES: usize = 128 << 10;
/// From this size on, it pays to know that a vector has never been used.
const LONG_BYTES: usize = 32 << 10;

/// The bits that tell an operation, without a lock, what is unusual about an operand.
pub(super) mod marks {
    /// The state must be consulted.
    pub const UNREADY: u8 = 1;
    /// It must be consulted before the vector is written.
    pub const UNREADY_TO_WRITE: u8 = 2;
    /// It must be consulted before a reduction.
    pub const UNREADY_TO_REDUCE: u8 = 4;
    /// The memory is the program's, and may overlap another vector's.
    pub const WINDOW: u8 = 8;
    /// The program can capture the stream.
    pub const CAPTURABLE: u8 = 16;
    pub const ON_GPU: u8 = 32;
    /// Its operations take the context's lock.
    pub const QUEUED: u8 = 64;
}

pub(super) struct State {
    pub len: usize,
    pub traits: Traits,
    storage: Option<Storage>,
    ownership: Ownership,
    /// The separate array of explicit copies, and what keeps it alive if it is some vector's own.
    host_array: (*mut Real, Option<Arc<Memory>>),
    is_clone: bool,
    /// Nothing has used it since it was zeroed, so it can move with no copy, and has no readers.
    is_untouched: bool,
}

impl State {
    pub fn empty(traits: Traits, len: usize) -> Self {
        Self {
            len,
            traits,
            storage: None,
            ownership: Ownership::default(),
            host_array: (null_mut(), None),
            is_clone: false,
            is_untouched: false,
        }
    }

    pub fn zeros(traits: Traits, len: usize) -> Result<Self> {
        let mut state = Self::empty(traits, len);
        let Traits { context, kind, .. } = &state.traits;
        state.ownership.owns_data = true;
        let Some(claim) = state.allocate_in_the_open()? else {
            state.storage = Some(Storage::private(NVector::zeros_in(context, len, *kind)?));
            state.is_untouched = state.bytes() >= LONG_BYTES;
            return Ok(state);
        };
        let side = state.traits.side_to_serve(Location::Device);
        // SAFETY: the storage keeps the memory, which nothing else uses yet.
        let storage = unsafe {
            let storage = Storage::over(context, claim.memory().start(), len, side)?;
            storage.view().alias().fill(0.0)?;
            storage
        };
        // The getters will not wait, since the pointer is out already.
        if context.is_gpu() {
            storage.wait()?;
        }
        state.storage = Some(storage);
        state.ownership.add(claim);
        Ok(state)
    }

    /// Memory that does not come from the context's pool, for the vectors that want such.
    fn allocate_in_the_open(&self) -> Result<Option<Claim>> {
        let Traits { context, kind, helper, .. } = &self.traits;
        let stays_on_cpu = !(context.is_gpu() || self.traits.is_movable);
        Ok(match helper {
            _ if self.len == 0 => None,
            Some(helper) => {
                let block = helper.allocate(Some(*kind), self.bytes(), context.raw_stream())?;
                Some(Claim::of_helper(block, self.len, context))
            }
            None if stays_on_cpu && self.bytes() <= UNQUEUED_BYTES => {
                Some(Claim::on_heap(self.len)?)
            }
            None => None,
        })
    }

    pub fn new_clone(&self, with_memory: bool) -> Result<Self> {
        let mut traits = self.traits.clone();
        traits.helper = traits.helper.map(|helper| helper.duplicate()).transpose()?;
        if traits.is_movable {
            traits.context = traits.family.placement.context();
        }
        let mut clone = if with_memory {
            Context::without_streams(|| Self::zeros(traits, self.len))?
        } else {
            Self::empty(traits, self.len)
        };
        clone.is_clone = true;
        Ok(clone)
    }

    /// Does what `N_VDestroy` must before the state is dropped.
    pub fn end(&mut self) -> Result<()> {
        // Programs rely on the wait in NVECTOR_CUDA's `cudaFree`. Other calls report a faulted GPU.
        if self.traits.explicit_copies {
            let _ = self.traits.context.wait_for_device();
        }
        if Memory::at(self.start()).is_some_and(|memory| memory.is_orphan()) {
            return Err(Fault::Misuse(
                "NV_OWN_DATA_S is cleared, but the array is not from malloc; it stays allocated, \
                 and must not be passed to free",
            ));
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.len.saturating_mul(size_of::<Real>())
    }

    pub fn view(&self) -> Result<&Arc<NVector<Real>>> {
        match self.storage.as_ref().map(Storage::view) {
            Some(view) if view.len() == self.len => Ok(view),
            Some(_) => Err(Fault::Misuse("NV_LENGTH_S is more than the vector's memory holds")),
            None => Err(Fault::NoMemory),
        }
    }

    /// The pointer that is out for good, or NULL.
    pub fn start(&self) -> *mut Real {
        self.storage.as_ref().map_or(null_mut(), Storage::start)
    }

    pub fn marks(&self) -> u8 {
        let has = |test: fn(&Storage) -> bool| self.storage.as_ref().is_some_and(test);
        let context = &self.traits.context;
        [
            (marks::UNREADY, self.view().is_err() || self.is_untouched),
            (marks::UNREADY_TO_WRITE, has(Storage::has_retired)),
            (marks::UNREADY_TO_REDUCE, self.traits.reduction_stream.is_some() || self.is_watched()),
            (marks::WINDOW, has(Storage::is_window)),
            (marks::CAPTURABLE, !context.raw_stream().is_null()),
            (marks::ON_GPU, context.is_gpu()),
            (marks::QUEUED, context.is_gpu() || self.bytes() > UNQUEUED_BYTES),
        ]
        .into_iter()
        .fold(0, |all, (mark, applies)| if applies { all | mark } else { all })
    }

    /// Whether its reductions count towards a move to the GPU.
    fn is_watched(&self) -> bool {
        self.traits.is_movable
            && self.bytes() >= QUICKER_ON_GPU_BYTES
            && !self.traits.context.is_gpu()
            && self.traits.family.placement.is_watching()
    }

    /// Does what must come before a reduction that has this vector as its first operand.
    pub fn begin_reduction(&mut self) -> Result<()> {
        if self.is_watched() {
            self.traits.family.placement.note_reduction(self.bytes());
        }
        self.traits.reduction_stream.map_or(Ok(()), |stream| self.traits.context.wait_for(stream))
    }

    /// Gets ready to be an operand, and returns the view to use.
    pub fn begin_use(&mut self, is_written: bool) -> Result<Arc<NVector<Real>>> {
        self.follow_family()?;
        self.is_untouched = false;
        // `realloc` may have grown the array in place since the length was set.
        if let Some(storage) =
            self.storage.as_mut().filter(|storage| storage.view().len() < self.len)
        {
            storage.set_len(self.len)?;
        }
        if is_written {
            self.drop_former_views();
        }
        self.view().cloned()
    }

    /// For calls that no other thread's may run beside.
    pub fn drop_former_views(&mut self) {
        self.storage.iter_mut().for_each(Storage::drop_retired);
    }

    /// Moves to where the family belongs, unless it is acquired.
    fn follow_family(&mut self) -> Result<()> {
        if self.traits.is_movable && self.check_released().is_ok() {
            self.move_to(self.traits.family.placement.context())?;
        }
        Ok(())
    }

    /// Goes to the GPU for good, if it is free to go and there is one.
    pub fn settle_on_gpu(&mut self) -> Result<()> {
        self.note_use(Location::Device, false)?;
        self.traits.is_movable = false;
        Ok(())
    }

    pub fn move_to(&mut self, context: Arc<SharedContext>) -> Result<()> {
        if Arc::ptr_eq(&context, &self.traits.context) {
            return Ok(());
        }
        if let Some(storage) = &mut self.storage {
            storage.move_to(&context, self.is_untouched)?;
            if self.is_untouched {
                storage.drop_retired();
            }
        }
        if self.traits.explicit_copies {
            context.set_reductions_wait(true);
        }
        let former = std::mem::replace(&mut self.traits.context, context);
        Context::without_streams(|| drop(former));
        Ok(())
    }

    /// The contexts that hold the work of this vector's family.
    pub fn contexts(&self) -> Vec<Arc<SharedContext>> {
        if self.traits.is_movable {
            self.traits.family.placement.contexts()
        } else {
            vec![self.traits.context.clone()]
        }
    }

    fn check_released(&self) -> Result<()> {
        self.storage.as_ref().map_or(Ok(()), Storage::check_released)
    }
}
