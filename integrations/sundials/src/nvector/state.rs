//! What one `N_Vector` is: its family, and the memory that it points to at present.

use std::ptr::null_mut;
use std::sync::Arc;

use warpvec::{Error, Location, MemoryKind, NVector};

use super::Real;
use super::contexts::SharedContext;
use super::failure::{Fault, Health, Result};
use super::storage::Storage;

/// What clones inherit.
#[derive(Clone)]
pub(super) struct Family {
    pub context: Arc<SharedContext>,
    pub kind: MemoryKind,
    pub health: Arc<Health>,
    pub index_bytes: usize,
    /// NVECTOR_CUDA's rule: the program itself brings the host's view into step.
    pub explicit_copies: bool,
}

pub(super) struct State {
    pub len: usize,
    pub family: Family,
    current: Option<Storage>,
    /// The vector's own memory while it is aimed elsewhere; KINSOL later aims it back.
    parked: Option<Storage>,
    /// The separate array of explicit copies: NULL, the caller's, or `own_host_array`.
    host_array: *mut Real,
    own_host_array: Vec<Real>,
}

impl Family {
    pub fn new(
        context: Arc<SharedContext>,
        kind: MemoryKind,
        index_bytes: usize,
        quiet: bool,
    ) -> Self {
        let health = Arc::new(Health::new(quiet));
        Self { context, kind, health, index_bytes, explicit_copies: false }
    }

    fn has_host_array(&self) -> bool {
        self.explicit_copies && self.kind == MemoryKind::Device
    }

    /// With explicit copies, operations do not wait for the host's sake.
    fn side_to_serve(&self, asked: Location) -> Location {
        if self.explicit_copies { Location::Device } else { asked }
    }
}

impl State {
    pub fn empty(family: Family, len: usize) -> Self {
        Self {
            len,
            family,
            current: None,
            parked: None,
            host_array: null_mut(),
            own_host_array: Vec::new(),
        }
    }

    pub fn zeros(family: Family, len: usize) -> Result<Self> {
        Ok(Self::owning(NVector::zeros_in(&family.context, len, family.kind)?, family))
    }

    pub fn adopt(vector: NVector<Real>, index_bytes: usize) -> Self {
        let context = Arc::new(SharedContext::new(vector.context().clone(), None));
        let family = Family::new(context, vector.memory_kind(), index_bytes, true);
        Self::owning(vector, family)
    }

    fn owning(vector: NVector<Real>, family: Family) -> Self {
        let empty = Self::empty(family, vector.len());
        Self { current: Some(Storage::owning(vector)), ..empty }
    }

    #[inline]
    pub fn storage(&self) -> Result<&Storage> {
        self.current.as_ref().ok_or(Fault::NoMemory)
    }

    #[inline]
    pub fn storage_mut(&mut self) -> Result<&mut Storage> {
        self.current.as_mut().ok_or(Fault::NoMemory)
    }

    /// The standard getters. A vector with no memory gives NULL.
    pub fn pointer(&mut self, asked: Location) -> Result<*mut Real> {
        if asked == Location::Host && self.family.has_host_array() {
            return self.host_array();
        }
        let Some(storage) = &mut self.current else { return Ok(null_mut()) };
        let side = self.family.side_to_serve(asked);
        let data = storage.expose(side, !self.family.explicit_copies)?;
        if side != asked {
            // The program cannot have waited for work that was still queued.
            storage.wait()?;
        }
        Ok(data)
    }

    /// What the host getter has given, or would give at no cost.
    pub fn known_host_pointer(&self) -> *mut Real {
        match &self.current {
            _ if self.family.has_host_array() => self.host_array,
            Some(storage) => storage.exposed(self.family.side_to_serve(Location::Host)),
            None => null_mut(),
        }
    }

    /// The standard setters. NULL leaves the vector with no memory, unless it has no elements.
    ///
    /// # Safety
    /// `data` must hold the vector's elements for as long as the vector points to it.
    pub unsafe fn set_pointer(&mut self, data: *mut Real, given: Location) -> Result<()> {
        if given == Location::Host && self.family.has_host_array() {
            self.host_array = data;
            return Ok(());
        }
        self.current.as_ref().map_or(Ok(()), Storage::check_released)?;
        let is_own = |storage: &mut Storage| !storage.is_callers() && storage.is_at(data);
        let next = match self.current.take_if(is_own).or_else(|| self.parked.take_if(is_own)) {
            None if !data.is_null() || self.len == 0 => {
                let side = self.family.side_to_serve(given);
                // SAFETY: the caller's duty.
                Some(unsafe { Storage::over(&self.family.context, data, self.len, side) }?)
            }
            own => own,
        };
        if let Some(own) =
            std::mem::replace(&mut self.current, next).filter(|old| !old.is_callers())
        {
            self.parked = Some(own);
        }
        Ok(())
    }

    pub fn use_explicit_copies(&mut self) -> Result<()> {
        let callers = self.current.as_ref().filter(|storage| storage.is_callers());
        let data = callers.map_or(null_mut(), |storage| storage.exposed(Location::Host));
        callers.map_or(Ok(()), Storage::check_released)?;
        self.family.explicit_copies = true;
        if data.is_null() || self.family.has_host_array() {
            return Ok(());
        }
        // SAFETY: it is the memory that the vector has already.
        unsafe { self.set_pointer(data, Location::Device) }
    }

    /// The array that explicit copies go to and from, if it is separate from the vector's memory.
    pub fn separate_host_array(&mut self) -> Result<Option<*mut Real>> {
        self.family.has_host_array().then(|| self.host_array()).transpose()
    }

    pub fn move_to(&mut self, context: Arc<SharedContext>) -> Result<()> {
        if !Arc::ptr_eq(&context, &self.family.context) {
            self.current
                .iter_mut()
                .chain(&mut self.parked)
                .try_for_each(|storage| storage.move_to(&context))?;
            self.family.context = context;
        }
        Ok(())
    }

    fn host_array(&mut self) -> Result<*mut Real> {
        if self.host_array.is_null() && self.current.is_some() {
            let (array, bytes) = (&mut self.own_host_array, self.len * size_of::<Real>());
            array
                .try_reserve_exact(self.len - array.len())
                .map_err(|_| Error::OutOfMemory { bytes })?;
            array.resize(self.len, 0.0);
            self.host_array = array.as_mut_ptr();
        }
        Ok(self.host_array)
    }
}
