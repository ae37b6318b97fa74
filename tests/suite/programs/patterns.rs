//! The steps that index one vector from another, or work on a vector's equal parts.

use warpvec::{Indices, Real};

use super::world::{Part, World};
use crate::harness::Outcome;
use crate::support::sparse::Rows;

pub fn gather_or_multiply<T: Real>(world: &mut World<T>) -> Outcome {
    let (z, x, gathers) = (world.any_part(), world.any_part(), world.rng.bool());
    if x.len == 0 || (x.slot == z.slot && x != z) {
        return Ok(());
    }
    let indices = Vec::from_iter((0..z.len).map(|_| world.rng.u32(..x.len as u32)));
    let matrix = Rows::random(&mut world.rng, if gathers { 0 } else { z.len }, x.len);
    let result = match gathers {
        true => indices.iter().map(|&index| world.model(x)[index as usize]).collect(),
        false => matrix.times(world.model(x)),
    };
    if !world.accepts(&result) {
        return Ok(());
    }
    world.note(format!("{z:?} = a gather ({gathers}) or a product of {x:?}"));
    world.set_model(z, &result);
    // The tables are dropped while the work is still queued.
    let call = |on: usize| {
        let (ctx, mut z, x) = (&world.machines[on].ctx, world.view(on, z), world.view(on, x));
        match gathers {
            true => z.assign(x.gather(&Indices::from_slice(ctx, &indices)?))?,
            false => z.assign(matrix.upload(ctx)?.times(&x))?,
        }
        Ok(())
    };
    world.on_each(call).map(drop)
}

/// Each part of one vector becomes the mean of two parts of another.
pub fn species<T: Real>(world: &mut World<T>) -> Outcome {
    let z = world.any_part();
    let (x, count) = (
        world.partner(&[z]),
        [2, 3, 5, 7, 11].into_iter().find(|&count| z.len.is_multiple_of(count)),
    );
    let Some(count) = count.filter(|_| x != z) else { return Ok(()) };
    let (len, half, unwritten) = (z.len / count, T::narrow(0.5), world.rng.usize(..2 * count));
    let part =
        |whole: Part, index: usize| Part { start: whole.start + index % count * len, len, ..whole };
    world.note(format!("{count} parts of {z:?} but number {unwritten} from those of {x:?}"));
    for index in (0..count).filter(|&index| index != unwritten) {
        let (to, from) = (part(z, index), [part(x, index), part(x, index + 1)]);
        let means =
            world.model(from[0]).iter().zip(world.model(from[1])).map(|(&a, &b)| (a + b) * half);
        world.set_model(to, &Vec::from_iter(means));
        world.on_each(|on| {
            Ok(world
                .view(on, to)
                .assign((&world.view(on, from[0]) + &world.view(on, from[1])) * half)?)
        })?;
    }
    Ok(())
}
