//! Kuramoto oscillators on a random network fall into step.
//!
//! θᵢ' = ωᵢ + (K / links) Σⱼ sin (θⱼ - θᵢ), where j runs over the nodes to which i listens.
//!
//! The picture has time from left to right, and a sample of the nodes from the slowest at the top
//! to the fastest. It shows the cosine of each one's phase.

mod picture;

use std::f64::consts::TAU;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use indicatif::ProgressBar;
use warpvec::{Context, Expr, Indices, NVector, SparseMatrix};
use warpvec_ode::Solver;

use picture::Picture;

const LINKS: u32 = 100;
const COUPLING: f64 = 1.8;
/// The natural frequencies are spread evenly, up to 1 on either side of this.
const MEAN_FREQUENCY: f64 = 1.5;
const END_TIME: f64 = 40.0;
/// The picture's rows and columns.
const SHOWN: u32 = 256;
const FRAMES: u32 = 640;

/// Synchronises a random network of oscillators, checks the result against theory, and draws it.
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    #[arg(long, default_value = "oscillators.png")]
    output: PathBuf,
    /// How many oscillators there are
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u32).range(2000..=10_000_000))]
    nodes: u32,
}

/// Each node listens to `LINKS` others, chosen at random.
fn network(
    ctx: &Context,
    nodes: u32,
    random: &mut fastrand::Rng,
) -> warpvec::Result<SparseMatrix<f64>> {
    let row_starts: Vec<u32> = (0..=nodes).map(|node| node * LINKS).collect();
    let columns: Vec<u32> = (0..nodes * LINKS).map(|_| random.u32(..nodes)).collect();
    let weights = vec![COUPLING / f64::from(LINKS); columns.len()];
    SparseMatrix::from_csr(ctx, nodes as usize, &row_starts, &columns, &weights)
}

/// The final coherence `r` if every node listened to all: the mean of `√(1 - (ω / K r)²)` over the
/// frequencies, which this finds by iteration.
fn predicted_coherence() -> f64 {
    (0..100).fold(1.0, |r: f64, _| {
        let widest = 1.0 / (COUPLING * r);
        ((1.0 - widest * widest).sqrt() + widest.asin() / widest) / 2.0
    })
}

fn main() -> Result<()> {
    let Options { output, nodes } = Options::parse();
    let (ctx, picture) = (Context::new()?, Picture::at(&output)?);
    let mut random = fastrand::Rng::with_seed(1);
    let links = network(&ctx, nodes, &mut random)?;
    let phases: Vec<f64> = (0..nodes).map(|_| TAU * random.f64()).collect();

    let start = NVector::from_slice(&ctx, &phases)?;
    let mut solver = Solver::non_stiff(0.0, &start, |_t, phase, rate| {
        let frequency =
            Expr::<f64>::index() * (2.0 / f64::from(nodes - 1)) + (MEAN_FREQUENCY - 1.0);
        // sin (a - b) = sin a cos b - cos a sin b
        let (sin, cos) = (|| phase.sin(), || phase.cos());
        Ok(rate.assign(frequency + links.times(sin()) * cos() - links.times(cos()) * sin())?)
    })?;
    solver.set_tolerances(1e-8, 1e-6)?;

    let shown: Vec<u32> = (0..SHOWN).map(|row| row * (nodes / SHOWN)).collect();
    let (shown, progress) = (Indices::from_slice(&ctx, &shown)?, ProgressBar::new(FRAMES.into()));
    let times: Vec<f64> =
        (1..=FRAMES).map(|frame| END_TIME * f64::from(frame) / f64::from(FRAMES)).collect();
    let mut frames = Vec::new();
    solver.solve_at(&times, |_t, phase| {
        frames.push(phase.gather(&shown).cos().eval()?.to_vec()?);
        progress.inc(1);
        Ok(())
    })?;
    progress.finish_and_clear();

    // The length of the mean of the phases, as points on a circle: 1 if all are the same.
    let phase = solver.state();
    let coherence = phase.cos().sum()?.hypot(phase.sin().sum()?) / f64::from(nodes);
    let (steps, predicted) = (solver.statistics().steps, predicted_coherence());
    println!(
        "{steps} steps on {}; coherence {coherence:.4}, and in theory {predicted:.4}",
        ctx.name()
    );
    ensure!((coherence - predicted).abs() < 0.01, "a network this dense should be closer");

    let rows = (0..SHOWN as usize).flat_map(|row| frames.iter().map(move |frame| frame[row]));
    picture.draw(&rows.collect::<Vec<_>>(), frames.len(), colorous::VIRIDIS, [-1.0, 1.0])
}
