//! The contexts that C programs share without naming them: one for each stream, and on the CPU one
//! for each thread.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::mem::transmute;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use warpvec::cudarc::driver::sys;
use warpvec::{Context, ReducePartitioning, Result, StreamPartitioning, ThreadTeam};

/// `cudaStreamPerThread`. It and `cudaStreamLegacy`, which is 1, are both ordered with stream 0.
const LAST_BUILT_IN_STREAM: usize = 2;

/// The glue's `run_team`: calls `job(state, index)` for each index below `jobs`, on OpenMP threads.
pub(super) type RunTeam = unsafe extern "C" fn(
    threads: usize,
    jobs: usize,
    job: unsafe extern "C" fn(state: JobState, index: usize),
    state: JobState,
);

/// A `&dyn Fn`. It goes by value, since each pointer that a worker follows is a miss in its cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct JobState([*const c_void; 2]);

/// A context, with what it takes to undo its settings.
pub(super) struct SharedContext {
    context: Context,
    default_stream_block: u32,
    default_reduce: ReducePartitioning,
    run_team: Option<RunTeam>,
}

/// A device and one of its streams.
type Key = (usize, usize);

struct Entry {
    key: Key,
    shared: Weak<SharedContext>,
    /// Stream 0 keeps its pool and kernels. Other streams may be destroyed.
    _kept: Option<Arc<SharedContext>>,
}

static OPEN: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

fn find_or_open(
    key: Key,
    open: impl FnOnce() -> Result<SharedContext>,
) -> Result<Arc<SharedContext>> {
    let mut entries = OPEN.lock();
    if let Some(shared) =
        entries.iter().filter(|entry| entry.key == key).find_map(|entry| entry.shared.upgrade())
    {
        return Ok(shared);
    }
    entries.retain(|entry| entry.shared.strong_count() > 0);
    let shared = Arc::new(open()?);
    let _kept = matches!(key, (_, 0)).then(|| shared.clone());
    entries.push(Entry { key, shared: Arc::downgrade(&shared), _kept });
    Ok(shared)
}

impl SharedContext {
    pub fn new(context: Context, run_team: Option<RunTeam>) -> Self {
        Self {
            default_stream_block: context.stream_partitioning().block_size(),
            default_reduce: context.reduce_partitioning(),
            context,
            run_team,
        }
    }

    /// The calling thread's, so that the solves of an ensemble do not take turns on one queue. Its
    /// first call decides whether it runs on an OpenMP team, and of how many threads.
    pub fn cpu(team: Option<(RunTeam, usize)>) -> Result<Arc<Self>> {
        thread_local! {
            static OWN: OnceCell<Arc<SharedContext>> = const { OnceCell::new() };
        }
        if let Ok(Some(shared)) = OWN.try_with(|own| own.get().cloned()) {
            return Ok(shared);
        }
        let shared = Arc::new(Self::new(Context::cpu(), team.map(|(run_team, _)| run_team)));
        team.map_or(Ok(()), |(_, threads)| shared.set_threads(threads))?;
        // The thread may be past its own destructors, in one of the program's.
        let _ = OWN.try_with(|own| own.set(shared.clone()));
        Ok(shared)
    }

    /// Stream 0 of the device that `WARPVEC_BACKEND` numbers, or else of the thread's current one.
    pub fn gpu() -> Result<Arc<Self>> {
        let is_numbered = std::env::var("WARPVEC_BACKEND").is_ok_and(|name| name.contains(':'));
        let device = if is_numbered { Context::default_device()? } else { current_device() };
        // SAFETY: stream 0 always exists.
        unsafe { Self::on_stream(device.unwrap_or(0), std::ptr::null_mut()) }
    }

    /// # Safety
    /// `stream` must be a stream of `device` that outlives the result.
    pub unsafe fn on_stream(device: usize, stream: *mut c_void) -> Result<Arc<Self>> {
        let stream =
            if stream.addr() <= LAST_BUILT_IN_STREAM { std::ptr::null_mut() } else { stream };
        find_or_open((device, stream.addr()), || {
            // SAFETY: the caller's duty.
            Ok(Self::new(unsafe { Context::on_raw_stream(device, stream) }?, None))
        })
    }

    pub fn set_threads(&self, threads: usize) -> Result<()> {
        self.context.set_threads(threads)?;
        if let Some(run) = self.run_team {
            self.set_thread_team(OpenMpTeam { run, threads });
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
    // SAFETY: loading the driver runs only its own initialisers.
    static HAS_DRIVER: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    let mut device = 0;
    // SAFETY: the driver is called only if it is there, and writes one integer.
    let found = *HAS_DRIVER && unsafe { sys::cuCtxGetDevice(&mut device) }.result().is_ok();
    found.then_some(device as usize)
}

/// Always all of the threads, even for fewer jobs: OpenMP ends those that a region leaves out.
struct OpenMpTeam {
    run: RunTeam,
    threads: usize,
}

// SAFETY: the glue's parallel loop visits each index once, and ends with a barrier.
unsafe impl ThreadTeam for OpenMpTeam {
    fn run(&mut self, count: usize, share: &(dyn Fn(usize) + Sync)) {
        type Share<'a> = &'a (dyn Fn(usize) + Sync);
        unsafe extern "C" fn job(state: JobState, index: usize) {
            // SAFETY: this is the reference below, and `run` has not returned.
            unsafe { transmute::<JobState, Share>(state)(index) }
        }
        // SAFETY: the reference is two pointers, and `job` takes that state.
        unsafe { (self.run)(self.threads, count, job, transmute::<Share, JobState>(share)) }
    }
}
