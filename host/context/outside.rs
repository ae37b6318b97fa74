//! Makes vectors' memory fit for use from outside the queue: by guards, pointers, transfers and
//! users' kernels.

use smallvec::SmallVec;

use super::engine::{Engine, wait};
use crate::schedule::{BufferId, Demand, Memory, Region};
use crate::storage::Token;
use crate::{Access, Error, Location, MemoryKind, Result};

/// A locked context, as those users see it.
pub(crate) struct Outside<'a>(pub(super) &'a mut Engine);

impl Outside<'_> {
    /// Where the device has a region. That holds until the next call that takes the lock.
    pub fn address(&self, region: Region) -> u64 {
        self.0.storage.address(region)
    }

    /// Whether the region's buffer needs a mirror, and has a pointer out on `side`.
    pub fn is_split_and_lent_to(&self, region: Region, side: Location) -> bool {
        self.0.storage.is_split_and_lent_to(region.buffer, side)
    }

    /// Whether a GPU vector's copy to or from the host can skip the bus.
    pub fn is_on_host(&self, region: Region, access: Access) -> bool {
        region.len() == 0 || self.0.storage.is_on_host(region, access)
    }

    /// Gets regions ready for work that is about to join the stream.
    pub fn prepare_device(&mut self, uses: &[(Region, Access)]) -> Result<()> {
        self.0.storage.note(uses.iter().map(|&(region, _)| region), &mut self.0.lent);
        self.release_from_queue(uses)?;
        if let Some(gpu) =
            self.0.backend.gpu().filter(|_| uses.iter().any(|(_, access)| access.writes()))
        {
            gpu.swept_backwards = false;
        }
        let mut nonempty = uses.iter().filter(|(region, _)| region.len() > 0);
        nonempty.try_for_each(|&(region, access)| self.0.storage.hand_to_device(region, access))
    }

    /// Gets a region ready for the host, and returns its address there.
    pub fn prepare_host(&mut self, region: Region, access: Access) -> Result<u64> {
        if region.len() == 0 {
            // Aligned, and never used.
            return Ok(if self.0.storage.is_remote(region.buffer) {
                64
            } else {
                self.address(region)
            });
        }
        self.start_download(region, access)?;
        let Engine { storage, backend, tally, .. } = &mut *self.0;
        storage.hand_to_host(region, access, || wait(backend, tally))
    }

    /// Starts moving a region towards `to`, and does not wait.
    pub fn prefetch(&mut self, region: Region, to: Location) -> Result<()> {
        if region.len() == 0 {
            return Ok(());
        }
        if self.0.storage.is_remote(region.buffer) && to == Location::Host {
            return self.start_download(region, Access::Read);
        }
        self.prepare_device(&[(region, Access::Read)])?;
        if let (Some(stream), MemoryKind::Managed) =
            (self.0.backend.stream(), self.0.storage.kind(region.buffer))
        {
            stream.prefetch(self.address(region), region.extent.bytes(), to)?;
        }
        self.update_lent_hosts()
    }

    /// Lends out a pointer to a whole buffer. It does not move until the loan ends.
    pub fn lend(
        &mut self,
        buffer: BufferId,
        token: Token,
        side: Location,
        access: Access,
    ) -> Result<u64> {
        let whole = self.0.storage.whole(buffer);
        let other = if side == Location::Host { Location::Device } else { Location::Host };
        if self.is_split_and_lent_to(whole, other) {
            return Err(Error::PointerConflict);
        }
        let address = match side {
            Location::Host => self.prepare_host(whole, access)?,
            Location::Device => {
                self.prepare_device(&[(whole, access)]).map(|()| self.address(whole))?
            }
        };
        self.0.storage.begin_loan(buffer, token, side, access);
        Ok(address)
    }

    /// Starts a copy on the stream.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of other writes, until the stream has made it.
    pub unsafe fn transfer(&mut self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's duty.
        unsafe { self.0.storage.transfer(to, from, bytes) }
    }

    /// Waits for everything that has been launched.
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// Brings the latest call's results to the host pointers that are out.
    pub fn update_lent_hosts(&mut self) -> Result<()> {
        if self.0.lent.on_host.is_empty() {
            return Ok(());
        }
        while let Some(buffer) = self.0.lent.on_host.pop() {
            if self.0.storage.is_remote(buffer) {
                self.start_download(self.0.storage.whole(buffer), Access::Read)?;
            }
        }
        self.wait()
    }

    /// Frees the region from the queue, and starts bringing a mirror what the host will read.
    fn start_download(&mut self, region: Region, access: Access) -> Result<()> {
        if self.0.storage.is_remote(region.buffer) {
            self.0.with_all_memory(|engine| engine.storage.make_mirror(region.buffer))?;
        }
        self.release_from_queue(&[(region, access)])?;
        if access.reads() { self.0.storage.start_download(region) } else { Ok(()) }
    }

    /// Launches the queued stores that the uses will see. The queued reads that they would spoil are
    /// launched too, unless they can be left the old memory.
    fn release_from_queue(&mut self, uses: &[(Region, Access)]) -> Result<()> {
        let engine = &mut *self.0;
        let (mut current, mut changing) =
            (SmallVec::<[Region; 6]>::new(), SmallVec::<[Region; 4]>::new());
        for &(region, access) in uses.iter().filter(|(region, _)| region.len() > 0) {
            current.push(region);
            if access.writes() {
                engine.lookahead.give_up(region);
            }
            if uses.iter().any(|&(other, access)| access.reads() && other.overlaps(region)) {
                engine.queue.see_read(region);
            } else if engine.overwrite_elsewhere(region) {
                continue;
            }
            if access.writes() {
                changing.push(region);
            }
        }
        current.sort_unstable_by_key(|region| region.buffer);
        changing.sort_unstable_by_key(|region| region.buffer);
        engine.settle(Demand { everything: false, current: &current, changing: &changing })
    }
}
