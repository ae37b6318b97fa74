//! A vector's claim on its buffer, and the types by which a call is given elements of one.

use std::marker::PhantomData;
use std::ops::Deref;

use super::Context;
use super::engine::{Engine, Queueing};
use crate::backend::cpu::SHORT_BYTES;
use crate::real::Extent;
use crate::schedule::{BufferId, Memory, Region};
use crate::storage::Owner;
use crate::{Location, MemoryKind, Result};

/// Keeps a buffer, and its context, alive.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub context: Context,
    pub extent: Extent,
    pub kind: MemoryKind,
    buffer: BufferId,
    /// The context's id if the buffer takes the CPU's short path, else 0.
    short_in: u64,
    /// Where a short buffer is. It never moves.
    short_address: u64,
}

impl Allocation {
    /// A buffer with arbitrary contents.
    pub fn new(context: &Context, extent: Extent, kind: MemoryKind) -> Result<Self> {
        Self::of(context, extent, |engine, is_short| {
            engine.with_all_memory(|engine| engine.storage.allocate(extent, kind, is_short))
        })
    }

    /// A buffer over memory that is not the pool's. With `used_from`, its owner goes on using it
    /// from that side.
    ///
    /// # Safety
    /// The memory must hold the extent until the allocation is dropped and the stream is done with it.
    pub unsafe fn wrap(
        context: &Context,
        address: u64,
        extent: Extent,
        owner: Owner,
        used_from: Option<Location>,
    ) -> Result<Self> {
        Self::of(context, extent, |engine, is_short| {
            engine.storage.wrap(address, extent, owner, used_from, is_short)
        })
    }

    fn of(
        context: &Context,
        extent: Extent,
        make: impl FnOnce(&mut Engine, bool) -> Result<BufferId>,
    ) -> Result<Self> {
        context.engine().checked(|engine| {
            let is_short = !context.is_gpu()
                && engine.queueing != Queueing::Always
                && extent.checked_bytes()? <= SHORT_BYTES;
            let buffer = make(engine, is_short)?;
            Ok(Self {
                context: context.clone(),
                extent,
                kind: engine.storage.kind(buffer),
                buffer,
                short_in: if is_short { context.id() } else { 0 },
                short_address: engine.storage.address(engine.storage.whole(buffer)),
            })
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.context.engine().drop_buffer(self.buffer);
    }
}

/// Elements that a call may read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    allocation: &'a Allocation,
    start: usize,
    len: usize,
}

impl<'a> Operand<'a> {
    /// # Safety
    /// The elements must lie inside the allocation. During `'a`, nothing may write them but a call
    /// that is given this operand too.
    #[inline]
    pub unsafe fn new(allocation: &'a Allocation, start: usize, len: usize) -> Self {
        Self { allocation, start, len }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn allocation(self) -> &'a Allocation {
        self.allocation
    }

    #[inline]
    pub fn context(self) -> &'a Context {
        &self.allocation.context
    }

    #[inline]
    pub fn extent(self) -> Extent {
        Extent { len: self.len, ..self.allocation.extent }
    }

    #[inline]
    pub fn region(self) -> Region {
        Region { buffer: self.allocation.buffer, start: self.start, extent: self.extent() }
    }

    /// Its address, if it may be used without the context's lock.
    #[inline]
    pub fn short_address(self) -> Option<u64> {
        let Allocation { short_in, short_address, extent, .. } = *self.allocation;
        (short_in != 0).then(|| short_address + (self.start * extent.precision.bytes()) as u64)
    }

    /// Whether the two are short, and of one context and one extent.
    #[inline]
    pub fn is_short_like(self, other: Self) -> bool {
        self.allocation.short_in != 0
            && self.allocation.short_in == other.allocation.short_in
            && self.extent() == other.extent()
    }
}

/// Elements that a call may read and write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a> {
    operand: Operand<'a>,
    /// Its copies may not reach another thread.
    exclusive: PhantomData<*mut ()>,
}

impl<'a> Target<'a> {
    /// # Safety
    /// During `'a`, no other thread and no guard may use the elements. Any other operand of a call
    /// that writes them must be the same elements, or disjoint.
    #[inline]
    pub unsafe fn new(operand: Operand<'a>) -> Self {
        Self { operand, exclusive: PhantomData }
    }
}

impl<'a> Deref for Target<'a> {
    type Target = Operand<'a>;

    #[inline]
    fn deref(&self) -> &Operand<'a> {
        &self.operand
    }
}
