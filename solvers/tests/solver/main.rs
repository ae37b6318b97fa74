//! The Rust solvers, on each back end.

mod accuracy;
mod advice;
mod checkpoints;
mod crossings;
mod diffusion;
mod edges;
mod events;
mod failures;
mod kinetics;
mod methods;
mod orders;
mod problems;
mod published;
mod signs;
mod single;
mod structures;
mod time;

use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use problems::Method;
use warpvec::{Context, Queueing};

type Case = (&'static str, fn(&Context, Method) -> Result<()>, &'static [Method]);
type Open = fn() -> warpvec::Result<Context>;

const ALL: &[Method] = &[Method::Stiff, Method::NonStiff, Method::Imex, Method::Dae];
const IMPLICIT: &[Method] = &[Method::Stiff, Method::Imex, Method::Dae];
const BDF: &[Method] = &[Method::Stiff, Method::Dae];
const IMEX: &[Method] = &[Method::Imex];
const DAE: &[Method] = &[Method::Dae];
const BOTH: &[Method] = &[Method::Stiff, Method::NonStiff];
const STIFF: &[Method] = &[Method::Stiff];
const NON_STIFF: &[Method] = &[Method::NonStiff];

macro_rules! cases {
    ($($module:ident::$name:ident for $methods:ident),* $(,)?) => {
        &[$((stringify!($name), $module::$name, $methods)),*]
    };
}

const CASES: &[Case] = cases![
    accuracy::errors_shrink_with_the_tolerance for ALL,
    accuracy::a_smooth_problem_takes_few_steps for NON_STIFF,
    accuracy::robertson_matches_published_values for BDF,
    accuracy::vector_tolerances_guard_small_components for ALL,
    accuracy::a_stencil_agrees_with_the_cpu_and_the_exact_solution for ALL,
    accuracy::a_preconditioner_saves_iterations for STIFF,
    accuracy::unwritten_rates_are_zero for ALL,
    accuracy::steps_respect_their_bounds for ALL,
    accuracy::a_restart_takes_a_new_state for ALL,
    accuracy::the_closure_fuses_with_the_integrator for BOTH,
    advice::too_many_steps for STIFF,
    advice::too_many_steps_for_want_of_a_preconditioner for STIFF,
    advice::events_that_pile_up for ALL,
    advice::a_rate_that_is_not_finite for ALL,
    advice::a_jump_too_large_to_pass for ALL,
    advice::signs_that_the_rates_do_not_keep for ALL,
    advice::a_guess_that_is_too_far_off for STIFF,
    advice::a_conserved_quantity_in_place_of_an_equation for BDF,
    advice::a_steady_state_uses_the_preconditioner for BDF,
    advice::extreme_numbers_are_printed_short for ALL,
    checkpoints::a_restored_solver_repeats_itself for ALL,
    checkpoints::a_checkpoint_serves_its_own_solver_alone for ALL,
    crossings::bounces_that_pile_up_are_an_error for ALL,
    crossings::bounces_made_by_hand_pile_up_too for ALL,
    crossings::a_switch_with_no_gap_is_an_error for ALL,
    crossings::every_neuron_spikes_however_near_the_next for ALL,
    crossings::a_ceiling_stops_a_ball_within_one_step for ALL,
    crossings::doses_reach_a_state_at_rest for ALL,
    crossings::a_function_may_rest_on_zero for ALL,
    crossings::a_function_may_be_undefined_beyond_its_stop for ALL,
    crossings::an_output_at_an_event_comes_after_it for ALL,
    crossings::a_report_that_fails_is_made_again for ALL,
    crossings::noise_round_zero_is_not_followed for ALL,
    crossings::random_crossings_are_all_found for ALL,
    diffusion::heat_follows_the_tolerance_on_every_grid for STIFF,
    diffusion::reaction_diffusion_follows_the_tolerance_on_every_grid for STIFF,
    diffusion::a_nonlinear_front_converges_with_the_grid for BDF,
    diffusion::the_manuals_heat_program_is_right_at_fifty_times_its_size for STIFF,
    diffusion::a_sine_on_a_fine_line_decays for STIFF,
    diffusion::a_wrong_preconditioner_costs_only_time for STIFF,
    edges::forcing_in_any_tenth_of_the_span_is_felt for ALL,
    edges::many_short_calls_take_a_step_each for ALL,
    edges::idle_unknowns_hide_no_error for ALL,
    edges::one_retry_at_any_call_is_harmless for ALL,
    edges::stiffness_that_ends_leaves_no_stale_matrix_in_use for BDF,
    edges::settled_heat_costs_little_and_keeps_its_mean for BDF,
    edges::a_steady_state_that_is_not_isolated_is_refused for BDF,
    edges::a_distant_steady_state_is_found for BDF,
    edges::a_constraint_may_have_large_terms_that_cancel for DAE,
    edges::a_constrained_component_may_jump for DAE,
    events::a_ball_bounces_at_the_exact_times for ALL,
    events::reports_cost_no_steps for ALL,
    events::a_stop_can_be_resumed_in_either_direction for ALL,
    failures::a_closures_error_comes_back for ALL,
    failures::a_panic_comes_back for ALL,
    failures::a_preconditioner_can_fail for IMPLICIT,
    failures::a_retry_shortens_the_step for ALL,
    failures::endless_retries_stop for ALL,
    failures::nan_and_blow_up_stop for ALL,
    failures::a_method_gives_its_reason for ALL,
    failures::the_step_limit_pauses for ALL,
    failures::bad_input_changes_nothing for ALL,
    kinetics::classic_problems_follow_the_tolerance for BDF,
    kinetics::robertson_is_right_at_late_times for STIFF,
    kinetics::cells_at_many_speeds_are_right for STIFF,
    kinetics::closures_that_need_signs_get_a_jacobian for STIFF,
    kinetics::robertson_stays_bounded_below_its_tolerance for BDF,
    kinetics::a_tiny_component_may_be_far_from_quadratic for STIFF,
    kinetics::signs_hold_in_robertsons_outputs for BDF,
    methods::imex_solves_a_brusselator_on_every_grid for IMEX,
    methods::imex_outputs_are_as_good_as_its_steps for IMEX,
    methods::robertson_as_a_dae_follows_the_tolerance for DAE,
    methods::an_elliptic_constraint_holds_on_every_grid for DAE,
    methods::an_impossible_constraint_is_an_error for DAE,
    methods::bratus_problem_converges_with_the_grid for STIFF,
    methods::imex_keeps_its_accuracy_on_prothero_and_robinsons_problem for IMEX,
    methods::imex_calls_its_explicit_term_less_than_stiff_would for IMEX,
    orders::the_error_falls_with_the_fifth_power_of_the_steps for ALL,
    published::pollu for STIFF,
    published::e5 for STIFF,
    published::hires for STIFF,
    published::chemical_akzo_nobel for DAE,
    published::medical_akzo_nobel for STIFF,
    published::beam for STIFF,
    published::pleiades for NON_STIFF,
    published::arenstorf for NON_STIFF,
    signs::robertson_is_right_beside_a_signed_component for BDF,
    signs::a_saturated_rate_is_not_leapt_over for ALL,
    signs::a_guard_against_negative_states_costs_few_steps for ALL,
    signs::a_slow_drift_below_zero_is_kept for ALL,
    signs::a_front_between_signs_costs_no_steps for BDF,
    single::time_keeps_its_digits for ALL,
    single::heat_decays_on_lines_and_planes for IMPLICIT,
    single::robertson_is_right for IMPLICIT,
    single::a_ball_bounces_until_that_piles_up for ALL,
    structures::blocks_are_declared_or_found_in_either_layout for STIFF,
    structures::declared_bands_make_solves_direct for BDF,
    structures::a_product_and_a_setup_are_used for BDF,
    structures::a_basis_of_one_vector_is_slow_and_right for STIFF,
    time::a_distant_origin_loses_no_digits for ALL,
    time::any_unit_of_time_gives_the_same_answer for ALL,
    time::an_equilibrium_holds_for_ever for STIFF,
    time::an_overflow_is_an_error for ALL,
    time::a_late_jump_is_passed for ALL,
    time::setters_do_not_restart_the_method for ALL,
    time::outputs_cost_no_steps for ALL,
    time::single_steps_can_be_interpolated for ALL,
    time::time_can_run_backward for ALL,
    time::the_largest_error_ignores_idle_components for ALL,
    time::signs_hold_at_and_between_steps for ALL,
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
