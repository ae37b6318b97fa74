//! How warpvec gets on with the rest of its process and machine.
//!
//! These cases fork, set limits and count threads, so each one runs in a process of its own.

mod cuda;
mod memory;
mod threads;

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

type Outcome = anyhow::Result<()>;

/// Names the case that this process is to run.
const CASE_VARIABLE: &str = "WARPVEC_NEIGHBOUR_CASE";
/// A case that hangs is ended by an alarm.
const SECONDS_ALLOWED: u32 = 120;

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    body: fn() -> Outcome,
    needs_gpu: bool,
    /// Libraries to put first on the library path: each one's file name and C source.
    libraries: &'static [(&'static str, &'static str)],
}

macro_rules! case {
    ($body:ident) => {
        $crate::Case { name: stringify!($body), body: $body, needs_gpu: false, libraries: &[] }
    };
}
use case;

impl Case {
    fn run_in_new_process(self) -> Result<Completion, Failed> {
        let is_required = std::env::var_os("WARPVEC_REQUIRE_GPU").is_some_and(|value| value == "1");
        if self.needs_gpu && !is_required && warpvec::devices()?.is_empty() {
            return Ok(Completion::ignored_with("no GPU"));
        }
        let folder = tempfile::tempdir()?;
        for (name, source) in self.libraries {
            let file = folder.path().join("library.c");
            std::fs::write(&file, source)?;
            let flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o"];
            run(Command::new("cc").arg(file).args(flags).arg(folder.path().join(name)))?;
        }
        let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let path = [folder.path().to_owned()].into_iter().chain(std::env::split_paths(&inherited));
        run(Command::new(std::env::current_exe()?)
            .env(CASE_VARIABLE, self.name)
            .env("LD_LIBRARY_PATH", std::env::join_paths(path)?)
            .env_remove("WARPVEC_BACKEND"))?;
        Ok(Completion::Completed)
    }
}

fn run(command: &mut Command) -> Result<(), Failed> {
    let output = command.output()?;
    let complaint = || format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(()) } else { Err(complaint().into()) }
}

fn main() -> anyhow::Result<ExitCode> {
    let mut cases = [threads::CASES, memory::CASES, cuda::CASES].concat().into_iter();
    if let Ok(name) = std::env::var(CASE_VARIABLE) {
        // SAFETY: it only sets a timer.
        unsafe { libc::alarm(SECONDS_ALLOWED) };
        let case = cases.find(|case| case.name == name).expect("the parent names a case");
        return (case.body)().map(|()| ExitCode::SUCCESS);
    }
    let trials = cases.map(|case| {
        let backend = if case.needs_gpu { "cuda" } else { "cpu" };
        Trial::ignorable_test(format!("{backend}::{}", case.name), move || {
            case.run_in_new_process()
        })
    });
    Ok(libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code())
}
