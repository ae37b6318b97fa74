//! Kernels for a program of one operation, which keep everything in registers.

use core::ops::Range;

use super::intrinsics::{load_global_pack, opaque, store_global_pack};
use super::pack::{Pack, lanes_in, pack_address};
use super::{block_size, grid_reduce, thread_index};
use crate::arguments::{ReduceArguments, StreamArguments, Sweep};
use crate::elementwise::{Formula, Inverse};
use crate::reduction::Fold;
use crate::{Element, PACK_BYTES};

#[inline(always)]
fn is_aligned(addresses: u64) -> bool {
    addresses.is_multiple_of(PACK_BYTES as u64)
}

/// # Safety
/// The operands must hold `len` elements each.
#[inline(always)]
pub unsafe fn stream<T: Element, F: Formula>(arguments: &StreamArguments) {
    let &StreamArguments { len, sweep, output, inputs: [x, y, z], coefficients } = arguments;
    let (len, block, thread) = (len as usize, block_size() as usize, thread_index() as usize);
    let aligned = is_aligned(output | x | y | z);
    let operands = |load: &dyn Fn(u64) -> Pack<T>| {
        [
            if F::INPUTS > 0 { load(x) } else { Pack::ZERO },
            if F::INPUTS > 1 { load(y) } else { Pack::ZERO },
            if F::INPUTS > 2 { load(z) } else { Pack::ZERO },
        ]
    };
    let mut first_pack = sweep.first_tile();
    while first_pack < len.div_ceil(T::LANES) {
        if aligned && (first_pack + block) * T::LANES <= len {
            let address = |vector| pack_address(vector, first_pack + thread);
            // SAFETY: the block's whole tile is aligned and inside the vectors.
            unsafe {
                let inputs = operands(&|vector| Pack::new(load_global_pack(address(vector))));
                store_global_pack(address(output), Pack::apply::<F>(inputs, coefficients).0);
            }
        } else {
            // Neighbouring threads take neighbouring elements, so narrow accesses still coalesce.
            let index = |lane: usize| first_pack * T::LANES + lane * block + thread;
            // SAFETY: every access is below `len`.
            unsafe {
                let inputs =
                    operands(&|vector| gather(vector, |lane| (index(lane), index(lane) < len)));
                let result = Pack::apply::<F>(inputs, coefficients);
                for lane in 0..T::LANES {
                    if index(lane) < len {
                        (output as *mut T).add(index(lane)).write(result.lane(lane));
                    }
                }
            }
        }
        first_pack = opaque(sweep.after(first_pack, 1));
    }
}

/// Loads each lane for which `element` gives an index and `true`.
///
/// # Safety
/// Those indices must be inside the vector.
#[inline(always)]
unsafe fn gather<T: Element>(vector: u64, element: impl Fn(usize) -> (usize, bool)) -> Pack<T> {
    Pack::from_fn(|lane| match element(lane) {
        // SAFETY: the caller's duty.
        (index, true) => unsafe { (vector as *const T).add(index).read() },
        _ => T::one(),
    })
}

/// # Safety
/// The operands must hold `len` elements each, and the launch must sweep backwards and come with
/// its scratch.
#[inline(always)]
pub unsafe fn reduce<T: Element, F: Fold>(arguments: &ReduceArguments) {
    // SAFETY: the caller's duty.
    unsafe {
        // About six loads in flight for each thread are enough to fill the memory bus.
        match F::INPUTS {
            1 => reduce_and::<T, F, 4, 6>(arguments, |_, _, _| ()),
            _ => reduce_and::<T, F, 2, 3>(arguments, |_, _, _| ()),
        }
    }
}

/// Counts the zeros of the first input, and writes the inverses of its other elements to the
/// second. A fused program would have to read the second too, to write its old values back.
///
/// # Safety
/// As for [`reduce`].
#[inline(always)]
pub unsafe fn invert<T: Element, F: Fold>(arguments: &ReduceArguments) {
    let [x, z, _] = arguments.inputs;
    let store = |pack: usize, values: Pack<T>, lanes: usize| {
        let inverses = Pack::apply::<Inverse>([values; 3], [0.0; 2]);
        let is_stored = |lane: usize| lane < lanes && values.lane(lane) != T::zero();
        // SAFETY: the first `lanes` elements of the pack are inside the vector.
        unsafe {
            if (0..T::LANES).fold(is_aligned(x | z), |all, lane| all & is_stored(lane)) {
                return store_global_pack(pack_address(z, pack), inverses.0);
            }
            for lane in 0..T::LANES {
                if is_stored(lane) {
                    (pack_address(z, pack) as *mut T).add(lane).write(inverses.lane(lane));
                }
            }
        }
    };
    // SAFETY: the caller's duty.
    unsafe { reduce_and::<T, F, 2, 3>(arguments, store) }
}

/// [`reduce`], which also passes each pack of the first input to `visit`, with its number and how
/// many of its lanes are in the vector. The constants say how many packs of either kind a thread
/// loads at once.
#[inline(always)]
unsafe fn reduce_and<T: Element, F: Fold, const NARROW: usize, const WIDE: usize>(
    arguments: &ReduceArguments,
    visit: impl Fn(usize, Pack<T>, usize) + Copy,
) {
    let (len, [x, y, z]) = (arguments.len as usize, arguments.inputs);
    let (sweep, packs) = (arguments.sweep, len.div_ceil(T::LANES));
    let wide_packs = if is_aligned(x | y | z) { len / T::LANES } else { 0 };
    let (mut pack, total) = (sweep.first_tile() + thread_index() as usize, F::COMBINE.identity());
    if pack >= packs {
        // Going backwards, the first tile is the one that may be short.
        pack = sweep.after(pack, 1);
    }
    let mut walk = Walk { inputs: [x, y, z], sweep, pack, total };
    let narrow = |vector, pack: usize| {
        let index = |lane| pack * T::LANES + lane;
        // SAFETY: every access is below `len`.
        unsafe { gather::<T>(vector, |lane| (index(lane), index(lane) < len)) }
    };
    let lanes = |pack| lanes_in::<T>(pack, len);
    let wide = |vector, pack| {
        // SAFETY: `fold` passes only packs below `wide_packs`, which are whole and aligned.
        Pack::<T>::new(unsafe { load_global_pack(pack_address(vector, pack)) })
    };
    walk.fold::<T, F, NARROW>(wide_packs..packs, narrow, lanes, visit);
    walk.fold::<T, F, WIDE>(0..wide_packs, wide, |_| T::LANES, visit);
    // SAFETY: every thread gets here once.
    unsafe {
        grid_reduce(&arguments.scratch, walk.total, F::COMBINE.identity(), |a, b| {
            F::COMBINE.apply(a, b)
        });
    }
}

/// One thread's way through the packs of a reduction.
struct Walk {
    inputs: [u64; 3],
    sweep: Sweep,
    pack: usize,
    total: f64,
}

impl Walk {
    /// Folds this thread's packs in `packs`, loading `DEPTH` of them before it uses the first.
    #[inline(always)]
    fn fold<T: Element, F: Fold, const DEPTH: usize>(
        &mut self,
        packs: Range<usize>,
        load: impl Fn(u64, usize) -> Pack<T>,
        lanes: impl Fn(usize) -> usize,
        visit: impl Fn(usize, Pack<T>, usize),
    ) {
        while packs.contains(&self.pack) {
            let mut loaded = [[Pack::ZERO; 3]; DEPTH];
            for (step, operands) in loaded.iter_mut().enumerate() {
                let pack = self.sweep.after(self.pack, step);
                if packs.contains(&pack) {
                    for (operand, &vector) in operands.iter_mut().zip(&self.inputs[..F::INPUTS]) {
                        *operand = load(vector, pack);
                    }
                }
            }
            for operands in &loaded {
                if packs.contains(&self.pack) {
                    self.total = Pack::fold::<F>(self.total, *operands, lanes(self.pack));
                    visit(self.pack, operands[0], lanes(self.pack));
                    self.pack = self.sweep.after(self.pack, 1);
                }
            }
        }
    }
}
