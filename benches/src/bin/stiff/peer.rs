//! A program of benches/peers/direct, which solves its problem again for each line that it reads.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};

pub struct Peer {
    name: String,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    pub fn start(program: &Path, problem: &str, size: usize, end: f64) -> Result<Self> {
        let mut child = Command::new(program)
            .args([problem, &size.to_string(), &end.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let answers = BufReader::new(child.stdout.take().context("no pipe")?);
        let name = format!("cvode, {}", program.file_name().unwrap_or_default().display());
        Ok(Self { name, child, answers })
    }

    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// The time, the steps and the watched component.
    pub fn solve(&mut self) -> Result<(Duration, f64, f64)> {
        writeln!(self.child.stdin.as_ref().context("no pipe")?)?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        match line.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?[..] {
            [seconds, steps, value] => Ok((Duration::from_secs_f64(seconds), steps, value)),
            _ => bail!("{} failed", self.name),
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}
