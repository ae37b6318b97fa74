//! The table of a context's buffers.
//!
//! A *former* buffer has no vector: it is the memory that a vector had before it moved or was
//! dropped, kept while queued work reads it.

use std::mem::swap;
use std::sync::Arc;

use slab::Slab;

use super::buffer::{Buffer, NO_MEMORY, Owner};
use super::loans::{Loan, Loans};
use super::mirror::Mirror;
use super::pool::{MemoryStats, Pool};
use super::{Block, Lent, Token};
use crate::backend::cuda::Stream;
use crate::counters::Tally;
use crate::real::Extent;
use crate::schedule::{BufferId, Memory, Region};
use crate::{Access, Error, Location, MemoryKind, Result};

pub(crate) struct Storage {
    pub pool: Pool,
    /// A bound of the user's on the former buffers' bytes.
    pub spare_limit: usize,
    buffers: Slab<Buffer>,
    former: Vec<BufferId>,
    former_bytes: usize,
    /// What the program that is being launched has borrowed.
    temporaries: Vec<Block>,
    link: Link,
}

/// The way between host and device memory.
struct Link {
    stream: Option<Stream>,
    tally: Arc<Tally>,
}

impl Link {
    /// # Safety
    /// Both ranges must stay valid, and free of other writes, until the stream has made the copy.
    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        self.tally.transferred(bytes);
        // SAFETY: the caller's duty.
        unsafe { self.stream.as_ref().ok_or(Error::NeedsGpu)?.copy(to, from, bytes) }
    }
}

/// Making and freeing.
impl Storage {
    pub fn new(stream: Option<Stream>, tally: Arc<Tally>) -> Self {
        Self {
            pool: Pool::new(stream.clone()),
            spare_limit: usize::MAX,
            buffers: Slab::new(),
            former: Vec::new(),
            former_bytes: 0,
            temporaries: Vec::new(),
            link: Link { stream, tally },
        }
    }

    /// A buffer with arbitrary contents.
    pub fn allocate(
        &mut self,
        extent: Extent,
        kind: MemoryKind,
        is_short: bool,
    ) -> Result<BufferId> {
        let bytes = extent.checked_bytes()?;
        if bytes == 0 {
            return Ok(self.insert(NO_MEMORY, Owner::Nobody, extent, kind, is_short));
        }
        let block = match self.link.stream.as_ref().filter(|_| kind == MemoryKind::Managed) {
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
        Ok(self.insert(block.address, Owner::Pool(block), extent, kind, is_short))
    }

    /// A buffer over memory that is not the pool's. With `used_from`, its owner goes on using it
    /// from that side.
    pub fn wrap(
        &mut self,
        address: u64,
        extent: Extent,
        owner: Owner,
        used_from: Option<Location>,
        is_short: bool,
    ) -> Result<BufferId> {
        let bad = |reason| Err(Error::BadPointer { address: address as usize, reason });
        if extent.checked_bytes()? == 0 {
            return Ok(self.insert(NO_MEMORY, owner, extent, MemoryKind::Device, is_short));
        }
        if address == 0 || !address.is_multiple_of(extent.precision.bytes() as u64) {
            return bad("it is null, or not aligned to an element");
        }
        let kind = self
            .link
            .stream
            .as_ref()
            .map_or(Ok(Some(MemoryKind::Device)), |stream| stream.kind_at(address))?;
        let id = match (kind, used_from == Some(Location::Host)) {
            (Some(MemoryKind::Device), true) if self.link.stream.is_some() => {
                return bad("it is device memory, not host memory");
            }
            (None, false) => return bad("it is not memory that the GPU can use"),
            (Some(kind), _) => self.insert(address, owner, extent, kind, is_short),
            (None, true) => {
                let staging = self.allocate(extent, MemoryKind::Device, false)?;
                let mirror =
                    self.buffers[staging as usize].mirror.insert(Mirror::new(address, None));
                mirror.see_written_on_host(0..extent.len);
                staging
            }
        };
        if let Some(side) = used_from {
            self.buffers[id as usize].loans.begin(Loan {
                token: Loans::FOR_GOOD,
                side,
                may_write: true,
            });
        }
        Ok(id)
    }

    /// Frees a buffer that nothing queued uses.
    pub fn free(&mut self, id: BufferId) {
        self.drop_mirror(id);
        match (self.buffers.remove(id as usize).owner, &self.link.stream) {
            (Owner::Pool(block), _) => self.pool.give(block),
            // Its owner frees it in the order of some other stream. A fault shows in the next wait.
            (Owner::Adopted(adopted), Some(stream)) => {
                let (_bound, _) = (stream.bind(), stream.synchronize());
                drop(adopted);
            }
            _ => {}
        }
    }

    /// The address of a vector that lasts until [`Self::return_temporaries`].
    pub fn borrow_temporary(&mut self, extent: Extent) -> Result<u64> {
        let block = self.pool.take(MemoryKind::Device, extent.bytes())?;
        Ok(self.temporaries.push_mut(block).address)
    }

    #[inline]
    pub fn return_temporaries(&mut self) {
        while let Some(block) = self.temporaries.pop() {
            self.pool.give(block);
        }
    }

    #[inline]
    pub fn whole(&self, buffer: BufferId) -> Region {
        Region { buffer, start: 0, extent: self.buffer(buffer).extent }
    }

    pub fn kind(&self, id: BufferId) -> MemoryKind {
        self.buffer(id).kind
    }

    #[inline]
    fn buffer(&self, id: BufferId) -> &Buffer {
        &self.buffers[id as usize]
    }

    fn insert(
        &mut self,
        address: u64,
        owner: Owner,
        extent: Extent,
        kind: MemoryKind,
        is_short: bool,
    ) -> BufferId {
        let is_remote = kind == MemoryKind::Device && self.link.stream.is_some();
        let buffer = Buffer {
            address,
            owner,
            extent,
            kind,
            is_remote,
            is_short,
            mirror: None,
            loans: Loans::default(),
        };
        self.buffers.insert(buffer).try_into().expect("four billion buffers exceed any memory")
    }

    fn drop_mirror(&mut self, id: BufferId) {
        if let Some(block) = self.buffers[id as usize].mirror.take().and_then(|mirror| mirror.block)
        {
            self.pool.give(block);
        }
    }
}

/// Former buffers.
impl Storage {
    /// Former buffers count as cached, since they are given back on demand.
    pub fn stats(&self) -> MemoryStats {
        let mut stats = self.pool.stats;
        stats.live_bytes -= self.former_bytes;
        stats.cached_bytes += self.former_bytes;
        stats
    }

    #[inline]
    pub fn has_former_buffers(&self) -> bool {
        !self.former.is_empty()
    }

    pub fn former_buffers(&self) -> impl Iterator<Item = Region> {
        self.former.iter().map(|&id| self.whole(id))
    }

    /// Whether the buffer may become a former one, or leave one behind. Together those stay within
    /// a quarter of the other memory, or two vectors.
    pub fn can_spare(&self, id: BufferId) -> bool {
        let (buffer, others) = (self.buffer(id), self.stats().live_bytes);
        let bytes = buffer.extent.bytes();
        buffer.may_move()
            && self.former_bytes + bytes <= (others / 4).max(2 * bytes).min(self.spare_limit)
    }

    /// Keeps a buffer that has lost its vector, until [`Self::free_former_buffers`].
    pub fn keep_as_former(&mut self, id: BufferId) {
        self.drop_mirror(id);
        self.former.push(id);
        self.former_bytes += self.pooled_bytes(id);
    }

    pub fn free_former_buffers(&mut self, is_needed: impl Fn(BufferId) -> bool) {
        while let Some(index) = self.former.iter().position(|&id| !is_needed(id)) {
            let id = self.former.swap_remove(index);
            self.former_bytes -= self.pooled_bytes(id);
            self.free(id);
        }
    }

    /// Gives `copy` the memory of `original` in exchange for its own, if that is all of a former
    /// buffer and nobody could tell.
    pub fn take_over(&mut self, copy: Region, original: Region) -> bool {
        let is_movable = |region: Region| {
            region == self.whole(region.buffer) && self.buffer(region.buffer).may_move()
        };
        let is_possible =
            self.former.contains(&original.buffer) && is_movable(copy) && is_movable(original);
        is_possible.then(|| self.exchange(copy.buffer, original.buffer)).is_some()
    }

    fn pooled_bytes(&self, id: BufferId) -> usize {
        if let Owner::Pool(block) = &self.buffer(id).owner { block.bytes } else { 0 }
    }
}

impl Memory for Storage {
    #[inline]
    fn address(&self, region: Region) -> u64 {
        self.buffer(region.buffer).at(region.start)
    }

    fn len(&self, buffer: BufferId) -> usize {
        self.buffer(buffer).extent.len
    }

    fn move_out(&mut self, buffer: BufferId) -> Option<BufferId> {
        let extent = self.can_spare(buffer).then(|| self.buffer(buffer).extent)?;
        let former = self.allocate(extent, MemoryKind::Device, false).ok()?;
        self.exchange(buffer, former);
        self.keep_as_former(former);
        Some(former)
    }

    fn exchange(&mut self, first: BufferId, second: BufferId) {
        let (first, second) =
            self.buffers.get2_mut(first as usize, second as usize).expect("two buffers");
        swap(&mut first.address, &mut second.address);
        swap(&mut first.owner, &mut second.owner);
    }
}

/// Loans.
impl Storage {
    /// Whether only the context uses the buffer's memory.
    #[inline]
    pub fn is_private(&self, id: BufferId) -> bool {
        let buffer = self.buffer(id);
        !buffer.is_short && buffer.loans.is_empty() && buffer.mirror.is_none()
    }

    /// Whether the buffer needs a mirror, and has a pointer out on `side`.
    pub fn is_split_and_lent_to(&self, id: BufferId, side: Location) -> bool {
        self.is_remote(id) && self.buffer(id).loans.is_lent_to(side)
    }

    pub fn begin_loan(&mut self, id: BufferId, token: Token, side: Location, access: Access) {
        self.buffers[id as usize].loans.begin(Loan { token, side, may_write: access.writes() });
    }

    pub fn end_loan(&mut self, id: BufferId, token: Token) {
        let buffer = &mut self.buffers[id as usize];
        match (
            buffer.loans.end(token).filter(|loan| loan.may_write).map(|loan| loan.side),
            &mut buffer.mirror,
        ) {
            (Some(Location::Host), Some(mirror)) => {
                mirror.see_written_on_host(0..buffer.extent.len)
            }
            (Some(Location::Device), Some(mirror)) => mirror.see_written_on_device(),
            _ => {}
        }
    }

    /// Sets `lent` from a call's operands, before it has used any.
    #[inline(always)]
    pub fn note(&mut self, operands: impl Iterator<Item = Region>, lent: &mut Lent) {
        lent.clear();
        operands.for_each(|region| {
            let buffer = self.buffer(region.buffer);
            lent.has_mirrors |= buffer.mirror.is_some();
            if (buffer.is_short || !buffer.loans.is_empty()) && region.len() > 0 {
                self.note_lent(region, lent);
            }
        });
        if lent.exposed.len() > 1 {
            lent.find_twins();
        }
    }

    fn note_lent(&mut self, region: Region, lent: &mut Lent) {
        let (whole, buffer) =
            (self.whole(region.buffer), &mut self.buffers[region.buffer as usize]);
        lent.regions.push(whole);
        lent.exposed.push((buffer.at(region.start), region));
        if buffer.loans.is_lent_to(Location::Host) && self.link.stream.is_some() {
            lent.on_host.push(region.buffer);
        }
        if let Some(mirror) =
            buffer.mirror.as_mut().filter(|_| buffer.loans.may_be_written_from(Location::Host))
        {
            mirror.see_written_on_host(whole.range());
        }
    }
}

/// Mirrors. A region given to these is not empty.
impl Storage {
    pub fn is_remote(&self, id: BufferId) -> bool {
        self.buffer(id).is_remote
    }

    /// Whether a GPU vector's copy to or from the host can skip the bus.
    pub fn is_on_host(&self, region: Region, access: Access) -> bool {
        let Buffer { kind, mirror, loans, .. } = self.buffer(region.buffer);
        let is_mirrored = || {
            !loans.is_lent_to(Location::Device)
                && mirror.as_ref().is_some_and(|mirror| mirror.is_current(region.range()))
        };
        *kind == MemoryKind::Pinned || (access == Access::Read && is_mirrored())
    }

    /// Starts a copy on the stream.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of other writes, until the stream has made it.
    pub unsafe fn transfer(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's duty.
        unsafe { self.link.copy(to, from, bytes) }
    }

    /// Uploads what only the mirror has, if the device will read it, and outdates what it will write.
    #[inline]
    pub fn hand_to_device(&mut self, region: Region, access: Access) -> Result<()> {
        let Buffer { address, mirror: Some(mirror), .. } =
            &mut self.buffers[region.buffer as usize]
        else {
            return Ok(());
        };
        let (size, host) = (region.extent.precision.bytes(), mirror.address);
        mirror.hand_to_device(region.range(), access, |range| {
            let offset = (range.start * size) as u64;
            // SAFETY: the range is inside the buffer, the host waits while the mirror is in flight,
            // and freeing is ordered with the stream.
            unsafe { self.link.copy(*address + offset, host + offset, range.len() * size) }
        })
    }

    /// Makes a remote buffer's mirror, if it has none.
    pub fn make_mirror(&mut self, id: BufferId) -> Result<()> {
        let buffer = &mut self.buffers[id as usize];
        match &mut buffer.mirror {
            Some(mirror) if buffer.loans.may_be_written_from(Location::Device) => {
                mirror.see_written_on_device()
            }
            Some(_) => {}
            None => {
                let block = self.pool.take(MemoryKind::Pinned, buffer.extent.bytes())?;
                buffer.mirror = Some(Mirror::new(block.address, Some(block)));
            }
        }
        Ok(())
    }

    /// Starts filling the mirror's gaps in a region that nothing is pending in.
    pub fn start_download(&mut self, region: Region) -> Result<()> {
        let Buffer { address, mirror: Some(mirror), .. } =
            &mut self.buffers[region.buffer as usize]
        else {
            return Ok(());
        };
        let (size, host) = (region.extent.precision.bytes(), mirror.address);
        mirror.fill(region.range(), |range| {
            let offset = (range.start * size) as u64;
            // SAFETY: as in `hand_to_device`; and no guard borrows a range that is not current.
            unsafe { self.link.copy(host + offset, *address + offset, range.len() * size) }
        })
    }

    /// The region's address on the host, once `wait` has let the stream finish with it.
    pub fn hand_to_host(
        &mut self,
        region: Region,
        access: Access,
        wait: impl FnOnce() -> Result<()>,
    ) -> Result<u64> {
        let buffer = &mut self.buffers[region.buffer as usize];
        let Some(mirror) = &mut buffer.mirror else {
            return wait().map(|()| buffer.at(region.start));
        };
        if mirror.in_flight {
            wait()?;
            mirror.in_flight = false;
        }
        if access.writes() {
            mirror.see_written_on_host(region.range());
        }
        Ok(mirror.address + (region.start * region.extent.precision.bytes()) as u64)
    }
}
