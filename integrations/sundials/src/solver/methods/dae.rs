//! IDA's backward differentiation formulas, for `mass y' = f` with some masses zero.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use sundials_sys::{self as sys, N_Vector};

use super::{Goal, Method, Run, first_step};
use crate::Real;
use crate::solver::error::{Result, require};
use crate::solver::linear::Masses;
use crate::solver::space::Space;
use crate::solver::sundials::{self, Corrector, Integrator, Memory, Package};
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem, Vector, positivity, steady};

pub(in crate::solver) struct Dae {
    masses: Masses,
}

impl Dae {
    pub fn new(space: &Space, mass: &Vector) -> Result<Self> {
        space.require_member(mass)?;
        let greatest = space.max_norm(mass)?;
        require(greatest.is_finite(), "a mass", greatest, "a finite number")?;
        Ok(Self { masses: Masses::new(mass)? })
    }
}

impl Method for Dae {
    fn name(&self) -> &'static str {
        "DAE"
    }

    fn make_consistent(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &mut Owned,
    ) -> Result<()> {
        let solved = self.masses.balance(problem, now, y).and_then(|()| {
            // With γ = 0, the components that have a mass stay where they are.
            steady::find_root(problem, now, y, &self.masses.rows(0.0)?)
        });
        *y = solved.map_err(|setback| setback.into_error(now.rounded))?;
        Ok(())
    }

    fn start(
        &mut self,
        problem: &mut Problem,
        now: Instant,
        y: &Vector,
        goal: Goal,
    ) -> Result<Box<dyn Run>> {
        // The constrained components' rates are unknown, and start as zero. So the first step is
        // so short that nothing moves by more than its tolerance.
        let mut rate = first_step::initial_rate(problem, now, y)?;
        rate.mul_by(&self.masses.inverse)?;
        let (_, [_, speed]) = first_step::measure(problem, now, y, &rate)?;
        let way = goal.limit(now).since(now).abs();
        let length = (0.5 / speed).min(1e-3 * way).max(Real::MIN_POSITIVE);
        positivity::watch(problem, &self.masses.rows(length)?, y)?;
        let mut run = Integrator::new(&IDA, problem, now, y, length)?;
        let rate = run.attach_rate(&rate)?;
        run.masses = Some(self.masses.try_clone()?);
        // SAFETY: the context and the vectors are live, and so is the memory once it is adopted.
        unsafe {
            let memory = run.adopt(sys::IDACreate(run.context()))?;
            run.check(sys::IDAInit(memory, Some(unused_residual), 0.0, run.state(), rate))?;
            run.configure()
        }
    }
}

/// IDA insists on a residual, but only its own Newton solver would call it.
extern "C" fn unused_residual(
    _: Real,
    _: N_Vector,
    _: N_Vector,
    _: N_Vector,
    _: *mut c_void,
) -> c_int {
    -1
}

const IDA: Package = Package {
    kind: sundials::Kind::Ida,
    set_weights: sys::IDAWFtolerances,
    set_corrector: sys::IDASetNonlinearSolver,
    set_first_step: sys::IDASetInitStep,
    set_max_error_test_failures: sys::IDASetMaxErrTestFails,
    set_stop_time: sys::IDASetStopTime,
    step: |memory, stop, state, rate, reached| {
        // SAFETY: the duty of whoever calls a package.
        unsafe { sys::IDASolve(memory, stop, reached, state, rate, sys::IDA_ONE_STEP) }
    },
    interpolate: sys::IDAGetDky,
    error_test_failures: sys::IDAGetNumErrTestFails,
    free: sys::IDAFree,
    corrector,
    ends_on_a_solve: true,
};

/// IDA's equation is `mass (predicted rate + cj correction) = f`.
unsafe fn corrector(memory: Memory) -> Corrector {
    let (mut time, mut cj, mut data) = (0.0, 0.0, null_mut());
    let [mut predicted, mut predicted_rate, mut y, mut rate, mut residual] = [null_mut(); 5];
    // SAFETY: the duty of whoever calls a package.
    unsafe {
        sys::IDAGetNonlinearSystemData(
            memory,
            &mut time,
            &mut predicted,
            &mut predicted_rate,
            &mut y,
            &mut rate,
            &mut residual,
            &mut cj,
            &mut data,
        )
    };
    Corrector { time, gamma: 1.0 / cj, offset: (1.0 / cj, predicted_rate) }
}
