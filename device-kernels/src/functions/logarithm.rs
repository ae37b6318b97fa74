//! Logarithms. Each writes its argument as `2ᵏ (1 + f)`, with `√½ ≤ 1 + f < √2`, and uses
//! `ln (1 + f) = 2 atanh s = 2 s + ⅔ s³ + ⅖ s⁵ + …` for `s = f / (2 + f)`, where `|s| < 0.172`.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::arithmetic::{
    BIAS, FRACTION_BITS, FRACTION_MASK, LN_2_REST, ROUNDER, Wide, fma, polynomial, select, two_to,
};

/// The series from its second term, over `s³`, as a polynomial in `s²`; within 2⁻⁵¹.
const FROM_CUBE: [f64; 7] = [
    0.666666666666667,
    0.39999999999899444,
    0.2857142862600327,
    0.22222211130259878,
    0.18182889455674947,
    0.15331710618210773,
    0.14616585424888623,
];
/// The same from its third term, over `s⁵`; within 2⁻⁵⁸.
const FROM_FIFTH: [f64; 8] = [
    0.4,
    0.28571428571429364,
    0.22222222221655885,
    0.18181818335392802,
    0.1538459496251843,
    0.1333480469384731,
    0.11706236339491206,
    0.11723178623876518,
];
const TWO_THIRDS: Wide = Wide { high: 2.0 / 3.0, low: 3.700743415417188e-17 };
/// Two to this power makes every subnormal number a normal one.
const NORMALISING: i32 = 54;

/// A positive, finite number as `2ᵏ (1 + f)`, exactly.
struct Reduced {
    k: f64,
    f: f64,
}

impl Reduced {
    #[inline(always)]
    fn new(x: f64) -> Self {
        let is_subnormal = x < f64::MIN_POSITIVE;
        let normal = x * select(is_subnormal, two_to(NORMALISING), 1.0);
        let Self { k, f } = Self::of_normal(normal);
        Self { k: k - select(is_subnormal, f64::from(NORMALISING), 0.0), f }
    }

    #[inline(always)]
    fn of_normal(x: f64) -> Self {
        // The sum carries into the exponent where the significand reaches √2.
        let lowest = FRAC_1_SQRT_2.to_bits();
        let shifted = x.to_bits().wrapping_add(1f64.to_bits() - lowest);
        let field = f64::from_bits(ROUNDER.to_bits() | (shifted >> FRACTION_BITS));
        let significand = f64::from_bits((shifted & FRACTION_MASK) + lowest);
        Self { k: field - (ROUNDER + f64::from(BIAS)), f: significand - 1.0 }
    }

    /// The logarithm plus a `correction` in its last places.
    #[inline(always)]
    fn ln_plus(self, correction: f64) -> f64 {
        let Self { k, f } = self;
        let s = f / (2.0 + f);
        let square = s * s;
        // 2 s = f - s f, which puts the exact `f` first and keeps the error of `s` in a small term.
        let factor = fma(square, polynomial(square, FROM_CUBE), -f);
        fma(k, LN_2, f + fma(s, factor, fma(k, LN_2_REST, correction)))
    }
}

/// `usual` if `x` is positive and finite, and otherwise the logarithm of `x`.
#[inline(always)]
fn unless_special(x: f64, usual: f64) -> f64 {
    let not_positive = select(x == 0.0, f64::NEG_INFINITY, f64::NAN);
    select(x > 0.0, select(x == f64::INFINITY, x, usual), not_positive)
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // Adding -0 changes no number, so the compiler leaves it out.
    unless_special(x, Reduced::new(x).ln_plus(-0.0))
}

/// `ln (1 + x)`, accurate near zero too.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = Wide::sum(1.0, x);
    let usual = Reduced::of_normal(sum.high).ln_plus(sum.low / sum.high);
    select(x == 0.0, x, unless_special(sum.high, usual))
}

/// The natural logarithm, to about 65 bits.
#[inline(always)]
pub(super) fn wide_ln(x: f64) -> Wide {
    let Reduced { k, f } = Reduced::new(x);
    let divisor = Wide::sum(2.0, f);
    let reciprocal = 1.0 / divisor.high;
    let high = f * reciprocal;
    let s = Wide { high, low: fma(-high, divisor.low, fma(-high, divisor.high, f)) * reciprocal };

    let square = s.times(s);
    let rounded_square = square.high + square.low;
    let higher_terms = Wide::product(rounded_square, polynomial(rounded_square, FROM_FIFTH));
    let from_cube = square.times(s).times(TWO_THIRDS.plus(higher_terms));
    let series = Wide { high: 2.0 * s.high, low: 2.0 * s.low }.plus(from_cube);
    let Wide { high, low } = Wide { high: LN_2, low: LN_2_REST }.scaled(k).plus(series);
    Wide { high: unless_special(x, high), low }
}
