//! Whole Runge-Kutta steps, written as a solver that keeps its vectors would write them.

use fastrand::Rng;
use warpvec::{Boundary, Compiling, Context, Error, Grid, NVector, NVectorRef, Queueing, Result};

use crate::harness::setups::{self, COMPILED, DEFAULT};
use crate::harness::{Backend, Outcome, Rig, Suite, cases};
use crate::stress::{on_threads, take_all_memory};
use crate::support::assert_holds;
use crate::support::data::values;
use crate::support::grids::any_grid;

pub fn register(suite: &mut Suite) {
    let shapes: [&'static [usize]; 6] =
        [&[1], &[3, 2], &[50_001], &[131, 203], &[30, 31, 33], &[600, 601]];
    let mut group = suite.group("steps").with(setups::EXECUTIONS);
    for shape in shapes {
        group.case(
            &format!("fusing_changes_no_bit_on_{}_cells", shape.iter().product::<usize>()),
            move |rig| fusing_changes_no_bit(rig, shape),
        );
    }
    cases!(suite.group("steps").only(Backend::Cpu).with(&[setups::THREE_THREADS]) => a_step_loads_the_state_once);
    cases!(suite.group("steps").only(Backend::Cuda).with(&[COMPILED]) => a_step_loads_the_state_once);
    cases!(suite.group("steps").only(Backend::Cuda).with(&[DEFAULT]) => the_compiler_takes_over_unasked);
    cases!(suite.group("steps::child").only(Backend::Cuda) => a_process_can_end_while_it_compiles);
    cases!(suite.group("steps") => spare_memory_is_bounded);
    cases!(suite.group("steps::heavy") => threads_step_side_by_side);
    cases!(suite.group("steps::heavy").only(Backend::Cuda).with(&[COMPILED]).on_request().alone()
        => a_hundred_and_seventy_million_unknowns, steps_go_on_when_the_card_is_full);
}

const STAGES: usize = 7;

/// Gray-Scott, with a step whose last stage is the next one's first.
struct Stepper {
    grid: Grid,
    y: NVector,
    stage: NVector,
    error: NVector,
    rates: Vec<NVector>,
}

impl Stepper {
    fn new(ctx: &Context, grid: Grid) -> Result<Self> {
        let start = Vec::from_iter(
            values::<f64>(1, 2 * grid.len()).into_iter().map(|value| value.abs() / 4.0),
        );
        let zeros = || NVector::zeros(ctx, start.len());
        let mut rates = (0..STAGES).map(|_| zeros()).collect::<Result<Vec<_>>>()?;
        let y = NVector::from_slice(ctx, &start)?;
        rate(&grid, &y, &mut rates[0])?;
        Ok(Self { grid, y, stage: zeros()?, error: zeros()?, rates })
    }

    /// Returns the norm of a weighted sum of the stages.
    fn step(&mut self) -> Result<f64> {
        let weights = [1.0, 0.02, -0.01, 0.03, 0.015, -0.025, 0.01];
        for stage in 1..STAGES {
            let (known, rest) = self.rates.split_at_mut(stage);
            let weights =
                weights.map(|weight| if weight == 1.0 { weight } else { weight / stage as f64 });
            self.stage
                .linear_combination(&weights[..=stage], std::iter::once(&self.y).chain(&*known))?;
            rate(&self.grid, &self.stage, &mut rest[0])?;
        }
        self.error.linear_combination(&weights, &self.rates)?;
        let norm = self.error.norm()?;
        self.y.copy_from(&self.stage)?;
        let (first, rest) = self.rates.split_at_mut(1);
        first[0].copy_from(&rest[STAGES - 2])?;
        Ok(norm)
    }

    fn steps(&mut self, count: usize) -> Result<Vec<f64>> {
        (0..count).map(|_| self.step()).collect()
    }
}

fn rate(grid: &Grid, y: &NVectorRef<f64>, dy: &mut NVectorRef<f64>) -> Result<()> {
    dy.fill(0.0)?;
    let ([u, v], [mut du, mut dv]) = (y.species()?, dy.species_mut()?);
    du.assign(grid.laplacian(u) * 0.2 - u * v * v + (1.0 - &u) * 0.04)?;
    dv.assign(grid.laplacian(v) * 0.1 + u * v * v - &v * 0.1)
}

/// A context that runs each call on its own.
fn plain_sibling(rig: &Rig) -> Outcome<Context> {
    let plain = rig.sibling(Queueing::Off)?;
    plain.set_compiling(Compiling::Off);
    Ok(plain)
}

fn fusing_changes_no_bit(rig: &Rig, shape: &[usize]) -> Outcome {
    let grid = any_grid(&mut Rng::with_seed(shape[0] as u64), shape);
    let plain = plain_sibling(rig)?;
    let (mut fused, mut plain) = (Stepper::new(&rig.ctx, grid)?, Stepper::new(&plain, grid)?);
    assert_eq!(fused.steps(5)?, plain.steps(5)?);
    // The stages too, which by now are not stored unless they are read.
    for (fused, plain) in
        fused.rates.iter().chain([&fused.y]).zip(plain.rates.iter().chain([&plain.y]))
    {
        assert_holds(fused, &plain.to_vec()?, grid);
    }
    Ok(())
}

fn a_hundred_and_seventy_million_unknowns(rig: &Rig) -> Outcome {
    let mut steppers = Vec::new();
    for ctx in [rig.ctx.clone(), plain_sibling(rig)?] {
        let mut stepper = Stepper::new(&ctx, Grid::new(&[9001, 9403], Boundary::NoFlux)?)?;
        steppers.push((stepper.steps(5)?, stepper.y.sum()?, stepper.rates[3].norm()?));
    }
    assert_eq!(steppers[0], steppers[1]);
    Ok(())
}

/// Shapes recur and are compiled meanwhile. On a shared context, steps also cut each other's short.
fn threads_step_side_by_side(rig: &Rig) -> Outcome {
    let grid = |thread: u64| Grid::new(&[150 + thread as usize % 3, 120], Boundary::Periodic);
    let plain = plain_sibling(rig)?;
    let expected = (0..3).map(|thread| Stepper::new(&plain, grid(thread)?)?.steps(12));
    let expected = expected.collect::<Result<Vec<_>>>()?;
    on_threads(8, |thread| {
        let ctx = if thread < 4 { rig.ctx.clone() } else { rig.sibling(Queueing::Always)? };
        let mut stepper = Stepper::new(&ctx, grid(thread)?)?;
        let mut norms = stepper.steps(8)?;
        ctx.wait_for_compiler();
        norms.extend(stepper.steps(4)?);
        assert_eq!(norms, expected[thread as usize % 3], "thread {thread}");
        Ok(())
    })
}

/// With no room for a vector to move or for a temporary, a step either has the right result or
/// says that memory is short, and can then be repeated with more room.
fn steps_go_on_when_the_card_is_full(rig: &Rig) -> Outcome {
    let grid = Grid::new(&[3000, 3000], Boundary::NoFlux)?;
    let expected = Stepper::new(&plain_sibling(rig)?, grid)?.steps(10)?;
    let mut stepper = Stepper::new(&rig.ctx, grid)?;
    let mut norms = stepper.steps(4)?;
    let driver = rig.ctx.cuda_stream().ok_or("no stream")?.context();
    let mut hoard = take_all_memory(&rig.ctx, driver.mem_get_info()?.0)?;
    while norms.len() < expected.len() {
        match stepper.step() {
            Ok(norm) => norms.push(norm),
            Err(Error::OutOfMemory { .. }) => {
                drop(hoard.pop().ok_or("it fails with room to spare")?)
            }
            Err(error) => return Err(error.into()),
        }
    }
    assert_eq!(norms, expected);
    Ok(())
}

/// The launches and the passes over the state of one step.
fn cost_of_a_step(stepper: &mut Stepper) -> Outcome<(u64, f64)> {
    let ctx = stepper.y.context().clone();
    let before = ctx.counters();
    stepper.step()?;
    let cost = ctx.counters() - before;
    Ok((cost.launches, cost.bytes_moved as f64 / (8 * stepper.y.len()) as f64))
}

fn a_step_loads_the_state_once(rig: &Rig) -> Outcome {
    let mut stepper = Stepper::new(&rig.ctx, Grid::new(&[700, 600], Boundary::Periodic)?)?;
    stepper.steps(7)?;
    let (launches, passes) = cost_of_a_step(&mut stepper)?;
    assert!(launches <= 3 && passes <= 12.0, "{launches} launches and {passes} passes");
    Ok(())
}

fn the_compiler_takes_over_unasked(rig: &Rig) -> Outcome {
    let grid = Grid::new(&[64, 64], Boundary::NoFlux)?;
    let (interpreting, mut compiling) =
        (rig.sibling(Queueing::Auto)?, Stepper::new(&rig.ctx, grid)?);
    interpreting.set_compiling(Compiling::Off);
    let mut interpreting = Stepper::new(&interpreting, grid)?;
    assert_eq!(compiling.steps(5)?, interpreting.steps(5)?);
    rig.ctx.wait_for_compiler();
    assert_eq!(compiling.steps(2)?, interpreting.steps(2)?);
    let launches = [cost_of_a_step(&mut compiling)?.0, cost_of_a_step(&mut interpreting)?.0];
    assert!(launches[0] <= 3 && launches[1] > 20, "{launches:?}");
    Ok(())
}

/// The first child fills the driver's cache, so that the others' first use of its compiler is on
/// another thread. Each has a grid of its own, and ends at another moment.
fn a_process_can_end_while_it_compiles(rig: &Rig) -> Outcome {
    let cache = std::env::temp_dir().join(format!("warpvec-cache-{}", std::process::id()));
    let path = cache.to_str().ok_or("a path that is not UTF-8")?;
    for delay in ["1", "0", "5", "10", "20", "40", "80", "160"] {
        rig.in_child(&[("CUDA_CACHE_PATH", path), ("DELAY", delay)], || {
            let delay: usize = std::env::var("DELAY")?.parse()?;
            Stepper::new(&rig.ctx, Grid::new(&[600, 600 + delay], Boundary::NoFlux)?)?.steps(6)?;
            std::thread::sleep(std::time::Duration::from_millis(delay as u64));
            Ok(())
        })?;
        if rig.is_child() {
            return Ok(());
        }
    }
    Ok(std::fs::remove_dir_all(cache)?)
}

fn spare_memory_is_bounded(rig: &Rig) -> Outcome {
    let (len, count) = (300_000, 40);
    let mut vectors = rig.vectors(&vec![vec![1.0; len]; count])?;
    let mut scaled =
        vectors.iter().map(|vector| (vector * 3.0).eval()).collect::<Result<Vec<_>>>()?;
    for vector in &mut vectors {
        vector.update(|own| (own * own + 1.0) * own)?;
        assert_eq!(vector.max()?, 2.0);
    }
    let (memory, own) = (rig.ctx.memory_stats(), 2 * count * len * 8);
    assert!(
        memory.live_bytes == own && (own + 1..=own + own / 4).contains(&memory.peak_bytes),
        "{memory:?}"
    );
    rig.ctx.trim_memory()?;
    assert_eq!(rig.ctx.memory_stats().cached_bytes, 0);
    scaled
        .iter_mut()
        .for_each(|scaled| assert_eq!((scaled.min(), scaled.max()), (Ok(3.0), Ok(3.0))));
    Ok(())
}
