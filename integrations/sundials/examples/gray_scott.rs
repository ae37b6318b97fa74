//! Grows a Gray-Scott pattern, and draws it.
//!
//! u_t = 0.16 ∇²u - u v² + feed (1 - u),  v_t = 0.08 ∇²v + u v² - (feed + kill) v

use std::fs::OpenOptions;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use indicatif::ProgressIterator;
use warpvec::{Context, NVector, NVectorRef};
use warpvec_sundials::Solver;

const FRAMES: u32 = 100;
/// Enough shades to look smooth, and few enough to compress well.
const LEVELS: u8 = 63;

/// Solves the Gray-Scott reaction-diffusion equations on a periodic square, and draws the result.
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    #[arg(long, default_value = "pattern.png")]
    output: PathBuf,
    /// Cells, and pixels, along each side
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u32).range(16..=16384))]
    size: u32,
    /// When to stop
    #[arg(long, default_value_t = 3000.0)]
    end_time: f64,
    /// Where to solve [default: the GPU if there is one]
    #[arg(long)]
    backend: Option<Backend>,
    /// The rate at which u is supplied
    #[arg(long, default_value_t = 0.037)]
    feed: f64,
    /// The rate at which v decays, beyond the feed rate
    #[arg(long, default_value_t = 0.06)]
    kill: f64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    Cpu,
    Cuda,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let Options { ref output, end_time, .. } = options;
    ensure!(end_time.is_finite() && end_time >= 0.0, "--end-time must be finite, and 0 or more");
    let ctx = match options.backend {
        None => Context::new()?,
        Some(Backend::Cpu) => Context::cpu(),
        Some(Backend::Cuda) => Context::cuda(0)?,
    };
    // A bad path should fail now, and an old picture should outlast a failed solve.
    let cannot_write = || format!("cannot write {}", output.display());
    OpenOptions::new().create(true).append(true).open(output).with_context(cannot_write)?;

    let (start, width) = (Instant::now(), options.size as usize);
    let y0 = NVector::from_slice(&ctx, &seeded(width))?;
    let mut solver = Solver::stiff(0.0, &y0, |_t, y, dy| Ok(rates(&options, y, dy)?))?;
    solver.set_tolerances(1e-3, 1e-4)?;
    for frame in (1..FRAMES + 1).progress() {
        solver.advance_to(end_time * f64::from(frame) / f64::from(FRAMES))?;
    }
    let v = solver.state().slice(width * width..)?.to_vec()?;
    let steps = solver.statistics().steps;
    println!("{} unknowns, {steps} steps, {:.1?} on {}", y0.len(), start.elapsed(), ctx.name());

    std::fs::write(output, draw(&v, options.size)?).with_context(cannot_write)?;
    println!("wrote {}", output.display());
    Ok(())
}

/// The state is all of `u`, then all of `v`, row by row. Each row's end joins the next row's start,
/// and the last row the first, so every neighbour is a fixed distance round a ring.
fn rates(options: &Options, y: &NVectorRef<f64>, dy: &mut NVectorRef<f64>) -> warpvec::Result<()> {
    let Options { feed, kill, size, .. } = *options;
    let (width, cells) = (size as usize, y.len() / 2);
    // Between these cuts, no neighbour wraps round.
    for &[start, end] in [0, 1, width, cells - width, cells - 1, cells].array_windows() {
        let stencil = |field: usize| {
            let shifted = |shift: usize| {
                let first = field + (start + shift) % cells;
                y.slice(first..first + (end - start))
            };
            let around =
                [shifted(1)?, shifted(cells - 1)?, shifted(width)?, shifted(cells - width)?];
            warpvec::Result::Ok((shifted(0)?, around))
        };
        let ((u, u_around), (v, v_around)) = (stencil(0)?, stencil(cells)?);
        let [u_laplacian, v_laplacian] = [(&u, &u_around), (&v, &v_around)]
            .map(|(centre, [east, west, south, north])| east + west + south + north - centre * 4.0);
        let reaction = || &u * &v * &v;

        dy.slice_mut(start..end)?.assign(u_laplacian * 0.16 - reaction() + (1.0 - &u) * feed)?;
        dy.slice_mut(cells + start..cells + end)?
            .assign(v_laplacian * 0.08 + reaction() - &v * (feed + kill))?;
    }
    Ok(())
}

/// `u = 1` and `v = 0`, but for a few small square patches.
fn seeded(width: usize) -> Vec<f64> {
    const PATCH: usize = 8;
    let cells = width * width;
    let mut y = [vec![1.0; cells], vec![0.0; cells]].concat();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..cells.div_ceil(12_000) {
        let corner = random.usize(..cells);
        for offset in 0..PATCH * PATCH {
            let cell = (corner + offset / PATCH * width + offset % PATCH) % cells;
            (y[cell], y[cells + cell]) = (0.5, 0.2 + 0.1 * random.f64());
        }
    }
    y
}

/// A PNG of `v`, from black at 0 to bright at 0.4.
fn draw(v: &[f64], size: u32) -> Result<Vec<u8>> {
    let colours = (0..=LEVELS).flat_map(|level| {
        colorous::INFERNO.eval_continuous(f64::from(level) / f64::from(LEVELS)).into_array()
    });
    let levels: Vec<u8> =
        v.iter().map(|v| ((v / 0.4 * f64::from(LEVELS)) as u8).min(LEVELS)).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size, size);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(colours.collect::<Vec<u8>>());
    encoder.write_header()?.write_image_data(&levels)?;
    Ok(bytes)
}
