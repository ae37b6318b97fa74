//! Writes an angle as `k π/2 + r`, with a whole `k` and `|r| ≤ π/4`. An `f64` can lie within 2⁻⁶¹
//! of a multiple of π/2, so π is needed to far more bits than the angle has.

use core::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::arithmetic::{BIAS, FRACTION_BITS, FRACTION_MASK, ROUNDER, Wide, fma, select, two_to};

/// Below this, three `f64` hold enough of π/2.
const NEAR: f64 = two_to(32);
const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];

/// The bits of 2/π, after `LEADING_ZEROS` zeros.
const TWO_OVER_PI: [u64; 19] = [
    0x0000_0000_a2f9_836e,
    0x4e44_1529_fc27_57d1,
    0xf534_ddc0_db62_9599,
    0x3c43_9041_fe51_63ab,
    0xdebb_c561_b724_6e3a,
    0x424d_d2e0_0649_2eea,
    0x09d1_921c_fe1d_eb1c,
    0xb129_a73e_e882_35f5,
    0x2ebb_4484_e99c_7026,
    0xb45f_7e41_3991_d639,
    0x8353_39f4_9c84_5f8b,
    0xbdf9_283b_1ff8_97ff,
    0xde05_980f_ef2f_118b,
    0x5a0a_6d1f_6d36_7ecf,
    0x27cb_09b7_4f46_3f66,
    0x9e5f_ea2d_7527_bac7,
    0xebe5_f17b_3d07_39f7,
    0x8a52_92ea_6bfb_5fb1,
    0x1f8d_5d08_5603_3046,
];
const LEADING_ZEROS: u64 = 32;

/// Whether `x` is in the range of [`sin_near`](super::sin_near) and
/// [`cos_near`](super::cos_near): its magnitude is below 2³².
#[inline(always)]
pub fn is_near(x: f64) -> bool {
    x.abs() < NEAR
}

/// The magnitude of an angle.
pub(super) struct QuarterTurns {
    /// `k` modulo 4, in the low bits.
    pub count: u64,
    /// `r`
    pub rest: Wide,
}

impl QuarterTurns {
    #[inline(always)]
    pub fn of(x: f64) -> Self {
        if is_near(x) { Self::near(x) } else { Self::far(x) }
    }

    #[inline(always)]
    pub fn near(x: f64) -> Self {
        let sum = fma(x.abs(), FRAC_2_PI, ROUNDER);
        let k = sum - ROUNDER;
        // The product cancels the top bits of `x`, so the difference is exact.
        let first = fma(k, -HALF_PI[0], x.abs());
        let second = Wide::product(k, -HALF_PI[1]);
        let Wide { high, low } = Wide::sum(first, second.high);
        Self {
            count: sum.to_bits(),
            rest: Wide { high, low: low + fma(k, -HALF_PI[2], second.low) },
        }
    }

    /// Payne and Hanek's method: `x` is an integer times a power of two, and the leading bits of
    /// 2/π only add whole turns to its product with that, so they are skipped.
    #[inline(always)]
    fn far(x: f64) -> Self {
        let bits = x.abs().to_bits();
        let integer = u128::from((bits & FRACTION_MASK) | (1 << FRACTION_BITS));
        // The power of two, less the two bits that count quarter turns.
        let skipped = (bits >> FRACTION_BITS) + LEADING_ZEROS - (BIAS as u64 + 52 + 2);
        let [top, middle, bottom] = bits_of_two_over_pi(skipped);
        // |x| 2/π modulo 4, with 126 bits after the point.
        let turns = ((integer * u128::from(top)) << 64)
            .wrapping_add(integer * u128::from(middle))
            .wrapping_add((integer * u128::from(bottom)) >> 64);
        let count = (turns.wrapping_add(1 << 125) >> 126) as u64;

        // The signed distance to the nearest whole number, in pieces that an `f64` holds exactly.
        let fraction = (turns << 2) as i128;
        let first = (fraction >> 76) as i64 as f64 * two_to(-52);
        let second = ((fraction >> 24) as u64 & FRACTION_MASK) as f64 * two_to(-104);
        let third = f64::from(fraction as u32 & 0xff_ffff) * two_to(-128);
        let Wide { high, low } = Wide::sum(first, second);
        let Wide { high, low } =
            Wide { high, low: low + third }.times(Wide { high: HALF_PI[0], low: HALF_PI[1] });
        Self { count, rest: Wide { high: select(x.is_finite(), high, f64::NAN), low } }
    }
}

/// The 192 bits that follow the first `skipped`, which is below 1024. It chooses between constants
/// by halves, because indexing would put them in memory.
#[inline(always)]
fn bits_of_two_over_pi(skipped: u64) -> [u64; 3] {
    let words: [u64; 11] = ends(TWO_OVER_PI, skipped & 512 != 0);
    let words: [u64; 7] = ends(words, skipped & 256 != 0);
    let words: [u64; 5] = ends(words, skipped & 128 != 0);
    let [a, b, c, d] = ends(words, skipped & 64 != 0);
    [joined(a, b, skipped % 64), joined(b, c, skipped % 64), joined(c, d, skipped % 64)]
}

/// The first `KEPT` words, or the last.
#[inline(always)]
fn ends<const ALL: usize, const KEPT: usize>(words: [u64; ALL], last: bool) -> [u64; KEPT] {
    let (mut kept, mut index) = ([0; KEPT], 0);
    while index < KEPT {
        kept[index] = select(last, words[ALL - KEPT + index], words[index]);
        index += 1;
    }
    kept
}

/// The 64 bits that start `shift` bits into `first`.
#[inline(always)]
fn joined(first: u64, second: u64, shift: u64) -> u64 {
    (first << shift) | (second >> 1 >> (63 - shift))
}
