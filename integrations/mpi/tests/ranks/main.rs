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
        run_as_rank(&name);
        return ExitCode::SUCCESS;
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
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn launch(case: &str, backend: &str, ranks: u32) -> Result<(), Failed> {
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
    if output.status.success() && printed.contains(&format!("passed on {ranks} ranks")) {
        Ok(())
    } else {
        Err(format!("mpirun: {}\n{printed}{errors}", output.status).into())
    }
}

fn run_as_rank(name: &str) {
    let (_, case) = CASES.iter().find(|(case, _)| *case == name).expect("a known case");
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts");
    // A rank that panics must end the job, and not wait in `MPI_Finalize`.
    let universe = std::mem::ManuallyDrop::new(universe);
    let ranks = Ranks::new(universe.world());
    let context = ranks.agree(Context::new()).expect("a context on every rank");
    let job = Job { ranks, context };
    case(&job).expect("the case passes");
    println!("passed on {} ranks", job.size());
    drop(std::mem::ManuallyDrop::into_inner(universe));
}
