//! Stiff solves with no options set, beside CVODE with a direct solver and an analytic Jacobian.

mod peer;
mod problems;

use std::cell::Cell;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use peer::Peer;
use problems::Problem;
use warpvec::Context;
use warpvec_bench::{Bench, Case, Settings, work_done};
use warpvec_ode::Solver;

/// A solve's error is its largest distance from a solve at this tolerance.
const REFERENCE_TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Family {
    Heat,
    Robertson,
    Mechanism,
    Fisher,
}

/// Times `Solver::stiff` with no options, from its making to its result. A peer's time leaves out
/// its set-up.
#[derive(Parser)]
struct Options {
    /// The problems; all of them if none is named
    families: Vec<Family>,
    /// The lengths of the Fisher problem, as powers of two
    #[arg(long, value_delimiter = ',', default_value = "12,16,20", value_parser = clap::value_parser!(u32).range(8..=28))]
    sizes: Vec<u32>,
    /// The cells of the large chemical problems
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    cells: u32,
    /// warpvec's relative tolerance; the absolute one is a thousandth of it. The peers keep the default
    #[arg(long, default_value_t = 1e-6)]
    tolerance: f64,
    /// The folder that benches/peers/direct/build prints; without it, there are no peers
    #[arg(long, value_name = "FOLDER")]
    peers: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (bench, context) = (Bench::new("stiff", &options.settings)?, Context::new()?);
    let wants = |family| options.families.is_empty() || options.families.contains(&family);
    let peer = |program: &str, problem: &str, size: usize, end: f64| {
        let start = |folder: &PathBuf| Peer::start(&folder.join(program), problem, size, end);
        options.peers.as_ref().map(start).transpose()
    };
    let cells = options.cells as usize;
    if wants(Family::Heat) {
        let heat = problems::heat(&context, 50_001)?;
        let peer = peer("band", "heat", 50_001, heat.end)?;
        compare(&bench, options.tolerance, "heat", &[heat], peer)?;
    }
    if wants(Family::Robertson) {
        let single = problems::robertson_by_species(&context, 1, 1e11)?;
        compare(
            &bench,
            options.tolerance,
            "robertson",
            &[single],
            peer("band", "robertson", 1, 1e11)?,
        )?;
        let layouts = [problems::robertson_by_species, problems::robertson_by_cell];
        let layouts = [layouts[0](&context, cells, 1e4)?, layouts[1](&context, cells, 1e4)?];
        let program = if context.is_gpu() { "batched_qr" } else { "band" };
        compare(
            &bench,
            options.tolerance,
            "robertson",
            &layouts,
            peer(program, "robertson", cells, 1e4)?,
        )?;
    }
    if wants(Family::Mechanism) {
        for species in [8, 32] {
            let mechanism = problems::mechanism(&context, cells, species)?;
            compare(&bench, options.tolerance, &format!("{species} species"), &[mechanism], None)?;
        }
    }
    for &size in options.sizes.iter().filter(|_| wants(Family::Fisher)) {
        compare(&bench, options.tolerance, "fisher", &problems::fisher(&context, size)?, None)?;
    }
    bench.print_table("Stiff solves. The value is that of one component at the end.");
    Ok(())
}

fn solve(problem: &Problem, tolerance: f64) -> Result<Solver<'_>> {
    let mut solver = Solver::stiff(0.0, &problem.start, |_t, y, dy| Ok((problem.rates)(y, dy)?))?;
    solver.set_tolerances(tolerance, 1e-3 * tolerance)?.advance_to(problem.end)?;
    // A result that nothing reads would never be stored.
    solver.state().slice(..1)?.sum()?;
    Ok(solver)
}

/// Races several ways to write one problem, and its peer.
fn compare(
    bench: &Bench,
    tolerance: f64,
    name: &str,
    forms: &[Problem],
    mut peer: Option<Peer>,
) -> Result<()> {
    let (context, len) = (forms[0].start.context(), forms[0].start.len());
    let case = Case::on::<f64>(context, name, len);
    let mut counts = Vec::new();
    for form in forms {
        let reference = solve(form, REFERENCE_TOLERANCE)?.into_state();
        // A program that a solve seldom runs is compiled only once it has recurred, which on short
        // vectors takes many solves.
        for _ in 0..if len <= 1 << 16 { 20 } else { 2 } {
            solve(form, tolerance)?;
            context.wait_for_compiler();
        }
        let before = context.counters();
        let solver = solve(form, tolerance)?;
        let (statistics, work) =
            (solver.statistics(), work_done::<f64>(context.counters() - before, len));
        let own = [
            ("steps", statistics.steps as f64),
            ("value", solver.state().slice(form.watched..=form.watched)?.sum()?),
            ("krylov iterations", statistics.krylov_iterations as f64),
            ("error", (solver.state() - &reference).max_norm()?),
        ];
        counts.push([&own[..], &work].concat());
    }
    context.wait_for_compiler();

    let (peer_name, peer_result) = (peer.as_ref().map(Peer::name), Cell::new(None));
    let mut race = bench.race_on::<()>(context);
    if let (Some(peer), Some(name)) = (&mut peer, &peer_name) {
        peer.solve()?;
        race.self_timed(name, |()| {
            let (time, steps, value) = peer.solve()?;
            peer_result.set(Some([("steps", steps), ("value", value)]));
            Ok(time)
        });
    }
    for form in forms {
        race.call(form.name, |()| solve(form, tolerance).map(drop));
    }
    bench.record_times(&case, &race.already_warm().rounds(3).run(&mut ())?)?;
    if let (Some(name), Some(result)) = (peer_name, peer_result.get()) {
        bench.record(&case, &name, &result)?;
    }
    forms.iter().zip(counts).try_for_each(|(form, counts)| bench.record(&case, form.name, &counts))
}
