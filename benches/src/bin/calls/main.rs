//! Times single calls beside cuBLAS, OpenBLAS and bare driver calls.

mod blas;
mod catalogue;
mod copy;
mod footprint;
mod fusion;
mod memory;
mod operands;
mod operations;
mod options;
mod peer;
mod program;
mod session;

use anyhow::Result;
use clap::Parser;
use warpvec::{Context, Real};
use warpvec_bench::Bench;

use options::{Options, Section, Type};
use session::Session;

fn main() -> Result<()> {
    let options = Options::parse();
    // SAFETY: no other thread exists yet.
    unsafe { peer::prepare_openblas(options.openblas_core.as_deref()) };
    let bench = Bench::new("calls", &options.settings)?;
    let session = Session::open(Context::new()?, &options, &bench)?;
    for &section in &options.sections {
        for element in &options.types {
            match element {
                Type::F32 => run::<f32>(&session, section)?,
                Type::F64 => run::<f64>(&session, section)?,
            }
            session.context.trim_memory()?;
        }
    }
    Ok(())
}

fn run<T: Real>(session: &Session, section: Section) -> Result<()> {
    match section {
        Section::Blas => blas::run::<T>(session),
        Section::Fusion => fusion::run::<T>(session),
        Section::Memory => memory::run::<T>(session).and_then(|()| footprint::run::<T>(session)),
        Section::Program => program::run::<T>(session),
        Section::Operations => operations::run::<T>(session),
    }
}
