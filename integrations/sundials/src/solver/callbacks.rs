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

    /// Calls the right-hand side, and returns SUNDIALS' flag for its outcome.
    pub fn evaluate(&self, t: Real, y: &Vector, dy: &mut Vector) -> c_int {
        self.call(t, dy, |dy| {
            self.calls.borrow_mut().rhs_evaluations += 1;
            self.rhs.borrow_mut()(t, y, dy)
        })
    }

    fn precondition(&self, system: NewtonSystem, r: &Vector, z: &mut Vector) -> c_int {
        self.call(system.t, z, |z| {
            self.calls.borrow_mut().preconditioner_solves += 1;
            let mut solve = self.preconditioner.borrow_mut();
            solve.as_mut().expect("it is registered only if there is one")(system, r, z)
        })
    }

    /// Runs a closure on an output of zeros, in place of the old values that SUNDIALS leaves there.
    /// The zeros are only queued, so those that the closure overwrites never reach memory.
    fn call(
        &self,
        t: Real,
        output: &mut Vector,
        closure: impl FnOnce(&mut Vector) -> Outcome,
    ) -> c_int {
        self.retry_time.set(None);
        if self.abort.borrow().is_some() {
            return -1;
        }
        let run = || output.fill(0.0).map(|()| closure(output));
        let abort = match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(Ok(()))) => return 0,
            Ok(Ok(Err(Interrupt::Retry))) => {
                self.calls.borrow_mut().retries += 1;
                self.retry_time.set(Some(t));
                return 1;
            }
            Ok(Ok(Err(Interrupt::Fail(error)))) => Abort::Error(SolveError::Closure(error)),
            Ok(Err(error)) => Abort::Error(error.into()),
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

/// # Safety
/// `vector` must be a live `N_Vector` that nothing else uses during `'a`.
unsafe fn output<'a>(vector: N_Vector) -> Result<NVectorViewMut<'a, Real>, SolveError> {
    // SAFETY: the caller's duty.
    unsafe { Handle::from_raw(vector.cast()).vector_mut() }.map_err(SolveError::from_fault)
}

pub(super) unsafe extern "C" fn rhs(
    t: Real,
    y: N_Vector,
    dy: N_Vector,
    data: *mut c_void,
) -> c_int {
    // SAFETY: the integrator keeps its user data alive. SUNDIALS passes two distinct vectors.
    match unsafe { (&*data.cast::<Callbacks>(), input(y), output(dy)) } {
        (callbacks, Ok(y), Ok(mut dy)) => callbacks.evaluate(t, y, &mut dy),
        // A vector has no memory, and its family holds the reason.
        _ => -1,
    }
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
    // SAFETY: as in `rhs`; `z` is a work vector of GMRES, distinct from the others.
    match unsafe { (&*data.cast::<Callbacks>(), input(y), input(r), output(z)) } {
        (callbacks, Ok(y), Ok(r), Ok(mut z)) => {
            callbacks.precondition(NewtonSystem { t, y, gamma }, r, &mut z)
        }
        _ => -1,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_keep_message(data: *mut c_void, message: *const c_char) {
    if !message.is_null() {
        // SAFETY: the sink is the integrator's user data, and the message is a C string.
        let (callbacks, message) = unsafe { (&*data.cast::<Callbacks>(), CStr::from_ptr(message)) };
        callbacks.message.set(Some(message.to_string_lossy().trim().to_owned()));
    }
}
