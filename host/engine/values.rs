//! The forms in which a call describes what to compute.

use warpvec_kernels::elementwise;
use warpvec_kernels::program::MAX_VALUES;

use crate::queue::{Queue, ValueId};
use crate::storage::Operand;

/// An elementwise operation and its coefficients.
pub(crate) type Instruction = (elementwise::Opcode, [f64; 2]);

/// The most terms in one expression.
pub(crate) const MAX_TERMS: usize = MAX_VALUES;

/// One word of an expression in postfix order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Term<'a> {
    Vector(Operand<'a>),
    Apply(elementwise::Opcode, [f64; 2]),
}

impl<'a> Term<'a> {
    #[inline]
    fn inputs(&self) -> usize {
        match self {
            Self::Vector(_) => 0,
            Self::Apply(opcode, _) => opcode.inputs(),
        }
    }

    #[inline]
    pub(crate) fn operand(&self) -> Option<Operand<'a>> {
        match *self {
            Self::Vector(operand) => Some(operand),
            Self::Apply(..) => None,
        }
    }
}

/// What a store or a reduction is computed from.
pub(crate) trait Values {
    /// The most values that it adds to the graph.
    fn size(&self) -> usize;
    fn operands(&self) -> impl Iterator<Item = Operand<'_>>;
    /// Adds it to the graph, and returns the values that it leaves, and padding.
    fn evaluate(&self, queue: &mut Queue) -> [ValueId; 3];
}

/// Up to three vectors as they are.
impl Values for [Operand<'_>] {
    fn size(&self) -> usize {
        self.len()
    }

    fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        self.iter().copied()
    }

    #[inline(always)]
    fn evaluate(&self, queue: &mut Queue) -> [ValueId; 3] {
        let mut values = [0; 3];
        for (value, operand) in values.iter_mut().zip(self) {
            *value = queue.read(operand.region());
        }
        values
    }
}

/// One operation on vectors.
impl Values for (Instruction, &[Operand<'_>]) {
    fn size(&self) -> usize {
        self.1.len() + 1
    }

    fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        self.1.operands()
    }

    #[inline(always)]
    fn evaluate(&self, queue: &mut Queue) -> [ValueId; 3] {
        let ((opcode, coefficients), [x, y, _]) = (self.0, self.1.evaluate(queue));
        [queue.compute(opcode, [x, y], coefficients), 0, 0]
    }
}

impl Values for [Term<'_>] {
    fn size(&self) -> usize {
        self.len()
    }

    fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        self.iter().filter_map(Term::operand)
    }

    fn evaluate(&self, queue: &mut Queue) -> [ValueId; 3] {
        let (mut stack, mut height) = ([0; MAX_TERMS + 1], 0);
        for term in self {
            let first = height - term.inputs();
            stack[first] = match *term {
                Term::Vector(operand) => queue.read(operand.region()),
                Term::Apply(opcode, coefficients) => {
                    queue.compute(opcode, [stack[first], stack[first + 1]], coefficients)
                }
            };
            height = first + 1;
        }
        [stack[0], stack[1], stack[2]]
    }
}
