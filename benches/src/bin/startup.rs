//! The first results of a new process whose driver has to compile the kernels.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use cudarc::driver::CudaContext;
use warpvec::{Context, NVector, NVectorRef};
use warpvec_bench::{Bench, Case, Settings, median};
use warpvec_ode::Solver;

/// Times the first results of a new process, from the start of main, with the driver's cache off.
#[derive(Parser)]
struct Options {
    /// Unknowns, as powers of two
    #[arg(long, value_delimiter = ',', default_value = "12,24", value_parser = clap::value_parser!(u32).range(8..=28))]
    sizes: Vec<u32>,
    /// Processes for each figure
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[arg(long, hide = true)]
    child: Option<Task>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    DriverAlone,
    Dot,
    NonStiffSolve,
    StiffSolve,
}

fn main() -> Result<()> {
    let start = Instant::now();
    let options = Options::parse();
    if let Some(task) = options.child {
        return run_child(task, 1 << options.sizes[0], start);
    }
    let (bench, context) = (Bench::new("startup", &options.settings)?, Context::new()?);
    let tasks = &Task::value_variants()[usize::from(!context.is_gpu())..];
    for (index, &size) in options.sizes.iter().enumerate() {
        // Only a solve takes long enough for its size to matter.
        let is_wanted = |task: &&Task| index == 0 || !matches!(task, Task::DriverAlone | Task::Dot);
        for task in tasks.iter().filter(is_wanted).filter_map(Task::to_possible_value) {
            let runs = (0..options.rounds).map(|_| spawn(task.get_name(), size));
            let (opened, done) = runs.collect::<Result<_>>()?;
            let quantities = [("seconds", median(done)), ("seconds to open", median(opened))];
            let case = Case::on::<f64>(&context, task.get_name(), 1 << size);
            bench.record(&case, "warpvec", &quantities)?;
        }
    }
    bench.print_table("A new process with the driver's cache off");
    Ok(())
}

/// The seconds until a child had its context, and until it had its result.
fn spawn(task: &str, size: u32) -> Result<(f64, f64)> {
    let output = Command::new(std::env::current_exe()?)
        .args(["--child", task, "--sizes", &size.to_string()])
        .env("CUDA_CACHE_DISABLE", "1")
        .output()?;
    ensure!(output.status.success(), "{task} failed: {}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    let (opened, done) = text.trim().split_once(' ').unwrap_or_default();
    Ok((opened.parse()?, done.parse()?))
}

fn run_child(task: Task, len: usize, start: Instant) -> Result<()> {
    let report = |opened| println!("{opened} {}", start.elapsed().as_secs_f64());
    if let Task::DriverAlone = task {
        let _context = CudaContext::new(Context::default_device()?.unwrap_or(0))?;
        report(start.elapsed().as_secs_f64());
        return Ok(());
    }
    let context = Context::new()?;
    let opened = start.elapsed().as_secs_f64();
    let mut u = NVector::zeros(&context, len)?;
    u.slice_mut(..len / 2)?.fill(0.5)?;
    let solver = match task {
        Task::NonStiffSolve => Some(Solver::non_stiff(0.0, &u, |_, u, du| Ok(fisher(u, du)?))?),
        Task::StiffSolve => Some(Solver::stiff(0.0, &u, |_, u, du| Ok(fisher(u, du)?))?),
        _ => None,
    };
    match solver {
        // The front moves into the empty half, and the other half grows towards 1.
        Some(mut solver) => ensure!(solver.advance_to(2.0)?.sum()? > 0.3 * len as f64),
        None => ensure!(u.dot(&u)? == len as f64 / 8.0),
    }
    report(opened);
    Ok(())
}

/// Fisher-KPP on a line, whose ends stay as they are.
fn fisher(u: &NVectorRef<f64>, du: &mut NVectorRef<f64>) -> warpvec::Result<()> {
    let len = u.len();
    let (left, middle, right) = (u.slice(..len - 2)?, u.slice(1..len - 1)?, u.slice(2..)?);
    du.slice_mut(1..len - 1)?.assign(left + right - (&middle + 1.0) * middle)
}
