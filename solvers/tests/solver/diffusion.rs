//! Heat and reaction-diffusion, against exact solutions, as the grid and the tolerance are refined.

use std::f64::consts::PI;

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::{Solver, Structure};

use crate::problems::{Method, Outcome, Vector, distance, on_host};

/// The unit line, square or cube, with `points` on each axis and zero on its faces.
pub struct Cube {
    points: usize,
    axes: u32,
    /// One over the spacing squared inside, and zero on the faces.
    conductance: NVector,
}

impl Cube {
    pub fn new(ctx: &Context, points: usize, axes: u32) -> Result<Self> {
        let inside = Vec::from_iter((0..points).map(|i| f64::from(i % (points - 1) != 0)));
        let conductance = NVector::from_slice(ctx, &outer_power(&inside, axes))?;
        let conductance = (&conductance * ((points - 1) as f64).powi(2)).eval()?;
        Ok(Self { points, axes, conductance })
    }

    /// The exact solution on this grid, from the product of `4 x (1 - x)` along each axis.
    pub fn heat(&self, t: f64) -> Vec<f64> {
        let intervals = self.points - 1;
        let x = |i: usize| i as f64 / intervals as f64;
        let start = Vec::from_iter((0..self.points).map(|i| 4.0 * x(i) * (1.0 - x(i))));
        if t == 0.0 {
            return outer_power(&start, self.axes);
        }
        let mut line = vec![0.0; self.points];
        // Higher modes have died away by any time that the tests use.
        for mode in (1..intervals.min(16)).step_by(2) {
            let shape = Vec::from_iter((0..self.points).map(|i| (PI * mode as f64 * x(i)).sin()));
            let height = 2.0 * x(1) * shape.iter().zip(&start).map(|(a, b)| a * b).sum::<f64>();
            let rate = (2.0 * (0.5 * PI * x(mode)).sin() / x(1)).powi(2);
            line.iter_mut()
                .zip(shape)
                .for_each(|(u, shape)| *u += height * (-rate * t).exp() * shape);
        }
        outer_power(&line, self.axes)
    }

    /// Adds the Laplacian of `u` to `du`.
    pub fn diffuse(&self, u: &Vector, du: &mut Vector) -> Outcome {
        let margin = self.points.pow(self.axes - 1);
        let inner = margin..u.len() - margin;
        let (middle, conductance) =
            (u.slice(inner.clone())?, self.conductance.slice(inner.clone())?);
        for stride in (0..self.axes).map(|axis| self.points.pow(axis)) {
            let before = u.slice(inner.start - stride..inner.end - stride)?;
            let after = u.slice(inner.start + stride..inner.end + stride)?;
            du.slice_mut(inner.clone())?
                .add_expr((before + after - &middle * 2.0) * conductance)?;
        }
        Ok(())
    }
}

fn outer_power(line: &[f64], axes: u32) -> Vec<f64> {
    (0..axes).fold(vec![1.0], |all, _| {
        all.iter().flat_map(|a| line.iter().map(move |b| a * b)).collect()
    })
}

/// The points on an axis, the axes, and the relative tolerance.
fn sweep(ctx: &Context) -> Vec<(usize, u32, f64)> {
    let mut grids = vec![(21, 1), (201, 1), (2001, 1), (9, 2), (17, 2), (41, 2), (7, 3), (13, 3)];
    if ctx.is_gpu() {
        grids.extend([(129, 2), (41, 3)]);
    }
    let mut cases = Vec::from_iter(grids.into_iter().map(|(points, axes)| (points, axes, 1e-6)));
    for relative in [1e-3, 1e-9] {
        cases.extend([(501, 1, relative), (17, 2, relative), (9, 3, relative)]);
    }
    cases
}

fn assert_follows_tolerance(
    solver: &mut Solver,
    relative: f64,
    end: f64,
    exact: &[f64],
) -> Result<()> {
    let error =
        distance(solver.set_tolerances(relative, 1e-3 * relative)?.advance_to(end)?, exact)?;
    let (off, statistics) = (error / relative, solver.statistics());
    println!(
        "{} at {relative:e}: {off:.2} tolerances, {:?}, {statistics:?}",
        exact.len(),
        solver.structure()
    );
    assert!(off < 10.0 && statistics.steps < 800);
    Ok(())
}

pub fn heat_follows_the_tolerance_on_every_grid(ctx: &Context, method: Method) -> Result<()> {
    for (points, axes, relative) in sweep(ctx) {
        let cube = Cube::new(ctx, points, axes)?;
        let mut solver = method.solver(ctx, &cube.heat(0.0), |_t, u, du| cube.diffuse(u, du))?;
        assert_follows_tolerance(&mut solver, relative, 0.05, &cube.heat(0.05))?;
    }
    Ok(())
}

/// Two species diffuse alike and turn into each other, very fast. The second also decays.
pub fn reaction_diffusion_follows_the_tolerance_on_every_grid(
    ctx: &Context,
    method: Method,
) -> Result<()> {
    const EXCHANGE: f64 = 1e6;
    const DECAY: f64 = 10.0;
    let end = 0.05;
    // The reactions' slow mode: its rate, and the second species for each unit of the first.
    let rate = -2.0 * EXCHANGE * DECAY / (2.0 * EXCHANGE + DECAY + (2.0 * EXCHANGE).hypot(DECAY));
    let ratio = 1.0 + rate / EXCHANGE;
    let first = (rate * end).exp() / (1.0 + ratio * ratio);
    for (points, axes, relative) in sweep(ctx) {
        let cube = Cube::new(ctx, points, axes)?;
        let state = |t, shares: [f64; 2]| {
            shares.map(|share| Vec::from_iter(cube.heat(t).iter().map(|u| u * share))).concat()
        };
        let mut solver = method.solver(ctx, &state(0.0, [1.0, 0.0]), |_t, y, dy| {
            let ((a, b), (mut da, mut db)) =
                (y.split_at(y.len() / 2)?, dy.split_at_mut(y.len() / 2)?);
            da.assign((b - a) * EXCHANGE)?;
            db.assign((a - b) * EXCHANGE - b * DECAY)?;
            cube.diffuse(&a, &mut da)?;
            cube.diffuse(&b, &mut db)
        })?;
        assert_follows_tolerance(&mut solver, relative, end, &state(end, [first, first * ratio]))?;
    }
    Ok(())
}

/// Fisher's equation has the exact front `(1 + exp(x / √6 - 5 t / 6))⁻²`.
pub fn a_nonlinear_front_converges_with_the_grid(ctx: &Context, method: Method) -> Result<()> {
    let mut previous = f64::INFINITY;
    for points in [201, 801, 3201] {
        let spacing = 100.0 / (points - 1) as f64;
        let front = |t: f64| {
            let at = |i| {
                (1.0 + ((i as f64 * spacing - 60.0) / 6f64.sqrt() - 5.0 * t / 6.0).exp()).powi(-2)
            };
            Vec::from_iter((0..points).map(at))
        };
        let rhs = on_host(|u, du| {
            for (du, [left, u, right]) in du[1..].iter_mut().zip(u.array_windows()) {
                *du = (left + right - 2.0 * u) / (spacing * spacing) + u * (1.0 - u);
            }
        });
        let mut solver = method.solver(ctx, &front(0.0), rhs)?;
        let error = distance(solver.set_tolerances(1e-8, 1e-11)?.advance_to(3.0)?, &front(3.0))?;
        assert!(error < previous / 13.0 && error < 2e-3, "{error:e} after {previous:e}");
        previous = error;
    }
    Ok(())
}

/// Heat on a line whose ends keep their values, and the middle at t = 0.1.
fn heat_line<'a>(ctx: &Context, points: usize, start: impl Fn(f64) -> f64) -> Result<Solver<'a>> {
    let (n, intervals) = (points, (points - 1) as f64);
    let start = Vec::from_iter((0..n).map(|i| start(i as f64 / intervals)));
    Method::Stiff.solver(ctx, &start, move |_t, u, du| {
        let (left, middle, right) = (u.slice(..n - 2)?, u.slice(1..n - 1)?, u.slice(2..)?);
        Ok(du.slice_mut(1..n - 1)?.assign((left + right - &middle * 2.0) * intervals.powi(2))?)
    })
}

fn assert_middle(solver: &mut Solver, expected: f64, most_steps: u64) -> Result<()> {
    let state = solver.advance_to(0.1)?.to_vec()?;
    let (middle, statistics) = (state[state.len() / 2], solver.statistics());
    println!("{middle}, {:?}, {statistics:?}", solver.structure());
    assert!((middle - expected).abs() < 2e-5 && statistics.steps <= most_steps);
    Ok(())
}

pub fn the_manuals_heat_program_is_right_at_fifty_times_its_size(
    ctx: &Context,
    _: Method,
) -> Result<()> {
    let mut solver = heat_line(ctx, 10_001, |x| f64::from(x == 0.0))?;
    solver.set_tolerances(1e-5, 1e-7)?.advance_to(0.01)?;
    assert_middle(&mut solver, 0.262756, 700)
}

pub fn a_sine_on_a_fine_line_decays(ctx: &Context, _: Method) -> Result<()> {
    let mut solver = heat_line(ctx, 50_001, |x| (PI * x).sin())?;
    assert_middle(&mut solver, (-0.1 * PI * PI).exp(), 60)?;
    assert_eq!(solver.structure(), Some(Structure::Banded { lower: 1, upper: 1 }));
    Ok(())
}

pub fn a_wrong_preconditioner_costs_only_time(ctx: &Context, _: Method) -> Result<()> {
    let faults: [fn(&Vector, &mut Vector) -> warpvec::Result<()>; 6] = [
        |r, z| z.slice_mut(..1000)?.copy_from(&r.slice(..1000)?),
        |_, _| Ok(()),
        |r, z| z.scale_from(-1e-30, r),
        |_, z| z.fill(1.0),
        |_, z| z.fill(f64::NAN),
        |r, z| z.prod_from(r, r),
    ];
    for fault in faults {
        let mut solver = heat_line(ctx, 2001, |x| 4.0 * x * (1.0 - x))?;
        solver.set_tolerances(1e-5, 1e-9)?.set_preconditioner(|_, r, z| Ok(fault(r, z)?))?;
        assert_middle(&mut solver, 0.384648, 200)?;
    }
    for structure in [
        Structure::BlocksByCell { species: 3 },
        Structure::BlocksBySpecies { species: 23 },
        Structure::Banded { lower: 0, upper: 2 },
    ] {
        let mut solver = heat_line(ctx, 2001, |x| 4.0 * x * (1.0 - x))?;
        solver.set_tolerances(1e-5, 1e-9)?.set_structure(structure)?;
        assert_middle(&mut solver, 0.384648, 200)?;
    }
    Ok(())
}
