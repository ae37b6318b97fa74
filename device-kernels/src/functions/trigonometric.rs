//! The sine and cosine of an angle in radians.

use super::arithmetic::{Wide, flip_sign, fma, polynomial, select};
use super::quarter_turns::QuarterTurns;

/// `(sin r - r) / r³` as a polynomial in `r²`, for `|r| ≤ π/4`; within 2⁻⁵⁵.
const SINE: [f64; 6] = [
    -0.16666666666666666,
    0.008333333333330948,
    -0.00019841269836756774,
    2.7557316101617874e-6,
    -2.505113165023518e-8,
    1.5918115263265974e-10,
];
/// `(cos r - 1 + r² / 2) / r⁴` likewise; within 2⁻⁵⁹.
const COSINE: [f64; 6] = [
    0.041666666666666664,
    -0.0013888888888887398,
    2.480158729876456e-5,
    -2.7557317271145144e-7,
    2.087614614655861e-9,
    -1.1382623647474604e-11,
];

/// The sine of `angle` and `extra` more quarter turns.
#[inline(always)]
fn sine_of(angle: QuarterTurns, extra: u64) -> f64 {
    let (count, Wide { high, low }) = (angle.count.wrapping_add(extra), angle.rest);
    let square = high * high;
    let sine = high + fma(high * square, polynomial(square, SINE), low);
    let cosine = 1.0 + fma(square, fma(square, polynomial(square, COSINE), -0.5), -high * low);
    // Half a turn changes the sign.
    flip_sign(select(count & 1 == 0, sine, cosine), count << 62)
}

/// The sine.
#[inline(always)]
pub fn sin(x: f64) -> f64 {
    flip_sign(sine_of(QuarterTurns::of(x), 0), x.to_bits())
}

/// The cosine.
#[inline(always)]
pub fn cos(x: f64) -> f64 {
    sine_of(QuarterTurns::of(x), 1)
}

/// [`sin`], to the bit, where [`is_near`](super::is_near) holds. It has no branch.
#[inline(always)]
pub fn sin_near(x: f64) -> f64 {
    flip_sign(sine_of(QuarterTurns::near(x), 0), x.to_bits())
}

/// [`cos`], to the bit, where [`is_near`](super::is_near) holds. It has no branch.
#[inline(always)]
pub fn cos_near(x: f64) -> f64 {
    sine_of(QuarterTurns::near(x), 1)
}
