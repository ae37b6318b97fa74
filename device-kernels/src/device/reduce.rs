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
    // SAFETY: the caller's duty; and whole blocks take each branch that holds a barrier.
    unsafe {
        for reduction in 0..count {
            send_block(scratch, reduction, block(reduction, Some(value(reduction))));
        }
        if has_totals_to_send(scratch) {
            for reduction in 0..count {
                let combine = |a, b| combine(reduction, a, b);
                send_total(scratch, reduction, combine, |total| block(reduction, total));
            }
        }
    }
}

/// Passes on a block's result, which thread 0 has.
///
/// # Safety
/// The scratch must have room for this reduction.
#[inline(always)]
pub(super) unsafe fn send_block(scratch: &ReduceScratch, reduction: u32, partial: f64) {
    let (leader, position) = (thread_index() == 0, position(reduction, block_index()));
    // SAFETY: the scratch holds an entry for each block.
    unsafe {
        if leader && scratch.host_combines != 0 {
            publish(scratch, position, partial);
        } else if leader {
            store_fresh_word(scratch.partials as u64 + position * 8, [partial.to_bits()]);
        }
    }
}

/// Whether this block is the one that combines all the blocks' results.
///
/// # Safety
/// Every thread of the grid must call it once, after [`send_block`].
#[inline(always)]
pub(super) unsafe fn has_totals_to_send(scratch: &ReduceScratch) -> bool {
    // SAFETY: the caller's duty.
    scratch.host_combines == 0 && unsafe { is_last_block(scratch) }
}

/// Combines the blocks' results, and sends the total to the host.
///
/// # Safety
/// Every thread of the block for which [`has_totals_to_send`] holds must call it.
#[inline(always)]
pub(super) unsafe fn send_total(
    scratch: &ReduceScratch,
    reduction: u32,
    combine: impl Fn(f64, f64) -> f64,
    block: impl Fn(Option<f64>) -> f64,
) {
    let (mut total, mut source) = (None, thread_index());
    // SAFETY: every block has stored its entry.
    unsafe {
        while source < grid_size() {
            let [partial] =
                load_fresh_word(scratch.partials as u64 + position(reduction, source) * 8);
            let partial = f64::from_bits(partial);
            total = Some(total.map_or(partial, |total| combine(total, partial)));
            source += block_size();
        }
        let total = block(total);
        if thread_index() == 0 {
            publish(scratch, reduction.into(), total);
        }
    }
}

#[inline(always)]
fn position(reduction: u32, block: u32) -> u64 {
    u64::from(reduction) * u64::from(grid_size()) + u64::from(block)
}

/// # Safety
/// The position must be inside the scratch.
#[inline(always)]
unsafe fn publish(scratch: &ReduceScratch, position: u64, result: f64) {
    let address = scratch.results + position * size_of::<Stamped>() as u64;
    // SAFETY: the caller's duty.
    unsafe { store_to_host(address, Stamped::new(result, scratch.sequence).0) }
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
