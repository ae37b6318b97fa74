//! Has the threads that share a context take long turns.
//!
//! Calls that alternate between threads would mix their work into programs that never recur, and hand
//! the lock from core to core. So a thread that finds another at work waits until that one pauses, or
//! has had its time. Only speed depends on this: the context's lock is what keeps calls apart.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A thread that makes no call for this long has paused. It is also what a change of thread costs.
const PAUSE: Duration = Duration::from_micros(20);
/// How often the next in line looks again.
const NAP: Duration = Duration::from_micros(200);
/// The longest that it waits. A turn that ends within a step costs a few odd programs.
const TURN: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Turns {
    /// The thread whose turn it is; 0 before the first.
    holder: AtomicUsize,
    /// Changes with each of its calls.
    calls: AtomicUsize,
    line: Mutex<()>,
}

impl Turns {
    /// Returns when it is the caller's turn. `is_busy` tells whether some call is in progress.
    #[inline]
    pub fn take(&self, is_busy: impl Fn() -> bool) {
        thread_local!(static PLACE: u8 = const { 0 });
        let (own, holder) =
            (PLACE.with(|place| (&raw const *place).addr()), self.holder.load(Relaxed));
        if holder != own {
            let _line = (holder != 0).then(|| self.wait(&is_busy));
            self.holder.store(own, Relaxed);
        }
        self.calls.store(self.calls.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// Returns the first place in the line.
    #[cold]
    fn wait(&self, is_busy: &dyn Fn() -> bool) -> impl Drop {
        let (line, since) = (self.line.lock(), Instant::now());
        let mut seen = self.calls.load(Relaxed);
        while since.elapsed() < PAUSE {
            std::hint::spin_loop();
        }
        while (is_busy() || self.calls.load(Relaxed) != seen) && since.elapsed() < TURN {
            seen = self.calls.load(Relaxed);
            std::thread::sleep(NAP);
        }
        line
    }
}
