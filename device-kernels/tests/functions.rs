//! The elementary functions against 256-bit arithmetic, and their special cases against `std`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, SQRT_2};

use astro_float::{BigFloat, Consts, RoundingMode};
use fastrand::Rng;
use warpvec_kernels::functions::{
    atan2, cos, cos_near, exp, exp_m1, floor, is_near, ln, ln_1p, powf, sin, sin_near, tanh,
};

const PRECISION: usize = 256;
const NEAREST: RoundingMode = RoundingMode::ToEven;
const LEAST: f64 = 5e-324;
/// The `f64` that lies closest to a multiple of π/2.
const HARDEST_ANGLE: f64 = 5.319372648326541e255;

/// Arguments for each range; `FUNCTION_SAMPLES=100000` makes a thorough run.
fn samples() -> usize {
    std::env::var("FUNCTION_SAMPLES").map_or(100, |count| count.parse().unwrap())
}

fn big(x: f64) -> BigFloat {
    // In two factors, so that subnormal numbers are not left to the library's conversion.
    let factor = if x.is_subnormal() { 2f64.powi(-60) } else { 1.0 };
    let [x, factor] = [x / factor, factor].map(|part| BigFloat::from_f64(part, PRECISION));
    x.mul(&factor, PRECISION, NEAREST)
}

/// `found`'s distance from `exact`, in units of the last place of `exact`.
fn ulps(found: f64, exact: &BigFloat) -> f64 {
    // A significand is from a half to one here.
    let exponent = exact.exponent().expect("a finite reference");
    let mut gap = big(found).sub(exact, PRECISION, NEAREST).abs();
    if !gap.is_zero() {
        gap.set_exponent(gap.exponent().expect("a finite result") - (exponent - 53).max(-1074));
    }
    gap.to_string().parse().unwrap()
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    // A second draw fills the low bits of results near zero.
    low + (high - low) * random.f64() + (high - low) * f64::EPSILON * (random.f64() - 0.5)
}

/// A positive number whose binary exponent is spread evenly from `low` to `high`.
fn sized(random: &mut Rng, low: f64, high: f64) -> f64 {
    between(random, low, high).exp2()
}

fn either_sign(random: &mut Rng, size: f64) -> f64 {
    if random.bool() { size } else { -size }
}

/// Checks the error at `fixed` arguments, and at seeded ones from each of `ranges`.
fn assert_accurate<Argument: Copy + std::fmt::Debug>(
    function: impl Fn(Argument) -> f64,
    exact: impl Fn(Argument, &mut Consts) -> BigFloat,
    fixed: &[Argument],
    ranges: &[fn(&mut Rng) -> Argument],
) {
    let (mut random, mut constants) = (Rng::with_seed(13), Consts::new().unwrap());
    let drawn = ranges.iter().cycle().take(samples() * ranges.len()).map(|draw| draw(&mut random));
    let mut worst: f64 = 0.0;
    for argument in fixed.iter().copied().chain(drawn) {
        let error = ulps(function(argument), &exact(argument, &mut constants));
        assert!(error < 2.0, "{error} ulp at {argument:?}");
        worst = worst.max(error);
    }
    println!("The worst error is {worst:.3} ulp.");
}

fn near_zero(random: &mut Rng) -> f64 {
    let size = sized(random, -60.0, -1.0);
    either_sign(random, size)
}

#[test]
fn exp_is_accurate() {
    assert_accurate(
        exp,
        |x, constants| big(x).exp(PRECISION, NEAREST, constants),
        &[709.782712893384, -745.13, -708.4, 0.5 * LN_2, -0.5 * LN_2],
        &[near_zero, |r| between(r, -745.0, 709.7), |r| between(r, -745.0, -708.0)],
    );
}

#[test]
fn exp_m1_is_accurate() {
    assert_accurate(
        exp_m1,
        |x, constants| big(x).exp(PRECISION, NEAREST, constants).sub(&big(1.0), PRECISION, NEAREST),
        &[709.782712893384, 0.5 * LN_2, -0.5 * LN_2, -37.0, -41.0],
        &[near_zero, |r| between(r, -2.0, 2.0), |r| between(r, -45.0, 45.0), |r| r.f64() * 709.7],
    );
}

#[test]
fn tanh_is_accurate() {
    assert_accurate(
        tanh,
        |x, constants| big(x).tanh(PRECISION, NEAREST, constants),
        &[0.25 * LN_2, 18.7, 19.1, -20.5],
        &[near_zero, |r| between(r, -1.0, 1.0), |r| between(r, -22.0, 22.0)],
    );
}

#[test]
fn ln_is_accurate() {
    assert_accurate(
        ln,
        |x, constants| big(x).ln(PRECISION, NEAREST, constants),
        &[LEAST, f64::MIN_POSITIVE, f64::MAX, SQRT_2, FRAC_1_SQRT_2, 1f64.next_down()],
        &[
            |r| 1.0 + 1e-3 * between(r, -1.0, 1.0),
            |r| between(r, 0.3, 3.0),
            |r| sized(r, -1074.0, 1023.0),
        ],
    );
}

#[test]
fn ln_1p_is_accurate() {
    assert_accurate(
        ln_1p,
        |x, constants| big(x).add(&big(1.0), PRECISION, NEAREST).ln(PRECISION, NEAREST, constants),
        &[(-1f64).next_up(), f64::MAX, SQRT_2 - 1.0, FRAC_1_SQRT_2 - 1.0, 2f64.powi(53)],
        &[near_zero, |r| between(r, -0.999, 2.0), |r| sized(r, 0.0, 1023.0)],
    );
}

const ANGLES: [fn(&mut Rng) -> f64; 5] = [
    near_zero,
    |r| between(r, -10.0, 10.0),
    |r| sized(r, 0.0, 34.0),
    |r| -sized(r, 32.0, 1023.0),
    |r| sized(r, 0.0, 40.0).round() * FRAC_PI_2,
];
const HARD_ANGLES: [f64; 5] = [HARDEST_ANGLE, f64::MAX, 4294967296.0, 4294967295.9999995, 1e22];

#[test]
fn sin_is_accurate() {
    let exact = |x, constants: &mut _| big(x).sin(PRECISION, NEAREST, constants);
    assert_accurate(sin, exact, &HARD_ANGLES, &ANGLES);
}

#[test]
fn cos_is_accurate() {
    let exact = |x, constants: &mut _| big(x).cos(PRECISION, NEAREST, constants);
    assert_accurate(cos, exact, &HARD_ANGLES, &ANGLES);
}

#[test]
fn the_near_forms_give_the_same_bits() {
    let mut random = Rng::with_seed(1);
    let angles = ANGLES.iter().cycle().take(10_000).map(|draw| draw(&mut random));
    let near: Vec<f64> = angles.chain([0.0, -0.0]).filter(|&x| is_near(x)).collect();
    assert!(near.len() > 5000);
    for x in near {
        assert_eq!(
            [sin_near(x), cos_near(x)].map(f64::to_bits),
            [sin(x), cos(x)].map(f64::to_bits)
        );
    }
}

#[test]
fn powf_is_accurate() {
    /// The error of the logarithm counts most where the result is far from 1.
    fn with_any_result(random: &mut Rng, x: f64) -> (f64, f64) {
        (x, between(random, -744.0, 709.0) / x.ln())
    }
    assert_accurate(
        |(x, p)| powf(x, p),
        |(x, p), constants| {
            let logarithm = big(x).ln(PRECISION, NEAREST, constants);
            logarithm.mul(&big(p), PRECISION, NEAREST).exp(PRECISION, NEAREST, constants)
        },
        &[(LEAST, 0.5), (f64::MAX, 0.999), (1f64.next_up(), 3e18), (SQRT_2, 2047.0)],
        &[
            |r| (between(r, 0.01, 10.0), between(r, -10.0, 10.0)),
            |r| with_any_result(&mut r.fork(), between(r, 0.69, 1.45)),
            |r| with_any_result(&mut r.fork(), sized(r, -1074.0, 1023.0)),
        ],
    );
}

#[test]
fn atan2_is_accurate() {
    assert_accurate(
        |(y, x)| atan2(y, x),
        |(y, x), constants| {
            let angle = big(y).div(&big(x), PRECISION, NEAREST).atan(PRECISION, NEAREST, constants);
            let turn = big(if x < 0.0 { y.signum() } else { 0.0 });
            angle.add(
                &turn.mul(&constants.pi(PRECISION, NEAREST), PRECISION, NEAREST),
                PRECISION,
                NEAREST,
            )
        },
        &[(f64::MAX, 0.7 * f64::MAX), (3.0 * LEAST, -4.0 * LEAST), (0.5f64.next_up(), 1.0)],
        &[
            |r| (between(r, -1.0, 1.0), between(r, -1.0, 1.0)),
            |r| (between(r, 0.45, 0.6), between(r, 0.99, 1.1)),
            |r| (near_zero(r), between(r, -2.0, 2.0)),
            |r| (sized(r, -500.0, 500.0), sized(r, -500.0, 500.0)),
        ],
    );
}

#[test]
fn floor_is_exact() {
    let mut random = Rng::with_seed(3);
    for size in (0..10_000).map(|_| sized(&mut random, -3.0, 54.0)) {
        for x in [size, size.round(), size.round() + 0.5].into_iter().flat_map(|x| [x, -x]) {
            assert_eq!(floor(x).to_bits(), x.floor().to_bits(), "{x}");
        }
    }
}

#[test]
fn powers_that_an_f64_can_hold_are_exact() {
    for base in -30..=30i64 {
        for power in 0..=10 {
            assert_eq!(powf(base as f64, power.into()), base.pow(power) as f64, "{base}^{power}");
        }
        assert_eq!(powf((base * base) as f64, 0.5), base.abs() as f64);
    }
    let mut random = Rng::with_seed(2);
    for x in (0..10_000).map(|_| sized(&mut random, -1074.0, 1023.0)) {
        assert_eq!(powf(x, 1.0), x);
    }
    assert_eq!([powf(2.0, -1074.0), powf(0.5, -1023.0)], [LEAST, 2f64.powi(1023)]);
}

/// Zeros, infinities, NaN and results that equal their argument must be those of `std`; any other
/// may differ by both sides' errors.
fn assert_like_std(found: f64, expected: f64, argument: f64, call: &str) {
    let is_exact = expected == 0.0 || expected.abs() == 1.0 || expected == argument;
    let allowed = if is_exact || expected.is_infinite() { 0 } else { 3 };
    let agrees = match expected.is_nan() {
        true => found.is_nan(),
        false => found.to_bits().abs_diff(expected.to_bits()) <= allowed,
    };
    assert!(agrees, "{call} is {found:e}, and not {expected:e}");
}

#[test]
fn special_cases_follow_ieee_754() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function, Function); 8] = [
        ("exp", exp, f64::exp),
        ("exp_m1", exp_m1, f64::exp_m1),
        ("ln", ln, f64::ln),
        ("ln_1p", ln_1p, f64::ln_1p),
        ("sin", sin, f64::sin),
        ("cos", cos, f64::cos),
        ("tanh", tanh, f64::tanh),
        ("floor", floor, f64::floor),
    ];
    let tiny = [0.0, LEAST, 3.0 * LEAST, f64::MIN_POSITIVE, 1e-200];
    let moderate = [0.5, 1.0, 1.5, 2.0, 3.0, 709.79, 745.14, 746.5];
    let odd_and_even =
        [2f64.powi(52) + 1.0, 2f64.powi(53) - 1.0, 2f64.powi(53), 2f64.powi(52) - 0.5];
    let sizes = [&tiny[..], &moderate, &odd_and_even, &[1e300, f64::MAX, f64::INFINITY, f64::NAN]];
    let arguments: Vec<f64> = sizes.concat().into_iter().flat_map(|size| [size, -size]).collect();
    for &x in &arguments {
        for (name, ours, theirs) in functions {
            assert_like_std(ours(x), theirs(x), x, &format!("{name}({x:e})"));
        }
        for &p in &arguments {
            assert_like_std(powf(x, p), x.powf(p), x, &format!("powf({x:e}, {p:e})"));
            assert_like_std(atan2(x, p), x.atan2(p), x, &format!("atan2({x:e}, {p:e})"));
        }
    }
}
