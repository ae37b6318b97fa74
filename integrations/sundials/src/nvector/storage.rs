//! One vector's memory, and the pointers to it that C holds.

use std::ptr::null_mut;

use warpvec::{Access, Context, Error, Location, MemoryKind, NVector, NVectorRef};

use super::Real;
use super::failure::{Fault, Result};

const SIDES: [Location; 2] = [Location::Host, Location::Device];

pub(super) struct Storage {
    vector: NVector<Real>,
    /// For each of `SIDES`, the pointer that is out for good, or NULL.
    exposed: [*mut Real; 2],
    /// The acquires that await their release, oldest first.
    acquired: Vec<Location>,
    owner: Owner,
}

enum Owner {
    Itself,
    Caller,
    /// The memory stayed where it was when the vector moved to another stream.
    Former(NVector<Real>),
}

impl Storage {
    pub fn owning(vector: NVector<Real>) -> Self {
        Self { vector, exposed: [null_mut(); 2], acquired: Vec::new(), owner: Owner::Itself }
    }

    /// # Safety
    /// As for [`NVector::from_raw_parts`].
    pub unsafe fn over(
        context: &Context,
        data: *mut Real,
        len: usize,
        side: Location,
    ) -> Result<Self> {
        // SAFETY: the caller's duty.
        let mut storage =
            Self::owning(unsafe { NVector::from_raw_parts(context, data, len, side) }?);
        storage.owner = Owner::Caller;
        storage.exposed[storage.index(side)] = data;
        Ok(storage)
    }

    #[inline]
    pub fn vector(&self) -> &NVector<Real> {
        &self.vector
    }

    pub fn is_callers(&self) -> bool {
        matches!(self.owner, Owner::Caller)
    }

    pub fn exposed(&self, side: Location) -> *mut Real {
        self.exposed[self.index(side)]
    }

    pub fn is_at(&self, data: *mut Real) -> bool {
        !data.is_null() && self.exposed.contains(&data)
    }

    #[inline]
    pub fn acquire(&mut self, side: Location, access: Access) -> Result<*mut Real> {
        // SAFETY: the header puts the same duties on the C caller.
        let data = unsafe { self.vector.acquire(side, access) }?;
        self.acquired.push(side);
        Ok(data)
    }

    #[inline]
    pub fn release(&mut self) -> Result<()> {
        let side = self.acquired.pop().ok_or(Fault::Misuse("there is no acquire to end"))?;
        // SAFETY: the latest loan is that acquire's, since `expose` puts its own beneath them.
        unsafe { self.vector.release() };
        // The host may touch the data as soon as this returns, as difference quotients do.
        if side == Location::Device && self.is_gpu() && self.is_lent_to(Location::Host) {
            self.wait()?;
        }
        Ok(())
    }

    /// Lends out a pointer for good. With `for_both_sides`, device memory that nobody points to yet
    /// is first traded for managed memory, where a host and a device pointer both stay current.
    pub fn expose(&mut self, side: Location, for_both_sides: bool) -> Result<*mut Real> {
        if self.exposed(side).is_null() {
            let is_split = self.is_gpu() && self.vector.memory_kind() == MemoryKind::Device;
            if for_both_sides && is_split && !self.is_lent() && !self.is_callers() {
                match self.vector.try_clone_in(MemoryKind::Managed) {
                    // One side can still be served in place.
                    Err(Error::OutOfMemory { .. }) => {}
                    managed => self.vector = managed?,
                }
            }
            self.exposed[self.index(side)] = self.lend_beneath_acquires(side)?;
            // A program that synchronized the device cannot have waited for work that was still
            // queued, and may give the pointer to another stream or to MPI.
            if side == Location::Device && self.is_gpu() {
                self.vector.context().synchronize()?;
            }
        } else if side == Location::Host && self.is_gpu() && self.is_lent_to(Location::Device) {
            self.wait()?;
        }
        Ok(self.exposed(side))
    }

    /// Waits for the stream, and so for the caller's kernels, but launches nothing.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the pointer is not used.
        unsafe {
            self.vector.acquire(Location::Host, Access::Read).map(|_| self.vector.release())?
        };
        Ok(())
    }

    pub fn check_released(&self) -> Result<()> {
        if self.acquired.is_empty() {
            Ok(())
        } else {
            Err(Fault::Misuse("the vector is still acquired"))
        }
    }

    /// Moves to another stream of the device. Memory that C points to stays where it is.
    pub fn move_to(&mut self, context: &Context) -> Result<()> {
        self.check_released()?;
        let mut sides = SIDES.into_iter().filter(|&side| !self.exposed(side).is_null());
        let Some(first) = sides.next() else {
            let mut moved =
                NVector::zeros_in(context, self.vector.len(), self.vector.memory_kind())?;
            copy_across(&mut moved, &self.vector)?;
            self.vector = moved;
            return Ok(());
        };
        self.vector.context().synchronize()?;
        // SAFETY: the memory is idle, and its owner stays: it is the caller, or is kept below.
        let moved = unsafe {
            let moved =
                NVector::from_raw_parts(context, self.exposed(first), self.vector.len(), first)?;
            sides.try_for_each(|side| moved.acquire(side, Access::ReadWrite).map(drop))?;
            moved
        };
        let former = std::mem::replace(&mut self.vector, moved);
        if let Owner::Itself = self.owner {
            self.owner = Owner::Former(former);
        }
        Ok(())
    }

    /// Loans end in reverse order, and this one must outlast those that are out.
    fn lend_beneath_acquires(&mut self, side: Location) -> Result<*mut Real> {
        // SAFETY: each pointer that is given back is lent again at once, at the same address.
        unsafe {
            let data = self.vector.acquire(side, Access::ReadWrite)?;
            if !self.acquired.is_empty() {
                (0..=self.acquired.len()).for_each(|_| self.vector.release());
                for &side in [side].iter().chain(&self.acquired) {
                    self.vector.acquire(side, Access::ReadWrite)?;
                }
            }
            Ok(data)
        }
    }

    #[inline]
    fn is_gpu(&self) -> bool {
        self.vector.context().is_gpu()
    }

    /// The CPU has only one side.
    fn index(&self, side: Location) -> usize {
        usize::from(side == Location::Device && self.is_gpu())
    }

    fn is_lent_to(&self, side: Location) -> bool {
        !self.exposed(side).is_null() || self.acquired.contains(&side)
    }

    fn is_lent(&self) -> bool {
        SIDES.into_iter().any(|side| self.is_lent_to(side))
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // The former owner frees the memory in the order of another stream. A fault sticks there.
        if let Owner::Former(former) = &self.owner
            && former.context() != self.vector.context()
        {
            let _ = self.vector.context().synchronize();
        }
    }
}

/// Copies between vectors of two contexts, and waits for both.
pub(super) fn copy_across(to: &mut NVectorRef<Real>, from: &NVector<Real>) -> Result<()> {
    let device = |context: &Context| context.device().map(|device| device.index);
    let (context, len) = (to.context().clone(), from.len());
    if context.is_gpu() && device(&context) == device(from.context()) {
        // SAFETY: the pointer is only read, between the two waits and before the release.
        unsafe {
            // Device memory with a host pointer out has to go through the host.
            if let Ok(data) = from.acquire(Location::Device, Access::Read) {
                let copied = from.context().synchronize().and_then(|()| {
                    to.copy_from(&NVector::from_raw_parts(&context, data, len, Location::Device)?)?;
                    context.synchronize()
                });
                from.release();
                return Ok(copied?);
            }
        }
    }
    Ok(to.copy_from_slice(&from.to_vec()?)?)
}
