//! Each formula converges at its order, with no control to hide a lower one.

use warpvec::{Context, NVector, NVectorRef};

use super::Solver;
use crate::control::Goal;
use crate::error::{Interrupt, Result};
use crate::methods::Request;
use crate::time::Instant;

type Vector = NVectorRef<f64>;

fn growth(t: f64, y: &Vector, dy: &mut Vector) -> Result<(), Interrupt> {
    Ok(dy.add_expr(y * t.cos())?)
}

fn crowding(t: f64, y: &Vector, dy: &mut Vector) -> Result<(), Interrupt> {
    Ok(dy.add_expr(y * y * -t.cos())?)
}

fn both(t: f64, y: &Vector, dy: &mut Vector) -> Result<(), Interrupt> {
    growth(t, y, dy).and_then(|()| crowding(t, y, dy))
}

/// Up to `t = 2`. The steps start short, since the first ones are of lower order.
fn largest_error(mut solver: Solver, order: usize, steps: u32) -> Result<f64> {
    solver.set_tolerances(1e-14, 1e-14)?.make_consistent()?;
    let (Solver { mut problem, method, progress, .. }, end) = (solver, Instant::at(2.0));
    problem.equations.horizon = end.rounded;
    let (mut start, mut y, goal) = (progress.now, progress.state, Goal { end, max_step: 1.0 });
    let (mut memory, _) = method.start(&mut problem, (start, &y), progress.scales, goal)?;
    let mut largest = 0.0_f64;
    for step in 1..=steps {
        let end = Instant::at(2.0 * (f64::from(step) / f64::from(steps)).powi(3));
        let order = order.min(step as usize);
        let request = Request {
            start,
            y: &y,
            end,
            order,
            weighs_orders: false,
            is_sliver: false,
            will_be_interpolated: false,
        };
        let (trial, next) = memory
            .attempt(&mut problem, &request)
            .map_err(|setback| setback.into_error(end.rounded))?;
        (start, y, memory) = (end, trial.state.into(), next);
        let exact = 1.0 / (1.0 + (-end.rounded.sin()).exp());
        largest = largest.max((y.to_vec()?[0] - exact).abs());
    }
    Ok(largest)
}

#[test]
fn halving_the_steps_divides_the_error_by_two_to_the_order() -> Result<()> {
    let ctx = Context::cpu();
    let (y0, mass) =
        (NVector::from_slice(&ctx, &[0.5, 0.0])?, NVector::from_slice(&ctx, &[2.0, 0.0])?);
    // The second component is the square of the first.
    let constrained = |t: f64, y: &Vector, f: &mut Vector| {
        let y = y.to_vec()?;
        Ok(f.copy_from_slice(&[2.0 * t.cos() * (y[0] - y[1]), y[0] * y[0] - y[1]])?)
    };
    let assert_order =
        |order: usize, steps: u32, solver: &dyn Fn() -> Result<Solver<'static>>| -> Result<()> {
            let coarse = largest_error(solver()?, order, steps)?;
            let found = (coarse / largest_error(solver()?, order, 2 * steps)?).log2();
            assert!((found - order as f64).abs() < 0.15, "{found}, not {order}: {:?}", solver()?);
            Ok(())
        };
    assert_order(5, 80, &|| Solver::non_stiff(0.0, &y0, both))?;
    for order in 1..=5 {
        assert_order(order, 160, &|| Solver::stiff(0.0, &y0, both))?;
        assert_order(order, 160, &|| Solver::imex(0.0, &y0, growth, crowding))?;
        assert_order(order, 160, &|| Solver::dae(0.0, &y0, &mass, constrained))?;
    }
    Ok(())
}
