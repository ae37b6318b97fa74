//! The work that problems with published answers take, beside CVODE's or IDA's at equal error.

mod oracle;

use std::cell::Cell;

use anyhow::{Result, ensure};
use clap::Parser;
use warpvec::{Context, NVector, NVectorRef};
use warpvec_bench::{Bench, Case, Settings};
use warpvec_ode::Solver;
use warpvec_test_set::{Kind, Problem};

/// Counts steps and calls of the right-hand side, those for Jacobians included, with no options set.
///
/// Each side solves at many tolerances. For an error, it gets the loosest from which on it always
/// reaches that. The figures are geometric means over the errors from 1e-3 to 1e-8 that both reach.
#[derive(Parser)]
struct Options {
    /// Parts of the problems' names; all problems if there is none
    names: Vec<String>,
    /// The tolerances in each decade from 1e-2 to 1e-11
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=100))]
    density: u32,
    #[command(flatten)]
    settings: Settings,
}

struct Solved {
    error: f64,
    steps: u64,
    calls: u64,
}

fn solve(context: &Context, problem: &Problem, tolerance: f64) -> Result<Solved> {
    let (start, earliest) = (NVector::from_slice(context, &problem.start)?, Cell::new(0f64));
    let rates = |t: f64, y: &NVectorRef<f64>, dy: &mut NVectorRef<f64>| {
        (problem.rates)(t.max(earliest.get()), &y.host_read()?, &mut dy.host_read_write()?);
        Ok(())
    };
    let mut solver = match problem.kind {
        Kind::NonStiff => Solver::non_stiff(0.0, &start, rates),
        Kind::Stiff(_) => Solver::stiff(0.0, &start, rates),
        Kind::Dae(masses) => {
            Solver::dae(0.0, &start, &NVector::from_slice(context, masses)?, rates)
        }
    }?;
    solver.set_tolerances(tolerance, tolerance * problem.floor)?.set_max_steps(2_000_000)?;
    for &stop in problem.stops {
        let state = solver.advance_to(stop)?.try_clone()?;
        solver.restart(stop, &state)?;
        earliest.set(stop.next_up());
    }
    let statistics = solver.statistics();
    let error = problem.error(&solver.state().to_vec()?);
    Ok(Solved { error, steps: statistics.steps, calls: statistics.rhs_evaluations })
}

/// The loosest solve that reaches `error`, as do all the tighter ones. They are in that order.
fn loosest(solves: &[Solved], error: f64) -> Option<&Solved> {
    solves.iter().rev().take_while(|solved| solved.error <= error).last()
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (bench, context) = (Bench::new("published", &options.settings)?, Context::cpu());
    let is_wanted = |name: &str| {
        options.names.is_empty() || options.names.iter().any(|part| name.contains(part))
    };
    let density = f64::from(options.density);
    let tolerances =
        (2 * options.density..=11 * options.density).map(|k| 10f64.powf(-f64::from(k) / density));
    for problem in warpvec_test_set::all().iter().filter(|problem| is_wanted(problem.name)) {
        let theirs =
            Vec::from_iter(tolerances.clone().filter_map(|own| oracle::solve(problem, own)));
        let ours = tolerances
            .clone()
            .map(|own| solve(&context, problem, own))
            .collect::<Result<Vec<_>>>()?;
        let errors = (3 * 8..=8 * 8).map(|k| 10f64.powf(-f64::from(k) / 8.0));
        let pairs = Vec::from_iter(
            errors.filter_map(|error| Some([loosest(&theirs, error)?, loosest(&ours, error)?])),
        );
        ensure!(!pairs.is_empty(), "the two sides reach no common error on {}", problem.name);
        let case = Case::on::<f64>(&context, problem.name, problem.start.len());
        for (side, name) in ["sundials", "warpvec"].into_iter().enumerate() {
            let mean = |quantity: fn(&Solved) -> f64| {
                (pairs.iter().map(|pair| quantity(pair[side]).ln()).sum::<f64>()
                    / pairs.len() as f64)
                    .exp()
            };
            let (steps, calls) =
                (mean(|solved| solved.steps as f64), mean(|solved| solved.calls as f64));
            bench.record(
                &case,
                name,
                &[
                    ("error", mean(|solved| solved.error)),
                    ("steps", steps.round()),
                    ("calls", calls.round()),
                ],
            )?;
        }
    }
    bench.print_table("Work at equal error");
    Ok(())
}
