//! Runs CPU work on the program's OpenMP threads.
//!
//! They spin between the program's own parallel regions, so other threads would find no free core.
//! But a region waits for every one of them, even one that has lost its core to another process. So
//! the team keeps an account of the time that it saves, and stays out of OpenMP after a loss.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warpvec::ThreadTeam;

/// What a team may lose before it has saved anything: its threads have to start, or wake.
const ADVANCE: Duration = Duration::from_millis(2);
const MAX_SAVINGS: Duration = Duration::from_millis(20);
/// A loss is followed by this many times as long alone, and by more if the next try loses too.
/// Each try leaves all the threads spinning for milliseconds, at the neighbours' cost.
const FIRST_PENALTY: u32 = 16;
const MAX_PENALTY: u32 = 256;

/// The glue's `run_team`: calls `job(state, index)` for each index below `jobs`, on OpenMP threads.
pub(super) type RunTeam = unsafe extern "C" fn(
    threads: usize,
    jobs: usize,
    job: unsafe extern "C" fn(state: *const c_void, index: usize),
    state: *const c_void,
);

pub(super) struct OpenMpTeam {
    run: RunTeam,
    /// Always all of them, even for fewer jobs: OpenMP ends those that a region leaves out.
    threads: usize,
    account: Account,
}

struct Account {
    savings: Duration,
    penalty: u32,
    alone_until: Instant,
}

impl Account {
    fn new(now: Instant) -> Self {
        Self { savings: ADVANCE, penalty: FIRST_PENALTY, alone_until: now }
    }

    /// Books a region that ended `now`, after `taken`, and would have taken `alone` on one thread.
    fn book(&mut self, now: Instant, taken: Duration, alone: Duration) {
        if let Some(savings) = (self.savings + alone).checked_sub(taken) {
            self.savings = savings.min(MAX_SAVINGS);
            if savings > MAX_SAVINGS {
                self.penalty = FIRST_PENALTY;
            }
        } else {
            self.alone_until = now + taken * self.penalty;
            (self.savings, self.penalty) = (ADVANCE, (4 * self.penalty).min(MAX_PENALTY));
        }
    }
}

struct Region<'a> {
    share: &'a (dyn Fn(usize) + Sync),
    first_share_took: OnceLock<Duration>,
    /// A panic must not unwind through C.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

unsafe extern "C" fn run_share(region: *const c_void, index: usize) {
    // SAFETY: `run` passes its region, and has not returned.
    let region = unsafe { &*region.cast::<Region>() };
    let start = (index == 0).then(Instant::now);
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (region.share)(index))) {
        *region.panic.lock() = Some(panic);
    }
    if let Some(start) = start {
        region.first_share_took.get_or_init(|| start.elapsed());
    }
}

impl OpenMpTeam {
    pub fn new(run: RunTeam, threads: usize) -> Self {
        Self { run, threads, account: Account::new(Instant::now()) }
    }
}

// SAFETY: the glue's parallel loop visits each index once, and ends with a barrier.
unsafe impl ThreadTeam for OpenMpTeam {
    fn run(&mut self, count: usize, share: &(dyn Fn(usize) + Sync)) {
        let start = Instant::now();
        if start < self.account.alone_until {
            return (0..count).for_each(share);
        }
        let region = Region { share, first_share_took: OnceLock::new(), panic: Mutex::new(None) };
        // SAFETY: `run_share` takes that state.
        unsafe { (self.run)(self.threads, count, run_share, (&raw const region).cast()) };
        let alone = region.first_share_took.into_inner().unwrap_or_default() * count as u32;
        let end = Instant::now();
        self.account.book(end, end - start, alone);
        if let Some(panic) = region.panic.into_inner() {
            resume_unwind(panic);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_forgiven_only_out_of_savings() {
        let (now, ms) = (Instant::now(), Duration::from_millis);
        let mut account = Account::new(now);
        account.book(now, ms(10), ms(1));
        assert_eq!(account.alone_until, now + ms(160));
        account.book(now, ms(10), ms(1));
        assert_eq!(account.alone_until, now + ms(640));

        let mut account = Account::new(now);
        (0..10).for_each(|_| account.book(now, ms(1), ms(8)));
        account.book(now, ms(10), ms(1));
        assert_eq!(account.alone_until, now);
    }
}
