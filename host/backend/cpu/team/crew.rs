//! The process's one set of workers. They start when first needed, and last as long as it does.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::crowding::Crowding;
use super::mailbox::{Mailbox, Worker, share_out};
use super::sync::spin_until;

/// How long an idle worker stays awake.
const LINGER: Duration = Duration::from_micros(200);

static CREW: AtomicPtr<Crew> = AtomicPtr::new(null_mut());

#[derive(Default)]
pub(super) struct Crew(Mutex<Vec<Member>>);

struct Member {
    worker: Worker,
    /// It is keeping away from a crowded core, and should be given nothing.
    resting: Arc<AtomicBool>,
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
        let mut members = self.0.try_lock()?;
        let wanted = shares.len() - 1;
        if members.len() < wanted {
            let vacancies = members.len()..wanted.min(most_workers());
            members.extend(vacancies.map_while(|index| hire(index).ok()));
        }
        let present = members.iter().filter(|member| !member.resting.load(Relaxed));
        let workers: SmallVec<[_; 64]> =
            present.take(wanted).map(|member| &member.worker).collect();
        // SAFETY: the lock is held.
        Some(unsafe { share_out(&workers, shares, share) })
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

fn hire(index: usize) -> std::io::Result<Member> {
    let (mailbox, resting) = (Arc::<Mailbox>::default(), Arc::<AtomicBool>::default());
    let own = (mailbox.clone(), resting.clone());
    let builder = thread::Builder::new().name(format!("warpvec-{}", index + 1));
    let thread = builder.spawn(move || work(&own.0, &own.1))?.thread().clone();
    Ok(Member { worker: Worker { mailbox, thread }, resting })
}

fn work(mailbox: &Mailbox, resting: &AtomicBool) -> ! {
    let mut crowding = Crowding::new();
    loop {
        mailbox.try_run();
        if let Some(rest) = crowding.rest_due() {
            resting.store(true, Relaxed);
            crowding.asleep(|| thread::sleep(rest));
            resting.store(false, Relaxed);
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
