//! Times warpvec beside cuBLAS, OpenBLAS and bare driver calls. Try `cargo bench -- --help`.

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
mod race;
mod report;
mod session;
mod startup;

use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use warpvec::{Context, Real};

use options::{Backend, Options, Section, Type};
use report::Csv;
use session::Session;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs benchmarks too.
    if cfg!(debug_assertions) {
        println!("Nothing was timed: this is a debug build. Run `cargo bench`.");
        return Ok(());
    }
    let options = Options::parse();
    if let Some(child) = options.child {
        return startup::run_child(child);
    }
    // SAFETY: no other thread exists yet.
    unsafe { peer::prepare_openblas(options.openblas_core.as_deref()) };
    let csv = Csv::create(options.csv.as_deref())?;
    for context in contexts(&options)? {
        let session = Session::open(context, &options, &csv)?;
        for &section in &options.sections {
            let start = Instant::now();
            // These two do not depend on the type.
            let once = matches!(section, Section::Memory | Section::Startup);
            for element in options.types.iter().take(if once { 1 } else { usize::MAX }) {
                match element {
                    Type::F32 => run::<f32>(&session, section)?,
                    Type::F64 => run::<f64>(&session, section)?,
                }
                session.context.trim_memory()?;
            }
            eprintln!("({section:?} took {:.1} s)", start.elapsed().as_secs_f64());
        }
    }
    Ok(())
}

fn contexts(options: &Options) -> Result<Vec<Context>> {
    let device = Context::default_device()?;
    Ok(match (options.backend, device) {
        (Some(Backend::Cpu), _) => vec![Context::cpu()],
        (Some(Backend::Gpu), _) => vec![Context::cuda(device.unwrap_or(0))?],
        (None, Some(device)) => vec![Context::cuda(device)?, Context::cpu()],
        (None, None) => {
            println!("No GPU is in use, so cuBLAS and the GPU tables are missing.");
            vec![Context::cpu()]
        }
    })
}

fn run<T: Real>(session: &Session, section: Section) -> Result<()> {
    match section {
        Section::Blas => blas::run::<T>(session),
        Section::Fusion => fusion::run::<T>(session),
        Section::Memory => memory::run::<T>(session).and_then(|()| footprint::run::<T>(session)),
        Section::Operations => operations::run::<T>(session),
        Section::Startup => startup::run(session),
    }
}
