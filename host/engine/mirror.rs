//! Keeps device memory and its host mirror in step.

use super::Engine;
use crate::storage::{Mirror, Operand};
use crate::{Access, Error, Location, MemoryKind, Result};

impl Engine {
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
    pub(super) fn start_download(&mut self, operand: Operand, access: Access) -> Result<()> {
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
}
