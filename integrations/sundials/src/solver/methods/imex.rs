//! ARKStep's additive Runge-Kutta pair of order 4: explicit in one term, and implicit in the other.

use std::ffi::{c_int, c_long, c_void};
use std::ptr::null_mut;

use sundials_sys::{self as sys, CVEwtFn, CVRhsFn, N_Vector};

use super::first_step::{self, Accuracy};
use super::nodes::{Node, Nodes, Polynomial};
use super::{Goal, Method, Run, Step};
use crate::Real;
use crate::solver::error::{Attempt, Result, Setback};
use crate::solver::linear::Rows;
use crate::solver::model::Term;
use crate::solver::newton::{self, Equation};
use crate::solver::sundials::{self, Corrector, Integrator, Memory, Package, callbacks};
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, SolveError, Vector};

/// `ARK_ONE_STEP` and `ARK_INTERP_LAGRANGE`, as the glue asserts.
const ONE_STEP: c_int = 2;
const LAGRANGE: c_int = 1;
/// One will do for a part of an accepted step, unless the right-hand side is rough.
const MAX_SIDE_STEPS: usize = 1000;
/// The share of a step below which more nodes do not help: the solution has a kink there.
const LEAST_GAP: Real = 0.05;
/// Where in a gap its polynomial is checked. In the middle, its slope is right however wrong it is.
const CHECKED_SHARES: [Real; 2] = [0.25, 0.8];
/// The method's own, so that a check can use the step's preconditioner.
const DIAGONAL: Real = 0.25;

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
        Ok(Box::new(Steps { main, nodes, h: 0.0, checked: None }))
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
/// problems. So this keeps the latest states for polynomials of its own, and checks each of those.
struct Steps {
    main: Box<dyn Run>,
    nodes: Nodes,
    /// The last step's signed length.
    h: Real,
    /// A gap between nodes whose polynomial has passed.
    checked: Option<usize>,
}

impl Steps {
    /// Whether the polynomial solves the equations to within the tolerances at `time`. A stiff term
    /// magnifies its defect, so the measure is how far an implicit stage would move it.
    fn fits(&self, problem: &mut Problem, polynomial: &Polynomial, time: Instant) -> Attempt<bool> {
        let (gamma, mut y) = (DIAGONAL * self.h, polynomial.value(time)?);
        problem.control.enforce_signs(&mut y)?;
        let Problem { model, control, .. } = problem;
        let weights = control.weights(&model.space, time.rounded, &y)?;
        let mut offset = polynomial.slope(time, gamma)?;
        offset.axpy(-gamma, &model.evaluate(Term::Explicit, time, &y)?)?;
        let defect = (&offset - &model.evaluate(Term::Main, time, &y)? * gamma).eval()?;
        if control.norms(&model.space, [&defect], &weights)?[0] <= 1.0 {
            return Ok(true);
        }
        let (rows, offset) = (&Rows::Ode { gamma }, (1.0, &*offset));
        let equation = Equation { time, rows, predicted: &y, offset, weights: &weights };
        Ok(newton::correct(problem, &equation, 1.0)?.1 <= 1.0)
    }

    fn check(&self, problem: &mut Problem, gap: usize) -> Result<bool> {
        let (polynomial, (start, length)) = (self.nodes.polynomial(gap), self.nodes.span(gap));
        for share in CHECKED_SHARES {
            match self.fits(problem, &polynomial, start.time.plus(share * length)) {
                Ok(true) => {}
                Err(Setback::Fatal(error)) => return Err(error),
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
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
        (self.h, self.checked) = (step.end.since(now), None);
        self.nodes.extend(Node { time: step.end, y: step.state.try_clone()? });
        Ok(step)
    }

    /// Where the states are too far apart, as they may be at the start, a step on the side halves
    /// the gap, and serves the other outputs there too.
    fn interpolate(&mut self, problem: &mut Problem, time: Instant) -> Result<Owned> {
        loop {
            let gap = self.nodes.gap_of(time);
            let (start, length) = self.nodes.span(gap);
            if length.abs() <= LEAST_GAP * self.h.abs() {
                return step_aside(problem, start, time);
            }
            if self.checked == Some(gap) || self.check(problem, gap)? {
                self.checked = Some(gap);
                return self.nodes.polynomial(gap).value(time);
            }
            let middle = start.time.plus(0.5 * length);
            let y = step_aside(problem, start, middle)?;
            self.nodes.divide(gap, Node { time: middle, y });
            self.checked = None;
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
