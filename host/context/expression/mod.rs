//! A formula on operands whose lengths are known to agree.
//!
//! Mistakes in building one are kept, and come back from the call that it is given to.

mod parts;

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::ops::Deref;

use parts::Parts;
use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode;

use super::Operand;
use crate::error::same_len;
use crate::program::{MAX_INPUTS, Operation};
use crate::schedule::{Apply, Term};
use crate::{Error, Result};

/// More terms than this become a [part](parts).
const MOST_OPEN_TERMS: usize = 32;
const USUAL_TERMS: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Expression<'a> {
    /// The last is the result.
    terms: Terms<'a>,
    parts: Option<Box<Parts<'a>>>,
    /// `None` if it suits any length, as a number does.
    len: Option<usize>,
    mistake: Option<Box<Error>>,
}

impl<'a> Expression<'a> {
    #[inline]
    pub fn vector(operand: Operand<'a>) -> Self {
        Self::of(Term::Vector(operand), Some(operand.len()))
    }

    #[inline]
    fn of(term: Term<Operand<'a>>, len: Option<usize>) -> Self {
        Self { terms: Terms::One(term), parts: None, len, mistake: None }
    }

    #[inline]
    pub fn number(value: f64) -> Self {
        Self::without_inputs(Operation::FILL, value)
    }

    pub fn index() -> Self {
        Self::without_inputs(Operation::Index, 0.0)
    }

    pub fn coordinate(cells: [NonZeroU32; 3], axis: usize) -> Self {
        let axis = crate::program::GridShift::axis_of(cells, axis);
        Self::without_inputs(Operation::Coordinate(axis), 0.0).of_len(cell_count(cells))
    }

    #[inline]
    fn without_inputs(operation: Operation, coefficient: f64) -> Self {
        Self::of(Term::Apply(Apply::new(operation, &[], [coefficient, 0.0])), None)
    }

    /// The terms, if no mistake was made and they suit a result of `len`.
    #[inline]
    pub fn terms(&self, len: usize) -> Result<Cow<'_, [Term<Operand<'a>>]>> {
        self.len()?.map_or(Ok(()), |own| same_len(len, own))?;
        Ok(match &self.parts {
            Some(parts) => parts.write_out(&self.terms).into(),
            None => self.terms[..].into(),
        })
    }

    /// Whether it reads some of the elements of `whole`, which has its length, but not all as one vector.
    #[inline]
    pub fn reads_a_slice_of(&self, whole: Operand) -> Result<bool> {
        let is_slice = |own: &Operand| {
            own.len() < whole.len()
                && std::ptr::eq(own.allocation(), whole.allocation())
                && own.region().overlaps(whole.region())
        };
        Ok(self.terms(whole.len())?.iter().filter_map(Term::vector).any(is_slice))
    }

    /// Makes a part of the terms, if they are many. Their indices are then of no more use.
    #[inline]
    pub fn close_if_long(&mut self) {
        if self.terms.len() > MOST_OPEN_TERMS {
            let terms = std::mem::take(self.terms.as_vec());
            self.parts.get_or_insert_default().close(terms);
            self.terms = Terms::One(parts::stand_in());
        }
    }

    #[inline]
    pub fn len(&self) -> Result<Option<usize>> {
        self.mistake.as_deref().map_or(Ok(self.len), |mistake| Err(mistake.clone()))
    }

    pub fn first_operand(&self) -> Option<Operand<'a>> {
        let closed = self.parts.as_ref().and_then(|parts| parts.first_operand);
        closed.or_else(|| self.terms.iter().find_map(Term::vector).copied())
    }

    /// The number that the last term is.
    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        match self.terms {
            Terms::One(Term::Apply(Apply { operation: Operation::FILL, coefficients, .. }))
                if self.len.is_none() && self.mistake.is_none() =>
            {
                Some(coefficients[0])
            }
            _ => None,
        }
    }

    /// Removes a final scaling of the term before it, and returns its factor.
    #[inline]
    pub fn take_factor(&mut self) -> Option<f64> {
        match *self.terms.last()? {
            Term::Apply(Apply {
                operation: Operation::Map(Opcode::Scale),
                inputs,
                coefficients,
                ..
            }) if inputs[0] + 1 == self.last() => {
                self.terms.as_vec().pop();
                Some(coefficients[0])
            }
            _ => None,
        }
    }

    /// Keeps `mistake`, unless there is an earlier one.
    pub fn refused(mut self, mistake: Error) -> Self {
        self.mistake.get_or_insert_with(|| Box::new(mistake));
        self
    }

    /// Requires the length to be `len`.
    #[inline]
    pub fn of_len(mut self, len: usize) -> Self {
        self.require_len(Some(len), |own, given| (given, own));
        self
    }

    /// The index of the last term.
    #[inline]
    pub fn last(&self) -> u32 {
        self.terms.len() as u32 - 1
    }

    /// Adds an elementwise term, or a shift, on the terms `inputs`. Returns its index.
    #[inline(always)]
    pub fn push(&mut self, operation: Operation, inputs: &[u32], coefficients: [f64; 2]) -> u32 {
        match operation {
            Operation::Map(_) => {}
            Operation::Shift(shift) => {
                self.require_len(Some(cell_count(shift.cells)), |own, cells| (cells, own))
            }
            _ => panic!("{operation:?} has a constructor of its own"),
        }
        let terms = self.terms.as_vec();
        let is_own =
            |&input: &u32| !matches!(terms[input as usize], Term::Apply(Apply { len: 1.., .. }));
        assert!(inputs.len() == operation.inputs() && inputs.iter().all(is_own));
        terms.push(Term::Apply(Apply::new(operation, inputs, coefficients)));
        terms.len() as u32 - 1
    }

    /// Applies an operation of one input to the result.
    #[inline]
    pub fn then(mut self, opcode: Opcode, coefficients: [f64; 2]) -> Self {
        self.push(Operation::Map(opcode), &[self.last()], coefficients);
        self
    }

    /// Takes in the terms of `other`, which must have the same length. Returns the indices that the
    /// terms `kept` of `self` now have, and that of the result of `other`.
    #[inline]
    pub fn absorb<const N: usize>(&mut self, mut other: Self, kept: [u32; N]) -> ([u32; N], u32) {
        if self.mistake.is_none() {
            self.mistake = other.mistake.take();
        }
        self.require_len(other.len, |own, other| (own, other));
        // The shorter goes after the longer, which has room for it.
        if other.terms.len() > self.terms.len() {
            std::mem::swap(&mut self.terms, &mut other.terms);
            std::mem::swap(&mut self.parts, &mut other.parts);
            let result = self.last();
            return (self.append(other, kept), result);
        }
        let result = other.last();
        (kept, self.append(other, [result])[0])
    }

    /// `operation` on `tables`, and on the result as the vector that they index. The new length is `len`.
    ///
    /// # Safety
    /// The tables must be what the operation takes for `len` results, with no index from `bound` on.
    pub unsafe fn indexed_by(
        mut self,
        operation: Operation,
        tables: &[Operand<'a>],
        bound: usize,
        len: usize,
    ) -> Self {
        if bound == 0 {
            // Nothing is read, and a term cannot have a length of 0 of its own.
            self = Self { mistake: self.mistake, ..Self::number(0.0).of_len(1) };
        }
        let own = self.len.unwrap_or(bound);
        let Some(own) = u32::try_from(own).ok().filter(|_| own >= bound) else {
            let is_a_vector = matches!(self.terms[..], [Term::Vector(_)]) && own >= bound;
            return match is_a_vector {
                true => self.with_tables(operation, tables, len),
                false => self.refused(Error::LengthMismatch { expected: bound, found: own }),
            };
        };
        for term in self.terms.as_vec() {
            if let Term::Apply(Apply { len: unset @ 0, .. }) = term {
                *unset = own;
            }
        }
        self.with_tables(operation, tables, len)
    }

    fn with_tables(mut self, operation: Operation, tables: &[Operand<'a>], len: usize) -> Self {
        let source = self.last();
        self.terms.as_vec().extend(tables.iter().copied().map(Term::Vector));
        let inputs =
            SmallVec::<[u32; MAX_INPUTS]>::from_iter((source + 1..=self.last()).chain([source]));
        self.terms.as_vec().push(Term::Apply(Apply::new(operation, &inputs, [0.0; 2])));
        Self { len: Some(len), ..self }
    }

    /// `order` puts the two lengths as the error has them.
    #[inline]
    fn require_len(&mut self, len: Option<usize>, order: fn(usize, usize) -> (usize, usize)) {
        match (self.len, len) {
            (Some(own), Some(len)) if own != len => {
                let (expected, found) = order(own, len);
                self.mistake
                    .get_or_insert_with(|| Box::new(Error::LengthMismatch { expected, found }));
            }
            _ => self.len = self.len.or(len),
        }
    }

    /// Adds the terms of `other`, and returns the indices that those numbered `wanted` get.
    #[inline]
    fn append<const N: usize>(&mut self, other: Self, wanted: [u32; N]) -> [u32; N] {
        let (first, own) = (self.last() + 1, self.terms.as_vec());
        for &term in other.terms.iter() {
            own.push_mut(term).renumber(|input| first + input);
        }
        if let Some(parts) = other.parts {
            self.parts.get_or_insert_default().append(*parts);
        }
        wanted.map(|term| first + term)
    }
}

/// Each operator moves its operands, so they are small, and a lone vector or number needs no heap.
#[derive(Clone, Debug)]
enum Terms<'a> {
    One(Term<Operand<'a>>),
    Many(Vec<Term<Operand<'a>>>),
}

impl<'a> Terms<'a> {
    #[inline]
    fn as_vec(&mut self) -> &mut Vec<Term<Operand<'a>>> {
        if let Self::One(only) = self {
            let mut terms = Vec::with_capacity(USUAL_TERMS);
            terms.push(*only);
            *self = Self::Many(terms);
        }
        let Self::Many(terms) = self else { unreachable!("it has just been made so") };
        terms
    }
}

impl<'a> Deref for Terms<'a> {
    type Target = [Term<Operand<'a>>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(terms) => terms,
        }
    }
}

fn cell_count(cells: [NonZeroU32; 3]) -> usize {
    cells.iter().map(|size| size.get() as usize).product()
}
