//! The SIMD loops, made from the kernels' definitions for the instruction set found at run time.
//!
//! Operands may be the same memory, so the loops copy groups of elements in and out through raw
//! pointers and never form a slice.

use std::hint::black_box;
use std::marker::PhantomData;

use pulp::{Arch, Simd, WithSimd};
use warpvec_kernels::Element;
use warpvec_kernels::elementwise::{self, Formula};
use warpvec_kernels::reduction::{self, Combine, Fold};

use crate::real::Precision;

/// A reduction keeps this many bytes of independent partial results: enough to hide the latency
/// of an addition on any instruction set, and the same on all of them, so that the bits are too.
pub(super) const LANE_BYTES: usize = 256;

const PREFETCH_BYTES: usize = 2048;

/// Calls `$function::<T, WIDE, NARROW>`, the constants being the elements in 256 and 32 bytes.
macro_rules! for_precision {
    ($precision:expr, $function:ident($($argument:expr),*)) => {
        match $precision {
            Precision::Single => $function::<f32, 64, 8>($($argument),*),
            Precision::Double => $function::<f64, 32, 4>($($argument),*),
        }
    };
}

/// The operands of an elementwise loop.
#[derive(Clone, Copy)]
pub(crate) struct Map {
    pub opcode: elementwise::Opcode,
    pub len: usize,
    pub output: u64,
    pub inputs: [u64; 2],
    pub coefficients: [f64; 2],
    pub prefetch: bool,
}

/// The operands of a reduction loop.
#[derive(Clone, Copy)]
pub(crate) struct Reduce {
    pub opcode: reduction::Opcode,
    pub len: usize,
    pub inputs: [u64; 3],
    pub prefetch: bool,
}

/// A run's partial results between two tiles.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Lanes([u8; LANE_BYTES]);

impl Lanes {
    pub const UNSET: Self = Self([0; LANE_BYTES]);
}

/// Where a reduction loop starts, and what becomes of its result.
pub(super) struct Carry<'a> {
    /// The lanes of the run's earlier tiles; `None` if the tile is the whole run.
    pub lanes: Option<&'a mut Lanes>,
    pub first: bool,
    /// Only the last tile of a run may end inside a group of lanes.
    pub last: bool,
}

impl Carry<'_> {
    pub const WHOLE_RUN: Self = Self { lanes: None, first: true, last: true };
}

/// # Safety
/// The operands must hold `len` elements, the output must be an input or disjoint from it, and no
/// other thread may write the inputs or use the output.
pub(crate) unsafe fn map(arch: Arch, precision: Precision, operands: &Map) {
    #[inline(always)]
    fn typed<T: Element, const WIDE: usize, const NARROW: usize>(arch: Arch, operands: &Map) {
        operands.opcode.visit(MapLoop::<T, (), WIDE, NARROW> {
            arch,
            operands,
            types: PhantomData,
        });
    }
    for_precision!(precision, typed(arch, operands));
}

/// Folds one tile. Returns the run's result if the tile is its last.
///
/// # Safety
/// The inputs must hold `len` elements, which no other thread writes.
pub(super) unsafe fn reduce(
    arch: Arch,
    precision: Precision,
    operands: &Reduce,
    carry: Carry,
) -> f64 {
    #[inline(always)]
    fn typed<T: Element, const WIDE: usize, const NARROW: usize>(
        arch: Arch,
        operands: &Reduce,
        carry: Carry,
    ) -> f64 {
        let mut result = 0.0;
        let state = &mut ReduceState { operands, carry, result: &mut result };
        operands.opcode.visit(ReduceLoop::<T, (), WIDE, NARROW> {
            arch,
            state,
            types: PhantomData,
        });
        result
    }
    for_precision!(precision, typed(arch, operands, carry))
}

/// `N` elements from each of the first `used` inputs.
///
/// # Safety
/// They must hold the elements `at..at + N`.
#[inline(always)]
unsafe fn load<T: Element, const N: usize>(
    inputs: &[u64],
    index: usize,
    used: usize,
    at: usize,
) -> [T; N] {
    if index >= used {
        return [T::zero(); N];
    }
    // SAFETY: the caller's duty.
    unsafe { (inputs[index] as *const T).add(at).cast::<[T; N]>().read() }
}

/// Asks for the lines [`PREFETCH_BYTES`] beyond element `at`, if the group is a wide one. In a fused
/// program they arrive while the other steps run, when the hardware's own prefetcher would idle.
#[inline(always)]
fn prefetch<T, const N: usize>(vectors: &[u64], at: usize) {
    #[cfg(target_arch = "x86_64")]
    for vector in vectors.iter().filter(|_| size_of::<[T; N]>() == LANE_BYTES) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        for line in 0..LANE_BYTES / 64 {
            let address = vector + (at * size_of::<T>() + PREFETCH_BYTES + line * 64) as u64;
            // SAFETY: a prefetch never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(address as *const i8) };
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (vectors, at, PREFETCH_BYTES, size_of::<T>());
}

/// Stops LLVM from vectorising across groups, which it would do with gathers, and not within them.
#[inline(always)]
fn keep_groups_apart() {
    black_box(());
}

struct MapLoop<'a, T, F, const WIDE: usize, const NARROW: usize> {
    arch: Arch,
    operands: &'a Map,
    types: PhantomData<(T, F)>,
}

impl<T: Element, const WIDE: usize, const NARROW: usize> elementwise::Visitor
    for MapLoop<'_, T, (), WIDE, NARROW>
{
    #[inline(always)]
    fn visit<F: Formula>(self) {
        let Self { arch, operands, .. } = self;
        dispatch(arch, MapLoop::<T, F, WIDE, NARROW> { arch, operands, types: PhantomData });
    }
}

/// Out of line, so that choosing among the loops does not pay for the registers of them all.
#[inline(never)]
fn dispatch(arch: Arch, work: impl WithSimd<Output = ()>) {
    arch.dispatch(work);
}

impl<T: Element, F: Formula, const WIDE: usize, const NARROW: usize> WithSimd
    for MapLoop<'_, T, F, WIDE, NARROW>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let operands = *self.operands;
        let at = map_groups::<T, F, WIDE>(&operands, 0);
        let at = map_groups::<T, F, NARROW>(&operands, at);
        map_groups::<T, F, 1>(&operands, at);
    }
}

/// Maps whole groups of `N` from `at` on, and returns where it stopped.
#[inline(always)]
fn map_groups<T: Element, F: Formula, const N: usize>(operands: &Map, mut at: usize) -> usize {
    let coefficients = [T::narrow(operands.coefficients[0]), T::narrow(operands.coefficients[1])];
    while at + N <= operands.len {
        if operands.prefetch {
            prefetch::<T, N>(&operands.inputs[..F::INPUTS], at);
            prefetch::<T, N>(&[operands.output], at);
        }
        // SAFETY: the group is below `len`; the rest is the duty of `map`'s caller.
        unsafe {
            let x = load::<T, N>(&operands.inputs, 0, F::INPUTS, at);
            let y = load::<T, N>(&operands.inputs, 1, F::INPUTS, at);
            let mut result = [T::zero(); N];
            for lane in 0..N {
                result[lane] = F::apply([x[lane], y[lane]], coefficients);
            }
            (operands.output as *mut T).add(at).cast::<[T; N]>().write(result);
        }
        at += N;
        keep_groups_apart();
    }
    at
}

struct ReduceState<'a, 'b> {
    operands: &'a Reduce,
    carry: Carry<'b>,
    result: &'a mut f64,
}

struct ReduceLoop<'a, 'b, 'c, T, F, const WIDE: usize, const NARROW: usize> {
    arch: Arch,
    state: &'c mut ReduceState<'a, 'b>,
    types: PhantomData<(T, F)>,
}

impl<T: Element, const WIDE: usize, const NARROW: usize> reduction::Visitor
    for ReduceLoop<'_, '_, '_, T, (), WIDE, NARROW>
{
    #[inline(always)]
    fn visit<F: Fold>(self) {
        let Self { arch, state, .. } = self;
        dispatch(arch, ReduceLoop::<T, F, WIDE, NARROW> { arch, state, types: PhantomData });
    }
}

impl<T: Element, F: Fold, const WIDE: usize, const NARROW: usize> WithSimd
    for ReduceLoop<'_, '_, '_, T, F, WIDE, NARROW>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        const { assert!(size_of::<[T; WIDE]>() == LANE_BYTES) };
        let ReduceState { operands, carry, result } = self.state;
        let operands = &{ **operands };
        let kept =
            carry.lanes.as_deref_mut().map(|lanes| std::ptr::from_mut(lanes).cast::<[T; WIDE]>());
        let mut wide = match kept {
            // SAFETY: `Lanes` has the size and alignment, and any bits are a float.
            Some(kept) if !carry.first => unsafe { kept.read() },
            _ => [F::COMBINE.identity(); WIDE],
        };
        let at = fold_groups::<T, F, WIDE>(operands, 0, &mut wide);
        if let (Some(kept), false) = (kept, carry.last) {
            // SAFETY: as above.
            return unsafe { kept.write(wide) };
        }
        let mut narrow = [F::COMBINE.identity(); NARROW];
        if at > 0 || !carry.first {
            let wide = halve_to(F::COMBINE, wide, 2 * NARROW);
            let mut pair = [narrow; 2];
            pair.as_flattened_mut().copy_from_slice(&wide[..2 * NARROW]);
            // If LLVM sees where the lanes end up, it narrows the loop above to fit the last sums.
            let [low, high] = black_box(pair);
            for lane in 0..NARROW {
                narrow[lane] = F::COMBINE.apply(low[lane], high[lane]);
            }
        }
        let at = fold_groups::<T, F, NARROW>(operands, at, &mut narrow);
        let mut single = [halve_to(F::COMBINE, narrow, 1)[0]];
        fold_groups::<T, F, 1>(operands, at, &mut single);
        **result = single[0].widen();
    }
}

/// Folds whole groups of `N` from `at` on, and returns where it stopped.
#[inline(always)]
fn fold_groups<T: Element, F: Fold, const N: usize>(
    operands: &Reduce,
    mut at: usize,
    lanes: &mut [T; N],
) -> usize {
    while at + N <= operands.len {
        if operands.prefetch {
            prefetch::<T, N>(&operands.inputs[..F::INPUTS], at);
        }
        // SAFETY: the group is below `len`; the rest is the duty of `reduce`'s caller.
        let input = |index| unsafe { load::<T, N>(&operands.inputs, index, F::INPUTS, at) };
        let (x, y, z) = (input(0), input(1), input(2));
        for lane in 0..N {
            lanes[lane] = F::step(lanes[lane], [x[lane], y[lane], z[lane]]);
        }
        at += N;
        keep_groups_apart();
    }
    at
}

/// Combines the upper half of the lanes into the lower, until `left` remain.
#[inline(always)]
fn halve_to<T: Element, const N: usize>(
    combine: Combine,
    mut lanes: [T; N],
    left: usize,
) -> [T; N] {
    let mut halve = |half: usize| {
        if half >= left {
            for lane in 0..half {
                lanes[lane] = combine.apply(lanes[lane], lanes[lane + half]);
            }
        }
    };
    // Three steps cover the factor of eight between one width and the next.
    halve(N / 2);
    halve(N / 4);
    halve(N / 8);
    lanes
}
