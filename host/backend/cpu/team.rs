//! The threads that share a long operation.
//!
//! A solver makes calls of a few microseconds, back to back. General thread pools put the caller
//! and idle workers to sleep, which costs more than such a call, and they move work between cores,
//! which loses the caches. So share `i` always goes to worker `i`, who spins for a while first.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, fence};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Runs the shares of an operation side by side; see [`Context::set_thread_team`].
///
/// # Safety
/// `run` must call `share` exactly once with each index below `count`, and return only when all
/// of those calls have.
///
/// [`Context::set_thread_team`]: crate::Context::set_thread_team
pub unsafe trait ThreadTeam: Send {
    /// Calls `share(0)` to `share(count - 1)`, each on a thread of its own if it can.
    fn run(&mut self, count: usize, share: &(dyn Fn(usize) + Sync));
}

/// How long an idle worker stays awake.
const LINGER: Duration = Duration::from_micros(500);

const IDLE: u8 = 0;
const POSTED: u8 = 1;
const TAKEN: u8 = 2;
const DISMISSED: u8 = 3;

type Share<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    state: AtomicU8,
    /// Set before the worker's last look at the state, so that one side sees the other's write.
    asleep: AtomicBool,
    /// Points to a [`Share`] from the time it is posted until the state is idle again.
    share: AtomicPtr<()>,
}

impl Mailbox {
    /// Runs the posted share, unless another thread got to it first.
    fn try_run(&self, index: usize) {
        if self.state.load(Relaxed) == POSTED
            && self.state.compare_exchange(POSTED, TAKEN, Acquire, Relaxed).is_ok()
        {
            // SAFETY: `run` keeps the share alive until it sees the idle state.
            let share = unsafe { *self.share.load(Relaxed).cast::<Share>() };
            share(index);
            self.state.store(IDLE, Release);
        }
    }

    /// Waits for one of `states`, for no longer than `patience`.
    fn await_state(&self, states: &[u8], patience: Duration) -> bool {
        let mut since = None;
        loop {
            for _ in 0..256 {
                if states.contains(&self.state.load(Acquire)) {
                    return true;
                }
                std::hint::spin_loop();
            }
            if since.get_or_insert_with(Instant::now).elapsed() > patience {
                return false;
            }
            thread::yield_now();
        }
    }
}

/// The default team. Its workers start when first needed.
#[derive(Default)]
pub(super) struct Workers(Vec<(Arc<Mailbox>, JoinHandle<()>)>);

impl Workers {
    fn hire(&mut self) -> std::io::Result<()> {
        let (mailbox, index) = (Arc::<Mailbox>::default(), self.0.len() + 1);
        let own = mailbox.clone();
        let work = move || {
            while own.state.load(Relaxed) != DISMISSED {
                own.try_run(index);
                if !own.await_state(&[POSTED, DISMISSED], LINGER) {
                    own.asleep.store(true, Relaxed);
                    fence(SeqCst);
                    if own.state.load(Relaxed) != POSTED {
                        thread::park();
                    }
                    own.asleep.store(false, Relaxed);
                }
            }
        };
        self.0
            .push((mailbox, thread::Builder::new().name(format!("warpvec-{index}")).spawn(work)?));
        Ok(())
    }
}

// SAFETY: each share is run here or claimed once from its mailbox, and `run` waits for them all.
unsafe impl ThreadTeam for Workers {
    fn run(&mut self, count: usize, share: Share) {
        while self.0.len() + 1 < count && self.hire().is_ok() {}
        let workers = &self.0[..self.0.len().min(count - 1)];
        for (mailbox, _) in workers {
            mailbox.share.store(std::ptr::from_ref(&share).cast_mut().cast(), Relaxed);
            mailbox.state.store(POSTED, Release);
        }
        // One fence for all: waking each in turn would wait for each one's cache line in turn.
        fence(SeqCst);
        for (_, worker) in workers.iter().filter(|(mailbox, _)| mailbox.asleep.load(Relaxed)) {
            worker.thread().unpark();
        }
        share(0);
        (workers.len() + 1..count).for_each(share);
        // A worker that is asleep or has lost its core holds nobody up.
        for (index, (mailbox, _)) in workers.iter().enumerate().rev() {
            mailbox.try_run(index + 1);
        }
        for (mailbox, _) in workers {
            mailbox.await_state(&[IDLE], Duration::MAX);
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for (mailbox, worker) in &self.0 {
            mailbox.state.store(DISMISSED, Release);
            worker.thread().unpark();
        }
        for (_, worker) in self.0.drain(..) {
            // Shares do not panic, so there is no error to pass on.
            let _ = worker.join();
        }
    }
}
