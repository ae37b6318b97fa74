//! The harness of every benchmark: contestants take turns, each time is a median, and the results
//! go to a table and to one CSV form.
//!
//! A benchmark is a program under `src/bin`, and `scripts/bench NAME` runs it.
//!
//! ```no_run
//! use warpvec::{Context, NVector};
//! use warpvec_bench::{Bench, Case};
//!
//! let bench = Bench::from_command_line("example")?;
//! let context = Context::new()?;
//! let mut x = NVector::<f64>::zeros(&context, 1 << 20)?;
//! let case = Case::on::<f64>(&context, "length of x", x.len());
//! let times = bench
//!     .race_on::<NVector>(&context)
//!     .call("norm", |x| x.norm().map(drop))
//!     .call("dot", |x| x.dot(x).map(drop))
//!     .run(&mut x)?;
//! bench.record_times(&case, &times)?;
//! bench.record(&case, "norm", &[("passes", 1.0)])?;
//! bench.print_table("The length of a vector");
//! # Ok::<(), anyhow::Error>(())
//! ```

mod accuracy;
mod race;
mod report;
pub mod sundials;

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser, value_parser};
use warpvec::Context;

pub use accuracy::{Tuned, loosest_tolerance, max_distance, rms_distance};
pub use race::{Race, Timing, median};
use report::Report;
pub use report::{Case, work_done};

/// The options that every benchmark has. Put `#[command(flatten)]` on it to add others.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// Also write every measurement to this file
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Time each comparison this many times as long, for steadier figures
    #[arg(long, value_name = "FACTOR", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    pub patience: u32,
}

/// One run of a benchmark: it makes the races, and keeps their results.
pub struct Bench {
    patience: u32,
    report: RefCell<Report>,
}

impl Bench {
    /// `name` fills the CSV file's first column.
    pub fn new(name: &str, settings: &Settings) -> Result<Self> {
        let report = Report::create(name, settings.csv.as_deref())?;
        Ok(Self { patience: settings.patience, report: RefCell::new(report) })
    }

    /// For a benchmark with no options of its own.
    pub fn from_command_line(name: &str) -> Result<Self> {
        #[derive(Parser)]
        struct Options {
            #[command(flatten)]
            settings: Settings,
        }
        Self::new(name, &Options::parse().settings)
    }

    /// A race whose contestants have finished their work when they return.
    pub fn race<'a, Data>(&self) -> Race<'a, Data> {
        Race::new(None, self.patience)
    }

    /// A race whose timed regions end when `context`, and anything else on its stream, is done.
    pub fn race_on<'a, Data>(&self, context: &'a Context) -> Race<'a, Data> {
        Race::new(Some(context), self.patience)
    }

    /// Records named quantities, such as `("steps", 12.0)`, for one contestant.
    pub fn record(&self, case: &Case, contestant: &str, quantities: &[(&str, f64)]) -> Result<()> {
        self.report.borrow_mut().add(case, contestant, quantities)
    }

    /// Records each contestant's `seconds`.
    pub fn record_times(&self, case: &Case, times: &[Timing]) -> Result<()> {
        times
            .iter()
            .try_for_each(|time| self.record(case, &time.name, &[("seconds", time.seconds)]))
    }

    /// Prints what was recorded since the last table, with each time also as a multiple of that of
    /// its case's first contestant.
    pub fn print_table(&self, title: &str) {
        self.report.borrow_mut().print(title);
    }
}
