//! No crossing is dropped, however the function behaves; and those that pile up end in an error.

use std::cell::{Cell, RefCell};
use std::f64::consts::{PI, TAU};

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::{Crossing, Direction, Interrupt, SolveError, Solver};

use crate::events::first;
use crate::problems::{Method, Vector, distance, on_host};

const GRAVITY: f64 = 9.81;

pub fn ball<'a>(ctx: &Context, method: Method, start: [f64; 2]) -> Result<Solver<'a>> {
    method.solver(ctx, &start, on_host(|y, dy| dy.copy_from_slice(&[y[1], -GRAVITY])))
}

/// A temperature that falls towards 10, or rises towards 30 while the second component is 1.
pub fn room<'a>(ctx: &Context, method: Method) -> Result<Solver<'a>> {
    method.solver(ctx, &[15.0, 1.0], on_host(|y, dy| dy[0] = 10.0 + 20.0 * y[1] - y[0]))
}

#[track_caller]
fn stop_time(solver: &mut Solver, end: f64) -> f64 {
    match solver.advance_to(end) {
        Err(SolveError::Stopped { time, .. }) => time,
        other => panic!("no stop, but {other:?}"),
    }
}

#[track_caller]
fn assert_piles_up(solver: &mut Solver, end: f64, when: f64) {
    // The second call must not get past it either.
    for _ in 0..2 {
        let outcome = solver.advance_to(end).map(drop);
        let is_there = matches!(outcome, Err(SolveError::EventsPileUp { time, .. }) if (time - when).abs() < 0.05);
        assert!(is_there && (solver.time() - when).abs() < 0.05, "{outcome:?}, not at {when}");
    }
}

pub fn bounces_that_pile_up_are_an_error(ctx: &Context, method: Method) -> Result<()> {
    // What a bounce keeps of the speed, the floor, and how far above it a bounce puts the ball.
    let cases = [
        (0.8, 0.0, None),
        (0.8, 5.0, None),
        (0.01, 0.0, None),
        (0.5, 0.0, Some(0.0)),
        (0.5, 0.0, Some(1e-18)),
    ];
    for ((kept, floor, lift), crossing) in
        cases.into_iter().zip([Crossing::Falling, Crossing::Either].into_iter().cycle())
    {
        println!("{kept} on {floor}, {lift:?}");
        let mut solver = ball(ctx, method, [10.0 + floor, 0.0])?;
        solver.change_at(
            crossing,
            move |t, y| Ok(first(t, y)? - floor),
            move |_, y| {
                lift.map(|lift| y.slice_mut(..1)?.fill(floor + lift)).transpose()?;
                Ok(y.slice_mut(1..)?.scale(-kept)?)
            },
        );
        assert_piles_up(&mut solver, 20.0, (20.0 / GRAVITY).sqrt() * (1.0 + kept) / (1.0 - kept));
        assert!(distance(solver.state(), &[floor, 0.0])? < 0.1);
    }
    Ok(())
}

pub fn bounces_made_by_hand_pile_up_too(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = ball(ctx, method, [10.0, 0.0])?;
    solver.stop_at(Crossing::Falling, first);
    loop {
        match solver.advance_to(20.0).map(drop) {
            Err(SolveError::Stopped { time, .. }) => {
                let y = solver.state().to_vec()?;
                solver.restart(time, &NVector::from_slice(ctx, &[y[0], -0.5 * y[1]])?)?;
            }
            outcome => {
                assert!(matches!(outcome, Err(SolveError::EventsPileUp { .. })), "{outcome:?}");
                return Ok(());
            }
        }
    }
}

pub fn a_switch_with_no_gap_is_an_error(ctx: &Context, method: Method) -> Result<()> {
    let is_on = Cell::new(true);
    let excess = |t, y: &Vector| Ok(first(t, y)? - 20.0);
    let mut toggled = room(ctx, method)?;
    toggled
        .change_at(Crossing::Either, excess, |_, y| Ok(y.slice_mut(1..)?.update(|on| 1.0 - on)?));

    let mut paired = room(ctx, method)?;
    for (crossing, heater) in [(Crossing::Rising, 0.0), (Crossing::Falling, 1.0)] {
        paired.change_at(crossing, excess, move |_, y| Ok(y.slice_mut(1..)?.fill(heater)?));
    }

    let rates = on_host(|y, dy| dy[0] = if is_on.get() { 30.0 } else { 10.0 } - y[0]);
    let mut captured = method.solver(ctx, &[15.0], rates)?;
    captured.change_at(Crossing::Either, excess, |_, _| {
        is_on.set(!is_on.get());
        Ok(())
    });
    for solver in [&mut toggled, &mut paired, &mut captured] {
        assert_piles_up(solver, 5.0, 1.5f64.ln());
        assert!((solver.state().to_vec()?[0] - 20.0).abs() < 1e-4);
    }
    Ok(())
}

pub fn every_neuron_spikes_however_near_the_next(ctx: &Context, method: Method) -> Result<()> {
    let many = if method == Method::NonStiff && !ctx.is_gpu() { 1000 } else { 40 };
    let spread = |width: f64, count: u32| {
        Vec::from_iter((0..count).map(|i| 1.53 + width * f64::from(i) / f64::from(count)))
    };
    for currents in [vec![1.53, 1.5300000000000005], spread(0.5, many), spread(1e-12, 150)] {
        let (drive, spikes) = (
            NVector::from_slice(ctx, &currents)?,
            RefCell::new(NVector::zeros(ctx, currents.len())?),
        );
        let mut solver = method
            .solver(ctx, &vec![0.0; currents.len()], |_t, v, dv| Ok(dv.assign(&drive - v)?))?;
        solver.change_at(
            Crossing::Rising,
            |_, v| Ok(v.max()? - 1.0),
            |_, v| {
                spikes.borrow_mut().add_expr(v.expr().greater_or_equal(1.0))?;
                Ok(v.update(|v| v.expr().less(1.0) * v)?)
            },
        );
        assert!(solver.advance_to(5.0)?.max()? < 1.0);
        for (current, found) in currents.iter().zip(spikes.borrow().to_vec()?) {
            let exact = 5.0 / (current / (current - 1.0)).ln();
            assert!(
                (exact - 1e-4).floor() <= found && found <= exact + 1e-4,
                "{found}, not {exact}"
            );
        }
    }
    Ok(())
}

pub fn a_ceiling_stops_a_ball_within_one_step(ctx: &Context, method: Method) -> Result<()> {
    let speed = (40.0 * GRAVITY).sqrt();
    for (ceiling, end) in [(15.0, 4.0), (15.0, 1000.0), (19.99, 1000.0)] {
        let mut solver = ball(ctx, method, [0.0, speed])?;
        solver.stop_at(Crossing::Either, move |t, y| Ok(first(t, y)? - ceiling));
        for side in [-1.0, 1.0] {
            let exact = speed / GRAVITY + side * (2.0 * (20.0 - ceiling) / GRAVITY).sqrt();
            assert!((stop_time(&mut solver, end) - exact).abs() < 1e-3, "{ceiling}: {solver:?}");
        }
        solver.advance_to(end)?;
    }
    Ok(())
}

pub fn doses_reach_a_state_at_rest(ctx: &Context, method: Method) -> Result<()> {
    let clocks: [fn(f64) -> f64; 3] = [
        |t| (TAU * t / 24.0).sin(),
        |t| (t + 12.0) % 24.0 - 12.0,
        |t| if t % 24.0 < 12.0 { 1.0 } else { -1.0 },
    ];
    for (clock, loss) in clocks.into_iter().flat_map(|clock| [(clock, 0.01), (clock, 0.0)]) {
        let mut solver = method.solver(ctx, &[0.0], |_t, y, dy| Ok(dy.scale_from(-loss, y)?))?;
        solver.change_at(Crossing::Rising, move |t, _| Ok(clock(t)), |_, y| Ok(y.add_const(1.0)?));
        let exact: f64 = (1..=10).map(|dose| (loss * (24.0 * f64::from(dose) - 250.0)).exp()).sum();
        assert!(
            distance(solver.advance_to(250.0)?, &[exact])? < 1e-4,
            "{:?}, not {exact}",
            solver.state()
        );
    }
    Ok(())
}

pub fn a_function_may_rest_on_zero(ctx: &Context, method: Method) -> Result<()> {
    let shapes: [fn(f64) -> f64; 2] = [|height| height.max(0.0), |height| f64::from(height > 0.0)];
    for shape in shapes {
        let mut solver = ball(ctx, method, [0.5 * GRAVITY, 0.0])?;
        solver.stop_at(Crossing::Falling, move |t, y| Ok(shape(first(t, y)?)));
        assert!((stop_time(&mut solver, 30.0) - 1.0).abs() < 1e-5, "{solver:?}");
        solver.advance_to(30.0)?;
    }
    Ok(())
}

pub fn a_function_may_be_undefined_beyond_its_stop(ctx: &Context, method: Method) -> Result<()> {
    for refuses in [false, true] {
        let mut solver = method.solver(ctx, &[1.0], |_t, _q, dq| Ok(dq.fill(-1.0 / 3600.0)?))?;
        // This one is undefined there too, and has no crossing of its own.
        solver.stop_at(Crossing::Either, |t, q| Ok(1.0 + first(t, q)?.sqrt()));
        solver.stop_at(Crossing::Falling, move |t, q| match first(t, q)? {
            ..=0.0 if refuses => Err(Interrupt::Retry),
            charge => Ok(4.0 + 0.4 * charge.ln() - 3.0),
        });
        assert!((stop_time(&mut solver, 1e6) - 3304.494).abs() < 1e-3, "{solver:?}");
        assert!(
            matches!(solver.advance_to(1e6), Err(SolveError::BadInput { .. }))
                && solver.time() < 3600.0
        );
    }
    Ok(())
}

pub fn an_output_at_an_event_comes_after_it(ctx: &Context, method: Method) -> Result<()> {
    let times = Vec::from_iter((1..=30).map(|k| 0.1 * f64::from(k)));
    for (is_counted, is_one_call) in [(false, false), (false, true), (true, false), (true, true)] {
        let next = Cell::new(0.1);
        let mut solver = method.solver(ctx, &[0.0], |_, _, _| Ok(()))?;
        let clock = |t: f64, _: &Vector| {
            Ok(if is_counted { t - next.get() } else { (20.0 * PI * t).sin() })
        };
        solver.change_at(Crossing::Rising, clock, |_, y| {
            next.set(next.get() + 0.1);
            Ok(y.add_const(1.0)?)
        });
        let mut seen = Vec::new();
        for times in times.chunks(if is_one_call { times.len() } else { 1 }) {
            solver.solve_at(times, |t, y| first(t, y).map(|count| seen.push(count)))?;
            assert_eq!(Some(&solver.time()), times.last());
        }
        assert_eq!(seen, Vec::from_iter((1..=30).map(f64::from)), "{is_counted}, {is_one_call}");
    }
    Ok(())
}

pub fn a_report_that_fails_is_made_again(ctx: &Context, method: Method) -> Result<()> {
    let (seen, has_failed) = (RefCell::new(Vec::new()), Cell::new(false));
    let mut solver = method.solver(ctx, &[0.0], |_, _, _| Ok(()))?;
    solver.report_at(
        Crossing::Either,
        |t, _| Ok((PI * t).cos()),
        |t, _| {
            if t > 50.0 && !has_failed.replace(true) {
                return Err("the disk is full".into());
            }
            seen.borrow_mut().push(t.floor());
            Ok(())
        },
    );
    assert!(matches!(solver.advance_to(100.0), Err(SolveError::Closure(_))));
    solver.advance_to(100.0)?;
    assert_eq!(seen.take(), Vec::from_iter((0..100).map(f64::from)));
    Ok(())
}

pub fn noise_round_zero_is_not_followed(ctx: &Context, method: Method) -> Result<()> {
    let calls = Cell::new(0);
    let mut solver =
        method.solver(ctx, &[0.7, 0.3], on_host(|y, dy| dy.copy_from_slice(&[-y[0], y[0]])))?;
    solver.report_at(
        Crossing::Either,
        |_, y| {
            calls.set(calls.get() + 1);
            Ok(y.sum()? - 1.0)
        },
        |_, _| Ok(()),
    );
    solver.advance_to(5.0)?;
    assert!(calls.get() < 300 * solver.statistics().steps, "{} calls: {solver:?}", calls.get());
    Ok(())
}

/// The state is a clock, and the function is a product with one factor for each crossing.
pub fn random_crossings_are_all_found(ctx: &Context, method: Method) -> Result<()> {
    for seed in 0..if ctx.is_gpu() { 8 } else { 100 } {
        let mut random = fastrand::Rng::with_seed(seed);
        let (sign, origin, span) = (
            if random.bool() { 1.0 } else { -1.0 },
            f64::from(random.i32(-3..3)),
            10f64.powi(random.i32(-1..3)),
        );
        let time = |share: f64| origin + sign * span * share;
        let outputs = Vec::from_iter((1..=8).map(|k| time(f64::from(k) / 8.0)));
        // On outputs, the end among them, anywhere, and close beside the one before.
        let mut shares = vec![f64::from(random.u8(1..=8)) / 8.0];
        for _ in 0..random.u8(..4) {
            shares.push(0.9 * random.f64() + 0.01);
            shares.extend(
                random.bool().then(|| shares[shares.len() - 1] + 10f64.powi(random.i32(-6..-1))),
            );
        }
        shares.sort_by(f64::total_cmp);
        let (exact, starts_on_zero, reads_state) =
            (Vec::from_iter(shares.into_iter().map(time)), random.bool(), random.bool());
        let function = |t: f64, y: &Vector| {
            let now = if reads_state { first(t, y)? } else { t };
            Ok(exact
                .iter()
                .chain(starts_on_zero.then_some(&origin))
                .map(|root| (now - root) / span)
                .product())
        };

        let (found, response) = (RefCell::new(Vec::new()), random.u8(..3));
        let note = |t| {
            found.borrow_mut().push(t);
            Ok(())
        };
        let mut solver = method.solver_at(ctx, origin, &[origin], |_, _, dy| Ok(dy.fill(1.0)?))?;
        solver.set_direction(if sign > 0.0 { Direction::Forward } else { Direction::Backward });
        match response {
            0 => solver.report_at(Crossing::Either, function, |t, _| note(t)),
            1 => solver.change_at(Crossing::Either, function, |t, _| note(t)),
            _ => solver.stop_at(Crossing::Either, function),
        };
        loop {
            let ahead = outputs.partition_point(|t| (t - solver.time()) * sign < 0.0);
            match solver.solve_at(&outputs[ahead..], |_, _| Ok(())) {
                Err(SolveError::Stopped { time, .. }) => found.borrow_mut().push(time),
                outcome => break outcome.unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            }
        }
        let found = found.take();
        let is_near = |(found, exact): (&f64, &f64)| (found - exact).abs() < 1e-8 * span;
        assert!(
            found.len() == exact.len() && found.iter().zip(&exact).all(is_near),
            "seed {seed}: {found:?}, not {exact:?}"
        );
    }
    Ok(())
}
