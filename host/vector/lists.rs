//! Lists of operands. They are gathered first, so that no code of the caller's runs under the lock.

use smallvec::SmallVec;

use crate::context::{Operand, Target};
use crate::error::same_count;
use crate::{NVectorRef, Real, Result};

/// Long enough for a solver's usual lists to stay off the heap.
pub(super) type List<Item> = SmallVec<[Item; 12]>;

/// The items, which may own their vectors, and so must outlive the call.
#[inline]
pub(super) fn keep<Item>(items: impl IntoIterator<Item = Item>) -> List<Item> {
    // Inlined, this is several times quicker than `collect`.
    let mut list = List::new();
    items.into_iter().for_each(|item| list.push(item));
    list
}

/// The items of a table that must have `shape`, rows by columns, row by row.
pub(super) fn keep_table<Item>(
    rows: impl IntoIterator<Item: IntoIterator<Item = Item>>,
    (row_count, columns): (usize, usize),
) -> Result<List<Item>> {
    let (mut items, mut rows_added) = (List::new(), 0);
    for row in rows {
        items.extend(row);
        same_count(columns, items.len() - rows_added * columns)?;
        rows_added += 1;
    }
    same_count(row_count, rows_added).map(|()| items)
}

#[inline]
pub(super) fn inputs<T: Real>(items: &[impl AsRef<NVectorRef<T>>]) -> List<Operand<'_>> {
    keep(items.iter().map(|item| item.as_ref().operand()))
}

#[inline]
pub(super) fn outputs<T: Real>(items: &mut [impl AsMut<NVectorRef<T>>]) -> List<Target<'_>> {
    keep(items.iter_mut().map(|item| item.as_mut().target()))
}

/// The outputs, as a call's inputs too.
#[inline]
pub(super) fn as_inputs<'a>(outputs: &[Target<'a>]) -> List<Operand<'a>> {
    keep(outputs.iter().map(|output| **output))
}
