//! Chemical kinetics and oscillators, against the reference values of the literature on stiff solvers.

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::{Interrupt, Sign, Solver, Structure};

use crate::problems::{Method, Outcome, Vector, on_host};

pub fn robertson(y: &[f64], dy: &mut [f64]) {
    let (slow, fast) = (0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] * y[1]);
    dy.copy_from_slice(&[-slow, slow - fast, fast]);
}

fn oregonator(y: &[f64], dy: &mut [f64]) {
    dy[0] = 77.27 * (y[1] + y[0] * (1.0 - 8.375e-6 * y[0] - y[1]));
    dy[1] = (y[2] - (1.0 + y[0]) * y[1]) / 77.27;
    dy[2] = 0.161 * (y[0] - y[2]);
}

fn van_der_pol(y: &[f64], dy: &mut [f64]) {
    dy.copy_from_slice(&[y[1], ((1.0 - y[0] * y[0]) * y[1] - y[0]) * 1e6]);
}

/// The rates, the start, the end time and the state there.
type Reference = (fn(&[f64], &mut [f64]), &'static [f64], f64, &'static [f64]);

pub const ROBERTSON: Reference = (
    robertson,
    &[1.0, 0.0, 0.0],
    1e11,
    &[2.083340149701255e-8, 8.333360770334713e-14, 0.999999979166505],
);
const OREGONATOR: Reference = (
    oregonator,
    &[1.0, 2.0, 3.0],
    360.0,
    &[1.000814870318523, 1228.178521549917, 132.0554942846706],
);
const VAN_DER_POL: Reference =
    (van_der_pol, &[2.0, 0.0], 2.0, &[1.706167732170483, -0.8928097010247975]);

/// The largest error, in tolerances whose absolute part is a thousandth of the relative one.
pub fn tolerances_off(found: &[f64], expected: &[f64], relative: f64) -> f64 {
    let off = |(found, expected): (&f64, &f64)| {
        (found - expected).abs() / (relative * (expected.abs() + 1e-3))
    };
    found.iter().zip(expected.iter().cycle()).map(off).max_by(f64::total_cmp).expect("a state")
}

/// One copy of a problem gets a dense matrix at once, more get blocks, and many start on GMRES alone.
pub fn classic_problems_follow_the_tolerance(ctx: &Context, method: Method) -> Result<()> {
    let problems =
        [("Robertson", ROBERTSON), ("Oregonator", OREGONATOR), ("Van der Pol", VAN_DER_POL)];
    for (name, (rates, start, end, expected)) in problems {
        for (copies, relative) in [(1, 1e-4), (1, 1e-6), (1, 1e-9), (51, 1e-6), (501, 1e-4)] {
            let rhs = on_host(|y, dy| {
                y.chunks(start.len())
                    .zip(dy.chunks_mut(start.len()))
                    .for_each(|(y, dy)| rates(y, dy));
            });
            let mut solver = method.solver(ctx, &start.repeat(copies), rhs)?;
            let found =
                solver.set_tolerances(relative, 1e-3 * relative)?.advance_to(end)?.to_vec()?;
            let (off, statistics) =
                (tolerances_off(&found, expected, relative), solver.statistics());
            println!("{name} x{copies} at {relative:e}: {off:.1} tolerances, {statistics:?}");
            // The tolerance is for one step, and the steps grow in number as it shrinks.
            assert!(off < 40.0 * relative.powf(-1.0 / 6.0) && statistics.steps < 6000);
        }
    }
    Ok(())
}

pub fn robertson_is_right_at_late_times(ctx: &Context, method: Method) -> Result<()> {
    for copies in [1, 40, 400] {
        let rhs =
            on_host(|y, dy| y.chunks(3).zip(dy.chunks_mut(3)).for_each(|(y, dy)| robertson(y, dy)));
        let mut solver = method.solver(ctx, &ROBERTSON.1.repeat(copies), rhs)?;
        for (t, expected) in [(4e9, 5.208e-7), (1e11, 2.0833e-8)] {
            let found = solver.advance_to(t)?.to_vec()?[0];
            assert!((found - expected).abs() < 5e-9, "{found:e} at {t:e}");
        }
        assert!(solver.statistics().steps < 1000, "{:?}", solver.statistics());
    }
    Ok(())
}

/// Cell `j` is slowed by `100^(-j / cells)`.
pub fn robertson_cells<'a>(ctx: &Context, cells: usize, is_by_species: bool) -> Result<Solver<'a>> {
    let speeds = Vec::from_iter((0..cells).map(|j| 100f64.powf(-(j as f64) / cells as f64)));
    if !is_by_species {
        let rhs = on_host(move |y, dy| {
            for ((y, dy), speed) in y.chunks(3).zip(dy.chunks_mut(3)).zip(&speeds) {
                robertson(y, dy);
                dy.iter_mut().for_each(|rate| *rate *= speed);
            }
        });
        return Method::Stiff.solver(ctx, &ROBERTSON.1.repeat(cells), rhs);
    }
    let speeds = NVector::from_slice(ctx, &speeds)?;
    let start = Vec::from_iter((0..3 * cells).map(|i| f64::from(i < cells)));
    Method::Stiff.solver(ctx, &start, move |_t, y, dy| {
        let (a, b, c) = (y.slice(..cells)?, y.slice(cells..2 * cells)?, y.slice(2 * cells..)?);
        let (slow, fast) = ((&a * 0.04 - b * c * 1e4) * &speeds, b * b * 3e7 * &speeds);
        dy.slice_mut(..cells)?.assign(-slow.clone())?;
        dy.slice_mut(cells..2 * cells)?.assign(slow - fast.clone())?;
        Ok(dy.slice_mut(2 * cells..)?.assign(fast)?)
    })
}

pub fn cells_at_many_speeds_are_right(ctx: &Context, _: Method) -> Result<()> {
    let most = if ctx.is_gpu() { 30_000 } else { 600 };
    for (cells, is_by_species) in [10, 100, most].into_iter().flat_map(|m| [(m, false), (m, true)])
    {
        let mut solver = robertson_cells(ctx, cells, is_by_species)?;
        let found = solver.advance_to(1e4)?.slice(..1)?.to_vec()?[0];
        let statistics = solver.statistics();
        println!("{cells} cells: {found}, {:?}, {statistics:?}", solver.structure());
        assert!((found - 0.107300).abs() < 5e-6 && statistics.steps < 500);
        let blocks =
            [Structure::BlocksByCell { species: 3 }, Structure::BlocksBySpecies { species: 3 }];
        assert!(cells < 100 || solver.structure() == Some(blocks[usize::from(is_by_species)]));
    }
    Ok(())
}

/// A square root makes NaN of any negative trial value, and a closure may refuse those too.
pub fn closures_that_need_signs_get_a_jacobian(ctx: &Context, method: Method) -> Result<()> {
    for (copies, refuses) in [(1, false), (1, true), (40, false), (400, false), (400, true)] {
        let rhs = |t: f64, y: &Vector, dy: &mut Vector| -> Outcome {
            let values = y.to_vec()?;
            assert!(values.iter().all(|value| value.is_finite()), "the closure was fed {values:?}");
            if refuses && values.iter().any(|&value| value < 0.0) {
                return Err(Interrupt::Retry);
            }
            on_host(|y, dy| {
                for (y, dy) in y.chunks(3).zip(dy.chunks_mut(3)) {
                    robertson(&[y[0], y[1].sqrt().powi(2), y[2]], dy);
                }
            })(t, y, dy)
        };
        let mut solver = method.solver(ctx, &ROBERTSON.1.repeat(copies), rhs)?;
        let found = solver.advance_to(ROBERTSON.2)?.to_vec()?;
        println!("{:?}", solver.statistics());
        assert!(
            tolerances_off(&found, ROBERTSON.3, 1e-6) < 10.0 && solver.statistics().steps < 1500
        );
    }
    Ok(())
}

/// Once the first species is below its absolute tolerance, a negative value would be accurate enough,
/// and would grow to -1e7 and beyond.
pub fn robertson_stays_bounded_below_its_tolerance(ctx: &Context, method: Method) -> Result<()> {
    for (relative, absolute) in [(1e-6, 1e-9), (1e-3, 1e-6), (1e-4, 1e-7), (1e-2, 1e-5)] {
        let mut solver = method.solver(ctx, ROBERTSON.1, on_host(robertson))?;
        let found = solver.set_tolerances(relative, absolute)?.advance_to(1e17)?.to_vec()?;
        assert!(
            found[0].abs() < 10.0 * absolute && (found[2] - 1.0).abs() < 10.0 * relative,
            "{found:?} at {relative:e}"
        );
    }
    Ok(())
}

/// A cubic term in a component a hundred times below its absolute tolerance.
pub fn a_tiny_component_may_be_far_from_quadratic(ctx: &Context, method: Method) -> Result<()> {
    let rhs = on_host(|y, dy| {
        let spent = 1e33 * y[1].powi(3);
        dy.copy_from_slice(&[0.5 * spent - y[0], y[0] - spent]);
    });
    let found = method.solver(ctx, &[1.0, 0.0], rhs)?.advance_to(4.0)?.to_vec()?;
    assert!((found[0] - f64::exp(-2.0)).abs() < 1e-5, "{found:?}");
    Ok(())
}

pub fn signs_hold_in_robertsons_outputs(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, ROBERTSON.1, on_host(robertson))?;
    solver.set_tolerances(1e-3, 1e-5)?.set_signs(|_| Sign::NonNegative)?;
    solver.solve_at(&Vec::from_iter((0..60).map(|i| 10f64.powf(f64::from(i) / 4.0))), |_, y| {
        assert!(y.min()? >= 0.0 && (y.sum()? - 1.0).abs() < 1e-3, "{y:?}");
        Ok(())
    })?;
    assert!(solver.state().to_vec()?[0] < 1e-4);
    Ok(())
}
