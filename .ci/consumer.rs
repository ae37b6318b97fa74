//! The program that `.ci/packages` builds outside the checkout.

use warpvec::{Boundary, Context, Grid, NVector, NVectorRef};
use warpvec_ode::{SolveError, Solver};

fn main() -> Result<(), SolveError> {
    let grid = Grid::new(&[64, 64], Boundary::NoFlux)?;
    let mut u0 = NVector::<f64>::zeros(&Context::new()?, grid.len())?;
    u0.assign(grid.coordinate(1).less(8.0))?;
    let rates = |_, u: &_, du: &mut NVectorRef<f64>| Ok(du.assign(grid.laplacian(u))?);
    for mut solver in [Solver::non_stiff(0.0, &u0, rates)?, Solver::stiff(0.0, &u0, rates)?] {
        let u = solver.advance_to(10.0)?;
        assert!((u.sum()? - 512.0).abs() < 1e-3 && u.max()? < 0.95);
    }
    println!("the heat has spread, and none is lost");
    Ok(())
}
