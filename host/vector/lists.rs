//! Lists of operands. They are gathered first, so that no code of the caller's runs under the lock.

use std::mem::MaybeUninit;

use crate::engine::rebuilt;
use crate::error::same_count;
use crate::storage::Operand;
use crate::{NVectorRef, Real, Result};

/// Long enough for a solver's usual lists to stay off the heap.
const INLINE: usize = 12;

/// Room for one list. A `SmallVec` would do, but filling and moving one costs more than the
/// arithmetic on a hundred elements.
pub(super) struct List<Item> {
    len: usize,
    /// The operands, up to [`INLINE`] of them. Their lifetime is really that of the items.
    inline: [MaybeUninit<Operand<'static>>; INLINE],
    /// All the operands, once there are more.
    spilled: Vec<Operand<'static>>,
    /// The items that could free or hand out their vector if they were dropped.
    owners: Vec<Item>,
}

impl<Item> List<Item> {
    #[inline(always)]
    pub fn new() -> Self {
        let inline = [const { MaybeUninit::uninit() }; INLINE];
        Self { len: 0, inline, spilled: Vec::new(), owners: Vec::new() }
    }

    /// Adds vectors to read, and returns the whole list.
    #[inline(always)]
    pub fn inputs<T: Real>(&mut self, items: impl IntoIterator<Item = Item>) -> &[Operand<'_>]
    where
        Item: AsRef<NVectorRef<T>>,
    {
        self.extend(items, |item| (*item).as_ref())
    }

    /// Adds vectors to write, and returns the whole list.
    #[inline(always)]
    pub fn outputs<T: Real>(&mut self, items: impl IntoIterator<Item = Item>) -> &[Operand<'_>]
    where
        Item: AsMut<NVectorRef<T>>,
    {
        self.extend(items, |item| item.as_mut())
    }

    /// Passes each of `rows` to `add`, checks that they make the table `shape`, rows by columns,
    /// and returns it row by row.
    #[inline(always)]
    pub fn table<Row>(
        &mut self,
        rows: impl IntoIterator<Item = Row>,
        (row_count, columns): (usize, usize),
        add: impl Fn(&mut Self, Row) -> &[Operand<'_>],
    ) -> Result<&[Operand<'_>]> {
        let mut rows_added = 0;
        for row in rows {
            same_count(columns, add(self, row).len() - rows_added * columns)?;
            rows_added += 1;
        }
        same_count(row_count, rows_added)?;
        Ok(self.operands())
    }

    #[inline(always)]
    fn extend<T: Real>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        vector_of: impl Fn(&mut Item) -> &NVectorRef<T>,
    ) -> &[Operand<'_>] {
        let mut len = self.len;
        for mut item in items {
            // SAFETY: an operand points to a buffer on the heap, not into the item. What the item
            // owns or borrows lasts as long as the list, whose type names it: the list keeps the
            // item if dropping it runs any code, and no other code can reach it again.
            let operand = unsafe {
                std::mem::transmute::<Operand, Operand<'static>>(vector_of(&mut item).operand())
            };
            if std::mem::needs_drop::<Item>() {
                self.owners.push(item);
            }
            match self.inline.get_mut(len) {
                Some(slot) => *slot = MaybeUninit::new(operand),
                None => self.spill(rebuilt([operand])),
            }
            len += 1;
        }
        self.len = len;
        self.operands()
    }

    #[cold]
    fn spill(&mut self, [operand]: [Operand<'static>; 1]) {
        if self.spilled.is_empty() {
            // SAFETY: only a full array spills.
            self.spilled.extend_from_slice(unsafe { self.inline.assume_init_ref() });
        }
        self.spilled.push(operand);
    }

    #[inline(always)]
    fn operands(&self) -> &[Operand<'_>] {
        match self.inline.get(..self.len) {
            // SAFETY: `len` counts the entries that were written.
            Some(written) => unsafe { written.assume_init_ref() },
            None => &self.spilled,
        }
    }
}
