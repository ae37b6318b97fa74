//! Solves u_t = u_xx on [0, 1] with u = 0 at both ends, and compares with the exact solution.

use std::f64::consts::PI;

use warpvec::{Context, NVector};
use warpvec_sundials::Solver;

fn main() -> anyhow::Result<()> {
    let (ctx, n) = (Context::new()?, 201);
    let dx = 1.0 / (n - 1) as f64;
    let sine: Vec<f64> = (0..n).map(|i| (PI * i as f64 * dx).sin()).collect();
    let u0 = NVector::from_slice(&ctx, &sine)?;

    // `du` starts as zero, so the two ends stay as they are.
    let mut solver = Solver::stiff(0.0, &u0, |_t, u, du| {
        let (left, middle, right) = (u.slice(..n - 2)?, u.slice(1..n - 1)?, u.slice(2..)?);
        du.slice_mut(1..n - 1)?.assign((&left + &right - &middle * 2.0) * dx.powi(-2))?;
        Ok(())
    })?;

    for t in [0.01, 0.1, 0.5] {
        let exact = &u0 * (-PI * PI * t).exp();
        let error = (solver.advance_to(t)? - exact).eval()?.max_norm()?;
        println!("t = {t:<4}  greatest error {error:.1e}");
    }
    println!("{} steps on {}", solver.statistics().steps, ctx.name());
    Ok(())
}
