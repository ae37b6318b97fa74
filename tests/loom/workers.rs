//! The workers' own source, run on loom's atomics and threads.

#[path = "../../host/backend/cpu/team/mailbox.rs"]
mod mailbox;

mod sync {
    pub use loom::sync::{Mutex, atomic};
    pub use loom::thread::{Thread, park};

    pub fn wait_until(is_done: impl Fn() -> bool) {
        while !is_done() {
            loom::thread::yield_now();
        }
    }
}

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread::JoinHandle;
use mailbox::{Board, Mailbox, Worker, share_out};

/// Plain memory, so that loom reports any access that the hand-over does not order.
struct Counts(Vec<UnsafeCell<u32>>);

// SAFETY: that is the claim under test.
unsafe impl Sync for Counts {}

impl Counts {
    fn new(len: usize) -> Self {
        Self((0..len).map(|_| UnsafeCell::new(0)).collect())
    }

    fn bump(&self, index: usize) {
        // SAFETY: loom checks the access.
        self.0[index].with_mut(|count| unsafe { *count += 1 });
    }

    fn read(&self) -> Vec<u32> {
        // SAFETY: as above.
        self.0.iter().map(|cell| cell.with(|count| unsafe { *count })).collect()
    }
}

#[derive(Default)]
struct Crew {
    board: Arc<Board>,
    workers: Vec<Worker>,
}

impl Crew {
    fn hire(&mut self, work: impl FnOnce(&Mailbox) + 'static) -> JoinHandle<()> {
        let mailbox = Arc::new(Mailbox::new(self.board.clone(), self.workers.len()));
        let own = mailbox.clone();
        let handle = loom::thread::spawn(move || work(&own));
        self.workers.push(Worker { mailbox, thread: handle.thread().clone() });
        handle
    }

    fn run(&self, count: usize, share: impl Fn(usize) + Sync) {
        // SAFETY: each model has one caller.
        unsafe { share_out(&self.board, &self.workers, 0..count, &share) };
    }

    fn assert_each_runs_once(&self, count: usize) {
        let counts = Counts::new(count);
        self.run(count, |index| counts.bump(index));
        assert_eq!(counts.read(), vec![1; count]);
    }
}

#[test]
fn each_share_runs_once_whoever_turns_up() {
    for rests in [false, true] {
        loom::model(move || {
            let mut crew = Crew::default();
            crew.hire(Mailbox::try_run);
            crew.hire(Mailbox::try_run);
            crew.workers[0].mailbox.resting.store(rests, Relaxed);
            crew.assert_each_runs_once(4);
        });
    }
}

#[test]
fn a_late_worker_takes_the_next_job_and_not_the_last() {
    for counts in [[2, 3], [1, 2], [2, 1]] {
        loom::model(move || {
            let mut crew = Crew::default();
            crew.hire(|mailbox| (0..2).for_each(|_| mailbox.try_run()));
            counts.into_iter().for_each(|count| crew.assert_each_runs_once(count));
        });
    }
}

/// The caller's own share lasts until the worker is up, so a lost wake-up would never end.
#[test]
fn a_post_wakes_a_worker_that_is_falling_asleep() {
    loom::model(|| {
        let is_up = Arc::new(AtomicBool::new(false));
        let own = is_up.clone();
        let mut crew = Crew::default();
        crew.hire(move |mailbox| {
            mailbox.sleep();
            own.store(true, Relaxed);
        });
        crew.run(2, |_| sync::wait_until(|| is_up.load(Relaxed)));
    });
}

#[test]
fn a_panic_reaches_the_caller_after_the_other_shares() {
    for panicking in 0..2 {
        loom::model(move || {
            let mut crew = Crew::default();
            let handle = crew.hire(Mailbox::try_run);
            let counts = Counts::new(2);
            let share = |index| {
                counts.bump(index);
                if index == panicking {
                    resume_unwind(Box::new(index));
                }
            };
            let panic = catch_unwind(AssertUnwindSafe(|| crew.run(2, share))).unwrap_err();
            assert_eq!((panic.downcast_ref(), counts.read()), (Some(&panicking), vec![1; 2]));
            assert!(handle.join().is_ok());
        });
    }
}
