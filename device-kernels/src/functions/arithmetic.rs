//! What the functions are built from.

pub(super) use core::hint::select_unpredictable as select;

use crate::Element;

/// The bits of an `f64` below its exponent.
pub(super) const FRACTION_BITS: u32 = 52;
pub(super) const FRACTION_MASK: u64 = (1 << FRACTION_BITS) - 1;
/// The exponent field of 1.
pub(super) const BIAS: i32 = 1023;
pub(super) const SIGN_BIT: u64 = 1 << 63;

/// Adding this rounds a number below 2⁵¹ to an integer, and leaves that integer in the sum's low
/// bits. Unlike a cast, it is one instruction on every instruction set.
pub(super) const ROUNDER: f64 = 1.5 * two_to(52);

/// What rounding to an `f64` takes off ln 2.
pub(super) const LN_2_REST: f64 = 2.3190468138462996e-17;

pub(super) const fn two_to(exponent: i32) -> f64 {
    with_exponent_field((exponent + BIAS) as u64)
}

/// The power of two whose exponent field is the low bits of `field`.
#[inline(always)]
pub(super) const fn with_exponent_field(field: u64) -> f64 {
    f64::from_bits(field << FRACTION_BITS)
}

/// `a * b + c`, rounded once.
#[inline(always)]
pub(super) fn fma(a: f64, b: f64, c: f64) -> f64 {
    a.fused_mul_add(b, c)
}

/// `x`, negated if the top bit of `flip` is set.
#[inline(always)]
pub(super) fn flip_sign(x: f64, flip: u64) -> f64 {
    f64::from_bits(x.to_bits() ^ (flip & SIGN_BIT))
}

/// Keeps a NaN.
#[inline(always)]
pub(super) fn clamp(x: f64, low: f64, high: f64) -> f64 {
    let x = select(x < low, low, x);
    select(x > high, high, x)
}

/// `c₀ + c₁ x + c₂ x² + …`
#[inline(always)]
pub(super) fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let (mut sum, mut degree) = (coefficients[N - 1], N - 1);
    while degree > 0 {
        degree -= 1;
        sum = fma(sum, x, coefficients[degree]);
    }
    sum
}

/// A number with twice the precision of an `f64`: `high + low`, where `low` is much the smaller.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub high: f64,
    pub low: f64,
}

impl Wide {
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let high = a * b;
        Self { high, low: fma(a, b, -high) }
    }

    /// Exact if `larger` is the larger in magnitude, or any multiple of the last place of `smaller`.
    #[inline(always)]
    pub fn sum(larger: f64, smaller: f64) -> Self {
        let high = larger + smaller;
        Self { high, low: (larger - high) + smaller }
    }

    #[inline(always)]
    pub fn plus(self, smaller: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, smaller.high);
        Self { high, low: low + (self.low + smaller.low) }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self { high, low: fma(self.high, other.low, fma(self.low, other.high, low)) }
    }

    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: fma(self.low, factor, low) }
    }
}
