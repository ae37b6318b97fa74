//! CVODE, ARKStep and IDA, behind one interface.
//!
//! They keep the history, and choose the steps and the orders. Their weights, their norm and their
//! nonlinear solver are ours. They count time from the run's start, forward, in units of about the
//! first step, so no origin, scale or direction of the user's can upset them.

pub(super) mod callbacks;
mod integrator;

use std::ffi::{c_int, c_long, c_void};

pub(super) use integrator::Integrator;
use sundials_sys::{CVEwtFn, N_Vector, SUNNonlinearSolver};

use crate::Real;

pub(super) type Memory = *mut c_void;

/// As the glue numbers them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) enum Kind {
    Cvode,
    Arkstep,
    Ida,
}

/// The calls that the integrators have in common. Each needs live arguments, and memory of its own
/// package.
pub(super) struct Package {
    pub kind: Kind,
    pub set_weights: unsafe extern "C" fn(Memory, CVEwtFn) -> c_int,
    pub set_corrector: unsafe extern "C" fn(Memory, SUNNonlinearSolver) -> c_int,
    pub set_first_step: unsafe extern "C" fn(Memory, Real) -> c_int,
    pub set_max_error_test_failures: unsafe extern "C" fn(Memory, c_int) -> c_int,
    pub set_stop_time: unsafe extern "C" fn(Memory, Real) -> c_int,
    /// Takes the stop time, and where to put the state, IDA's rate and the time reached.
    pub step: unsafe fn(Memory, Real, N_Vector, N_Vector, *mut Real) -> c_int,
    pub interpolate: unsafe extern "C" fn(Memory, Real, c_int, N_Vector) -> c_int,
    pub error_test_failures: unsafe extern "C" fn(Memory, *mut c_long) -> c_int,
    pub free: unsafe extern "C" fn(*mut Memory),
    pub corrector: unsafe fn(Memory) -> Corrector,
    /// Whether a step's result is that of Newton's method, which has checked it.
    pub ends_on_a_solve: bool,
}

/// The equation `correction + offset = γ f(time, predicted + correction)`, in the integrator's time.
pub(super) struct Corrector {
    pub time: Real,
    pub gamma: Real,
    /// A factor and a vector.
    pub offset: (Real, N_Vector),
}
