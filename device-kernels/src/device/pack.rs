//! Sixteen bytes of a vector in registers, and the arithmetic on them.

use core::marker::PhantomData;

use super::block_index;
use crate::arguments::Sweep;
use crate::elementwise::Formula;
use crate::reduction::Fold;
use crate::{Element, PACK_BYTES};

/// `T::LANES` consecutive elements.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pack<T>(pub [u64; 2], PhantomData<T>);

impl<T: Element> Pack<T> {
    pub const ZERO: Self = Self::new([0; 2]);

    #[inline(always)]
    pub const fn new(bits: [u64; 2]) -> Self {
        Self(bits, PhantomData)
    }

    #[inline(always)]
    pub fn from_fn(mut element: impl FnMut(usize) -> T) -> Self {
        let mut pack = Self::ZERO;
        let lanes = pack.0.as_mut_ptr().cast::<T>();
        // A loop round a long formula would not be unrolled, and would put the pack in local memory.
        // SAFETY: the pack has room for `LANES` elements.
        unsafe {
            lanes.write(element(0));
            lanes.add(1).write(element(1));
            if T::LANES == 4 {
                lanes.add(2).write(element(2));
                lanes.add(3).write(element(3));
            }
        }
        pack
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> T {
        // SAFETY: the index is inside the pack, and all bits are a valid float.
        unsafe { self.0.as_ptr().cast::<T>().add(lane % T::LANES).read() }
    }

    #[inline(always)]
    pub fn apply<F: Formula>([x, y, z]: [Self; 3], [a, b]: [f64; 2]) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| {
                F::apply([x.lane(lane), y.lane(lane), z.lane(lane)], [T::narrow(a), T::narrow(b)])
            },
        )
    }

    /// Takes the first `lanes` elements into `total`. Direct and fused reductions both go through
    /// here, pack by pack in the same order, which is why they give the same bits.
    #[inline(always)]
    pub fn fold<F: Fold>(total: f64, [x, y, z]: [Self; 3], lanes: usize) -> f64 {
        let mut partial = F::COMBINE.identity();
        for lane in 0..T::LANES {
            if lane < lanes {
                partial = F::step(partial, [x.lane(lane), y.lane(lane), z.lane(lane)]);
            }
        }
        F::COMBINE.apply(total, partial.widen())
    }
}

// Pack numbers wrap below zero, so one unsigned comparison ends a sweep in either direction.
impl Sweep {
    /// The first pack of this block's first tile.
    #[inline(always)]
    pub(super) fn first_tile(self) -> usize {
        self.origin.wrapping_add_signed(i64::from(block_index()) * self.tile_step) as usize
    }

    /// The pack that is `steps` rounds of the grid after `pack`.
    #[inline(always)]
    pub(super) fn after(self, pack: usize, steps: usize) -> usize {
        pack.wrapping_add_signed(steps as isize * self.grid_step as isize)
    }
}

/// How many elements of pack number `pack` lie inside a vector of `len`.
#[inline(always)]
pub fn lanes_in<T: Element>(pack: usize, len: usize) -> usize {
    len.saturating_sub(pack * T::LANES).min(T::LANES)
}

/// The address of pack number `pack`.
#[inline(always)]
pub fn pack_address(vector: u64, pack: usize) -> u64 {
    vector + (pack * PACK_BYTES) as u64
}
