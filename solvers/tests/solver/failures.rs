//! Whatever stops a solve, the caller learns why and keeps a state that belongs to its time.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::Result;
use warpvec::{Context, Error, NVector};
use warpvec_ode::{Interrupt, Reason, SolveError, Solver};

use crate::problems::{DECAY_START, Method, Outcome, Vector, assert_on_decay_curve, decay};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the table ends")]
struct TableEnds;

#[track_caller]
fn failure_before(end: f64, solver: &mut Solver) -> SolveError {
    solver.advance_to(end).expect_err("the solve must fail")
}

/// Decay, until `trouble` takes over after t = 1 for as long as `is_troubled` is set.
fn troubled<'a>(
    ctx: &Context,
    method: Method,
    is_troubled: &'a Cell<bool>,
    trouble: fn(&mut Vector) -> Outcome,
) -> Result<Solver<'a>> {
    method.solver(ctx, &DECAY_START, move |t, y, dy| {
        if t > 1.0 && is_troubled.get() { trouble(dy) } else { decay(t, y, dy) }
    })
}

/// Checks where a troubled solver stopped, and that it can go on.
fn assert_recovers(solver: &mut Solver, is_troubled: &Cell<bool>) -> Result<()> {
    assert!((0.5..=1.0).contains(&solver.time()), "stopped at {}", solver.time());
    assert_on_decay_curve(solver)?;
    is_troubled.set(false);
    solver.advance_to(2.0)?;
    assert_on_decay_curve(solver)
}

pub fn a_closures_error_comes_back(ctx: &Context, method: Method) -> Result<()> {
    let is_troubled = Cell::new(true);
    let mut solver = troubled(ctx, method, &is_troubled, |dy| {
        dy.fill(f64::NAN)?;
        Err(TableEnds.into())
    })?;
    let SolveError::Closure(error) = failure_before(2.0, &mut solver) else {
        panic!("another error")
    };
    assert_eq!(error.downcast_ref(), Some(&TableEnds));
    assert_recovers(&mut solver, &is_troubled)?;

    let mut at_once =
        method.solver(ctx, &DECAY_START, |_t, y, dy| Ok(dy.copy_from(&y.slice(1..)?)?))?;
    assert!(failure_before(1.0, &mut at_once).to_string().contains("differ in length"));
    assert_eq!((at_once.time(), at_once.state().to_vec()?), (0.0, DECAY_START.to_vec()));
    Ok(())
}

pub fn a_panic_comes_back(ctx: &Context, method: Method) -> Result<()> {
    let is_troubled = Cell::new(true);
    let mut solver = troubled(ctx, method, &is_troubled, |_| resume_unwind(Box::new(TableEnds)))?;
    let panic =
        catch_unwind(AssertUnwindSafe(|| solver.advance_to(2.0).is_ok())).expect_err("a panic");
    assert_eq!(panic.downcast_ref(), Some(&TableEnds));
    assert_recovers(&mut solver, &is_troubled)
}

pub fn a_preconditioner_can_fail(ctx: &Context, method: Method) -> Result<()> {
    let is_troubled = Cell::new(true);
    let mut solver = method.solver(ctx, &DECAY_START, decay)?;
    solver.set_preconditioner(|system, r, z| {
        if system.t > 1.0 && is_troubled.get() {
            Err("singular".into())
        } else {
            Ok(z.copy_from(r)?)
        }
    })?;
    assert_eq!(failure_before(2.0, &mut solver).to_string(), "singular");
    assert!(solver.time() < 2.0);
    assert_on_decay_curve(&solver)?;

    // One that writes nothing may slow or stop the solve, but not spoil it.
    let _ = solver.set_preconditioner(|_, _, _| Ok(()))?.set_max_steps(200)?.advance_to(2.0);
    assert_on_decay_curve(&solver)
}

pub fn a_retry_shortens_the_step(ctx: &Context, method: Method) -> Result<()> {
    let mut refusals = 3;
    let mut solver = method.solver(ctx, &DECAY_START, |t, y, dy| {
        if t > 1.0 && refusals > 0 {
            refusals -= 1;
            dy.fill(f64::NAN)?;
            return Err(Interrupt::Retry);
        }
        decay(t, y, dy)
    })?;
    solver.advance_to(2.0)?;
    assert_eq!(solver.statistics().retries, 3);
    assert_on_decay_curve(&solver)
}

pub fn endless_retries_stop(ctx: &Context, method: Method) -> Result<()> {
    let mut at_once = method.solver(ctx, &DECAY_START, |_, _, _| Err(Interrupt::Retry))?;
    let error = failure_before(1.0, &mut at_once);
    assert!(matches!(error, SolveError::GaveUp { reason: Reason::Retries, .. }), "{error:?}");

    let is_troubled = Cell::new(true);
    let mut solver = troubled(ctx, method, &is_troubled, |_| Err(Interrupt::Retry))?;
    let error = failure_before(2.0, &mut solver);
    assert!(matches!(error, SolveError::Stalled { .. } | SolveError::GaveUp { .. }), "{error:?}");
    assert!(solver.time() > 0.999, "gave up at {}", solver.time());
    assert_recovers(&mut solver, &is_troubled)
}

pub fn nan_and_blow_up_stop(ctx: &Context, method: Method) -> Result<()> {
    let is_troubled = Cell::new(true);
    let mut solver =
        troubled(ctx, method, &is_troubled, |dy| Ok(dy.slice_mut(2..)?.fill(f64::NAN)?))?;
    failure_before(2.0, &mut solver);
    assert_recovers(&mut solver, &is_troubled)?;

    let mut at_once = method.solver(ctx, &DECAY_START, |_t, _y, dy| Ok(dy.fill(f64::NAN)?))?;
    failure_before(1.0, &mut at_once);
    assert_eq!((at_once.time(), at_once.state().to_vec()?), (0.0, DECAY_START.to_vec()));

    // y = 1 / (1 - t)
    let mut singular = method.solver(ctx, &[1.0], |_t, y, dy| Ok(dy.prod_from(y, y)?))?;
    failure_before(2.0, &mut singular);
    assert!((singular.time() - 1.0).abs() < 1e-3 && singular.state().max_norm()?.is_finite());
    Ok(())
}

pub fn a_method_gives_its_reason(ctx: &Context, method: Method) -> Result<()> {
    for (y0, relative, expected, words) in [
        (1.0, 1e-20, Reason::TooMuchAccuracy, "too much accuracy"),
        (0.0, 1e-6, Reason::IllegalInput, "no absolute tolerance"),
    ] {
        let mut solver = method.solver(ctx, &[y0], decay)?;
        let error = failure_before(1.0, solver.set_tolerances(relative, 0.0)?);
        assert!(
            matches!(error, SolveError::GaveUp { reason, .. } if reason == expected),
            "{error:?}"
        );
        assert!(error.to_string().contains(words), "{error}");
        solver.set_tolerances(1e-6, 1e-9)?.advance_to(1.0)?;
    }
    Ok(())
}

pub fn the_step_limit_pauses(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &DECAY_START, decay)?;
    let error = failure_before(5.0, solver.set_max_steps(4)?);
    assert!(
        matches!(error, SolveError::TooManySteps { steps: 4, time, .. } if time == solver.time())
    );
    assert_eq!(solver.statistics().steps, 4);
    assert_on_decay_curve(&solver)?;
    solver.set_max_steps(1000)?.advance_to(5.0)?;
    assert_on_decay_curve(&solver)
}

pub fn bad_input_changes_nothing(ctx: &Context, method: Method) -> Result<()> {
    #[track_caller]
    fn assert_refused<T: std::fmt::Debug>(result: Result<T, SolveError>) {
        assert!(matches!(result, Err(SolveError::BadInput { .. })), "{result:?}");
    }
    let vector = |values: &[f64]| NVector::from_slice(ctx, values);
    assert_refused(Solver::stiff(0.0, &vector(&[])?, decay));
    assert_refused(Solver::non_stiff(0.0, &vector(&[1.0, f64::NAN])?, decay));
    assert_refused(Solver::stiff(f64::INFINITY, &vector(&[1.0])?, decay));

    let mut solver = method.solver(ctx, &DECAY_START, decay)?;
    solver.advance_to(1.0)?;
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert_refused(solver.advance_to(bad));
        assert_refused(solver.set_tolerances(bad, 1e-9));
        assert_refused(solver.set_tolerances(1e-6, bad));
        assert_refused(solver.set_vector_tolerances(1e-6, &vector(&[1e-9, bad, 1e-9])?));
    }
    assert_refused(solver.set_tolerances(0.0, 0.0));
    assert_refused(solver.set_max_steps(0));
    assert_refused(solver.set_max_step_size(0.0));
    assert_refused(solver.set_krylov_dimension(0));
    assert_refused(solver.restart(0.0, &vector(&[f64::INFINITY; 3])?));
    if method == Method::NonStiff {
        assert_refused(solver.set_preconditioner(|_, r, z| Ok(z.copy_from(r)?)));
    }
    let short = solver.set_vector_tolerances(1e-6, &vector(&[1e-9])?);
    assert!(matches!(short, Err(SolveError::Vector(Error::LengthMismatch { .. }))));
    let foreign = solver.restart(0.0, &NVector::from_slice(&Context::cpu(), &DECAY_START)?);
    assert!(matches!(foreign, Err(SolveError::Vector(Error::ContextMismatch))));

    assert_eq!(solver.time(), 1.0);
    solver.advance_to(2.0)?;
    assert_on_decay_curve(&solver)
}
