//! Calls whose operands are all short CPU vectors, which need neither the queue nor the lock.

use std::mem::MaybeUninit;

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::{Arithmetic, Operand, Target};
use crate::program::Operation;
use crate::real::Extent;
use crate::schedule::{Apply, Term};

/// An expression of up to this many terms is evaluated on the stack, so many bytes of it at a time.
const MAX_TERMS: usize = 32;
const CHUNK_BYTES: usize = 1024;

#[repr(align(64))]
struct Chunk(#[expect(dead_code, reason = "used through addresses")] [u8; CHUNK_BYTES]);

/// A call whose steps run at once. It is counted when it is dropped.
pub(crate) struct ShortCall<'a> {
    first: Operand<'a>,
    passes: usize,
    has_reduced: bool,
}

impl<'a> ShortCall<'a> {
    /// `None` unless the operands are short, and have one context and one length.
    #[inline(always)]
    pub fn admitting<'b>(
        first: Operand<'a>,
        others: impl IntoIterator<Item = Operand<'b>>,
    ) -> Option<Self> {
        let is_short = first.is_short_like(first)
            && others.into_iter().all(|other| other.is_short_like(first));
        is_short.then(|| Self { first, passes: 0, has_reduced: false })
    }

    /// Whether [`Self::assign`] takes these terms.
    #[inline]
    pub fn evaluates(terms: &[Term<Operand>]) -> bool {
        terms.len() <= MAX_TERMS && terms.iter().all(Term::is_elementwise)
    }

    #[inline(always)]
    pub fn map(&mut self, (opcode, coefficients): Arithmetic, output: Target, inputs: &[Operand]) {
        assert_eq!(opcode.inputs(), inputs.len());
        let (output, inputs) = (self.address(*output), self.addresses(inputs));
        // SAFETY: the operands are of one extent, and their types give the right to use them. The
        // queue never holds on to a short buffer.
        unsafe {
            self.first.context().short_path().map(
                opcode,
                coefficients,
                self.first.extent(),
                output,
                inputs,
            )
        };
    }

    #[inline(always)]
    pub fn reduce(&mut self, opcode: reduction::Opcode, inputs: &[Operand]) -> f64 {
        assert_eq!(opcode.inputs(), inputs.len());
        let inputs = self.addresses(inputs);
        self.has_reduced = true;
        // SAFETY: as in `map`.
        unsafe { self.first.context().short_path().reduce(opcode, self.first.extent(), inputs) }
    }

    /// `output = terms`
    pub fn assign(&mut self, output: Target, terms: &[Term<Operand>]) {
        let output = self.address(*output);
        self.sweep(terms, Some(output), |_, _| {});
    }

    /// Whether [`Self::fold`] gives the bits that this reduction of a stored result would have.
    #[inline]
    pub fn folds(opcode: reduction::Opcode, extent: Extent) -> bool {
        opcode == reduction::Opcode::MaxAbs || extent.bytes() <= CHUNK_BYTES
    }

    /// A reduction of one input, which is the result of `terms`.
    pub fn fold(&mut self, opcode: reduction::Opcode, terms: &[Term<Operand>]) -> f64 {
        assert_eq!(opcode.inputs(), 1);
        let (path, mut total) = (self.first.context().short_path(), None);
        self.has_reduced = true;
        self.sweep(terms, None, |extent, place| {
            // SAFETY: `sweep` has just set that chunk, or it is a part of an operand.
            let part = unsafe { path.reduce(opcode, extent, [place; 3]) };
            total = Some(total.map_or(part, |total| opcode.combine().apply(total, part)));
        });
        total.unwrap_or(opcode.combine().identity())
    }

    /// Computes `terms` chunk by chunk, into `output` if there is one. `visit` gets the extent and
    /// the address of each chunk of the result.
    #[inline(always)]
    fn sweep(
        &mut self,
        terms: &[Term<Operand>],
        output: Option<u64>,
        mut visit: impl FnMut(Extent, u64),
    ) {
        let (path, whole) = (self.first.context().short_path(), self.first.extent());
        let mut chunks = MaybeUninit::<[Chunk; MAX_TERMS]>::uninit();
        // For each term, where its part of the present chunk is.
        let mut places = [0; MAX_TERMS];
        for start in (0..whole.bytes()).step_by(CHUNK_BYTES) {
            let len = whole.precision.elements_in(CHUNK_BYTES.min(whole.bytes() - start));
            for (index, term) in terms.iter().enumerate() {
                let output = output.filter(|_| index + 1 == terms.len());
                let (opcode, coefficients, from) = match *term {
                    Term::Apply(Apply {
                        operation: Operation::Map(opcode),
                        inputs: [x, y, z, _],
                        coefficients,
                        ..
                    }) => (opcode, coefficients, [x, y, z].map(|term| places[term as usize])),
                    Term::Apply(_) => unreachable!("the terms are elementwise"),
                    Term::Vector(operand) => {
                        places[index] = match start {
                            0 => self.address(operand),
                            _ => places[index] + CHUNK_BYTES as u64,
                        };
                        if output.is_none() {
                            continue;
                        }
                        (Opcode::Assign, [0.0; 2], [places[index]; 3])
                    }
                };
                let to = match output {
                    Some(output) => output + start as u64,
                    None => {
                        places[index] = chunks.as_mut_ptr() as u64 + (index * CHUNK_BYTES) as u64;
                        places[index]
                    }
                };
                // SAFETY: as in `map`. A term reads only the chunks of earlier ones, which are set,
                // and the output is written last.
                unsafe { path.map(opcode, coefficients, Extent { len, ..whole }, to, from) };
            }
            visit(Extent { len, ..whole }, places[terms.len() - 1]);
        }
    }

    #[inline(always)]
    fn address(&mut self, operand: Operand) -> u64 {
        self.passes += 1;
        operand
            .short_address()
            .filter(|_| operand.is_short_like(self.first))
            .expect("the call admitted its operands")
    }

    #[inline(always)]
    fn addresses(&mut self, operands: &[Operand]) -> [u64; 3] {
        let mut addresses = [0; 3];
        for (address, &operand) in addresses.iter_mut().zip(operands) {
            *address = self.address(operand);
        }
        addresses
    }
}

impl Drop for ShortCall<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let (tally, bytes_moved) =
            (self.first.context().tally(), self.passes * self.first.extent().bytes());
        if bytes_moved > 0 {
            tally.launched(1, bytes_moved);
            if self.has_reduced {
                tally.waited();
            }
        }
    }
}
