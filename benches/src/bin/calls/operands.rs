//! The data that every contestant works on.

use anyhow::Result;
use warpvec::{Context, NVector, Real};

/// A prime, so that the pattern lines up with no tile.
const PERIOD: usize = 16_381;
const MOST_SETS: usize = 8;
/// No cache holds a useful share of this many, so longer vectors need fewer sets.
const MOST_ELEMENTS: usize = 1 << 27;

/// Vectors that calls read (`x`), and vectors that they may write (`z`).
pub struct Operands<T: Real> {
    pub x: Vec<NVector<T>>,
    pub z: Vec<NVector<T>>,
}

/// Sets of operands that successive calls use in turn. A solver has a dozen vectors or more, so
/// its calls seldom find their operands in the cache where the call before left them.
pub struct Rotation<T: Real> {
    pub sets: Vec<Operands<T>>,
    turn: usize,
}

impl<T: Real> Rotation<T> {
    pub fn new(context: &Context, len: usize, inputs: u64, outputs: u64) -> Result<Self> {
        let list = |seeds: std::ops::Range<u64>| -> Result<_> {
            seeds.map(|seed| random_vector(context, len, seed)).collect()
        };
        let set = |_| Ok(Operands { x: list(0..inputs)?, z: list(inputs..inputs + outputs)? });
        let set_len = (inputs + outputs) as usize * len;
        let sets = (0..(MOST_ELEMENTS / set_len).clamp(1, MOST_SETS)).map(set);
        Ok(Self { sets: sets.collect::<Result<_>>()?, turn: 0 })
    }

    pub fn vector_len(&self) -> usize {
        self.sets[0].x[0].len()
    }

    /// The index of the set for each of the next `calls` calls.
    pub fn turns(&mut self, calls: usize) -> impl Iterator<Item = usize> + use<T> {
        let (first, count) = (self.turn, self.sets.len());
        self.turn = (first + calls) % count;
        (first..count).chain((0..count).cycle()).take(calls)
    }
}

/// Values of either sign with magnitudes from 0.5 to 1.5. A long vector repeats its beginning,
/// which fills it at the speed of a copy.
pub fn random_vector<T: Real>(context: &Context, len: usize, seed: u64) -> Result<NVector<T>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut filled = len.min(PERIOD);
    let pattern: Vec<T> = (0..filled)
        .map(|_| T::narrow((random.f64() + 0.5) * if random.bool() { 1.0 } else { -1.0 }))
        .collect();
    let mut vector = NVector::zeros(context, len)?;
    vector.slice_mut(..filled)?.copy_from_slice(&pattern)?;
    while filled < len {
        let count = filled.min(len - filled);
        vector.copy_within(..count, filled)?;
        filled += count;
    }
    Ok(vector)
}
