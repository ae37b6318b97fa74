//! `exp`, and the functions made from it. Each writes its argument as `k ln 2 + r`, with a whole
//! `k` and `|r| ≤ ln 2 / 2`, so that `eˣ = 2ᵏ eʳ`.

use core::f64::consts::{LN_2, LOG2_E};

use super::arithmetic::{
    BIAS, LN_2_REST, ROUNDER, Wide, clamp, flip_sign, fma, polynomial, select, two_to,
    with_exponent_field,
};

/// `eˣ` rounds to zero from here down.
const UNDERFLOW: f64 = -746.0;
/// `eˣ` rounds to infinity from here up.
const OVERFLOW: f64 = 710.0;
/// From here on, `e⁻ˣ` is lost beside 1.
const SATURATED: f64 = 40.0;

/// `(eʳ - 1 - r) / r²` for `|r| ≤ ln 2 / 2`, within 2⁻⁵⁹.
const CURVATURE: [f64; 11] = [
    0.5,
    0.1666666666666667,
    0.04166666666666667,
    0.008333333333326136,
    0.0013888888888883748,
    0.00019841269874820627,
    2.4801587325547743e-5,
    2.7557255400206422e-6,
    2.75572736431103e-7,
    2.5105217004720745e-8,
    2.0914686968086876e-9,
];

/// An argument as `k ln 2 + r`.
struct Reduced {
    /// `k` and a given offset, in the low bits.
    field: u64,
    r: Wide,
}

impl Reduced {
    #[inline(always)]
    fn new(x: f64, offset: i32) -> Self {
        let rounder = ROUNDER + f64::from(offset);
        let sum = fma(x, LOG2_E, rounder);
        let k = sum - rounder;
        // The first product cancels the top bits of `x`, so the difference is exact.
        Self { field: sum.to_bits(), r: Wide { high: fma(k, -LN_2, x), low: k * -LN_2_REST } }
    }

    /// `eʳ - 1 - r.high`
    #[inline(always)]
    fn beyond_linear(&self) -> f64 {
        let r = self.r.high + self.r.low;
        fma(r * r, polynomial(r, CURVATURE), self.r.low)
    }

    /// `scale eʳ - one`, for powers of two. The terms that may cancel go in first, and exactly.
    #[inline(always)]
    fn scaled_minus(&self, scale: f64, one: f64) -> f64 {
        fma(scale, self.beyond_linear(), fma(scale, self.r.high, scale - one))
    }

    /// `2ᵏ value`, for an offset of twice the bias. It takes two factors, since `2ᵏ` itself may be
    /// out of range.
    #[inline(always)]
    fn scale(&self, value: f64) -> f64 {
        let half = self.field >> 1;
        value * with_exponent_field(half) * with_exponent_field(self.field - half)
    }
}

/// `eˣ`
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let reduced = Reduced::new(clamp(x, UNDERFLOW, OVERFLOW), 2 * BIAS);
    let r = reduced.r.high + reduced.r.low;
    reduced.scale(fma(fma(polynomial(r, CURVATURE), r, 1.0), r, 1.0))
}

/// `eˣ` for a wide `x`. Its error before the last rounding is under half an ulp, so a result that
/// an `f64` can hold is exact.
#[inline(always)]
pub(super) fn exp_of_wide(x: Wide) -> f64 {
    let clamped = clamp(x.high, UNDERFLOW, OVERFLOW);
    let mut reduced = Reduced::new(clamped, 2 * BIAS);
    reduced.r.low += select(clamped == x.high, x.low, 0.0);
    let linear = Wide::sum(1.0, reduced.r.high);
    reduced.scale(linear.high + (linear.low + reduced.beyond_linear()))
}

/// `eˣ - 1`, accurate near zero too.
#[inline(always)]
pub fn exp_m1(x: f64) -> f64 {
    // Half the result is made, since `2ᵏ` overflows a little before the result does.
    let reduced = Reduced::new(clamp(x, -SATURATED, OVERFLOW), BIAS - 1);
    let half = reduced.scaled_minus(with_exponent_field(reduced.field), 0.5);
    // Halving would cost a subnormal its last bit, and the sum would cost -0 its sign.
    select(x.abs() < two_to(-54), x, half + half)
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    // tanh |x| = grown / (grown + 2), where grown = e^(2 |x|) - 1.
    let twice = 2.0 * x.abs();
    let reduced = Reduced::new(select(twice > SATURATED, SATURATED, twice), BIAS);
    let grown = reduced.scaled_minus(with_exponent_field(reduced.field), 1.0);
    let divisor = Wide::sum(2.0, grown);
    let reciprocal = 1.0 / divisor.high;
    let quotient = grown * reciprocal;
    let remainder = fma(-quotient, divisor.low, fma(-quotient, divisor.high, grown));
    flip_sign(fma(remainder, reciprocal, quotient), x.to_bits())
}
