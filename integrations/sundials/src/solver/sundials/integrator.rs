//! One run of a SUNDIALS integrator.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::panic::resume_unwind;
use std::ptr::null_mut;

use sundials_sys::{self as sys, N_Vector, SUNContext, SUNNonlinearSolver};

use super::callbacks::{self, Abort, Clock, Visit};
use super::{Kind, Memory, Package};
use crate::Real;
use crate::nvector::Content;
use crate::solver::error::{Result, Setback};
use crate::solver::linear::Masses;
use crate::solver::methods::{Goal, Run, Step};
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, SolveError, Vector};

/// Enough for a step to shrink onto a jump in the right-hand side.
const MAX_ERROR_TEST_FAILURES: c_int = 60;
/// A step of fewer roundings of the integrator's time than this ends the run, so that the next
/// one counts from there.
const MIN_ROUNDINGS: Real = 1000.0;

type Correct = unsafe extern "C" fn(
    SUNNonlinearSolver,
    N_Vector,
    N_Vector,
    N_Vector,
    Real,
    c_int,
    Memory,
) -> c_int;

unsafe extern "C" {
    fn warpvec_attach(content: *mut c_void, context: SUNContext) -> N_Vector;
    fn warpvec_other_sundials() -> *const c_char;
    fn warpvec_new_context() -> SUNContext;
    fn warpvec_capture_messages(context: SUNContext, memory: Memory, kind: Kind) -> c_int;
    fn warpvec_set_norm(vector: N_Vector, norm: unsafe extern "C" fn(N_Vector, N_Vector) -> Real);
    fn warpvec_new_corrector(correct: Correct, context: SUNContext) -> SUNNonlinearSolver;
}

/// Owns SUNDIALS' objects. Each pointer is live, or null if it has not been made.
pub(in crate::solver) struct Integrator {
    package: &'static Package,
    pub masses: Option<Masses>,
    clock: Clock,
    first_step: Real,
    /// The integrator's time at the start and at the end of the last step.
    span: (Real, Real),
    error_test_failures: c_long,
    context: SUNContext,
    /// Where results arrive. SUNDIALS' other vectors are its clones, and share its failures.
    state: N_Vector,
    rate: N_Vector,
    corrector: SUNNonlinearSolver,
    memory: Memory,
}

impl Integrator {
    /// A run from `y`, which its method must give memory and then [configure](Self::configure).
    pub fn new(
        package: &'static Package,
        problem: &Problem,
        now: Instant,
        y: &Vector,
        first_step: Real,
    ) -> Result<Self> {
        // SAFETY: it returns null, or a C string that lasts until this thread's next call.
        let mismatch = unsafe { warpvec_other_sundials().as_ref().map(|c| CStr::from_ptr(c)) };
        if let Some(reason) = mismatch {
            return Err(SolveError::Interface(reason.to_string_lossy().into_owned()));
        }
        let unit = first_step.log2().floor().exp2();
        let mut this = Self {
            package,
            masses: None,
            clock: Clock { origin: now, unit: unit * problem.model.direction.sign() },
            first_step: first_step / unit,
            span: (0.0, 0.0),
            error_test_failures: 0,
            // SAFETY: it takes no arguments.
            context: unsafe { warpvec_new_context() },
            state: null_mut(),
            rate: null_mut(),
            corrector: null_mut(),
            memory: null_mut(),
        };
        this.check_made(this.context)?;
        this.state = this.attach(y.try_clone()?)?;
        Ok(this)
    }

    pub fn context(&self) -> SUNContext {
        self.context
    }

    pub fn state(&self) -> N_Vector {
        self.state
    }

    /// Gives the run a vector that holds `rate`, in the integrator's time.
    pub fn attach_rate(&mut self, rate: &Vector) -> Result<N_Vector> {
        self.rate = self.attach((rate * self.clock.unit).eval()?)?;
        Ok(self.rate)
    }

    /// # Safety
    /// `memory` must be null, or a new integrator of this package and context.
    pub unsafe fn adopt(&mut self, memory: Memory) -> Result<Memory> {
        self.memory = memory;
        self.check_made(memory)?;
        // SAFETY: the caller's duty.
        self.check(unsafe { warpvec_capture_messages(self.context, memory, self.package.kind) })?;
        Ok(memory)
    }

    /// Makes the settings that all packages share.
    ///
    /// # Safety
    /// The memory must have been adopted and initialised.
    pub unsafe fn configure(mut self) -> Result<Box<dyn Run>> {
        let (package, memory) = (self.package, self.memory);
        // SAFETY: the caller's duty; and the corrector is checked before it is used.
        unsafe {
            self.corrector = warpvec_new_corrector(callbacks::correct, self.context);
            self.check_made(self.corrector)?;
            self.check((package.set_corrector)(memory, self.corrector))?;
            self.check((package.set_weights)(memory, Some(callbacks::weights)))?;
            self.check((package.set_first_step)(memory, self.first_step))?;
            self.check((package.set_max_error_test_failures)(memory, MAX_ERROR_TEST_FAILURES))?;
        }
        Ok(Box::new(self))
    }

    /// A failed vector comes first: SUNDIALS sees it only as NaN, or not at all.
    pub fn check(&self, flag: c_int) -> Result<()> {
        for vector in [self.state, self.rate].into_iter().filter(|vector| !vector.is_null()) {
            // SAFETY: the vector is live.
            unsafe { callbacks::input(vector) }?;
        }
        if flag < 0 { Err(SolveError::from_flag(flag, callbacks::take_message())) } else { Ok(()) }
    }

    fn check_made<T>(&self, object: *mut T) -> Result<()> {
        self.check(if object.is_null() { sys::CV_MEM_FAIL } else { 0 })
    }

    fn attach(&self, vector: Owned) -> Result<N_Vector> {
        let content = Content::adopt(vector, size_of::<sys::sunindextype>());
        let content = content.map_err(SolveError::from_fault)?;
        // SAFETY: the content is new, the context is live, and the vector is checked.
        unsafe {
            let attached = warpvec_attach(content.cast(), self.context);
            self.check_made(attached)?;
            warpvec_set_norm(attached, callbacks::norm);
            Ok(attached)
        }
    }

    fn copy_state(&self) -> Result<Owned> {
        // SAFETY: the vector is live, and changes only in calls of SUNDIALS.
        Ok(unsafe { callbacks::input(self.state) }?.try_clone()?)
    }

    /// Steps towards `stop`, and returns the integrator's new time.
    fn evolve(&mut self, problem: &mut Problem, start: Real, stop: Real) -> Result<Real> {
        let Self { package, memory, state, rate, clock, .. } = *self;
        let mut visit = Visit {
            problem,
            package,
            masses: self.masses.as_ref(),
            clock,
            start,
            abort: None,
            setback: None,
            is_doomed: false,
            known_norm: None,
        };
        let (mut reached, mut failures) = (Real::NAN, 0);
        // SAFETY: the objects are live, and of this package.
        let flag = visit.host(|| unsafe {
            let flag = match (package.set_stop_time)(memory, stop) {
                0 => (package.step)(memory, stop, state, rate, &mut reached),
                refusal => refusal,
            };
            (package.error_test_failures)(memory, &mut failures);
            flag
        });
        let Visit { abort, setback, .. } = visit;
        problem.model.statistics.error_test_failures +=
            (failures - self.error_test_failures) as u64;
        self.error_test_failures = failures;
        match abort {
            Some(Abort::Panic(panic)) => resume_unwind(panic),
            Some(Abort::Error(error)) => return Err(error),
            None => self.check(0)?,
        }
        // The three packages number these failures alike, as the glue asserts.
        match flag {
            sys::CV_TOO_MUCH_ACC => Err(SolveError::too_much_accuracy(start)),
            sys::CV_ERR_FAILURE | sys::CV_CONV_FAILURE => {
                Err(setback.unwrap_or(Setback::Inaccurate).into_error(start))
            }
            _ => self.check(flag).map(|()| reached),
        }
    }

    /// For a result that Newton's method has not seen. Returns whether its signs needed a repair
    /// that the integrator's history must not miss.
    fn inspect(
        problem: &Problem,
        time: Real,
        state: &Vector,
        repair: Option<Owned>,
    ) -> Result<bool> {
        let Problem { model, control, .. } = problem;
        let weights = control.weights(&model.space, time, state)?;
        let [size, repair] =
            control.norms(&model.space, [state, repair.as_deref().unwrap_or(state)], &weights)?;
        if size.is_nan() {
            return Err(Setback::NotFinite.into_error(time));
        }
        Ok(control.signs.is_some() && repair > 0.01)
    }
}

impl Run for Integrator {
    fn step(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Step> {
        let (limit, start) = (goal.limit(now), self.span.1);
        // Where even this overflows, the run ends on the way, and the next has a longer unit.
        let stop = self.clock.time(limit).min(Real::MAX.sqrt());
        let rounding = MIN_ROUNDINGS * Real::EPSILON * start;
        if stop - start <= rounding {
            return Ok(Step { end: now, state: y.try_clone()?, ends_run: true });
        }
        let reached = self.evolve(problem, now.rounded, stop)?;
        let is_there = reached >= self.clock.time(limit);
        let end = if is_there { limit } else { self.clock.instant(reached) };
        self.span = (start, reached);

        let mut state = self.copy_state()?;
        let repair = problem.control.enforce_signs(&mut state)?;
        let is_repaired =
            !self.package.ends_on_a_solve && Self::inspect(problem, now.rounded, &state, repair)?;
        Ok(Step { end, state, ends_run: is_repaired || reached - start <= rounding })
    }

    fn interpolate(&mut self, _: &mut Problem, time: Instant) -> Result<Owned> {
        let time = self.clock.time(time).clamp(self.span.0, self.span.1);
        // SAFETY: the objects are live, and the state is only ever an output.
        self.check(unsafe { (self.package.interpolate)(self.memory, time, 0, self.state) })?;
        self.copy_state()
    }
}

impl Drop for Integrator {
    fn drop(&mut self) {
        // SAFETY: each of these accepts null, and the users of an object go before it.
        unsafe {
            (self.package.free)(&mut self.memory);
            sys::SUNNonlinSolFreeEmpty(self.corrector);
            sys::N_VDestroy(self.rate);
            sys::N_VDestroy(self.state);
            sys::SUNContext_Free(&mut self.context);
        }
    }
}
