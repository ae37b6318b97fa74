//! The reductions.

use warpvec::Real;

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::data::{lengths, medium, positions, values};
use crate::support::padded::{PLACEMENTS, Padded};
use crate::support::reductions::Reduction;
use crate::support::same_bits;

pub fn register<T: Real>(suite: &mut Suite) {
    let mut group = suite.group("").of::<T>().with(setups::ALL);
    for &reduction in Reduction::ALL {
        group.case(&format!("{reduction:?}"), move |rig| at_every_length::<T>(rig, reduction));
    }
    cases!(group => extremes_of_one_sign::<T>, every_element_counts_once::<T>);
    cases!(suite.group("").of::<T>().with(setups::PARTITIONINGS) =>
        nan_anywhere::<T>, excluded_elements_are_ignored::<T>, infinities::<T>);
}

/// The bits may depend on neither alignment nor fusion. NaN padding shows a read past either end.
fn at_every_length<T: Real>(rig: &Rig, reduction: Reduction) -> Outcome {
    for len in lengths::<T>(rig.setup) {
        let [x, mut w, mut id] = [1, 2, 3].map(|seed| values::<T>(seed, len));
        w.iter_mut().skip(2).step_by(7).for_each(|w| *w = T::zero());
        id.iter_mut().skip(1).step_by(5).for_each(|id| *id = T::zero());
        let reference = reduction.reference([&x, &w, &id]);
        let mut first = None;
        for placement in PLACEMENTS {
            let mut operands = Padded::place(rig, placement, [&x, &w, &id], T::nan())?;
            let views = operands.each_mut().map(Padded::view);
            let found = reduction.call([&views[0], &views[1], &views[2]])?;
            reference.check(found, (len, placement));
            let first = *first.get_or_insert(found);
            assert!(same_bits(found, first), "{len}, {placement:?}: {found:?}, and {first:?}");
            operands[0].assert_holds(&x, ("the input", len, placement));
        }
    }
    Ok(())
}

/// An idle thread or lane that gave 0 or 1 in place of the identity would win these.
fn extremes_of_one_sign<T: Real>(rig: &Rig) -> Outcome {
    for len in [1, 3, 33, 1025, medium::<T>(rig.setup)] {
        for (scale, shift) in [(1.0, 10.0), (1.0, -10.0), (0.01, 0.0)] {
            let x = values::<f64>(1, len).into_iter().map(|x| T::narrow(scale * x + shift));
            let x: Vec<T> = x.collect();
            let w = vec![T::narrow(0.5); len];
            let (vector, weights) = (rig.vector(&x)?, rig.vector(&w)?);
            for reduction in
                [Reduction::min, Reduction::max, Reduction::max_norm, Reduction::min_quotient]
            {
                let found = reduction.call([&vector, &weights, &weights])?;
                reduction.reference([&x, &w, &w]).check(found, (reduction, len, shift));
            }
        }
    }
    Ok(())
}

/// Small whole numbers add exactly, so no tolerance can hide a lost or repeated element.
fn every_element_counts_once<T: Real>(rig: &Rig) -> Outcome {
    for len in lengths::<T>(rig.setup) {
        let counts = (0..len).map(|i| 1 + i % 3);
        let mut x = rig.vector(&counts.clone().map(|n| T::narrow(n as f64)).collect::<Vec<_>>())?;
        let squares = counts.clone().map(|n| n * n).sum::<usize>() as f64;
        assert_eq!(x.sum()?.widen(), counts.sum::<usize>() as f64, "length {len}");
        x.scale(-T::one())?;
        assert_eq!(x.dot(&x)?.widen(), squares, "length {len}");
    }
    Ok(())
}

fn nan_anywhere<T: Real>(rig: &Rig) -> Outcome {
    for len in [1, 1025, medium::<T>(rig.setup)] {
        let (clean, mut x, mut ones) =
            (rig.vector(&values::<T>(1, len))?, rig.zeros(len)?, rig.zeros(len)?);
        ones.fill(T::one())?;
        for (turn, position) in positions(len).into_iter().enumerate() {
            x.copy_from(&clean)?;
            x.slice_mut(position..=position)?.fill(T::nan())?;
            for (index, &reduction) in Reduction::ALL.iter().enumerate() {
                if (turn + index) % 2 == 0 {
                    x.scale(-T::one())?;
                }
                let mut results = vec![reduction.call([&x, &ones, &ones])?];
                if reduction.inputs() > 1 {
                    results.push(reduction.call([&ones, &x, &ones])?);
                }
                let survived = results.iter().all(|result| result.is_nan());
                assert!(survived, "{reduction:?}, NaN at {position} of {len}: {results:?}");
            }
        }
    }
    Ok(())
}

fn excluded_elements_are_ignored<T: Real>(rig: &Rig) -> Outcome {
    for len in [4, 1025, medium::<T>(rig.setup)] {
        let [clean, mut w] = [1, 2].map(|seed| values::<T>(seed, len));
        let mut x = clean.clone();
        for (i, bad) in (1..len).step_by(3).zip([T::nan(), T::neg_infinity()].iter().cycle()) {
            (x[i], w[i]) = (*bad, T::zero());
        }
        let (vector, weights) = (rig.vector(&x)?, rig.vector(&w)?);
        for reduction in [
            Reduction::wrms_norm_mask,
            Reduction::weighted_square_sum_mask,
            Reduction::min_quotient,
        ] {
            let found = reduction.call([&vector, &weights, &weights])?;
            reduction.reference([&clean, &w, &w]).check(found, (reduction, len));
        }
        assert_eq!(vector.min_quotient(&rig.zeros(len)?)?, None);
    }
    Ok(())
}

fn infinities<T: Real>(rig: &Rig) -> Outcome {
    let inf = T::infinity();
    for len in [3, medium::<T>(rig.setup)] {
        let (mut x, mut ones) = (rig.vector(&values::<T>(1, len))?, rig.zeros(len)?);
        ones.fill(T::one())?;
        x.slice_mut(len - 1..)?.fill(-inf)?;
        assert_eq!([x.norm()?, x.wrms_norm(&ones)?, x.l1_norm()?, x.max_norm()?], [inf; 4]);
        assert_eq!([x.sum()?, x.min()?, x.dot(&ones)?], [-inf; 3]);
        x.slice_mut(..1)?.fill(inf)?;
        assert!(x.sum()?.is_nan());
        x.fill(inf)?;
        assert_eq!(x.min_quotient(&ones)?, Some(inf));
    }
    Ok(())
}
