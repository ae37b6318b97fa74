//! Events are found once each, at the right time.

use std::cell::RefCell;
use std::f64::consts::PI;

use anyhow::Result;
use warpvec::Context;
use warpvec_ode::{Crossing, Direction, Interrupt, SolveError};

use crate::problems::{Method, Vector, assert_same_steps, distance, on_host};
use crate::time::circle;

pub fn first(_t: f64, y: &Vector) -> Result<f64, Interrupt> {
    Ok(y.slice(..1)?.sum()?)
}

pub fn a_ball_bounces_at_the_exact_times(ctx: &Context, method: Method) -> Result<()> {
    const KEPT: f64 = 0.7;
    for (crossing, tolerance) in [(Crossing::Falling, 1e-6), (Crossing::Either, 1e-9)] {
        let bounces = RefCell::new(Vec::new());
        // It lands at t = 1 with a speed of 2, and flies for as long as its speed says.
        let mut solver =
            method.solver(ctx, &[1.0, 0.0], on_host(|y, dy| dy.copy_from_slice(&[y[1], -2.0])))?;
        solver.set_tolerances(tolerance, 1e-3 * tolerance)?.change_at(crossing, first, |t, y| {
            bounces.borrow_mut().push(t);
            Ok(y.slice_mut(1..)?.scale(-KEPT)?)
        });
        let exact = |count: i32| 1.0 + 2.0 * KEPT * (1.0 - KEPT.powi(count)) / (1.0 - KEPT);
        let end = 0.5 * (exact(11) + exact(12));
        solver.solve_at(
            &Vec::from_iter((1..=200).map(|i| end * f64::from(i) / 200.0)),
            |t, y| {
                assert!(first(t, y)? > -tolerance, "under the floor at {t}");
                Ok(())
            },
        )?;
        assert_eq!(bounces.borrow().len(), 12);
        for (count, time) in (0..).zip(bounces.take()) {
            assert!((time - exact(count)).abs() < 100.0 * tolerance, "bounce {count} at {time}");
        }
    }
    Ok(())
}

pub fn reports_cost_no_steps(ctx: &Context, method: Method) -> Result<()> {
    let seen = RefCell::new(Vec::new());
    let [mut plain, mut watched] =
        [(); 2].map(|()| method.solver(ctx, &[1.0, 0.0], circle).expect("a legal start"));
    for crossing in [Crossing::Rising, Crossing::Falling, Crossing::Either] {
        let seen = &seen;
        watched.report_at(crossing, first, move |t, y| {
            assert!(first(t, y)?.abs() < 1e-7);
            seen.borrow_mut().push((crossing, (t / (0.5 * PI) * 1e3).round() / 1e3));
            Ok(())
        });
    }
    watched.advance_to(9.0)?;
    plain.advance_to(9.0)?;
    assert_same_steps(&watched, &plain)?;
    let turns = [(Crossing::Falling, 1.0), (Crossing::Rising, 3.0), (Crossing::Falling, 5.0)];
    // Events at one time may come in either order.
    let mut seen = seen.take();
    assert!(seen.is_sorted_by_key(|&(_, t)| t));
    seen.sort_by_key(|&(crossing, t)| (t as u32, crossing == Crossing::Either));
    assert_eq!(seen, turns.map(|(crossing, t)| [(crossing, t), (Crossing::Either, t)]).concat());
    Ok(())
}

pub fn a_stop_can_be_resumed_in_either_direction(ctx: &Context, method: Method) -> Result<()> {
    for (direction, sign) in [(Direction::Forward, 1.0), (Direction::Backward, -1.0)] {
        let mut solver = method.solver(ctx, &[1.0, 0.0], circle)?;
        let clock =
            solver.set_direction(direction).stop_at(Crossing::Rising, |t, _| Ok(t.abs() - 1.6));
        let zero = solver.stop_at(Crossing::Either, first);
        for (expected, when) in [(zero, 0.5 * PI), (clock, 1.6), (zero, 1.5 * PI)] {
            let Err(SolveError::Stopped { event, time }) = solver.advance_to(sign * 6.0) else {
                panic!("no stop at {when}")
            };
            assert!(
                event == expected && time == solver.time() && (time - sign * when).abs() < 1e-4
            );
            assert!(distance(solver.state(), &[time.cos(), time.sin()])? < 1e-4);
        }
        solver.advance_to(sign * 6.0)?;

        solver.stop_at(Crossing::Either, |_, _| Ok(f64::NAN));
        assert!(matches!(solver.advance_to(sign * 7.0), Err(SolveError::BadInput { .. })));
        assert_eq!(solver.time(), sign * 6.0);
    }
    Ok(())
}
