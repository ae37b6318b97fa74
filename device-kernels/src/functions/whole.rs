//! Whole numbers.

use super::arithmetic::{select, two_to};

const ALL_WHOLE: f64 = two_to(52);

/// True for the infinities too.
#[inline(always)]
pub(super) fn is_whole(x: f64) -> bool {
    let size = x.abs();
    (size >= ALL_WHOLE) | ((size + ALL_WHOLE) - ALL_WHOLE == size)
}

/// The greatest whole number that is not above `x`.
#[inline(always)]
pub fn floor(x: f64) -> f64 {
    let nearest = ((x.abs() + ALL_WHOLE) - ALL_WHOLE).copysign(x);
    select(x.abs() >= ALL_WHOLE, x, select(nearest > x, nearest - 1.0, nearest))
}
