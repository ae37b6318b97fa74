//! The closed parts of a long expression, which its clones share.
//!
//! An expression keeps only its latest few terms to itself. Before those grow many they become a
//! *part*, and one term stands for its result. So a clone copies little, and a part that is used
//! twice is written out once.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::context::Operand;
use crate::program::Operation;
use crate::schedule::{Apply, Term};

type Terms<'a> = Vec<Term<Operand<'a>>>;

/// The term that stands for the next of an expression's parts. Its length is that of the part's terms
/// that have none of their own.
#[inline]
pub(super) fn stand_in<'a>() -> Term<Operand<'a>> {
    Term::Apply(Apply::new(Operation::Load, &[], [0.0; 2]))
}

/// It has no lifetime, since with one its `Drop` would have every expression's borrows last to the end
/// of its scope. [`Parts`] has the true one.
struct Part {
    terms: Terms<'static>,
    parts: Vec<Arc<Part>>,
}

impl Drop for Part {
    /// A chain may be too long for recursion.
    fn drop(&mut self) {
        while let Some(part) = self.parts.pop() {
            if let Some(mut last_use) = Arc::into_inner(part) {
                self.parts.append(&mut last_use.parts);
            }
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Parts<'a> {
    /// One for each stand-in, in their order.
    list: Vec<Arc<Part>>,
    pub first_operand: Option<Operand<'a>>,
}

/// How far the terms of one part have been written out.
struct Visit<'p, 'a> {
    terms: std::slice::Iter<'p, Term<Operand<'a>>>,
    parts: std::slice::Iter<'p, Arc<Part>>,
    /// The part, and the length that it is given.
    key: (*const Part, u32),
    /// Where the new numbers of its terms begin.
    base: usize,
}

impl<'a> Parts<'a> {
    /// Makes one part of `terms` and of the parts that they use.
    pub fn close(&mut self, terms: Terms<'a>) {
        let first = || terms.iter().find_map(Term::vector).copied();
        self.first_operand = self.first_operand.or_else(first);
        // SAFETY: only the lifetime changes. Terms leave a part only through `write_out`, with the
        // lifetime of a `Parts` that holds it, and dropping them reads no operand.
        let terms = unsafe { std::mem::transmute::<Terms<'a>, Terms<'static>>(terms) };
        self.list = vec![Arc::new(Part { terms, parts: std::mem::take(&mut self.list) })];
    }

    pub fn append(&mut self, later: Self) {
        self.list.extend(later.list);
        self.first_operand = self.first_operand.or(later.first_operand);
    }

    /// `terms`, with those of each part in place of its first stand-in.
    pub fn write_out(&self, terms: &[Term<Operand<'a>>]) -> Terms<'a> {
        let (mut all, mut numbers, mut results) = (Vec::new(), Vec::new(), FxHashMap::default());
        let (terms, parts) = (terms.iter(), self.list.iter());
        let mut visits = vec![Visit { terms, parts, key: (std::ptr::null(), 0), base: 0 }];
        while let Some(visit) = visits.last_mut() {
            let Some(mut term) = visit.terms.next().copied() else {
                let result = *numbers.last().expect("a part has a term");
                results.insert(visit.key, result);
                numbers.truncate(visit.base);
                numbers.push(result);
                visits.pop();
                continue;
            };
            if let Term::Apply(Apply { len: unset @ 0, .. }) = &mut term {
                *unset = visit.key.1;
            }
            if let Term::Apply(Apply { operation: Operation::Load, len, .. }) = term {
                let part = visit.parts.next().expect("each stand-in has a part");
                let (terms, parts) = (part.terms.iter(), part.parts.iter());
                let key = (Arc::as_ptr(part), len);
                match results.get(&key) {
                    Some(&result) => numbers.push(result),
                    None => visits.push(Visit { terms, parts, key, base: numbers.len() }),
                }
            } else {
                term.renumber(|input| numbers[visit.base + input as usize]);
                numbers.push(all.len() as u32);
                all.push(term);
            }
        }
        all
    }
}

impl fmt::Debug for Parts<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Parts").field("count", &self.list.len()).finish_non_exhaustive()
    }
}
