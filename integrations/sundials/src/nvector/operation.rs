//! Runs an operation on `N_Vector`s: checks its operands, and makes a failure stick.

mod unusual;

use warpvec::{Context, Error, NVectorViewMut};

use super::Real;
use super::abi::Handle;
use super::failure::{Failure, Fault, Result, attempt, catch, contain, print};
use super::fork::NoFork;
use super::state::marks;

/// What sort of call an operation is.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub name: &'static str,
    /// How many of the first inputs may set the length. As with the serial vector, only that many
    /// elements of a longer operand are used; IDAS relies on it.
    pub leaders: usize,
    pub waits: bool,
    pub reduces: bool,
}

impl Call {
    pub const fn new(name: &'static str) -> Self {
        Self { name, leaders: 1, waits: false, reduces: false }
    }

    /// The lengths must be equal: what the serial vector does otherwise depends on its settings.
    pub const fn on_lists(name: &'static str) -> Self {
        Self { leaders: 0, ..Self::new(name) }
    }

    pub const fn waiting(name: &'static str) -> Self {
        Self { waits: true, ..Self::new(name) }
    }

    pub const fn reducing(self) -> Self {
        Self { waits: true, reduces: true, ..self }
    }
}

/// The operands of a call, once they are known to be usable.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    /// In an unusual call, what stands in for each operand.
    stand_ins: Option<&'a [unusual::StandIn]>,
}

impl<'a> Operands<'a> {
    /// A view of one of the call's operands. Views of the same operand may be held together.
    #[inline(always)]
    pub fn get(self, operand: Handle) -> NVectorViewMut<'a, Real> {
        // SAFETY: the operands were checked, and outlive the call. An output and any other are the
        // same elements or disjoint, and warpvec's operations allow that.
        unsafe {
            match self.stand_ins {
                None => operand.ready_vector().alias(),
                Some(stand_ins) => unusual::view_of(stand_ins, operand),
            }
        }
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
    call: Call,
    outputs: impl Iterator<Item = Handle> + Clone,
    inputs: impl Iterator<Item = Handle> + Clone,
    mut body: impl FnMut(Operands) -> warpvec::Result<R>,
) -> Option<R> {
    let mut marked = 0;
    for output in outputs.clone() {
        marked |= output.marks();
    }
    for input in inputs.clone() {
        marked |= input.marks() & !marks::UNREADY_TO_WRITE;
    }
    let _no_fork = (marked & (marks::QUEUED | marks::UNREADY) != 0).then(NoFork::new);
    marked &=
        !(marks::ON_GPU | marks::QUEUED | if call.reduces { 0 } else { marks::UNREADY_TO_REDUCE });
    if marked != 0 && !is_usual_after_all(marked, outputs.clone(), inputs.clone()) {
        return recover(call, outputs, inputs, None, body);
    }
    match catch(
        #[inline(always)]
        || Ok(body(Operands { stand_ins: None })?),
    ) {
        Ok(result) => Some(result),
        Err(fault) => recover(call, outputs, inputs, Some(fault), body),
    }
}

#[inline(always)]
pub(super) fn each(list: &[Handle]) -> impl Iterator<Item = Handle> + Clone {
    list.iter().copied()
}

/// Whether operands with these marks between them can be used as they are.
#[inline(never)]
fn is_usual_after_all(
    marked: u8,
    outputs: impl Iterator<Item = Handle> + Clone,
    inputs: impl Iterator<Item = Handle> + Clone,
) -> bool {
    if marked & !(marks::WINDOW | marks::CAPTURABLE) != 0 {
        return false;
    }
    let mut all = outputs.clone().chain(inputs);
    // SAFETY: the operands are ready, and outlive the call.
    let view = |operand: Handle| unsafe { operand.ready_vector() };
    let is_overlapped = |output: Handle| {
        all.clone().any(|other| unusual::offset(output, other, view(output).len()).is_some())
    };
    let is_capturing = |first: Handle| view(first).context().is_capturing() != Ok(false);
    !(marked & marks::WINDOW != 0 && outputs.clone().any(is_overlapped)
        || marked & marks::CAPTURABLE != 0 && all.next().is_some_and(is_capturing))
}

/// `fault` is what `body` met, if it was run.
#[cold]
#[inline(never)]
fn recover<R>(
    call: Call,
    outputs: impl Iterator<Item = Handle>,
    inputs: impl Iterator<Item = Handle>,
    fault: Option<Fault>,
    mut body: impl FnMut(Operands) -> warpvec::Result<R>,
) -> Option<R> {
    let (outputs, inputs) = (Vec::from_iter(outputs), Vec::from_iter(inputs));
    let mut all = outputs.iter().chain(&inputs);
    if let Some(earlier) = all.find_map(|v| v.family().ok()?.health.failure()) {
        fail_families(&outputs, &earlier);
        return None;
    }
    // These change nothing, and the operands may yet be made to fit.
    let fault = fault.filter(|fault| {
        !matches!(fault, Fault::Vector(Error::ContextMismatch | Error::LengthMismatch { .. }))
    });
    let mut result = None;
    let mut run = |operands: Operands| body(operands).map(|value| result = Some(value));
    let outcome =
        fault.map_or_else(|| contain(|| unusual::run(call, &outputs, &inputs, &mut run)), Err);
    if let Err(fault) = outcome {
        // An input is not spoilt by being read, and may serve another solver too.
        let has_output = outputs.iter().any(|output| output.family().is_ok());
        fail(if has_output { &outputs } else { &inputs }, call.name, fault);
        return None;
    }
    result
}

/// Runs the work queued on a vector's contexts. A failure is that work's, so it sticks.
pub(super) fn drain(call: &str, v: Handle, run: fn(&Context) -> warpvec::Result<()>) -> Option<()> {
    let contexts = attempt(call, || v.change(|state| Ok(state.contexts())))?;
    let run = |context: &Context| -> Result<()> {
        // What is queued was called for before the capture began.
        let is_capturing = context.is_capturing()?;
        Ok(if is_capturing { Context::without_streams(|| run(context)) } else { run(context) }?)
    };
    let drained = contain(|| contexts.iter().try_for_each(|context| run(context)));
    drained.map_err(|fault| fail(&[v], call, fault)).ok()?;
    (!v.family().ok()?.health.has_failed()).then_some(())
}

/// Fails the families of `vectors`, and prints why, once.
pub(super) fn fail(vectors: &[Handle], call: &str, fault: Fault) {
    let failure = Failure { call: call.to_owned(), fault };
    if fail_families(vectors, &failure) || vectors.iter().all(|v| v.family().is_err()) {
        print(&failure);
    }
}

/// Returns whether that is news to any of them.
fn fail_families(vectors: &[Handle], failure: &Failure) -> bool {
    let families = vectors.iter().filter_map(|vector| vector.family().ok());
    families.filter(|family| family.health.fail(failure)).count() > 0
}
