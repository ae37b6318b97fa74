//! ARKStep's additive Runge-Kutta pair of order 4: explicit in one term, and implicit in the other.

use std::ffi::{c_int, c_long, c_void};
use std::ptr::null_mut;

use sundials_sys::{self as sys, CVEwtFn, CVRhsFn, N_Vector};

use super::first_step::{self, Accuracy};
use super::nodes::{Node, Nodes};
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
/// The share of a step below which more nodes do not help: the solution has a kink there.
const LEAST_GAP: Real = 0.1;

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
    fn ARKStepSetInterpolantDegree(memory: Memory, degree: c_int) -> c_int;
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
        let nodes = Nodes::new(Node { time: now, y: y.try_clone()? });
        Ok(Box::new(Steps { main, nodes, last_length: 0.0 }))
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
        // come from the stages' own equations, and ARKStep's interpolant, which is not used, is the
        // cheapest that evaluates nothing.
        run.check(ARKStepSetDeduceImplicitRhs(memory, 1))?;
        run.check(ARKStepSetInterpolantType(memory, LAGRANGE))?;
        run.check(ARKStepSetInterpolantDegree(memory, 1))?;
        run.check(ARKStepSetMaxHnilWarns(memory, -1))?;
        run.configure()
    }
}

/// Nothing bounds the error of ARKStep's interpolants, which reaches a hundred tolerances on smooth
/// problems. So this keeps the latest states for a polynomial of its own.
struct Steps {
    main: Box<dyn Run>,
    nodes: Nodes,
    last_length: Real,
}

impl Run for Steps {
    fn step(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Step> {
        let step = self.main.step(problem, now, y, goal)?;
        self.last_length = step.end.since(now).abs();
        self.nodes.extend(Node { time: step.end, y: step.state.try_clone()? });
        Ok(step)
    }

    /// Where the states are too far apart, as they may be at the start, a step on the side halves
    /// the gap, and serves the other outputs there too.
    fn interpolate(&mut self, problem: &mut Problem, time: Instant) -> Result<Owned> {
        loop {
            let [before, after] = self.nodes.around(time);
            let gap = after.time.since(before.time);
            if let Some(y) = self.nodes.estimate(problem, time)? {
                return Ok(y);
            }
            if gap.abs() <= LEAST_GAP * self.last_length {
                return step_aside(problem, before, time);
            }
            let middle = before.time.plus(0.5 * gap);
            let y = step_aside(problem, before, middle)?;
            self.nodes.insert(Node { time: middle, y });
        }
    }
}

/// The solution at `time`, by a run of its own from a node of the last step.
fn step_aside(problem: &mut Problem, from: &Node, time: Instant) -> Result<Owned> {
    let (mut now, mut y) = (from.time, from.y.try_clone()?);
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
