//! warpvec's non-stiff solver.

use std::time::{Duration, Instant};

use anyhow::Result;
use warpvec::{Context, Indices, NVector};
use warpvec_bench::work_done;
use warpvec_ode::{Norm, Solver};

use crate::TARGET_ERROR;
use crate::catalogue::{Rates, Style};
use crate::problem::{Contestant, Outcome, Problem};

pub struct Ours {
    name: String,
    norm: Norm,
    start: NVector,
    rates: Rates,
    end_time: f64,
    sampled: Indices,
    first_call: Duration,
}

impl Ours {
    /// Each has a context of its own, so that it learns nothing from an earlier one.
    pub fn new(problem: &Problem, (name, style): (&str, Style), norm: Norm) -> Result<Self> {
        let context = Context::new()?;
        let sampled = (0..problem.unknowns() as u32).step_by(problem.sample_stride);
        let mut ours = Self {
            name: if norm == Norm::default() { name.to_owned() } else { format!("{name}+rms") },
            norm,
            start: problem.initial_state(&context)?,
            rates: style(&context, problem.grid()?)?,
            end_time: problem.end_time,
            sampled: Indices::from_slice(&context, &sampled.collect::<Vec<_>>())?,
            first_call: Duration::ZERO,
        };
        ours.first_call = ours.time(TARGET_ERROR)?;
        ours.warm_up(TARGET_ERROR)?;
        Ok(ours)
    }

    /// From making the solver to the finished solution, and its steps.
    fn solve(&self, tolerance: f64) -> Result<(NVector, u64)> {
        let mut solver = Solver::non_stiff(0.0, &self.start, |_, y, dy| Ok((self.rates)(y, dy)?))?;
        solver
            .set_norm(self.norm)
            .set_tolerances(tolerance, tolerance)?
            .advance_to(self.end_time)?;
        let (steps, solution) = (solver.statistics().steps, solver.into_state());
        self.start.context().synchronize()?;
        Ok((solution, steps))
    }
}

impl Contestant for Ours {
    fn name(&self) -> &str {
        &self.name
    }

    fn first_call(&self) -> Option<Duration> {
        Some(self.first_call)
    }

    fn outcome(&mut self, tolerance: f64) -> Result<Outcome> {
        let context = self.start.context();
        let before = context.counters();
        let (solution, steps) = self.solve(tolerance)?;
        let work = work_done::<f64>(context.counters() - before, solution.len());
        let quantities = [&[("steps", steps as f64)], &work[..]].concat();
        Ok(Outcome { sample: solution.gather(&self.sampled).eval()?.to_vec()?, quantities })
    }

    fn warm_up(&mut self, tolerance: f64) -> Result<()> {
        // A program that a solve runs once is compiled only when it has recurred.
        for _ in 0..3 {
            self.solve(tolerance)?;
            self.start.context().wait_for_compiler();
        }
        Ok(())
    }

    fn time(&mut self, tolerance: f64) -> Result<Duration> {
        self.start.context().synchronize()?;
        let start = Instant::now();
        self.solve(tolerance).map(|_| start.elapsed())
    }
}
