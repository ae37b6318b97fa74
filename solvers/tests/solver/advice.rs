//! What an error advises is done here, and works.

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, NVector};
use warpvec_ode::{Crossing, Sign, Solver};

use crate::crossings::{ball, room};
use crate::events::first;
use crate::problems::{Method, Vector, decay, distance, on_host};

#[track_caller]
fn assert_advises<T: std::fmt::Debug>(outcome: Result<T, warpvec_ode::SolveError>, words: &str) {
    let message = outcome.expect_err("there should be an error").to_string();
    assert!(message.contains(words) && message.len() < 400, "{message}");
}

pub fn too_many_steps(ctx: &Context, _: Method) -> Result<()> {
    let stiff = |t: f64, y: &Vector, dy: &mut Vector| Ok(dy.assign((t.cos() - y) * 1e6)?);
    let mut implicit = Method::Stiff.solver(ctx, &[1.0], stiff)?;
    assert_advises(
        Method::NonStiff.solver(ctx, &[1.0], stiff)?.set_max_steps(100)?.advance_to(1.0),
        "Solver::stiff",
    );
    let mut misplaced = Solver::imex(0.0, implicit.state(), stiff, |_, _, _| Ok(()))?;
    assert_advises(
        misplaced.set_max_steps(100)?.advance_to(1.0),
        "make the explicit term implicit",
    );
    implicit.set_max_steps(100)?.advance_to(1.0)?;

    let message =
        implicit.set_tolerances(1e-13, 1e-13)?.advance_to(9.0).expect_err("too tight").to_string();
    assert!(
        message.contains("loosen")
            && message.contains("set_max_steps")
            && !message.contains("stiff"),
        "{message}"
    );
    implicit.set_tolerances(1e-4, 1e-4)?.advance_to(9.0)?;
    assert!(
        implicit.advance_to(90.0).is_err()
            && implicit.set_max_steps(1000)?.advance_to(90.0).is_ok()
    );
    Ok(())
}

/// With a basis of one vector, GMRES fails on a fast rotation that a preconditioner undoes.
pub fn too_many_steps_for_want_of_a_preconditioner(ctx: &Context, method: Method) -> Result<()> {
    const HALF: usize = 6000;
    const SPEED: f64 = 1e6;
    let start = NVector::from_slice(ctx, &vec![1.0; 2 * HALF])?;
    // The sums couple everything, so there is no structure to find.
    let mut solver = method.solver(ctx, &start.to_vec()?, |t, y, dy| {
        let ([u, v], [mut du, mut dv]) = (y.species()?, dy.species_mut()?);
        let mean = |x: &Vector| x.sum().map(|sum| sum / HALF as f64 - t.cos());
        du.fill(SPEED * mean(&v)? - t.sin())?;
        Ok(dv.fill(-SPEED * mean(&u)? - t.sin())?)
    })?;
    assert_advises(
        solver.set_krylov_dimension(1)?.set_max_steps(60)?.advance_to(1.0),
        "set a preconditioner",
    );
    solver.set_preconditioner(|system, r, z| {
        let ([r, s], [mut u, mut v], turn) = (r.species()?, z.species_mut()?, system.gamma * SPEED);
        u.assign((r + s * turn) / (1.0 + turn * turn))?;
        Ok(v.assign((s - r * turn) / (1.0 + turn * turn))?)
    })?;
    solver.restart(0.0, &start)?;
    assert!((solver.advance_to(1.0)? - 1f64.cos()).max_norm()? < 1e-5);
    Ok(())
}

pub fn events_that_pile_up(ctx: &Context, method: Method) -> Result<()> {
    let thermostat = |gap: f64| -> Result<Solver> {
        let mut solver = room(ctx, method)?;
        for (crossing, at, heater) in
            [(Crossing::Rising, 20.0 + gap, 0.0), (Crossing::Falling, 20.0 - gap, 1.0)]
        {
            solver.change_at(
                crossing,
                move |t, y| Ok(first(t, y)? - at),
                move |_, y| Ok(y.slice_mut(1..)?.fill(heater)?),
            );
        }
        Ok(solver)
    };
    assert_advises(thermostat(0.0)?.advance_to(3.0), "a gap between on and off");
    assert_advises(thermostat(1e-3)?.set_max_steps(500)?.advance_to(3.0), "a wider gap");
    assert!(
        (thermostat(0.5)?.set_max_steps(500)?.advance_to(3.0)?.to_vec()?[0] - 20.0).abs() <= 0.5
    );

    let mut solver = ball(ctx, method, [1.0, 0.0])?;
    solver.change_at(Crossing::Falling, first, |_, y| Ok(y.slice_mut(1..)?.scale(-0.5)?));
    assert_advises(solver.advance_to(5.0), "to rest");
    // The third component switches gravity off.
    let mut solver = method.solver(
        ctx,
        &[1.0, 0.0, 1.0],
        on_host(|y, dy| dy[..2].copy_from_slice(&[y[1], -9.81 * y[2]])),
    )?;
    solver.change_at(Crossing::Falling, first, |_, y| match y.to_vec()?[1] {
        ..-0.01 => Ok(y.slice_mut(1..2)?.scale(-0.5)?),
        _ => Ok(y.fill(0.0)?),
    });
    assert_eq!(solver.advance_to(5.0)?.to_vec()?, [0.0; 3]);

    // With a constant speed, a bounce cannot be told from a switch.
    let billiard = |crossing| -> Result<Solver> {
        let mut solver = method.solver(ctx, &[1.0, -1.0], on_host(|y, dy| dy[0] = y[1]))?;
        solver.change_at(crossing, first, |_, y| Ok(y.slice_mut(1..)?.scale(-1.0)?));
        Ok(solver)
    };
    assert_advises(billiard(Crossing::Either)?.advance_to(3.0), "Crossing::Falling");
    assert!(distance(billiard(Crossing::Falling)?.advance_to(3.0)?, &[2.0, 1.0])? < 1e-6);
    Ok(())
}

pub fn a_rate_that_is_not_finite(ctx: &Context, method: Method) -> Result<()> {
    // The second component runs out at t = 1, and goes on falling.
    let solver = |least: f64| {
        method.solver(
            ctx,
            &[0.0, 1.0],
            on_host(move |y, dy| dy.copy_from_slice(&[y[1].max(least).sqrt(), -1.0])),
        )
    };
    assert_advises(solver(f64::NEG_INFINITY)?.advance_to(2.0), "y.maximum(0.0)");
    assert!(distance(solver(0.0)?.advance_to(2.0)?, &[2.0 / 3.0, -1.0])? < 1e-4);
    Ok(())
}

pub fn a_jump_too_large_to_pass(ctx: &Context, method: Method) -> Result<()> {
    let mut solver =
        method.solver(ctx, &[0.0], |t, _, dy| Ok(dy.fill(if t >= 1.0 { 1e60 } else { 0.0 })?))?;
    assert_advises(solver.advance_to(2.0), "restart");
    let y = solver.state().try_clone()?;
    solver.restart(1.0, &y)?;
    assert!(distance(solver.advance_to(2.0)?, &[1e60])? < 1e55);
    Ok(())
}

pub fn signs_that_the_rates_do_not_keep(ctx: &Context, method: Method) -> Result<()> {
    let mut leaking = method.solver(ctx, &[1.0], |_, _, dy| Ok(dy.fill(-1.0)?))?;
    assert_advises(
        leaking.set_signs(|_| Sign::NonNegative)?.advance_to(2.0),
        "must not lead across zero",
    );
    assert!(
        method
            .solver(ctx, &[1.0], decay)?
            .set_signs(|_| Sign::NonNegative)?
            .advance_to(50.0)?
            .min()?
            >= 0.0
    );
    Ok(())
}

pub fn a_guess_that_is_too_far_off(ctx: &Context, _: Method) -> Result<()> {
    // Far from its root, the rate has hollows that do not reach zero.
    let rates = || on_host(|y, dy| dy[0] = (1.5 + y[0].cos()) * (1.0 - y[0]).tanh());
    let mut solver = Method::Stiff.solver(ctx, &[-1000.0], rates())?;
    assert_advises(solver.find_steady_state(), "advance in time");
    solver.advance_to(2000.0)?;
    assert!(distance(solver.find_steady_state()?, &[1.0])? < 1e-6);

    let mass = NVector::zeros(ctx, 1)?;
    let mut solver = Solver::dae(0.0, &NVector::from_slice(ctx, &[-1000.0])?, &mass, rates())?;
    assert_advises(solver.make_consistent(), "its guess must be near enough");
    solver.restart(0.0, &NVector::from_slice(ctx, &[0.9])?)?;
    assert!(distance(solver.make_consistent()?, &[1.0])? < 1e-6);
    Ok(())
}

pub fn a_conserved_quantity_in_place_of_an_equation(ctx: &Context, method: Method) -> Result<()> {
    let exchange = |y: &[f64]| 3.0 * y[1] - y[0];
    let mut solver = method.solver(
        ctx,
        &[4.0, 0.0],
        on_host(|y, dy| dy.copy_from_slice(&[exchange(y), -exchange(y)])),
    )?;
    assert_advises(solver.find_steady_state(), "in place of one equation");
    let mut solver = method.solver(
        ctx,
        &[4.0, 0.0],
        on_host(|y, dy| dy.copy_from_slice(&[exchange(y), 4.0 - y[0] - y[1]])),
    )?;
    assert!(distance(solver.find_steady_state()?, &[3.0, 1.0])? < 1e-6);
    Ok(())
}

pub fn a_steady_state_uses_the_preconditioner(ctx: &Context, method: Method) -> Result<()> {
    let (grid, mut rates) = (Grid::new(&[2000], Boundary::Periodic)?, NVector::zeros(ctx, 2000)?);
    rates.assign((grid.coordinate::<f64>(0) * 0.01).exp())?;
    let mut solver =
        method.solver(ctx, &[0.0; 2000], |_t, y, dy| Ok(dy.assign((1.0 - y) * &rates)?))?;
    solver.set_preconditioner(|system, r, z| Ok(z.assign(r / (&rates * system.gamma + 1.0))?))?;
    assert!((solver.find_steady_state()? - 1.0).max_norm()? < 1e-6);
    assert!(
        solver.statistics().preconditioner_solves > 0 && solver.structure().is_none(),
        "{solver:?}"
    );
    Ok(())
}

pub fn extreme_numbers_are_printed_short(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver_at(ctx, 1e300, &[1.0], |_, _, dy| Ok(dy.fill(f64::NAN)?))?;
    assert_advises(solver.advance_to(2e300), "t = 1e300,");
    assert_advises(solver.advance_to(-1e300), "cannot be -1e300:");
    assert_advises(solver.set_tolerances(-1e-300, 1.0), "cannot be -1e-300:");
    Ok(())
}
