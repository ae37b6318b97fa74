//! The memory that one vector points to at present, and the pointers to it that C holds.

use std::ptr::null_mut;
use std::sync::Arc;

use warpvec::{Access, Context, Error, Loan, Location, MemoryKind, NVector, NVectorRef};

use super::Real;
use super::failure::{Fault, Result};
use super::memory::{Claim, Memory};

const SIDES: [Location; 2] = [Location::Host, Location::Device];

/// A vector's memory is private at first: only `view` knows where it is, and it may move. Once a
/// pointer is out for good, `view` merely wraps that address.
pub(super) struct Storage {
    view: Arc<NVector<Real>>,
    out: Option<Out>,
    /// The acquires that await their release. A loan of a former view needs no ending.
    acquires: Vec<(Location, Option<Loan<Real>>)>,
    /// Former views, which an operation on another thread may still be reading.
    retired: Vec<Arc<NVector<Real>>>,
}

struct Out {
    start: *mut Real,
    /// Which of `SIDES` have the pointer.
    sides: [bool; 2],
    /// `None` for an array of the program's.
    memory: Option<Arc<Memory>>,
}

impl Out {
    fn new(start: *mut Real, side: Location, memory: Option<Arc<Memory>>) -> Self {
        memory.iter().for_each(|memory| memory.note_out(side));
        let is_out =
            |other| other == side || memory.as_ref().is_some_and(|memory| memory.is_out(other));
        Self { start, sides: SIDES.map(is_out), memory }
    }

    /// # Safety
    /// The memory must hold `len` elements for as long as the result is used.
    unsafe fn wrap(&self, context: &Context, len: usize) -> Result<Arc<NVector<Real>>> {
        if let Some(memory) = self.memory.as_ref().filter(|_| context.is_gpu()) {
            memory.reach_from(context);
        }
        let first = if self.sides[0] { Location::Host } else { Location::Device };
        // SAFETY: the caller's duty. The second loan is to last as long as the view.
        unsafe {
            let view = NVector::from_raw_parts(context, self.start, len, first)?;
            if self.sides == [true; 2] {
                let _ = view.lend(Location::Device, Access::ReadWrite)?;
            }
            Ok(Arc::new(view))
        }
    }
}

impl Storage {
    pub fn private(vector: NVector<Real>) -> Self {
        Self { view: Arc::new(vector), out: None, acquires: Vec::new(), retired: Vec::new() }
    }

    /// # Safety
    /// As for [`NVector::from_raw_parts`].
    pub unsafe fn over(
        context: &Context,
        start: *mut Real,
        len: usize,
        side: Location,
    ) -> Result<Self> {
        let out = Out::new(start, side, Memory::at(start));
        // SAFETY: the caller's duty.
        let view = unsafe { out.wrap(context, len) }?;
        Ok(Self { view, out: Some(out), acquires: Vec::new(), retired: Vec::new() })
    }

    pub fn view(&self) -> &Arc<NVector<Real>> {
        &self.view
    }

    /// The pointer that is out for good, or NULL.
    pub fn start(&self) -> *mut Real {
        self.out.as_ref().map_or(null_mut(), |out| out.start)
    }

    pub fn is_out(&self, side: Location) -> bool {
        self.out.as_ref().is_some_and(|out| out.sides[side as usize])
    }

    pub fn is_lent_to(&self, side: Location) -> bool {
        self.is_out(side) || self.acquires.iter().any(|(acquired, _)| *acquired == side)
    }

    /// Whether it is an array of the program's, or a part of one, which may overlap another.
    pub fn is_window(&self) -> bool {
        self.out.as_ref().is_some_and(|out| out.memory.is_none())
    }

    pub fn has_retired(&self) -> bool {
        !self.retired.is_empty()
    }

    /// For a vector that is about to be written, and so has no readers on other threads.
    pub fn drop_retired(&mut self) {
        Context::without_streams(|| self.retired.clear());
    }

    pub fn check_released(&self) -> Result<()> {
        self.acquires.is_empty().then_some(()).ok_or(Fault::Misuse("the vector is still acquired"))
    }

    pub fn acquire(&mut self, side: Location, access: Access) -> Result<*mut Real> {
        // SAFETY: the header puts the same duties on the C caller.
        let loan = unsafe { self.view.lend(side, access) }?;
        let start = loan.as_ptr();
        self.acquires.push((side, Some(loan)));
        Ok(start)
    }

    pub fn release(&mut self) -> Result<()> {
        let (side, loan) =
            self.acquires.pop().ok_or(Fault::Misuse("there is no acquire to end"))?;
        loan.into_iter().for_each(|loan| self.view.end_loan(loan));
        // The host may touch the data as soon as this returns, as difference quotients do.
        if side == Location::Device && self.is_lent_to(Location::Host) {
            self.wait()?;
        }
        Ok(())
    }

    /// Waits for the stream, and so for the program's kernels, unless they are being captured.
    pub fn wait(&self) -> Result<()> {
        let context = self.view.context();
        if !context.is_capturing()? {
            context.wait()?;
        }
        Ok(())
    }

    /// Lends out a pointer for good. Private memory is first traded for a kind that serves the
    /// program better, and the result is the claim to it.
    pub fn expose(&mut self, side: Location, for_both_sides: bool) -> Result<Option<Claim>> {
        let context = self.view.context().clone();
        let claim = if let Some(out) = &mut self.out {
            // SAFETY: the loan is to last as long as the view.
            let _ = unsafe { self.view.lend(side, Access::ReadWrite) }?;
            out.sides[side as usize] = true;
            out.memory.iter().for_each(|memory| memory.note_out(side));
            None
        } else {
            let claim = match self.trade(side, for_both_sides) {
                Ok(Some(claim)) => claim,
                Ok(None) | Err(Fault::Vector(Error::OutOfMemory { .. })) => {
                    lend_for_good(self.view.clone(), side)?
                }
                Err(fault) => return Err(fault),
            };
            let out = Out::new(claim.memory().start(), side, Some(claim.memory().clone()));
            // SAFETY: `out` keeps the memory.
            self.replace_view(unsafe { out.wrap(&context, self.view.len()) }?);
            self.out = Some(out);
            Some(claim)
        };
        // A program that synchronized the device cannot have waited for work that was still
        // queued, and may give the pointer to another stream or to MPI.
        if context.is_gpu() {
            context.synchronize()?;
        }
        Ok(claim)
    }

    /// A copy in `malloc`'s memory, which the program may free as it would a serial vector's. Or on
    /// a GPU, one in memory where a host and a device pointer both stay current.
    fn trade(&self, side: Location, for_both_sides: bool) -> Result<Option<Claim>> {
        let (context, len) = (self.view.context(), self.view.len());
        if !self.acquires.is_empty() {
            return Ok(None);
        }
        let Some(device) = context.device() else {
            let claim = Claim::on_heap(len)?;
            // SAFETY: the block holds `len` elements, and outlives the wrapper.
            unsafe { NVector::from_raw_parts(context, claim.memory().start(), len, side) }?
                .copy_from(&self.view)?;
            return Ok(Some(claim));
        };
        // Without concurrent access that memory is the host's, and slow for the GPU.
        let is_worth_it = device.concurrent_managed_access || side == Location::Host;
        if !(for_both_sides && is_worth_it && self.view.memory_kind() == MemoryKind::Device) {
            return Ok(None);
        }
        lend_for_good(Arc::new(self.view.try_clone_in(MemoryKind::Managed)?), side).map(Some)
    }

    /// Makes the view `len` long, if the memory is out and holds that many.
    pub fn set_len(&mut self, len: usize) -> Result<()> {
        let holds = |out: &&Out| out.memory.as_ref().is_none_or(|memory| memory.holds(len));
        if let Some(out) = self.out.as_ref().filter(holds) {
            // SAFETY: checked above, or else the program vouches for its own array.
            self.replace_view(unsafe { out.wrap(self.view.context(), len) }?);
        }
        Ok(())
    }

    /// Moves to another context. Memory that C points to stays where it is. With `is_zero`, there
    /// are no values to take along.
    pub fn move_to(&mut self, context: &Context, is_zero: bool) -> Result<()> {
        self.check_released()?;
        let (old, len) = (&self.view, self.view.len());
        let view = if let Some(out) = &self.out {
            Context::without_streams(|| old.context().synchronize())?;
            // SAFETY: it is the memory that the vector has already.
            unsafe { out.wrap(context, len) }?
        } else {
            let mut moved = NVector::zeros_in(context, len, old.memory_kind())?;
            if !is_zero {
                Context::without_streams(|| copy_across(&mut moved, old))?;
            }
            Arc::new(moved)
        };
        self.replace_view(view);
        Ok(())
    }

    fn replace_view(&mut self, view: Arc<NVector<Real>>) {
        self.acquires.iter_mut().for_each(|(_, loan)| *loan = None);
        self.retired.push(std::mem::replace(&mut self.view, view));
    }
}

fn lend_for_good(vector: Arc<NVector<Real>>, side: Location) -> Result<Claim> {
    // SAFETY: the claim keeps the vector, and from now on only wrappers of the pointer write to it.
    let start = unsafe { vector.lend(side, Access::ReadWrite) }?.as_ptr();
    Ok(Claim::of_vector(vector, start))
}

/// Copies the start of `from`. If the two are of different contexts, it waits for both.
pub(super) fn copy_across(to: &mut NVectorRef<Real>, from: &NVector<Real>) -> Result<()> {
    let device = |context: &Context| context.device().map(|device| device.index);
    let (context, len) = (to.context().clone(), to.len());
    let source = from.slice(..len)?;
    if *from.context() == context {
        return Ok(to.copy_from(&source)?);
    }
    if !from.context().is_gpu() {
        return Ok(to.copy_from_slice(&source.host_read()?)?);
    }
    if !context.is_gpu() {
        return Ok(source.copy_to_slice(&mut to.host_overwrite()?)?);
    }
    // SAFETY: the pointer is only read, between the two waits and before the loan ends.
    unsafe {
        // Device memory with a host pointer out has to go through the host.
        if device(&context) == device(from.context())
            && let Ok(loan) = from.lend(Location::Device, Access::Read)
        {
            let copied = from.context().synchronize().and_then(|()| {
                let start = loan.as_ptr();
                to.copy_from(&NVector::from_raw_parts(&context, start, len, Location::Device)?)?;
                context.synchronize()
            });
            from.end_loan(loan);
            return Ok(copied?);
        }
    }
    Ok(to.copy_from_slice(&source.to_vec()?)?)
}
