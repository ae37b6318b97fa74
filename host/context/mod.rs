//! A back end with its queue, memory and settings.

mod door;
mod engine;
mod expression;
mod open;
mod operand;
mod outside;
mod queued;
mod settings;
mod short;
mod turns;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cudarc::driver::CudaStream;
pub(crate) use door::{
    Arithmetic, Call, assign, dot_of_factors, map, reduce, reduce_each, whereabouts,
};
use engine::Engine;
pub use engine::Queueing;
pub(crate) use expression::Expression;
pub(crate) use operand::{Allocation, Operand, Target};
pub(crate) use outside::Outside;
use parking_lot::{Mutex, MutexGuard};
use turns::Turns;

use crate::backend::Device;
use crate::backend::cpu::{Cpu, ShortPath};
use crate::backend::cuda::{LoadedModule, Stream};
use crate::counters::{Counters, Tally};
use crate::schedule::Demand;
use crate::storage::Token;
use crate::{DeviceInfo, Error, MemoryStats, Real, Result};

struct Shared {
    id: u64,
    stream: Option<Stream>,
    short_path: ShortPath,
    tally: Arc<Tally>,
    turns: Turns,
    engine: Mutex<Engine>,
}

/// A GPU stream or the CPU, with the queue, memory pool and settings of its vectors.
///
/// Clones are handles to one context, and each vector holds one, so any drop order is safe.
/// Threads may share a context and take turns on it, or work side by side on separate ones.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

impl Context {
    fn open(stream: Option<Stream>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (id, tally) = (NEXT_ID.fetch_add(1, Relaxed), Arc::<Tally>::default());
        let engine = Engine::new(id, stream.clone(), tally.clone())?;
        let short_path = ShortPath::new(engine.backend.reduce_partitioning.blocks);
        let (turns, engine) = (Turns::default(), Mutex::new(engine));
        Ok(Self(Arc::new(Shared { id, stream, short_path, tally, turns, engine })))
    }

    /// Whether the work runs on a GPU.
    #[inline]
    pub fn is_gpu(&self) -> bool {
        self.0.stream.is_some()
    }

    /// The GPU's name, or the CPU's instruction set.
    pub fn name(&self) -> String {
        self.device().map_or_else(Cpu::name, |device| device.name.clone())
    }

    /// The GPU's properties; `None` on the CPU.
    pub fn device(&self) -> Option<&DeviceInfo> {
        self.0.stream.as_ref().map(|stream| &*stream.device)
    }

    /// The stream that the work goes to; `None` on the CPU.
    pub fn cuda_stream(&self) -> Option<&Arc<CudaStream>> {
        self.0.stream.as_ref().map(|stream| &stream.inner)
    }

    /// Launches all queued work. On a GPU it does not wait for it.
    pub fn flush(&self) -> Result<()> {
        self.engine().checked(|engine| engine.settle(Demand::EVERYTHING))
    }

    /// Launches all queued work, and waits until it is done.
    pub fn synchronize(&self) -> Result<()> {
        self.engine()
            .checked(|engine| engine.settle(Demand::EVERYTHING).and_then(|()| engine.wait()))
    }

    /// Waits for what has been launched on the stream, by anyone, and launches nothing.
    pub fn wait(&self) -> Result<()> {
        self.engine().checked(|engine| engine.wait())
    }

    /// What the context has done so far.
    pub fn counters(&self) -> Counters {
        self.0.tally.read()
    }

    /// How much memory the context's vectors use.
    pub fn memory_stats(&self) -> MemoryStats {
        self.engine().storage.stats()
    }

    /// Gives the memory that is kept for reuse back to the driver or the system.
    pub fn trim_memory(&self) -> Result<()> {
        self.engine().checked(Engine::trim)
    }

    /// Runs `body` with `data` page-locked, so that transfers to and from it go at the bus's full
    /// speed. Locking costs about as much as one slow transfer. On the CPU it only runs `body`.
    ///
    /// Copies of your own to or from `data` become asynchronous: wait for them before `body` ends.
    pub fn with_page_locked<T: Real, R>(
        &self,
        data: &mut [T],
        body: impl FnOnce(&mut [T]) -> R,
    ) -> Result<R> {
        let stream = self.0.stream.as_ref().filter(|_| !data.is_empty());
        // SAFETY: the lock ends with this call, even by a panic, and `data` outlives the call.
        let lock = stream
            .map(|stream| unsafe { stream.page_lock(data.as_mut_ptr().cast(), size_of_val(data)) });
        let _lock = lock.transpose()?;
        Ok(body(data))
    }

    /// Calls `share(0)` to `share(count - 1)` on the context's threads, and waits for them, so that
    /// a host loop of your own does not compete with them. On a GPU context the caller makes all the
    /// calls.
    pub fn in_parallel(&self, count: usize, share: impl Fn(usize) + Sync) {
        let team = match &self.engine().backend.device {
            Device::Cpu(cpu) => Some((cpu.team.clone(), count.min(cpu.threads))),
            Device::Gpu(_) => None,
        };
        let Some((team, threads)) = team else { return (0..count).for_each(share) };
        let first = |thread: usize| thread * count / threads;
        team.run(threads, &|thread| (first(thread)..first(thread + 1)).for_each(&share));
    }

    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    #[inline]
    pub(crate) fn owns(&self, context_id: u64) -> Result<()> {
        if self.id() == context_id { Ok(()) } else { Err(Error::ContextMismatch) }
    }

    pub(crate) fn stream(&self) -> Result<&Stream> {
        self.0.stream.as_ref().ok_or(Error::NeedsGpu)
    }

    #[inline]
    fn short_path(&self) -> &ShortPath {
        &self.0.short_path
    }

    #[inline]
    pub(crate) fn tally(&self) -> &Tally {
        &self.0.tally
    }

    /// Runs `work` with the lock, unless the device has faulted.
    #[inline]
    pub(crate) fn outside<R>(&self, work: impl FnOnce(&mut Outside) -> Result<R>) -> Result<R> {
        self.engine_in_turn().checked(|engine| work(&mut Outside(engine)))
    }

    /// Ends a loan of the operand's buffer, even after a fault.
    pub(crate) fn end_loan(&self, operand: Operand, token: Token) {
        self.engine().storage.end_loan(operand.region().buffer, token);
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.engine().has_failed()
    }

    pub(crate) fn module(&self, ptx: &str) -> Result<Arc<LoadedModule>> {
        self.engine().checked(|engine| engine.backend.gpu().ok_or(Error::NeedsGpu)?.module(ptx))
    }

    #[inline]
    fn engine(&self) -> MutexGuard<'_, Engine> {
        self.0.engine.lock()
    }

    /// For a call that adds work, or needs its results.
    #[inline]
    fn engine_in_turn(&self) -> MutexGuard<'_, Engine> {
        self.0.turns.take(|| self.0.engine.is_locked());
        self.engine()
    }
}

/// Handles are equal if they are to the same context.
impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Context")
            .field("id", &self.id())
            .field("name", &self.name())
            .finish()
    }
}
