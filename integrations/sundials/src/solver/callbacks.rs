//! The way from SUNDIALS back to the user's closures. Nothing unwinds through it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use sundials_sys::N_Vector;
use warpvec::{NVectorRef, NVectorViewMut};

use super::{Interrupt, SolveError, Statistics};
use crate::nvector::{Handle, Real};

type Vector = NVectorRef<Real>;
type Outcome = Result<(), Interrupt>;
type Rhs<'a> = dyn FnMut(Real, &Vector, &mut Vector) -> Outcome + 'a;
type Preconditioner<'a> = dyn FnMut(NewtonSystem, &Vector, &mut Vector) -> Outcome + 'a;

/// The matrix `I - γ J` that a preconditioner approximates, where `J = ∂f/∂y` at `(t, y)`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewtonSystem<'a> {
    /// The time.
    pub t: Real,
    /// The trial state.
    pub y: &'a Vector,
    /// The step size, times a coefficient of the method.
    pub gamma: Real,
}

/// What ended a solve from inside a callback.
pub(super) enum Abort {
    Error(SolveError),
    Panic(Box<dyn Any + Send>),
}

/// SUNDIALS' user data: the closures, and what they and SUNDIALS leave for the solver to find.
pub(super) struct Callbacks<'a> {
    rhs: RefCell<Box<Rhs<'a>>>,
    pub preconditioner: RefCell<Option<Box<Preconditioner<'a>>>>,
    pub calls: RefCell<Statistics>,
    pub abort: RefCell<Option<Abort>>,
    /// The time of the latest call, if it asked for a retry.
    pub retry_time: Cell<Option<Real>>,
    pub message: Cell<Option<String>>,
}

impl<'a> Callbacks<'a> {
    pub fn new(rhs: Box<Rhs<'a>>) -> Self {
        Self {
            rhs: RefCell::new(rhs),
            preconditioner: RefCell::default(),
            calls: RefCell::default(),
            abort: RefCell::default(),
            retry_time: Cell::default(),
            message: Cell::default(),
        }
    }

    /// Runs a closure, and gives its outcome as SUNDIALS expects it.
    fn call(&self, t: Real, closure: impl FnOnce() -> Result<Outcome, SolveError>) -> c_int {
        self.retry_time.set(None);
        if self.abort.borrow().is_some() {
            return -1;
        }
        let abort = match catch_unwind(AssertUnwindSafe(closure)) {
            Ok(Ok(Ok(()))) => return 0,
            Ok(Ok(Err(Interrupt::Retry))) => {
                self.calls.borrow_mut().retries += 1;
                self.retry_time.set(Some(t));
                return 1;
            }
            Ok(Ok(Err(Interrupt::Fail(error)))) => Abort::Error(SolveError::Closure(error)),
            Ok(Err(error)) => Abort::Error(error),
            Err(panic) => Abort::Panic(panic),
        };
        self.abort.replace(Some(abort));
        -1
    }
}

/// # Safety
/// `vector` must be a live `N_Vector` that nothing changes during `'a`.
pub(super) unsafe fn input<'a>(vector: N_Vector) -> Result<&'a Vector, SolveError> {
    // SAFETY: the caller's duty.
    Ok(unsafe { Handle::from_raw(vector.cast()).vector() }.map_err(SolveError::from_fault)?)
}

/// The vector, set to zero: SUNDIALS leaves old values in it. The zeros are only queued, so those
/// that the closure overwrites never reach memory.
///
/// # Safety
/// `vector` must be a live `N_Vector` that nothing else uses during `'a`.
unsafe fn output<'a>(vector: N_Vector) -> Result<NVectorViewMut<'a, Real>, SolveError> {
    // SAFETY: the caller's duty.
    let view = unsafe { Handle::from_raw(vector.cast()).vector_mut() };
    let mut view = view.map_err(SolveError::from_fault)?;
    view.fill(0.0)?;
    Ok(view)
}

pub(super) unsafe extern "C" fn rhs(
    t: Real,
    y: N_Vector,
    dy: N_Vector,
    data: *mut c_void,
) -> c_int {
    // SAFETY: the integrator keeps its user data alive.
    let callbacks = unsafe { &*data.cast::<Callbacks>() };
    callbacks.call(t, || {
        callbacks.calls.borrow_mut().rhs_evaluations += 1;
        // SAFETY: SUNDIALS passes two distinct vectors, and waits for this call.
        let (y, mut dy) = unsafe { (input(y)?, output(dy)?) };
        Ok(callbacks.rhs.borrow_mut()(t, y, &mut dy))
    })
}

pub(super) unsafe extern "C" fn precondition(
    t: Real,
    y: N_Vector,
    _dy: N_Vector,
    r: N_Vector,
    z: N_Vector,
    gamma: Real,
    _tolerance: Real,
    _side: c_int,
    data: *mut c_void,
) -> c_int {
    // SAFETY: as in `rhs`.
    let callbacks = unsafe { &*data.cast::<Callbacks>() };
    callbacks.call(t, || {
        callbacks.calls.borrow_mut().preconditioner_solves += 1;
        // SAFETY: `z` is a work vector of GMRES, distinct from the others.
        let (y, r, mut z) = unsafe { (input(y)?, input(r)?, output(z)?) };
        let mut solve = callbacks.preconditioner.borrow_mut();
        let solve = solve.as_mut().expect("it is registered only if there is one");
        Ok(solve(NewtonSystem { t, y, gamma }, r, &mut z))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_keep_message(data: *mut c_void, message: *const c_char) {
    if !message.is_null() {
        // SAFETY: the sink is the integrator's user data, and the message is a C string.
        let (callbacks, message) = unsafe { (&*data.cast::<Callbacks>(), CStr::from_ptr(message)) };
        callbacks.message.set(Some(message.to_string_lossy().trim().to_owned()));
    }
}
