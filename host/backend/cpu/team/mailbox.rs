//! How shares get from the caller to the workers, and how the caller learns that they are done.
//!
//! A cache line takes a tenth of a microsecond from one core to another. So the caller writes one
//! notice, which all the workers watch, and not one for each.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use super::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, fence};
use super::sync::{Mutex, Thread, park, wait_until};

/// A notice is the job's number times this, plus how many of the first workers are called.
const JOB: u64 = 1 << 16;

struct Job<'a> {
    share: &'a (dyn Fn(usize) + Sync),
    shares: Range<usize>,
    /// The threads that take part, the caller included.
    threads: usize,
    /// The called workers that do not, in order.
    resting: &'a [usize],
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    /// A panic is kept for the caller, who must not unwind while others still use the job.
    fn run(&self, thread: usize) {
        let boundary = |thread| self.shares.start + thread * self.shares.len() / self.threads;
        let own = boundary(thread)..boundary(thread + 1);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| own.for_each(self.share))) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
    }
}

#[derive(Default)]
#[repr(align(128))]
pub(super) struct Board {
    notice: AtomicU64,
    /// Points to a [`Job`] from the time of its notice until all its parts are done.
    job: AtomicPtr<()>,
}

/// Twice the number of the latest job whose part is done, or one less while that part runs. It
/// changes with every job, so it has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
struct Progress(AtomicU64);

/// One worker's place in the crew.
pub(super) struct Mailbox {
    board: Arc<Board>,
    index: usize,
    progress: Progress,
    /// Set before the worker's last look at the board, so that one side sees the other's write.
    asleep: AtomicBool,
    /// It is keeping away from a crowded core, and should be given nothing.
    pub resting: AtomicBool,
}

impl Mailbox {
    pub fn new(board: Arc<Board>, index: usize) -> Self {
        let (progress, asleep, resting) = Default::default();
        Self { board, index, progress, asleep, resting }
    }

    /// If a part is posted that nobody has taken: the progress now, and once that part is done.
    fn post(&self) -> Option<(u64, u64)> {
        let notice = self.board.notice.load(Acquire);
        let (done, is_called) = (2 * (notice / JOB), (self.index as u64) < notice % JOB);
        let now = self.progress.0.load(Relaxed);
        (is_called && now + 1 < done).then_some((now, done))
    }

    pub fn has_post(&self) -> bool {
        self.post().is_some()
    }

    /// Runs the posted part, unless another thread got to it first.
    pub fn try_run(&self) {
        if let Some((now, done)) = self.post()
            && self.progress.0.compare_exchange(now, done - 1, Relaxed, Relaxed).is_ok()
        {
            // SAFETY: `share_out` keeps the job alive, and on the board, until this part is done.
            let job = unsafe { &*self.board.job.load(Relaxed).cast::<Job>() };
            job.run(1 + self.index - job.resting.partition_point(|&other| other < self.index));
            self.progress.0.store(done, Release);
        }
    }

    /// Puts the worker to sleep until the next post, at the latest.
    pub fn sleep(&self) {
        self.asleep.store(true, Relaxed);
        fence(SeqCst);
        if !self.has_post() {
            park();
        }
        self.asleep.store(false, Relaxed);
    }
}

pub(super) struct Worker {
    pub mailbox: Arc<Mailbox>,
    pub thread: Thread,
}

/// Runs `shares`, which are not empty, on the caller and the first workers that are not resting.
/// Returns about how long the caller would have taken alone.
///
/// # Safety
/// `workers` must be those of `board` in order, and no other call may be using them.
pub(super) unsafe fn share_out(
    board: &Board,
    workers: &[Worker],
    shares: Range<usize>,
    share: &(dyn Fn(usize) + Sync),
) -> Duration {
    let number = board.notice.load(Relaxed) / JOB + 1;
    let (mut threads, mut resting) = (1, SmallVec::<[usize; 64]>::new());
    for Worker { mailbox, .. } in workers.iter().take(JOB as usize - 1) {
        if threads == shares.len() {
            break;
        } else if mailbox.resting.load(Relaxed) {
            mailbox.progress.0.store(2 * number, Relaxed);
            resting.push(mailbox.index);
        } else {
            threads += 1;
        }
    }
    let called = &workers[..threads - 1 + resting.len()];
    let job = Job { share, shares, threads, resting: &resting, panic: Mutex::new(None) };
    board.job.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
    board.notice.store(number * JOB + called.len() as u64, Release);
    fence(SeqCst);
    for Worker { mailbox, thread } in called {
        if mailbox.asleep.load(Relaxed) && mailbox.has_post() {
            thread.unpark();
        }
    }

    let start = Instant::now();
    job.run(0);
    let own_part = start.elapsed();
    // A worker that is asleep or has no core holds nobody up.
    for worker in called.iter().rev() {
        worker.mailbox.try_run();
    }
    for worker in called {
        wait_until(|| worker.mailbox.progress.0.load(Acquire) == 2 * number);
    }
    if let Some(panic) = job.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
        resume_unwind(panic);
    }
    own_part * threads as u32
}
