//! Which memory a vector frees when it is destroyed.
//!
//! A vector frees the memory that it was born with, wherever `N_VSetArrayPointer` has aimed it
//! since. But a program that writes `NV_OWN_DATA_S` or `NV_DATA_S` knows the serial vector's rule,
//! and gets it from then on: the vector frees the array that it points to, if the flag is set.

use super::Real;
use super::memory::{Claim, Memory};

#[derive(Default)]
pub(super) struct Ownership {
    claims: Vec<Claim>,
    /// `NV_OWN_DATA_S`
    pub owns_data: bool,
    pub has_serial_rule: bool,
    /// The address that the setter has replaced by NULL, as a program does to keep that array.
    taken_away: Option<usize>,
}

impl Ownership {
    pub fn add(&mut self, claim: Claim) {
        self.claims.push(claim);
    }

    /// Brings the claims into line with the rule, for a vector that points to `data`.
    pub fn settle(&mut self, data: *mut Real) {
        if !self.has_serial_rule {
            return;
        }
        let owned = Some(data).filter(|data| self.owns_data && !data.is_null());
        let is_owned = |claim: &Claim| Some(claim.memory().start()) == owned;
        self.claims.extract_if(.., |claim| !is_owned(claim)).for_each(Claim::give_up);
        if let Some(data) = owned.filter(|_| !self.claims.iter().any(is_owned)) {
            self.add(Memory::at(data).map_or_else(|| Claim::take_over(data), Claim::new));
        }
    }

    /// Takes note that the setter has aimed the vector from one array to another.
    pub fn note_setter(&mut self, from: *mut Real, to: *mut Real) {
        let taken = self.taken_away.or(Some(from.addr()));
        self.taken_away = taken.filter(|_| to.is_null());
    }

    /// Leaves the program an array of the vector's own that it has taken away.
    pub fn end(&mut self) {
        let is_taken = |memory: &Memory| {
            Some(memory.start().addr()) == self.taken_away && memory.is_from_malloc()
        };
        self.claims.extract_if(.., |claim| is_taken(claim.memory())).for_each(Claim::give_up);
    }

    /// Whether the program has taken over `data`, which it will not be able to free.
    pub fn leaves_unfreeable(&self, data: *mut Real) -> bool {
        self.has_serial_rule && Memory::at(data).is_some_and(|memory| memory.is_orphan())
    }
}
