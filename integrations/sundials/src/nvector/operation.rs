//! Runs an operation on `N_Vector`s: checks its operands, and makes a failure stick.

use warpvec::{Context, Error, NVector, NVectorViewMut};

use super::Real;
use super::abi::Handle;
use super::failure::{Failure, Fault, Result, contain, contain_boxed, print};
use super::storage::copy_across;

/// The operands of a call, once they are known to be usable.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    /// Copies of those that belong to another context than the first.
    copies: &'a [(Handle, NVector<Real>)],
}

impl<'a> Operands<'a> {
    /// A view of one of the call's operands. Views of the same operand may be held together.
    #[inline(always)]
    pub fn get(self, operand: Handle) -> NVectorViewMut<'a, Real> {
        let copy = if self.copies.is_empty() { None } else { self.copy_of(operand) };
        // SAFETY: the operands were checked, and outlive the call. Any two are the same elements or
        // disjoint, as SUNDIALS requires, and warpvec's operations allow that.
        unsafe { copy.unwrap_or_else(|| operand.checked_vector()).alias() }
    }

    #[cold]
    fn copy_of(self, operand: Handle) -> Option<&'a NVector<Real>> {
        self.copies.iter().find(|(original, _)| *original == operand).map(|(_, copy)| copy)
    }

    #[inline(always)]
    pub fn list(self, list: &[Handle]) -> impl Iterator<Item = NVectorViewMut<'a, Real>> {
        list.iter().map(move |&operand| self.get(operand))
    }
}

/// Runs `body`, which writes `outputs` and reads `inputs`. `None` means that it has failed, or that
/// an operand had.
#[inline(always)]
pub(super) fn operate<R>(
    call: &'static str,
    outputs: impl IntoIterator<Item = Handle, IntoIter: Clone>,
    inputs: impl IntoIterator<Item = Handle, IntoIter: Clone>,
    mut body: impl FnMut(Operands) -> warpvec::Result<R>,
) -> Option<R> {
    let (outputs, inputs) = (outputs.into_iter(), inputs.into_iter());
    let mut fault = None;
    if outputs.clone().all(is_usable) && inputs.clone().all(is_usable) {
        match contain_boxed(
            #[inline(always)]
            || body(Operands { copies: &[] }),
        ) {
            Ok(result) => return Some(result),
            Err(met) => fault = Some(met),
        }
    }
    recover_from(call, outputs, inputs, fault, body)
}

#[inline(always)]
fn is_usable(operand: Handle) -> bool {
    operand.state().is_ok_and(|state| state.storage().is_ok() && !state.family.health.has_failed())
}

/// Keeps the work of calling [`recover`] out of the usual path.
#[cold]
#[inline(never)]
fn recover_from<R>(
    call: &str,
    outputs: impl Iterator<Item = Handle>,
    inputs: impl Iterator<Item = Handle>,
    fault: Option<Box<Fault>>,
    mut body: impl FnMut(Operands) -> warpvec::Result<R>,
) -> Option<R> {
    recover(
        call,
        &Vec::from_iter(outputs),
        &Vec::from_iter(inputs),
        fault.map(|fault| *fault),
        &mut body,
    )
}

/// `fault` is what `body` returned, if it was run.
#[cold]
fn recover<R>(
    call: &str,
    outputs: &[Handle],
    inputs: &[Handle],
    fault: Option<Fault>,
    body: &mut dyn FnMut(Operands) -> warpvec::Result<R>,
) -> Option<R> {
    let all = [outputs, inputs].concat();
    let fault = match fault {
        Some(Fault::Vector(Error::ContextMismatch)) => {
            match contain(|| run_on_copies(&all, outputs, body)) {
                Ok(result) => return Some(result),
                Err(fault) => fault,
            }
        }
        Some(fault) => fault,
        None => {
            if let Some(earlier) = all.iter().find_map(|v| v.state().ok()?.family.health.failure())
            {
                fail_families(outputs, &earlier);
                return None;
            }
            let unusable =
                all.iter().find_map(|v| v.state().and_then(|state| state.storage()).err());
            unusable.unwrap_or(Fault::Misuse("an operand is in use on another thread"))
        }
    };
    // An input is not spoilt by being read, and may serve another solver too.
    let has_output = outputs.iter().any(|output| output.state().is_ok());
    fail(if has_output { outputs } else { inputs }, call, fault);
    None
}

/// Runs the work queued on a vector's context. A failure is that work's, so it sticks.
pub(super) fn drain(call: &str, v: Handle, run: fn(&Context) -> warpvec::Result<()>) -> Option<()> {
    let family = &v.attempt(call, || v.state())?.family;
    contain(|| Ok(run(&family.context)?)).map_err(|fault| fail(&[v], call, fault)).ok()?;
    (!family.health.has_failed()).then_some(())
}

/// Fails the families of `vectors`, and prints why, once.
pub(super) fn fail(vectors: &[Handle], call: &str, fault: Fault) {
    let failure = Failure { call: call.to_owned(), fault };
    if fail_families(vectors, &failure) || vectors.iter().all(|v| v.state().is_err()) {
        print(&failure);
    }
}

/// Returns whether that is news to any of them.
fn fail_families(vectors: &[Handle], failure: &Failure) -> bool {
    let states = vectors.iter().filter_map(|vector| vector.state().ok());
    states.filter(|state| state.family.health.fail(failure)).count() > 0
}

/// The slow path for operands of several contexts: they meet in that of the first.
fn run_on_copies<R>(
    all: &[Handle],
    outputs: &[Handle],
    body: &mut dyn FnMut(Operands) -> warpvec::Result<R>,
) -> Result<R> {
    let home = all[0].state()?.storage()?.vector().context();
    let mut copies = Vec::new();
    for operand in all {
        let original = operand.state()?.storage()?.vector();
        if original.context() != home && !copies.iter().any(|(copied, _)| copied == operand) {
            let mut copy = NVector::zeros(home, original.len())?;
            copy_across(&mut copy, original)?;
            copies.push((*operand, copy));
        }
    }
    let result = body(Operands { copies: &copies })?;
    for (original, copy) in copies.iter().filter(|(original, _)| outputs.contains(original)) {
        copy_across(&mut Operands { copies: &[] }.get(*original), copy)?;
    }
    Ok(result)
}
