//! Non-stiff solves on one CPU thread beside diffsol, at equal error. Both use Tsitouras' 5(4) pair.

use std::f64::consts::PI;

use anyhow::Result;
use clap::{Parser, value_parser};
use diffsol::{
    FaerContext, FaerMat, NalgebraContext, NalgebraMat, OdeBuilder, OdeSolverMethod,
    OdeSolverStopReason, Vector,
};
use warpvec::{Context, NVector, NVectorRef};
use warpvec_bench::{Bench, Case, Settings, loosest_tolerance, max_distance};
use warpvec_ode::Solver;

const END: f64 = 4.0;
const TARGET_ERROR: f64 = 1e-6;

/// Times non-stiff solves on one CPU thread beside diffsol, each at the loosest tolerance that
/// gives the same error.
#[derive(Parser)]
struct Options {
    /// Unknowns of the diffusion problem, as powers of two
    #[arg(long, value_delimiter = ',', default_value = "8,14,17,20", value_parser = value_parser!(u32).range(6..=26))]
    sizes: Vec<u32>,
    #[command(flatten)]
    settings: Settings,
}

/// A problem with a known solution, and its right-hand side as each library's users write it.
trait Problem {
    const NAME: &str;

    fn exact(len: usize, t: f64) -> Vec<f64>;
    fn by_loop(u: &[f64], du: &mut [f64]);
    fn by_vectors(u: &NVectorRef<f64>, du: &mut NVectorRef<f64>) -> warpvec::Result<()>;
}

/// `uᵢ' = uᵢ₋₁ - 2 uᵢ + uᵢ₊₁` with zero ends, from a sum of three of its modes.
struct Diffusion;

impl Problem for Diffusion {
    const NAME: &str = "diffusion";

    fn exact(len: usize, t: f64) -> Vec<f64> {
        let intervals = (len - 1) as f64;
        let angles = [0.05, 0.2, 0.45].map(|share| PI * (share * intervals).round() / intervals);
        let modes = angles.map(|angle| (angle, ((2.0 * angle.cos() - 2.0) * t).exp()));
        let value =
            |i: usize| modes.iter().map(|(angle, height)| height * (angle * i as f64).sin()).sum();
        (0..len).map(value).collect()
    }

    fn by_loop(u: &[f64], du: &mut [f64]) {
        let [first, inner @ .., last] = du else { return };
        (*first, *last) = (0.0, 0.0);
        for (du, [left, middle, right]) in inner.iter_mut().zip(u.array_windows()) {
            *du = left + right - middle * 2.0;
        }
    }

    fn by_vectors(u: &NVectorRef<f64>, du: &mut NVectorRef<f64>) -> warpvec::Result<()> {
        let n = u.len();
        let (left, middle, right) = (u.slice(..n - 2)?, u.slice(1..n - 1)?, u.slice(2..)?);
        du.slice_mut(1..n - 1)?.assign(left + right - middle * 2.0)
    }
}

/// `u' = 3 u (1 - u)`, from a different start for each unknown.
struct Logistic;

impl Problem for Logistic {
    const NAME: &str = "logistic";

    fn exact(len: usize, t: f64) -> Vec<f64> {
        (1..=len).map(|i| 1.0 / (1.0 + 30.0 * i as f64 * (-3.0 * t).exp())).collect()
    }

    fn by_loop(u: &[f64], du: &mut [f64]) {
        du.iter_mut().zip(u).for_each(|(du, u)| *du = (1.0 - u) * u * 3.0);
    }

    fn by_vectors(u: &NVectorRef<f64>, du: &mut NVectorRef<f64>) -> warpvec::Result<()> {
        du.assign((1.0 - u) * u * 3.0)
    }
}

#[derive(Clone, Copy)]
enum Library {
    Warpvec,
    Nalgebra,
    Faer,
}

const CONTESTANTS: [(&str, Library); 3] = [
    ("warpvec", Library::Warpvec),
    ("diffsol on nalgebra", Library::Nalgebra),
    ("diffsol on faer", Library::Faer),
];

/// A whole solve, from the initial values in a slice to the solution in a `Vec`, and its steps.
fn solve<P: Problem>(
    library: Library,
    context: &Context,
    start: &[f64],
    tolerance: f64,
) -> Result<(Vec<f64>, f64)> {
    macro_rules! by_diffsol {
        ($Matrix:ty, $context:expr) => {{
            let problem = OdeBuilder::<$Matrix>::new()
                .context($context)
                .rtol(tolerance)
                .atol([tolerance])
                .rhs(|u, _, _, du| P::by_loop(u, du))
                .init(|_, _, u| u.copy_from_slice(start), start.len())
                .build()?;
            let mut solver = problem.tsit45()?;
            solver.set_stop_time(END)?;
            while solver.step()? != OdeSolverStopReason::TstopReached {}
            (solver.state().y.clone_as_vec(), solver.get_statistics().number_of_steps as f64)
        }};
    }
    Ok(match library {
        Library::Warpvec => {
            let start = NVector::from_slice(context, start)?;
            let mut solver = Solver::non_stiff(0.0, &start, |_, u, du| Ok(P::by_vectors(u, du)?))?;
            let solution =
                solver.set_tolerances(tolerance, tolerance)?.advance_to(END)?.to_vec()?;
            (solution, solver.statistics().steps as f64)
        }
        Library::Nalgebra => by_diffsol!(NalgebraMat<f64>, NalgebraContext::default()),
        Library::Faer => {
            let mut context = FaerContext::new();
            context.par = faer::Par::Seq;
            by_diffsol!(FaerMat<f64>, context)
        }
    })
}

fn compare<P: Problem>(bench: &Bench, context: &Context, len: usize) -> Result<()> {
    let (start, end) = (&P::exact(len, 0.0), P::exact(len, END));
    let case = Case::on::<f64>(context, P::NAME, len);
    let mut race = bench.race();
    for (name, library) in CONTESTANTS {
        let at = move |tolerance| solve::<P>(library, context, start, tolerance);
        let tuned =
            loosest_tolerance(TARGET_ERROR, |tolerance| Ok(max_distance(&at(tolerance)?.0, &end)))?;
        bench.record(&case, name, &tuned.quantities())?;
        bench.record(&case, name, &[("steps", at(tuned.tolerance)?.1)])?;
        race.call(name, move |()| at(tuned.tolerance).map(drop));
    }
    bench.record_times(&case, &race.already_warm().run(&mut ())?)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (bench, context) = (Bench::new("diffsol", &options.settings)?, Context::cpu());
    context.set_threads(1)?;
    compare::<Logistic>(&bench, &context, 3)?;
    for size in options.sizes {
        compare::<Diffusion>(&bench, &context, 1 << size)?;
    }
    bench.print_table("Non-stiff solves at equal error");
    Ok(())
}
