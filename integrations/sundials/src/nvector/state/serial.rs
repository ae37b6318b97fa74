//! What a vector shows in the serial vector's content, and what it does when that is written.

use std::ffi::c_int;

use warpvec::Location;

use super::State;
use crate::nvector::failure::{Fault, Result};
use crate::nvector::header::Fields;

impl State {
    pub fn fields(&self) -> Fields {
        Fields {
            len: self.len as i64,
            owns_data: self.ownership.owns_data,
            data: self.host_pointer(),
            threads: self.traits.threads,
        }
    }

    pub fn honour(&mut self, was: Fields, now: Fields) -> Result<()> {
        if self.traits.explicit_copies {
            return Err(Fault::Misuse(
                "a vector with explicit copies has no serial content to set",
            ));
        }
        self.len = now.len.try_into().map_err(|_| Fault::Misuse("NV_LENGTH_S is negative"))?;
        self.ownership.owns_data = now.owns_data;
        if (now.owns_data, now.data) != (was.owns_data, was.data) {
            // First, since the program may have freed the array that was there.
            self.ownership.settle(now.data);
        }
        if now.data != was.data {
            // SAFETY: the program vouches for the array, as it does to the serial vector.
            unsafe { self.set_pointer(now.data, Location::Host) }
                .inspect_err(|_| self.storage = None)?;
        } else if now.len != was.len {
            // Private memory may be all there is until `NV_DATA_S` is assigned too.
            if self.storage.as_ref().is_some_and(|storage| self.len < storage.view().len()) {
                self.expose(Location::Host)?;
            }
            self.storage.iter_mut().try_for_each(|storage| storage.set_len(self.len))?;
        }
        if now.threads != was.threads {
            self.set_threads(now.threads)?;
        }
        Ok(())
    }

    pub fn set_threads(&mut self, threads: c_int) -> Result<()> {
        let count = threads.try_into().map_err(|_| Fault::Misuse("a count is negative"))?;
        self.contexts().iter().try_for_each(|context| context.set_threads(count))?;
        self.traits.threads = threads;
        Ok(())
    }
}
