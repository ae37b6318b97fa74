//! Memory runs out at each allocation of each call in turn, and nothing is lost.

use warpvec::{Access, Boundary, Error, Grid, Indices, Location, NVector, Result};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::data::{MEDIUM, table};

pub fn register(suite: &mut Suite) {
    cases!(suite.group("exhaustion").with(setups::QUEUEINGS) =>
        on_short_vectors, on_long_vectors, with_pointers_out, with_contents_on_the_host);
}

struct World {
    vectors: [NVector; 4],
    grid: Grid,
    backwards: Indices,
}

/// Most need temporaries, or launch earlier ones that do. Each gives another result if it is made twice.
const CALLS: &[fn(&mut World) -> Result<()>] = &[
    |World { vectors: [a, b, ..], grid, .. }| b.add_expr(grid.laplacian(grid.laplacian(&*a))),
    |World { vectors: [a, _, c, _], .. }| c.copy_from(a),
    |World { vectors: [a, b, ..], grid, .. }| a.update(|a| grid.shift(a.sin() + &*b, 0, 1)),
    |World { vectors: [a, b, c, d], backwards, .. }| {
        let mut outputs = [d.slice_mut(1..)?, c.slice_mut(1..)?];
        let mixed = (a.gather(backwards) * &*b).eval()?;
        mixed.slice(1..)?.axpy_multi(&[2.0, 3.0], &mut outputs)
    },
    |World { vectors: [_, b, c, _], grid, .. }| b.add_expr(grid.laplacian(c.cos()) * 0.1),
    |World { vectors: [a, b, c, d], .. }| {
        let mut outputs = [d.slice_mut(..5)?, b.slice_mut(..5)?, c.slice_mut(..5)?];
        a.slice(..5)?.axpy_multi(&[1.0, 2.0, 3.0], &mut outputs)
    },
    |World { vectors: [a, _, c, _], grid, .. }| c.update(|c| grid.shift(c * &*a, 0, -1)),
    |World { vectors: [_, _, c, _], .. }| c.inv_test_in_place().map(drop),
    |World { vectors: [a, b, c, d], .. }| {
        d.linear_combination_in_place(&[0.5; 31], [&*a, b, c].repeat(10))
    },
    |World { vectors: [a, _, _, d], grid, .. }| {
        let size = grid.laplacian(d.tanh()).max_norm()?;
        a.add_const(size)
    },
    |World { vectors: [a, ..], .. }| a.host_read_write().map(|mut a| a[3] += 1.0),
];

fn bits(world: &World) -> Result<Vec<Vec<u64>>> {
    let of = |vector: &NVector| Ok(vector.to_vec()?.into_iter().map(f64::to_bits).collect());
    world.vectors.iter().map(of).collect()
}

/// `prepare` runs on a new world.
fn fail_each_allocation(rig: &Rig, len: usize, prepare: fn(&mut World) -> Result<()>) -> Outcome {
    let (models, backwards) = (table(1, 4, len), Vec::from_iter((0..len as u32).rev()));
    let after = |calls: usize| -> Outcome<World> {
        let mut world = World {
            vectors: rig.vectors(&models)?.try_into().expect("there are four"),
            grid: Grid::new(&[len], Boundary::Periodic)?,
            backwards: Indices::from_slice(&rig.ctx, &backwards)?,
        };
        prepare(&mut world)?;
        CALLS[..calls].iter().try_for_each(|call| call(&mut world))?;
        Ok(world)
    };
    let (expected_end, mut failures) = (bits(&after(CALLS.len())?)?, 0);
    for (number, call) in CALLS.iter().enumerate() {
        let expected = bits(&after(number)?)?;
        'room: for room in 0.. {
            for looks_at_once in [true, false] {
                let mut world = after(number)?;
                let limit = rig.ctx.memory_stats().live_bytes + room * len * size_of::<f64>();
                rig.ctx.set_memory_limit(limit);
                let outcome = call(&mut world);
                rig.ctx.set_memory_limit(usize::MAX);
                let next = match outcome {
                    Err(Error::OutOfMemory { .. }) => number,
                    other => other.map(|()| number + 1)?,
                };
                if looks_at_once && next == number {
                    assert!(bits(&world)? == expected, "call {number} with room for {room}");
                }
                CALLS[next..].iter().try_for_each(|call| call(&mut world))?;
                assert!(bits(&world)? == expected_end, "after call {number} with room for {room}");
                if next > number {
                    break 'room;
                }
                failures += 1;
            }
        }
    }
    // A GPU needs few temporaries once it has compiled the programs.
    assert!(failures >= if rig.ctx.is_gpu() { 2 } else { 6 }, "only {failures} calls failed");
    Ok(())
}

fn on_short_vectors(rig: &Rig) -> Outcome {
    fail_each_allocation(rig, 100, |_| Ok(()))
}

fn on_long_vectors(rig: &Rig) -> Outcome {
    fail_each_allocation(rig, MEDIUM, |_| Ok(()))
}

fn with_pointers_out(rig: &Rig) -> Outcome {
    // SAFETY: the pointer is never used.
    fail_each_allocation(rig, MEDIUM, |world| unsafe {
        world.vectors[1].acquire(Location::Device, Access::ReadWrite).map(drop)
    })
}

fn with_contents_on_the_host(rig: &Rig) -> Outcome {
    fail_each_allocation(rig, 100, |world| {
        world.vectors.iter_mut().try_for_each(|x| x.host_read_write().map(|mut x| x[0] = 0.25))
    })
}
