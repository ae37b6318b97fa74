//! The Rust solvers, on each back end.

mod accuracy;
mod failures;
mod problems;

use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use problems::Method;
use warpvec::{Context, Queueing};

type Case = (&'static str, fn(&Context, Method) -> Result<()>, &'static [Method]);
type Open = fn() -> warpvec::Result<Context>;

const BOTH: &[Method] = &[Method::Stiff, Method::NonStiff];
const STIFF: &[Method] = &[Method::Stiff];
const NON_STIFF: &[Method] = &[Method::NonStiff];

macro_rules! cases {
    ($($module:ident::$name:ident for $methods:ident),* $(,)?) => {
        &[$((stringify!($name), $module::$name, $methods)),*]
    };
}

const CASES: &[Case] = cases![
    accuracy::errors_shrink_with_the_tolerance for BOTH,
    accuracy::a_smooth_problem_takes_few_steps for NON_STIFF,
    accuracy::robertson_matches_published_values for STIFF,
    accuracy::vector_tolerances_guard_small_components for BOTH,
    accuracy::a_stencil_agrees_with_the_cpu_and_the_exact_solution for BOTH,
    accuracy::a_preconditioner_saves_iterations for STIFF,
    accuracy::unwritten_rates_are_zero for BOTH,
    accuracy::steps_respect_their_bounds for BOTH,
    accuracy::a_restart_takes_a_new_state for BOTH,
    accuracy::the_closure_fuses_with_the_integrator for BOTH,
    failures::a_closures_error_comes_back for BOTH,
    failures::a_panic_comes_back for BOTH,
    failures::a_preconditioner_can_fail for STIFF,
    failures::a_retry_shortens_the_step for BOTH,
    failures::endless_retries_stop for BOTH,
    failures::nan_and_blow_up_stop for BOTH,
    failures::sundials_gives_its_reason for BOTH,
    failures::the_step_limit_pauses for BOTH,
    failures::bad_input_changes_nothing for BOTH,
];

fn queued_cpu() -> warpvec::Result<Context> {
    let context = Context::cpu();
    context.set_queueing(Queueing::Always).map(|()| context)
}

fn main() -> ExitCode {
    let gpu_wanted = std::env::var_os("WARPVEC_REQUIRE_GPU").is_some_and(|value| value == "1")
        || warpvec::devices().is_ok_and(|devices| !devices.is_empty());
    let backends: [(&str, Open, bool); 3] = [
        ("cpu", || Ok(Context::cpu()), true),
        ("cpu_queued", queued_cpu, true),
        ("gpu", || Context::cuda(0), gpu_wanted),
    ];
    let mut trials = Vec::new();
    for (backend, open, is_wanted) in backends {
        for &(name, case, methods) in CASES {
            trials.extend(methods.iter().map(|&method| {
                let run =
                    move || case(&open()?, method).map_err(|error| format!("{error:?}").into());
                Trial::test(format!("{backend}::{method:?}::{name}"), run)
                    .with_ignored_flag(!is_wanted)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
