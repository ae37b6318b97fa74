//! The pieces of compiled programs.
//!
//! Each becomes a small PTX function. The host pastes their bodies into one kernel, with its own
//! registers and constants for the parameters, and the driver folds the constants. The tables of
//! operations add a `map_` or `fold_` piece for each entry.
//!
//! Parameters are 32 or 64 bits wide, and a condition is a `u32`. A piece that touches memory or
//! waits has the duties of the function that it calls, and the host's code generator meets them.

use core::num::NonZeroU32;

use super::elements::{load_if, load_shared, store_if, store_shared};
use super::intrinsics::{barrier, load_pack_if, shared_base, store_pack_if};
use super::pack::{Pack, lanes_in, pack_address};
use super::patterns::{gathered, multiplied, shifted};
use super::reduce::{has_totals_to_send, send_block, send_total};
use super::{block_index, block_reduce, block_size, thread_index};
use crate::arguments::Sweep;
use crate::pattern::{Axis, Edge, Shift, position};
use crate::reduction::Combine;
use crate::tables::piece;
use crate::{Element, ReduceScratch};

/// The host passes no zero for a count that is divided by.
#[inline(always)]
fn divisor(count: u32) -> NonZeroU32 {
    // SAFETY: see above.
    unsafe { NonZeroU32::new_unchecked(count) }
}

#[inline(always)]
fn axis(stride: u32, size: u32) -> Axis {
    Axis { stride: divisor(stride), size: divisor(size) }
}

// The way through a vector, for a kernel without halos.

piece!(["first_tile"] (origin: u64, tile_step: i64) -> usize {
    Sweep { origin, tile_step, grid_step: 0 }.first_tile()
});
piece!(["next_tile"] (tile: usize, grid_step: i64) -> usize {
    Sweep { origin: 0, tile_step: 0, grid_step }.after(tile, 1)
});
piece!(["has_tile"] <T> (tile: usize, len: usize) -> u32 {
    (tile < len.div_ceil(T::LANES)).into()
});
piece!(["own_pack"] (tile: usize) -> usize {
    tile.wrapping_add(thread_index() as usize)
});
piece!(["lanes_in"] <T> (pack: usize, len: usize) -> u32 {
    lanes_in::<T>(pack, len) as u32
});
piece!(["index_in_pack"] <T> (pack: usize, lane: u32) -> usize {
    pack.wrapping_mul(T::LANES).wrapping_add(lane as usize)
});
// Neighbouring threads take neighbouring elements, so narrow accesses still coalesce.
piece!(["index_in_tile"] <T> (tile: usize, lane: u32) -> usize {
    tile.wrapping_mul(T::LANES).wrapping_add((lane * block_size() + thread_index()) as usize)
});
piece!(["is_below"] (index: usize, len: usize) -> u32 {
    (index < len).into()
});

// Global memory.

/// A pack's two words.
#[repr(C)]
struct Words(u64, u64);

piece!(["load_pack"] (vector: u64, pack: usize, active: u32) -> Words {
    // SAFETY: see the module.
    let [low, high] = unsafe { load_pack_if(pack_address(vector, pack), active, [0; 2]) };
    Words(low, high)
});
piece!(["store_pack"] (vector: u64, pack: usize, active: u32, low: u64, high: u64) {
    // SAFETY: see the module.
    unsafe { store_pack_if(pack_address(vector, pack), active, [low, high]) }
});
// The first or the second element of a word, and the word that holds one or two.
piece!(["first_of"] <T> (word: u64) -> T {
    Pack::<T>::new([word, 0]).lane(0)
});
piece!(["second_of"] <T> (word: u64) -> T {
    Pack::<T>::new([word, 0]).lane(1)
});
piece!(["word_of"] <T> (first: T, second: T) -> u64 {
    Pack::from_fn(|lane| if lane == 0 { first } else { second }).0[0]
});
piece!(["load"] <T> (vector: u64, index: u64, active: u32) -> T {
    // SAFETY: see the module.
    unsafe { load_if(vector, index, active, 1.0) }
});
piece!(["store"] <T> (vector: u64, index: u64, active: u32, value: T) {
    // SAFETY: see the module.
    unsafe { store_if(vector, index, active, value) }
});

// Patterns.

piece!(["index"] <T> (index: u64) -> T {
    position(index)
});
piece!(["coordinate"] <T> (index: u64, stride: u32, size: u32) -> T {
    position(axis(stride, size).coordinate(index as u32).into())
});
piece!(["shifted"] <T> (
    x: u64, index: u64, active: u32, stride: u32, size: u32, by: i32, edge: Edge, outside: T
) -> T {
    // SAFETY: see the module.
    unsafe { shifted(x, index, active, Shift { axis: axis(stride, size), by, edge }, outside) }
});
piece!(["gathered"] <T> (indices: u64, x: u64, index: u64, active: u32) -> T {
    // SAFETY: see the module.
    unsafe { gathered([indices, x], index, active) }
});
piece!(["multiplied"] <T> (starts: u64, columns: u64, values: u64, x: u64, row: u64, active: u32) -> T {
    // SAFETY: see the module.
    unsafe { multiplied([starts, columns, values, x], row, active) }
});

// A block's patch of a grid, with its halo. `origin` is the coordinate of the first cell that the
// block stores, and `local` counts from the first cell of the halo.

piece!(["patch_origin"] (patch_stride: u32, patches: u32, interior: u32) -> u32 {
    axis(patch_stride, patches).coordinate(block_index()) * interior
});
piece!(["thread_coordinate"] (thread_stride: u32, threads: u32) -> u32 {
    axis(thread_stride, threads).coordinate(thread_index())
});
piece!(["offset_by"] (start: u32, count: u32, step: u32) -> u32 {
    start.wrapping_add(count.wrapping_mul(step))
});
// A halo wraps round at every kind of edge, so that all of its cells exist.
piece!(["wrapped"] (origin: u32, local: u32, halo: u32, size: u32) -> u32 {
    let (at, size) = (origin + local, divisor(size));
    (if at < halo { at + (size.get() - halo % size) } else { at - halo }) % size
});
piece!(["is_stored"] (so_far: u32, origin: u32, local: u32, halo: u32, interior: u32, size: u32) -> u32 {
    let inner = local.wrapping_sub(halo);
    so_far & u32::from((inner < interior) & (origin.wrapping_add(inner) < size))
});
piece!(["cell_index"] (index: u32) -> u64 {
    index.into()
});
piece!(["inside_or"] <T> (neighbour: T, outside: T, coordinate: u32, size: u32, by: i32) -> T {
    let shift = Shift { axis: axis(1, size), by, edge: Edge::Fixed };
    if shift.stays_inside(coordinate) { neighbour } else { outside }
});
piece!(["shared_address"] <T> (element: u32) -> u32 {
    shared_base() + element * size_of::<T>() as u32
});
piece!(["publish"] <T> (address: u32, bytes_on: u32, value: T) {
    // SAFETY: see the module.
    unsafe { store_shared(address + bytes_on, value) }
});
piece!(["published"] <T> (address: u32, bytes_on: u32) -> T {
    // SAFETY: see the module.
    unsafe { load_shared(address + bytes_on) }
});
piece!(["barrier"] () {
    // SAFETY: see the module.
    unsafe { barrier() }
});

// The end of a reduction. Each piece takes the scratch field by field.

macro_rules! with_scratch {
    ([$($name:expr),*] ($scratch:ident $(, $parameter:ident: $Type:ty)*) $(-> $Result:ty)? $body:block) => {
        piece!([$($name),*] (
            partials: *mut f64, ticket: u64, results: u64, sequence: u32, host_combines: u32
            $(, $parameter: $Type)*
        ) $(-> $Result)? {
            let $scratch = &ReduceScratch { partials, ticket, results, sequence, host_combines };
            // SAFETY: see the module.
            unsafe { $body }
        });
    };
}

with_scratch!(["has_totals_to_send"] (scratch) -> u32 { has_totals_to_send(scratch).into() });

macro_rules! endings {
    ($($Combine:ident),*) => {$(
        with_scratch!(["send_block_", stringify!($Combine)] (scratch, reduction: u32, total: f64) {
            send_block(scratch, reduction, over_block(Combine::$Combine, Some(total)))
        });
        with_scratch!(["send_total_", stringify!($Combine)] (scratch, reduction: u32) {
            let combine = Combine::$Combine;
            send_total(scratch, reduction, |a, b| combine.apply(a, b), |part| over_block(combine, part))
        });
    )*};
}

endings!(Add, Min, Max);

/// # Safety
/// As for [`block_reduce`].
#[inline(always)]
unsafe fn over_block(combine: Combine, part: Option<f64>) -> f64 {
    let identity = combine.identity();
    // SAFETY: the caller's duty.
    unsafe { block_reduce(part.unwrap_or(identity), identity, |a, b| combine.apply(a, b)) }
}
