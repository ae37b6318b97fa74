//! The pointers that are out.

use smallvec::SmallVec;

use crate::Location;
use crate::schedule::{BufferId, Region};

/// Names a loan, so that loans can end in any order. Loans that share one end newest first.
pub(crate) type Token = u64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Loan {
    pub token: Token,
    pub side: Location,
    pub may_write: bool,
}

#[derive(Debug, Default)]
pub(super) struct Loans(SmallVec<[Loan; 2]>);

impl Loans {
    /// The token of the loan to a caller who owns the memory. Nobody is given it.
    pub const FOR_GOOD: Token = Token::MAX;

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_lent_to(&self, side: Location) -> bool {
        self.0.iter().any(|loan| loan.side == side)
    }

    pub fn may_be_written_from(&self, side: Location) -> bool {
        self.0.iter().any(|loan| loan.side == side && loan.may_write)
    }

    pub fn begin(&mut self, loan: Loan) {
        self.0.push(loan);
    }

    pub fn end(&mut self, token: Token) -> Option<Loan> {
        self.0.iter().rposition(|loan| loan.token == token).map(|index| self.0.remove(index))
    }
}

/// The memory of a call that is also used behind the queue's back.
#[derive(Debug, Default)]
pub(crate) struct Lent {
    /// Nothing may stay queued on these.
    pub regions: Vec<Region>,
    /// The GPU buffers whose results the host must see when the call returns.
    pub on_host: Vec<BufferId>,
    /// Whether any operand has a mirror.
    pub has_mirrors: bool,
    /// The outputs whose mirrors are outdated once the call has succeeded.
    pub mirrored_outputs: Vec<Region>,
    /// The operands that have a pointer out, with their addresses.
    pub(super) exposed: Vec<(u64, Region)>,
    /// Those that are the same memory as an earlier one, and that one.
    twins: Vec<(Region, Region)>,
}

impl Lent {
    #[inline]
    pub(super) fn clear(&mut self) {
        let Self { regions, on_host, has_mirrors, mirrored_outputs, exposed, twins } = self;
        *has_mirrors = false;
        regions.clear();
        on_host.clear();
        mirrored_outputs.clear();
        exposed.clear();
        twins.clear();
    }

    pub(super) fn find_twins(&mut self) {
        self.exposed.sort_unstable_by_key(|&(address, region)| (address, region.len()));
        for same in self.exposed.chunk_by(|a, b| a.0 == b.0 && a.1.extent == b.1.extent) {
            let others = same.iter().filter(|other| other.1 != same[0].1);
            self.twins.extend(others.map(|other| (other.1, same[0].1)));
        }
    }

    /// The one name by which the queue knows an operand. Two vectors can wrap the same memory.
    #[inline]
    pub fn canonical(&self, region: Region) -> Region {
        self.twins.iter().find(|twins| twins.0 == region).map_or(region, |twins| twins.1)
    }
}
