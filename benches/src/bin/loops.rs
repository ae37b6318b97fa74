//! Programs written in the plainest way: a time loop with no flush, threads that share a context, and
//! very long expressions.

use std::time::Instant;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use rayon::prelude::*;
use warpvec::{Boundary, Context, Expr, Grid, IntoExpr, NVector};
use warpvec_bench::{Bench, Case, Settings};
use warpvec_ode::Solver;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// A step of explicit diffusion, from the loop's first second on
    Steps,
    /// 64 solves on one context
    Threads,
    /// Building and running an expression, for each of its terms
    Terms,
}

/// Times programs that nobody has tuned.
#[derive(Parser)]
struct Options {
    /// All of them if none is named
    sections: Vec<Section>,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let bench = Bench::new("loops", &options.settings)?;
    let wants = |section| options.sections.is_empty() || options.sections.contains(&section);
    if wants(Section::Steps) {
        [256, 2048].into_iter().try_for_each(|side| steps(&bench, side))?;
    }
    if wants(Section::Threads) {
        threads(&bench)?;
    }
    if wants(Section::Terms) {
        for len in [100, 1 << 15] {
            [2_500, 40_000].into_iter().try_for_each(|count| terms(&bench, len, count))?;
        }
    }
    bench.print_table("Plain programs");
    Ok(())
}

fn field(context: &Context, grid: Grid) -> Result<NVector> {
    let mut u = NVector::zeros(context, grid.len())?;
    u.assign((grid.coordinate(0) * 0.3).sin() * (grid.coordinate(1) * 0.2).cos() * 0.4 + 0.5)?;
    Ok(u)
}

fn steps(bench: &Bench, side: usize) -> Result<()> {
    let grid = Grid::new(&[side, side], Boundary::Periodic)?;
    for (name, flush_every) in [("no flush", usize::MAX), ("a flush every fourth", 4)] {
        let context = Context::new()?;
        let mut u = field(&context, grid)?;
        let mut seconds_a_step = |seconds: f64| -> Result<f64> {
            let (start, mut steps) = (Instant::now(), 0);
            while steps % 100 != 0 || start.elapsed().as_secs_f64() < seconds {
                u.update(|u| u + grid.laplacian(u) * 0.1)?;
                steps += 1;
                if steps % flush_every == 0 {
                    context.flush()?;
                }
            }
            context.synchronize()?;
            Ok(start.elapsed().as_secs_f64() / steps as f64)
        };
        let (first, later) = (seconds_a_step(1.0)?, seconds_a_step(0.5)?);
        let vectors = context.memory_stats().peak_bytes / size_of::<f64>() / grid.len();
        let quantities = [("seconds", later), ("at first", first), ("vectors", vectors as f64)];
        bench.record(&Case::on::<f64>(&context, "step", grid.len()), name, &quantities)?;
    }
    Ok(())
}

fn threads(bench: &Bench) -> Result<()> {
    let (context, grid) = (Context::new()?, Grid::new(&[256, 256], Boundary::Periodic)?);
    let start = field(&context, grid)?;
    let solve = |index: u32| -> Result<()> {
        let rate = 1.0 + f64::from(index) / 64.0;
        let mut solver = Solver::non_stiff(0.0, &start, |_, u, du| {
            Ok(du.assign(grid.laplacian(u) + u * (1.0 - u) * rate)?)
        })?;
        Ok(solver.advance_to(10.0)?.sum().map(drop)?)
    };
    (0..64).try_for_each(solve)?;
    context.wait_for_compiler();
    let times = bench
        .race_on::<()>(&context)
        .call("in turn", |()| (0..64).try_for_each(solve))
        .call("under rayon", |()| (0..64).into_par_iter().try_for_each(solve))
        .run(&mut ())?;
    bench.record_times(&Case::on::<f64>(&context, "64 solves", grid.len()), &times)
}

/// Each runs once, so the time includes lowering it.
fn terms(bench: &Bench, len: usize, count: usize) -> Result<()> {
    let (context, grid) = (Context::new()?, Grid::new(&[len], Boundary::Periodic)?);
    let x = NVector::from_slice(&context, &vec![0.3; len + count])?;
    let views =
        (0..count).map(|start| x.slice(start..start + len)).collect::<Result<Vec<_>, _>>()?;
    let (first, weights) = (views[0].into_expr(), vec![0.5; count]);
    let mut z = NVector::zeros(&context, len)?;
    let mut time = |name: &str, work: &dyn Fn(&mut NVector) -> warpvec::Result<()>| {
        let start = Instant::now();
        work(&mut z).and_then(|()| context.synchronize())?;
        let seconds = start.elapsed().as_secs_f64() / count as f64;
        bench.record(
            &Case::on::<f64>(&context, name, len),
            &format!("{count} times"),
            &[("seconds", seconds)],
        )
    };
    let repeat = |step: &dyn for<'a> Fn(Expr<'a, f64>) -> Expr<'a, f64>| {
        (0..count).fold(first.clone(), |e, _| step(e))
    };
    time("logistic map", &|z| z.assign(repeat(&|e| &e * (1.0 - &e) * 3.7)))?;
    time("chained shift", &|z| z.assign(repeat(&|e| grid.shift(e, 0, 1) * 0.5)))?;
    time("distinct operand", &|z| z.assign(views.iter().fold(first.clone(), |sum, x| sum + x)))?;
    time("addend", &|z| z.linear_combination(&weights, &views))
}
