//! The norms that sum squares.
//!
//! A rank's norm is in range, but its square may not be. So each rank puts its square in one of
//! three differently scaled sums, and a plain all-reduce adds them.

use warpvec::{NVectorRef, Real, arrays};

use crate::ranks::Local;
use crate::{DistributedVector, Ranks, Result};

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Between this and its inverse, squares can be summed as they are.
const LARGE: f64 = power_of_two(480);
/// Brings the others into that range.
const SCALE: f64 = power_of_two(600);
/// The most by which a part's mean-square norm exceeds its share of the whole's: `√(2⁶⁴)`.
const DILUTION: f64 = power_of_two(32);

fn scaled_squares(norm: f64) -> [f64; 3] {
    let square = |value: f64| value * value;
    if norm > LARGE {
        [square(norm / SCALE), 0.0, 0.0]
    } else if norm < 1.0 / LARGE {
        [0.0, 0.0, square(norm * SCALE)]
    } else {
        [0.0, square(norm), 0.0]
    }
}

fn root(&[large, middling, small]: &[f64; 3]) -> f64 {
    if large != 0.0 {
        (large + middling / SCALE / SCALE).sqrt() * SCALE
    } else if middling != 0.0 {
        (middling + small / SCALE / SCALE).sqrt()
    } else {
        small.sqrt() / SCALE
    }
}

impl Ranks {
    /// Collective. `√Σ value²` over the ranks at each place of a list, with no overflow.
    pub fn hypot_each(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.roots(values.len(), Ok(values.to_vec()))
    }

    /// `√Σ share²` over the ranks, for each of `count` shares.
    fn roots<T: Real>(&self, count: usize, shares: Local<Vec<f64>>) -> Result<Vec<T>> {
        let squares = shares.map(|shares| shares.into_iter().flat_map(scaled_squares).collect());
        let sums = self.sum(3 * count, squares)?;
        Ok(sums.as_chunks().0.iter().map(root).map(T::narrow).collect())
    }
}

impl<T: Real> DistributedVector<T> {
    /// The global [`NVectorRef::norm`]. Like the norms below, it does not overflow or underflow if
    /// the answer is representable.
    pub fn norm(&self) -> Result<T> {
        self.root_of(self.local.norm().map_err(Into::into))
    }

    /// The global [`NVectorRef::wl2_norm`].
    pub fn wl2_norm(&self, w: &Self) -> Result<T> {
        self.root_of(w.part_on(self.ranks()).and_then(|w| Ok(self.local.wl2_norm(w)?)))
    }

    /// The global [`NVectorRef::wrms_norm`].
    pub fn wrms_norm(&self, w: &Self) -> Result<T> {
        Ok(self.mean_square_norms(&[self], &[w], None)?[0])
    }

    /// The global [`NVectorRef::wrms_norm_mask`].
    pub fn wrms_norm_mask(&self, w: &Self, id: &Self) -> Result<T> {
        Ok(self.mean_square_norms(&[self], &[w], Some(id))?[0])
    }

    /// The global [`arrays::wrms_norm`]: `xⱼ.wrms_norm(wⱼ)` for each `xⱼ`.
    pub fn wrms_norms(xs: &[&Self], ws: &[&Self]) -> Result<Vec<T>> {
        let first = xs.first().or(ws.first());
        first.map_or(Ok(Vec::new()), |first| first.mean_square_norms(xs, ws, None))
    }

    /// The global [`arrays::wrms_norm_mask`]: `xⱼ.wrms_norm_mask(wⱼ, id)` for each `xⱼ`.
    pub fn wrms_norms_mask(xs: &[&Self], ws: &[&Self], id: &Self) -> Result<Vec<T>> {
        id.mean_square_norms(xs, ws, Some(id))
    }

    fn root_of(&self, local: Local<T>) -> Result<T> {
        Ok(self.ranks().roots(1, local.map(|norm| vec![norm.widen()]))?[0])
    }

    /// `self` supplies the ranks and the lengths.
    fn mean_square_norms(&self, xs: &[&Self], ws: &[&Self], id: Option<&Self>) -> Result<Vec<T>> {
        let ranks = self.ranks();
        let weight = (self.local.len() as f64 / self.global_len().max(1) as f64).sqrt();
        let shares = || {
            let (xs, ws) = (Self::parts_on(xs, ranks)?, Self::parts_on(ws, ranks)?);
            let id = id.map(|id| id.part_on(ranks)).transpose()?;
            let mut shares = local_norms(&xs, &ws, id, weight)?;
            for (j, share) in shares.iter_mut().enumerate().filter(|(_, share)| share.is_infinite())
            {
                let diluted = (xs[j] * T::narrow(1.0 / DILUTION)).eval()?;
                *share = local_norms(&[&diluted], &[ws[j]], id, weight * DILUTION)?[0];
            }
            Ok(shares)
        };
        ranks.roots(xs.len(), shares())
    }
}

/// The parts' mean-square norms, times `weight`.
fn local_norms<T: Real>(
    xs: &[&NVectorRef<T>],
    ws: &[&NVectorRef<T>],
    id: Option<&NVectorRef<T>>,
    weight: f64,
) -> warpvec::Result<Vec<f64>> {
    let mut norms = vec![T::zero(); xs.len()];
    match id {
        Some(id) => arrays::wrms_norm_mask(xs, ws, id, &mut norms)?,
        None => arrays::wrms_norm(xs, ws, &mut norms)?,
    }
    Ok(norms.into_iter().map(|norm| norm.widen() * weight).collect())
}
