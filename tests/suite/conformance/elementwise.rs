//! The elementwise operations. All back ends must give the bits of one scalar formula, so they
//! also give each other's.

use twofloat::TwoFloat;
use warpvec::Real;

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::{MEDIUM, lengths, medium, positions, specials, values};
use crate::support::maps::Map;
use crate::support::padded::{PLACEMENTS, Padded};

const PADDING: f64 = -777.0;

pub fn register<T: Real>(suite: &mut Suite) {
    let mut group = suite.group("").of::<T>().with(setups::ALL);
    for &map in Map::ALL {
        group.case(&format!("{map:?}"), move |rig| at_every_length::<T>(rig, map));
    }
    cases!(group => aliased_operands::<T>, one_element_decides_a_verdict::<T>);
    cases!(suite.group("").of::<T>().with(setups::QUEUEINGS) => special_values::<T>);
}

fn coefficients<T: Real>() -> [T; 2] {
    [1.7, -0.3].map(T::narrow)
}

fn at_every_length<T: Real>(rig: &Rig, map: Map) -> Outcome {
    for len in lengths::<T>(rig.setup) {
        let [z, x, y] = [1, 2, 3].map(|seed| values::<T>(seed, len));
        let (expected, verdict) = map.model([&z, &x, &y], coefficients());
        for i in 0..len.min(2000) {
            assert_rounded_well(map, [z[i], x[i], y[i]], expected[i]);
        }
        for placement in PLACEMENTS {
            let [mut output, mut first, mut second] =
                Padded::place(rig, placement, [&z, &x, &y], T::narrow(PADDING))?;
            let inputs = [first.view(), second.view()];
            let found = map.call(&mut output.view(), [&inputs[0], &inputs[1]], coefficients())?;
            assert_eq!(found, verdict, "the verdict at length {len}, {placement:?}");
            output.assert_holds(&expected, ("the output", len, placement));
            first.assert_holds(&x, ("the input", len, placement));
        }
    }
    Ok(())
}

fn assert_rounded_well<T: Real>(map: Map, operands: [T; 3], result: T) {
    let wide = |value: T| TwoFloat::from(value.widen());
    let exact = map.formula(operands.map(wide), coefficients::<T>().map(wide));
    // A linear sum rounds its second product, which may be larger than the result.
    let second_product = match map {
        Map::linear_sum => coefficients::<T>()[1] * operands[2],
        Map::axpby => coefficients::<T>()[1] * operands[0],
        _ => T::zero(),
    };
    let tolerance = T::epsilon().widen() * (exact.hi().abs() + second_product.widen().abs());
    let error = (exact - result.widen()).hi().abs();
    assert!(error <= tolerance, "{operands:?} gives {result:?}, not {exact:?}");
}

fn aliased_operands<T: Real>(rig: &Rig) -> Outcome {
    // Which of two vectors is `x` and which is `y`; the first is also the output.
    const PATTERNS: [[usize; 2]; 4] = [[0, 1], [1, 0], [0, 0], [1, 1]];
    for len in [5, 1100, MEDIUM] {
        let lists = [values::<T>(1, len), values(2, len)];
        for &map in Map::ALL.iter().filter(|map| map.inputs()[0]) {
            for ([x, y], placement) in PATTERNS.into_iter().zip(PLACEMENTS.iter().cycle().skip(len))
            {
                let mut operands =
                    Padded::place(rig, *placement, [&lists[0], &lists[1]], T::narrow(PADDING))?;
                let views = operands.each_mut().map(Padded::view);
                // SAFETY: the operands are the same elements or disjoint, and outlive the alias.
                let mut output = unsafe { views[0].alias() };
                let found = map.call(&mut output, [&views[x], &views[y]], coefficients())?;
                let (expected, verdict) =
                    map.model([&lists[0], &lists[x], &lists[y]], coefficients());
                assert_eq!(found, verdict, "{map:?}");
                operands[0].assert_holds(&expected, (map, len, [x, y], placement));
            }
        }
    }
    Ok(())
}

fn special_values<T: Real>(rig: &Rig) -> Outcome {
    let specials = specials::<T>();
    let count = specials.len();
    let x: Vec<T> = (0..count * count).map(|i| specials[i / count]).collect();
    let y: Vec<T> = (0..count * count).map(|i| specials[i % count]).collect();
    let (first, second) = (rig.vector(&x)?, rig.vector(&y)?);
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let pairs =
        [[0., 0.], [-0., 1.], [1., 0.], [1., 1.], [1., -1.], [-1., 1.], [3., -3.], [inf, -inf]];
    for pair in pairs.into_iter().chain([[nan, 2.0], [2.0, nan]]) {
        let pair = pair.map(T::narrow);
        for &map in Map::ALL {
            let (expected, verdict) = map.model([&y, &x, &y], pair);
            let mut z = rig.vector(&y)?;
            assert_eq!(map.call(&mut z, [&first, &second], pair)?, verdict, "{map:?}");
            assert_holds(&z, &expected, (map, pair));

            // Two more instructions, which cancel, take the call through a fused program.
            z.copy_from(&second)?;
            z.scale(-T::one())?;
            z.scale(-T::one())?;
            map.call(&mut z, [&first, &second], pair)?;
            z.scale(-T::one())?;
            z.scale(-T::one())?;
            assert_holds(&z, &expected, (map, pair, "fused"));
        }
    }
    Ok(())
}

fn one_element_decides_a_verdict<T: Real>(rig: &Rig) -> Outcome {
    for len in [512, medium::<T>(rig.setup)] {
        let (mut x, mut z, mut strictly_positive) =
            (rig.zeros(len)?, rig.zeros(len)?, rig.zeros(len)?);
        strictly_positive.fill(T::narrow(2.0))?;
        x.fill(T::one())?;
        assert!(z.inv_test(&x)? && z.constr_mask(&strictly_positive, &x)?);
        for position in positions(len) {
            x.fill(T::one())?;
            x.slice_mut(position..=position)?.fill(T::zero())?;
            assert!(!z.inv_test(&x)?, "a zero at {position} of {len}");
            assert!(!z.constr_mask(&strictly_positive, &x)?, "a zero at {position} of {len}");
            assert_eq!((z.sum()?, z.slice(position..=position)?.sum()?), (T::one(), T::one()));
        }
    }
    Ok(())
}
