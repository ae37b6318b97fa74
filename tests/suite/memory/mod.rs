//! Kinds of memory, guards, transfers, views, the pool and other people's memory.

mod exhaustion;
mod guards;
mod interop;
mod pool;
mod transfers;
mod views;

use crate::harness::Suite;

pub fn register(suite: &mut Suite) {
    guards::register(suite);
    transfers::register(suite);
    views::register(suite);
    pool::register(suite);
    exhaustion::register(suite);
    interop::register(suite);
}
