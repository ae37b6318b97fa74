//! Time is right at any origin and scale and in either direction, and outputs cost no steps.

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::{Direction, Norm, Sign, SolveError};

use crate::problems::{
    DECAY_START, Method, Outcome, Vector, assert_on_decay_curve, assert_same_steps, decay, distance,
};

pub fn a_distant_origin_loses_no_digits(ctx: &Context, method: Method) -> Result<()> {
    let origin = 1.7e9;
    for (outputs, spacing) in [(16, 2f64.powi(-13)), (1024, 2f64.powi(-20))] {
        let mut solver =
            method.solver_at(ctx, origin, &[1.0], |_t, y, dy| Ok(dy.scale_from(-1024.0, y)?))?;
        for output in 1..=outputs {
            solver.advance_to(origin + f64::from(output) * spacing)?;
        }
        let exact = (-1024.0 * f64::from(outputs) * spacing).exp();
        assert!(distance(solver.state(), &[exact])? < 1e-5, "{:?}", solver.state());
    }
    Ok(())
}

pub fn any_unit_of_time_gives_the_same_answer(ctx: &Context, method: Method) -> Result<()> {
    for unit in [1e-170, 1e-30, 1.0, 1e170] {
        let mut solver =
            method.solver(ctx, &[1.0], |_t, y, dy| Ok(dy.scale_from(-1.0 / unit, y)?))?;
        assert!(distance(solver.advance_to(unit)?, &[f64::exp(-1.0)])? < 1e-5, "{unit:e}");
        assert!(solver.statistics().steps < 60, "{unit:e}: {:?}", solver.statistics());
    }
    Ok(())
}

pub fn an_equilibrium_holds_for_ever(ctx: &Context, method: Method) -> Result<()> {
    for end in [1e30, 1e300] {
        let mut solver = method.solver(ctx, &[0.0], |_t, y, dy| Ok(dy.assign(2.0 - y)?))?;
        assert!(distance(solver.advance_to(end)?, &[2.0])? < 1e-6);
    }
    Ok(())
}

pub fn an_overflow_is_an_error(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[1e300], |_t, _y, dy| Ok(dy.fill(1e306)?))?;
    let error = solver.set_max_steps(2000)?.advance_to(1000.0).expect_err("an overflow");
    println!("{error}");
    assert!(solver.time() > 1.0 && (solver.state().max()? / 1e306 - solver.time()).abs() < 1e-3);
    Ok(())
}

pub fn a_late_jump_is_passed(ctx: &Context, method: Method) -> Result<()> {
    const DAY: f64 = 86_400.0;
    // An explicit method would take a whole day in steps of three seconds.
    let start = if matches!(method, Method::NonStiff | Method::Imex) { DAY - 100.0 } else { 0.0 };
    for (restarts, is_closed) in [(true, false), (true, true), (false, false)] {
        let mut solver = method.solver_at(ctx, start, &[1.0], |t, y, dy| {
            Ok(dy.assign(if t > DAY || (is_closed && t == DAY) { 1000.0 } else { 0.0 } - y)?)
        })?;
        if restarts {
            let y = solver.advance_to(DAY)?.try_clone()?;
            solver.restart(DAY, &y)?;
        }
        let exact = 1000.0 * (1.0 - f64::exp(-1.0));
        assert!(distance(solver.advance_to(DAY + 1.0)?, &[exact])? < 1e-2, "{:?}", solver.state());
    }
    Ok(())
}

pub fn setters_do_not_restart_the_method(ctx: &Context, method: Method) -> Result<()> {
    let run = |is_fussy: bool| -> Result<_> {
        let mut solver = method.solver(ctx, &DECAY_START, decay)?;
        solver.set_max_step_size(0.5)?;
        for output in 1..=1000 {
            if is_fussy {
                solver.set_max_step_size(0.5)?.set_tolerances(1e-6, 1e-9)?.set_max_steps(100)?;
            }
            solver.advance_to(f64::from(output) / 1000.0)?;
        }
        assert_on_decay_curve(&solver)?;
        Ok((solver.state().to_vec()?, solver.statistics()))
    };
    assert_eq!(run(true)?, run(false)?);
    Ok(())
}

/// `(cos t, sin t)`, in the first two components.
pub fn circle(_t: f64, y: &Vector, dy: &mut Vector) -> Outcome {
    dy.slice_mut(..1)?.scale_from(-1.0, &y.slice(1..2)?)?;
    Ok(dy.slice_mut(1..2)?.copy_from(&y.slice(..1)?)?)
}

pub fn outputs_cost_no_steps(ctx: &Context, method: Method) -> Result<()> {
    let times = Vec::from_iter((0..=1000).map(|i| f64::from(i / 2 * 2) / 100.0));
    let [mut plain, mut dense] =
        [(); 2].map(|()| method.solver(ctx, &[1.0, 0.0], circle).expect("a legal start"));
    let final_error = distance(plain.advance_to(10.0)?, &[f64::cos(10.0), f64::sin(10.0)])?;
    let (mut seen, mut worst) = (Vec::new(), 0f64);
    dense.solve_at(&times, |t, y| {
        worst = worst.max(distance(y, &[t.cos(), t.sin()])?);
        seen.push(t);
        Ok(())
    })?;
    println!("{worst:e} between the steps, and {final_error:e} at the end");
    assert!(worst < 2.0 * final_error + 2e-6 && seen == times);
    assert_same_steps(&dense, &plain)?;

    let unsorted = dense.solve_at(&[12.0, 11.0], |_, _| Ok(()));
    assert!(matches!(unsorted, Err(SolveError::BadInput { .. })) && dense.time() == 10.0);
    let refused = dense.solve_at(&[11.0, 20.0], |_, _| Err("the disk is full".into()));
    assert!(matches!(refused, Err(SolveError::Closure(_))) && (11.0..12.0).contains(&dense.time()));
    Ok(())
}

pub fn single_steps_can_be_interpolated(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[1.0, 0.0], circle)?;
    assert!(solver.interpolate(0.0).is_ok() && solver.interpolate(0.1).is_err());
    solver.advance_to(1.0)?;
    let (mut start, mut steps) = (1.0 - 1e-9, solver.statistics().steps);
    loop {
        let t = 0.3 * start + 0.7 * solver.time();
        assert!(distance(&solver.interpolate(t)?, &[t.cos(), t.sin()])? < 5e-5);
        assert!(solver.interpolate(solver.time() + 1e-9).is_err());
        if solver.time() == 3.0 {
            return Ok(());
        }
        (start, steps) = (solver.time(), steps + 1);
        assert!(solver.step(3.0)? > start && solver.statistics().steps == steps);
    }
}

pub fn time_can_run_backward(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method
        .solver_at(ctx, 1.0, &[1f64.sin().exp()], |t, y, dy| Ok(dy.scale_from(t.cos(), y)?))?;
    assert!(solver.advance_to(0.0).is_err());
    solver.set_direction(Direction::Backward).solve_at(&[0.5, 0.0, -1.0, -3.0], |t, y| {
        assert!(distance(y, &[t.sin().exp()])? < 5e-5, "{y:?} at {t}");
        Ok(())
    })?;
    assert!(solver.advance_to(0.0).is_err());
    assert!(distance(solver.set_direction(Direction::Forward).advance_to(0.0)?, &[1.0])? < 1e-4);
    Ok(())
}

pub fn the_largest_error_ignores_idle_components(ctx: &Context, method: Method) -> Result<()> {
    let error = |len: usize, norm: Norm| -> Result<f64> {
        let start = Vec::from_iter((0..len).map(|i| f64::from(i != 1)));
        let mut solver = method.solver(ctx, &start, circle)?;
        let y = solver.set_norm(norm).advance_to(10.0)?;
        distance(&y.slice(..2)?, &[f64::cos(10.0), f64::sin(10.0)])
    };
    let alone = error(2, Norm::Largest)?;
    assert!(
        error(10_000, Norm::Largest)? < 2.0 * alone
            && error(10_000, Norm::MeanSquare)? > 10.0 * alone
    );
    Ok(())
}

/// A fast decay overshoots zero once it is below its absolute tolerance.
pub fn signs_hold_at_and_between_steps(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[1.0, -1.0, 1.0], |t, y, dy| {
        dy.slice_mut(..2)?.scale_from(-30.0, &y.slice(..2)?)?;
        Ok(dy.slice_mut(2..)?.fill(-t.sin())?)
    })?;
    assert!(solver.set_signs(|_| Sign::NonNegative).is_err());
    solver
        .set_tolerances(1e-4, 1e-4)?
        .set_signs(|i| [Sign::NonNegative, Sign::NonPositive, Sign::Any][i])?;
    solver.solve_at(&Vec::from_iter((1..=300).map(|i| f64::from(i) / 100.0)), |t, y| {
        let (values, left) = (y.to_vec()?, (-30.0 * t).exp());
        assert!(values[0] >= 0.0 && values[1] <= 0.0, "{values:?} at {t}");
        assert!(distance(y, &[left, -left, t.cos()])? < 1e-3, "{values:?} at {t}");
        Ok(())
    })?;
    assert!(solver.restart(0.0, &NVector::from_slice(ctx, &[-1.0; 3])?).is_err());
    Ok(())
}
