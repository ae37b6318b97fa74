//! ARKStep's additive Runge-Kutta pair of order 4: explicit in one term, and implicit in the other.

use std::ffi::{c_int, c_long, c_void};
use std::ptr::null_mut;

use sundials_sys::{self as sys, CVEwtFn, CVRhsFn, N_Vector};

use super::first_step::{self, Accuracy};
use super::{Goal, Method, Run, Step};
use crate::Real;
use crate::solver::error::Result;
use crate::solver::sundials::{self, Corrector, Integrator, Memory, Package, callbacks};
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, SolveError, Vector};

/// `ARK_ONE_STEP` and `ARK_INTERP_LAGRANGE`, as the glue asserts.
const ONE_STEP: c_int = 2;
const LAGRANGE: c_int = 1;
/// One will do for a part of an accepted step, unless the right-hand side is rough.
const MAX_SIDE_STEPS: usize = 1000;

// sundials-sys links ARKODE, and declares none of it. Every supported release has these names.
unsafe extern "C" {
    fn ARKStepCreate(
        explicit: CVRhsFn,
        implicit: CVRhsFn,
        t: Real,
        y: N_Vector,
        context: sys::SUNContext,
    ) -> Memory;
    fn ARKStepWFtolerances(memory: Memory, weights: CVEwtFn) -> c_int;
    fn ARKStepSetNonlinearSolver(memory: Memory, solver: sys::SUNNonlinearSolver) -> c_int;
    fn ARKStepSetDeduceImplicitRhs(memory: Memory, deduce: c_int) -> c_int;
    fn ARKStepSetInterpolantType(memory: Memory, kind: c_int) -> c_int;
    fn ARKStepSetInitStep(memory: Memory, step: Real) -> c_int;
    fn ARKStepSetMaxErrTestFails(memory: Memory, count: c_int) -> c_int;
    fn ARKStepSetMaxHnilWarns(memory: Memory, count: c_int) -> c_int;
    fn ARKStepSetStopTime(memory: Memory, t: Real) -> c_int;
    fn ARKStepEvolve(memory: Memory, to: Real, y: N_Vector, t: *mut Real, task: c_int) -> c_int;
    fn ARKStepGetDky(memory: Memory, t: Real, derivative: c_int, y: N_Vector) -> c_int;
    fn ARKStepGetNumErrTestFails(memory: Memory, count: *mut c_long) -> c_int;
    fn ARKStepGetNonlinearSystemData(
        memory: Memory,
        t: *mut Real,
        predicted: *mut N_Vector,
        stage: *mut N_Vector,
        rate: *mut N_Vector,
        gamma: *mut Real,
        known: *mut N_Vector,
        data: *mut *mut c_void,
    ) -> c_int;
    fn ARKStepFree(memory: *mut Memory);
}

pub(in crate::solver) struct Imex;

impl Method for Imex {
    fn name(&self) -> &'static str {
        "IMEX"
    }

    fn start(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Box<dyn Run>> {
        let rate = first_step::initial_rate(problem, now, y)?;
        let accuracy = Accuracy { order: 3, allowance: 1.0 };
        let length = first_step::estimate(problem, now, (y, &rate), goal, accuracy)?;
        let main = integrator(problem, now, y, length)?;
        Ok(Box::new(Steps { main, last_start: (now, y.try_clone()?) }))
    }
}

fn integrator(
    problem: &Problem,
    now: Instant,
    y: &Vector,
    first_step: Real,
) -> Result<Box<dyn Run>> {
    let mut run = Integrator::new(&ARKSTEP, problem, now, y, first_step)?;
    let (explicit, implicit) = (callbacks::explicit_rate, callbacks::main_rate);
    // SAFETY: the context and the state are live, and so is the memory once it is adopted.
    unsafe {
        let memory = ARKStepCreate(Some(explicit), Some(implicit), 0.0, run.state(), run.context());
        run.adopt(memory)?;
        // A stiff term multiplies the error of any state that it is evaluated at. So its values
        // come from the stages' own equations, and ARKStep's interpolant uses states alone.
        run.check(ARKStepSetDeduceImplicitRhs(memory, 1))?;
        run.check(ARKStepSetInterpolantType(memory, LAGRANGE))?;
        run.check(ARKStepSetMaxHnilWarns(memory, -1))?;
        run.configure()
    }
}

struct Steps {
    main: Box<dyn Run>,
    last_start: (Instant, Owned),
}

impl Run for Steps {
    fn step(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Step> {
        self.last_start = (now, y.try_clone()?);
        self.main.step(problem, now, y, goal)
    }

    /// Nothing bounds the error of ARKStep's interpolants, which reaches a hundred tolerances on
    /// smooth problems. So this takes the last step again, as far as `time`.
    fn interpolate(&mut self, problem: &mut Problem, time: Instant) -> Result<Owned> {
        let (mut now, mut y) = (self.last_start.0, self.last_start.1.try_clone()?);
        let goal = Goal { end: time, max_step: Real::INFINITY, wanted: None };
        let mut run = None;
        for _ in 0..MAX_SIDE_STEPS {
            let way = time.since(now) * problem.model.direction.sign();
            if way < Real::MIN_POSITIVE {
                return Ok(y);
            }
            let mut side = run.take().map_or_else(|| integrator(problem, now, &y, way), Ok)?;
            let step = side.step(problem, now, &y, goal)?;
            (now, y, run) = (step.end, step.state, (!step.ends_run).then_some(side));
        }
        Err(SolveError::Stalled { time: now.rounded })
    }
}

const ARKSTEP: Package = Package {
    kind: sundials::Kind::Arkstep,
    set_weights: ARKStepWFtolerances,
    set_corrector: ARKStepSetNonlinearSolver,
    set_first_step: ARKStepSetInitStep,
    set_max_error_test_failures: ARKStepSetMaxErrTestFails,
    set_stop_time: ARKStepSetStopTime,
    step: |memory, stop, state, _, reached| {
        // SAFETY: the duty of whoever calls a package.
        unsafe { ARKStepEvolve(memory, stop, state, reached, ONE_STEP) }
    },
    interpolate: ARKStepGetDky,
    error_test_failures: ARKStepGetNumErrTestFails,
    free: ARKStepFree,
    corrector,
    ends_on_a_solve: false,
};

/// A stage's equation is `correction - known = γ f`.
unsafe fn corrector(memory: Memory) -> Corrector {
    let (mut time, mut gamma) = (0.0, 0.0);
    let ([mut predicted, mut stage, mut rate, mut known], mut data) = ([null_mut(); 4], null_mut());
    // SAFETY: the duty of whoever calls a package.
    unsafe {
        ARKStepGetNonlinearSystemData(
            memory,
            &mut time,
            &mut predicted,
            &mut stage,
            &mut rate,
            &mut gamma,
            &mut known,
            &mut data,
        )
    };
    Corrector { time, gamma, offset: (-1.0, known) }
}
