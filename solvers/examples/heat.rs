//! Heat in a square plate, `u_t = ∇²u`, checked against the exact solution.
//!
//! The top and bottom edges are held at zero, and the sides are insulated.

mod picture;

use std::f64::consts::PI;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use indicatif::ProgressIterator;
use warpvec::{Boundary, Context, Expr, Grid, NVector};
use warpvec_ode::Solver;

use picture::Picture;

const END_TIME: f64 = 0.005;
const FRAMES: u32 = 20;

/// Solves the heat equation on a square plate, checks the result, and draws it.
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    #[arg(long, default_value = "heat.png")]
    output: PathBuf,
    /// Cells, and pixels, along each side
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u16).range(32..=4096))]
    size: u16,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (ctx, picture, size) = (Context::new()?, Picture::at(&options.output)?, options.size);

    // A fixed value lies one cell outside the grid, and an insulated wall half a cell.
    let spacing = [1.0 / f64::from(size + 1), 1.0 / f64::from(size)];
    let grid = Grid::new(&[size.into(); 2], Boundary::NoFlux)?
        .with_boundary(0, Boundary::Fixed(0.0))?
        .with_spacing(&spacing)?;

    let mut u0 = NVector::zeros(&ctx, grid.len())?;
    u0.assign(exact(grid, 0.0))?;
    let mut solver = Solver::stiff(0.0, &u0, |_t, u, du| Ok(du.assign(grid.laplacian(u))?))?;
    solver.set_tolerances(1e-6, 1e-8)?;

    let mut error: f64 = 0.0;
    for frame in (1..FRAMES + 1).progress() {
        let t = END_TIME * f64::from(frame) / f64::from(FRAMES);
        error = error.max((solver.advance_to(t)? - exact(grid, t)).max_norm()?);
    }
    let steps = solver.statistics().steps;
    println!("{steps} steps on {}; the greatest error is {error:.1e}", ctx.name());
    // The five-point Laplacian's error goes with the square of the spacing.
    ensure!(error < 5.0 * spacing[1].powi(2) + 2e-5, "that is more than the grid explains");

    picture.draw(&solver.state().to_vec()?, size.into(), colorous::INFERNO, [0.0, 1.45])
}

/// A sum of modes, each of which decays at its own rate.
fn exact(grid: Grid, t: f64) -> Expr<'static, f64> {
    let mode = |height: f64, down: f64, across: f64| {
        let y = (grid.coordinate::<f64>(0) + 1.0) * grid.spacing()[0];
        let x = (grid.coordinate::<f64>(1) + 0.5) * grid.spacing()[1];
        let decay = (-PI * PI * (down * down + across * across) * t).exp();
        (y * (PI * down)).sin() * (x * (PI * across)).cos() * (height * decay)
    };
    mode(1.0, 1.0, 0.0) + mode(0.5, 2.0, 1.0) + mode(0.5, 1.0, 4.0)
}
