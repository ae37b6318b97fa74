//! The threads that share a long operation.
//!
//! A solver makes calls of a few microseconds, back to back. General thread pools put the caller
//! and idle workers to sleep, which costs more than such a call, and they move work between cores,
//! which loses the caches. So a share goes to the same worker each time, who spins for a while
//! first. Spinning is for when it pays and the cores are free: see [`pace`] and [`crowding`].

mod crew;
mod crowding;
mod mailbox;
mod pace;
mod sync;

use std::sync::Arc;
use std::time::Instant;

use crew::Crew;
use pace::Pace;
use parking_lot::Mutex;

/// Runs the shares of an operation side by side; see [`Context::set_thread_team`].
///
/// # Safety
/// `run` must call `share` exactly once with each index below `count`, and return only when all
/// of those calls have. If one panics it may leave others out, but must not unwind while any runs.
///
/// [`Context::set_thread_team`]: crate::Context::set_thread_team
pub unsafe trait ThreadTeam: Send {
    /// Calls `share(0)` to `share(count - 1)`, each on a thread of its own if it can.
    fn run(&mut self, count: usize, share: &(dyn Fn(usize) + Sync));
}

/// A context's team, which a user's loop can have without the context's lock.
#[derive(Clone)]
pub(crate) struct SharedTeam(Arc<Mutex<dyn ThreadTeam>>);

impl SharedTeam {
    pub fn new(team: impl ThreadTeam + 'static) -> Self {
        Self(Arc::new(Mutex::new(team)))
    }

    /// As [`ThreadTeam::run`]. While the team is at other work, the caller runs all the shares.
    pub fn run(&self, count: usize, share: &(dyn Fn(usize) + Sync)) {
        match (count > 1).then(|| self.0.try_lock()).flatten() {
            Some(mut team) => team.run(count, share),
            None => (0..count).for_each(share),
        }
    }
}

/// The default team: one context's use of the workers that the whole process shares.
#[derive(Default)]
pub(super) struct Workers(Pace);

// SAFETY: each share is run here or by `Crew::try_run`, which waits for all that it was given.
unsafe impl ThreadTeam for Workers {
    fn run(&mut self, count: usize, share: &(dyn Fn(usize) + Sync)) {
        let pace = &mut self.0;
        let mut now = Instant::now();
        pace.begin_call(now);
        // The caller starts alone if help does not pay yet, or if another context has the crew.
        for next in 0..count {
            if pace.wants_help()
                && let Some(work) = Crew::of_process().try_run(next..count, share)
            {
                pace.add_work(work);
                now = Instant::now();
                break;
            }
            share(next);
            let start = std::mem::replace(&mut now, Instant::now());
            pace.add_work(now - start);
        }
        pace.end_call(now);
    }
}
