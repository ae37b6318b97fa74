//! Grows a Gray-Scott pattern, and draws it.
//!
//! u_t = 0.16 ∇²u - u v² + feed (1 - u),  v_t = 0.08 ∇²v + u v² - (feed + kill) v

mod picture;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, Parser, value_parser};
use indicatif::ProgressIterator;
use warpvec::{Boundary, Context, Grid, NVector, NVectorRef};
use warpvec_ode::Solver;

use picture::Picture;

const V_DIFFUSION: f64 = 0.08;
const FRAMES: u32 = 100;

/// Solves the Gray-Scott reaction-diffusion equations on a periodic square, and draws the result.
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    #[arg(long, default_value = "pattern.png")]
    output: PathBuf,
    /// Cells, and pixels, along each side
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u16).range(16..=16384))]
    size: u16,
    /// When to stop
    #[arg(long, default_value_t = 3000.0)]
    end_time: f64,
    #[command(flatten)]
    model: Model,
}

#[derive(Args, Clone, Copy)]
struct Model {
    /// The rate at which u is supplied
    #[arg(long, default_value_t = 0.037)]
    feed: f64,
    /// The rate at which v decays, beyond the feed rate
    #[arg(long, default_value_t = 0.06)]
    kill: f64,
}

impl Model {
    /// The state is all of `u`, then all of `v`.
    fn rates(
        self,
        grid: Grid,
        y: &NVectorRef<f64>,
        dy: &mut NVectorRef<f64>,
    ) -> warpvec::Result<()> {
        let ([u, v], [mut du, mut dv]) = (y.species()?, dy.species_mut()?);
        let reaction = u * v * v;
        du.assign(grid.laplacian(u) * (2.0 * V_DIFFUSION) - &reaction + (1.0 - u) * self.feed)?;
        dv.assign(grid.laplacian(v) * V_DIFFUSION + &reaction - v * (self.feed + self.kill))
    }
}

fn main() -> Result<()> {
    let Options { output, size, end_time, model } = Options::parse();
    ensure!(end_time.is_finite() && end_time >= 0.0, "--end-time must be finite, and 0 or more");
    let (ctx, picture, size) = (Context::new()?, Picture::at(&output)?, usize::from(size));
    check_standing_pulse(&ctx)?;

    let (start, grid) = (Instant::now(), Grid::new(&[size, size], Boundary::Periodic)?);
    let y0 = NVector::from_slice(&ctx, &seeded(size))?;
    let mut solver = Solver::non_stiff(0.0, &y0, |_t, y, dy| Ok(model.rates(grid, y, dy)?))?;
    solver.set_tolerances(1e-4, 1e-5)?;
    for frame in (1..FRAMES + 1).progress() {
        solver.advance_to(end_time * f64::from(frame) / f64::from(FRAMES))?;
    }
    let steps = solver.statistics().steps;
    println!("{} unknowns, {steps} steps, {:.1?} on {}", y0.len(), start.elapsed(), ctx.name());

    let [_, v] = solver.state().species()?;
    picture.draw(&v.to_vec()?, size, colorous::INFERNO, [0.0, 0.4])
}

/// `u = 1` and `v = 0`, but for a few small square patches.
fn seeded(size: usize) -> Vec<f64> {
    const PATCH: usize = 8;
    let cells = size * size;
    let mut y = [vec![1.0; cells], vec![0.0; cells]].concat();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..cells.div_ceil(12_000) {
        let (top, left) = (random.usize(..size - PATCH), random.usize(..size - PATCH));
        for offset in 0..PATCH * PATCH {
            let cell = (top + offset / PATCH) * size + left + offset % PATCH;
            (y[cell], y[cells + cell]) = (0.5, 0.2 + 0.1 * random.f64());
        }
    }
    y
}

/// With `kill = -feed / 2`, the equations on a line have a pulse that stands still:
/// `u = 1 - v / 2` and `v = 6 b / (1 + √(1 - 9 b / 2) cosh (x / width))`, where `b = feed / 4`.
fn check_standing_pulse(ctx: &Context) -> Result<()> {
    const CELLS: u32 = 600;
    let model = Model { feed: 0.0005, kill: -0.00025 };
    let (b, lifetime) = (model.feed / 4.0, 2.0 / model.feed);
    let width = (V_DIFFUSION * lifetime).sqrt();
    let pulse = |x: f64| 6.0 * b / (1.0 + (1.0 - 4.5 * b).sqrt() * (x / width).cosh());
    let v = || (0..CELLS).map(|cell| pulse(f64::from(cell) - f64::from(CELLS / 2)));
    let y0: Vec<f64> = v().map(|v| 1.0 - v / 2.0).chain(v()).collect();

    let (y0, grid) =
        (NVector::from_slice(ctx, &y0)?, Grid::new(&[CELLS as usize], Boundary::NoFlux)?);
    let mut solver = Solver::non_stiff(0.0, &y0, |_t, y, dy| Ok(model.rates(grid, y, dy)?))?;
    let later = solver.set_tolerances(1e-9, 1e-10)?.advance_to(lifetime)?;
    let drift = (later - &y0).max_norm()? / pulse(0.0);
    println!("The exact standing pulse drifts by {drift:.1e} of its height.");
    ensure!(drift < 1e-3, "that is more than the grid explains");
    Ok(())
}
