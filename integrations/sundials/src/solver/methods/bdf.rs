//! CVODE's backward differentiation formulas, of order 1 to 5.

use std::ptr::null_mut;

use sundials_sys as sys;

use super::first_step::{self, Accuracy};
use super::{Goal, Method, Run};
use crate::solver::error::Result;
use crate::solver::linear::Rows;
use crate::solver::sundials::{self, Corrector, Integrator, Memory, Package, callbacks};
use crate::solver::time::Instant;
use crate::solver::{Problem, Vector, positivity};

pub(in crate::solver) struct Bdf;

impl Method for Bdf {
    fn name(&self) -> &'static str {
        "stiff"
    }

    fn start(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Box<dyn Run>> {
        let rate = first_step::initial_rate(problem, now, y)?;
        let accuracy = Accuracy { order: 1, allowance: 0.5 };
        let length = first_step::estimate(problem, now, (y, &rate), goal, accuracy)?;
        positivity::watch(problem, &Rows::Ode { gamma: length }, y)?;
        let mut run = Integrator::new(&CVODE, problem, now, y, length)?;
        // SAFETY: the context and the state are live, and so is the memory once it is adopted.
        unsafe {
            let memory = run.adopt(sys::CVodeCreate(sys::CV_BDF, run.context()))?;
            run.check(sys::CVodeInit(memory, Some(callbacks::main_rate), 0.0, run.state()))?;
            run.check(sys::CVodeSetMaxHnilWarns(memory, -1))?;
            run.configure()
        }
    }
}

const CVODE: Package = Package {
    kind: sundials::Kind::Cvode,
    set_weights: sys::CVodeWFtolerances,
    set_corrector: sys::CVodeSetNonlinearSolver,
    set_first_step: sys::CVodeSetInitStep,
    set_max_error_test_failures: sys::CVodeSetMaxErrTestFails,
    set_stop_time: sys::CVodeSetStopTime,
    step: |memory, stop, state, _, reached| {
        // SAFETY: the duty of whoever calls a package.
        unsafe { sys::CVode(memory, stop, state, reached, sys::CV_ONE_STEP) }
    },
    interpolate: sys::CVodeGetDky,
    error_test_failures: sys::CVodeGetNumErrTestFails,
    free: sys::CVodeFree,
    corrector,
    ends_on_a_solve: true,
};

/// CVODE's equation is `correction + rl1 zn1 = γ f`.
unsafe fn corrector(memory: Memory) -> Corrector {
    let (mut time, mut gamma, mut rl1) = (0.0, 0.0, 0.0);
    let ([mut predicted, mut y, mut rate, mut zn1], mut data) = ([null_mut(); 4], null_mut());
    // SAFETY: the duty of whoever calls a package.
    unsafe {
        sys::CVodeGetNonlinearSystemData(
            memory,
            &mut time,
            &mut predicted,
            &mut y,
            &mut rate,
            &mut gamma,
            &mut rl1,
            &mut zn1,
            &mut data,
        )
    };
    Corrector { time, gamma, offset: (rl1, zn1) }
}
