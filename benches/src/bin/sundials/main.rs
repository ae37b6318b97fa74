//! C programs on warpvec's vector, beside the same programs on SUNDIALS' own.

mod slots;
mod solves;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use warpvec::Context;
use warpvec_bench::sundials::{Entrant, Hardware, Method, Programs, Reaction};
use warpvec_bench::{Bench, Case, Settings};

/// Races warpvec's C interface against SUNDIALS' own vectors. Fails if their results disagree.
#[derive(Parser)]
struct Options {
    #[arg(default_value = "solves")]
    section: Section,
    /// The peer [default: cuda if there is a GPU, else openmp]
    #[arg(long)]
    against: Option<Hardware>,
    /// Vector lengths, as powers of two [default: depends on the peer]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(4..=27))]
    sizes: Vec<u32>,
    /// Such as sundials+fused+bounded,acquire. All must agree with the first [default: all]
    #[arg(long, value_delimiter = ',')]
    contestants: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "fisher,brusselator")]
    problems: Vec<Reaction>,
    #[arg(long, value_delimiter = ',', default_value = "bdf,adams,erk,ida")]
    solvers: Vec<Method>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Whole solves
    Solves,
    /// Each N_V* operation on its own
    Slots,
}

/// The peer's hardware, and the run's settings.
struct Arena {
    hardware: Hardware,
    /// Only for the device's name and the number of threads: the C library has its own.
    context: Context,
    programs: Programs,
    bench: Bench,
    options: Options,
}

impl Arena {
    /// The lengths on the command line, or else those with these powers of two.
    fn lengths(&self, usual: &[u32]) -> Vec<usize> {
        let sizes = if self.options.sizes.is_empty() { usual } else { &self.options.sizes };
        sizes.iter().map(|size| 1 << size).collect()
    }

    /// The contestants on the command line, or else the `usual` ones.
    fn line_up(&self, usual: &[&str]) -> Result<Vec<(String, Entrant)>> {
        let mut names = self.options.contestants.clone();
        if names.is_empty() {
            names.extend(usual.iter().map(|&name| name.to_owned()));
        }
        let entrant = |name: &str| Entrant::named(name, self.hardware, self.context.threads());
        names.into_iter().map(|name| entrant(&name).map(|entrant| (name, entrant))).collect()
    }

    fn case(&self, name: &str, len: usize) -> Case {
        Case::on::<f64>(&self.context, name, len)
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let usual =
        if Context::default_device()?.is_some() { Hardware::Cuda } else { Hardware::Openmp };
    let hardware = options.against.unwrap_or(usual);
    let context = if hardware == Hardware::Cuda { Context::cuda(0)? } else { Context::cpu() };
    if hardware == Hardware::Serial {
        context.set_threads(1)?;
    }
    let (programs, bench) = (Programs::load()?, Bench::new("sundials", &options.settings)?);
    let arena = Arena { hardware, context, programs, bench, options };
    match arena.options.section {
        Section::Solves => solves::run(&arena),
        Section::Slots => slots::run(&arena),
    }
}
