//! Time loops that read nothing back.

use warpvec::{Boundary, Context, Grid, NVector, Queueing, Result};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::values;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("loops").with(setups::EXECUTIONS) => a_plain_loop_needs_no_flush);
    cases!(suite.group("loops").with(&[setups::QUEUED]) => a_nested_stencil_takes_few_temporaries);
}

const SHAPE: [usize; 2] = [400, 50];
const BYTES: usize = SHAPE[0] * SHAPE[1] * size_of::<f64>();

fn diffuse(u: &mut NVector, steps: usize) -> Result<()> {
    let grid = Grid::new(&SHAPE, Boundary::NoFlux)?;
    (0..steps).try_for_each(|_| u.update(|u| u + grid.laplacian(u) * 0.1))
}

fn start(ctx: &Context) -> Result<NVector> {
    NVector::from_slice(ctx, &values(1, SHAPE[0] * SHAPE[1]))
}

fn a_plain_loop_needs_no_flush(rig: &Rig) -> Outcome {
    let (mut u, mut expected) = (start(&rig.ctx)?, start(&rig.sibling(Queueing::Off)?)?);
    diffuse(&mut expected, 600)?;
    for _ in 0..5 {
        diffuse(&mut u, 96)?;
        rig.ctx.wait_for_compiler();
    }
    let before = rig.ctx.counters();
    diffuse(&mut u, 120)?;
    let cost = rig.ctx.counters() - before;
    // A step on its own would load and store the field. Without spare memory the CPU has no wave.
    let most_passes = if rig.setup.is_starved { 260 } else { 120 };
    assert!(cost.launches >= 10 && cost.bytes_moved as usize <= most_passes * BYTES, "{cost:?}");
    assert!(rig.ctx.memory_stats().peak_bytes <= 4 * BYTES, "{:?}", rig.ctx.memory_stats());
    assert_holds(&u, &expected.to_vec()?, "600 steps");
    Ok(())
}

fn a_nested_stencil_takes_few_temporaries(rig: &Rig) -> Outcome {
    let (u, grid) = (start(&rig.ctx)?, Grid::new(&[20, 20, 50], Boundary::Periodic)?);
    rig.ctx.set_memory_limit(3 * BYTES);
    assert!(grid.laplacian(grid.laplacian(&u)).eval()?.sum()?.abs() < 1e-6);
    Ok(())
}
