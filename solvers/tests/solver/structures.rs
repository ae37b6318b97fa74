//! What a user can say about the Jacobian, and what the solver finds by itself.

use std::cell::Cell;

use anyhow::Result;
use warpvec::{Context, NVector};
use warpvec_ode::{SolveError, Solver, Structure};

use crate::diffusion::Cube;
use crate::problems::{Method, distance, on_host};

/// Every component follows `cos t` times a height of its own. Within a cell, departures from that
/// are damped at rates up to 1e6, and turned so fast that elimination must exchange rows.
fn assert_blocks_serve(
    ctx: &Context,
    method: Method,
    blocks: Structure,
    is_declared: bool,
) -> Result<()> {
    // Too many for a dense matrix, even with two species.
    const CELLS: usize = 53;
    let (species, is_by_species) = match blocks {
        Structure::BlocksByCell { species } => (species, false),
        Structure::BlocksBySpecies { species } => (species, true),
        other => panic!("{other:?} is not of blocks"),
    };
    let index = |cell, k| if is_by_species { k * CELLS + cell } else { cell * species + k };
    let heights = Vec::from_iter((0..CELLS * species).map(|i| 1.0 + (i % 7) as f64));
    let mut random = fastrand::Rng::with_seed(species as u64);
    let damping = Vec::from_iter(heights.iter().map(|_| 1e6f64.powf(random.f64())));
    let turning = Vec::from_iter(heights.iter().map(|_| 1e7 * (0.5 + random.f64())));
    let mut solver = method.solver(ctx, &heights, |t, y, dy| {
        on_host(|y, dy| {
            let departure = |i: usize| y[i] - heights[i] * t.cos();
            for (cell, k) in (0..CELLS).flat_map(|cell| (0..species).map(move |k| (cell, k))) {
                let (i, next) = (index(cell, k), index(cell, (k + 1) % species));
                dy[i] +=
                    turning[i] * departure(next) - damping[i] * departure(i) - heights[i] * t.sin();
                dy[next] -= turning[i] * departure(i);
            }
        })(t, y, dy)
    })?;
    if is_declared {
        solver.set_structure(blocks)?;
    }
    let exact = Vec::from_iter(heights.iter().map(|height| height * 1f64.cos()));
    let (error, statistics) = (distance(solver.advance_to(1.0)?, &exact)?, solver.statistics());
    println!("{blocks:?}: {error:e}, {:?}, {statistics:?}", solver.structure());
    assert!(error < 1e-4 && solver.structure() == Some(blocks));
    assert!(
        statistics.krylov_iterations < 8 * statistics.newton_iterations
            && statistics.linear_failures == 0
    );
    Ok(())
}

pub fn blocks_are_declared_or_found_in_either_layout(ctx: &Context, method: Method) -> Result<()> {
    for (species, is_declared) in
        [(1, true), (2, false), (3, true), (4, false), (9, false), (32, false), (64, true)]
    {
        assert_blocks_serve(ctx, method, Structure::BlocksByCell { species }, is_declared)?;
        assert_blocks_serve(ctx, method, Structure::BlocksBySpecies { species }, is_declared)?;
    }
    Ok(())
}

pub fn declared_bands_make_solves_direct(ctx: &Context, method: Method) -> Result<()> {
    let cube = Cube::new(ctx, 61, 1)?;
    let twice = |t| cube.heat(t).repeat(2);
    for structure in [
        Structure::Dense,
        Structure::Banded { lower: 1, upper: 3 },
        Structure::BandedBySpecies { species: 2, reach: 1 },
    ] {
        let mut solver = method.solver(ctx, &twice(0.0), |_t, y, dy| {
            cube.diffuse(&y.slice(..61)?, &mut dy.slice_mut(..61)?)?;
            cube.diffuse(&y.slice(61..)?, &mut dy.slice_mut(61..)?)
        })?;
        assert!(distance(solver.set_structure(structure)?.advance_to(0.1)?, &twice(0.1))? < 1e-5);
        let statistics = solver.statistics();
        assert!(statistics.krylov_iterations < 3 * statistics.newton_iterations, "{statistics:?}");
        assert!(solver.structure() == Some(structure) && statistics.jacobian_evaluations > 0);
        for species in [0, 3, 122] {
            let refused = solver.set_structure(Structure::BlocksByCell { species });
            assert!(matches!(refused, Err(SolveError::BadInput { .. })));
        }
    }
    Ok(())
}

pub fn a_product_and_a_setup_are_used(ctx: &Context, method: Method) -> Result<()> {
    let rates = Vec::from_iter((0..200).map(|i| 10f64.powf(f64::from(i) / 30.0)));
    let (rates, setups) = (NVector::from_slice(ctx, &rates)?, Cell::new(0));
    let mut solver = method
        .solver(ctx, &[1.0; 200], |t, y, dy| Ok(dy.assign((t.cos() - y) * &rates - t.sin())?))?;
    solver.set_jacobian_product(|_t, _y, v, jv| Ok(jv.assign(-v * &rates)?))?;
    solver.set_preconditioner_with_setup(
        |system| {
            setups.set(setups.get() + 1);
            Ok((1.0 / (&rates * system.gamma + 1.0)).eval()?)
        },
        |inverse, _system, r, z| Ok(z.prod_from(inverse, r)?),
    )?;
    assert!(distance(solver.advance_to(3.0)?, &[3f64.cos(); 200])? < 2e-5);
    let statistics = solver.statistics();
    assert!(statistics.rhs_evaluations <= 2 * statistics.newton_iterations + 10, "{statistics:?}");
    assert!((2..statistics.steps / 2).contains(&setups.get()), "{statistics:?}");
    assert_eq!((statistics.preconditioner_setups, solver.structure()), (setups.get(), None));
    Ok(())
}

/// Every component feels all the others, so there is no structure to find.
pub fn a_basis_of_one_vector_is_slow_and_right(ctx: &Context, _: Method) -> Result<()> {
    let n = 1500;
    let rates = NVector::from_slice(ctx, &Vec::from_iter((0..n).map(|i| 1.0 + f64::from(i))))?;
    let y0 = NVector::from_slice(ctx, &vec![1.0; n as usize])?;
    let mut solver = Solver::stiff(0.0, &y0, |t, y, dy| {
        let pull = 100.0 * (t.cos() - y.sum()? / f64::from(n));
        Ok(dy.assign((t.cos() - y) * &rates + (pull - t.sin()))?)
    })?;
    let y = solver.set_krylov_dimension(1)?.advance_to(1.0)?;
    assert!(distance(y, &vec![1f64.cos(); n as usize])? < 2e-5);
    Ok(())
}
