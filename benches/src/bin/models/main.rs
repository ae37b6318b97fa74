//! Whole non-stiff solves beside JAX, diffrax and SUNDIALS' ERKStep, at equal error.

mod catalogue;
mod erkstep;
mod jax;
mod ours;
mod problem;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum, value_parser};
use rayon::prelude::*;
use warpvec::Context;
use warpvec_bench::{Bench, Case, Settings, loosest_tolerance, rms_distance};
use warpvec_ode::Norm;

use catalogue::{MODELS, Model};
use erkstep::ErkStep;
use jax::{Jax, Server};
use ours::Ours;
use problem::{Contestant, Problem};

/// The root mean square of the error, over that of the solution.
const TARGET_ERROR: f64 = 1e-6;
/// The reference is warpvec's solution at this tolerance. That each peer comes within the target of
/// it shows that all solve the same equations.
const REFERENCE_TOLERANCE: f64 = 1e-10;
/// Longer than OpenMP's and warpvec's idle threads spin.
const IDLE_SPIN: Duration = Duration::from_millis(20);

/// Times whole non-stiff solves, each side at the loosest tolerance that gives the same error. It
/// uses the GPU if there is one, unless WARPVEC_BACKEND=cpu.
#[derive(Parser)]
struct Options {
    /// [default: all]
    #[arg(value_parser = PossibleValuesParser::new(MODELS.map(|model| model.name)))]
    models: Vec<String>,
    /// The peers [default: none]
    #[arg(long, value_delimiter = ',')]
    against: Vec<Peer>,
    /// Unknowns, as powers of two [default: 20 and 24, and for two models 12 and 16 too]
    #[arg(long, value_delimiter = ',', value_parser = value_parser!(u32).range(8..=27))]
    sizes: Vec<u32>,
    /// The program that runs JAX
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/jax/serve.py"), hide_default_value = true)]
    script: PathBuf,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Peer {
    /// A loop written by hand in JAX
    Jax,
    /// diffrax' Tsit5
    Diffrax,
    /// ERKStep on NVECTOR_OPENMP, for fisher and gray-scott
    Erkstep,
}

impl Options {
    fn problems(&self) -> Vec<(&'static Model, Problem)> {
        let is_named = |model: &&Model| self.models.iter().any(|name| name == model.name);
        let models = MODELS.iter().filter(|model| self.models.is_empty() || is_named(model));
        let at_each_size = |model: &'static Model| {
            let sizes = if self.sizes.is_empty() { model.sizes } else { &self.sizes };
            sizes.iter().map(move |&size| (model, Problem::new(model, size)))
        };
        models.flat_map(at_each_size).collect()
    }

    fn python_solvers(&self) -> Vec<&'static str> {
        let all = [(Peer::Jax, "jax"), (Peer::Diffrax, "diffrax")].into_iter();
        all.filter(|(peer, _)| self.against.contains(peer)).map(|(_, name)| name).collect()
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (bench, context) = (Bench::new("models", &options.settings)?, Context::new()?);
    let (problems, solvers) = (options.problems(), options.python_solvers());

    // All of Python's compiling is done, one process to a core, before anything is timed.
    let start = |(_, problem): &(_, Problem)| {
        let start = || Server::start(&options.script, problem, &solvers, context.is_gpu());
        (!solvers.is_empty()).then(start).transpose()
    };
    let servers: Vec<_> = problems.par_iter().with_max_len(1).map(start).collect();

    let mut failures = 0;
    for ((model, problem), server) in problems.iter().zip(servers) {
        let case = Case::on::<f64>(&context, model.name, problem.unknowns());
        let compared = server.and_then(|server| {
            let server = server.map(RefCell::new);
            compare(&bench, &case, line_up(&options, model, problem, server.as_ref())?)
        });
        if let Err(error) = compared {
            eprintln!("{} with {} unknowns failed: {error:#}", case.name, case.len);
            failures += 1;
        }
    }
    bench.print_table("Whole solves at equal error");
    ensure!(failures == 0, "{failures} problems failed");
    Ok(())
}

/// warpvec comes first.
fn line_up<'a>(
    options: &Options,
    model: &Model,
    problem: &Problem,
    server: Option<&'a RefCell<Server>>,
) -> Result<Vec<Box<dyn Contestant + 'a>>> {
    let mut contestants: Vec<Box<dyn Contestant>> = Vec::new();
    for &style in model.styles {
        // The peers all use the root mean square.
        for norm in [Norm::default(), Norm::MeanSquare] {
            contestants.push(Box::new(Ours::new(problem, style, norm)?));
        }
    }
    for (server, solver) in server.iter().cycle().zip(options.python_solvers()) {
        contestants.push(Box::new(Jax::fastest(server, solver)?));
    }
    if let Some(equations) = model.in_c.filter(|_| options.against.contains(&Peer::Erkstep)) {
        for name in erkstep::CONFIGURATIONS {
            contestants.push(Box::new(ErkStep::new(name, problem, equations)?));
        }
    }
    Ok(contestants)
}

fn compare(
    bench: &Bench,
    case: &Case,
    mut contestants: Vec<Box<dyn Contestant + '_>>,
) -> Result<()> {
    let reference = contestants[0].outcome(REFERENCE_TOLERANCE)?.sample;
    let size = rms_distance(&reference, &vec![0.0; reference.len()]);
    let mut race = bench.race();
    for contestant in &mut contestants {
        let name = contestant.name().to_owned();
        let tuned = loosest_tolerance(TARGET_ERROR, |tolerance| {
            Ok(rms_distance(&contestant.outcome(tolerance)?.sample, &reference) / size)
        })?;
        contestant.warm_up(tuned.tolerance)?;
        let mut quantities = contestant.outcome(tuned.tolerance)?.quantities;
        quantities.extend(tuned.quantities());
        quantities.extend(contestant.first_call().map(|time| ("first call", time.as_secs_f64())));
        bench.record(case, &name, &quantities)?;
        race.self_timed(&name, move |()| contestant.time(tuned.tolerance));
    }
    bench.record_times(case, &race.already_warm().pause(IDLE_SPIN).run(&mut ())?)
}
