//! Counts of what a context has done.

use std::cell::Cell;
use std::ops::Sub;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// What a context has done so far. Subtract an earlier reading to see what was fused.
///
/// ```
/// use warpvec::{Context, NVector};
///
/// let ctx = Context::new()?;
/// let mut y = NVector::<f64>::zeros(&ctx, 1 << 16)?;
/// let before = ctx.counters();
/// y.add_const(1.0)?;
/// y.scale(2.0)?;
/// assert_eq!(y.max_norm()?, 2.0);
/// assert_eq!((ctx.counters() - before).launches, 1);
/// # Ok::<(), warpvec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels launched; on the CPU, passes over the data.
    pub launches: u64,
    /// Times that the caller waited for a result or for the stream.
    pub waits: u64,
    /// Bytes that the launches read and wrote.
    pub bytes_moved: u64,
    /// Bytes copied between host and device, or between kinds of memory.
    pub bytes_transferred: u64,
}

impl Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            launches: self.launches.saturating_sub(earlier.launches),
            waits: self.waits.saturating_sub(earlier.waits),
            bytes_moved: self.bytes_moved.saturating_sub(earlier.bytes_moved),
            bytes_transferred: self.bytes_transferred.saturating_sub(earlier.bytes_transferred),
        }
    }
}

/// The threads that can count at once without meeting. Any more share the last lane.
const OWN_LANES: usize = 128;
const SHARED_LANE: usize = OWN_LANES;
const NOT_CHOSEN: usize = usize::MAX;

/// Which lanes belong to a thread. A thread has the same one in every tally.
static TAKEN: [AtomicBool; OWN_LANES] = [const { AtomicBool::new(false) }; OWN_LANES];

thread_local! {
    static LANE: Cell<usize> = const { Cell::new(NOT_CHOSEN) };
    static LEASE: Lease = Lease::take();
}

/// Frees its lane when the thread ends. The counts stay, and the next thread adds to them.
struct Lease(usize);

impl Lease {
    fn take() -> Self {
        let take = |taken: &AtomicBool| !taken.load(Relaxed) && !taken.swap(true, Acquire);
        Self(TAKEN.iter().position(take).unwrap_or(SHARED_LANE))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The program's own destructors may still make calls.
        LANE.set(SHARED_LANE);
        if let Some(taken) = TAKEN.get(self.0) {
            taken.store(false, Release);
        }
    }
}

#[derive(Clone, Copy)]
enum Count {
    Launches,
    Waits,
    BytesMoved,
    BytesTransferred,
}

#[derive(Debug, Default)]
#[repr(align(128))]
struct Lane([AtomicU64; 4]);

/// The running counts. An atomic addition would cost a short CPU call a third of its time, and far
/// more on a cache line that threads share, so each thread counts in a lane of its own.
#[derive(Debug)]
pub(crate) struct Tally([Lane; OWN_LANES + 1]);

impl Default for Tally {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Lane::default()))
    }
}

impl Tally {
    #[inline]
    pub(crate) fn launched(&self, launches: usize, bytes: usize) {
        self.add([(Count::Launches, launches), (Count::BytesMoved, bytes)]);
    }

    #[inline]
    pub(crate) fn waited(&self) {
        self.add([(Count::Waits, 1)]);
    }

    pub(crate) fn transferred(&self, bytes: usize) {
        self.add([(Count::BytesTransferred, bytes)]);
    }

    pub(crate) fn read(&self) -> Counters {
        let total = |count: Count| {
            self.0
                .iter()
                .map(|lane| lane.0[count as usize].load(Relaxed))
                .fold(0, u64::wrapping_add)
        };
        Counters {
            launches: total(Count::Launches),
            waits: total(Count::Waits),
            bytes_moved: total(Count::BytesMoved),
            bytes_transferred: total(Count::BytesTransferred),
        }
    }

    #[inline]
    fn add<const N: usize>(&self, amounts: [(Count, usize); N]) {
        match self.0[..OWN_LANES].get(LANE.get()) {
            Some(own) => amounts.into_iter().for_each(|(count, amount)| {
                let count = &own.0[count as usize];
                count.store(count.load(Relaxed).wrapping_add(amount as u64), Relaxed);
            }),
            None => amounts.into_iter().for_each(|(count, amount)| self.add_slowly(count, amount)),
        }
    }

    /// For a thread's first count, and for threads that have no lane of their own.
    #[cold]
    fn add_slowly(&self, count: Count, amount: usize) {
        if LANE.get() == NOT_CHOSEN {
            LANE.set(LEASE.try_with(|lease| lease.0).unwrap_or(SHARED_LANE));
        }
        self.0[LANE.get()].0[count as usize].fetch_add(amount as u64, Relaxed);
    }
}
