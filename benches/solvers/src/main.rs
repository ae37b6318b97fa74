//! `cargo run --release -p warpvec-solver-bench`

mod c_interface;
mod diffusion;
mod fisher;
mod race;
mod styles;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum, value_parser};
use warpvec::Context;

/// Times whole solves with the Rust interface: beside the C interface, with views beside a
/// hand-written kernel, and on the CPU beside diffsol.
#[derive(Parser)]
struct Options {
    /// Where to compare interfaces and styles [default: the GPU if there is one]
    #[arg(long)]
    backend: Option<Backend>,
    /// Unknowns for that comparison, as powers of two
    #[arg(long, value_delimiter = ',', default_value = "12,20,24", value_parser = value_parser!(u32).range(8..=30))]
    sizes: Vec<u32>,
    /// Unknowns for the comparison with diffsol, as powers of two
    #[arg(long, value_delimiter = ',', default_value = "14,16,18,20", value_parser = value_parser!(u32).range(8..=30))]
    diffsol_sizes: Vec<u32>,
    /// Run only this comparison
    #[arg(long)]
    only: Option<Section>,
    /// Milliseconds to spend repeating each problem, beyond the least number of repeats
    #[arg(long, default_value_t = 500)]
    budget_ms: u64,
    /// Also write the rows to this file
    #[arg(long)]
    csv: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    Styles,
    Diffsol,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let budget = Duration::from_millis(options.budget_ms);
    let mut report = race::Report::new(options.csv.as_deref())?;
    if options.only != Some(Section::Diffsol) {
        let on_gpu = match options.backend {
            Some(backend) => matches!(backend, Backend::Cuda),
            None => Context::default_device()?.is_some(),
        };
        let device = Context::default_device()?.unwrap_or(0);
        // SAFETY: stream 0 always exists. It is the C interface's, and the kernel serves both.
        let gpu = on_gpu.then(|| unsafe { Context::on_raw_stream(device, std::ptr::null_mut()) });
        styles::run(
            &gpu.transpose()?.unwrap_or_else(Context::cpu),
            &options.sizes,
            budget,
            &mut report,
        )?;
    }
    if options.only != Some(Section::Styles) {
        diffusion::run(&options.diffsol_sizes, budget, &mut report)?;
    }
    Ok(())
}
