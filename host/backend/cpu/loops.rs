//! The SIMD loops, made from the kernels' definitions.
//!
//! Each takes whole groups `G` of [`LANE_BYTES`], then at most one group of each smaller power of
//! two down to 16 bytes, then single elements. Operands may be the same memory, so the loops copy
//! groups in and out through raw pointers and never form a slice.

use std::mem::MaybeUninit;

use warpvec_kernels::Element;
use warpvec_kernels::elementwise::Formula;
use warpvec_kernels::reduction::Fold;

use super::groups::{Baseline, Group};
use super::prefetch::Prefetch;

/// A reduction keeps this many bytes of independent partial results: enough to hide the latency
/// of an addition on any instruction set, and the same on all of them, so that the bits are too.
pub(super) const LANE_BYTES: usize = 256;

/// Formulas up to this cost are unrolled over whole groups.
const UNROLLED_COST: u32 = 16;

/// A run's partial results between two tiles.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(super) struct Lanes([u8; LANE_BYTES]);

impl Lanes {
    pub const UNSET: Self = Self([0; LANE_BYTES]);
}

/// A tile's place in its run.
pub(super) struct Carry<'a> {
    /// Set by the run's earlier tiles.
    pub lanes: &'a mut MaybeUninit<Lanes>,
    pub first: bool,
    /// Only the last tile of a run may end inside a group of lanes.
    pub last: bool,
    pub prefetch: Prefetch<'a>,
}

/// The next element of each of `N` vectors. Only the first `used` of them are read.
struct Cursor<const N: usize> {
    addresses: [u64; N],
    used: usize,
}

impl<const N: usize> Cursor<N> {
    /// Reads one `G` from each vector, and moves past it.
    ///
    /// # Safety
    /// The vectors must reach that far, and any bits must be a `G`.
    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "plain indices unroll early enough to vectorise"
    )]
    unsafe fn read<G: Copy>(&mut self) -> [G; N] {
        // SAFETY: the caller's duty.
        let mut groups = [unsafe { std::mem::zeroed() }; N];
        for index in 0..self.used {
            // SAFETY: the caller's duty.
            groups[index] = unsafe { (self.addresses[index] as *const G).read_unaligned() };
            self.addresses[index] += size_of::<G>() as u64;
        }
        groups
    }
}

/// Stops LLVM from unrolling or vectorising a loop that is already as wide as it should be.
#[inline(always)]
pub(super) fn keep_rounds_apart() {
    std::hint::black_box(());
}

/// `output = F(inputs, coefficients)`
///
/// # Safety
/// The operands must hold `len` elements, the output must be an input or disjoint from it, and no
/// other thread may write the inputs or use the output.
#[inline(always)]
pub(super) unsafe fn map<G: Group, T: Element, F: Formula>(
    len: usize,
    output: u64,
    inputs: [u64; 3],
    [a, b]: [f64; 2],
    mut prefetch: Prefetch,
) {
    if const { F::COST > UNROLLED_COST } {
        // SAFETY: the caller's duty.
        return unsafe {
            map_function::<T, F>(
                len,
                output,
                [inputs[0], inputs[1]],
                [T::narrow(a), T::narrow(b)],
                prefetch,
            )
        };
    }
    let inputs = Cursor { addresses: inputs, used: F::INPUTS };
    let mut walk = MapWalk { output, inputs, coefficients: [T::narrow(a), T::narrow(b)] };
    // SAFETY: the groups and the single elements add up to `len`.
    unsafe {
        for _ in 0..len / G::lanes::<T>() {
            prefetch.next_group();
            walk.group::<G, F>();
            keep_rounds_apart();
        }
        if len.is_multiple_of(G::lanes::<T>()) {
            return;
        }
        walk.group_of_rest::<G::Half, F>(len);
        walk.group_of_rest::<<G::Half as Group>::Half, F>(len);
        walk.group_of_rest::<<<G::Half as Group>::Half as Group>::Half, F>(len);
        walk.group_of_rest::<Baseline, F>(len);
        for _ in 0..len % Baseline::lanes::<T>() {
            let result = F::apply(walk.inputs.read(), walk.coefficients);
            walk.write(result);
        }
    }
}

/// [`map`] for a long formula of one input or two. It is left to the loop vectoriser, on copies that
/// cannot alias anything, since unrolling it for every size of group would only bloat the code.
#[inline(always)]
unsafe fn map_function<T: Element, F: Formula>(
    len: usize,
    output: u64,
    inputs: [u64; 2],
    coefficients: [T; 2],
    mut prefetch: Prefetch,
) {
    assert!(F::INPUTS <= 2);
    let mut copies = [[T::zero(); 64]; 2];
    for start in (0..len).step_by(64) {
        let count = (len - start).min(64);
        (0..count * size_of::<T>() / LANE_BYTES).for_each(|_| prefetch.next_group());
        for (copy, input) in copies.iter_mut().zip(inputs).take(F::INPUTS) {
            // SAFETY: the elements are among the caller's, and the copy overlaps nothing.
            unsafe {
                copy.as_mut_ptr().copy_from_nonoverlapping((input as *const T).add(start), count)
            };
        }
        let [values, others] = copies.each_mut().map(|copy| &mut copy[..count]);
        if values.iter().fold(true, |all, &x| all & F::is_usual(x)) {
            for (x, &y) in values.iter_mut().zip(&*others) {
                *x = F::apply_usual([*x, y, y], coefficients);
            }
        } else {
            for (x, &y) in values.iter_mut().zip(&*others) {
                *x = F::apply([*x, y, y], coefficients);
            }
        }
        // SAFETY: as above.
        unsafe {
            (output as *mut T).add(start).copy_from_nonoverlapping(values.as_ptr(), values.len())
        };
    }
}

struct MapWalk<T> {
    output: u64,
    inputs: Cursor<3>,
    coefficients: [T; 2],
}

/// Each method is safe if the operands have room for what it reads and writes.
impl<T: Element> MapWalk<T> {
    #[inline(always)]
    unsafe fn write<G>(&mut self, result: G) {
        // SAFETY: the caller's duty.
        unsafe { (self.output as *mut G).write_unaligned(result) };
        self.output += size_of::<G>() as u64;
    }

    #[inline(always)]
    unsafe fn group<G: Group, F: Formula>(&mut self) {
        let coefficients = self.coefficients;
        // SAFETY: the caller's duty.
        unsafe {
            let result = G::lanewise(self.inputs.read(), |inputs| F::apply(inputs, coefficients));
            self.write(result);
        }
    }

    /// Maps a group if the binary digits of `len` call for one of its size.
    #[inline(always)]
    unsafe fn group_of_rest<G: Group, F: Formula>(&mut self, len: usize) {
        if len & G::lanes::<T>() != 0 {
            // SAFETY: the caller's duty.
            unsafe { self.group::<G, F>() }
        }
    }
}

/// Folds a whole run.
///
/// # Safety
/// The inputs must hold `len` elements, which no other thread writes.
#[inline(always)]
pub(super) unsafe fn fold_run<G: Group, T: Element, F: Fold>(len: usize, inputs: [u64; 3]) -> f64 {
    let mut inputs = Cursor { addresses: inputs, used: F::INPUTS };
    // SAFETY: the caller's duty.
    unsafe {
        let lanes = G::splat::<T>(F::COMBINE.identity());
        let lanes = fold_groups::<G, T, F>(lanes, len, &mut inputs, Prefetch::NOTHING);
        fold_rest::<G, T, F>(lanes, len, &mut inputs)
    }
}

/// Folds one tile of a run. Returns the run's result if the tile is its last.
///
/// # Safety
/// As for [`fold_run`].
#[inline(always)]
pub(super) unsafe fn fold_tile<G: Group, T: Element, F: Fold>(
    len: usize,
    inputs: [u64; 3],
    carry: &mut Carry,
) -> f64 {
    const { assert!(size_of::<G>() == LANE_BYTES && align_of::<G>() <= align_of::<Lanes>()) };
    let mut inputs = Cursor { addresses: inputs, used: F::INPUTS };
    let kept = std::ptr::from_mut(carry.lanes).cast::<G>();
    // SAFETY: `Lanes` has the size and alignment of a group; the rest is the caller's duty.
    unsafe {
        let lanes = if carry.first { G::splat::<T>(F::COMBINE.identity()) } else { kept.read() };
        let lanes = fold_groups::<G, T, F>(lanes, len, &mut inputs, carry.prefetch);
        if carry.last {
            return fold_rest::<G, T, F>(lanes, len, &mut inputs);
        }
        kept.write(lanes);
        0.0
    }
}

#[inline(always)]
unsafe fn fold_group<G: Group, T: Element, F: Fold>(lanes: G, inputs: &mut Cursor<3>) -> G {
    // SAFETY: the caller's duty.
    let [x, y, z] = unsafe { inputs.read() };
    G::lanewise([lanes, x, y, z], |[partial, x, y, z]: [T; 4]| F::step(partial, [x, y, z]))
}

/// Folds the whole groups among `len` elements.
#[inline(always)]
unsafe fn fold_groups<G: Group, T: Element, F: Fold>(
    mut lanes: G,
    len: usize,
    inputs: &mut Cursor<3>,
    mut prefetch: Prefetch,
) -> G {
    for _ in 0..len / G::lanes::<T>() {
        prefetch.next_group();
        // SAFETY: the caller's duty.
        lanes = unsafe { fold_group::<G, T, F>(lanes, inputs) };
        keep_rounds_apart();
    }
    lanes
}

/// Combines the lanes into one, and on the way folds the elements that filled no whole group.
#[inline(always)]
unsafe fn fold_rest<G: Group, T: Element, F: Fold>(
    lanes: G,
    len: usize,
    inputs: &mut Cursor<3>,
) -> f64 {
    // SAFETY: the smaller groups and the single elements add up to what is left of `len`.
    unsafe {
        let lanes = halve::<_, T, F>(lanes, len, inputs);
        let lanes = halve::<_, T, F>(lanes, len, inputs);
        let lanes = halve::<_, T, F>(lanes, len, inputs);
        let lanes = halve::<_, T, F>(lanes, len, inputs);
        let pair = |a, b| F::COMBINE.apply::<T>(lanes.lane(a), lanes.lane(b));
        let mut result = match Baseline::lanes::<T>() {
            2 => pair(0, 1),
            _ => F::COMBINE.apply(pair(0, 2), pair(1, 3)),
        };
        for _ in 0..len % Baseline::lanes::<T>() {
            result = F::step(result, inputs.read());
        }
        result.widen()
    }
}

/// Combines the upper half of the lanes into the lower, and folds a group of that size if the
/// binary digits of `len` call for one.
#[inline(always)]
unsafe fn halve<G: Group, T: Element, F: Fold>(
    lanes: G,
    len: usize,
    inputs: &mut Cursor<3>,
) -> G::Half {
    let half = G::Half::lanewise(lanes.halves(), |[low, high]: [T; 2]| F::COMBINE.apply(low, high));
    if len & G::Half::lanes::<T>() == 0 {
        return half;
    }
    // SAFETY: the caller's duty.
    unsafe { fold_group::<_, T, F>(half, inputs) }
}
