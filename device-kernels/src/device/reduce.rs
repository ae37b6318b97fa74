//! The reduction skeleton: warp, block, grid. The order depends on the launch shape alone.

use super::intrinsics::{
    barrier, exchange, load_fresh_word, load_shared_word, shared_base, store_fresh_word,
    store_shared_word, store_to_host, take_ticket,
};
use super::{block_index, block_size, grid_size, thread_index};
use crate::ReduceScratch;
use crate::arguments::Stamped;

const WARP: u32 = 32;

/// Combines `value` over the block. Thread 0 gets the result.
///
/// # Safety
/// Every thread of the block must call it, in a launch made with a `ReducePartitioning`.
#[inline(always)]
pub unsafe fn block_reduce(value: f64, identity: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let warp_reduce = |mut value: f64| {
        for mask in [16, 8, 4, 2, 1] {
            // SAFETY: blocks are whole warps, and both calls below are made by whole warps.
            value = combine(value, unsafe { exchange(value, mask) });
        }
        value
    };
    let thread = thread_index();
    let mut value = warp_reduce(value);
    // SAFETY: the launch reserves a word for each warp, and all threads reach both barriers.
    unsafe {
        if thread.is_multiple_of(WARP) {
            store_shared_word(shared_base() + thread / WARP * 8, [value.to_bits()]);
        }
        barrier();
        value = identity;
        if thread < block_size() / WARP {
            value = f64::from_bits(load_shared_word(shared_base() + thread * 8)[0]);
        }
        barrier();
    }
    if thread < WARP { warp_reduce(value) } else { value }
}

/// Combines `value` over the grid and sends the result to the host.
///
/// # Safety
/// Every thread of the grid must call it once, with the `scratch` that the launch passed.
#[inline(always)]
pub unsafe fn grid_reduce(
    scratch: &ReduceScratch,
    value: f64,
    identity: f64,
    combine: impl Fn(f64, f64) -> f64,
) {
    // SAFETY: the caller's duty.
    unsafe {
        let block =
            |_, value: Option<f64>| block_reduce(value.unwrap_or(identity), identity, &combine);
        grid_reduce_many(scratch, 1, |_| value, |_, a, b| combine(a, b), block);
    }
}

/// [`grid_reduce`] for `count` reductions, each closure taking the index of one: `value` gives this
/// thread's part, `combine` merges two parts, and `block` runs [`block_reduce`] on a part or none.
///
/// # Safety
/// As for [`grid_reduce`], with scratch for `count` results.
#[inline(always)]
pub(super) unsafe fn grid_reduce_many(
    scratch: &ReduceScratch,
    count: u32,
    value: impl Fn(u32) -> f64,
    combine: impl Fn(u32, f64, f64) -> f64,
    block: impl Fn(u32, Option<f64>) -> f64,
) {
    let leader = thread_index() == 0;
    let position = |reduction: u32, block: u32| {
        u64::from(reduction) * u64::from(grid_size()) + u64::from(block)
    };
    // SAFETY: the scratch holds `count` entries for each block, and whole blocks take each branch
    // that holds a barrier.
    unsafe {
        let publish = |position: u64, result: f64| {
            let address = scratch.results + position * size_of::<Stamped>() as u64;
            store_to_host(address, Stamped::new(result, scratch.sequence).0);
        };
        for reduction in 0..count {
            let partial = block(reduction, Some(value(reduction)));
            let position = position(reduction, block_index());
            if leader && scratch.host_combines != 0 {
                publish(position, partial);
            } else if leader {
                store_fresh_word(scratch.partials as u64 + position * 8, [partial.to_bits()]);
            }
        }
        if scratch.host_combines != 0 || !is_last_block(scratch) {
            return;
        }
        for reduction in 0..count {
            let mut total = None;
            let mut source = thread_index();
            while source < grid_size() {
                let [partial] =
                    load_fresh_word(scratch.partials as u64 + position(reduction, source) * 8);
                let partial = f64::from_bits(partial);
                total = Some(total.map_or(partial, |total| combine(reduction, total, partial)));
                source += block_size();
            }
            let total = block(reduction, total);
            if leader {
                publish(reduction.into(), total);
            }
        }
    }
}

/// # Safety
/// Every thread of the grid must call it once.
#[inline(always)]
unsafe fn is_last_block(scratch: &ReduceScratch) -> bool {
    let flag = shared_base() + WARP * 8;
    let last = grid_size() - 1;
    // SAFETY: the launch reserves the flag, and all threads reach the barrier.
    unsafe {
        if thread_index() == 0 {
            store_shared_word(flag, [(take_ticket(scratch.ticket, last) == last).into()]);
        }
        barrier();
        load_shared_word(flag) != [0]
    }
}
