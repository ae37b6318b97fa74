//! Keeps `fork` waiting until no other thread is inside a call that takes locks, since the child
//! would never see those released.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// The standard library's lock can be released in a child. `parking_lot`'s would be handed to a
/// waiting thread, which is not there.
#[repr(align(128))]
struct Gate(RwLock<()>);

/// There are several, so that the threads of an ensemble seldom share one.
static GATES: [Gate; 16] = [const { Gate(RwLock::new(())) }; 16];

thread_local! {
    static OWN: &'static Gate = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        let number = THREADS.fetch_add(1, Relaxed);
        if number == 0 {
            // SAFETY: the handlers only take and release the gates.
            unsafe { libc::pthread_atfork(Some(close), Some(open), Some(open)) };
        }
        &GATES[number % GATES.len()]
    };
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static CLOSED: RefCell<Vec<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(Vec::new()) };
}

/// No other thread forks while this lives.
pub(super) struct NoFork(Option<RwLockReadGuard<'static, ()>>);

impl NoFork {
    #[inline]
    pub fn new() -> Self {
        let enter = || OWN.with(|&gate| gate).0.read().unwrap_or_else(PoisonError::into_inner);
        Self((!IS_INSIDE.replace(true)).then(enter))
    }
}

impl Drop for NoFork {
    #[inline]
    fn drop(&mut self) {
        IS_INSIDE.set(self.0.is_none());
    }
}

extern "C" fn close() {
    // A callback that forks from within a call would wait for itself.
    if !IS_INSIDE.get() {
        let close = |gate: &'static Gate| gate.0.write().unwrap_or_else(PoisonError::into_inner);
        let _ = CLOSED.try_with(|closed| closed.replace(GATES.iter().map(close).collect()));
    }
}

extern "C" fn open() {
    let _ = CLOSED.try_with(RefCell::take);
}
