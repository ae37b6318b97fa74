//! CVODE and IDA on serial vectors, with a direct solver and a Jacobian from differences. For a
//! non-stiff problem, CVODE's Adams method with its fixed-point iteration.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::ptr::{from_ref, null_mut};

use sundials_sys::*;
use warpvec_test_set::{Kind, Problem};

use crate::Solved;

const MAX_STEPS: c_long = 2_000_000;

struct Counted<'p> {
    problem: &'p Problem,
    calls: Cell<u64>,
    /// A stretch that starts at a jump must see the rates after it.
    earliest: Cell<f64>,
}

/// # Safety
/// The vector must be serial, and unused by anything else for as long as the slice is.
unsafe fn elements<'v>(vector: N_Vector) -> &'v mut [f64] {
    // SAFETY: the caller's duty.
    unsafe {
        std::slice::from_raw_parts_mut(N_VGetArrayPointer(vector), N_VGetLength(vector) as usize)
    }
}

unsafe extern "C" fn rates(t: f64, y: N_Vector, f: N_Vector, data: *mut c_void) -> c_int {
    // SAFETY: SUNDIALS passes two distinct vectors, and the data that `solve` gave it.
    let (y, f, counted) = unsafe { (elements(y), elements(f), &*data.cast::<Counted>()) };
    counted.calls.set(counted.calls.get() + 1);
    f.fill(0.0);
    (counted.problem.rates)(t.max(counted.earliest.get()), y, f);
    // A positive number asks for a shorter step.
    f.iter().any(|rate| rate.is_nan()).into()
}

unsafe extern "C" fn residual(
    t: f64,
    y: N_Vector,
    rate: N_Vector,
    f: N_Vector,
    data: *mut c_void,
) -> c_int {
    // SAFETY: as in `rates`.
    unsafe {
        let flag = rates(t, y, f, data);
        if let Kind::Dae(masses) = (*data.cast::<Counted>()).problem.kind {
            elements(f)
                .iter_mut()
                .zip(elements(rate))
                .zip(masses)
                .for_each(|((f, rate), mass)| *f -= mass * *rate);
        }
        flag
    }
}

/// `None` if the integrator failed.
pub fn solve(problem: &Problem, tolerance: f64) -> Option<Solved> {
    let counted = Counted { problem, calls: Cell::new(0), earliest: Cell::new(0.0) };
    let (data, len) = (from_ref(&counted).cast_mut().cast(), problem.start.len() as sunindextype);
    let (absolute, mut steps, mut t, mut flag) = (tolerance * problem.floor, 0, 0.0, 0);
    // SAFETY: each object is made before it is used and freed after, and the data outlives them all.
    unsafe {
        let mut context = null_mut();
        SUNContext_Create(comm_no_mpi(), &mut context);
        SUNContext_ClearErrHandlers(context);
        let [y, rate] = [(); 2].map(|()| N_VNew_Serial(len, context));
        elements(y).copy_from_slice(&problem.start);
        let (matrix, linear) = if let Kind::Stiff(Some(width)) = problem.kind {
            let matrix = SUNBandMatrix(len, width as _, width as _, context);
            (matrix, SUNLinSol_Band(y, matrix, context))
        } else {
            let matrix = SUNDenseMatrix(len, len, context);
            (matrix, SUNLinSol_Dense(y, matrix, context))
        };
        let fixed_point = SUNNonlinSol_FixedPoint(y, 0, context);
        for &stop in problem.stops {
            let mut taken = 0;
            if let Kind::Dae(_) = problem.kind {
                let mut ida = IDACreate(context);
                rates(t, y, rate, data);
                IDAInit(ida, Some(residual), t, y, rate);
                IDASetUserData(ida, data);
                IDASStolerances(ida, tolerance, absolute);
                IDASetLinearSolver(ida, linear, matrix);
                IDASetMaxNumSteps(ida, MAX_STEPS);
                IDASetStopTime(ida, stop);
                flag = flag.min(IDASolve(ida, stop, &mut t, y, rate, IDA_NORMAL));
                IDAGetNumSteps(ida, &mut taken);
                IDAFree(&mut ida);
            } else {
                let is_stiff = problem.kind != Kind::NonStiff;
                let mut cvode = CVodeCreate(if is_stiff { CV_BDF } else { CV_ADAMS }, context);
                CVodeInit(cvode, Some(rates), t, y);
                CVodeSetUserData(cvode, data);
                CVodeSStolerances(cvode, tolerance, absolute);
                match is_stiff {
                    true => CVodeSetLinearSolver(cvode, linear, matrix),
                    false => CVodeSetNonlinearSolver(cvode, fixed_point),
                };
                CVodeSetMaxNumSteps(cvode, MAX_STEPS);
                CVodeSetMaxHnilWarns(cvode, -1);
                CVodeSetStopTime(cvode, stop);
                flag = flag.min(CVode(cvode, stop, y, &mut t, CV_NORMAL));
                CVodeGetNumSteps(cvode, &mut taken);
                CVodeFree(&mut cvode);
            }
            steps += taken as u64;
            counted.earliest.set(stop.next_up());
        }
        let error = problem.error(elements(y));
        SUNNonlinSolFree(fixed_point);
        SUNLinSolFree(linear);
        SUNMatDestroy(matrix);
        [y, rate].into_iter().for_each(|vector| N_VDestroy(vector));
        SUNContext_Free(&mut context);
        (flag >= 0).then_some(Solved { error, steps, calls: counted.calls.get() })
    }
}
