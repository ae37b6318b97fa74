//! `xᵖ = exp (p ln x)`. The exponential turns an absolute error in the product into a relative
//! one, and the product can reach 745, so it is made with more bits than an `f64` has.

use super::arithmetic::select;
use super::exponential::exp_of_wide;
use super::logarithm::wide_ln;
use super::whole::is_whole;

/// `x` to the power `p`. A negative `x` gives NaN unless `p` is a whole number.
#[inline(always)]
pub fn powf(x: f64, p: f64) -> f64 {
    let base = x.abs();
    let size = exp_of_wide(wide_ln(base).scaled(p));
    // The product is NaN for some of these.
    let is_one = (p == 0.0) | (x == 1.0) | ((base == 1.0) & is_whole(p));
    let size = select(is_one, 1.0, size);

    let is_odd = is_whole(p) & !is_whole(0.5 * p);
    let is_complex = (x < 0.0) & (x > f64::NEG_INFINITY) & !is_whole(p);
    select(is_complex, f64::NAN, select(is_odd, size.copysign(x), size))
}
