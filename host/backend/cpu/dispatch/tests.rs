//! The suite runs only the best instruction set, so here each one meets the definitions directly.

use super::*;
use crate::Real;
use crate::backend::cpu::loops::{LANE_BYTES, Lanes};

/// Past two whole groups of `f32`, so that every rest follows none, one and two of them.
const LONGEST: usize = 3 * LANE_BYTES / size_of::<f32>();

/// Three vectors that start off any alignment, with zeros of either sign among their values.
fn operands<T: Real>() -> [Vec<T>; 3] {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut value = |_| match rng.u8(..16) {
        0 => T::zero(),
        1 => -T::zero(),
        _ => T::narrow(6.0 * rng.f64() - 3.0),
    };
    [(); 3].map(|()| (0..=LONGEST + 1).map(&mut value).collect())
}

fn start<T>(vector: &[T]) -> u64 {
    vector[1..].as_ptr() as u64
}

/// The bits, with all NaNs alike.
fn bits<T: Real>(value: T) -> u64 {
    if value.is_nan() { u64::MAX } else { value.widen().to_bits() }
}

struct Apply<T>([T; 3], [T; 2]);

impl<T: Real> elementwise::Visitor for Apply<T> {
    type Output = T;

    fn visit<F: Formula>(self) -> T {
        F::apply(self.0, self.1)
    }
}

fn maps_follow_their_formulas<T: Real>() {
    let ([x, y, old], precision, [a, b]) = (operands::<T>(), Precision::of::<T>(), [0.5, -1.25]);
    let w = Vec::from_iter(old.iter().rev().copied());
    for (loops, opcode) in each(elementwise::Opcode::ALL) {
        let map = loops.map(precision, opcode);
        for len in 0..=LONGEST {
            let mut expected = old.clone();
            for index in 1..=len {
                expected[index] =
                    opcode.visit(Apply([x[index], y[index], w[index]], [a, b].map(T::narrow)));
            }
            let (mut output, prefetch) =
                (old.clone(), Prefetch { vectors: &[start(&x)], offset: 0 });
            let z = output[1..].as_mut_ptr() as u64;
            // SAFETY: the instruction set is supported, and the vectors are long enough.
            unsafe { map(len, z, start(&x), start(&y), start(&w), a, b, &prefetch) };
            let same = output.into_iter().map(bits).eq(expected.into_iter().map(bits));
            assert!(same, "{opcode:?} of {len} with {}", loops.instruction_set);
        }
    }
}

fn folds_have_one_order<T: Real>() {
    let (vectors, precision) = (operands::<T>(), Precision::of::<T>());
    let [x, y, z] = vectors.each_ref().map(|vector| start(vector));
    let (group, step) = (LANE_BYTES / size_of::<T>(), LANE_BYTES as u64);
    for (loops, opcode) in each(reduction::Opcode::ALL) {
        let FoldLoops { run, tile } = *loops.fold(precision, opcode);
        for len in 0..=LONGEST {
            let context = format!("{opcode:?} of {len} with {}", loops.instruction_set);
            let (lanes, prefetch) =
                (&mut std::mem::MaybeUninit::<Lanes>::uninit(), Prefetch::NOTHING);
            let mut carry = Carry { lanes, first: true, last: false, prefetch };
            // SAFETY: the instruction set is supported, and the vectors are long enough.
            unsafe {
                let expected = bits((Loops::best().fold(precision, opcode).run)(len, x, y, z));
                assert_eq!(bits(run(len, x, y, z)), expected, "{context}");
                if len >= group {
                    tile(group, x, y, z, &mut carry);
                    (carry.first, carry.last) = (false, true);
                    let tiled = tile(len - group, x + step, y + step, z + step, &mut carry);
                    assert_eq!(bits(tiled), expected, "{context}, in two tiles");
                }
            }
        }
    }
}

fn each<Opcode: Copy, const N: usize>(
    opcodes: [Opcode; N],
) -> impl Iterator<Item = (Loops, Opcode)> {
    Loops::supported().into_iter().flat_map(move |loops| opcodes.map(|opcode| (loops, opcode)))
}

#[test]
fn every_instruction_set_follows_the_formulas_and_stays_in_bounds() {
    maps_follow_their_formulas::<f32>();
    maps_follow_their_formulas::<f64>();
}

#[test]
fn every_instruction_set_folds_to_the_same_bits() {
    folds_have_one_order::<f32>();
    folds_have_one_order::<f64>();
}
