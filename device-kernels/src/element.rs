//! The element types.

use core::ops::Neg;

use num_traits::Num;

/// The bytes that a GPU thread moves in one access: a *pack* of two `f64` or four `f32`.
pub const PACK_BYTES: usize = 16;

mod sealed {
    pub trait Sealed {}
}

/// `f32` or `f64`, with the arithmetic that rounds alike on the CPU and the GPU.
pub trait Element: sealed::Sealed + Num + Neg<Output = Self> + PartialOrd + Copy + 'static {
    /// The elements in one pack.
    const LANES: usize = PACK_BYTES / size_of::<Self>();

    /// `self * factor + addend`, rounded once.
    fn fused_mul_add(self, factor: Self, addend: Self) -> Self;
    /// The absolute value.
    fn magnitude(self) -> Self;
    /// The correctly rounded square root.
    fn square_root(self) -> Self;
    /// The same value as an `f64`.
    fn widen(self) -> f64;
    /// The nearest value to `wide`.
    fn narrow(wide: f64) -> Self;
}

macro_rules! impl_element {
    ($float:ty, $device_fma:ident, $device_sqrt:ident) => {
        impl sealed::Sealed for $float {}

        impl Element for $float {
            #[inline(always)]
            fn fused_mul_add(self, factor: Self, addend: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return crate::device::intrinsics::$device_fma(self, factor, addend);
                #[cfg(not(target_arch = "nvptx64"))]
                return self.mul_add(factor, addend);
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn square_root(self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return crate::device::intrinsics::$device_sqrt(self);
                #[cfg(not(target_arch = "nvptx64"))]
                return self.sqrt();
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn narrow(wide: f64) -> Self {
                wide as Self
            }
        }
    };
}

impl_element!(f32, fma_f32, sqrt_f32);
impl_element!(f64, fma_f64, sqrt_f64);
