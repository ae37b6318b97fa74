//! Norms at the ends of the range, and long sums.

use warpvec::{Real, arrays};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_within_ulps;
use crate::support::data::{MEDIUM, values};
use crate::support::reductions::{Reduction, Reference};

const NORMS: [Reduction; 4] =
    [Reduction::norm, Reduction::wl2_norm, Reduction::wrms_norm, Reduction::wrms_norm_mask];

pub fn register<T: Real>(suite: &mut Suite) {
    cases!(suite.group("").of::<T>().with(setups::PARTITIONINGS) =>
        rescaled_norms::<T>, norms_of_extreme_elements::<T>, long_sums::<T>);
}

/// Scaling by a power of two is exact, so the reference is that of the unscaled values.
fn rescaled_norms<T: Real>(rig: &Rig) -> Outcome {
    let top = T::max_value().widen().log2() as i32;
    let (far, half) = (top - 20, top / 2);
    let exponents = (-2..=2).flat_map(|by| [[half + 3 * by, 0], [3 * by - half, 0]]).chain([
        [far, 0],
        [-far, 0],
        [0, far],
        [0, -far],
        [far, -far],
        [-far, far],
        [far / 2, far / 2],
        [-far / 2, -far / 2],
    ]);
    for len in [1, 1025, MEDIUM] {
        let [x, w, id] = [1, 2, 3].map(|seed| values::<T>(seed, len));
        let references = NORMS.map(|kind| kind.reference([&x, &w, &id]));
        let mask = rig.vector(&id)?;
        for [x_exponent, w_exponent] in exponents.clone() {
            let (mut vector, mut weights) = (rig.vector(&x)?, rig.vector(&w)?);
            vector.scale(T::narrow(2f64.powi(x_exponent)))?;
            weights.scale(T::narrow(2f64.powi(w_exponent)))?;
            for (kind, Reference { value, tolerance }) in NORMS.into_iter().zip(references) {
                let scale = 2f64.powi(x_exponent + if kind.inputs() > 1 { w_exponent } else { 0 });
                let scaled = Reference { value: value * scale, tolerance: tolerance * scale };
                let what = (kind, len, x_exponent, w_exponent);
                scaled.check(kind.call([&vector, &weights, &mask])?, what);
            }
            let mut norms = [T::zero(); 2];
            arrays::wrms_norm([&mask, &vector], [&mask, &weights], &mut norms)?;
            assert_eq!(norms, [mask.wrms_norm(&mask)?, vector.wrms_norm(&weights)?]);
        }
    }
    Ok(())
}

fn norms_of_extreme_elements<T: Real>(rig: &Rig) -> Outcome {
    let (least, most) = (T::min_positive_value() * T::epsilon(), T::max_value());
    let norm = |values: &[T]| rig.vector(values)?.norm();
    assert_eq!(norm(&[T::zero(), -least])?, least);
    assert_eq!(norm(&[T::narrow(3.0) * least, T::narrow(4.0) * least])?, T::narrow(5.0) * least);
    assert_within_ulps(norm(&[least, -most, T::one()])?, most.widen(), 1.0, "the largest number");
    assert_eq!(norm(&[most, most])?, T::infinity());

    // The mean is representable, although the sum's root is not.
    let big = most / T::narrow(2.0);
    let mean = rig.vector(&[big; 16])?.wrms_norm(&rig.vector(&[T::one(); 16])?)?;
    assert_within_ulps(mean, big.widen(), 2.0, "the mean of large squares");
    Ok(())
}

/// A running `f32` sum of these is wrong in the second or third digit.
fn long_sums<T: Real>(rig: &Rig) -> Outcome {
    let len = 3_000_001;
    let tolerance = if size_of::<T>() == 4 { 1.5e-6 } else { 1e-11 };
    let varied: Vec<T> = values(1, 1001).into_iter().map(T::abs).collect();
    for period in [&varied[..], &[T::narrow(0.1)]] {
        let x = rig.vector(&period.iter().copied().cycle().take(len).collect::<Vec<_>>())?;
        for reduction in [Reduction::sum, Reduction::l1_norm, Reduction::dot] {
            let of = |part: &[T]| reduction.reference([part; 3]).value;
            let exact =
                (len / period.len()) as f64 * of(period) + of(&period[..len % period.len()]);
            let reference = Reference { value: exact, tolerance: exact * tolerance };
            reference.check(reduction.call([&x, &x, &x])?, (reduction, period.len()));
        }
    }
    Ok(())
}
