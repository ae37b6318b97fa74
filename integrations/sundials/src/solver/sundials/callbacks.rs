//! The way from SUNDIALS back to the solver. Nothing unwinds through it.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use sundials_sys::{N_Vector, SUNNonlinearSolver};
use warpvec::NVectorViewMut;

use super::{Memory, Package};
use crate::Real;
use crate::nvector::Handle;
use crate::solver::error::{Attempt, Result, Setback};
use crate::solver::linear::{Masses, Rows};
use crate::solver::model::Term;
use crate::solver::newton::{self, Equation};
use crate::solver::time::Instant;
use crate::solver::{Problem, SolveError, Vector};

/// `SUN_NLS_CONV_RECVR`, as the glue asserts: try a shorter step.
const RECOVERABLE: c_int = 902;
/// The norm of an error that is not finite. SUNDIALS' controllers need a number.
const HOPELESS: Real = 1e10;

/// The integrator's time `τ` is the user's `origin + τ unit`.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub origin: Instant,
    /// A power of two, or its negative.
    pub unit: Real,
}

impl Clock {
    pub fn instant(self, time: Real) -> Instant {
        self.origin.plus(time * self.unit)
    }

    pub fn time(self, instant: Instant) -> Real {
        instant.since(self.origin) / self.unit
    }
}

/// What ended a step from inside a callback.
pub(super) enum Abort {
    Error(SolveError),
    Panic(Box<dyn Any + Send>),
}

/// What the callbacks of one step work with, and what they leave for the integrator to find.
pub(super) struct Visit<'v, 'a> {
    pub problem: &'v mut Problem<'a>,
    pub package: &'static Package,
    pub masses: Option<&'v Masses>,
    pub clock: Clock,
    /// Where the step starts, for messages.
    pub start: Real,
    pub abort: Option<Abort>,
    /// The latest reason why a try failed, other than its error.
    pub setback: Option<Setback>,
    /// Whether a right-hand side was refused, so that the rest of this try is to be skipped.
    pub is_doomed: bool,
    /// The answer to the next norm, if that is of this vector. Each saves a wait.
    pub known_norm: Option<(N_Vector, Real)>,
}

thread_local! {
    /// The innermost [`Visit`]. A vector's norm gets no user data, so no callback uses any.
    static CURRENT: Cell<*mut c_void> = const { Cell::new(null_mut()) };
    static MESSAGE: Cell<Option<String>> = const { Cell::new(None) };
}

/// SUNDIALS' latest complaint on this thread.
pub(super) fn take_message() -> Option<String> {
    MESSAGE.take()
}

impl Visit<'_, '_> {
    /// Makes a call of SUNDIALS', which cannot unwind, with this visit as the callbacks'.
    pub fn host(&mut self, call: impl FnOnce() -> c_int) -> c_int {
        let outer = CURRENT.replace(std::ptr::from_mut(self).cast());
        let flag = call();
        CURRENT.set(outer);
        flag
    }
}

/// Runs a callback's work. `None` means that the step is to be abandoned.
fn visit<T>(work: impl FnOnce(&mut Visit) -> Result<T>) -> Option<T> {
    // SAFETY: `host` keeps the visit alive and otherwise unused. Callbacks do not nest, except
    // through a closure's own solver, which has its own visit.
    let visit = unsafe { CURRENT.get().cast::<Visit>().as_mut() }?;
    if visit.abort.is_none() {
        visit.abort = Some(match catch_unwind(AssertUnwindSafe(|| work(visit))) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => Abort::Error(error),
            Err(panic) => Abort::Panic(panic),
        });
    }
    None
}

/// The vector's family may have failed in one of SUNDIALS' own calls, which tells nobody.
///
/// # Safety
/// `vector` must be a live `N_Vector` that nothing changes during `'a`.
pub(super) unsafe fn input<'a>(vector: N_Vector) -> Result<&'a Vector> {
    // SAFETY: the caller's duty.
    let handle = unsafe { Handle::from_raw(vector.cast()) };
    if let Some(failure) = handle.take_failure() {
        return Err(SolveError::from_fault(failure.fault));
    }
    // SAFETY: as above.
    Ok(unsafe { handle.vector() }.map_err(SolveError::from_fault)?)
}

/// # Safety
/// `vector` must be a live `N_Vector` that nothing else uses during `'a`.
unsafe fn output<'a>(vector: N_Vector) -> Result<NVectorViewMut<'a, Real>> {
    // SAFETY: the caller's duty.
    unsafe { Handle::from_raw(vector.cast()).vector_mut() }.map_err(SolveError::from_fault)
}

/// Separates the setbacks that end a solve from those that end a try.
fn survive<T>(attempt: Attempt<T>) -> Result<Attempt<T>> {
    match attempt {
        Err(Setback::Fatal(error)) => Err(error),
        other => Ok(other),
    }
}

/// ARKStep cannot retry after an explicit stage, so a refusal is passed off as success, and fails
/// the try at its next solve or norm.
unsafe fn rate(term: Term, time: Real, y: N_Vector, rate: N_Vector) -> c_int {
    let outcome = visit(|visit| {
        // SAFETY: SUNDIALS passes two distinct vectors.
        let (y, mut rate) = unsafe { (input(y)?, output(rate)?) };
        if !visit.is_doomed {
            match survive(visit.problem.model.evaluate(term, visit.clock.instant(time), y))? {
                Ok(value) => return Ok(rate.scale_from(visit.clock.unit, &value)?),
                Err(setback) => (visit.setback, visit.is_doomed) = (Some(setback), true),
            }
        }
        Ok(rate.fill(Real::NAN)?)
    });
    outcome.map_or(-1, |()| 0)
}

pub(in crate::solver) unsafe extern "C" fn main_rate(
    t: Real,
    y: N_Vector,
    dy: N_Vector,
    _: *mut c_void,
) -> c_int {
    // SAFETY: SUNDIALS' own arguments.
    unsafe { rate(Term::Main, t, y, dy) }
}

pub(in crate::solver) unsafe extern "C" fn explicit_rate(
    t: Real,
    y: N_Vector,
    dy: N_Vector,
    _: *mut c_void,
) -> c_int {
    // SAFETY: SUNDIALS' own arguments.
    unsafe { rate(Term::Explicit, t, y, dy) }
}

pub(super) unsafe extern "C" fn weights(y: N_Vector, weights: N_Vector, _: *mut c_void) -> c_int {
    let outcome = visit(|visit| {
        let Problem { model, control, .. } = &*visit.problem;
        // SAFETY: SUNDIALS passes two distinct vectors.
        let (state, mut weights) = unsafe { (input(y)?, output(weights)?) };
        weights.copy_from(&control.weights(&model.space, visit.start, state)?)?;
        // The state's norm comes next, only to see whether rounding exceeds the tolerances.
        visit.known_norm = (!control.may_ask_too_much()).then(|| (y, 1.0 / control.relative));
        Ok(())
    });
    outcome.map_or(-1, |()| 0)
}

pub(super) unsafe extern "C" fn norm(x: N_Vector, weights: N_Vector) -> Real {
    let outcome = visit(|visit| match visit.known_norm.take() {
        Some((vector, norm)) if vector == x => Ok(norm),
        _ => {
            let Problem { model, control, .. } = &*visit.problem;
            // SAFETY: SUNDIALS passes live vectors, which are only read.
            let [norm] = unsafe { control.norms(&model.space, [input(x)?], input(weights)?) }?;
            if norm.is_finite() {
                return Ok(norm);
            }
            if !std::mem::take(&mut visit.is_doomed) {
                visit.setback = Some(Setback::NotFinite);
            }
            Ok(HOPELESS)
        }
    });
    outcome.unwrap_or(HOPELESS)
}

/// The nonlinear solver's `solve`.
pub(super) unsafe extern "C" fn correct(
    _solver: SUNNonlinearSolver,
    predicted: N_Vector,
    correction: N_Vector,
    weights: N_Vector,
    tolerance: Real,
    _wants_setup: c_int,
    memory: Memory,
) -> c_int {
    let outcome = visit(|visit| {
        visit.known_norm = None;
        if std::mem::take(&mut visit.is_doomed) {
            return Ok(RECOVERABLE);
        }
        // SAFETY: the memory is the package's, and the correction is distinct from the others.
        let (corrector, mut output) =
            unsafe { ((visit.package.corrector)(memory), output(correction)?) };
        let (factor, offset) = corrector.offset;
        // SAFETY: SUNDIALS does not run, and so changes no vector, until this returns.
        let (predicted, offset, weights) =
            unsafe { (input(predicted)?, input(offset)?, input(weights)?) };
        let gamma = corrector.gamma * visit.clock.unit;
        let rows = visit.masses.map_or(Ok(Rows::Ode { gamma }), |masses| masses.rows(gamma))?;
        let time = visit.clock.instant(corrector.time);
        let equation = Equation { time, rows: &rows, predicted, offset: (factor, offset), weights };
        match survive(newton::correct(visit.problem, &equation, tolerance))? {
            Ok((value, norm)) => {
                output.copy_from(&value)?;
                (visit.setback, visit.known_norm) = (None, Some((correction, norm)));
                Ok(0)
            }
            Err(setback) => {
                visit.problem.model.statistics.newton_failures += 1;
                visit.setback = Some(setback);
                Ok(RECOVERABLE)
            }
        }
    });
    outcome.unwrap_or(-1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_keep_message(message: *const c_char) {
    if !message.is_null() {
        // SAFETY: SUNDIALS passes a C string.
        let message = unsafe { CStr::from_ptr(message) };
        MESSAGE.set(Some(message.to_string_lossy().trim().to_owned()));
    }
}
