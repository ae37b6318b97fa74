//! The element types, at compile time and at run time.

use std::fmt::{Debug, Display};

use num_traits::Float;
use warpvec_kernels::{Element, PACK_BYTES};

use crate::{Error, Result};

/// An element type: `f32` or `f64`.
pub trait Real: Element + Float + Default + Debug + Display + Send + Sync {}

impl Real for f32 {}
impl Real for f64 {}

/// The element type as a value, so that the layers below the vector need not be generic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    Single = 4,
    #[default]
    Double = 8,
}

impl Precision {
    #[inline]
    pub(crate) fn of<T: Real>() -> Self {
        if size_of::<T>() == 4 { Self::Single } else { Self::Double }
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        self as usize
    }

    /// Its place in a table with an entry for each type, `f32` first.
    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self == Self::Double)
    }

    /// The element type's name, with which the names of kernels end.
    pub(crate) fn name(self) -> &'static str {
        ["f32", "f64"][self.index()]
    }

    /// A shift, where the compiler would make a division.
    #[inline]
    pub(crate) fn elements_in(self, bytes: usize) -> usize {
        bytes >> self.bytes().trailing_zeros()
    }
}

/// What vectors must share to take part in one launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub len: usize,
    pub precision: Precision,
}

impl Extent {
    #[inline]
    pub(crate) fn bytes(self) -> usize {
        self.len * self.precision.bytes()
    }

    pub(crate) fn checked_bytes(self) -> Result<usize> {
        let (len, element_bytes) = (self.len, self.precision.bytes());
        let bytes = len.checked_mul(element_bytes).filter(|&bytes| isize::try_from(bytes).is_ok());
        bytes.ok_or(Error::SizeOverflow { len, element_bytes })
    }

    #[inline]
    pub(crate) fn packs(self) -> usize {
        self.bytes().div_ceil(PACK_BYTES)
    }
}
