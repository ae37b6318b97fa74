//! The steps that make, drop and move vectors.

use std::any::Any;

use warpvec::{Access, Location, MemoryKind, NVector, Real};

use super::world::{Loan, Slot, State, World};
use crate::harness::Outcome;

pub fn slot_of<T: Real>(vectors: Vec<NVector<T>>, model: Vec<T>) -> Slot<T> {
    let two_sided = vectors.iter().all(|vector| vector.memory_kind() != MemoryKind::Device);
    Slot { vectors, state: State { model, two_sided, loans: Vec::new(), wrapped: Vec::new() } }
}

pub fn fresh<T: Real>(world: &mut World<T>, index: usize) -> Outcome<Slot<T>> {
    let len = world.any_len();
    let (kind, is_zero) = (world.any_kind(len), world.rng.u8(..6) == 0);
    let model = if is_zero { vec![T::zero(); len] } else { world.any_values(len) };
    world.note(format!("v{index} = {len} elements in {kind:?} memory, zeros: {is_zero}"));
    let vectors = world.on_each(|on| match &world.machines[on].ctx {
        ctx if is_zero => Ok(NVector::zeros_in(ctx, len, kind)?),
        ctx => Ok(NVector::from_slice_in(ctx, &model, kind)?),
    })?;
    Ok(slot_of(vectors, model))
}

/// The old vector is dropped with whatever work and pointers it has outstanding.
pub fn replace<T: Real>(world: &mut World<T>) -> Outcome {
    let index = world.any_slot();
    world.slots[index] = fresh(world, index)?;
    Ok(())
}

pub fn clone<T: Real>(world: &mut World<T>) -> Outcome {
    let (index, source) = (world.any_slot(), world.any_part());
    let kind = world.any_kind(source.len);
    if source.len > 0 {
        world.note(format!("v{index} = clone of {source:?} in {kind:?} memory"));
        let vectors = world.on_each(|on| Ok(world.view(on, source).try_clone_in(kind)?))?;
        world.slots[index] = slot_of(vectors, world.model(source).to_vec());
    }
    Ok(())
}

pub fn resize_or_swap<T: Real>(world: &mut World<T>) -> Outcome {
    let (index, other, len) = (world.any_slot(), world.any_slot(), world.any_len());
    if world.rng.bool() && index != other {
        world.note(format!("swap v{index} and v{other}"));
        let [a, b] = world.slots.get_disjoint_mut([index, other])?;
        a.vectors.iter_mut().zip(&mut b.vectors).for_each(|(a, b)| a.swap(b));
        std::mem::swap(&mut a.state, &mut b.state);
    } else if len != world.slots[index].state.model.len() {
        world.note(format!("resize v{index} to {len}"));
        let Slot { vectors, state } = &mut world.slots[index];
        vectors.iter_mut().try_for_each(|vector| vector.resize(len))?;
        state.model.resize(len, T::zero());
        state.loans.clear();
        state.wrapped.clear();
    }
    Ok(())
}

/// Wraps a `Vec`, or any kind of memory that another vector has lent for good.
pub fn wrap<T: Real>(world: &mut World<T>) -> Outcome {
    let (index, len) = (world.any_slot(), world.any_len());
    let (model, kind) = (world.any_values(len), world.any_kind(len));
    let side = world.choose(&[Location::Host, Location::Device]);
    let is_vec = side == Location::Host && world.rng.bool();
    world.note(format!("v{index} = wrap {len} from the {side:?}, {kind:?} or a Vec: {is_vec}"));
    let (mut wrapped, mut pointers) = (Vec::<Box<dyn Any>>::new(), Vec::new());
    let vectors = world.on_each(|on| {
        let ctx = &world.machines[on].ctx;
        if is_vec {
            let mut owner = model.clone();
            pointers.push(owner.as_mut_ptr());
            wrapped.push(Box::new(owner));
        } else {
            let owner = NVector::from_slice_in(ctx, &model, kind)?;
            // SAFETY: the owner is kept, and not otherwise used, while the pointer is.
            pointers.push(unsafe { owner.acquire(side, Access::ReadWrite)? });
            wrapped.push(Box::new(owner));
        }
        // SAFETY: a slot drops its vectors before their memory, and uses the pointer between calls.
        Ok(unsafe { NVector::from_raw_parts(ctx, pointers[on], len, side)? })
    })?;
    let loans = vec![Loan { side, access: Access::ReadWrite, pointers }];
    world.slots[index] = Slot { vectors, state: State { model, two_sided: false, loans, wrapped } };
    Ok(())
}
