//! Lists of operands. They are gathered first, so that no code of the caller's runs under the lock.

use smallvec::SmallVec;

use crate::memory::Operand;
use crate::{NVectorRef, Real};

/// Long enough for a solver's usual lists to stay off the heap.
pub(super) type List<Item> = SmallVec<[Item; 12]>;

#[inline(always)]
pub(super) fn gather<Item>(list: impl IntoIterator<Item = Item>) -> List<Item> {
    list.into_iter().collect()
}

/// Gathers a list of lists: the items row by row, and each row's length.
pub(super) fn gather_rows<Item>(
    rows: impl IntoIterator<Item: IntoIterator<Item = Item>>,
) -> (List<Item>, List<usize>) {
    let mut items = List::new();
    let lengths = gather(rows.into_iter().map(|row| {
        let before = items.len();
        items.extend(row);
        items.len() - before
    }));
    (items, lengths)
}

#[inline(always)]
pub(super) fn inputs<'a, T: Real>(list: &'a [impl AsRef<NVectorRef<T>>]) -> List<Operand<'a>> {
    list.iter().map(|vector| vector.as_ref().operand()).collect()
}

#[inline(always)]
pub(super) fn outputs<'a, T: Real>(list: &'a mut [impl AsMut<NVectorRef<T>>]) -> List<Operand<'a>> {
    list.iter_mut().map(|vector| vector.as_mut().operand()).collect()
}
