//! Grids, with a model of their shifts that walks cell by cell.

use fastrand::Rng;
use warpvec::{Boundary, Grid, Real};

const BOUNDARIES: [Boundary; 3] = [Boundary::Periodic, Boundary::NoFlux, Boundary::Fixed(0.75)];

/// A grid of this shape with any boundaries.
pub fn any_grid(rng: &mut Rng, shape: &[usize]) -> Grid {
    let grid = Grid::new(shape, Boundary::Periodic).expect("a legal shape");
    (0..shape.len()).fold(grid, |grid, axis| {
        let low = BOUNDARIES[rng.usize(..3)];
        let high =
            if low == Boundary::Periodic || rng.bool() { low } else { Boundary::Fixed(-1.5) };
        grid.with_ends(axis, low, high).expect("legal ends")
    })
}

/// One to three sizes whose product is `len`.
pub fn any_shape(rng: &mut Rng, len: usize) -> Vec<usize> {
    let mut shape = vec![len];
    for _ in 0..rng.usize(..3) {
        let divisors = Vec::from_iter((1..=shape[0].min(200)).filter(|&size| shape[0] % size == 0));
        let size = divisors[rng.usize(..divisors.len())];
        shape[0] /= size;
        shape.push(size);
    }
    rng.shuffle(&mut shape);
    shape
}

pub fn coordinate(grid: &Grid, axis: usize, index: usize) -> usize {
    index / stride(grid, axis) % grid.shape()[axis]
}

pub fn shift<T: Real>(grid: &Grid, u: &[T], axis: usize, by: isize) -> Vec<T> {
    let (size, stride) = (grid.shape()[axis] as isize, stride(grid, axis));
    let boundary = grid.ends(axis).expect("an axis")[usize::from(by > 0)];
    let neighbour = |index: usize| {
        let own = coordinate(grid, axis, index);
        let mut at = own as isize + by;
        while !(0..size).contains(&at) {
            at = match boundary {
                Boundary::Periodic => at - size * at.signum(),
                Boundary::NoFlux if at < 0 => -1 - at,
                Boundary::NoFlux => 2 * size - 1 - at,
                Boundary::Fixed(value) => return T::narrow(value),
            };
        }
        u[index - own * stride + at as usize * stride]
    };
    (0..u.len()).map(neighbour).collect()
}

pub fn laplacian<T: Real>(grid: &Grid, u: &[T]) -> Vec<T> {
    let mut sum = vec![-T::zero(); u.len()];
    for (axis, spacing) in grid.spacing().iter().enumerate() {
        let (before, after) = (shift(grid, u, axis, -1), shift(grid, u, axis, 1));
        for (i, sum) in sum.iter_mut().enumerate() {
            let difference = T::narrow(-2.0).mul_add(u[i], before[i] + after[i]);
            *sum = T::narrow(1.0 / (spacing * spacing)).mul_add(difference, *sum);
        }
    }
    sum
}

fn stride(grid: &Grid, axis: usize) -> usize {
    grid.shape()[axis + 1..].iter().product()
}
