//! Times whole solves, and reports them.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use comfy_table::{CellAlignment, Table, presets};
use warpvec::{NVector, NVectorRef};
use warpvec_sundials::Solver;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Stiff,
    NonStiff,
}

/// What one solve did.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub steps: u64,
    /// Launches and bytes moved, where they are counted.
    pub traffic: Option<(u64, u64)>,
}

impl Method {
    /// A whole solve with the Rust interface, from making the solver to the finished result.
    pub fn solve(
        self,
        start: &NVector,
        (end, tolerance): (f64, f64),
        rhs: impl Fn(&NVectorRef<f64>, &mut NVectorRef<f64>) -> warpvec::Result<()>,
    ) -> Result<(Work, NVector)> {
        let before = start.context().counters();
        let mut solver = match self {
            Self::Stiff => Solver::stiff(0.0, start, |_, u, du| Ok(rhs(u, du)?)),
            Self::NonStiff => Solver::non_stiff(0.0, start, |_, u, du| Ok(rhs(u, du)?)),
        }?;
        solver.set_tolerances(tolerance, tolerance)?.advance_to(end)?;
        let (steps, solution) = (solver.statistics().steps, solver.into_state());
        start.context().synchronize()?;
        let counted = start.context().counters() - before;
        Ok((Work { steps, traffic: Some((counted.launches, counted.bytes_moved)) }, solution))
    }
}

pub type Contender<'a> = &'a mut dyn FnMut() -> Result<Work>;

#[derive(Clone, Copy)]
pub struct Timing {
    pub seconds: f64,
    pub work: Work,
}

pub fn time_once(solve: Contender) -> Result<Timing> {
    let start = Instant::now();
    solve().map(|work| Timing { seconds: start.elapsed().as_secs_f64(), work })
}

/// Each contender's median time. They take turns, after one untimed round, for three rounds or as
/// many as `budget` allows.
pub fn race<const N: usize>(
    budget: Duration,
    mut contenders: [Contender; N],
) -> Result<[Timing; N]> {
    contenders.iter_mut().try_for_each(|solve| solve().map(drop))?;
    let (start, mut timings) = (Instant::now(), [const { Vec::new() }; N]);
    while timings[0].len() < 3 || start.elapsed() < budget {
        for (solve, timings) in contenders.iter_mut().zip(&mut timings) {
            timings.push(time_once(solve)?);
        }
    }
    Ok(timings.map(|mut timings| {
        timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        timings[timings.len() / 2]
    }))
}

/// The greatest difference; NaN if any is.
pub fn distance(found: &[f64], expected: &[f64]) -> f64 {
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

const COLUMNS: [&str; 10] =
    ["device", "problem", "n", "contender", "ms", "ratio", "steps", "launches", "passes", "error"];

/// A table, and the same rows in a CSV file.
pub struct Report {
    table: Table,
    csv: Option<csv::Writer<File>>,
}

impl Report {
    pub fn new(csv: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            csv::Writer::from_path(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let mut report = Self { table: Table::new(), csv: csv.map(open).transpose()? };
        report.csv.iter_mut().try_for_each(|csv| csv.write_record(COLUMNS))?;
        Ok(report)
    }

    /// Adds a row whose time is also given as a multiple of `baseline`'s.
    pub fn add(
        &mut self,
        (device, problem, len): (&str, &str, usize),
        contender: &str,
        [timing, baseline]: [Timing; 2],
        error: f64,
    ) -> Result<()> {
        let Work { steps, traffic } = timing.work;
        let passes = |bytes| bytes / (len * size_of::<f64>()) as u64;
        let row = [
            device.to_owned(),
            problem.to_owned(),
            len.to_string(),
            contender.to_owned(),
            format!("{:.3}", timing.seconds * 1e3),
            format!("{:.3}", timing.seconds / baseline.seconds),
            steps.to_string(),
            traffic.map_or(String::new(), |(launches, _)| launches.to_string()),
            traffic.map_or(String::new(), |(_, bytes)| passes(bytes).to_string()),
            format!("{error:.1e}"),
        ];
        self.csv.iter_mut().try_for_each(|csv| csv.write_record(&row))?;
        self.table.add_row(&row[1..]);
        Ok(())
    }

    /// Prints the rows that were added since the last call.
    pub fn print(&mut self, title: &str) -> Result<()> {
        let mut table = std::mem::take(&mut self.table);
        table.load_preset(presets::ASCII_MARKDOWN).set_header(&COLUMNS[1..]);
        table
            .column_iter_mut()
            .skip(3)
            .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        println!("{title}\n\n{table}\n");
        Ok(self.csv.iter_mut().try_for_each(csv::Writer::flush)?)
    }
}
