//! Makes a vector's memory fit for use from outside the queue.

use super::lent::{Lent, Ranges};
use super::{Backend, Engine};
use crate::queue::Demand;
use crate::storage::{Buffer, Operand};
use crate::{Access, Error, Location, MemoryKind, Result};

impl Engine {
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
        token: u64,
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
        buffer.sharing().tokens.push(token);
        Ok(address)
    }

    /// Ends the latest loan with this token.
    pub(crate) fn end_loan(&mut self, buffer: &Buffer, token: u64) {
        let mut sharing = buffer.sharing();
        let Some(index) = sharing.tokens.iter().rposition(|&known| known == token) else { return };
        sharing.tokens.remove(index);
        match (Some(sharing.loans.remove(index)), &mut sharing.mirror) {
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

    /// Launches the queued stores that the uses will see, and the queued reads that they would spoil.
    pub(super) fn release_from_queue(&mut self, uses: &[(Operand, Access)]) -> Result<()> {
        let nonempty = uses.iter().filter(|(operand, _)| operand.len > 0);
        // Answers and habits outlive the queued work, so an idle queue does not excuse this.
        for (operand, _) in nonempty.clone().filter(|(_, access)| access.writes()) {
            self.lookahead.give_up(&operand.bytes());
        }
        if self.queue.is_idle() {
            return Ok(());
        }
        let (mut current, mut changing) = (Ranges::new(), Ranges::new());
        for &(operand, access) in nonempty {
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
