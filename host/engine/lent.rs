//! Keeps the promise that a vector whose pointer is out is never deferred.

use std::ops::Range;

use smallvec::SmallVec;

use super::Engine;
use crate::queue::Demand;
use crate::storage::{Buffer, Operand};
use crate::{Access, Location, Queueing, Result};

pub(super) type Ranges = SmallVec<[Range<u64>; 4]>;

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
}
