//! How a call says what to compute.

use warpvec_kernels::elementwise::Opcode;

use super::Region;
use crate::program::{MAX_INPUTS, Operation, renumbered};

/// One operation on earlier terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Apply {
    pub operation: Operation,
    /// Indices into the formula; unused ones are 0.
    pub inputs: [u32; MAX_INPUTS],
    pub coefficients: [f64; 2],
    /// The length of the result, for a term under a gather or a matrix; 0 for that of the call.
    pub len: u32,
}

impl Apply {
    #[inline]
    pub fn new(operation: Operation, inputs: &[u32], coefficients: [f64; 2]) -> Self {
        debug_assert_eq!(operation.inputs(), inputs.len());
        Self { operation, inputs: renumbered(inputs, |input| input), coefficients, len: 0 }
    }

    #[inline]
    pub fn inputs(&self) -> &[u32] {
        &self.inputs[..self.operation.inputs()]
    }
}

/// One step of a formula, whose vectors are named by a `V`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Term<V> {
    Vector(V),
    Apply(Apply),
}

impl<V> Term<V> {
    #[inline]
    pub fn map(opcode: Opcode, inputs: &[u32], coefficients: [f64; 2]) -> Self {
        Self::Apply(Apply::new(Operation::Map(opcode), inputs, coefficients))
    }

    #[inline]
    pub fn vector(&self) -> Option<&V> {
        match self {
            Self::Vector(vector) => Some(vector),
            Self::Apply(_) => None,
        }
    }

    /// Gives its inputs other numbers.
    #[inline]
    pub fn renumber(&mut self, number: impl Fn(u32) -> u32) {
        if let Self::Apply(apply) = self {
            apply.inputs = renumbered(apply.inputs(), number);
        }
    }

    /// Whether an element of it depends on nothing but the same element of its inputs.
    #[inline]
    pub fn is_elementwise(&self) -> bool {
        matches!(self, Self::Vector(_) | Self::Apply(Apply { operation: Operation::Map(_), .. }))
    }
}

/// Terms, each after its inputs, and the regions of their vectors in order.
pub(crate) struct Formula<'a, V> {
    pub terms: &'a [Term<V>],
    pub regions: &'a [Region],
}
