//! What a program computes, apart from any address, length or coefficient.

use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroU32;

use rustc_hash::FxBuildHasher;
use warpvec_kernels::pattern::{Axis, Edge, Shift};
use warpvec_kernels::{elementwise, reduction};

use crate::real::Precision;

/// The most inputs of any operation.
pub(crate) const MAX_INPUTS: usize = 4;

/// An index into a shape's nodes.
pub(crate) type NodeId = u32;

/// Other numbers for some inputs, and 0 in the places that they leave.
#[inline(always)]
pub(crate) fn renumbered<const N: usize>(
    inputs: &[u32],
    mut number: impl FnMut(u32) -> u32,
) -> [u32; N] {
    std::array::from_fn(|index| inputs.get(index).map_or(0, |&input| number(input)))
}

/// A shift, with the grid that it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GridShift {
    /// The grid's sizes. One of fewer than three axes has ones in front.
    pub cells: [NonZeroU32; 3],
    pub axis: u8,
    /// Not zero, and at most the axis' size either way.
    pub by: i32,
    pub edge: Edge,
}

impl GridShift {
    pub fn axis_of(cells: [NonZeroU32; 3], axis: usize) -> Axis {
        let stride = cells[axis + 1..].iter().fold(NonZeroU32::MIN, |a, &b| a.saturating_mul(b));
        Axis { stride, size: cells[axis] }
    }

    /// The cells of the grid.
    pub fn len(self) -> usize {
        self.cells.iter().map(|size| size.get() as usize).product()
    }

    /// Whether the axis spans the whole grid.
    pub fn is_outermost(self) -> bool {
        self.cells[..self.axis.into()].iter().all(|size| size.get() == 1)
    }

    /// The shift as the kernels take it.
    pub fn along_axis(self) -> Shift {
        Shift { axis: Self::axis_of(self.cells, self.axis.into()), by: self.by, edge: self.edge }
    }
}

// With a tag of its own, the usual operations are told apart, and copied, without unpacking a shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Operation {
    /// A vector in memory.
    Load,
    /// Each element from the same element of the inputs.
    Map(elementwise::Opcode),
    /// Each element's index.
    Index,
    /// Each cell's place along an axis.
    Coordinate(Axis),
    /// The input's neighbours. Past a fixed edge it gives its coefficient.
    Shift(GridShift),
    /// The inputs are a table of indices, and the vector that they index.
    Gather,
    /// The inputs are a sparse matrix's row starts, columns and values, and a vector.
    Multiply,
}

impl Operation {
    pub const FILL: Self = Self::Map(elementwise::Opcode::Fill);
    pub const COPY: Self = Self::Map(elementwise::Opcode::Assign);

    #[inline]
    pub fn inputs(self) -> usize {
        match self {
            Self::Load | Self::Index | Self::Coordinate(_) => 0,
            Self::Map(opcode) => opcode.inputs(),
            Self::Shift(_) => 1,
            Self::Gather => 2,
            Self::Multiply => 4,
        }
    }

    #[inline]
    pub fn coefficients(self) -> usize {
        match self {
            Self::Map(opcode) => opcode.coefficients(),
            Self::Shift(shift) => usize::from(shift.edge == Edge::Fixed),
            _ => 0,
        }
    }

    /// About how many machine instructions it takes for one element.
    pub fn cost(self) -> usize {
        match self {
            Self::Map(opcode) => opcode.cost() as usize,
            Self::Load | Self::Shift(_) => 2,
            _ => 8,
        }
    }

    /// A number that equal operations share, and others seldom do.
    #[inline]
    pub fn digest(&self) -> u64 {
        match self {
            Self::Map(opcode) => *opcode as u64,
            Self::Load => u64::MAX,
            Self::Shift(shift) => FxBuildHasher.hash_one(shift),
            Self::Coordinate(axis) => FxBuildHasher.hash_one(axis),
            _ => FxBuildHasher.hash_one(std::mem::discriminant(self)),
        }
    }

    /// Whether an element of the result needs other elements of the inputs.
    #[inline]
    pub fn reads_by_pattern(self) -> bool {
        matches!(self, Self::Shift(_) | Self::Gather | Self::Multiply)
    }
}

/// Every launch hashes its whole shape, so an operation is one word to the hasher.
impl Hash for Operation {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub operation: Operation,
    /// Earlier nodes; unused ones are 0.
    pub inputs: [NodeId; MAX_INPUTS],
    /// Nodes of one domain have one length. Only a gather or a matrix joins two domains.
    pub domain: u32,
}

impl Node {
    #[inline]
    pub fn inputs(&self) -> &[NodeId] {
        &self.inputs[..self.operation.inputs()]
    }
}

impl Hash for Node {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let inputs = self.inputs.iter().fold(0, |word, &input| word << 16 ^ u64::from(input));
        hasher.write_u64(self.operation.digest() ^ inputs.rotate_left(8));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    /// Not a load, and not the node of another store.
    pub node: NodeId,
    /// The load that has the same memory. A store overlaps no load in any other way.
    pub overwrites: Option<NodeId>,
}

/// A reduction over domain 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub opcode: reduction::Opcode,
    /// Unused ones are 0.
    pub inputs: [NodeId; 3],
}

impl Reduction {
    pub fn inputs(&self) -> &[NodeId] {
        &self.inputs[..self.opcode.inputs()]
    }
}

/// A graph of operations in which every node is needed. Loads see memory as it was before any store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub precision: Precision,
    pub nodes: Vec<Node>,
    pub stores: Vec<Store>,
    pub reductions: Vec<Reduction>,
}

impl Shape {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() as NodeId - 1
    }

    pub fn is_load(&self, id: NodeId) -> bool {
        self.node(id).operation == Operation::Load
    }

    /// The node's shift, if what it shifts is not in memory.
    pub fn computed_shift(&self, node: &Node) -> Option<GridShift> {
        match node.operation {
            Operation::Shift(shift) if !self.is_load(node.inputs[0]) => Some(shift),
            _ => None,
        }
    }

    pub fn has_computed_shifts(&self) -> bool {
        self.nodes.iter().any(|node| self.computed_shift(node).is_some())
    }

    /// For each node, where its entry is in the bindings: a load's address, or the first of any
    /// other node's coefficients.
    pub fn binding_indices(&self) -> Vec<u32> {
        let (mut loads, mut coefficients) = (0, 0);
        let next = |node: &Node| {
            let (counter, count) = match node.operation {
                Operation::Load => (&mut loads, 1),
                operation => (&mut coefficients, operation.coefficients() as u32),
            };
            *counter += count;
            *counter - count
        };
        self.nodes.iter().map(next).collect()
    }

    /// The node that `id` is a copy of, or else `id`.
    pub fn original(&self, id: NodeId) -> NodeId {
        match self.node(id) {
            Node { operation: Operation::COPY, inputs, .. } => self.original(inputs[0]),
            _ => id,
        }
    }

    /// The nodes that are reduced.
    pub fn reduced(&self) -> impl Iterator<Item = NodeId> {
        self.reductions.iter().flat_map(Reduction::inputs).copied()
    }

    /// For each node, the last node that reads it; past the end, for the nodes `kept`. A reader of
    /// `input` reads the node `source(input)`.
    pub fn last_uses(
        &self,
        kept: impl Iterator<Item = NodeId>,
        source: impl Fn(NodeId) -> NodeId,
    ) -> Vec<NodeId> {
        let mut last_uses = vec![0; self.nodes.len()];
        for (id, node) in (0..).zip(&self.nodes) {
            node.inputs().iter().for_each(|&input| last_uses[source(input) as usize] = id);
        }
        kept.for_each(|id| last_uses[source(id) as usize] = NodeId::MAX);
        last_uses
    }
}
