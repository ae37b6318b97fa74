//! Each test starts this program again under `mpirun`, on this machine, to run one case.

mod failures;
mod job;
mod reductions;
mod solvers;

use std::env;
use std::process::{Command, ExitCode};

use job::Job;
use libtest_mimic::{Arguments, Failed, Trial};
use warpvec::Context;
use warpvec_mpi::{Ranks, mpi};

type Outcome = Result<(), Box<dyn std::error::Error>>;
type Case = (&'static str, fn(&Job) -> Outcome);

const CASE_VARIABLE: &str = "WARPVEC_MPI_TEST_CASE";

const CASES: [Case; 7] = [
    ("reductions_match_one_vector", reductions::match_one_vector),
    ("extreme_values_survive", reductions::keep_extreme_values),
    ("elementwise_work_is_local", reductions::follow_local_updates),
    ("failures_reach_every_rank", failures::reach_every_rank),
    ("stencils_match_one_grid", solvers::stencils_match_one_grid),
    ("solves_match_one_rank", solvers::solves_match_one_rank),
    ("one_failure_stops_every_solver", solvers::one_failure_stops_every_solver),
];

/// Lets Open MPI run as root and on few cores, and keeps it on this machine.
const OPEN_MPI_SETTINGS: [(&str, &str); 11] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_plm", "isolated"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    // A hang becomes a failure.
    ("MPIEXEC_TIMEOUT", "60"),
];

fn main() -> ExitCode {
    if let Ok(name) = env::var(CASE_VARIABLE) {
        return run_as_rank(&name).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let gpu_wanted = env::var_os("WARPVEC_REQUIRE_GPU").is_some_and(|value| value == "1")
        || warpvec::devices().is_ok_and(|devices| !devices.is_empty());
    let mut trials = Vec::new();
    for (case, _) in CASES {
        for (backend, ranks) in
            [("cpu", 1), ("cpu", 2), ("cpu", 3), ("cpu", 4), ("cuda", 1), ("cuda", 3)]
        {
            let name = format!("{backend}::{ranks}_ranks::{case}");
            let trial = Trial::test(name, move || launch(case, backend, ranks));
            trials.push(trial.with_ignored_flag(backend == "cuda" && !gpu_wanted));
        }
    }
    trials.push(Trial::test("a_rank_that_panics_ends_the_job", || {
        ends_early("panic", "it is too hot")
    }));
    trials.push(Trial::test("a_rank_that_leaves_ends_the_job", || {
        ends_early("leave", "rank 1 failed: it has left")
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Whether the job succeeded, and all that it printed.
fn mpirun(case: &str, backend: &str, ranks: u32) -> Result<(bool, String), Failed> {
    // Simultaneous jobs would race to make and remove one session directory.
    let session = tempfile::tempdir()?;
    let output = Command::new("mpirun")
        .args(["-n", &ranks.to_string()])
        .arg(env::current_exe()?)
        .envs(OPEN_MPI_SETTINGS)
        .envs([(CASE_VARIABLE, case), ("WARPVEC_BACKEND", backend)])
        .env("TMPDIR", session.path())
        .output()
        .map_err(|error| format!("cannot start mpirun: {error}"))?;
    let [printed, errors] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    Ok((output.status.success(), format!("mpirun: {}\n{printed}{errors}", output.status)))
}

fn launch(case: &str, backend: &str, ranks: u32) -> Result<(), Failed> {
    match mpirun(case, backend, ranks)? {
        (true, text) if text.contains(&format!("passed on {ranks} ranks")) => Ok(()),
        (_, text) => Err(text.into()),
    }
}

fn ends_early(how: &str, message: &str) -> Result<(), Failed> {
    match mpirun(how, "cpu", 4)? {
        (false, text) if text.contains(message) && !text.contains("time limit") => Ok(()),
        (_, text) => Err(text.into()),
    }
}

fn run_as_rank(name: &str) -> Outcome {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts");
    let ranks = Ranks::new(universe.world());
    let job = Job { context: ranks.agree(Context::new())?, ranks };
    match name {
        "panic" => failures::panic_on_one_rank(&job),
        "leave" => failures::leave_on_two_ranks(&job),
        _ => CASES.iter().find(|(case, _)| *case == name).expect("a known case").1(&job),
    }
    .inspect(|()| println!("passed on {} ranks", job.size()))
    .inspect_err(|error| eprintln!("{error}"))
}
