//! The one form in which work reaches a back end.
//!
//! A program is a [`Shape`], which says what is computed, and its [`Bindings`], which say from
//! which memory and with which numbers. A solver's loop makes the same few shapes again and again,
//! so a back end lowers each once and keeps the result.

mod blocks;
mod cut;
#[cfg(test)]
pub(crate) mod random;
mod shape;
mod slots;
mod stream_partitioning;

pub(crate) use blocks::Blocks;
pub use blocks::LaunchShape;
pub(crate) use cut::{Cut, Limits, Pass, Place};
pub(crate) use shape::{
    GridShift, MAX_INPUTS, Node, NodeId, Operation, Reduction, Shape, Store, renumbered,
};
pub(crate) use slots::Slots;
pub use stream_partitioning::StreamPartitioning;

use crate::real::Extent;

/// The memory and the numbers of one run of a shape.
#[derive(Debug, Default)]
pub(crate) struct Bindings {
    /// The size of each of the shape's domains.
    pub extents: Vec<Extent>,
    /// The address of each load, in the order of the nodes.
    pub loads: Vec<u64>,
    pub stores: Vec<u64>,
    /// The numbers that the nodes take, in their order.
    pub coefficients: Vec<f64>,
    /// The memory that the back end has asked for, to carry values from one pass to another.
    pub temporaries: Vec<u64>,
}

impl Bindings {
    #[inline]
    pub fn address(&self, place: Place) -> u64 {
        match place {
            Place::Load(index) => self.loads[index as usize],
            Place::Store(index) => self.stores[index as usize],
            Place::Temporary(index) => self.temporaries[index as usize],
        }
    }

    #[inline]
    pub fn extent(&self, domain: u32) -> Extent {
        self.extents[domain as usize]
    }
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub shape: Shape,
    pub bindings: Bindings,
}

impl Program {
    /// Empties the program, and keeps its allocations.
    pub fn clear(&mut self) {
        let Self { shape, bindings } = self;
        shape.nodes.clear();
        shape.stores.clear();
        shape.reductions.clear();
        bindings.extents.clear();
        bindings.loads.clear();
        bindings.stores.clear();
        bindings.coefficients.clear();
        bindings.temporaries.clear();
    }
}
