//! Which memory a vector frees when it is destroyed.
//!
//! The rule is the serial vector's: it frees the host array that it points to, if `NV_OWN_DATA_S` is
//! set. An array that it has been aimed away from is the program's. The setters that only
//! NVECTOR_CUDA has hand nothing over.

use super::Real;
use super::memory::{Claim, Memory};

#[derive(Default)]
pub(super) struct Ownership {
    claims: Vec<Claim>,
    /// `NV_OWN_DATA_S`
    pub owns_data: bool,
}

impl Ownership {
    /// Takes memory that the vector has allocated.
    pub fn add(&mut self, claim: Claim) {
        if self.owns_data { self.claims.push(claim) } else { claim.give_up() }
    }

    /// Takes the separate host array of explicit copies, which no flag can disown.
    pub fn keep(&mut self, claim: Claim) {
        self.claims.push(claim);
    }

    /// Brings the claims into line with the rule, for a vector that now points to `data`.
    pub fn settle(&mut self, data: *mut Real) {
        let owned = Some(data).filter(|data| self.owns_data && !data.is_null());
        let is_owned = |claim: &Claim| Some(claim.memory().start()) == owned;
        self.claims.extract_if(.., |claim| !is_owned(claim)).for_each(Claim::give_up);
        if let Some(data) = owned.filter(|_| !self.claims.iter().any(is_owned)) {
            self.keep(Memory::at(data).map_or_else(|| Claim::take_over(data), Claim::new));
        }
    }
}
