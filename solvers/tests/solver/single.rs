//! Every method in single precision.

use std::cell::Cell;
use std::f32::consts::PI;

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, NVector, NVectorRef};
use warpvec_ode::{Crossing, Interrupt, Reason, SolveError, SolverOf};

use crate::problems::Method;

type Single = NVectorRef<f32>;

fn solver<'a>(
    ctx: &Context,
    method: Method,
    (t0, y0): (f64, &[f32]),
    rhs: impl Fn(f64, &Single, &mut Single) -> Result<(), Interrupt> + 'a,
) -> Result<SolverOf<'a, f32>> {
    let y0 = NVector::from_slice(ctx, y0)?;
    Ok(match method {
        Method::Stiff => SolverOf::stiff(t0, &y0, rhs),
        Method::NonStiff => SolverOf::non_stiff(t0, &y0, rhs),
        Method::Imex => SolverOf::imex(t0, &y0, |_, _, _| Ok(()), rhs),
        Method::Dae => SolverOf::dae(t0, &y0, &(&y0 * 0.0 + 1.0).eval()?, rhs),
    }?)
}

pub fn time_keeps_its_digits(ctx: &Context, method: Method) -> Result<()> {
    let mut solver =
        solver(ctx, method, (1e9, &[0.1, 0.5]), |_t, y, dy| Ok(dy.assign(y * (1.0 - y))?))?;
    assert!(
        (solver.advance_to(1e9 + 2.0)?.to_vec()?[1] - 1.0 / (1.0 + f32::exp(-2.0))).abs() < 3e-4
    );
    let error =
        solver.set_tolerances(1e-9, 1e-12)?.advance_to(1e9 + 4.0).expect_err("too few digits");
    assert!(matches!(error, SolveError::GaveUp { reason: Reason::TooMuchAccuracy, .. }), "{error}");
    assert!(matches!(solver.set_tolerances(1e-4, 1e-60), Err(SolveError::BadInput { .. })));
    Ok(())
}

pub fn heat_decays_on_lines_and_planes(ctx: &Context, method: Method) -> Result<()> {
    for shape in [&[31][..], &[255], &[63, 63]] {
        let spacing = 1.0 / (shape[0] + 1) as f64;
        let grid =
            Grid::new(shape, Boundary::Fixed(0.0))?.with_spacing(&[spacing; 2][..shape.len()])?;
        let mut start = NVector::zeros(ctx, grid.len())?;
        start.fill(1.0)?;
        for axis in 0..shape.len() {
            start.update(|u| {
                u * ((grid.coordinate::<f32>(axis) + 1.0) * (PI * spacing as f32)).sin()
            })?;
        }
        let mut solver = solver(ctx, method, (0.0, &start.to_vec()?), |_t, u, du| {
            Ok(du.assign(grid.laplacian(u))?)
        })?;
        let left = (-0.1 * PI * PI * shape.len() as f32).exp();
        let error = (solver.advance_to(0.1)? - &start * left).max_norm()?;
        assert!(
            error < 1e-3 && solver.statistics().steps < 100,
            "{shape:?}: {error:e}, {solver:?}"
        );
    }
    Ok(())
}

pub fn robertson_is_right(ctx: &Context, method: Method) -> Result<()> {
    for cells in [1, 500] {
        let start = Vec::from_iter((0..3 * cells).map(|i| f32::from(i < cells)));
        let mut solver = solver(ctx, method, (0.0, &start), |_t, y, dy| {
            let ([a, b, c], [mut da, mut db, mut dc]) = (y.species()?, dy.species_mut()?);
            da.assign(b * c * 1e4 - &a * 0.04)?;
            dc.assign(b * b * 3e7)?;
            Ok(db.assign(-&da - &dc)?)
        })?;
        for (t, expected) in [(40.0, 0.715827), (1e4, 0.107300), (1e11, 0.0)] {
            assert!(
                (solver.advance_to(t)?.to_vec()?[0] - expected).abs() < 3e-4,
                "{:?} at {t}",
                solver.state()
            );
        }
        assert!(solver.statistics().steps < 600, "{solver:?}");
    }
    Ok(())
}

pub fn a_ball_bounces_until_that_piles_up(ctx: &Context, method: Method) -> Result<()> {
    let bounces = Cell::new(0);
    let mut solver = solver(ctx, method, (0.0, &[10.0, 0.0]), |_t, y, dy| {
        Ok(dy.copy_from_slice(&[y.to_vec()?[1], -9.81])?)
    })?;
    solver.change_at(
        Crossing::Falling,
        |_, y| Ok(y.to_vec()?[0].into()),
        |_, y| {
            bounces.set(bounces.get() + 1);
            Ok(y.slice_mut(1..)?.scale(-0.8)?)
        },
    );
    assert!(solver.advance_to(10.0)?.to_vec()?[0] > 0.0 && bounces.get() == 7, "{bounces:?}");
    let outcome = solver.advance_to(20.0);
    assert!(
        matches!(outcome, Err(SolveError::EventsPileUp { time: 12.7..12.9, .. })),
        "{outcome:?}"
    );
    Ok(())
}
