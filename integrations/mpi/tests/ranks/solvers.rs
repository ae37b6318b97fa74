//! Split grids and distributed solves give what one rank gives, and one rank's failure stops all.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use warpvec::{Boundary, Grid, NVector, NVectorRef};
use warpvec_mpi::{DistributedVector, SplitGrid};
use warpvec_ode::{Crossing, Interrupt, Norm, Sign, SolveError, Solver};

use crate::Outcome;
use crate::job::Job;

type Vector = NVectorRef<f64>;

fn field(len: usize) -> Vec<f64> {
    Vec::from_iter((0..len).map(|i| 0.5 + 0.4 * (0.37 * (i * i % 101) as f64).sin()))
}

pub fn stencils_match_one_grid(job: &Job) -> Outcome {
    use Boundary::{Fixed, NoFlux, Periodic};
    for shape in [&[1][..], &[2, 3], &[7, 2], &[5, 3, 2]] {
        for [low, high] in [[Periodic; 2], [NoFlux, Fixed(2.0)], [Fixed(-1.0), NoFlux]] {
            let grid = Grid::new(shape, Periodic)?.with_ends(0, low, high)?;
            let grid = grid.with_spacing(&[0.5, 0.3, 2.0][..shape.len()])?;
            let split = SplitGrid::new(&job.ranks, grid)?;
            let whole = NVector::from_slice(&job.context, &field(grid.len()))?;
            let part = whole.slice(split.cells())?;
            let assert_same = |found: NVector, expected: NVector| -> Outcome {
                assert_eq!(found.to_vec()?, expected.to_vec()?[split.cells()], "{grid:?}");
                Ok(())
            };
            assert_same(split.laplacian(&part)?, grid.laplacian(&whole).eval()?)?;
            for axis in 0..shape.len() {
                let place = (&part * 0.0 + split.coordinate(axis)).eval()?;
                assert_same(place, (&whole * 0.0 + grid.coordinate(axis)).eval()?)?;
                for by in [-17, -2, -1, 0, 1, 3, isize::MAX] {
                    assert_same(
                        split.shift(&part, axis, by)?,
                        grid.shift(&whole, axis, by).eval()?,
                    )?;
                }
            }
            let wrong =
                NVector::<f64>::zeros(&job.context, part.len() + usize::from(job.rank() == 0))?;
            assert_eq!(split.laplacian(&wrong).expect_err("a wrong length").rank, 0);
        }
    }
    Ok(())
}

/// Fisher's equation, on a state and a Laplacian that are whole or split.
fn fisher<'a>(
    method: &str,
    start: &(impl warpvec_ode::State + ?Sized),
    mass: &Vector,
    laplacian: impl Fn(&Vector) -> Result<NVector, Interrupt> + 'a,
) -> Result<Solver<'a>, SolveError> {
    let growth = f64::from(method != "imex");
    let whole = move |_t, u: &Vector, du: &mut Vector| {
        Ok(du.assign(&laplacian(u)? + u * (1.0 - u) * growth)?)
    };
    match method {
        "non-stiff" => Solver::non_stiff(0.0, start, whole),
        "imex" => Solver::imex(0.0, start, |_t, u, du| Ok(du.assign(u * (1.0 - u))?), whole),
        "dae" => Solver::dae(0.0, start, mass, whole),
        _ => Solver::stiff(0.0, start, whole),
    }
}

pub fn solves_match_one_rank(job: &Job) -> Outcome {
    // Ranks that share a GPU take turns of milliseconds, so they get fewer steps.
    let tolerance = if job.context.is_gpu() && job.size() > 1 { 1e-3 } else { 1e-6 };
    // Two rows leave ranks empty. The line is stiff enough to need a band on each rank.
    for (shape, spacing, methods) in [
        (&[2, 9][..], 1.0, &["non-stiff", "stiff", "imex", "dae", "steady"][..]),
        (&[11, 6], 0.5, &["non-stiff", "largest", "dae"]),
        (&[150], 0.01, &["stiff", "steady"]),
    ] {
        let grid =
            Grid::new(shape, Boundary::Fixed(0.9))?.with_spacing(&[spacing; 2][..shape.len()])?;
        let split = SplitGrid::new(&job.ranks, grid)?;
        let vector = |values: &[f64]| NVector::from_slice(&job.context, values);
        let start = field(grid.len());
        let masses = Vec::from_iter((0..grid.len()).map(|i| f64::from(i % 5 != 0)));
        let (whole, all_masses) = (vector(&start)?, vector(&masses)?);
        let spread = DistributedVector::new(&job.ranks, vector(&start[split.cells()]))?;
        for &method in methods {
            let own_masses = all_masses.slice(split.cells())?;
            let mut alone =
                fisher(method, &whole, &all_masses, |u| Ok(grid.laplacian(u).eval()?))?;
            // The local part stands for the whole vector too.
            let mut shared =
                fisher(method, spread.local(), &own_masses, |u| Ok(split.laplacian(u)?))?;
            let mut stops = Vec::new();
            println!("{method} on {shape:?}");
            for solver in [&mut alone, &mut shared] {
                solver
                    .set_tolerances(tolerance, 1e-3 * tolerance)?
                    .set_signs(|_| Sign::NonNegative)?;
                solver.set_norm(if method == "largest" { Norm::Largest } else { Norm::MeanSquare });
                solver.stop_at(Crossing::Rising, |_t, u| Ok(u.sum()? - 0.8 * u.len() as f64));
                let stop = solver.advance_to(9.0).map(drop);
                assert!(
                    matches!(stop, Err(SolveError::Stopped { .. })),
                    "{method} on {shape:?}: {stop:?}"
                );
                stops.push(solver.time());
                solver.advance_to(3.0)?;
                if method == "steady" {
                    solver.find_steady_state()?;
                }
            }
            let difference = (shared.state() - alone.state().slice(split.cells())?).max_norm()?;
            assert!(
                difference < 20.0 * tolerance && (stops[0] - stops[1]).abs() < 100.0 * tolerance,
                "{method}: {difference:e} {stops:?}"
            );
            let steps = [&alone, &shared].map(|solver| solver.statistics().steps);
            assert!(
                job.is_same_everywhere(steps[1] as f64)
                    && steps[0].abs_diff(steps[1]) <= steps[0] / 3,
                "{method} on {shape:?}: {steps:?}"
            );
            assert!(shape.len() > 1 || shared.structure().is_some());
        }
    }
    Ok(())
}

pub fn one_failure_stops_every_solver(job: &Job) -> Outcome {
    let split = SplitGrid::new(&job.ranks, Grid::new(&[5, 4], Boundary::Periodic)?)?;
    let start = DistributedVector::new(
        &job.ranks,
        NVector::from_slice(&job.context, &vec![1.0; split.cells().len()]),
    )?;
    let is_culprit = job.rank() == job.size() - 1;
    for trouble in ["error", "panic", "retry", "nan", "length"] {
        for (is_stiff, is_before_exchange) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            let troubles_left = Cell::new(if trouble == "nan" { usize::MAX } else { 1 });
            let rhs = |t: f64, u: &Vector, du: &mut Vector| {
                let mut strike = |is_due: bool| {
                    if !(is_due && is_culprit && t > 0.5 && troubles_left.get() > 0) {
                        return Ok(());
                    }
                    troubles_left.set(troubles_left.get() - 1);
                    match trouble {
                        "error" => Err("the mesh is torn".into()),
                        "panic" => resume_unwind(Box::new(())),
                        "retry" => Err(Interrupt::Retry),
                        "length" => Ok(split.laplacian(&u.slice(1..)?).map(drop)?),
                        _ => Ok(du.fill(f64::NAN)?),
                    }
                };
                strike(is_before_exchange)?;
                let spread = split.laplacian(u)?;
                strike(!is_before_exchange)?;
                Ok(du.add_expr(&spread - u)?)
            };
            let mut solver = if is_stiff {
                Solver::stiff(0.0, &start, rhs)
            } else {
                Solver::non_stiff(0.0, &start, rhs)
            }?;
            let outcome = catch_unwind(AssertUnwindSafe(|| solver.advance_to(1.0).map(drop)));
            match (trouble, outcome) {
                ("retry", Ok(Ok(()))) => assert_eq!(solver.statistics().retries, 1),
                ("nan", Ok(Err(SolveError::Stalled { .. } | SolveError::GaveUp { .. }))) => {}
                ("panic", Err(_)) | ("error" | "length", Ok(Err(SolveError::Closure(_))))
                    if is_culprit => {}
                (_, Ok(Err(SolveError::OtherRank { rank, cause }))) if !is_culprit => {
                    assert!(
                        rank as usize == job.size() - 1
                            && (trouble != "error" || cause.contains("torn"))
                    );
                }
                (_, outcome) => panic!("{trouble} gave {outcome:?}"),
            }
            assert!(job.is_same_everywhere(solver.time()));
            troubles_left.set(0);
            assert!((solver.advance_to(1.0)? - f64::exp(-1.0)).max_norm()? < 1e-5);
        }
    }
    Ok(())
}
