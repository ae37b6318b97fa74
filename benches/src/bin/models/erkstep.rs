//! SUNDIALS' ERKStep on NVECTOR_OPENMP, with a right-hand side written by hand in C++.

use std::time::Duration;

use anyhow::Result;
use warpvec::Context;
use warpvec_bench::sundials::{self, Entrant, Entry, Hardware, Method, Programs, Reaction};

use crate::problem::{Contestant, Outcome, Problem};

/// Its default method has order 4.
pub const CONFIGURATIONS: [&str; 3] = ["sundials+fused", "sundials+fifth", "sundials+fused+fifth"];

pub struct ErkStep {
    name: &'static str,
    programs: Programs,
    entrant: Entrant,
    problem: sundials::Problem,
    start: Vec<f64>,
    sample_stride: usize,
    /// The solver for `problem`'s tolerances.
    entry: Entry,
}

impl ErkStep {
    pub fn new(
        name: &'static str,
        problem: &Problem,
        (reaction, diffusion): (Reaction, f64),
    ) -> Result<Self> {
        let (programs, context) = (Programs::load()?, Context::cpu());
        let entrant = Entrant::named(name, Hardware::Openmp, context.threads())?;
        let (start, sample_stride) =
            (problem.initial_state(&context)?.to_vec()?, problem.sample_stride);
        let problem = sundials::Problem {
            method: Method::Erk,
            reaction,
            shape: problem.shape[..].try_into()?,
            diffusion,
            end_time: problem.end_time,
            tolerances: [crate::TARGET_ERROR; 2],
        };
        let entry = programs.solve(&entrant, &problem, &start)?;
        Ok(Self { name, programs, entrant, problem, start, sample_stride, entry })
    }
}

impl Contestant for ErkStep {
    fn name(&self) -> &str {
        self.name
    }

    fn first_call(&self) -> Option<Duration> {
        None
    }

    fn outcome(&mut self, tolerance: f64) -> Result<Outcome> {
        self.time(tolerance)?;
        let sample = self.entry.result()?.into_iter().step_by(self.sample_stride).collect();
        Ok(Outcome { sample, quantities: vec![("steps", self.entry.work()?.steps as f64)] })
    }

    fn time(&mut self, tolerance: f64) -> Result<Duration> {
        if self.problem.tolerances != [tolerance; 2] {
            self.problem.tolerances = [tolerance; 2];
            self.entry = self.programs.solve(&self.entrant, &self.problem, &self.start)?;
        }
        self.entry.timed_solve()
    }
}
