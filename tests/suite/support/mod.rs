//! Data, references and comparisons that the cases share.

pub mod data;
pub mod functions;
pub mod grids;
pub mod maps;
pub mod padded;
pub mod pointers;
pub mod ptx;
pub mod reductions;
pub mod sparse;

use std::fmt::Debug;

use warpvec::{NVectorRef, NVectorViewMut, Real};

/// Equal to the bit, except that any NaN equals any other.
pub fn same_bits<T: Real>(a: T, b: T) -> bool {
    a.widen().to_bits() == b.widen().to_bits() || (a.is_nan() && b.is_nan())
}

#[track_caller]
pub fn assert_same<T: Real>(found: &[T], expected: &[T], what: impl Debug) {
    assert_eq!(found.len(), expected.len(), "the length of {what:?}");
    let mut wrong = (0..found.len()).filter(|&i| !same_bits(found[i], expected[i]));
    if let Some(i) = wrong.next() {
        let (found, expected, len, more) = (found[i], expected[i], found.len(), wrong.count());
        panic!("{what:?}: element {i} of {len} is {found:?}, not {expected:?}; {more} more differ");
    }
}

#[track_caller]
pub fn assert_holds<T: Real>(vector: &NVectorRef<T>, expected: &[T], what: impl Debug) {
    assert_same(&vector.to_vec().expect("a readable vector"), expected, what);
}

#[track_caller]
pub fn assert_within_ulps<T: Real>(found: T, expected: f64, ulps: f64, what: impl Debug) {
    let spacing = T::epsilon().widen() * expected.abs().max(T::min_positive_value().widen());
    let error = (found.widen() - expected).abs();
    assert!(error <= ulps * spacing, "{what:?}: {found:?}, not {expected:?}");
}

/// Writable views of `vectors`, for a call that reads them too.
///
/// # Safety
/// As for [`NVectorRef::alias`].
pub unsafe fn aliases<'a, T: Real>(
    vectors: &[impl AsRef<NVectorRef<T>>],
) -> Vec<NVectorViewMut<'a, T>> {
    // SAFETY: the caller's duty.
    vectors.iter().map(|vector| unsafe { vector.as_ref().alias() }).collect()
}
