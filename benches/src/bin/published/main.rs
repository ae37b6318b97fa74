//! The work that problems with published answers take, beside CVODE's or IDA's at equal error.

mod oracle;

use std::cell::Cell;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use clap::Parser;
use warpvec::{Context, NVector, NVectorRef};
use warpvec_bench::{Bench, Case, Settings};
use warpvec_ode::Solver;
use warpvec_test_set::{Kind, Problem};

/// Counts steps and calls of the right-hand side, those for Jacobians included, with no options set.
///
/// Each side solves at many tolerances. A power law is fitted to its solves with errors from 1e-3 down
/// to 1e-8, or to the least that both sides reach, and is read in the middle of that range.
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

/// The work at the middle of a range of errors, on the least-squares line through the logarithms.
fn fitted(solves: &[Solved], errors: RangeInclusive<f64>, work: fn(&Solved) -> u64) -> Result<f64> {
    let middle = (errors.start() * errors.end()).sqrt();
    let within = solves.iter().filter(|solved| errors.contains(&solved.error));
    let points =
        Vec::from_iter(within.map(|it| ((it.error / middle).ln(), (work(it) as f64).ln())));
    ensure!(points.len() >= 3, "too few solves have errors in {errors:?}");
    let mean =
        |of: fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let (x, y) = (mean(|(x, _)| *x), mean(|(_, y)| *y));
    let slope = (mean(|(x, y)| x * y) - x * y) / (mean(|(x, _)| x * x) - x * x);
    Ok((y - slope * x).exp().round())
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
        let least = |solves: &[Solved]| solves.iter().map(|it| it.error).fold(1.0, f64::min);
        let errors = least(&theirs).max(least(&ours)).max(1e-8)..=1e-3;
        let case = Case::on::<f64>(&context, problem.name, problem.start.len());
        for (name, solves) in [("sundials", theirs), ("warpvec", ours)] {
            let quantities = [
                ("error", (errors.start() * errors.end()).sqrt()),
                ("steps", fitted(&solves, errors.clone(), |solved| solved.steps)?),
                ("calls", fitted(&solves, errors.clone(), |solved| solved.calls)?),
            ];
            bench.record(&case, name, &quantities)?;
        }
    }
    bench.print_table("Work at equal error");
    Ok(())
}
