//! Lengths, positions and values to test with.

use fastrand::Rng;
use warpvec::{MemoryKind, Real};

use crate::harness::setups::Setup;

/// The CPU queues only longer vectors.
const CPU_SHORT_BYTES: usize = 128 << 10;
/// The GPU puts off stores only from this size on.
const GPU_LAZY_BYTES: usize = 2 << 20;

/// An odd length at which the CPU queues both types.
pub const MEDIUM: usize = 40_003;

/// [`MEDIUM`], or more if the setup needs it to use all its threads or blocks.
pub fn medium<T>(setup: Setup) -> usize {
    let grid_bytes = setup.blocks.map_or(0, |(size, most)| (size * most) as usize * 16);
    let thread_bytes = setup.threads.map_or(0, |threads| threads * CPU_SHORT_BYTES * 2);
    MEDIUM.max(grid_bytes.max(thread_bytes) / size_of::<T>() + 1001)
}

/// An odd length at which both back ends put off stores, and the GPU's default grid is full.
pub fn long<T>() -> usize {
    GPU_LAZY_BYTES / size_of::<T>() * 9 / 8 + 3
}

/// Lengths around the edges of packs, warps, blocks, tiles and runs.
pub fn lengths<T>(setup: Setup) -> Vec<usize> {
    if setup.kind != MemoryKind::Device {
        return vec![0, 1, 3, 129, 1025, 4097];
    }
    let around = |bytes: usize| [-1, 0, 1].map(|by| (bytes / size_of::<T>()).strict_add_signed(by));
    let block_bytes = setup.blocks.map_or(256, |(size, _)| size as usize) * 16;
    let edges = [64, 256, 512, 2048, block_bytes, 16 << 10].into_iter().flat_map(around);
    let mut lengths: Vec<_> = (0..6).chain(edges).collect();
    lengths.extend([CPU_SHORT_BYTES / size_of::<T>() + 1, medium::<T>(setup)]);
    if setup.name == "default" {
        lengths.push(long::<T>());
    }
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

/// Each lane of the first and last packs, and both sides of the edges of warps, blocks and tiles.
pub fn positions(len: usize) -> Vec<usize> {
    let edges = [32, 64, 128, 512, 1024, 4096, len / 2].into_iter();
    let mut positions: Vec<_> = edges
        .flat_map(|edge| [edge.saturating_sub(1), edge])
        .chain((0..4).chain(len.saturating_sub(5)..len))
        .filter(|&position| position < len)
        .collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}

/// A number of either sign, from 1/4 to 4 in size, that uses all its bits.
pub fn number<T: Real>(rng: &mut Rng) -> T {
    let bits = rng.u64(..);
    let exponent = 1021 + (bits >> 52 & 3);
    T::narrow(f64::from_bits(bits & !(0x7ff << 52) | exponent << 52))
}

pub fn numbers<T: Real>(rng: &mut Rng, len: usize) -> Vec<T> {
    (0..len).map(|_| number(rng)).collect()
}

/// Values that differ by position, by seed and by length.
pub fn values<T: Real>(seed: usize, len: usize) -> Vec<T> {
    numbers(&mut Rng::with_seed((seed as u64) << 40 | len as u64), len)
}

/// `count` different lists of values.
pub fn table<T: Real>(seed: usize, count: usize, len: usize) -> Vec<Vec<T>> {
    (0..count).map(|row| values(1000 * seed + row, len)).collect()
}

/// The values at which arithmetic has special cases, with both signs.
pub fn specials<T: Real>() -> Vec<T> {
    let tiny = T::min_positive_value();
    let ordinary = [0.0, 0.5, 1.0, 1.5, 2.0, 3.7].map(T::narrow);
    let extreme = [tiny * T::epsilon(), tiny, T::max_value(), T::infinity(), T::nan()];
    ordinary.into_iter().chain(extreme).flat_map(|value| [value, -value]).collect()
}
