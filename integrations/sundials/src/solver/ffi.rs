//! The C functions that sundials-sys does not declare: ERKStep's, and those of the glue.

use std::ffi::{c_char, c_int, c_long, c_void};

use sundials_sys::{CVRhsFn, N_Vector, SUNContext};

use crate::nvector::Real;

pub(super) type Memory = *mut c_void;

/// `CV_ONE_STEP` and `ARK_ONE_STEP`.
pub(super) const ONE_STEP: c_int = sundials_sys::CV_ONE_STEP;

/// `SUN_PREC_NONE` and `SUN_PREC_RIGHT`, whose names in the bindings depend on the release.
pub(super) const PREC_NONE: c_int = 0;
pub(super) const PREC_RIGHT: c_int = 2;

unsafe extern "C" {
    pub fn warpvec_attach(content: *mut c_void, context: SUNContext) -> N_Vector;
    pub fn warpvec_other_sundials() -> *const c_char;
    pub fn warpvec_capture_messages(
        context: SUNContext,
        memory: Memory,
        is_cvode: c_int,
        sink: *mut c_void,
    ) -> c_int;
    pub fn warpvec_configure_erkstep(memory: Memory) -> c_int;

    pub fn ERKStepCreate(rhs: CVRhsFn, t: Real, y: N_Vector, context: SUNContext) -> Memory;
    fn ERKStepSetUserData(memory: Memory, data: *mut c_void) -> c_int;
    fn ERKStepSStolerances(memory: Memory, relative: Real, absolute: Real) -> c_int;
    fn ERKStepSVtolerances(memory: Memory, relative: Real, absolute: N_Vector) -> c_int;
    fn ERKStepSetInitStep(memory: Memory, step: Real) -> c_int;
    fn ERKStepSetMaxStep(memory: Memory, step: Real) -> c_int;
    fn ERKStepSetMaxHnilWarns(memory: Memory, count: c_int) -> c_int;
    fn ERKStepSetStopTime(memory: Memory, t: Real) -> c_int;
    fn ERKStepEvolve(memory: Memory, to: Real, y: N_Vector, t: *mut Real, task: c_int) -> c_int;
    fn ERKStepGetNumErrTestFails(memory: Memory, count: *mut c_long) -> c_int;
    fn ERKStepFree(memory: *mut Memory);
}

pub(super) type Counter = unsafe extern "C" fn(Memory, *mut c_long) -> c_int;

/// The calls that CVODE and ERKStep have in common.
pub(super) struct Package {
    pub set_user_data: unsafe extern "C" fn(Memory, *mut c_void) -> c_int,
    pub scalar_tolerances: unsafe extern "C" fn(Memory, Real, Real) -> c_int,
    pub vector_tolerances: unsafe extern "C" fn(Memory, Real, N_Vector) -> c_int,
    pub set_first_step: unsafe extern "C" fn(Memory, Real) -> c_int,
    pub set_max_step: unsafe extern "C" fn(Memory, Real) -> c_int,
    pub set_max_warnings: unsafe extern "C" fn(Memory, c_int) -> c_int,
    pub set_stop_time: unsafe extern "C" fn(Memory, Real) -> c_int,
    pub evolve: unsafe extern "C" fn(Memory, Real, N_Vector, *mut Real, c_int) -> c_int,
    pub error_test_failures: Counter,
    pub free: unsafe extern "C" fn(*mut Memory),
}

pub(super) const CVODE: Package = Package {
    set_user_data: sundials_sys::CVodeSetUserData,
    scalar_tolerances: sundials_sys::CVodeSStolerances,
    vector_tolerances: sundials_sys::CVodeSVtolerances,
    set_first_step: sundials_sys::CVodeSetInitStep,
    set_max_step: sundials_sys::CVodeSetMaxStep,
    set_max_warnings: sundials_sys::CVodeSetMaxHnilWarns,
    set_stop_time: sundials_sys::CVodeSetStopTime,
    evolve: sundials_sys::CVode,
    error_test_failures: sundials_sys::CVodeGetNumErrTestFails,
    free: sundials_sys::CVodeFree,
};

pub(super) const ERKSTEP: Package = Package {
    set_user_data: ERKStepSetUserData,
    scalar_tolerances: ERKStepSStolerances,
    vector_tolerances: ERKStepSVtolerances,
    set_first_step: ERKStepSetInitStep,
    set_max_step: ERKStepSetMaxStep,
    set_max_warnings: ERKStepSetMaxHnilWarns,
    set_stop_time: ERKStepSetStopTime,
    evolve: ERKStepEvolve,
    error_test_failures: ERKStepGetNumErrTestFails,
    free: ERKStepFree,
};
