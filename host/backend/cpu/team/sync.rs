//! What [`super::mailbox`] takes from the system. tests/loom puts a model checker in its place.

pub(super) use std::sync::{Mutex, atomic};
pub(super) use std::thread::{Thread, park};
use std::time::{Duration, Instant};

/// A share that is this late is long or has lost its core, which the caller's own may then replace.
const PATIENCE: Duration = Duration::from_micros(500);
const NAP: Duration = Duration::from_micros(50);

pub(super) fn wait_until(is_done: impl Fn() -> bool) {
    if !spin_until(&is_done, PATIENCE) {
        while !is_done() {
            std::thread::sleep(NAP);
        }
    }
}

/// Returns whether it happened within `patience`.
pub(super) fn spin_until(has_happened: impl Fn() -> bool, patience: Duration) -> bool {
    let mut since = None;
    loop {
        for _ in 0..256 {
            if has_happened() {
                return true;
            }
            std::hint::spin_loop();
        }
        if since.get_or_insert_with(Instant::now).elapsed() > patience {
            return false;
        }
        std::thread::yield_now();
    }
}
