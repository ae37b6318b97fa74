//! The host's copy of a buffer in device memory.

use std::ops::Range;

use rangemap::RangeSet;

use super::Block;
use crate::{Access, Result};

/// Ranges of elements are tracked, so that disjoint views can be on different sides at once.
#[derive(Debug)]
pub(super) struct Mirror {
    pub address: u64,
    /// `None` if the mirror is the caller's memory.
    pub block: Option<Block>,
    /// Whether the stream may still be using it.
    pub in_flight: bool,
    /// Where the mirror has the vector's contents.
    current: RangeSet<usize>,
    /// Where only the mirror has them.
    ahead: RangeSet<usize>,
}

impl Mirror {
    pub fn new(address: u64, block: Option<Block>) -> Box<Self> {
        // A block from the pool may be in a copy that its last owner started.
        let in_flight = block.is_some();
        Box::new(Self {
            address,
            block,
            in_flight,
            current: RangeSet::new(),
            ahead: RangeSet::new(),
        })
    }

    pub fn is_current(&self, range: Range<usize>) -> bool {
        self.current.gaps(&range).next().is_none()
    }

    pub fn see_written_on_host(&mut self, range: Range<usize>) {
        self.current.insert(range.clone());
        self.ahead.insert(range);
    }

    /// Takes note that the device may have written anything that it had.
    pub fn see_written_on_device(&mut self) {
        self.current.clone_from(&self.ahead);
    }

    /// Has `upload` copy what only the mirror has, if the device will read it, and outdates what it
    /// will write.
    pub fn hand_to_device(
        &mut self,
        range: Range<usize>,
        access: Access,
        upload: impl Fn(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        for ahead in self.ahead.overlapping(&range).filter(|_| access.reads()) {
            self.in_flight = true;
            upload(ahead.start.max(range.start)..ahead.end.min(range.end))?;
        }
        self.ahead.remove(range.clone());
        if access.writes() {
            self.current.remove(range);
        }
        Ok(())
    }

    /// Has `download` fill the gaps in `range`.
    pub fn fill(
        &mut self,
        range: Range<usize>,
        download: impl Fn(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        for gap in self.current.gaps(&range) {
            self.in_flight = true;
            download(gap)?;
        }
        self.current.insert(range);
        Ok(())
    }
}
