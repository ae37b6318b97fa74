//! Fisher's equation on a grid that grows with the number of MPI ranks. Start it with `mpirun`.

use std::f64::consts::TAU;
use std::time::Instant;

use anyhow::{Context as _, Result};
use clap::Parser;
use warpvec::{Boundary, Context, Grid, NVector, NVectorRef};
use warpvec_bench::{Bench, Case, Settings, median};
use warpvec_mpi::mpi::{self, Threading, traits::Communicator};
use warpvec_mpi::{DistributedVector, Ranks, SplitGrid};
use warpvec_ode::Solver;

/// Times whole solves with a square of cells on each rank, and one CPU thread for each.
#[derive(Parser)]
struct Options {
    /// The side of a rank's square, in units of 16 cells
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    side: u16,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).context("no MPI")?;
    let ranks = Ranks::new(universe.world());
    let (count, is_first) = (ranks.communicator().size(), ranks.communicator().rank() == 0);
    options.settings.csv.take_if(|_| !is_first);
    let bench = ranks.agree(Bench::new("weak_scaling", &options.settings))?;
    let context = ranks.agree(Context::new())?;
    context.set_threads(1)?;

    let side = 16 * usize::from(options.side);
    let grid = SplitGrid::with_rows(
        &ranks,
        Grid::new(&[1, side], Boundary::Periodic)?,
        side * count as usize,
    )?;
    // The pattern repeats, so every number of ranks takes the same steps.
    let wave = |place: usize| (TAU * (place % 16) as f64 / 16.0).sin();
    let start = Vec::from_iter(grid.cells().map(|i| 0.3 + 0.2 * wave(i) * wave(i / side)));
    let start = DistributedVector::new(&ranks, NVector::from_slice(&context, &start))?;

    for (name, is_stiff, diffusion) in [("fisher", false, 1.0), ("stiff fisher", true, 50.0)] {
        let rhs = |_t, u: &NVectorRef<f64>, du: &mut NVectorRef<f64>| {
            Ok(du.assign(&grid.laplacian(u)? * diffusion + u * (1.0 - u))?)
        };
        let (mut times, mut steps) = (Vec::new(), 0);
        for _ in 0..3 * options.settings.patience {
            ranks.check()?;
            let begun = Instant::now();
            let mut solver = if is_stiff {
                Solver::stiff(0.0, &start, rhs)
            } else {
                Solver::non_stiff(0.0, &start, rhs)
            }?;
            solver.advance_to(4.0)?.sum()?;
            times.push(ranks.max_each(&[begun.elapsed().as_secs_f64()])?[0]);
            steps = solver.statistics().steps;
        }
        let case = Case::on::<f64>(&context, name, side * side);
        bench.record(
            &case,
            &format!("{count} ranks"),
            &[("seconds", median(times)), ("steps", steps as f64)],
        )?;
    }
    if is_first {
        bench.print_table("Weak scaling; n is the cells of one rank");
    }
    Ok(())
}
