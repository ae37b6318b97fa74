//! The angle of a point, as a number of eighth turns and the arctangent of at most a half.

use core::f64::consts::FRAC_PI_4;

use super::arithmetic::{Wide, fma, polynomial, select, two_to};

/// What rounding to an `f64` takes off π/4. That ends in three zero bits, so its multiples are exact.
const FRAC_PI_4_REST: f64 = 3.061616997868383e-17;

/// `(atan t - t) / t³` in `t²`, from 0 to 1/4.
const TAIL: [f64; 13] = [
    -0.3333333333333333,
    0.19999999999999488,
    -0.14285714285599188,
    0.11111111100917376,
    -0.09090908620322523,
    0.07692294712540285,
    -0.06666435677235948,
    0.05879578429582425,
    -0.05240099507994713,
    0.04628024868570153,
    -0.03806653672057366,
    0.025006503566489507,
    -0.009215792047089858,
];

/// The angle from the positive `x` axis to `(x, y)`, from -π to π.
#[inline(always)]
pub fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let (less, more) = select(is_steep, (x.abs(), y.abs()), (y.abs(), x.abs()));
    // Near the diagonal the point is turned back by an eighth, and the difference is exact.
    let (is_diagonal, scale) = (less == more, select(more > two_to(1000), 0.25, 1.0));
    let is_turned = (less + less > more) | (is_diagonal & (more > 0.0));
    let (low, high) = (scale * less, scale * more);
    let rise = select(is_diagonal, 0.0, select(is_turned, low - high, less));
    let tangent = rise / select(is_diagonal, 1.0, select(is_turned, low + high, more));

    let eighths = select(is_turned, 1.0, 0.0);
    let eighths = select(is_steep, 2.0 - eighths, eighths);
    let eighths = select(x.is_sign_negative(), 4.0 - eighths, eighths);
    let tangent = select(is_steep == x.is_sign_negative(), tangent, -tangent);

    let square = tangent * tangent;
    let rest = fma(tangent * square, polynomial(square, TAIL), eighths * FRAC_PI_4_REST);
    let Wide { high, low } = Wide::sum(eighths * FRAC_PI_4, tangent);
    (high + (low + rest)).copysign(y)
}
