//! The pointers that a vector gives and is given.

use std::ptr::null_mut;

use warpvec::{Access, Context, Location};

use super::State;
use crate::nvector::Real;
use crate::nvector::failure::{Fault, Result};
use crate::nvector::memory::{Claim, Memory};
use crate::nvector::storage::Storage;

impl State {
    /// Tells the family that the program wants the data on `side`, and follows it.
    pub(super) fn note_use(&mut self, side: Location, for_good: bool) -> Result<()> {
        let (placement, is_movable) = (&self.traits.family.placement, self.traits.is_movable);
        if !(is_movable || self.traits.context.is_gpu()) {
            return Ok(());
        }
        match side {
            Location::Device => placement.note_device_use(is_movable)?,
            // A vector that has no memory is about to be given an array of the program's.
            Location::Host if self.is_clone || self.storage.is_none() => {
                placement.note_host_visit(for_good)
            }
            Location::Host => {}
        }
        match side {
            Location::Device if is_movable => self.move_to(placement.context()),
            _ => self.follow_family(),
        }
    }

    /// The standard getters. A vector with no memory gives NULL.
    pub fn pointer(&mut self, asked: Location) -> Result<*mut Real> {
        if asked == Location::Host && self.traits.has_host_array() {
            return self.host_array();
        }
        self.note_use(asked, true)?;
        let was_out = !self.expose(asked)?;
        // The host may touch the data at once, and it cannot know what the GPU is doing to it.
        if let Some(storage) = &self.storage
            && was_out
            && !self.traits.explicit_copies
            && storage.is_lent_to(Location::Device)
            && self.traits.family.placement.host_may_use(asked)
        {
            storage.wait()?;
        }
        Ok(self.start())
    }

    /// Puts a pointer out for good. Returns whether that is new, in which case it has waited.
    pub fn expose(&mut self, asked: Location) -> Result<bool> {
        let side = self.traits.side_to_serve(asked);
        let Some(storage) = self.storage.as_mut().filter(|storage| !storage.is_out(side)) else {
            return Ok(false);
        };
        // NVECTOR_CUDA's getters work whatever has become of the stream.
        let for_both_sides = !self.traits.explicit_copies;
        if let Some(claim) = Context::without_streams(|| storage.expose(side, for_both_sides))? {
            self.ownership.add(claim);
        }
        if std::mem::take(&mut self.is_untouched) {
            self.drop_former_views();
        }
        Ok(true)
    }

    /// What the host getter has given, or would give at no cost.
    pub(super) fn host_pointer(&self) -> *mut Real {
        match &self.storage {
            _ if self.traits.has_host_array() => self.host_array.0,
            Some(storage) if storage.is_out(self.traits.side_to_serve(Location::Host)) => {
                storage.start()
            }
            _ => null_mut(),
        }
    }

    pub fn acquire(&mut self, asked: Location, access: Access) -> Result<*mut Real> {
        self.note_use(asked, false)?;
        self.is_untouched = false;
        let side = if self.traits.context.is_gpu() { asked } else { Location::Host };
        if self.traits.context.is_capturing()? {
            if side == Location::Host {
                return Err(Fault::CAPTURING);
            }
            // The graph keeps the pointer.
            self.expose(side)?;
        }
        self.storage.as_mut().ok_or(Fault::NoMemory)?.acquire(side, access)
    }

    pub fn release(&mut self) -> Result<()> {
        self.storage.as_mut().ok_or(Fault::NoMemory)?.release()
    }

    /// The standard setters. NULL leaves the vector with no memory, unless it has no elements.
    ///
    /// # Safety
    /// `data` must hold the vector's elements for as long as the vector points to it.
    pub unsafe fn set_pointer(&mut self, data: *mut Real, given: Location) -> Result<()> {
        if given == Location::Host && self.traits.has_host_array() {
            self.host_array = (data, Memory::at(data));
            return Ok(());
        }
        self.check_released()?;
        // Kept until the end, since it may be all that keeps `data` alive.
        let former = self.storage.take();
        self.is_untouched = false;
        self.note_use(given, true)?;
        if !data.is_null() || self.len == 0 {
            let side = self.traits.side_to_serve(given);
            // SAFETY: the caller's duty.
            let storage = unsafe { Storage::over(&self.traits.context, data, self.len, side) };
            match storage {
                Ok(storage) => self.storage = Some(storage),
                Err(fault) => {
                    self.storage = former;
                    return Err(fault);
                }
            }
        }
        if given == Location::Host && !self.traits.explicit_copies {
            self.ownership.settle(data);
        }
        Context::without_streams(|| drop(former));
        Ok(())
    }

    pub fn use_explicit_copies(&mut self) -> Result<()> {
        self.check_released()?;
        self.settle_on_gpu()?;
        let is_window = self.storage.as_ref().is_some_and(Storage::is_window);
        let array = if is_window { self.host_pointer() } else { null_mut() };
        self.traits.explicit_copies = true;
        self.traits.context.set_reductions_wait(true);
        if array.is_null() || self.traits.has_host_array() {
            return Ok(());
        }
        // SAFETY: it is the memory that the vector has already.
        unsafe { self.set_pointer(array, Location::Device) }
    }

    /// The array that explicit copies go to and from, if it is separate from the vector's memory.
    pub fn separate_host_array(&mut self) -> Result<Option<*mut Real>> {
        self.traits.has_host_array().then(|| self.host_array()).transpose()
    }

    fn host_array(&mut self) -> Result<*mut Real> {
        if self.host_array.0.is_null() && self.storage.is_some() {
            let context = &self.traits.context;
            let claim = match self.traits.helper.as_ref().filter(|_| self.len > 0) {
                Some(helper) => {
                    let block = helper.allocate(None, self.bytes(), context.raw_stream())?;
                    Claim::of_helper(block, self.len, context)
                }
                None => Claim::on_heap(self.len)?,
            };
            self.host_array = (claim.memory().start(), Some(claim.memory().clone()));
            // SAFETY: the array is new, and that long.
            unsafe { self.host_array.0.write_bytes(0, self.len) };
            self.ownership.keep(claim);
        }
        Ok(self.host_array.0)
    }
}
