//! A set of small indices.

use std::ops::{BitAnd, BitOr, Sub};

/// A set of values, of pending stores or of slots: indices below 128.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ValueSet(u128);

impl ValueSet {
    pub const EMPTY: Self = Self(0);

    /// The indices of the items that pass `test`.
    pub fn matching<T>(items: &[T], test: impl Fn(&T) -> bool) -> Self {
        (0..).zip(items).filter(|(_, item)| test(item)).map(|(index, _)| index).collect()
    }

    pub fn with(self, index: u8) -> Self {
        Self(self.0 | 1 << index)
    }

    pub fn without(self, index: u8) -> Self {
        Self(self.0 & !(1 << index))
    }

    pub fn contains(self, index: u8) -> bool {
        self.0 >> index & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// How many members are below `index`.
    pub fn rank(self, index: u8) -> u8 {
        (self.0 & ((1 << index) - 1)).count_ones() as u8
    }

    /// The least index that is not a member.
    pub fn first_absent(self) -> u8 {
        self.0.trailing_ones() as u8
    }

    /// The members, in ascending order.
    pub fn iter(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let index = (self.0 != 0).then(|| self.0.trailing_zeros() as u8)?;
            self.0 &= self.0 - 1;
            Some(index)
        })
    }
}

impl FromIterator<u8> for ValueSet {
    fn from_iter<I: IntoIterator<Item = u8>>(indices: I) -> Self {
        indices.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl BitOr for ValueSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for ValueSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for ValueSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
