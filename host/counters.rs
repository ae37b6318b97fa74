//! Counts of what a context has done.

use std::ops::Sub;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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

/// The running counts.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    launches: AtomicU64,
    waits: AtomicU64,
    bytes_moved: AtomicU64,
    bytes_transferred: AtomicU64,
}

/// Not one atomic step, which would cost a short CPU call a third of its time. Such calls, made
/// from several threads at once, can therefore be undercounted.
#[inline]
fn add(count: &AtomicU64, amount: usize) {
    count.store(count.load(Relaxed).wrapping_add(amount as u64), Relaxed);
}

impl Tally {
    #[inline]
    pub(crate) fn launched(&self, launches: usize, bytes: usize) {
        add(&self.launches, launches);
        add(&self.bytes_moved, bytes);
    }

    #[inline]
    pub(crate) fn waited(&self) {
        add(&self.waits, 1);
    }

    pub(crate) fn transferred(&self, bytes: usize) {
        add(&self.bytes_transferred, bytes);
    }

    pub(crate) fn read(&self) -> Counters {
        Counters {
            launches: self.launches.load(Relaxed),
            waits: self.waits.load(Relaxed),
            bytes_moved: self.bytes_moved.load(Relaxed),
            bytes_transferred: self.bytes_transferred.load(Relaxed),
        }
    }
}
