//! Times single calls beside cuBLAS, OpenBLAS and bare driver calls.

mod blas;
mod catalogue;
mod copy;
mod features;
mod footprint;
mod fusion;
mod memory;
mod operands;
mod operations;
mod options;
mod peer;
mod program;
mod venue;

use anyhow::Result;
use clap::Parser;
use warpvec::{Context, Real};
use warpvec_bench::Bench;

use options::{Options, Section, Type};
use venue::Venue;

fn main() -> Result<()> {
    let options = Options::parse();
    // SAFETY: no other thread exists yet.
    unsafe { peer::prepare_openblas(options.openblas_core.as_deref()) };
    let bench = Bench::new("calls", &options.settings)?;
    let venue = Venue::open(Context::new()?, &options, &bench)?;
    for &section in &options.sections {
        for element in &options.types {
            match element {
                Type::F32 => run::<f32>(&venue, section)?,
                Type::F64 => run::<f64>(&venue, section)?,
            }
            venue.context.trim_memory()?;
        }
    }
    Ok(())
}

fn run<T: Real>(venue: &Venue, section: Section) -> Result<()> {
    match section {
        Section::Blas => blas::run::<T>(venue),
        Section::Features => features::run::<T>(venue),
        Section::Fusion => fusion::run::<T>(venue),
        Section::Memory => memory::run::<T>(venue).and_then(|()| footprint::run::<T>(venue)),
        Section::Program => program::run::<T>(venue),
        Section::Operations => operations::run::<T>(venue),
    }
}
