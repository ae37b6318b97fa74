//! Steps and Newton's method where the usual signs of trouble are missing.

use std::cell::Cell;
use std::f64::consts::PI;

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, NVector};
use warpvec_ode::{Interrupt, Reason, SolveError, Solver};

use crate::problems::{DECAY_START, Method, assert_on_decay_curve, decay, distance, on_host};
use crate::time::circle;

pub fn forcing_in_any_tenth_of_the_span_is_felt(ctx: &Context, method: Method) -> Result<()> {
    for start in [40.0, 3.0, 17.0, 66.6, 90.0] {
        let force = move |t: f64| f64::from(start < t && t < start + 10.0);
        let mut solver =
            method.solver(ctx, &[0.0], |t, y, dy| Ok(dy.assign(force(t) - y * 0.01)?))?;
        let exact = 100.0 * (0.1f64.exp() - 1.0) * (0.01 * (start - 100.0)).exp();
        assert!(
            distance(solver.advance_to(100.0)?, &[exact])? < 1e-3,
            "{:?} from {start}",
            solver.state()
        );
    }
    Ok(())
}

pub fn many_short_calls_take_a_step_each(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &DECAY_START, decay)?;
    for call in 1..=1000 {
        solver.advance_to(f64::from(call) / 1000.0)?;
    }
    assert!(solver.statistics().steps < 1040, "{solver:?}");
    assert_on_decay_curve(&solver)
}

pub fn idle_unknowns_hide_no_error(ctx: &Context, method: Method) -> Result<()> {
    let error = |len: usize| -> Result<f64> {
        let mut solver =
            method.solver(ctx, &Vec::from_iter((0..len).map(|i| f64::from(i != 1))), circle)?;
        distance(&solver.advance_to(10.0)?.slice(..2)?, &[f64::cos(10.0), f64::sin(10.0)])
    };
    let (alone, among_many) = (error(2)?, error(400_002)?);
    assert!(
        among_many < 2.0 * alone && (method != Method::NonStiff || among_many < 1e-6),
        "{among_many:e} and {alone:e}"
    );
    Ok(())
}

pub fn one_retry_at_any_call_is_harmless(ctx: &Context, method: Method) -> Result<()> {
    for refused in 0..60 {
        let calls = Cell::new(0);
        let mut solver = method.solver(ctx, &DECAY_START, |t, y, dy| {
            match calls.replace(calls.get() + 1) == refused {
                true => Err(Interrupt::Retry),
                false => decay(t, y, dy),
            }
        })?;
        solver.advance_to(5.0)?;
        assert_eq!(solver.statistics().retries, 1);
        assert_on_decay_curve(&solver)?;
    }
    Ok(())
}

/// The second component follows the first until its stiffness ends, and a matrix from before that
/// makes every update of it tiny.
pub fn stiffness_that_ends_leaves_no_stale_matrix_in_use(
    ctx: &Context,
    method: Method,
) -> Result<()> {
    for stiffness in [1e4, 1e8, 1e12] {
        let mut solver = method.solver(ctx, &[0.0, 0.0], |t, y, dy| {
            let pull = if t < 1.0 { stiffness } else { 0.0 };
            on_host(|y, dy| {
                dy.copy_from_slice(&[1e6 * (t.sin() - y[0]) + t.cos(), pull * (t.sin() - y[1])])
            })(t, y, dy)
        })?;
        let held = 1f64.sin() - 1f64.cos() / stiffness;
        assert!(
            distance(solver.advance_to(2.0)?, &[2f64.sin(), held])? < 1e-5,
            "{:?}",
            solver.state()
        );
    }
    Ok(())
}

fn walled_heat<'a>(ctx: &Context, method: Method, cells: usize) -> Result<Solver<'a>> {
    let grid = Grid::new(&[cells], Boundary::NoFlux)?.with_spacing(&[1.0 / cells as f64])?;
    let start =
        Vec::from_iter((0..cells).map(|i| 2.0 + (PI * (i as f64 + 0.5) / cells as f64).cos()));
    method.solver(ctx, &start, move |_t, u, du| Ok(du.assign(grid.laplacian(u))?))
}

pub fn settled_heat_costs_little_and_keeps_its_mean(ctx: &Context, method: Method) -> Result<()> {
    for cells in [20, 200, 2000] {
        let mut solver = walled_heat(ctx, method, cells)?;
        solver.advance_to(10.0)?;
        let settled = solver.statistics().rhs_evaluations;
        let drift = (solver.advance_to(1e9)? - 2.0).max_norm()?;
        assert!(
            drift < 2e-6 && solver.statistics().rhs_evaluations - settled < 1000,
            "{cells}: {drift:e}, {solver:?}"
        );
    }
    Ok(())
}

pub fn a_steady_state_that_is_not_isolated_is_refused(ctx: &Context, method: Method) -> Result<()> {
    for cells in [2, 8, 64, 200, 2000] {
        let mut solver = walled_heat(ctx, method, cells)?;
        let before = solver.state().to_vec()?;
        let error = solver.find_steady_state().expect_err("each mean has one");
        assert!(matches!(error, SolveError::GaveUp { reason: Reason::Convergence, .. }), "{error}");
        assert!(error.to_string().contains("conserve") && solver.state().to_vec()? == before);
        // As the message advises.
        assert!((solver.advance_to(10.0)? - 2.0).max_norm()? < 3e-6, "{cells} cells");
    }
    Ok(())
}

pub fn a_distant_steady_state_is_found(ctx: &Context, method: Method) -> Result<()> {
    for (len, level, pace) in [(1, 1e11, 1.0), (2, 1e11, 1e-12), (1, -1e18, 1.0), (2000, 1e11, 1.0)]
    {
        let mut solver =
            method.solver(ctx, &vec![0.0; len], |_t, y, dy| Ok(dy.assign((level - y) * pace)?))?;
        assert!((solver.find_steady_state()? / level - 1.0).max_norm()? < 1e-6);
    }
    Ok(())
}

fn one_constraint<'a>(
    ctx: &Context,
    rates: impl Fn(f64, &[f64]) -> [f64; 2] + 'a,
) -> Result<Solver<'a>> {
    let (start, mass) = (NVector::zeros(ctx, 2)?, NVector::from_slice(ctx, &[1.0, 0.0])?);
    Ok(Solver::dae(0.0, &start, &mass, move |t, y, f| {
        Ok(f.copy_from_slice(&rates(t, &y.host_read()?))?)
    })?)
}

pub fn a_constraint_may_have_large_terms_that_cancel(ctx: &Context, _: Method) -> Result<()> {
    let mut solver =
        one_constraint(ctx, |_, y| [1.0 - y[0], 101325.0 + y[1] - 101325.0 * (1.0 + y[0])])?;
    assert!((solver.advance_to(1.0)?.to_vec()?[1] - 64049.6).abs() < 0.5, "{:?}", solver.state());
    assert!(solver.statistics().steps < 150, "{solver:?}");
    Ok(())
}

pub fn a_constrained_component_may_jump(ctx: &Context, _: Method) -> Result<()> {
    for (when, height) in [(-1.0, 1e4), (0.0, 1e4), (1.0, 1e4), (1.0, -1e11)] {
        let mut solver = one_constraint(ctx, move |t, y| {
            [y[1] - y[0], y[1] - if t > when { height } else { 0.0 }]
        })?;
        let exact = height * (1.0 - f64::exp(f64::max(when, 0.0) - 2.0));
        assert!(
            distance(solver.advance_to(2.0)?, &[exact, height])? < 1e-5 * height.abs(),
            "{:?}",
            solver.state()
        );
    }
    let mut by_state =
        one_constraint(ctx, |_, y| [1.0 + y[1], y[1] - if y[0] > 1.0 { 1e4 } else { 0.0 }])?;
    assert!(distance(by_state.advance_to(2.0)?, &[10_002.0, 1e4])? < 0.1, "{:?}", by_state.state());

    // A pole is no jump.
    let mut singular = one_constraint(ctx, |t, y| [y[1], y[1] * (1.0 - t) - 1.0])?;
    assert!(
        singular.set_max_steps(3000)?.advance_to(2.0).is_err()
            && (singular.time() - 1.0).abs() < 1e-3
    );
    Ok(())
}
