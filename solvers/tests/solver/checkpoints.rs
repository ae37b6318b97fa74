//! A solver that is put back goes on with the same bits.

use std::cell::RefCell;

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, NVector};
use warpvec_ode::{Crossing, SolveError, Solver, Structure};

use crate::problems::{DECAY_START, Method, decay};

pub fn a_restored_solver_repeats_itself(ctx: &Context, method: Method) -> Result<()> {
    let helps: &[&str] =
        if method == Method::NonStiff { &["none"] } else { &["none", "band", "blocks", "own"] };
    for (&help, cells) in helps.iter().flat_map(|help| [(help, 12), (help, 1200)]) {
        let (grid, reports) = (Grid::new(&[cells], Boundary::NoFlux)?, RefCell::new(Vec::new()));
        let new_solver = || -> Result<Solver> {
            let start = Vec::from_iter((0..cells).map(|i| 0.4 + 0.3 * (i as f64).sin()));
            let mut solver = method.solver(ctx, &start, move |_t, u, du| {
                Ok(du.assign(grid.laplacian(u) * 5.0 + u * (1.0 - u))?)
            })?;
            match help {
                "band" => solver.set_structure(Structure::Banded { lower: 1, upper: 1 })?,
                "blocks" => solver.set_structure(Structure::BlocksByCell { species: 2 })?,
                "own" => solver.set_preconditioner_with_setup(
                    |system| Ok(((system.y * 2.0 + 9.0) * system.gamma + 1.0).eval()?),
                    |diagonal, _, r, z| Ok(z.div_from(r, diagonal)?),
                )?,
                _ => &mut solver,
            };
            solver.change_at(Crossing::Rising, |_, u| Ok(u.max()? - 0.9), |_, u| Ok(u.scale(0.5)?));
            solver.report_at(
                Crossing::Either,
                |t, _| Ok((3.0 * t).cos()),
                |t, u| {
                    reports.borrow_mut().push([t, u.sum()?]);
                    Ok(())
                },
            );
            Ok(solver)
        };
        let finish = |solver: &mut Solver| -> Result<_> {
            reports.take();
            let between = solver.interpolate(solver.time() - 1e-6)?.to_vec()?;
            Ok((between, solver.advance_to(4.0)?.to_vec()?, solver.statistics(), reports.take()))
        };
        let (mut plain, mut saving) = (new_solver()?, new_solver()?);
        plain.advance_to(1.0)?;
        saving.advance_to(1.0)?;
        let (expected, checkpoint) = (finish(&mut plain)?, saving.save());
        assert!(checkpoint.time() == 1.0 && !expected.3.is_empty());
        for _ in 0..2 {
            assert!(finish(&mut saving)? == expected, "{help} on {cells} cells");
            saving.restore(&checkpoint)?;
        }
    }
    Ok(())
}

pub fn a_checkpoint_serves_its_own_solver_alone(ctx: &Context, method: Method) -> Result<()> {
    let (mut own, mut other) =
        (method.solver(ctx, &DECAY_START, decay)?, method.solver(ctx, &DECAY_START, decay)?);
    let checkpoint = own.save();
    other.advance_to(1.0)?;
    assert!(
        matches!(other.restore(&checkpoint), Err(SolveError::BadInput { .. }))
            && other.time() == 1.0
    );
    own.restart(7.0, &NVector::zeros(ctx, 3)?)?;
    own.restore(&checkpoint)?;
    assert_eq!(own.advance_to(1.0)?.to_vec()?, other.into_state().to_vec()?);
    own.restore(&checkpoint)?;
    assert_eq!([own.into_state().to_vec()?, checkpoint.state().to_vec()?], [DECAY_START; 2]);
    Ok(())
}
