//! The memory of one vector.

use std::any::Any;

use super::Block;
use super::loans::Loans;
use super::mirror::Mirror;
use crate::MemoryKind;
use crate::real::Extent;

/// The address of an empty vector: aligned, and never used.
pub(super) const NO_MEMORY: u64 = 64;

/// Who frees a buffer's memory.
#[derive(Debug)]
pub(crate) enum Owner {
    Pool(Block),
    /// An object of the caller's that the vector took over.
    Adopted(Box<dyn Any + Send + Sync>),
    /// The caller, or there is no memory.
    Nobody,
}

#[derive(Debug)]
pub(super) struct Buffer {
    pub address: u64,
    pub owner: Owner,
    pub extent: Extent,
    pub kind: MemoryKind,
    /// Whether the host needs a mirror to see it.
    pub is_remote: bool,
    /// Whether it is used without the lock, so that the queue may not hold on to it.
    pub is_short: bool,
    pub mirror: Option<Box<Mirror>>,
    pub loans: Loans,
}

impl Buffer {
    /// The address of an element.
    #[inline]
    pub fn at(&self, index: usize) -> u64 {
        self.address + (index * self.extent.precision.bytes()) as u64
    }

    /// Whether nobody could tell if it had other memory.
    pub fn may_move(&self) -> bool {
        matches!(self.owner, Owner::Pool(_))
            && self.kind == MemoryKind::Device
            && !self.is_short
            && self.loans.is_empty()
    }
}
