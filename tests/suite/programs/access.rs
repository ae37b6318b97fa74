//! The steps that reach a vector's memory from outside the queue.

use warpvec::{Access, Compiling, Location, NVectorRef, Queueing, Real};

use super::world::{Loan, Part, World};
use crate::harness::Outcome;
use crate::support::pointers::Pointer;
use crate::support::{assert_holds, assert_same};

const SIDES: [Location; 2] = [Location::Host, Location::Device];
const ACCESSES: [Access; 3] = [Access::Read, Access::ReadWrite, Access::Overwrite];

pub fn transfer<T: Real>(world: &mut World<T>) -> Outcome {
    let (part, side, choice) = (world.any_part(), world.choose(&SIDES), world.rng.u8(..3));
    world.note(format!("{} {part:?} ({side:?})", ["upload", "read", "prefetch"][choice as usize]));
    if choice == 0 {
        let values = world.any_values(part.len);
        world.set_model(part, &values);
    }
    let call = |on| {
        let (mut view, model) = (world.view(on, part), world.model(part));
        match choice {
            0 => view.copy_from_slice(model)?,
            1 => assert_holds(&view, model, world.machines[on].queueing),
            _ => view.prefetch(side)?,
        }
        Ok(())
    };
    world.on_each(call).map(drop)
}

/// What is done through a guard or a pointer.
struct Visit<T> {
    access: Access,
    expected: Vec<T>,
    /// All elements for an overwrite; otherwise the first half, so that the rest must survive.
    written: Vec<T>,
}

impl<T: Real> Visit<T> {
    /// Also makes the change to the model.
    fn plan(world: &mut World<T>, part: Part, access: Access) -> Self {
        let len = match access {
            Access::Read => 0,
            Access::ReadWrite => part.len.div_ceil(2),
            Access::Overwrite => part.len,
        };
        let (expected, written) = (world.model(part).to_vec(), world.any_values(len));
        world.set_model(Part { len, ..part }, &written);
        Self { access, expected, written }
    }

    /// # Safety
    /// `start` must point to the part, and allow this visit from `side`.
    unsafe fn make(&self, vector: &NVectorRef<T>, side: Location, start: *mut T) -> Outcome {
        // SAFETY: the caller's duty.
        let pointer = |len| unsafe { Pointer::new(vector.context(), side, start, len) };
        if self.access != Access::Overwrite {
            assert_same(&pointer(self.expected.len()).read()?, &self.expected, vector.context());
        }
        pointer(self.written.len()).write(&self.written)
    }
}

pub fn guard<T: Real>(world: &mut World<T>) -> Outcome {
    let (part, access) = (world.any_part(), world.choose(&ACCESSES));
    let (mut side, mut forgets) = (world.choose(&SIDES), world.rng.u8(..3) == 0);
    let state = &world.slots[part.slot].state;
    if access != Access::Read && !state.two_sided && state.is_lent_to(Location::Host) {
        side = Location::Host;
    }
    // The holder of a device pointer gets a host guard's writes when the guard is dropped.
    forgets &= !state.is_lent_to(Location::Device);
    world.note(format!("{access:?} guard of {part:?} on the {side:?}, forgotten: {forgets}"));
    let visit = Visit::plan(world, part, access);
    let call = |on| {
        let (mut view, same) = (world.view(on, part), world.view(on, part));
        let side = if view.context().is_gpu() { side } else { Location::Host };
        macro_rules! through {
            ($guard:ident, $pointer:ident) => {{
                let guard = &mut std::mem::ManuallyDrop::new(view.$guard()?);
                // SAFETY: the guard allows the visit, and is not used after it is dropped.
                unsafe {
                    visit.make(&same, side, guard.$pointer() as *mut T)?;
                    if !forgets {
                        std::mem::ManuallyDrop::drop(guard);
                    }
                }
            }};
        }
        match (side, access) {
            (Location::Host, Access::Read) => through!(host_read, as_ptr),
            (Location::Host, Access::ReadWrite) => through!(host_read_write, as_mut_ptr),
            (Location::Host, Access::Overwrite) => through!(host_overwrite, as_mut_ptr),
            (Location::Device, Access::Read) => through!(device_read, as_ptr),
            (Location::Device, Access::ReadWrite) => through!(device_read_write, as_mut_ptr),
            (Location::Device, Access::Overwrite) => through!(device_overwrite, as_mut_ptr),
        }
        Ok(())
    };
    world.on_each(call).map(drop)
}

/// The host holds one half of a part while the queue works on the other.
pub fn guard_beside_work<T: Real>(world: &mut World<T>) -> Outcome {
    let (part, flushes) = (world.any_part(), world.rng.bool());
    let held = Part { len: part.len / 2, ..part };
    let rest = Part { start: held.range().end, len: part.len - held.len, ..part };
    world.note(format!("hold {held:?}, negate {rest:?}, flush: {flushes}"));
    let visit = Visit::plan(world, held, Access::ReadWrite);
    world.set_model(rest, &world.model(rest).iter().map(|&value| -value).collect::<Vec<_>>());
    let call = |on| {
        let mut view = world.view(on, part);
        let (mut held, mut rest) = view.split_at_mut(held.len)?;
        let mut guard = held.host_read_write()?;
        rest.scale(-T::one())?;
        if flushes {
            rest.context().flush()?;
        }
        // SAFETY: the guard allows the visit.
        unsafe { visit.make(&rest, Location::Host, guard.as_mut_ptr()) }
    };
    world.on_each(call).map(drop)
}

pub fn lend_or_release<T: Real>(world: &mut World<T>) -> Outcome {
    let (index, access) = (world.any_slot(), world.choose(&ACCESSES));
    let (mut side, releases) = (world.choose(&SIDES), world.rng.u8(..4) > 0);
    let slot = &mut world.slots[index];
    if releases && slot.state.loans.len() > usize::from(!slot.state.wrapped.is_empty()) {
        slot.state.loans.pop();
        // SAFETY: the loan that has just been forgotten was the latest.
        slot.vectors.iter().for_each(|vector| unsafe { vector.release() });
        world.note(format!("release v{index}"));
        return Ok(());
    }
    if let Some(loan) = slot.state.loans.first().filter(|_| !slot.state.two_sided) {
        side = loan.side;
    }
    world.note(format!("acquire v{index} on the {side:?} for {access:?}"));
    let slot = &mut world.slots[index];
    // SAFETY: the pointers are used as `access` says, between calls, while the slot keeps the loan.
    let pointers = slot.vectors.iter().map(|vector| unsafe { vector.acquire(side, access) });
    slot.state.loans.push(Loan { side, access, pointers: pointers.collect::<Result<_, _>>()? });
    let (latest, len) = (slot.state.loans.len() - 1, slot.state.model.len());
    visit_loan(world, Part { slot: index, start: 0, len }, latest)
}

pub fn use_pointer<T: Real>(world: &mut World<T>) -> Outcome {
    let part = world.any_part();
    let count = world.slots[part.slot].state.loans.len();
    if count == 0 {
        return Ok(());
    }
    let loan = world.rng.usize(..count);
    world.note(format!("use {part:?} through pointer {loan}"));
    visit_loan(world, part, loan)
}

fn visit_loan<T: Real>(world: &mut World<T>, part: Part, loan: usize) -> Outcome {
    let visit = Visit::plan(world, part, world.slots[part.slot].state.loans[loan].access);
    let slot = &world.slots[part.slot];
    let Loan { side, pointers, .. } = &slot.state.loans[loan];
    // SAFETY: the loan is still out, and covers the whole slot.
    let call = |on: usize| unsafe {
        visit.make(&slot.vectors[on], *side, pointers[on].wrapping_add(part.start))
    };
    world.on_each(call).map(drop)
}

/// Changing the queueing leaves a CPU context with both short and queued vectors.
pub fn housekeeping<T: Real>(world: &mut World<T>) -> Outcome {
    let queueing = world.choose(&[Queueing::Auto, Queueing::Always, Queueing::Off]);
    let chore = world.choose(&["flush", "synchronize", "set_queueing", "trim"]);
    world.note(format!("{chore} ({queueing:?})"));
    let compiling = world.choose(&[Compiling::AtOnce, Compiling::InBackground, Compiling::Off]);
    for machine in world.machines {
        if machine.switches_compiling {
            machine.ctx.set_compiling(compiling);
        }
        match chore {
            "synchronize" => machine.ctx.synchronize()?,
            "set_queueing" if machine.queueing == Queueing::Auto => {
                machine.ctx.set_queueing(queueing)?
            }
            "trim" => machine.ctx.trim_memory()?,
            "flush" => machine.ctx.flush()?,
            _ => {}
        }
    }
    Ok(())
}
