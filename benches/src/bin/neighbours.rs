//! How a C program on warpvec fares when it does not have the machine to itself, and what it pays
//! for a GPU that it does not use.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use clap::Parser;
use warpvec::Context;
use warpvec_bench::{Bench, Case, Settings, median};

/// Times a C program beside copies of itself, with sparse calls, and with the default constructor.
#[derive(Parser)]
struct Options {
    /// A folder with the programs of benches/peers/neighbour. Without it they are built, against
    /// the SUNDIALS that CMake finds
    #[arg(long, value_name = "FOLDER")]
    programs: Option<PathBuf>,
    /// Samples of each contestant
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[command(flatten)]
    settings: Settings,
}

/// A contestant: its name, which build of the program it is, and the vector that it constructs.
type Contestant = (&'static str, &'static str, &'static str);

const SERIAL: Contestant = ("NVECTOR_SERIAL", "plain", "serial");
const CPU: Contestant = ("N_VNewCpu_Warpvec", "plain", "cpu");
const CPU_WITH_OPENMP: Contestant = ("N_VNewCpu_Warpvec in an OpenMP program", "openmp", "cpu");
const DEFAULT: Contestant = ("N_VNew_Warpvec", "plain", "default");
const DEFAULT_WITH_CUDA: Contestant = ("N_VNew_Warpvec in a CUDA program", "cuda", "default");

/// The arguments of one run of the program, and how many copies of it run at once.
#[derive(Clone, Copy)]
struct Job {
    task: &'static str,
    len: usize,
    count: usize,
    copies: usize,
}

struct Runner {
    bench: Bench,
    programs: PathBuf,
    rounds: usize,
}

impl Runner {
    /// The largest number that a copy printed.
    fn run(&self, (_, program, vector): Contestant, job: Job) -> Result<f64> {
        let mut command = Command::new(self.programs.join(program));
        command
            .args([job.task, vector])
            .args([job.len, job.count].map(|number| number.to_string()));
        command.env_remove("WARPVEC_BACKEND").stdout(Stdio::piped());
        let children = (0..job.copies).map(|_| command.spawn()).collect::<Result<Vec<_>, _>>()?;
        children.into_iter().map(Child::wait_with_output).try_fold(0.0, |most: f64, output| {
            let output = output?;
            ensure!(output.status.success(), "{program} {} failed", job.task);
            Ok(most.max(String::from_utf8(output.stdout)?.trim().parse()?))
        })
    }

    fn race(&self, name: &str, contestants: &[Contestant], job: Job) -> Result<()> {
        let mut samples = vec![Vec::new(); contestants.len()];
        for _ in 0..self.rounds {
            for (&contestant, samples) in contestants.iter().zip(&mut samples) {
                samples.push(self.run(contestant, job)?);
            }
        }
        let case = Case::on::<f64>(&Context::cpu(), name, job.len);
        let quantity = if job.task == "sparse-sums" { "cores busy" } else { "seconds" };
        contestants.iter().zip(samples).try_for_each(|(contestant, samples)| {
            self.bench.record(&case, contestant.0, &[(quantity, median(samples))])
        })
    }
}

fn build_programs() -> Result<PathBuf> {
    let benches = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (source, build) = (benches.join("peers/neighbour"), benches.join("../target/c/neighbour"));
    let mut configure = Command::new("cmake");
    configure.arg("-DCMAKE_BUILD_TYPE=Release").arg("-S").arg(source).arg("-B").arg(&build);
    ensure!(configure.status()?.success(), "CMake could not configure the programs");
    ensure!(
        Command::new("cmake").arg("--build").arg(&build).status()?.success(),
        "the build failed"
    );
    Ok(build)
}

fn main() -> Result<()> {
    let Options { programs, rounds, settings } = Options::parse();
    let programs = programs.map_or_else(build_programs, Ok)?;
    let runner =
        Runner { bench: Bench::new("neighbours", &settings)?, programs, rounds: rounds as usize };
    // Enough solves that they outlast the start of the last copy.
    let solves =
        |task, len: usize, copies| Job { task, len, count: 500_000 / (len + 200) + 1, copies };

    for len in [20_000, 1 << 20] {
        for copies in [1, 2, 32] {
            let job = solves("solves", len, copies);
            runner.race(&format!("{copies} at once"), &[SERIAL, CPU, CPU_WITH_OPENMP], job)?;
        }
    }
    runner.bench.print_table("A CVODE solve in the slowest of several copies of a program");

    let job = Job { task: "sparse-sums", len: 1 << 17, count: 1000, copies: 1 };
    runner.race("a sum every 300 µs", &[SERIAL, CPU], job)?;
    for count in [1, Context::cpu().threads()] {
        let job = Job { task: "calls", len: 16, count, copies: 1 };
        runner.race(&format!("N_VLinearSum on {count} threads"), &[SERIAL, CPU], job)?;
    }
    runner.bench.print_table("Sparse calls, and short ones on vectors that one thread made");

    for len in [3, 1000, 20_000, 1 << 17, 1 << 20] {
        let job = solves("warm-solves", len, 1);
        runner.race("host callbacks", &[CPU, DEFAULT, DEFAULT_WITH_CUDA], job)?;
    }
    runner.bench.print_table("A CVODE solve with the default constructor, after a first one");
    Ok(())
}
