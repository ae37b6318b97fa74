//! What only IMEX, DAEs and steady states do.

use std::cell::Cell;
use std::f64::consts::PI;

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, NVector};
use warpvec_ode::{Reason, SolveError, Solver};

use crate::diffusion::Cube;
use crate::kinetics::{ROBERTSON, robertson, tolerances_off};
use crate::problems::{Method, Vector, distance, on_host};

/// A Brusselator on a line, with sources that make `u = 1 + sin πx cos t / 2` and
/// `v = 3 + sin πx sin t` its exact solution on the grid. Only diffusion is implicit.
pub fn imex_solves_a_brusselator_on_every_grid(ctx: &Context, _: Method) -> Result<()> {
    for (points, relative) in [(21, 1e-6), (201, 1e-6), (2001, 1e-6), (201, 1e-3), (201, 1e-8)] {
        let (line, spacing) = (Cube::new(ctx, points, 1)?, 1.0 / (points - 1) as f64);
        let arch = Vec::from_iter((0..points).map(|i| (PI * i as f64 * spacing).sin()));
        let decay = (2.0 * (0.5 * PI * spacing).sin() / spacing).powi(2);
        let exact = |t: f64| {
            let [u, v] = [(1.0, 0.5 * t.cos()), (3.0, t.sin())]
                .map(|(mean, height)| arch.iter().map(move |s| mean + height * s));
            Vec::from_iter(u.chain(v))
        };
        let react = |u: f64, v: f64| [1.0 + u * u * v - 4.0 * u, 3.0 * u - u * u * v];
        let mut solver = Solver::imex(
            0.0,
            &NVector::from_slice(ctx, &exact(0.0))?,
            |t, y, dy| {
                let exact = exact(t);
                let drive = [0.5 * (decay * t.cos() - t.sin()), decay * t.sin() + t.cos()];
                on_host(|y, dy| {
                    for (u, v) in (1..points - 1).map(|i| (i, points + i)) {
                        let (found, wanted) = (react(y[u], y[v]), react(exact[u], exact[v]));
                        [dy[u], dy[v]] = [0, 1].map(|k| found[k] - wanted[k] + drive[k] * arch[u]);
                    }
                })(t, y, dy)
            },
            |_t, y, dy| {
                line.diffuse(&y.slice(..points)?, &mut dy.slice_mut(..points)?)?;
                line.diffuse(&y.slice(points..)?, &mut dy.slice_mut(points..)?)
            },
        )?;
        let mut worst = 0f64;
        solver.set_tolerances(relative, 1e-3 * relative)?.solve_at(
            &[0.3, 0.7, 1.1, 1.5, 2.0],
            |t, y| {
                worst = worst.max(distance(y, &exact(t))? / relative);
                Ok(())
            },
        )?;
        println!("{points} at {relative:e}: {worst:.1} tolerances, {:?}", solver.statistics());
        assert!(worst < 10.0 && solver.statistics().steps < 1000);
    }
    Ok(())
}

/// From zero, the first steps grow twentyfold. Under a stiff term, they pass over a kink or a front.
pub fn imex_outputs_are_as_good_as_its_steps(ctx: &Context, _: Method) -> Result<()> {
    let zero = NVector::zeros(ctx, 1)?;
    for t in [1e-7, 1e-5, 1e-3, 0.01, 0.03, 0.2] {
        let source = |_, _: &_, dy: &mut Vector| Ok(dy.fill(6.5)?);
        let mut solver = Solver::imex(0.0, &zero, source, |_, y, dy| Ok(dy.scale_from(-0.5, y)?))?;
        solver.solve_at(&[t, 1.0], |t, y| {
            let exact = -13.0 * (-0.5 * t).exp_m1();
            assert!(distance(y, &[exact])? < 3.0 * (1e-6 * exact + 1e-9), "{y:?} at {t}");
            Ok(())
        })?;
    }
    let shapes: [fn(f64) -> f64; 2] = [|t| (t - 2.6).max(0.0), |t| 1.0 + (8.0 * (t - 2.5)).tanh()];
    for (shape, tolerance) in shapes.into_iter().flat_map(|shape| [(shape, 1e-3), (shape, 1e-5)]) {
        let follow = |t, y: &Vector, dy: &mut Vector| Ok(dy.assign((shape(t) - y) * 1e9)?);
        let mut solver = Solver::imex(0.0, &zero, |_, _, _| Ok(()), follow)?;
        let times = Vec::from_iter((1..=250).map(|i| f64::from(i) / 50.0));
        solver.set_tolerances(tolerance, tolerance)?.solve_at(&times, |t, y| {
            assert!(distance(y, &[shape(t)])? < 10.0 * tolerance, "{y:?} at {t}");
            Ok(())
        })?;
    }
    Ok(())
}

pub fn robertson_as_a_dae_follows_the_tolerance(ctx: &Context, _: Method) -> Result<()> {
    // The units in which a constraint is written must not matter.
    for (copies, relative, unit) in
        [(1, 1e-4, 1.0), (1, 1e-6, 1e-12), (1, 1e-8, 1e12), (20, 1e-6, 1e-12), (20, 1e-6, 1.0)]
    {
        let vector = |cell: [f64; 3]| NVector::from_slice(ctx, &cell.repeat(copies));
        let rhs = on_host(|y, dy| {
            for (y, dy) in y.chunks(3).zip(dy.chunks_mut(3)) {
                robertson(y, dy);
                (dy[1], dy[2]) = (2.0 * dy[1], unit * (y[0] + y[1] + y[2] - 1.0));
            }
        });
        let mut solver =
            Solver::dae(0.0, &vector([1.0, 0.0, 0.5])?, &vector([1.0, 2.0, 0.0])?, rhs)?;
        solver.set_tolerances(relative, 1e-3 * relative)?;
        assert!(
            distance(solver.make_consistent()?, &ROBERTSON.1.repeat(copies))? < 1e-3 * relative
        );
        let early = solver.advance_to(40.0)?.to_vec()?;
        let early =
            tolerances_off(&early, &[0.7158270687, 0.9185534764e-5, 0.2841637457], relative);
        let late = tolerances_off(
            &solver.advance_to(1e9)?.to_vec()?,
            &[2.0832e-6, 8.333e-12, 1.0 - 2.0832e-6],
            relative.max(1e-6),
        );
        println!(
            "x{copies} at {relative:e}: {early:.1} and {late:.1} tolerances, {:?}",
            solver.statistics()
        );
        assert!(early < 30.0 && late < 30.0 && solver.statistics().steps < 2000);
    }
    Ok(())
}

/// `u' = φ`, where `Δφ = u`: each mode of `u` decays at one over its eigenvalue.
pub fn an_elliptic_constraint_holds_on_every_grid(ctx: &Context, _: Method) -> Result<()> {
    for points in [11, 101, 1001] {
        let (line, spacing) = (Cube::new(ctx, points, 1)?, 1.0 / (points - 1) as f64);
        let exact = |t: f64, potential: f64| {
            let mut state = vec![0.0; 2 * points];
            for (mode, i) in
                [1.0, 2.0, 5.0].into_iter().flat_map(|mode| (1..points - 1).map(move |i| (mode, i)))
            {
                let eigenvalue = (2.0 * (0.5 * PI * mode * spacing).sin() / spacing).powi(2);
                let u = (PI * mode * i as f64 * spacing).sin() * (-t / eigenvalue).exp();
                state[i] += u;
                state[points + i] -= potential * u / eigenvalue;
            }
            state
        };
        let mass = NVector::from_slice(ctx, &[vec![1.0; points], vec![0.0; points]].concat())?;
        let mut solver =
            Solver::dae(0.0, &NVector::from_slice(ctx, &exact(0.0, 0.0))?, &mass, |_t, y, dy| {
                let ((u, potential), (mut du, mut constraint)) =
                    (y.split_at(points)?, dy.split_at_mut(points)?);
                du.copy_from(&potential)?;
                constraint.slice_mut(1..points - 1)?.scale_from(-1.0, &u.slice(1..points - 1)?)?;
                line.diffuse(&potential, &mut constraint)
            })?;
        solver.solve_at(&[0.0, 3.0, 10.0], |t, y| {
            assert!(distance(y, &exact(t, 1.0))? < 2e-5, "{points} points at {t}");
            Ok(())
        })?;
        println!("{points}: {:?}, {:?}", solver.structure(), solver.statistics());
        assert!(solver.statistics().steps < 200);
    }
    Ok(())
}

pub fn an_impossible_constraint_is_an_error(ctx: &Context, _: Method) -> Result<()> {
    let (y0, mass) =
        (NVector::from_slice(ctx, &[1.0, 1.0])?, NVector::from_slice(ctx, &[1.0, 0.0])?);
    // One has no root, and the other, of index 2, does not involve its component.
    for constraint in [|y: &[f64]| y[1] * y[1] + 1.0, |y: &[f64]| y[0] - 2.0] {
        let mut solver = Solver::dae(
            0.0,
            &y0,
            &mass,
            on_host(|y, dy| dy.copy_from_slice(&[y[1], constraint(y)])),
        )?;
        let error = solver.advance_to(1.0).expect_err("there is no solution");
        assert!(matches!(error, SolveError::GaveUp { reason: Reason::Convergence, .. }), "{error}");
        assert_eq!((solver.time(), solver.state().to_vec()?), (0.0, vec![1.0, 1.0]));
    }
    Ok(())
}

/// `Δu + λ exp(u) = 0`, from `height` times a parabola.
fn bratu(
    ctx: &Context,
    (points, axes): (usize, u32),
    lambda: f64,
    height: f64,
) -> Result<Vec<f64>> {
    let cube = Cube::new(ctx, points, axes)?;
    let arch = cube.heat(0.0);
    let guess = NVector::from_slice(ctx, &Vec::from_iter(arch.iter().map(|u| u * height)))?;
    let mut solver = Solver::stiff(0.0, &guess, |t, u, du| {
        on_host(|u, du| {
            (0..u.len()).filter(|&i| arch[i] > 0.0).for_each(|i| du[i] = lambda * u[i].exp())
        })(t, u, du)?;
        cube.diffuse(u, du)
    })?;
    let found = solver.set_tolerances(1e-9, 1e-12)?.find_steady_state().map(|u| u.to_vec());
    println!("{points}^{axes}: {:?}, {:?}", solver.structure(), solver.statistics());
    assert!(found.is_ok() || solver.state().to_vec()? == guess.to_vec()?);
    Ok(found??)
}

pub fn bratus_problem_converges_with_the_grid(ctx: &Context, _: Method) -> Result<()> {
    // On a line, the middle is 2 ln cosh(θ / 4), where θ² = 2 λ cosh²(θ / 4). The second is unstable.
    for (theta, height) in [(3.0f64, 0.0), (8.0, 3.0)] {
        let peak = (theta / 4.0).cosh();
        let mut previous = 0.3;
        for points in [21, 201, 2001] {
            let u = bratu(ctx, (points, 1), 0.5 * (theta / peak).powi(2), height)?;
            let error = (u[points / 2] - 2.0 * peak.ln()).abs();
            assert!(error < previous / 20.0, "{error:e} after {previous:e}");
            previous = error;
        }
    }
    // On a square with λ = 6 the middle is 0.79711, to which the grids' errors fall fourfold.
    let [coarse, fine] =
        [bratu(ctx, (21, 2), 6.0, 0.0)?, bratu(ctx, (41, 2), 6.0, 0.0)?].map(|u| u[u.len() / 2]);
    assert!(((4.0 * fine - coarse) / 3.0 - 0.79711).abs() < 2e-5, "{coarse} and {fine}");
    // Beyond λ = 3.52 there is no solution on a line.
    assert!(bratu(ctx, (101, 1), 3.6, 0.0).is_err());
    Ok(())
}

/// `y' = -λ (y - sin t) + cos t`, whose stiff term makes many methods lose their order.
pub fn imex_keeps_its_accuracy_on_prothero_and_robinsons_problem(
    ctx: &Context,
    _: Method,
) -> Result<()> {
    for stiffness in [1e2, 1e6] {
        let pull = |t: f64, y: &Vector, dy: &mut Vector| Ok(dy.assign((t.sin() - y) * stiffness)?);
        let mut solver =
            Solver::imex(0.0, &NVector::zeros(ctx, 1)?, |t, _, dy| Ok(dy.fill(t.cos())?), pull)?;
        solver.solve_at(&Vec::from_iter((1..=1000).map(|k| f64::from(k) / 100.0)), |t, y| {
            assert!(distance(y, &[t.sin()])? < 1e-6, "{y:?} at {t}");
            Ok(())
        })?;
        assert!(solver.statistics().newton_iterations < 330, "{solver:?}");
    }
    Ok(())
}

/// Diffusion on a plane, and a reaction that is mild.
pub fn imex_calls_its_explicit_term_less_than_stiff_would(ctx: &Context, _: Method) -> Result<()> {
    let grid = Grid::new(&[48, 48], Boundary::Periodic)?;
    let mut start = NVector::zeros(ctx, grid.len())?;
    start.assign(
        (grid.coordinate::<f64>(0) * 0.3).sin() * (grid.coordinate::<f64>(1) * 0.2).cos() * 0.2
            + 0.3,
    )?;
    let reactions = Cell::new(0);
    let spread = |_, u: &Vector, du: &mut Vector| Ok(du.assign(grid.laplacian(u) * 50.0)?);
    let react = |_, u: &Vector, du: &mut Vector| {
        reactions.set(reactions.get() + 1);
        Ok(du.add_expr(u * (1.0 - u))?)
    };
    let mut split = Solver::imex(0.0, &start, react, spread)?;
    split.advance_to(4.0)?;
    let split_reactions = reactions.take();
    let mut whole =
        Solver::stiff(0.0, &start, |t, u, du| spread(t, u, du).and_then(|()| react(t, u, du)))?;
    assert!((whole.advance_to(4.0)? - split.state()).max_norm()? < 1e-5);
    let (spreads, calls) = (split.statistics().rhs_evaluations - split_reactions, reactions.get());
    assert!(
        2 * split_reactions < calls && 10 * spreads < 11 * calls,
        "{split_reactions} and {spreads}, not {calls}"
    );
    Ok(())
}
