//! Whole solves. A longer vector is a larger domain with the same pattern on it, so the stiffness
//! and the number of steps hardly depend on the length.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use warpvec_bench::Timing;
use warpvec_bench::sundials::{Entrant, Hardware, Method, Problem, Reaction};

use crate::Arena;

const TOLERANCES: [f64; 2] = [1e-5, 1e-8];
/// Sums in another order round differently, which can tip a decision of the step-size control.
const STEP_ALLOWANCE: u64 = 2;

const ON_CPU: &[&str] = &[
    "sundials",
    "sundials+fused",
    "sundials+fused+classical",
    "acquire",
    "acquire+classical",
    "getter",
];
const ON_GPU: &[&str] = &[
    "sundials",
    "sundials+fused+bounded",
    "sundials+fused+bounded+strided",
    "sundials+bounded+cvode",
    "sundials+fused+bounded+cvode",
    "sundials+bounded+classical",
    "sundials+bounded+cvode+classical",
    "acquire",
    "acquire+classical",
    "recompiled",
];
/// NVECTOR_CUDA's fused dot products get one block each, so these are hopeless on long vectors.
const ON_GPU_WHEN_SHORT: &[&str] =
    &["sundials+fused+bounded+classical", "sundials+fused+bounded+cvode+classical"];
const SHORT: usize = 1 << 16;
/// From here on a solve is long enough for two samples to agree.
const LONG: usize = 1 << 22;

pub fn run(arena: &Arena) -> Result<()> {
    let sizes: &[u32] = match arena.hardware {
        Hardware::Serial => &[7, 10, 14, 17],
        Hardware::Openmp => &[20, 22],
        Hardware::Cuda => &[12, 16, 20, 24],
    };
    for len in arena.lengths(sizes) {
        let line_up = arena.line_up(&match arena.hardware {
            Hardware::Cuda if len <= SHORT => [ON_GPU, ON_GPU_WHEN_SHORT].concat(),
            Hardware::Cuda => ON_GPU.to_vec(),
            _ => ON_CPU.to_vec(),
        })?;
        let mut gains = Vec::new();
        for &reaction in &arena.options.problems {
            let (shape, initial) = initial_state(reaction, len);
            for &method in &arena.options.solvers {
                let line_up: Vec<_> = line_up.iter().filter(|(_, who)| who.suits(method)).collect();
                let times = compare(arena, &line_up, &problem(method, reaction, shape), &initial)?;
                let best = |of_peers| {
                    let side = line_up
                        .iter()
                        .zip(&times)
                        .filter(|((_, who), _)| who.is_peer() == of_peers);
                    side.map(|(_, time)| time.seconds).fold(f64::NAN, f64::min)
                };
                gains.push(best(true) / best(false));
            }
        }
        arena.bench.print_table("Whole solves");
        let mean = (gains.iter().map(|gain| gain.ln()).sum::<f64>() / gains.len() as f64).exp();
        println!(
            "n = {len}: the peer's best time over warpvec's has a geometric mean of {mean:.2}"
        );
    }
    Ok(())
}

fn compare(
    arena: &Arena,
    line_up: &[&(String, Entrant)],
    problem: &Problem,
    initial: &[f64],
) -> Result<Vec<Timing>> {
    let entries = line_up.iter().map(|(_, who)| arena.programs.solve(who, problem, initial));
    let (entries, len) = (entries.collect::<Result<Vec<_>>>()?, initial.len());
    let mut race = arena.bench.race();
    for ((name, who), entry) in line_up.iter().zip(&entries) {
        // A program is compiled once it has recurred. A peer's first solve is a sample like any other.
        for _ in 0..if who.is_peer() { 0 } else { 2 } {
            entry.timed_solve()?;
            entry.wait_for_compiler()?;
        }
        race.self_timed(name, |()| entry.timed_solve());
    }
    let times = race.already_warm().rounds(if len >= LONG { 2 } else { 5 }).run(&mut ())?;

    let case =
        arena.case(&format!("{:?} {:?}", problem.reaction, problem.method).to_lowercase(), len);
    arena.bench.record_times(&case, &times)?;
    let expected_steps = entries[0].work()?.steps;
    for ((name, who), entry) in line_up.iter().zip(&entries) {
        let (work, distance) = (entry.work()?, entry.distance(&entries[0])?);
        ensure!(
            work.steps.abs_diff(expected_steps) <= STEP_ALLOWANCE && distance < TOLERANCES[0],
            "{name} disagrees on {case:?}: {} steps for {expected_steps}, and off by {distance:e}",
            work.steps
        );
        let counts = [
            ("steps", work.steps),
            ("krylov iterations", work.krylov_iterations),
            ("launches", work.launches),
            ("waits", work.waits),
            ("passes", work.bytes_moved / size_of_val(initial) as u64),
        ];
        let counts = counts.map(|(name, count)| (name, count as f64));
        arena.bench.record(&case, name, &counts[..if who.is_peer() { 2 } else { 5 }])?;
    }
    Ok(times)
}

/// A stiffness that suits the method, and an interval that takes it some 30 steps.
fn problem(method: Method, reaction: Reaction, shape: [usize; 2]) -> Problem {
    let (diffusion, interval) = match method {
        Method::Bdf => (10.0, 1.0),
        Method::Adams => (0.25, 5.0),
        Method::Erk => (0.25, 6.0),
        Method::Ida => (15.0, 0.6),
    };
    let end_time = interval * if reaction == Reaction::Brusselator { 0.6 } else { 1.0 };
    Problem { method, reaction, shape, diffusion, end_time, tolerances: TOLERANCES }
}

/// The squarest grid with `len` unknowns, and each species as a wave around its level.
fn initial_state(reaction: Reaction, len: usize) -> ([usize; 2], Vec<f64>) {
    let levels: &[f64] = match reaction {
        Reaction::Fisher => &[0.3],
        Reaction::Brusselator => &[1.0, 2.0],
        Reaction::GrayScott => &[0.5, 0.25],
    };
    let cells = len / levels.len();
    let rows = 1 << (cells.ilog2() / 2);
    let mut values = Vec::with_capacity(len);
    for &level in levels {
        let across = wave(cells / rows, level);
        for down in wave(rows, 2.0 * level) {
            values.extend(across.iter().map(|along| level * (1.0 + down * along / 2.0)));
        }
    }
    ([rows, cells / rows], values)
}

/// A profile that repeats every 32 points. It has many harmonics, since GMRES would be done with a
/// plain sine in one iteration.
fn wave(points: usize, phase: f64) -> Vec<f64> {
    let period = points.min(32) as f64;
    (0..points).map(|i| (TAU * i as f64 / period + phase).sin().tanh()).collect()
}
