//! The steps that compute.

use warpvec::{Real, arrays};

use super::world::{Part, World};
use crate::harness::Outcome;
use crate::support::assert_same;
use crate::support::maps::{self, Map};
use crate::support::reductions::Reduction;

pub fn map<T: Real>(world: &mut World<T>) -> Outcome {
    // Linear sums keep values varied, which fills and comparisons do not.
    let choices = if world.rng.bool() { Map::ALL } else { &[Map::linear_sum, Map::axpy] };
    let map = world.choose(choices);
    apply(world, map)
}

/// The queue may leave a constant pending under writes to parts of its vector.
pub fn fill<T: Real>(world: &mut World<T>) -> Outcome {
    apply(world, Map::fill)
}

/// Copies have their own step, because the queue treats them as second names for a value.
pub fn copy<T: Real>(world: &mut World<T>) -> Outcome {
    if world.rng.u8(..8) > 0 {
        return apply(world, Map::copy_from);
    }
    let source = world.any_part();
    let whole = Part { start: 0, len: world.slots[source.slot].state.model.len(), ..source };
    let to = world.rng.usize(..=whole.len - source.len);
    world.note(format!("copy_within {source:?} to {to}"));
    world.slots[source.slot].state.model.copy_within(source.range(), to);
    world.on_each(|on| Ok(world.view(on, whole).copy_within(source.range(), to)?)).map(drop)
}

fn apply<T: Real>(world: &mut World<T>, map: Map) -> Outcome {
    let z = world.any_part();
    let [x, y] = [(); 2].map(|()| world.partner(&[z]));
    let coefficients = [(); 2].map(|()| world.any_coefficient());
    let (result, verdict) = map.model([z, x, y].map(|part| world.model(part)), coefficients);
    if !world.accepts(&result) {
        return Ok(());
    }
    world.note(format!("{z:?}.{map:?} x={x:?} y={y:?} {coefficients:?}"));
    world.set_model(z, &result);
    let verdicts = world.on_each(|on| {
        let inputs = world.views(on, &[x, y]);
        Ok(map.call(&mut world.view(on, z), [&inputs[0], &inputs[1]], coefficients)?)
    })?;
    assert!(verdicts.iter().all(|&found| found == verdict), "{verdicts:?}, not {verdict}");
    Ok(())
}

/// Up to one entry for each vector, so that crowded programs have long lists.
fn list_len<T: Real>(world: &mut World<T>) -> usize {
    let most = if world.rng.u8(..4) == 0 { world.slots.len() } else { 3 };
    world.rng.usize(1..=most)
}

pub fn combination<T: Real>(world: &mut World<T>) -> Outcome {
    let (z, count) = (world.any_part(), list_len(world));
    let xs: Vec<Part> = (0..count).map(|_| world.partner(&[z])).collect();
    let c: Vec<T> = xs.iter().map(|_| world.any_coefficient()).collect();
    // The terms that are the output count as one, which comes first.
    let (own, others): (Vec<_>, Vec<_>) =
        c.iter().copied().zip(xs.iter().copied()).partition(|&(_, x)| x == z);
    let own = own.into_iter().reduce(|(sum, _), (c, _)| (sum + c, z));
    let (factors, models): (Vec<_>, Vec<_>) =
        own.into_iter().chain(others).map(|(c, x)| (c, world.model(x))).unzip();
    let result = maps::combination(&factors, &models, z.len);
    if !world.accepts(&result) {
        return Ok(());
    }
    world.note(format!("{z:?}.linear_combination {c:?} {xs:?}"));
    world.set_model(z, &result);
    world
        .on_each(|on| Ok(world.view(on, z).linear_combination(&c, world.views(on, &xs))?))
        .map(drop)
}

/// An entry may read what an earlier one wrote, as in IDA.
pub fn list_of_sums<T: Real>(world: &mut World<T>) -> Outcome {
    let mut zs = vec![world.any_part()];
    for _ in 1..list_len(world) {
        zs.push(world.partner(&zs));
    }
    let [xs, ys] = [(); 2].map(|()| zs.iter().map(|_| world.partner(&zs)).collect::<Vec<_>>());
    let (shares_x, a) = (world.rng.bool(), T::narrow(world.rng.f64() - 0.5));
    let b = if shares_x { T::one() } else { T::narrow(0.6) };
    world.note(format!("{zs:?} = {a} {xs:?} + {b} {ys:?}, the first x for all: {shares_x}"));
    for (j, &z) in zs.iter().enumerate() {
        let operands = [z, xs[if shares_x { 0 } else { j }], ys[j]].map(|part| world.model(part));
        world.set_model(z, &Map::linear_sum.model(operands, [a, b]).0);
    }
    let call = |on| {
        let [xs, ys, zs] = [&xs, &ys, &zs].map(|parts| world.views(on, parts));
        if shares_x {
            xs[0].scale_add_multi(&vec![a; zs.len()], ys, zs)
        } else {
            arrays::linear_sum(a, xs, b, ys, zs)
        }
    };
    world.on_each(|on| Ok(call(on)?)).map(drop)
}

pub fn reduction<T: Real>(world: &mut World<T>) -> Outcome {
    let x = world.any_part();
    let question = any_question(world, x);
    ask(world, question)
}

/// Repeats two reductions until the second is computed ahead, and then asks for them again with any
/// other step before or between them.
pub fn habit<T: Real>(world: &mut World<T>) -> Outcome {
    let x = world.any_part();
    let y = world.neighbour(x);
    let [first, second] = [x, y].map(|part| any_question(world, part));
    if world.rng.bool() {
        world.note("flush".into());
        world.on_each(|on| Ok(world.machines[on].ctx.flush()?))?;
    }
    [first, second].repeat(3).into_iter().try_for_each(|question| ask(world, question))?;
    let (other_step, _) = world.choose(&super::steps()[..super::PLAIN_STEPS]);
    if world.rng.bool() {
        ask(world, first)?;
        other_step(world)?;
    } else {
        other_step(world)?;
        ask(world, first)?;
    }
    ask(world, second)
}

type Question = (Reduction, [Part; 3]);

fn any_question<T: Real>(world: &mut World<T>, x: Part) -> Question {
    (world.choose(Reduction::ALL), [x, world.neighbour(x), world.neighbour(x)])
}

/// Does nothing if a vector has shrunk since the question was chosen.
fn ask<T: Real>(world: &mut World<T>, (reduction, parts): Question) -> Outcome {
    if parts.iter().any(|part| part.range().end > world.slots[part.slot].state.model.len()) {
        return Ok(());
    }
    world.note(format!("{reduction:?} of {:?}", &parts[..reduction.inputs()]));
    let results = world.on_each(|on| {
        let views = world.views(on, &parts);
        Ok(reduction.call([&views[0], &views[1], &views[2]])?)
    })?;
    check(world, reduction, parts, &results);
    Ok(())
}

pub fn list_of_reductions<T: Real>(world: &mut World<T>) -> Outcome {
    let (x, count) = (world.any_part(), list_len(world));
    let reduction = world.choose(&[Reduction::dot, Reduction::wrms_norm_mask]);
    let (ys, id) = ((0..count).map(|_| world.neighbour(x)).collect::<Vec<_>>(), world.neighbour(x));
    world.note(format!("{reduction:?} of {x:?} and each of {ys:?}, id={id:?}"));
    let lists = world.on_each(|on| {
        let (x, ys, mut list) = (world.view(on, x), world.views(on, &ys), vec![T::nan(); count]);
        match reduction {
            Reduction::dot => x.dot_multi(ys, &mut list)?,
            _ => arrays::wrms_norm_mask(vec![&x; count], ys, &world.view(on, id), &mut list)?,
        }
        Ok(list)
    })?;
    for (j, &y) in ys.iter().enumerate() {
        check(world, reduction, [x, y, id], &lists.iter().map(|list| list[j]).collect::<Vec<_>>());
    }
    Ok(())
}

/// Machines of one back end must agree to the bit, and all must be near the model.
fn check<T: Real>(world: &World<T>, reduction: Reduction, parts: [Part; 3], results: &[T]) {
    let models = parts.map(|part| world.model(part));
    let is_moderate = |value: &T| value.is_zero() || (1e-8..1e6).contains(&value.widen().abs());
    let reference = models[..reduction.inputs()]
        .iter()
        .all(|model| model.iter().all(is_moderate))
        .then(|| reduction.reference(models));
    for (machine, &result) in world.machines.iter().zip(results) {
        let first = world.machines.iter().position(|it| it.ctx.is_gpu() == machine.ctx.is_gpu());
        assert_same(&[result], &[results[first.expect("itself")]], (reduction, machine.queueing));
        reference.inspect(|reference| reference.check(result, (reduction, machine.queueing)));
    }
}
