//! `Debug`, `PartialEq` and `approx`'s traits. They bring the elements to the host, so they are
//! for tests. A vector that cannot be read equals nothing.

use std::fmt;

use approx::{AbsDiffEq, RelativeEq, UlpsEq};

use crate::{NVector, NVectorRef, NVectorView, NVectorViewMut, Real, Result};

/// How many elements `Debug` shows at each end of a long vector.
const SHOWN: usize = 8;

impl<T: Real> NVectorRef<T> {
    fn all_pairs(&self, other: &Self, test: impl Fn(&T, &T) -> bool) -> bool {
        self.len() == other.len()
            && matches!((self.to_vec(), other.to_vec()), (Ok(a), Ok(b)) if a.iter().zip(&b).all(|(a, b)| test(a, b)))
    }

    fn ends(&self) -> Result<(Vec<T>, Vec<T>)> {
        if self.len() <= 2 * SHOWN {
            return Ok((self.to_vec()?, Vec::new()));
        }
        Ok((self.slice(..SHOWN)?.to_vec()?, self.slice(self.len() - SHOWN..)?.to_vec()?))
    }

    fn describe(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ends() {
            Ok((all, last)) if last.is_empty() => formatter.debug_list().entries(all).finish(),
            Ok((first, last)) => {
                let skipped = format_args!("... {} more ...", self.len() - 2 * SHOWN);
                formatter.debug_list().entries(first).entry(&skipped).entries(last).finish()
            }
            Err(error) => {
                write!(formatter, "[{} elements that cannot be read: {error}]", self.len())
            }
        }
    }
}

macro_rules! comparisons {
    ($($Type:ty),*) => {$(
        impl<T: Real> fmt::Debug for $Type {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.describe(formatter)
            }
        }

        impl<T: Real, Other: AsRef<NVectorRef<T>> + ?Sized> PartialEq<Other> for $Type {
            fn eq(&self, other: &Other) -> bool {
                self.all_pairs(other.as_ref(), T::eq)
            }
        }

        impl<T: Real + AbsDiffEq<Epsilon = T>, Other: AsRef<NVectorRef<T>> + ?Sized> AbsDiffEq<Other> for $Type {
            type Epsilon = T;

            fn default_epsilon() -> T {
                T::default_epsilon()
            }

            fn abs_diff_eq(&self, other: &Other, epsilon: T) -> bool {
                self.all_pairs(other.as_ref(), |a, b| a.abs_diff_eq(b, epsilon))
            }
        }

        impl<T: Real + RelativeEq<Epsilon = T>, Other: AsRef<NVectorRef<T>> + ?Sized> RelativeEq<Other> for $Type {
            fn default_relative_epsilon() -> T {
                T::default_relative_epsilon()
            }

            fn default_max_relative() -> T {
                T::default_max_relative()
            }

            fn relative_eq(&self, other: &Other, epsilon: T, max_relative: T) -> bool {
                self.all_pairs(other.as_ref(), |a, b| a.relative_eq(b, epsilon, max_relative))
            }
        }

        impl<T: Real + UlpsEq<Epsilon = T>, Other: AsRef<NVectorRef<T>> + ?Sized> UlpsEq<Other> for $Type {
            fn default_max_ulps() -> u32 {
                T::default_max_ulps()
            }

            fn ulps_eq(&self, other: &Other, epsilon: T, max_ulps: u32) -> bool {
                self.all_pairs(other.as_ref(), |a, b| a.ulps_eq(b, epsilon, max_ulps))
            }
        }
    )*};
}

comparisons!(NVectorRef<T>, NVector<T>, NVectorView<'_, T>, NVectorViewMut<'_, T>);
