//! Groups of elements that fill one vector register or several.
//!
//! The kernels' definitions take one element at a time. Applied to each lane of a register type,
//! they compile to one instruction for all lanes; applied to a plain array, LLVM picks widths of
//! its own, often the narrowest.

use warpvec_kernels::Element;

/// # Safety
/// Any bits must be a value of the type.
pub(super) unsafe trait Group: Copy {
    /// The smallest group names itself, and cannot be halved.
    type Half: Group;

    /// Applies `function` to each lane of the operands.
    #[inline(always)]
    fn lanewise<T: Element, const N: usize>(
        operands: [Self; N],
        function: impl Fn([T; N]) -> T + Copy,
    ) -> Self {
        let mut result = operands[0];
        for lane in 0..Self::lanes::<T>() {
            let mut elements = [T::zero(); N];
            for index in 0..N {
                elements[index] = operands[index].lane(lane);
            }
            // SAFETY: the lane is inside the group, and any bits are a group.
            unsafe { (&raw mut result).cast::<T>().add(lane).write(function(elements)) };
        }
        result
    }

    #[inline(always)]
    fn lanes<T>() -> usize {
        size_of::<Self>() / size_of::<T>()
    }

    #[inline(always)]
    fn lane<T: Element>(&self, lane: usize) -> T {
        // SAFETY: the index is inside the group, and any bits are a float.
        unsafe { std::ptr::from_ref(self).cast::<T>().add(lane % Self::lanes::<T>()).read() }
    }

    #[inline(always)]
    fn splat<T: Element>(value: T) -> Self {
        // SAFETY: any bits are a group.
        Self::lanewise([unsafe { std::mem::zeroed() }], |_| value)
    }

    #[inline(always)]
    fn halves(self) -> [Self::Half; 2] {
        const { assert!(size_of::<Self>() == 2 * size_of::<Self::Half>()) };
        // SAFETY: the sizes are equal, and any bits are a group.
        unsafe { std::mem::transmute_copy(&self) }
    }
}

// SAFETY: an array has no padding.
unsafe impl<G: Group> Group for [G; 2] {
    type Half = G;

    #[inline(always)]
    fn lanewise<T: Element, const N: usize>(
        operands: [Self; N],
        function: impl Fn([T; N]) -> T + Copy,
    ) -> Self {
        let (mut low, mut high) = ([operands[0][0]; N], [operands[0][1]; N]);
        for index in 0..N {
            [low[index], high[index]] = operands[index];
        }
        [G::lanewise(low, function), G::lanewise(high, function)]
    }
}

macro_rules! registers {
    ($($Register:ty => $Half:ty),*) => {$(
        // SAFETY: these are plain vectors of floats.
        unsafe impl Group for $Register {
            type Half = $Half;
        }
    )*};
}

cfg_select! {
    target_arch = "x86_64" => {
        use std::arch::x86_64::{__m128, __m256, __m512};
        registers!(__m512 => __m256, __m256 => __m128);
        /// The 16-byte register that every CPU of the architecture has.
        pub(super) type Baseline = __m128;
    }
    target_arch = "aarch64" => {
        pub(super) type Baseline = std::arch::aarch64::float32x4_t;
    }
    _ => {
        pub(super) type Baseline = u128;
    }
}

registers!(Baseline => Baseline);
