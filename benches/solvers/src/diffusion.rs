//! Diffusion on the CPU, beside diffsol's explicit solver, at equal error.
//!
//! Both use Tsitouras' 5(4) pair. diffsol gets its fastest configuration; warpvec gets a tolerance
//! at which its error is no greater.

use std::f64::consts::PI;
use std::time::Duration;

use anyhow::{Context as _, Result};
use diffsol::{
    FaerContext, FaerMat, NalgebraContext, NalgebraMat, OdeBuilder, OdeSolverMethod,
    OdeSolverStopReason, Vector,
};
use rayon::prelude::*;
use warpvec::{Context, NVector};

use crate::race::{Method, Report, Work, distance, race, time_once};

const END: f64 = 4.0;
const PEER_TOLERANCE: f64 = 1e-6;
const CELLS_PER_JOB: usize = 1 << 15;

/// The solution of `uᵢ' = uᵢ₋₁ - 2 uᵢ + uᵢ₊₁` with zero ends, from a sum of three of its modes.
fn exact(len: usize, t: f64) -> Vec<f64> {
    let intervals = (len - 1) as f64;
    let angles = [0.05, 0.2, 0.45].map(|fraction| PI * (fraction * intervals).round() / intervals);
    let modes = angles.map(|angle| (angle, ((2.0 * angle.cos() - 2.0) * t).exp()));
    let value =
        |i: usize| modes.iter().map(|(angle, height)| height * (angle * i as f64).sin()).sum();
    (0..len).into_par_iter().map(value).collect()
}

fn solve_ours(start: &NVector, tolerance: f64) -> Result<(Work, NVector)> {
    Method::NonStiff.solve(start, (END, tolerance), |u, du| {
        let n = u.len();
        let (left, middle, right) = (u.slice(..n - 2)?, u.slice(1..n - 1)?, u.slice(2..)?);
        du.slice_mut(1..n - 1)?.assign(&left + &right - &middle * 2.0)
    })
}

/// A way to run diffsol: its vector library, and whether that and the right-hand side use threads.
#[derive(Clone, Copy)]
struct Peer {
    name: &'static str,
    faer: bool,
    threaded: bool,
}

const PEERS: [Peer; 4] = [
    Peer { name: "diffsol, nalgebra", faer: false, threaded: false },
    Peer { name: "diffsol, nalgebra, threads", faer: false, threaded: true },
    Peer { name: "diffsol, faer", faer: true, threaded: false },
    Peer { name: "diffsol, faer, threads", faer: true, threaded: true },
];

impl Peer {
    fn rates(self, u: &[f64], du: &mut [f64]) {
        let chunk = |(index, du): (usize, &mut [f64])| {
            for (du, [left, middle, right]) in
                du.iter_mut().zip(u[index * CELLS_PER_JOB..].array_windows())
            {
                *du = left + right - middle * 2.0;
            }
        };
        let [first, inner @ .., last] = du else { return };
        (*first, *last) = (0.0, 0.0);
        if self.threaded {
            inner.par_chunks_mut(CELLS_PER_JOB).enumerate().for_each(chunk);
        } else {
            chunk((0, inner));
        }
    }

    /// The solution is copied out only if it is wanted.
    fn solve(self, start: &[f64], solution: Option<&mut Vec<f64>>) -> Result<Work> {
        macro_rules! solve_with {
            ($Matrix:ty, $context:expr) => {{
                let problem = OdeBuilder::<$Matrix>::new()
                    .context($context)
                    .rtol(PEER_TOLERANCE)
                    .atol([PEER_TOLERANCE])
                    .rhs(|u, _, _, du| self.rates(u, du))
                    .init(|_, _, u| u.copy_from_slice(start), start.len())
                    .build()?;
                let mut solver = problem.tsit45()?;
                solver.set_stop_time(END)?;
                while solver.step()? != OdeSolverStopReason::TstopReached {}
                if let Some(solution) = solution {
                    *solution = solver.state().y.clone_as_vec();
                }
                solver.get_statistics().number_of_steps
            }};
        }
        let steps = if self.faer {
            let mut context = FaerContext::new();
            context.par = if self.threaded { faer::Par::rayon(0) } else { faer::Par::Seq };
            solve_with!(FaerMat<f64>, context)
        } else {
            solve_with!(NalgebraMat<f64>, NalgebraContext::default())
        };
        Ok(Work { steps: steps as u64, traffic: None })
    }

    fn solution(self, start: &[f64]) -> Result<Vec<f64>> {
        let mut solution = Vec::new();
        self.solve(start, Some(&mut solution)).map(|_| solution)
    }
}

/// The first of a falling series of tolerances that meets `target`, and the error at it.
fn matching_tolerance(start: &NVector, end: &[f64], target: f64) -> Result<(f64, f64)> {
    let mut tolerance = 8.0 * PEER_TOLERANCE;
    loop {
        let error = distance(&solve_ours(start, tolerance)?.1.to_vec()?, end);
        if error <= target {
            return Ok((tolerance, error));
        }
        tolerance *= 0.8;
    }
}

pub fn run(sizes: &[u32], budget: Duration, report: &mut Report) -> Result<()> {
    let (all_threads, one_thread) = (Context::cpu(), Context::cpu());
    one_thread.set_threads(1)?;

    let device = all_threads.name();
    for &size in sizes {
        let (start, end) = (exact(1 << size, 0.0), exact(1 << size, END));
        let mut trials = Vec::new();
        for peer in PEERS {
            let trial = || time_once(&mut || peer.solve(&start, None));
            trials.push((trial()?.seconds.min(trial()?.seconds), peer));
        }
        let (_, peer) = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("no peer")?;

        let shared = NVector::from_slice(&all_threads, &start)?;
        let alone = NVector::from_slice(&one_thread, &start)?;
        let peer_error = distance(&peer.solution(&start)?, &end);
        let (tolerance, error) = matching_tolerance(&shared, &end, peer_error)?;
        // Apart, so that neither side's idle threads spin while the other is timed.
        let [theirs] = race(budget / 2, [&mut || peer.solve(&start, None)])?;
        let [single] = race(budget / 4, [&mut || Ok(solve_ours(&alone, tolerance)?.0)])?;
        let [threaded] = race(budget / 4, [&mut || Ok(solve_ours(&shared, tolerance)?.0)])?;

        let key = (&*device, "diffusion", start.len());
        report.add(key, peer.name, [theirs, theirs], peer_error)?;
        report.add(key, "warpvec, 1 thread", [single, theirs], error)?;
        let name = format!("warpvec, up to {} threads", all_threads.threads());
        report.add(key, &name, [threaded, theirs], error)?;
    }
    report.print(&format!(
        "1-D diffusion on {device}. Each ratio is to diffsol's time; the error is from the exact solution."
    ))
}
