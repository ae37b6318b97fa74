//! An action potential crosses a sheet of Hodgkin-Huxley membrane, and bends round a scar.
//!
//! The constants are those of the squid axon at 18.5 °C, for which Hodgkin and Huxley computed a
//! speed of 18.8 m/s in 1952. The units are mV, ms and cm.

mod picture;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use indicatif::ProgressIterator;
use warpvec::{Boundary, Context, Expr, Grid, NVector, NVectorRef};
use warpvec_ode::{Crossing, Solver};

use picture::Picture;

const SHAPE: [usize; 2] = [160, 320];
const SPACING: f64 = 0.05;
/// The axon's radius over twice its resistivity and capacitance.
const DIFFUSION: f64 = 0.0238 / (2.0 * 35.4 * 1e-3);
/// The gates move three times as fast for every 10 °C above 6.3 °C.
const WARMTH: f64 = 3.820;
const REST: f64 = -65.0;
/// The columns between which the speed is measured, before the wave meets the scar.
const PROBES: [usize; 2] = [80, 120];
const PUBLISHED_SPEED: f64 = 18.8;
const END_TIME: f64 = 7.0;
const FRAMES: u32 = 70;

/// Sends an action potential across a sheet of nerve membrane, checks its speed, and draws it.
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    #[arg(long, default_value = "nerve_sheet.png")]
    output: PathBuf,
}

/// The rates at which the gates `m`, `h` and `n` open and close.
fn gate_rates(v: &NVectorRef<f64>) -> [[Expr<'_, f64>; 2]; 3] {
    let decay = |at: f64, width: f64| ((at - v) * width.recip()).exp();
    // x / (eˣ - 1), which is 1 where both are zero.
    let ramp = |at: f64| {
        let x = || (at - v) * 0.1;
        x().equal(0.0).select(1.0, x() / x().exp_m1())
    };
    [
        [ramp(-40.0), decay(REST, 18.0) * 4.0],
        [decay(REST, 20.0) * 0.07, 1.0 / (decay(-35.0, 10.0) + 1.0)],
        [ramp(-55.0) * 0.1, decay(REST, 80.0) * 0.125],
    ]
}

/// The scar has no sodium channels.
fn sodium_conductance(ctx: &Context, grid: Grid) -> warpvec::Result<NVector> {
    let from = |axis, centre: f64| grid.coordinate::<f64>(axis) * SPACING - centre;
    let is_scar = (from(0, 4.0).powi(2) + from(1, 10.0).powi(2)).less(2.0 * 2.0);
    let mut conductance = NVector::zeros(ctx, grid.len())?;
    conductance.assign(is_scar.select(0.0, 120.0))?;
    Ok(conductance)
}

fn rates(
    grid: Grid,
    conductance: &NVector,
    y: &NVectorRef<f64>,
    dy: &mut NVectorRef<f64>,
) -> warpvec::Result<()> {
    let ([v, m, h, n], [mut dv, dm, dh, dn]) = (y.species()?, dy.species_mut()?);
    let sodium = conductance * m.powi(3) * h * (v - 50.0);
    let potassium = n.powi(4) * (v + 77.0) * 36.0;
    let leak = (v + 54.387) * 0.3;
    dv.assign(grid.laplacian(v) * DIFFUSION - sodium - potassium - leak)?;
    let gates = [(&m, dm), (&h, dh), (&n, dn)];
    for ((gate, mut rate), [opening, closing]) in gates.into_iter().zip(gate_rates(&v)) {
        rate.assign((opening * (1.0 - gate) - closing * gate) * WARMTH)?;
    }
    Ok(())
}

/// At rest, but for a shock along the left edge.
fn shocked(ctx: &Context, grid: Grid) -> warpvec::Result<NVector> {
    let mut y = NVector::zeros(ctx, 4 * grid.len())?;
    let [mut v, m, h, n] = y.species_mut()?;
    v.fill(REST)?;
    for (mut gate, [opening, closing]) in [m, h, n].into_iter().zip(gate_rates(&v)) {
        gate.assign(&opening / (&opening + closing))?;
    }
    v.assign(grid.coordinate::<f64>(1).less(16.0).select(0.0, REST))?;
    Ok(y)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (ctx, picture) = (Context::new()?, Picture::at(&options.output)?);
    let grid = Grid::new(&SHAPE, Boundary::NoFlux)?.with_spacing(&[SPACING; 2])?;

    let conductance = sodium_conductance(&ctx, grid)?;
    let (y0, mut arrivals) = (shocked(&ctx, grid)?, [f64::NAN; 2]);
    let mut solver =
        Solver::non_stiff(0.0, &y0, |_t, y, dy| Ok(rates(grid, &conductance, y, dy)?))?;
    solver.set_tolerances(1e-5, 1e-5)?;
    for (column, arrival) in PROBES.into_iter().zip(&mut arrivals) {
        solver.report_at(
            Crossing::Rising,
            move |_t, y| Ok(y.slice(column..=column)?.sum()?),
            move |t, _y| {
                *arrival = t;
                Ok(())
            },
        );
    }
    for frame in (1..FRAMES + 1).progress() {
        solver.advance_to(END_TIME * f64::from(frame) / f64::from(FRAMES))?;
    }
    let (steps, y) = (solver.statistics().steps, solver.into_state());

    // A centimetre in a millisecond is 10 m/s.
    let speed = 10.0 * (PROBES[1] - PROBES[0]) as f64 * SPACING / (arrivals[1] - arrivals[0]);
    println!("{steps} steps on {}; the wave moves at {speed:.2} m/s", ctx.name());
    ensure!((speed / PUBLISHED_SPEED - 1.0).abs() < 0.02, "it should be {PUBLISHED_SPEED} m/s");

    let [v, _, _, _] = y.species()?;
    picture.draw(&v.to_vec()?, SHAPE[1], colorous::INFERNO, [-80.0, 30.0])
}
