//! The process's one set of workers. They start when first needed, and last as long as it does.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::crowding::Crowding;
use super::mailbox::{Board, Mailbox, Worker, share_out};
use super::sync::spin_until;

/// How long an idle worker stays awake.
const LINGER: Duration = Duration::from_micros(200);

static CREW: AtomicPtr<Crew> = AtomicPtr::new(null_mut());

#[derive(Default)]
pub(super) struct Crew {
    board: Arc<Board>,
    workers: Mutex<Vec<Worker>>,
}

impl Crew {
    pub fn of_process() -> &'static Self {
        if CREW.load(Acquire).is_null() {
            forget_crew_on_fork();
            // The loser of a race leaks an empty crew.
            let new = Box::into_raw(Box::default());
            let _ = CREW.compare_exchange(null_mut(), new, AcqRel, Acquire);
        }
        // SAFETY: a crew is never freed, and is forgotten only where no other thread exists.
        unsafe { &*CREW.load(Acquire) }
    }

    /// As [`share_out`]. It runs nothing and returns `None` if another call has the crew.
    pub fn try_run(
        &self,
        shares: Range<usize>,
        share: &(dyn Fn(usize) + Sync),
    ) -> Option<Duration> {
        let mut workers = self.workers.try_lock()?;
        let wanted = shares.len() - 1;
        if workers.len() < wanted {
            let vacancies = workers.len()..wanted.min(most_workers());
            workers.extend(vacancies.map_while(|index| hire(&self.board, index).ok()));
        }
        // SAFETY: the lock is held.
        Some(unsafe { share_out(&self.board, &workers, shares, share) })
    }
}

/// A thread reserves 66 MiB for its stack and heap. Workers take an eighth of a cap at most.
fn most_workers() -> usize {
    #[cfg(target_os = "linux")]
    if let Some(cap) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        return (cap / (8 * (66 << 20))) as usize;
    }
    usize::MAX
}

fn hire(board: &Arc<Board>, index: usize) -> std::io::Result<Worker> {
    let mailbox = Arc::new(Mailbox::new(board.clone(), index));
    let own = mailbox.clone();
    let builder = thread::Builder::new().name(format!("warpvec-{}", index + 1));
    let thread = builder.spawn(move || work(&own))?.thread().clone();
    Ok(Worker { mailbox, thread })
}

fn work(mailbox: &Mailbox) -> ! {
    let mut crowding = Crowding::new();
    loop {
        mailbox.try_run();
        if let Some(rest) = crowding.rest_due() {
            mailbox.resting.store(true, Relaxed);
            crowding.asleep(|| thread::sleep(rest));
            mailbox.resting.store(false, Relaxed);
        } else if spin_until(|| mailbox.has_post(), LINGER) {
            continue;
        }
        crowding.asleep(|| mailbox.sleep());
    }
}

/// A forked child has none of the threads, so it starts a crew of its own.
fn forget_crew_on_fork() {
    #[cfg(unix)]
    {
        extern "C" fn forget() {
            CREW.store(null_mut(), Relaxed);
        }
        // SAFETY: the handler only stores to an atomic. If it cannot be registered, a child's
        // calls find that nobody takes their posts, and run them themselves.
        unsafe { libc::pthread_atfork(None, None, Some(forget)) };
    }
}
