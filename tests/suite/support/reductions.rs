//! Every reduction, beside its value in double-double arithmetic.

use std::fmt::Debug;

use twofloat::TwoFloat;
use warpvec::{NVectorRef, Real, Result};

macro_rules! reductions {
    ($($method:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(non_camel_case_types, reason = "named after the methods")]
        pub enum Reduction {
            $($method,)*
        }

        impl Reduction {
            pub const ALL: &[Self] = &[$(Self::$method),*];
        }
    };
}

reductions! {
    dot,
    sum,
    l1_norm,
    norm,
    wl2_norm,
    wrms_norm,
    wrms_norm_mask,
    weighted_square_sum,
    weighted_square_sum_mask,
    max_norm,
    min,
    max,
    min_quotient,
}

use Reduction::*;

/// A right answer, and how far from it rounding may take a result.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub value: f64,
    pub tolerance: f64,
}

impl Reference {
    #[track_caller]
    pub fn check<T: Real>(self, found: T, what: impl Debug) {
        let found = found.widen();
        let close = found == self.value || (found - self.value).abs() <= self.tolerance;
        assert!(close, "{what:?}: {found:?}, not {self:?}");
    }
}

impl Reduction {
    /// Makes the call. The largest number stands for `min_quotient`'s `None`.
    pub fn call<T: Real>(self, [x, w, id]: [&NVectorRef<T>; 3]) -> Result<T> {
        match self {
            dot => x.dot(w),
            sum => x.sum(),
            l1_norm => x.l1_norm(),
            norm => x.norm(),
            wl2_norm => x.wl2_norm(w),
            wrms_norm => x.wrms_norm(w),
            wrms_norm_mask => x.wrms_norm_mask(w, id),
            weighted_square_sum => x.weighted_square_sum(w),
            weighted_square_sum_mask => x.weighted_square_sum_mask(w, id),
            max_norm => x.max_norm(),
            min => x.min(),
            max => x.max(),
            min_quotient => Ok(x.min_quotient(w)?.unwrap_or(T::max_value())),
        }
    }

    /// How many of `[x, w, id]` the call is given.
    pub fn inputs(self) -> usize {
        match self {
            sum | l1_norm | norm | max_norm | min | max => 1,
            dot | wl2_norm | wrms_norm | weighted_square_sum | min_quotient => 2,
            wrms_norm_mask | weighted_square_sum_mask => 3,
        }
    }

    /// For operands whose terms neither overflow nor underflow.
    pub fn reference<T: Real>(self, [x, w, id]: [&[T]; 3]) -> Reference {
        let exactly = |value: T| Reference { value: value.widen(), tolerance: 0.0 };
        let wide = |values: &[T], i: usize| TwoFloat::from(values[i].widen());
        let product = |i| wide(x, i) * w[i].widen();
        let square = |term: TwoFloat| term * term;
        let masked = |i: usize| if id[i] > T::zero() { square(product(i)) } else { 0.0.into() };
        let total = |term: &dyn Fn(usize) -> TwoFloat| sum_of::<T>(x.len(), term);
        let root = |squares: Reference, divisor: usize| {
            let value = (squares.value / divisor.max(1) as f64).sqrt();
            Reference { value, tolerance: value * accuracy::<T>(x.len()) }
        };
        let elements = x.iter().copied();
        match self {
            dot => total(&product),
            sum => total(&|i| wide(x, i)),
            l1_norm => total(&|i| wide(x, i).abs()),
            norm => root(total(&|i| square(wide(x, i))), 1),
            wl2_norm => root(total(&|i| square(product(i))), 1),
            wrms_norm => root(total(&|i| square(product(i))), x.len()),
            wrms_norm_mask => root(total(&masked), x.len()),
            weighted_square_sum => total(&|i| square(product(i))),
            weighted_square_sum_mask => total(&masked),
            max_norm => exactly(elements.map(T::abs).fold(T::zero(), T::max)),
            min => exactly(elements.fold(T::infinity(), T::min)),
            max => exactly(elements.fold(T::neg_infinity(), T::max)),
            min_quotient => {
                let quotients = elements.zip(w).filter(|(_, w)| !w.is_zero()).map(|(x, &w)| x / w);
                exactly(quotients.reduce(T::min).unwrap_or(T::max_value()))
            }
        }
    }
}

/// The error allowed in a sum, relative to its terms' sizes. Runs of up to 64 terms are added in
/// the element type and the runs in `f64`, and equal terms can all round the same way.
fn accuracy<T: Real>(len: usize) -> f64 {
    let roundings = 4 + len.min(16);
    roundings as f64 * T::epsilon().widen() + (len / 128) as f64 * f64::EPSILON
}

fn sum_of<T: Real>(len: usize, term: &dyn Fn(usize) -> TwoFloat) -> Reference {
    let (total, size) = (0..len)
        .map(term)
        .fold((TwoFloat::from(0.0), 0.0), |(total, size), t| (total + t, size + t.hi().abs()));
    Reference { value: total.hi(), tolerance: size * accuracy::<T>(len) }
}
