//! Every method converges at its order.

use anyhow::Result;
use warpvec::Context;

use crate::problems::{Method, Vector, distance};

/// The slope of the logarithm of the error over that of the number of steps. Both the end and an
/// interpolated value count.
pub fn the_error_falls_with_the_fifth_power_of_the_steps(
    ctx: &Context,
    method: Method,
) -> Result<()> {
    let exact = |t: f64| [(0.3 * t + t.sin()).exp()];
    let solve = |tolerance: f64| -> Result<[f64; 2]> {
        let rhs = |t: f64, y: &Vector, dy: &mut Vector| Ok(dy.scale_from(0.3 + t.cos(), y)?);
        let (mut solver, mut worst) = (method.solver(ctx, &exact(0.0), rhs)?, 0f64);
        let times = Vec::from_iter((1..=100).map(|k| 0.2 * f64::from(k)));
        solver.set_tolerances(tolerance, 0.0)?.solve_at(&times, |t, y| {
            worst = worst.max(distance(y, &exact(t))? / exact(t)[0]);
            Ok(())
        })?;
        Ok([worst, solver.statistics().steps as f64])
    };
    let ([coarse, few], [fine, many]) = (solve(1e-7)?, solve(1e-12)?);
    let order = (coarse / fine).ln() / (many / few).ln();
    assert!(
        (4.7..6.0).contains(&order),
        "order {order}: {coarse:e} in {few} steps, and {fine:e} in {many}"
    );
    Ok(())
}
