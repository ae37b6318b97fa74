//! The making and dropping of buffers.

use super::{Backend, Engine};
use crate::backend::cpu::SHORT_BYTES;
use crate::queue::{Demand, Region};
use crate::real::Extent;
use crate::storage::{Block, Buffer, Mirror, Storage};
use crate::{Context, Error, Location, MemoryKind, Queueing, Result};

/// The address of an empty vector: aligned, and never used.
pub(super) const NO_MEMORY: u64 = 64;

impl Engine {
    /// A buffer with arbitrary contents.
    pub(crate) fn allocate(
        &mut self,
        context: &Context,
        extent: Extent,
        kind: MemoryKind,
    ) -> Result<Buffer> {
        let bytes = checked_bytes(extent)?;
        if bytes == 0 {
            return Ok(self.buffer(context, NO_MEMORY, extent, kind, Storage::Nobody));
        }
        let stream = self.stream().filter(|_| kind == MemoryKind::Managed).cloned();
        let block = match stream {
            // On such a device the host would fault on managed memory whenever any kernel ran.
            Some(stream) if !stream.device.concurrent_managed_access => {
                self.pool.take(MemoryKind::Pinned, bytes)?
            }
            Some(stream) => {
                let block = self.pool.take(kind, bytes)?;
                // Only a hint, against a page fault at each first touch.
                let _ = stream.prefetch(block.address, bytes, Location::Device);
                block
            }
            None => self.pool.take(kind, bytes)?,
        };
        Ok(self.buffer(context, block.address, extent, kind, Storage::Pool(block)))
    }

    /// A buffer over memory that is not the pool's. With `used_from`, its owner goes on using it
    /// from that side.
    pub(crate) fn wrap(
        &mut self,
        context: &Context,
        Region { address, extent }: Region,
        storage: Storage,
        used_from: Option<Location>,
    ) -> Result<Buffer> {
        let bad = |reason| Err(Error::BadPointer { address: address as usize, reason });
        if checked_bytes(extent)? == 0 {
            return Ok(self.buffer(context, NO_MEMORY, extent, MemoryKind::Device, storage));
        }
        if address == 0 || !address.is_multiple_of(extent.precision.bytes() as u64) {
            return bad("it is null, or not aligned to an element");
        }
        let kind = match self.stream() {
            Some(stream) => stream.kind_at(address)?,
            None => Some(MemoryKind::Device),
        };
        let buffer = match (kind, used_from == Some(Location::Host)) {
            (Some(MemoryKind::Device), true) if context.is_gpu() => {
                return bad("it is device memory, not host memory");
            }
            (None, false) => return bad("it is not memory that the GPU can use"),
            (Some(kind), _) => self.buffer(context, address, extent, kind, storage),
            (None, true) => {
                let staging = self.allocate(context, extent, MemoryKind::Device)?;
                let mut mirror = Mirror::new(address, None);
                mirror.mark_written(staging.region.bytes());
                staging.sharing().mirror = Some(mirror);
                staging
            }
        };
        if let Some(location) = used_from {
            buffer.sharing().loans.push((location, true));
            buffer.sharing().tokens.push(u64::MAX);
        }
        Ok(buffer)
    }

    fn buffer(
        &self,
        context: &Context,
        address: u64,
        extent: Extent,
        kind: MemoryKind,
        storage: Storage,
    ) -> Buffer {
        let on_cpu = matches!(self.backend, Backend::Cpu(_));
        let short = on_cpu && self.queueing != Queueing::Always && extent.bytes() <= SHORT_BYTES;
        Buffer::new(context, Region { address, extent }, kind, short, storage)
    }

    /// Forgets the stores to a dropped buffer, runs the work that still reads it, and frees it.
    pub(crate) fn retire_buffer(
        &mut self,
        region: Region,
        storage: Storage,
        mirror: Option<Block>,
    ) {
        if let Some(mirror) = mirror {
            self.pool.give(mirror);
        }
        // Queued work never names memory that the caller owns, which may be another vector's too.
        if matches!(storage, Storage::Nobody) {
            return;
        }
        let bytes = [region.bytes()];
        self.lookahead.give_up(&bytes[0]);
        self.queue.discard(&bytes[0]);
        match self.checked(|engine| engine.settle(Demand { current: &[], changing: &bytes })) {
            Err(_) if !self.has_failed() => self.stranded.push(storage),
            _ => self.free(storage),
        }
    }

    pub(super) fn free(&mut self, storage: Storage) {
        match storage {
            Storage::Pool(block) => self.pool.give(block),
            // Its owner frees it in the order of some other stream. A fault shows in the next wait.
            Storage::Adopted(_) => drop(self.wait()),
            Storage::Nobody => {}
        }
    }
}

fn checked_bytes(Extent { len, precision }: Extent) -> Result<usize> {
    let element_bytes = precision.bytes();
    let bytes = len.checked_mul(element_bytes).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.ok_or(Error::SizeOverflow { len, element_bytes })
}
