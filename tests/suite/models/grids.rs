//! Shifts, coordinates and the Laplacian.

use std::f64::consts::PI;

use fastrand::Rng;
use warpvec::{Boundary, Error, Grid, NVector, Real};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::values;
use crate::support::grids::{any_grid, coordinate, laplacian, shift};

pub fn register<T: Real>(suite: &mut Suite) {
    cases!(suite.group("grids").of::<T>().with(&[setups::DEFAULT, setups::QUEUED]) =>
        small_grids_shift_by_any_distance::<T>, mistakes_are_typed::<T>);
    cases!(suite.group("grids").of::<T>().with(setups::EXECUTIONS) =>
        shifts_of_shifts::<T>, a_vector_can_be_shifted_in_place::<T>);
    if size_of::<T>() == 8 {
        cases!(suite.group("grids") => the_laplacian_is_of_second_order);
    }
}

fn small_grids_shift_by_any_distance<T: Real>(rig: &Rig) -> Outcome {
    let mut rng = Rng::with_seed(1);
    let shapes = (1..=5).flat_map(|a| [vec![a], vec![a, 3], vec![2, a], vec![1, a], vec![3, a, 2]]);
    for shape in shapes.flat_map(|shape| std::iter::repeat_n(shape, 3)) {
        let grid = any_grid(&mut rng, &shape);
        let model = values::<T>(1, grid.len());
        let (u, mut z) = (rig.vector(&model)?, rig.zeros(grid.len())?);
        for axis in 0..shape.len() {
            for by in -11..=11 {
                z.assign(grid.shift(&u, axis, by))?;
                assert_holds(&z, &shift(&grid, &model, axis, by), (grid, axis, by));
            }
            z.assign(grid.coordinate(axis))?;
            let expected =
                (0..grid.len()).map(|index| T::narrow(coordinate(&grid, axis, index) as f64));
            assert_holds(&z, &Vec::from_iter(expected), (grid, axis));
        }
        assert_holds(&grid.laplacian(&u).eval()?, &laplacian(&grid, &model), grid);
    }
    let (ring, u) = (Grid::new(&[3], Boundary::Periodic)?, rig.vector(&values::<T>(1, 3))?);
    assert_eq!(ring.shift(&u, 0, isize::MIN).eval()?, ring.shift(&u, 0, isize::MIN % 3).eval()?);
    Ok(())
}

/// Chains that turn corners, on grids that end inside a patch, a tile and a thread's share.
fn shifts_of_shifts<T: Real>(rig: &Rig) -> Outcome {
    let mut rng = Rng::with_seed(size_of::<T>() as u64);
    let shapes: [&[usize]; 9] = [
        &[1],
        &[2, 2],
        &[70_001],
        &[301, 257],
        &[3, 9000],
        &[9000, 3],
        &[41, 37, 43],
        &[2, 150, 140],
        &[512, 512],
    ];
    for shape in shapes {
        let grid = any_grid(&mut rng, shape).with_spacing(&[0.5, 2.0, 1.0][..shape.len()])?;
        let mut model = values::<T>(1, grid.len());
        let u = rig.vector(&model)?;
        let mut chain = u.expr();
        for _ in 0..4 {
            let (axis, by) = (
                rng.usize(..shape.len()),
                rng.choice([-1, 1, -1, 1, 2, -3, 40]).expect("a choice"),
            );
            chain = grid.shift(chain.clone(), axis, by) - chain;
            model = shift(&grid, &model, axis, by)
                .into_iter()
                .zip(model)
                .map(|(far, near)| far - near)
                .collect();
        }
        assert_holds(&grid.laplacian(chain.clone()).eval()?, &laplacian(&grid, &model), grid);
        assert_eq!(chain.norm()?, rig.vector(&model)?.norm()?, "{grid:?}");
    }
    Ok(())
}

fn a_vector_can_be_shifted_in_place<T: Real>(rig: &Rig) -> Outcome {
    let grid = Grid::new(&[300, 301], Boundary::NoFlux)?.with_boundary(0, Boundary::Periodic)?;
    let (mut model, rate) = (values::<T>(1, grid.len()), T::narrow(0.125));
    let mut u = rig.vector(&model)?;
    for steps in [1, 5] {
        for _ in 0..steps {
            u.update(|u| u + grid.laplacian(u) * rate)?;
            model = laplacian(&grid, &model)
                .into_iter()
                .zip(model)
                .map(|(change, u)| u + change * rate)
                .collect();
        }
        assert_holds(&u, &model, steps);
    }
    Ok(())
}

/// Against `Δ cos(πx) sin(2πy) sin(πz) = -6π²` times itself, with a wall, a period and fixed ends.
fn the_laplacian_is_of_second_order(rig: &Rig) -> Outcome {
    let error = |n: usize| -> Outcome<f64> {
        let step = 1.0 / n as f64;
        let grid = Grid::new(&[n, n, n - 1], Boundary::NoFlux)?.with_spacing(&[step; 3])?;
        let grid =
            grid.with_boundary(1, Boundary::Periodic)?.with_boundary(2, Boundary::Fixed(0.0))?;
        let angle = |axis, offset: f64| (grid.coordinate::<f64>(axis) + offset) * (PI * step);
        let mut u = rig.zeros(grid.len())?;
        u.assign(angle(0, 0.5).cos() * (angle(1, 0.0) * 2.0).sin() * angle(2, 1.0).sin())?;
        Ok((grid.laplacian(&u) + &u * (6.0 * PI * PI)).max_norm()?)
    };
    let errors = [error(16)?, error(32)?, error(64)?];
    assert!(
        errors[2] < 0.04 && errors.windows(2).all(|pair| (pair[0] / pair[1] - 4.0).abs() < 0.1),
        "{errors:?}"
    );
    Ok(())
}

fn mistakes_are_typed<T: Real>(rig: &Rig) -> Outcome {
    for shape in [&[][..], &[2, 0], &[1; 4], &[1 << 16, 1 << 15], &[usize::MAX, 2]] {
        assert!(
            matches!(Grid::new(shape, Boundary::NoFlux), Err(Error::BadShape { .. })),
            "{shape:?}"
        );
    }
    let grid = Grid::new(&[2, 3], Boundary::Periodic)?;
    let no_axis = Error::BadAxis { axis: 2, axes: 2 };
    assert_eq!(grid.with_boundary(2, Boundary::NoFlux), Err(no_axis.clone()));
    assert!(matches!(
        grid.with_ends(0, Boundary::Periodic, Boundary::NoFlux),
        Err(Error::BadSetting { .. })
    ));
    assert!(matches!(grid.with_spacing(&[1.0]), Err(Error::CountMismatch { .. })));
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-200] {
        assert!(matches!(grid.with_spacing(&[1.0, bad]), Err(Error::BadSetting { .. })), "{bad}");
    }

    let model = values::<T>(1, 6);
    let (u, short, mut z): (_, NVector<T>, _) =
        (rig.vector(&model)?, rig.zeros(5)?, rig.vector(&model)?);
    assert_eq!(z.assign(&u + grid.shift(&u, 2, 1)), Err(no_axis.clone()));
    assert_eq!(z.assign(grid.coordinate(2)), Err(no_axis));
    let tiny = grid.with_spacing(&[1.0, 1e-20])?.laplacian(&u).max_norm();
    assert_eq!(matches!(tiny, Err(Error::BadSetting { .. })), size_of::<T>() == 4, "{tiny:?}");
    assert_eq!(
        z.assign(grid.laplacian(&short)),
        Err(Error::LengthMismatch { expected: 6, found: 5 })
    );
    assert_eq!(
        z.slice_mut(1..)?.assign(grid.coordinate(0)),
        Err(Error::LengthMismatch { expected: 5, found: 6 })
    );
    assert_eq!(short.species::<2>().err(), Some(Error::UnevenSpecies { len: 5, count: 2 }));
    assert_eq!(z.species_mut::<0>().err(), Some(Error::UnevenSpecies { len: 6, count: 0 }));
    assert_holds(&z, &model, "after the refusals");
    Ok(())
}
