//! Published answers, and the work that they take.

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::Solver;
use warpvec_test_set::{Kind, Problem};

use crate::problems::{Method, Vector};

/// The final state, after checking its error, and the steps and calls to within a tenth of `work`.
fn solve(
    ctx: &Context,
    problem: Problem,
    tolerance: f64,
    most_error: f64,
    work: [u64; 2],
) -> Result<Vec<f64>> {
    let start = NVector::from_slice(ctx, &problem.start)?;
    let rates = |t, y: &Vector, dy: &mut Vector| {
        (problem.rates)(t, &y.host_read()?, &mut dy.host_read_write()?);
        Ok(())
    };
    let mut solver = match problem.kind {
        Kind::NonStiff => Solver::non_stiff(0.0, &start, rates),
        Kind::Stiff(_) => Solver::stiff(0.0, &start, rates),
        Kind::Dae(masses) => Solver::dae(0.0, &start, &NVector::from_slice(ctx, masses)?, rates),
    }?;
    let end = problem.stops[problem.stops.len() - 1];
    let state =
        solver.set_tolerances(tolerance, tolerance * problem.floor)?.advance_to(end)?.to_vec()?;
    let (error, statistics) = (problem.error(&state), solver.statistics());
    let found = [statistics.steps, statistics.rhs_evaluations];
    println!("{}: {error:e} with {found:?}", problem.name);
    assert!(
        error < most_error && (0..2).all(|k| found[k].abs_diff(work[k]) <= work[k] / 10),
        "{error:e} with {found:?}"
    );
    Ok(state)
}

pub fn pollu(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::pollu(), 1e-7, 1e-6, [247, 512]).map(drop)
}

pub fn e5(ctx: &Context, _: Method) -> Result<()> {
    let state = solve(ctx, warpvec_test_set::e5(), 1e-6, 3e-6, [1007, 2178])?;
    assert!(state[1..3].iter().all(|y| (y / 8.86e-23 - 1.0).abs() < 0.05), "{state:?}");
    Ok(())
}

pub fn hires(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::hires(), 1e-7, 3e-6, [461, 921]).map(drop)
}

pub fn chemical_akzo_nobel(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::chemical_akzo(), 1e-7, 1e-6, [245, 598]).map(drop)
}

/// The solver is not told of the jump.
pub fn medical_akzo_nobel(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::medical_akzo(), 1e-6, 1e-5, [1631, 2151]).map(drop)
}

pub fn beam(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::beam(), 1e-7, 2e-7, [59_164, 64_195]).map(drop)
}

pub fn pleiades(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::pleiades(), 1e-9, 1e-7, [908, 5474]).map(drop)
}

pub fn arenstorf(ctx: &Context, _: Method) -> Result<()> {
    solve(ctx, warpvec_test_set::arenstorf(), 1e-10, 1e-6, [1011, 6085]).map(drop)
}
