//! What right-hand sides are written with: functions, grids, species, gathers and sparse matrices.

mod expressions;
mod grids;
mod loops;
mod sparse;
mod steps;

use crate::harness::Suite;

pub fn register(suite: &mut Suite) {
    expressions::register::<f32>(suite);
    expressions::register::<f64>(suite);
    grids::register::<f32>(suite);
    grids::register::<f64>(suite);
    sparse::register::<f32>(suite);
    sparse::register::<f64>(suite);
    steps::register(suite);
    loops::register(suite);
}
