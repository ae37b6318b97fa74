//! The data that every contender works on.

use anyhow::Result;
use warpvec::{Context, NVector, Real};

/// A prime, so that the pattern lines up with no tile.
const PERIOD: usize = 16_381;

/// Vectors that calls read (`x`), and vectors that they may write (`z`).
pub struct Operands<T: Real> {
    pub x: Vec<NVector<T>>,
    pub z: Vec<NVector<T>>,
}

impl<T: Real> Operands<T> {
    pub fn new(context: &Context, len: usize, inputs: u64, outputs: u64) -> Result<Self> {
        let list = |seeds: std::ops::Range<u64>| -> Result<_> {
            seeds.map(|seed| random_vector(context, len, seed)).collect()
        };
        Ok(Self { x: list(0..inputs)?, z: list(inputs..inputs + outputs)? })
    }

    pub fn len(&self) -> usize {
        self.x[0].len()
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
