//! Operands in the middle of a longer vector, whose other elements show any stray access.

use std::fmt::Debug;
use std::ops::Range;

use warpvec::{NVector, NVectorViewMut, Real, Result};

use super::assert_holds;
use crate::harness::Rig;

/// How a call finds its operands.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// Whether they start on a pack's boundary.
    pub aligned: bool,
    /// Whether their values are still on the queue, so that the call joins a fused program.
    pub pending: bool,
}

pub const PLACEMENTS: [Placement; 4] = [
    Placement { aligned: true, pending: false },
    Placement { aligned: true, pending: true },
    Placement { aligned: false, pending: false },
    Placement { aligned: false, pending: true },
];

pub struct Padded<T: Real> {
    whole: NVector<T>,
    range: Range<usize>,
    padding: T,
}

impl<T: Real> Padded<T> {
    /// One operand for each of `lists`. Those that are not aligned start at different offsets.
    pub fn place<const N: usize>(
        rig: &Rig,
        placement: Placement,
        lists: [&[T]; N],
        padding: T,
    ) -> Result<[Self; N]> {
        let mut operands = Vec::new();
        for (index, values) in lists.into_iter().enumerate() {
            let start = if placement.aligned { 4 } else { 1 + index };
            let range = start..start + values.len();
            let mut contents = surround(values, start, padding);
            if placement.pending {
                contents[range.clone()].iter_mut().for_each(|value| *value = -*value);
            }
            operands.push(Self { whole: rig.vector(&contents)?, range, padding });
        }
        if placement.pending {
            operands.iter_mut().try_for_each(|operand| operand.view().scale(-T::one()))?;
        }
        Ok(operands.try_into().ok().expect("one for each list"))
    }

    pub fn view(&mut self) -> NVectorViewMut<'_, T> {
        self.whole.slice_mut(self.range.clone()).expect("a range inside the padding")
    }

    /// Checks the operand, and that its padding is untouched.
    #[track_caller]
    pub fn assert_holds(&self, expected: &[T], what: impl Debug) {
        assert_holds(&self.whole, &surround(expected, self.range.start, self.padding), what);
    }
}

/// Few sizes come out, so that the pool serves most operands.
fn surround<T: Real>(values: &[T], start: usize, padding: T) -> Vec<T> {
    let least = values.len() + 8;
    let len = [160, 1100, 4200].into_iter().find(|&len| len >= least).unwrap_or(least);
    let mut contents = vec![padding; len];
    contents[start..start + values.len()].copy_from_slice(values);
    contents
}
