//! The reductions that take the least or greatest of the ranks' results.
//!
//! `MPI_MAX` on floats drops NaN, and picks between zeros of either sign by the order of the ranks.
//! So the ranks compare integers that sort as the floats do, with NaN above all and `None` below.

use warpvec::Real;

use crate::ranks::Local;
use crate::{DistributedVector, Ranks, Result};

/// Turns a float's bits into an integer of the same order, and back.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

fn to_key(value: Option<f64>) -> i64 {
    match value {
        None => i64::MIN,
        Some(value) if value.is_nan() => i64::MAX,
        Some(value) => flip_negative(value.to_bits().cast_signed()),
    }
}

fn from_key(key: i64) -> Option<f64> {
    match key {
        i64::MIN => None,
        i64::MAX => Some(f64::NAN),
        _ => Some(f64::from_bits(flip_negative(key).cast_unsigned())),
    }
}

impl Ranks {
    /// Collective. The greatest of the ranks' numbers at each place of a list; NaN if any is.
    pub fn max_each(&self, values: &[f64]) -> Result<Vec<f64>> {
        let keys = values.iter().map(|&value| to_key(Some(value))).collect();
        let keys = self.all_reduce(values.len(), Ok(keys))?;
        Ok(keys.into_iter().filter_map(from_key).collect())
    }
}

impl<T: Real> DistributedVector<T> {
    /// The global [`max_norm`](warpvec::NVectorRef::max_norm).
    pub fn max_norm(&self) -> Result<T> {
        self.greatest(self.local.max_norm())
    }

    /// The global [`max`](warpvec::NVectorRef::max).
    pub fn max(&self) -> Result<T> {
        self.greatest(self.local.max())
    }

    /// The global [`min`](warpvec::NVectorRef::min).
    pub fn min(&self) -> Result<T> {
        self.greatest(self.local.min().map(T::neg)).map(T::neg)
    }

    /// The global [`min_quotient`](warpvec::NVectorRef::min_quotient).
    pub fn min_quotient(&self, d: &Self) -> Result<Option<T>> {
        let least = d.part_on(self.ranks()).and_then(|d| Ok(self.local.min_quotient(d)?));
        Ok(self.greatest_if_any(least.map(|least| least.map(T::neg)))?.map(T::neg))
    }

    fn greatest(&self, local: warpvec::Result<T>) -> Result<T> {
        let greatest = self.greatest_if_any(local.map(Some).map_err(Into::into))?;
        Ok(greatest.unwrap_or(T::neg_infinity()))
    }

    fn greatest_if_any(&self, local: Local<Option<T>>) -> Result<Option<T>> {
        let key = local.map(|value| vec![to_key(value.map(T::widen))]);
        Ok(from_key(self.ranks().all_reduce(1, key)?[0]).map(T::narrow))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_the_order_and_the_bits() {
        let numbers = [-f64::INFINITY, -1.5, -5e-324, -0.0, 0.0, 5e-324, 2.0, f64::INFINITY];
        let rising: Vec<_> = [None].into_iter().chain(numbers.map(Some)).collect();
        assert!(rising.is_sorted_by(|&a, &b| to_key(a) < to_key(b)));
        for value in rising {
            assert_eq!(from_key(to_key(value)).map(f64::to_bits), value.map(f64::to_bits));
            assert!(to_key(value) < to_key(Some(-f64::NAN)));
        }
    }
}
