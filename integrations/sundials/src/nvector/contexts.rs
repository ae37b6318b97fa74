//! The contexts that C programs share without naming them: one for each stream, and on the CPU one
//! for each thread.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use warpvec::cudarc::driver::sys;
use warpvec::{Context, ReducePartitioning, Result, StreamPartitioning};

use super::failure::Fault;
use super::openmp::{OpenMpTeam, RunTeam};

/// `cudaStreamLegacy`, another name for stream 0.
const LEGACY_STREAM: usize = 1;
/// `cudaStreamPerThread`. Streams above it can be destroyed.
const LAST_BUILT_IN_STREAM: usize = 2;

/// A context, with what it takes to undo its settings.
pub(super) struct SharedContext {
    context: Context,
    /// The program's stream, as an address; 0 for stream 0 and for the CPU.
    stream: usize,
    default_stream_block: u32,
    default_reduce: ReducePartitioning,
    run_team: Option<RunTeam>,
}

/// A device and one of its streams.
type Key = (usize, usize);

struct Entry {
    key: Key,
    shared: Weak<SharedContext>,
    /// A stream that cannot be destroyed keeps its pool and kernels.
    _kept: Option<Arc<SharedContext>>,
}

static OPEN: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
/// The process that first asked for a GPU.
static STARTED_IN: LazyLock<u32> = LazyLock::new(std::process::id);

fn find_or_open(
    key: Key,
    open: impl FnOnce() -> Result<SharedContext>,
) -> Result<Arc<SharedContext>> {
    LazyLock::force(&STARTED_IN);
    let mut entries = OPEN.lock();
    // A reset of its device ends a context.
    let has_survived = |shared: Arc<SharedContext>| shared.on_device(|| ()).is_ok();
    Context::without_streams(|| {
        entries.retain(|entry| entry.shared.upgrade().is_some_and(has_survived));
    });
    if let Some(shared) =
        entries.iter().filter(|entry| entry.key == key).find_map(|entry| entry.shared.upgrade())
    {
        return Ok(shared);
    }
    let shared = Arc::new(Context::without_streams(open)?);
    let _kept = (key.1 <= LAST_BUILT_IN_STREAM).then(|| shared.clone());
    entries.push(Entry { key, shared: Arc::downgrade(&shared), _kept });
    Ok(shared)
}

impl SharedContext {
    pub fn new(context: Context) -> Self {
        Self {
            default_stream_block: context.stream_partitioning().block_size(),
            default_reduce: context.reduce_partitioning(),
            context,
            stream: 0,
            run_team: None,
        }
    }

    /// The calling thread's, so that the solves of an ensemble do not take turns on one queue. Its
    /// first call decides whether it runs on OpenMP's threads, and on how many; 0 is one a core.
    pub fn cpu(run_team: Option<RunTeam>, threads: usize) -> Result<Arc<Self>> {
        thread_local! {
            static OWN: OnceCell<Arc<SharedContext>> = const { OnceCell::new() };
        }
        if let Ok(Some(shared)) = OWN.try_with(|own| own.get().cloned()) {
            return Ok(shared);
        }
        let shared = Arc::new(Self { run_team, ..Self::new(Context::cpu()) });
        if threads > 0 {
            shared.set_threads(threads)?;
        }
        // The thread may be past its own destructors, in one of the program's.
        let _ = OWN.try_with(|own| own.set(shared.clone()));
        Ok(shared)
    }

    /// Starts CUDA to find out. It does not work in a child whose parent had started it.
    pub fn has_gpu() -> Result<bool> {
        Ok(*STARTED_IN == std::process::id() && Context::default_device()?.is_some())
    }

    pub fn any_gpu_is_open() -> bool {
        !OPEN.lock().is_empty()
    }

    /// Stream 0 of the device that `WARPVEC_BACKEND` numbers, or else of the thread's current one.
    pub fn gpu() -> Result<Arc<Self>> {
        let is_numbered = std::env::var("WARPVEC_BACKEND").is_ok_and(|name| name.contains(':'));
        let device = if is_numbered { Context::default_device()? } else { current_device() };
        // SAFETY: stream 0 always exists.
        unsafe { Self::on_stream(device.unwrap_or(0), null_mut()) }
    }

    /// # Safety
    /// As for [`Context::on_raw_stream`].
    pub unsafe fn on_stream(device: usize, stream: *mut c_void) -> Result<Arc<Self>> {
        let stream = if stream.addr() == LEGACY_STREAM { null_mut() } else { stream };
        find_or_open((device, stream.addr()), || {
            // SAFETY: the caller's duty.
            let context = unsafe { Context::on_raw_stream(device, stream) }?;
            Ok(Self { stream: stream.expose_provenance(), ..Self::new(context) })
        })
    }

    pub fn raw_stream(&self) -> *mut c_void {
        self.stream as *mut c_void
    }

    /// Waits for another of the program's streams on this device.
    pub fn wait_for(&self, stream: *mut c_void) -> Result<(), Fault> {
        // SAFETY: the program vouches for the stream while it reduces on it.
        let waited = self.on_device(|| unsafe { sys::cuStreamSynchronize(stream.cast()) })?;
        waited.result().map_err(|_| Fault::Misuse("the stream for reductions has failed"))
    }

    pub fn set_threads(&self, threads: usize) -> Result<()> {
        self.context.set_threads(threads)?;
        if let Some(run) = self.run_team {
            self.set_thread_team(OpenMpTeam::new(run, threads));
        }
        Ok(())
    }

    /// Each is a block size and a bound on the grid, with 0 for the default.
    pub fn set_partitioning(&self, stream: [u32; 2], reduce: [u32; 2]) -> Result<()> {
        let or = |given: u32, default: u32| if given == 0 { default } else { given };
        let block = or(stream[0], self.default_stream_block);
        let streaming = match stream[1] {
            0 => StreamPartitioning::one_pack_per_thread(block),
            grid => StreamPartitioning::grid_stride(block, grid),
        }?;

        let (default, current) = (&self.default_reduce, self.reduce_partitioning());
        let block = or(reduce[0], default.block_size());
        let grid = or(reduce[1], (default.max_blocks() * default.block_size()).div_ceil(block));
        if reduce == [0, 0] {
            self.set_reduce_partitioning(default.clone())?;
        } else if (block, grid) != (current.block_size(), current.max_blocks()) {
            // Only on a change: programs set one policy on vector after vector, and this allocates.
            self.set_reduce_partitioning(ReducePartitioning::new(self, block, grid)?)?;
        }
        self.set_stream_partitioning(streaming);
        Ok(())
    }
}

impl Deref for SharedContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

/// What `cudaSetDevice` chose for this thread, if anything.
fn current_device() -> Option<usize> {
    static HAS_DRIVER: LazyLock<bool> =
        LazyLock::new(|| warpvec::devices().is_ok_and(|devices| !devices.is_empty()));
    let mut device = 0;
    // SAFETY: the driver is called only if it is there, and writes one integer.
    let found = *HAS_DRIVER && unsafe { sys::cuCtxGetDevice(&mut device) }.result().is_ok();
    found.then_some(device as usize)
}
