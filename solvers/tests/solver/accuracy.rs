//! Solutions are right, and are reached in the way that was asked for.

use std::cell::RefCell;
use std::f64::consts::PI;

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::Solver;

use crate::problems::{
    DECAY_START, Method, Outcome, Vector, assert_on_decay_curve, decay, distance,
};

pub fn errors_shrink_with_the_tolerance(ctx: &Context, method: Method) -> Result<()> {
    // Logistic growth at a rate that changes with time.
    let (y0, end) = ([0.05, 0.3, 0.6, 0.9], 4.0f64);
    let exact = y0.map(|y0| 1.0 / (1.0 + (1.0 / y0 - 1.0) * (-end.sin()).exp()));
    let mut previous = f64::INFINITY;
    for tolerance in [1e-4, 1e-7, 1e-10] {
        let rhs = |t: f64, y: &Vector, dy: &mut Vector| Ok(dy.assign(y * (1.0 - y) * t.cos())?);
        let mut solver = method.solver(ctx, &y0, rhs)?;
        let error =
            distance(solver.set_tolerances(tolerance, tolerance)?.advance_to(end)?, &exact)?;
        assert!(error < 300.0 * tolerance && error < previous / 20.0, "{error:e} at {tolerance:e}");
        previous = error;
    }
    Ok(())
}

pub fn a_smooth_problem_takes_few_steps(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &DECAY_START, decay)?;
    solver.set_tolerances(1e-6, 1e-6)?.advance_to(1.0)?;
    assert!(solver.statistics().steps <= 7, "{:?}", solver.statistics());
    assert_on_decay_curve(&solver)
}

pub fn robertson_matches_published_values(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[1.0, 0.0, 0.0], |_t, y, dy| {
        let y = y.host_read()?;
        let (slow, fast) = (0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] * y[1]);
        Ok(dy.copy_from_slice(&[-slow, slow - fast, fast])?)
    })?;
    solver.set_vector_tolerances(1e-8, &NVector::from_slice(ctx, &[1e-12, 1e-16, 1e-12])?)?;
    // The values at t = 40 that the literature on stiff solvers uses as the reference.
    let published = [0.715_827_068_7, 0.918_553_476_4e-5, 0.284_163_745_7];
    for (found, published) in solver.advance_to(40.0)?.to_vec()?.into_iter().zip(published) {
        assert!((found / published - 1.0).abs() < 1e-6, "{found:e}, not {published:e}");
    }
    let statistics = solver.statistics();
    assert!(statistics.steps < 1000 && statistics.newton_iterations >= statistics.steps);
    Ok(())
}

pub fn vector_tolerances_guard_small_components(ctx: &Context, method: Method) -> Result<()> {
    let rates = NVector::from_slice(ctx, &[-0.01, -5.0])?;
    let small_error = |absolute: [f64; 2]| -> Result<f64> {
        let mut solver =
            method.solver(ctx, &[1.0, 1e-12], |_t, y, dy| Ok(dy.prod_from(&rates, y)?))?;
        solver.set_vector_tolerances(1e-6, &NVector::from_slice(ctx, &absolute)?)?;
        Ok((solver.advance_to(1.0)?.to_vec()?[1] / (1e-12 * f64::exp(-5.0)) - 1.0).abs())
    };
    let guarded = small_error([1e-6, 1e-22])?;
    assert!(guarded < 1e-4 && small_error([1e-6, 1e-6])? > 30.0 * guarded);
    Ok(())
}

/// `uᵢ' = uᵢ₋₁ - 2 uᵢ + uᵢ₊₁`, with fixed ends.
fn diffusion(_t: f64, u: &Vector, du: &mut Vector) -> Outcome {
    let n = u.len();
    let (left, middle, right) = (u.slice(..n - 2)?, u.slice(1..n - 1)?, u.slice(2..)?);
    Ok(du.slice_mut(1..n - 1)?.assign(left + right - &middle * 2.0)?)
}

pub fn a_stencil_agrees_with_the_cpu_and_the_exact_solution(
    ctx: &Context,
    method: Method,
) -> Result<()> {
    let (n, angle, end) = (300_001, PI / 5.0, 2.0);
    let mode = |height: f64| Vec::from_iter((0..n).map(|i| height * (angle * f64::from(i)).sin()));
    let solve = |ctx: &Context| -> Result<NVector> {
        let mut solver = method.solver(ctx, &mode(1.0), diffusion)?;
        solver.set_tolerances(1e-7, 1e-7)?.advance_to(end)?;
        Ok(solver.into_state())
    };
    let found = solve(ctx)?;
    assert!(distance(&found, &mode(((2.0 * angle.cos() - 2.0) * end).exp()))? < 1e-5);
    assert!(distance(&found, &solve(&Context::cpu())?.to_vec()?)? < 1e-7);
    Ok(())
}

pub fn a_preconditioner_saves_iterations(ctx: &Context, method: Method) -> Result<()> {
    // Each component is drawn to cos t, at its own rate from 1 to 10,000.
    let rates = Vec::from_iter((0..2001).map(|i| 10f64.powf(f64::from(i) / 500.0)));
    let rates = NVector::from_slice(ctx, &rates)?;
    let rhs =
        |t: f64, y: &Vector, dy: &mut Vector| Ok(dy.assign((t.cos() - y) * &rates - t.sin())?);
    let [mut plain, mut helped] =
        [(); 2].map(|()| method.solver(ctx, &[1.0; 2001], rhs).expect("a legal start"));

    helped.set_preconditioner(|system, r, z| Ok(z.assign(r / (&rates * system.gamma + 1.0))?))?;
    for solver in [&mut plain, &mut helped] {
        assert!(distance(solver.advance_to(1.0)?, &[f64::cos(1.0); 2001])? < 1e-4);
    }
    let [plain, helped] = [plain, helped].map(|solver| solver.statistics());
    assert!(helped.krylov_iterations < plain.krylov_iterations, "{helped:?} {plain:?}");
    assert_eq!(helped.preconditioner_solves, helped.newton_iterations);
    Ok(())
}

pub fn unwritten_rates_are_zero(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[1.0, 5.0, 7.0], |_t, y, dy| {
        assert_eq!(dy.to_vec()?, [0.0; 3]);
        Ok(dy.slice_mut(..1)?.axpy(-1.0, &y.slice(..1)?)?)
    })?;
    let y = solver.advance_to(1.0)?.to_vec()?;
    assert!((y[0] - f64::exp(-1.0)).abs() < 1e-5);
    assert_eq!(y[1..], [5.0, 7.0]);
    Ok(())
}

pub fn steps_respect_their_bounds(ctx: &Context, method: Method) -> Result<()> {
    let times = RefCell::new(Vec::new());
    let mut solver = method.solver(ctx, &DECAY_START, |t, y, dy| {
        times.borrow_mut().push(t);
        decay(t, y, dy)
    })?;
    // Some of these differ only by rounding, or by little more.
    for end in [0.0, 0.3, 0.1 + 0.2, 0.3, 0.3 + 1e-15, 0.3 + 1e-9, 1.0, 1.001, 2.0] {
        let earlier_calls = times.borrow().len();
        solver.advance_to(end)?;
        assert_eq!(solver.time(), end);
        assert!(times.borrow()[earlier_calls..].iter().all(|&t| t <= end), "a call after {end}");
        assert_on_decay_curve(&solver)?;
    }
    let before = solver.statistics();
    assert_eq!(before.rhs_evaluations, times.borrow().len() as u64);
    solver.set_max_step_size(0.01)?.advance_to(3.0)?;
    assert!(before.steps < 150 && solver.statistics().steps >= before.steps + 100);
    assert_on_decay_curve(&solver)
}

pub fn a_restart_takes_a_new_state(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[9.0; 3], decay)?;
    solver.advance_to(2.0)?;
    solver.restart(0.0, &NVector::from_slice(ctx, &DECAY_START)?)?;
    solver.advance_to(1.0)?;
    assert_on_decay_curve(&solver)?;
    drop(solver);
    assert_eq!(ctx.memory_stats().live_bytes, 0);
    Ok(())
}

pub fn the_closure_fuses_with_the_integrator(ctx: &Context, method: Method) -> Result<()> {
    let launches_and_calls = |mut solver: Solver| -> Result<(u64, u64)> {
        let before = ctx.counters();
        solver.advance_to(1.0)?;
        Ok(((ctx.counters() - before).launches, solver.statistics().rhs_evaluations))
    };
    let y0 = vec![1.0; 40_000];
    let (fused, calls) = launches_and_calls(method.solver(ctx, &y0, decay)?)?;
    let (flushed, _) = launches_and_calls(method.solver(ctx, &y0, |t, y, dy| {
        ctx.flush()?;
        decay(t, y, dy)?;
        Ok(ctx.flush()?)
    })?)?;
    assert!(fused + calls < flushed, "{fused} and {flushed} launches for {calls} calls");
    Ok(())
}
