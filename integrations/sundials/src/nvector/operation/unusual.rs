//! Operations whose operands cannot be used as they are: they have to move, differ in context or
//! length, overlap, or are on a stream that is being captured.

use std::sync::Arc;

use warpvec::{Context, Error, Location, NVector, NVectorViewMut};

use super::{Call, Operands};
use crate::nvector::Real;
use crate::nvector::abi::Handle;
use crate::nvector::failure::{Fault, Result};
use crate::nvector::state::State;
use crate::nvector::storage::copy_across;

type View = Arc<NVector<Real>>;

pub(super) struct StandIn {
    operand: Handle,
    original: View,
    /// Used in its place, if the original is elsewhere or will be overwritten too soon.
    copy: Option<NVector<Real>>,
    len: usize,
}

/// # Safety
/// As for [`warpvec::NVectorRef::alias`].
pub(super) unsafe fn view_of<'a>(all: &[StandIn], operand: Handle) -> NVectorViewMut<'a, Real> {
    let StandIn { original, copy, len, .. } =
        all.iter().find(|known| known.operand == operand).expect("each operand has a stand-in");
    let vector = copy.as_ref().unwrap_or(original);
    // SAFETY: the caller's duty.
    unsafe { vector.slice(..*len).expect("no operand is shorter").alias() }
}

/// How many bytes after `output` the memory of `other` starts, if their first `len` elements
/// overlap without being the same.
#[inline]
pub(super) fn offset(output: Handle, other: Handle, len: usize) -> Option<isize> {
    let offset = other.start()?.wrapping_sub(output.start()?) as isize;
    (offset != 0 && offset.unsigned_abs() < len * size_of::<Real>()).then_some(offset)
}

pub(super) fn run(
    call: Call,
    outputs: &[Handle],
    inputs: &[Handle],
    body: &mut dyn FnMut(Operands) -> warpvec::Result<()>,
) -> Result<()> {
    let all = [outputs, inputs].concat();
    let views = prepare(call, &all, outputs)?;
    let len = common_len(call, &views, outputs.len())?;
    let home = views[0].context();

    let mut stand_ins: Vec<StandIn> = Vec::new();
    for (&operand, original) in all.iter().zip(&views) {
        if stand_ins.iter().all(|known| known.operand != operand) {
            let needs_copy = overlaps(operand, outputs, len)? || original.context() != home;
            let copy = needs_copy.then(|| {
                if home.is_capturing()? {
                    return Err(Fault::CAPTURING);
                }
                let mut copy = NVector::zeros(home, len)?;
                copy_across(&mut copy, original).map(|()| copy)
            });
            stand_ins.push(StandIn {
                operand,
                original: original.clone(),
                copy: copy.transpose()?,
                len,
            });
        }
    }
    body(Operands { stand_ins: Some(&stand_ins) })?;
    for StandIn { operand, original, copy, .. } in &stand_ins {
        if let Some(copy) = copy.as_ref().filter(|_| outputs.contains(operand)) {
            // SAFETY: the call writes this operand, so nothing else is using it.
            copy_across(&mut unsafe { original.slice(..len)?.alias() }, copy)?;
        }
    }
    Ok(())
}

/// Brings each operand's state up to date, and returns their views.
fn prepare(call: Call, all: &[Handle], outputs: &[Handle]) -> Result<Vec<View>> {
    let views = || -> Result<Vec<View>> {
        all.iter().map(|v| v.change(|state| state.begin_use(outputs.contains(v)))).collect()
    };
    let is_capturing = all[0].change(|state| Ok(state.traits.context.is_capturing()?))?;
    if is_capturing {
        if call.waits {
            return Err(Fault::CAPTURING);
        }
        // The graph may run at any time, so its operands can never again move or be deferred.
        all.iter().try_for_each(|v| v.change(|state| state.expose(Location::Device)).map(drop))?;
        let views = views()?;
        return Context::without_streams(|| views[0].context().flush())
            .map(|()| views)
            .map_err(Into::into);
    }
    if call.reduces {
        all[outputs.len()].change(State::begin_reduction)?;
    }
    let first_try = views()?;
    let is_on_gpu = |view: &View| view.context().is_gpu();
    if first_try.iter().all(|view| is_on_gpu(view) == is_on_gpu(&first_try[0])) {
        return Ok(first_try);
    }
    bring_together(all, &first_try)?;
    views()
}

/// Has the families that are on one side by a mere guess join one that has a reason to be on the other.
fn bring_together(all: &[Handle], views: &[View]) -> Result<()> {
    let is_guess = |v: &Handle| {
        v.change(|State { traits, .. }| {
            Ok(traits.is_movable && !traits.family.placement.is_settled())
        }) == Ok(true)
    };
    let leader = all.iter().position(|v| !is_guess(v)).unwrap_or(0);
    let mut followers = all.iter().filter(|v| is_guess(v));
    followers.try_for_each(|v| v.family()?.placement.join(views[leader].context()))
}

/// The length of the shortest operand, if the serial vector would take that one's.
fn common_len(call: Call, views: &[View], outputs: usize) -> Result<usize> {
    let lens = || views.iter().map(|view| view.len());
    let (least, most) = (lens().min().unwrap_or(0), lens().max().unwrap_or(0));
    if least == most || lens().skip(outputs).take(call.leaders).any(|len| len == least) {
        return Ok(least);
    }
    let expected = views[0].len();
    Err(Error::LengthMismatch { expected, found: if expected == least { most } else { least } }
        .into())
}

/// Whether `operand` has to be read before the call begins to write.
///
/// The serial vector goes through the elements in order. So it reads an input that starts after the
/// output as it was, but in one that starts before the output it meets its own results.
fn overlaps(operand: Handle, outputs: &[Handle], len: usize) -> Result<bool> {
    let mut offsets = outputs.iter().filter_map(|&output| offset(output, operand, len)).peekable();
    let overlaps = offsets.peek().is_some();
    if overlaps && (outputs.len() > 1 || offsets.any(|offset| offset < 0)) {
        return Err(Fault::Misuse(
            "an output overlaps another operand, and would overwrite what is still to be read",
        ));
    }
    Ok(overlaps)
}
