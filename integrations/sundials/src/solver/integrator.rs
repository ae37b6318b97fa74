//! One run of CVODE or ERKStep, from a state until a failure or a change of settings.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use sundials_sys as sys;
use warpvec::NVectorRef;

use super::callbacks::{self, Callbacks};
use super::error::Result;
use super::ffi::{self, Counter, Memory, Package};
use super::settings::{Absolute, Method, Settings};
use super::{SolveError, Statistics};
use crate::nvector::{Content, Handle, Real};

/// Owns SUNDIALS' objects. Each pointer is live, or null if it has not been made.
pub(super) struct Integrator<'a> {
    package: &'static Package,
    context: sys::SUNContext,
    /// Where steps are taken. SUNDIALS' other vectors are its clones, and share its failures.
    work: sys::N_Vector,
    tolerances: sys::N_Vector,
    gmres: sys::SUNLinearSolver,
    memory: Memory,
    callbacks: Rc<Callbacks<'a>>,
}

impl<'a> Integrator<'a> {
    /// Starts from `y` at `t`. SUNDIALS chooses the first step if it is not given.
    pub fn new(
        settings: &Settings,
        callbacks: Rc<Callbacks<'a>>,
        (t, y): (Real, &NVectorRef<Real>),
        first_step: Option<Real>,
    ) -> Result<Self> {
        refuse_other_sundials()?;
        let is_stiff = settings.method == Method::Stiff;
        let package = if is_stiff { &ffi::CVODE } else { &ffi::ERKSTEP };
        let mut this = Self {
            package,
            context: null_mut(),
            work: null_mut(),
            tolerances: null_mut(),
            gmres: null_mut(),
            memory: null_mut(),
            callbacks,
        };
        // SAFETY: each object is checked before it is used, and `this` frees them. It also keeps
        // the user data alive, at one address.
        unsafe {
            let flag = sys::SUNContext_Create(sys::comm_no_mpi(), &mut this.context);
            this.check(flag)?;
            this.work = this.attach_copy(y)?;
            if is_stiff { this.create_cvode(settings, t) } else { this.create_erkstep(t) }?;

            let memory = this.memory;
            let flag = match &settings.absolute {
                &Absolute::Scalar(absolute) => {
                    (package.scalar_tolerances)(memory, settings.relative, absolute)
                }
                Absolute::Vector(absolute) => {
                    this.tolerances = this.attach_copy(absolute)?;
                    (package.vector_tolerances)(memory, settings.relative, this.tolerances)
                }
            };
            this.check(flag)?;
            // For both, 0 means SUNDIALS' default.
            this.check((package.set_first_step)(memory, first_step.unwrap_or(0.0)))?;
            this.check((package.set_max_step)(memory, settings.max_step_size.unwrap_or(0.0)))?;
            this.check((package.set_max_warnings)(memory, -1))?;
        }
        Ok(this)
    }

    /// Takes one step towards `end` and not past it. Returns the new time and state.
    pub fn step(&mut self, end: Real) -> Result<(Real, &NVectorRef<Real>)> {
        let mut t = Real::NAN;
        // SAFETY: the objects are live, and `work` changes only under `&mut self`.
        unsafe {
            self.check((self.package.set_stop_time)(self.memory, end))?;
            self.check((self.package.evolve)(self.memory, end, self.work, &mut t, ffi::ONE_STEP))?;
            Ok((t, callbacks::input(self.work)?))
        }
    }

    /// The counts that only SUNDIALS knows.
    pub fn statistics(&self) -> Statistics {
        let read = |counter: Counter| {
            let mut count = 0;
            // SAFETY: the counter belongs to this package.
            unsafe { counter(self.memory, &mut count) };
            count as u64
        };
        let read_if_stiff = |counter| if self.gmres.is_null() { 0 } else { read(counter) };
        Statistics {
            error_test_failures: read(self.package.error_test_failures),
            newton_iterations: read_if_stiff(sys::CVodeGetNumNonlinSolvIters),
            krylov_iterations: read_if_stiff(sys::CVodeGetNumLinIters),
            ..Statistics::default()
        }
    }

    fn create_cvode(&mut self, settings: &Settings, t: Real) -> Result<()> {
        let has_preconditioner = self.callbacks.preconditioner.borrow().is_some();
        // From the right, GMRES tests the true residual: a poor preconditioner costs only time.
        let side = if has_preconditioner { ffi::PREC_RIGHT } else { ffi::PREC_NONE };
        // SAFETY: as in `new`.
        unsafe {
            self.adopt(sys::CVodeCreate(sys::CV_BDF, self.context), true)?;
            self.check(sys::CVodeInit(self.memory, Some(callbacks::rhs), t, self.work))?;
            let dimension = settings.krylov_dimension.into();
            self.gmres = sys::SUNLinSol_SPGMR(self.work, side, dimension, self.context);
            self.check_made(self.gmres)?;
            self.check(sys::CVodeSetLinearSolver(self.memory, self.gmres, null_mut()))?;
            let solve = has_preconditioner.then_some(callbacks::precondition as _);
            self.check(sys::CVodeSetPreconditioner(self.memory, None, solve))
        }
    }

    fn create_erkstep(&mut self, t: Real) -> Result<()> {
        // SAFETY: as in `new`.
        unsafe {
            self.adopt(
                ffi::ERKStepCreate(Some(callbacks::rhs), t, self.work, self.context),
                false,
            )?;
            self.check(ffi::warpvec_configure_erkstep(self.memory))
        }
    }

    /// # Safety
    /// `memory` must be null, or a new integrator of this package and context.
    unsafe fn adopt(&mut self, memory: Memory, is_cvode: bool) -> Result<()> {
        self.memory = memory;
        self.check_made(memory)?;
        let data = Rc::as_ptr(&self.callbacks).cast::<c_void>().cast_mut();
        // SAFETY: the caller's duty; and the data is only ever shared.
        unsafe {
            self.check(ffi::warpvec_capture_messages(self.context, memory, is_cvode.into(), data))?;
            self.check((self.package.set_user_data)(memory, data))
        }
    }

    fn attach_copy(&self, vector: &NVectorRef<Real>) -> Result<sys::N_Vector> {
        let content = Content::adopt(vector.try_clone()?, size_of::<sys::sunindextype>());
        let content = content.map_err(SolveError::from_fault)?;
        // SAFETY: the content is new, and the context is live.
        let attached = unsafe { ffi::warpvec_attach(content.cast(), self.context) };
        self.check_made(attached).map(|()| attached)
    }

    fn check_made<T>(&self, object: *mut T) -> Result<()> {
        self.check(if object.is_null() { sys::CV_MEM_FAIL } else { 0 })
    }

    /// A failed vector comes first: SUNDIALS sees it only as NaN, or not at all.
    fn check(&self, flag: c_int) -> Result<()> {
        // SAFETY: `work` is null or live.
        match unsafe { Handle::from_raw(self.work.cast()) }.take_failure() {
            Some(failure) => Err(SolveError::from_fault(failure.fault)),
            None if flag < 0 => Err(SolveError::from_flag(flag, self.callbacks.message.take())),
            None => Ok(()),
        }
    }
}

impl Drop for Integrator<'_> {
    fn drop(&mut self) {
        // SAFETY: each of these accepts null, and the users of an object go before it.
        unsafe {
            (self.package.free)(&mut self.memory);
            sys::SUNLinSolFree(self.gmres);
            sys::N_VDestroy(self.tolerances);
            sys::N_VDestroy(self.work);
            sys::SUNContext_Free(&mut self.context);
        }
    }
}

fn refuse_other_sundials() -> Result<()> {
    // SAFETY: it returns null, or a C string that lasts until this thread's next call.
    match unsafe { ffi::warpvec_other_sundials().as_ref().map(|reason| CStr::from_ptr(reason)) } {
        Some(reason) => Err(SolveError::Interface(reason.to_string_lossy().into_owned())),
        None => Ok(()),
    }
}
