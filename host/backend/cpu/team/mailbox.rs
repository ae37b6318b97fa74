//! How shares get from the caller to the workers, and how the caller learns that they are done.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use super::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use super::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, fence};
use super::sync::{Mutex, Thread, park, wait_until};

const IDLE: u8 = 0;
const POSTED: u8 = 1;
const TAKEN: u8 = 2;

struct Job<'a> {
    share: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    /// A panic is kept for the caller, who must not unwind while others still use the job.
    fn run(&self, shares: Range<usize>) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| shares.for_each(self.share))) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
    }
}

#[derive(Default)]
#[repr(align(128))]
pub(super) struct Mailbox {
    state: AtomicU8,
    /// Set before the worker's last look at the state, so that one side sees the other's write.
    asleep: AtomicBool,
    /// Points to a [`Job`] from the time it is posted until the state is idle again.
    job: AtomicPtr<()>,
    first_share: AtomicUsize,
    end_share: AtomicUsize,
}

impl Mailbox {
    pub fn has_post(&self) -> bool {
        self.state.load(Relaxed) == POSTED
    }

    /// Runs the posted shares, unless another thread got to them first.
    pub fn try_run(&self) {
        if self.has_post() && self.state.compare_exchange(POSTED, TAKEN, Acquire, Relaxed).is_ok() {
            // SAFETY: `share_out` keeps the job alive until it sees the idle state.
            let job = unsafe { &*self.job.load(Relaxed).cast::<Job>() };
            job.run(self.first_share.load(Relaxed)..self.end_share.load(Relaxed));
            self.state.store(IDLE, Release);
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

/// Runs `shares` on the caller and `workers`, who must be fewer than the shares. Returns about how
/// long the caller would have taken alone.
///
/// # Safety
/// No other call may be using those workers.
pub(super) unsafe fn share_out(
    workers: &[&Worker],
    shares: Range<usize>,
    share: &(dyn Fn(usize) + Sync),
) -> Duration {
    let job = Job { share, panic: Mutex::new(None) };
    let boundary = |thread: usize| shares.start + thread * shares.len() / (workers.len() + 1);
    for (index, Worker { mailbox, .. }) in workers.iter().enumerate() {
        mailbox.job.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        mailbox.first_share.store(boundary(index + 1), Relaxed);
        mailbox.end_share.store(boundary(index + 2), Relaxed);
        mailbox.state.store(POSTED, Release);
    }
    // One fence for all: waking each in turn would wait for each one's cache line in turn.
    fence(SeqCst);
    for worker in workers.iter().filter(|worker| worker.mailbox.asleep.load(Relaxed)) {
        worker.thread.unpark();
    }

    let start = Instant::now();
    job.run(shares.start..boundary(1));
    let own_part = start.elapsed();
    // A worker that is asleep or has no core holds nobody up.
    for worker in workers.iter().rev() {
        worker.mailbox.try_run();
    }
    for worker in workers {
        wait_until(|| worker.mailbox.state.load(Acquire) == IDLE);
    }
    if let Some(panic) = job.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
        resume_unwind(panic);
    }
    own_part * (workers.len() as u32 + 1)
}
