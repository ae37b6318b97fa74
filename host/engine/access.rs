//! Makes a vector's memory fit for use from outside the queue, and keeps host mirrors in step.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Backend, Engine};
use crate::memory::{Buffer, Mirror, Operand};
use crate::queue::Demand;
use crate::{Access, Error, Location, MemoryKind, Queueing, Result};

type Ranges = SmallVec<[Range<u64>; 4]>;

/// The buffers of a call that are also used behind the queue's back: nothing may stay queued on them.
#[derive(Default)]
pub(crate) struct Lent<'a> {
    bytes: Ranges,
    on_host: SmallVec<[&'a Buffer; 2]>,
}

impl<'a> Lent<'a> {
    /// Looks at one operand, before the call has used any.
    #[inline(always)]
    pub(crate) fn note(&mut self, operand: Operand<'a>) {
        if operand.buffer.short_in != 0 || operand.buffer.is_shared() {
            self.note_unusual(operand);
        }
    }

    /// Has the call store `operand`, though the queue could have put that off.
    pub(super) fn include(&mut self, operand: Operand) {
        self.bytes.push(operand.bytes());
    }

    fn note_unusual(&mut self, operand: Operand<'a>) {
        let buffer = operand.buffer;
        if buffer.short_in != 0 {
            return self.bytes.push(operand.bytes());
        }
        let mut sharing = buffer.sharing();
        if sharing.loans.is_empty() || operand.len == 0 {
            return;
        }
        self.bytes.push(buffer.region.bytes());
        if sharing.is_lent_to(Location::Host) && buffer.context.is_gpu() {
            self.on_host.push(buffer);
        }
        if sharing.loans.contains(&(Location::Host, true))
            && let Some(mirror) = &mut sharing.mirror
        {
            mirror.mark_written(buffer.region.bytes());
        }
    }
}

impl Engine {
    /// Launches the call's reductions, and the work that may not stay queued.
    #[inline(always)]
    pub(crate) fn launch_what_is_due(&mut self, lent: &Lent) -> Result<()> {
        match self.queueing {
            Queueing::Off => self.settle(Demand::EVERYTHING),
            _ if lent.bytes.is_empty() && self.queue.requests() == 0 => Ok(()),
            _ => self.settle(Demand { current: &lent.bytes, changing: &lent.bytes }),
        }
    }

    /// Brings the call's results to the host pointers that are out.
    #[inline(always)]
    pub(crate) fn update_lent_hosts(&mut self, lent: &Lent) -> Result<()> {
        if lent.on_host.is_empty() {
            return Ok(());
        }
        for buffer in lent.on_host.iter().filter(|buffer| buffer.is_remote()) {
            self.start_download(buffer.whole(), Access::Read)?;
        }
        self.wait()
    }

    /// Gets the operands ready for work that is about to join the stream.
    pub(crate) fn prepare_device<'a>(
        &mut self,
        uses: &[(Operand<'a>, Access)],
    ) -> Result<Lent<'a>> {
        let mut lent = Lent::default();
        uses.iter().for_each(|&(operand, _)| lent.note(operand));
        self.release_from_queue(uses)?;
        if let Backend::Gpu(gpu) = &mut self.backend
            && uses.iter().any(|(_, access)| access.writes())
        {
            gpu.swept_backwards = false;
        }
        uses.iter().try_for_each(|&(operand, access)| self.update_device(operand, access))?;
        Ok(lent)
    }

    /// Gets the operand ready for the host, and returns its address there.
    pub(crate) fn prepare_host(&mut self, operand: Operand, access: Access) -> Result<u64> {
        let buffer = operand.buffer;
        if operand.len == 0 {
            return Ok(if buffer.is_remote() {
                super::lifetime::NO_MEMORY
            } else {
                operand.address
            });
        }
        if !buffer.is_remote() {
            self.release_from_queue(&[(operand, access)])?;
            return self.wait().map(|()| operand.address);
        }
        self.start_download(operand, access)?;
        let mut sharing = buffer.sharing();
        let mirror = sharing.mirror.as_mut().expect("made by start_download");
        if mirror.in_flight {
            self.wait()?;
            mirror.in_flight = false;
        }
        if access.writes() {
            mirror.mark_written(operand.bytes());
        }
        Ok(buffer.mirrored(mirror, operand.address))
    }

    /// Starts moving the operand towards `to`, and does not wait.
    pub(crate) fn prefetch(&mut self, operand: Operand, to: Location) -> Result<()> {
        if operand.len == 0 {
            return Ok(());
        }
        if operand.buffer.is_remote() && to == Location::Host {
            return self.start_download(operand, Access::Read);
        }
        let lent = self.prepare_device(&[(operand, Access::Read)])?;
        if let (Some(stream), MemoryKind::Managed) = (self.stream(), operand.buffer.kind) {
            stream.prefetch(operand.address, operand.extent().bytes(), to)?;
        }
        self.update_lent_hosts(&lent)
    }

    /// Lends out a pointer to the whole buffer, until [`Self::end_loan`].
    pub(crate) fn lend(
        &mut self,
        buffer: &Buffer,
        location: Location,
        access: Access,
    ) -> Result<u64> {
        let other = if location == Location::Host { Location::Device } else { Location::Host };
        if buffer.is_split_and_lent_to(other) {
            return Err(Error::PointerConflict);
        }
        let address = match location {
            Location::Host => self.prepare_host(buffer.whole(), access)?,
            Location::Device => {
                self.prepare_device(&[(buffer.whole(), access)]).map(|_| buffer.region.address)?
            }
        };
        buffer.sharing().loans.push((location, access.writes()));
        Ok(address)
    }

    /// Ends the latest loan.
    pub(crate) fn end_loan(&mut self, buffer: &Buffer) {
        let mut sharing = buffer.sharing();
        match (sharing.loans.pop(), &mut sharing.mirror) {
            (Some((Location::Host, true)), Some(mirror)) => {
                mirror.mark_written(buffer.region.bytes())
            }
            (Some((Location::Device, true)), Some(mirror)) => {
                mirror.current.clone_from(&mirror.ahead)
            }
            _ => {}
        }
        if sharing.loans.is_empty() && sharing.mirror.is_none() {
            buffer.mark_unshared();
        }
    }

    /// Starts a copy on the stream.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of other writes, until the stream has made it.
    pub(crate) unsafe fn transfer(&mut self, to: u64, from: u64, bytes: usize) -> Result<()> {
        self.tally.transferred(bytes);
        // SAFETY: the caller's duty.
        unsafe { self.stream().ok_or(Error::NeedsGpu)?.copy(to, from, bytes) }
    }

    /// Uploads what only the mirror has, if the device will read it, and outdates what it will write.
    #[inline(always)]
    pub(super) fn update_device(&mut self, operand: Operand, access: Access) -> Result<()> {
        if operand.buffer.is_shared() && operand.len > 0 {
            self.leave_mirror(operand, access)
        } else {
            Ok(())
        }
    }

    fn leave_mirror(&mut self, operand: Operand, access: Access) -> Result<()> {
        let Some(mirror) = &mut operand.buffer.sharing().mirror else { return Ok(()) };
        let bytes = operand.bytes();
        for ahead in mirror.ahead.overlapping(&bytes).filter(|_| access.reads()) {
            let (start, end) = (ahead.start.max(bytes.start), ahead.end.min(bytes.end));
            mirror.in_flight = true;
            // SAFETY: the range is inside the buffer, the host waits while the mirror is in flight,
            // and freeing is ordered with the stream.
            unsafe {
                self.transfer(
                    start,
                    operand.buffer.mirrored(mirror, start),
                    (end - start) as usize,
                )?
            };
        }
        mirror.ahead.remove(bytes.clone());
        if access.writes() {
            mirror.current.remove(bytes);
        }
        Ok(())
    }

    /// Makes the mirror if there is none, and starts filling the gaps that the host will read.
    fn start_download(&mut self, operand: Operand, access: Access) -> Result<()> {
        let (buffer, bytes) = (operand.buffer, operand.bytes());
        let mut sharing = buffer.sharing();
        let changes_unseen = sharing.loans.contains(&(Location::Device, true));
        let mirror = match &mut sharing.mirror {
            Some(mirror) if changes_unseen => {
                mirror.current.clone_from(&mirror.ahead);
                mirror
            }
            Some(mirror) => mirror,
            none => {
                let block = self.pool.take(MemoryKind::Pinned, buffer.region.extent.bytes())?;
                none.insert(Mirror::new(block.address, Some(block)))
            }
        };
        self.release_from_queue(&[(operand, access)])?;
        if access.reads() {
            for gap in mirror.current.gaps(&bytes) {
                mirror.in_flight = true;
                // SAFETY: as in `leave_mirror`; and no guard borrows a range that is not current.
                unsafe {
                    self.transfer(
                        buffer.mirrored(mirror, gap.start),
                        gap.start,
                        (gap.end - gap.start) as usize,
                    )?
                };
            }
            mirror.current.insert(bytes);
        }
        Ok(())
    }

    /// Launches the queued stores that the uses will see, and the queued reads that they would spoil.
    fn release_from_queue(&mut self, uses: &[(Operand, Access)]) -> Result<()> {
        if self.queue.is_idle() {
            return Ok(());
        }
        let (mut current, mut changing) = (Ranges::new(), Ranges::new());
        for &(operand, access) in uses.iter().filter(|(operand, _)| operand.len > 0) {
            let is_read = |&(other, access): &(Operand, Access)| {
                access.reads() && other.region().overlaps(&operand.bytes())
            };
            if !uses.iter().any(is_read) {
                self.queue.discard(&operand.bytes());
            }
            current.push(operand.bytes());
            if access.writes() {
                changing.push(operand.bytes());
            }
        }
        self.settle(Demand { current: &current, changing: &changing })
    }
}
