//! What a context's lock protects: the schedule, the storage and a back end, and the launches that
//! join them.

use std::sync::Arc;

use smallvec::SmallVec;
use warpvec_kernels::interpreted::{MAX_STORES, MAX_VALUES};

use crate::backend::Backend;
use crate::backend::cuda::Stream;
use crate::counters::Tally;
use crate::program::Program;
use crate::real::Extent;
use crate::schedule::{BufferId, Demand, Lookahead, Planner, Queue, Region, Rhythm};
use crate::storage::{Lent, Storage};
use crate::{Error, Result};

/// Below this size a GPU vector sits in cache, and one more launch costs more than one more store.
const GPU_THRIFTY_BYTES: usize = 2 << 20;

/// The values and the pending regions at which the queue is launched: room for a Runge-Kutta step
/// of a large model.
const CAPACITY: (usize, usize) = (4096, 512);
/// What the GPU's interpreter runs with no temporary, for when memory is short.
const TIGHT_CAPACITY: (usize, usize) = (MAX_VALUES, MAX_STORES - 3);
/// Memory is short if it has no room for this many more vectors.
const AMPLE_VECTORS: usize = 16;

/// When operations run. The choice changes speed, never a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Queueing {
    /// Queue where it pays: always on the GPU, and above 128 KiB a vector on the CPU.
    #[default]
    Auto,
    /// Run every call at once.
    Off,
    /// Treat the vectors made from now on as long ones, so that small tests take the same paths.
    Always,
}

pub(crate) struct Engine {
    pub queue: Queue,
    pub lookahead: Lookahead,
    pub rhythm: Rhythm,
    pub storage: Storage,
    pub backend: Backend,
    /// That of the latest call.
    pub lent: Lent,
    pub queueing: Queueing,
    /// Whether a reduction that was computed ahead waits for the stream all the same.
    pub reductions_wait: bool,
    pub tally: Arc<Tally>,
    planner: Planner,
    program: Program,
    /// The device's free bytes, and the pool's count of allocations when they were measured.
    free_bytes: Option<(usize, u64)>,
    /// The fault that ended the context's working life.
    failure: Option<Error>,
}

impl Engine {
    pub fn new(context_id: u64, stream: Option<Stream>, tally: Arc<Tally>) -> Result<Self> {
        Ok(Self {
            queue: Queue::default(),
            lookahead: Lookahead::default(),
            rhythm: Rhythm::default(),
            backend: Backend::new(context_id, stream.as_ref())?,
            storage: Storage::new(stream, tally.clone()),
            lent: Lent::default(),
            queueing: Queueing::Auto,
            reductions_wait: false,
            tally,
            planner: Planner::default(),
            program: Program::default(),
            free_bytes: None,
            failure: None,
        })
    }

    /// Runs `work`, unless the device has faulted. An error sticks only if the stream has failed.
    #[inline]
    pub fn checked<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => work(self).map_err(|error| self.diagnose(error)),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Launches programs until `demand` is met. A launch that fails leaves the queue's work queued.
    pub fn settle(&mut self, demand: Demand) -> Result<()> {
        while !self.queue.is_idle() {
            self.tidy();
            let thrifty_bytes = self.thrifty_bytes();
            if !self.planner.plan(&mut self.queue, demand, thrifty_bytes, &mut self.storage) {
                break;
            }
            self.planner.emit(&self.queue, &self.storage, &mut self.program);
            match self.launch() {
                // The driver needs room to load a kernel, and the pool may be holding it.
                Err(Error::OutOfMemory { .. }) => {
                    self.storage.pool.trim().and_then(|()| self.launch())?
                }
                launched => launched?,
            }
            self.planner.retire(&mut self.queue);
            self.rhythm = Rhythm::default();
        }
        self.tidy();
        Ok(())
    }

    /// Launches all queued work, though nothing needs it yet.
    pub fn cut(&mut self) -> Result<()> {
        let rhythm = std::mem::take(&mut self.rhythm);
        self.settle(Demand::EVERYTHING).map(|()| self.rhythm = rhythm)
    }

    /// Undoes what the call in progress has queued.
    pub fn roll_back(&mut self) {
        self.queue.roll_back(&mut self.storage);
        self.tidy();
    }

    /// Waits for everything that has been launched.
    pub fn wait(&self) -> Result<()> {
        wait(&self.backend, &self.tally)
    }

    /// Whether the region is long enough that sparing a store is worth some work.
    #[inline]
    pub fn is_thrifty_with(&self, region: Region) -> bool {
        region.extent.bytes() >= self.thrifty_bytes()
    }

    /// From this size on, a vector is stored only when that pays.
    fn thrifty_bytes(&self) -> usize {
        if self.backend.stream().is_some() && self.queueing != Queueing::Always {
            GPU_THRIFTY_BYTES
        } else {
            0
        }
    }

    /// Launches the queue if it has no room for so many more values.
    #[inline]
    pub fn make_room(&mut self, values: usize, extent: Extent) -> Result<()> {
        let exceeds = |queue: &Queue, capacity: (usize, usize)| {
            queue.size().0 + values > capacity.0 || queue.size().1 > capacity.1
        };
        if !exceeds(&self.queue, TIGHT_CAPACITY) {
            return Ok(());
        }
        let capacity = if self.has_ample_memory(extent) { CAPACITY } else { TIGHT_CAPACITY };
        if exceeds(&self.queue, capacity) {
            self.queue.collect_garbage();
            // With some slack, or a nearly full queue would be collected for every call.
            if exceeds(&self.queue, (capacity.0 / 8 * 7, capacity.1)) {
                return self.cut();
            }
        }
        Ok(())
    }

    /// Runs `allocate`; if memory is short, again without the former buffers.
    pub fn with_all_memory<R>(
        &mut self,
        mut allocate: impl FnMut(&mut Self) -> Result<R>,
    ) -> Result<R> {
        match allocate(self) {
            Err(Error::OutOfMemory { .. }) if self.storage.has_former_buffers() => {
                self.trim().and_then(|()| allocate(self))
            }
            outcome => outcome,
        }
    }

    /// Gives back all memory that no vector has.
    pub fn trim(&mut self) -> Result<()> {
        let mut former = SmallVec::<[Region; 8]>::from_iter(self.storage.former_buffers());
        former.sort_unstable_by_key(|region| region.buffer);
        self.settle(Demand { changing: &former, ..Demand::default() })?;
        self.storage.pool.trim()
    }

    /// Forgets the stores to a dropped buffer, and frees it once no queued work reads it.
    pub fn drop_buffer(&mut self, buffer: BufferId) {
        let whole = self.storage.whole(buffer);
        self.lookahead.give_up(whole);
        self.queue.discard(whole);
        self.tidy();
        let is_own = |load: Region| load.buffer == buffer;
        if !self.storage.can_spare(buffer) && self.queue.reads(is_own) {
            // If this fails, the buffer is kept all the same, and the error comes again later.
            let _ = self.checked(|engine| {
                engine.settle(Demand { changing: &[whole], ..Demand::default() })
            });
        }
        if self.queue.reads(is_own) {
            self.storage.keep_as_former(buffer);
            self.tidy();
        } else {
            self.storage.free(buffer);
        }
    }

    /// Forgets the stores to a region that is about to be overwritten from outside. Returns whether
    /// its buffer has moved, and so left its old contents to the queued work that reads them.
    pub fn overwrite_elsewhere(&mut self, region: Region) -> bool {
        self.queue.discard(region);
        self.tidy();
        self.is_thrifty_with(region)
            && region == self.storage.whole(region.buffer)
            && self.queue.reads(|load| load.overlaps(region))
            && self.queue.move_out(region.buffer, &mut self.storage)
    }

    /// Frees the former buffers that nothing reads any more, or gives them to copies of themselves.
    #[inline]
    fn tidy(&mut self) {
        if self.storage.has_former_buffers() && !self.queue.has_savepoint() {
            self.queue.replace_copies(|copy, original| self.storage.take_over(copy, original));
            self.queue.collect_garbage();
            self.storage
                .free_former_buffers(|buffer| self.failure.is_none() && self.queue.names(buffer));
        }
    }

    fn launch(&mut self) -> Result<()> {
        // SAFETY: a program names only memory that a call's operands vouched for when it was queued,
        // or that has taken its place. None of it is freed, lent or borrowed by a guard until the
        // queue has let go of it. The inputs of its patterns were checked with their expression.
        let work = unsafe {
            self.backend.run(&mut self.program, &mut |extent| self.storage.borrow_temporary(extent))
        };
        self.storage.return_temporaries();
        work.map(|work| self.tally.launched(work.launches, work.bytes_moved))
    }

    /// On the CPU a longer queue takes no more memory.
    fn has_ample_memory(&mut self, extent: Extent) -> bool {
        let (Some(gpu), stats) = (self.backend.gpu(), self.storage.pool.stats) else { return true };
        let known = self.free_bytes.filter(|known| known.1 == stats.allocations);
        let (free, _) =
            *self.free_bytes.insert(known.unwrap_or_else(|| (gpu.free_bytes(), stats.allocations)));
        (free + stats.cached_bytes) / AMPLE_VECTORS >= extent.bytes()
    }

    #[cold]
    fn diagnose(&mut self, error: Error) -> Error {
        match (&error, self.backend.stream().map(Stream::check)) {
            (Error::Cuda { .. }, Some(Err(failure))) => self.failure.insert(failure).clone(),
            _ => error,
        }
    }
}

pub(super) fn wait(backend: &Backend, tally: &Tally) -> Result<()> {
    backend.stream().map_or(Ok(()), |stream| {
        tally.waited();
        stream.synchronize()
    })
}
