//! Seeded random programs for the unit tests, and what they must give.

use std::num::NonZeroU32;

use fastrand::Rng;
use warpvec_kernels::elementwise::{self, Formula};
use warpvec_kernels::pattern::{Edge, row_product};
use warpvec_kernels::reduction;

use super::{GridShift, Node, NodeId, Operation, Program, Reduction, Shape, Store};
use crate::real::{Extent, Precision};

/// A program of `f64` whose addresses are not set, and the contents of its loads. A table's entries
/// are `f64` here too.
pub(crate) struct Sample {
    pub program: Program,
    pub loads: Vec<Vec<f64>>,
}

const GRIDS: [[u32; 3]; 6] =
    [[1, 1, 1], [1, 1, 700], [1, 37, 29], [1, 150, 70], [9, 6, 11], [1, 2, 3]];

pub(crate) fn sample(seed: u64) -> Sample {
    let mut rng = Rng::with_seed(seed);
    let cells = GRIDS[rng.usize(..GRIDS.len())].map(|size| NonZeroU32::new(size).unwrap());
    let len = cells.iter().map(|size| size.get() as usize).product();
    let mut maker = Maker {
        sample: Sample { program: Program::default(), loads: Vec::new() },
        values: Vec::new(),
        cells,
        len,
        rng,
    };
    let extents = [
        (len, Precision::Double),
        (len, Precision::Single),
        (len + 1, Precision::Single),
        (2 * len, Precision::Single),
        (2 * len, Precision::Double),
    ];
    maker.sample.program.bindings.extents =
        extents.map(|(len, precision)| Extent { len, precision }).into();
    let (steps, patterns_in_ten) =
        (maker.rng.choice([2, 6, 20, 60, 250]).unwrap(), maker.rng.choice([0, 1, 4]).unwrap());
    maker.load();
    for _ in 0..steps {
        match maker.rng.u8(..10) {
            roll if roll < patterns_in_ten => maker.pattern(),
            9 => maker.load(),
            _ => maker.map(),
        }
    }
    maker.finish()
}

struct Maker {
    sample: Sample,
    /// The nodes of domain 0.
    values: Vec<NodeId>,
    cells: [NonZeroU32; 3],
    len: usize,
    rng: Rng,
}

impl Maker {
    fn push(&mut self, operation: Operation, inputs: &[NodeId], domain: u32) -> NodeId {
        let Program { shape, bindings } = &mut self.sample.program;
        bindings.coefficients.extend((0..operation.coefficients()).map(|_| self.rng.f64() - 0.5));
        let id = shape.push(Node {
            operation,
            inputs: std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(0)),
            domain,
        });
        self.values.extend((domain == 0).then_some(id));
        id
    }

    fn filled(&mut self, domain: u32, mut entry: impl FnMut(&mut Rng, usize) -> f64) -> NodeId {
        let len = self.sample.program.bindings.extent(domain).len;
        self.sample.loads.push((0..len).map(|index| entry(&mut self.rng, index)).collect());
        self.push(Operation::Load, &[], domain)
    }

    fn load(&mut self) {
        self.filled(0, |rng, _| rng.f64() + 0.5);
    }

    /// Mostly a recent one, so that chains grow long.
    fn any_value(&mut self) -> NodeId {
        let first = if self.rng.u8(..4) == 0 { 0 } else { self.values.len().saturating_sub(3) };
        self.values[self.rng.usize(first..self.values.len())]
    }

    fn map(&mut self) {
        use elementwise::Opcode::{AddConst, Axpy, LinearSum, Tanh};
        let choices = if self.rng.u8(..5) == 0 {
            &elementwise::Opcode::ALL[..]
        } else {
            &[Axpy, LinearSum, LinearSum, AddConst]
        };
        let opcode = choices[self.rng.usize(..choices.len())];
        let inputs = Vec::from_iter((0..opcode.inputs()).map(|_| self.any_value()));
        let result = self.push(Operation::Map(opcode), &inputs, 0);
        // NaN and infinity would hide any difference.
        if opcode.cost() > 2 {
            self.values.pop();
            let zero = self.push(Operation::FILL, &[], 0);
            let is_number =
                self.push(Operation::Map(elementwise::Opcode::Equal), &[result, result], 0);
            let number = self.push(
                Operation::Map(elementwise::Opcode::Select),
                &[is_number, result, zero],
                0,
            );
            self.values.truncate(self.values.len() - 3);
            self.push(Operation::Map(Tanh), &[number], 0);
        }
    }

    fn pattern(&mut self) {
        let (x, axis, len) = (self.any_value(), self.rng.usize(..3), self.len);
        let any_index = move |rng: &mut Rng, _| rng.usize(..len) as f64;
        let (operation, inputs) = match self.rng.u8(..40) {
            0 => (Operation::Index, vec![]),
            1 => (Operation::Coordinate(GridShift::axis_of(self.cells, axis)), vec![]),
            2 => (Operation::Gather, vec![self.filled(1, any_index), x]),
            3 => {
                let starts = self
                    .filled(2, |_, row| (2 * row - row % 3 % 2 * usize::from(row < len)) as f64);
                (
                    Operation::Multiply,
                    vec![starts, self.filled(3, any_index), self.filled(4, |rng, _| rng.f64()), x],
                )
            }
            roll => {
                let axis = (axis..3).find(|&axis| self.cells[axis].get() > 1).unwrap_or(2);
                let distance =
                    if roll < 8 { self.rng.u32(1..=self.cells[axis].get()) } else { 1 } as i32;
                let edge = self.rng.choice([Edge::Wrap, Edge::Mirror, Edge::Fixed]).unwrap();
                let by = if self.rng.bool() { distance } else { -distance };
                (
                    Operation::Shift(GridShift { cells: self.cells, axis: axis as u8, by, edge }),
                    vec![x],
                )
            }
        };
        self.push(operation, &inputs, 0);
    }

    /// Adds reductions, and stores every value that nothing else needs, and some more.
    fn finish(mut self) -> Sample {
        for _ in 0..self.rng.choice([0, 0, 1, 3]).unwrap() {
            let opcode = self.rng.choice(reduction::Opcode::ALL).unwrap();
            let inputs =
                std::array::from_fn(
                    |index| if index < opcode.inputs() { self.any_value() } else { 0 },
                );
            self.sample.program.shape.reductions.push(Reduction { opcode, inputs });
        }
        let shape = &self.sample.program.shape;
        let (last_uses, in_place) = (shape.last_uses(shape.reduced(), |id| id), self.rng.bool());
        let mut loads =
            Vec::from_iter(self.values.iter().copied().filter(|&id| shape.is_load(id) && in_place));
        for id in self.values.clone() {
            if last_uses[id as usize] == 0 || self.rng.u8(..10) == 0 {
                let node = if self.sample.program.shape.is_load(id) {
                    self.push(Operation::COPY, &[id], 0)
                } else {
                    id
                };
                let overwrites = if self.rng.u8(..4) == 0 { loads.pop() } else { None };
                self.sample.program.shape.stores.push(Store { node, overwrites });
            }
        }
        self.sample
    }
}

struct Apply([f64; 3], [f64; 2]);

impl elementwise::Visitor for Apply {
    type Output = f64;

    fn visit<F: Formula>(self) -> f64 {
        F::apply(self.0, self.1)
    }
}

/// Every node's elements, one node and one element at a time.
pub(crate) fn evaluate(
    shape: &Shape,
    loads: &[Vec<f64>],
    coefficients: &[f64],
    len: usize,
) -> Vec<Vec<f64>> {
    let mut values = Vec::<Vec<f64>>::new();
    for (node, at) in shape.nodes.iter().zip(shape.binding_indices()) {
        let input = |input: usize, index: u32| values[node.inputs[input] as usize][index as usize];
        let coefficient = |index| coefficients.get(at as usize + index).copied().unwrap_or(0.0);
        let element = |index: u32| match node.operation {
            Operation::Load => unreachable!("a load is copied whole"),
            Operation::Map(opcode) => {
                let inputs = std::array::from_fn(|each| {
                    if each < opcode.inputs() { input(each, index) } else { 0.0 }
                });
                opcode.visit(Apply(inputs, [coefficient(0), coefficient(1)]))
            }
            Operation::Index => index.into(),
            Operation::Coordinate(axis) => axis.coordinate(index).into(),
            Operation::Shift(shift) => {
                shift.along_axis().source(index).map_or(coefficient(0), |source| input(0, source))
            }
            Operation::Gather => input(1, input(0, index) as u32),
            Operation::Multiply => {
                let entries = input(0, index) as u32..input(0, index + 1) as u32;
                row_product(
                    entries,
                    |entry| (input(1, entry) as u32, input(2, entry)),
                    |column| input(3, column),
                )
            }
        };
        let value = if node.operation == Operation::Load {
            loads[at as usize].clone()
        } else {
            (0..len as u32).map(element).collect()
        };
        values.push(value);
    }
    values
}

impl Sample {
    pub fn evaluate(&self) -> Vec<Vec<f64>> {
        let Program { shape, bindings } = &self.program;
        evaluate(shape, &self.loads, &bindings.coefficients, bindings.extent(0).len)
    }
}

/// The bits, with all NaNs alike.
pub(crate) fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| if value.is_nan() { u64::MAX } else { value.to_bits() }).collect()
}
