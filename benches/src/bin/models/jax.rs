//! JAX and diffrax, in a Python process that runs `benches/peers/jax/serve.py`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::TARGET_ERROR;
use crate::problem::{Contestant, Outcome, Problem};

/// A process that has compiled one problem.
pub struct Server {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// For each variant, such as `diffrax+padded`.
    compile_seconds: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
struct Answer {
    seconds: f64,
    steps: f64,
    sample: Vec<f64>,
}

impl Server {
    /// Returns when every variant of `solvers` is compiled.
    pub fn start(script: &Path, problem: &Problem, solvers: &[&str], on_gpu: bool) -> Result<Self> {
        let mut process = Command::new("python3")
            .arg("-B")
            .arg(script)
            .arg(serde_json::to_string(problem)?)
            .args(solvers)
            .env("JAX_PLATFORMS", if on_gpu { "cuda" } else { "cpu" })
            // It would otherwise take three quarters of the GPU's memory.
            .env("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start python3")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut server = Self { process, answers, compile_seconds: BTreeMap::new() };
        server.compile_seconds = server.read()?;
        Ok(server)
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "Python failed; it needs jax and diffrax");
        Ok(serde_json::from_str(&line)?)
    }

    fn solve(&mut self, variant: &str, tolerance: f64, wants_sample: bool) -> Result<Answer> {
        let request = serde_json::json!({"variant": variant, "tolerance": tolerance, "wants_sample": wants_sample});
        let requests = self.process.stdin.as_mut().expect("it is piped");
        requests.write_all(format!("{request}\n").as_bytes())?;
        self.read::<Result<Answer, String>>()?.map_err(|error| anyhow!(error))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Python takes long to shut down, and its memory on the GPU is needed for the next problem.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The fastest variant of one solver.
pub struct Jax<'a> {
    server: &'a RefCell<Server>,
    variant: String,
    first_call: Duration,
}

impl<'a> Jax<'a> {
    pub fn fastest(shared: &'a RefCell<Server>, solver: &str) -> Result<Self> {
        let mut server = shared.borrow_mut();
        let mut trials = Vec::new();
        for (variant, compiling) in server.compile_seconds.clone() {
            if variant.starts_with(solver) {
                let runs = (0..3).map(|_| Ok(server.solve(&variant, TARGET_ERROR, false)?.seconds));
                match runs.collect::<Result<Vec<f64>>>() {
                    Ok(runs) => trials.push((runs[1].min(runs[2]), compiling + runs[0], variant)),
                    Err(error) => eprintln!("{variant} is left out: {error:#}"),
                }
            }
        }
        let fastest = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let (_, first_call, variant) = fastest.with_context(|| format!("{solver} does not run"))?;
        Ok(Self { server: shared, variant, first_call: Duration::from_secs_f64(first_call) })
    }
}

impl Contestant for Jax<'_> {
    fn name(&self) -> &str {
        &self.variant
    }

    fn first_call(&self) -> Option<Duration> {
        Some(self.first_call)
    }

    fn outcome(&mut self, tolerance: f64) -> Result<Outcome> {
        let Answer { steps, sample, .. } =
            self.server.borrow_mut().solve(&self.variant, tolerance, true)?;
        Ok(Outcome { sample, quantities: vec![("steps", steps)] })
    }

    fn time(&mut self, tolerance: f64) -> Result<Duration> {
        let answer = self.server.borrow_mut().solve(&self.variant, tolerance, false)?;
        Ok(Duration::from_secs_f64(answer.seconds))
    }
}
