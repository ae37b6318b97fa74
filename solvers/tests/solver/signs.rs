//! What the equations keep from turning negative stays so, beside components that do turn.

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, NVector};
use warpvec_ode::Interrupt;

use crate::kinetics::robertson;
use crate::problems::{Method, decay, distance, on_host};

pub fn robertson_is_right_beside_a_signed_component(ctx: &Context, method: Method) -> Result<()> {
    for (start, share) in [(0.0, -1.0), (-1.0, 0.0)] {
        let rates = on_host(move |y, dy| {
            robertson(y, &mut dy[..3]);
            dy[3] = share * dy[2];
        });
        let mut solver = method.solver(ctx, &[1.0, 0.0, 0.0, start], rates)?;
        for (t, first) in [(1e13, 2.08e-10), (1e15, 2.08e-12)] {
            let y = solver.advance_to(t)?;
            assert!(distance(y, &[first, 0.0, 1.0, -1.0])? < 1e-6, "{y:?} at {t:e}");
            assert!((y.to_vec()?[0] - first).abs() < 1e-9, "{y:?} at {t:e}");
        }
    }
    Ok(())
}

pub fn a_saturated_rate_is_not_leapt_over(ctx: &Context, method: Method) -> Result<()> {
    for half_saturation in [1e-3, 1e-6, 1e-9, 1e-12] {
        // Beside it are a constant and an oscillator.
        let rates = on_host(move |y, dy| {
            dy.copy_from_slice(&[-y[0] / (half_saturation + y[0]), 0.0, -y[3], y[2]])
        });
        let mut solver = method.solver(ctx, &[1.0, -65.0, 1.0, 0.0], rates)?;
        let y = solver.advance_to(5.0)?;
        assert!(y.to_vec()?[0].abs() < 1e-8, "{y:?} for {half_saturation:e}");
        assert!(distance(y, &[0.0, -65.0, 5f64.cos(), 5f64.sin()])? < 1e-4);

        let rates = on_host(move |s, ds| ds[0] = -s[0] / (half_saturation + s[0]));
        assert!(
            method.solver(ctx, &[1.0], rates)?.advance_to(5.0)?.max_norm()? < 1e-8,
            "{half_saturation:e}"
        );
    }
    Ok(())
}

pub fn a_guard_against_negative_states_costs_few_steps(
    ctx: &Context,
    method: Method,
) -> Result<()> {
    for (len, is_nan) in [(1, false), (1, true), (2000, false)] {
        let mut solver = method.solver(ctx, &vec![1.0; len], |t, y, dy| match y.min()? {
            ..0.0 if is_nan => Ok(dy.fill(f64::NAN)?),
            ..0.0 => Err(Interrupt::Retry),
            _ => decay(t, y, dy),
        })?;
        assert!(solver.advance_to(100.0)?.max_norm()? < 1e-9);
        assert!(solver.statistics().steps < 250, "{solver:?}");
    }
    Ok(())
}

pub fn a_slow_drift_below_zero_is_kept(ctx: &Context, method: Method) -> Result<()> {
    let mut solver = method.solver(ctx, &[0.0], |_, _, dy| Ok(dy.fill(-1e-9)?))?;
    assert!(distance(solver.set_max_step_size(0.05)?.advance_to(20.0)?, &[-2e-8])? < 1e-9);
    Ok(())
}

/// Heat leaves a line, and its cells turn negative many at a time.
pub fn a_front_between_signs_costs_no_steps(ctx: &Context, method: Method) -> Result<()> {
    let solve = |level: f64| -> Result<(NVector, u64)> {
        let grid =
            Grid::new(&[3000], Boundary::Fixed(level - 1.0))?.with_spacing(&[1.0 / 3001.0])?;
        let mut solver = method
            .solver(ctx, &[level + 1.0; 3000], |_t, u, du| Ok(du.assign(grid.laplacian(u))?))?;
        let u = (solver.set_tolerances(1e-9, 1e-6)?.advance_to(0.2)? - level).eval()?;
        Ok((u, solver.statistics().steps))
    };
    let ((signed, steps), (positive, usual)) = (solve(0.0)?, solve(2.0)?);
    assert!(
        (&signed - &positive).max_norm()? < 1e-5 && steps < usual + usual / 10,
        "{steps} and {usual}"
    );
    Ok(())
}
