//! Reductions that are computed before they are asked for.

use warpvec::{NVector, Queueing, ReducePartitioning};

use crate::harness::setups::{DEFAULT, QUEUED};
use crate::harness::{Outcome, Rig, Suite, cases};
use crate::support::data::{long, table};

pub fn register(suite: &mut Suite) {
    cases!(suite.group("lookahead").with(&[DEFAULT, QUEUED]) =>
        a_habitual_pair_takes_one_launch,
        a_repeated_reduction_is_computed_each_time,
        unrelated_reductions_each_take_a_launch,
        a_broken_habit_is_forgotten,
        any_change_is_seen,
    );
}

fn operands(context: &warpvec::Context) -> Outcome<[NVector; 2]> {
    let values = table::<f64>(1, 2, long::<f64>());
    Ok([NVector::from_slice(context, &values[0])?, NVector::from_slice(context, &values[1])?])
}

/// One step of Gram-Schmidt, with `between` run between its two reductions.
fn step(
    [x, basis]: &mut [NVector; 2],
    between: impl FnOnce(&mut NVector, &mut NVector) -> Outcome,
) -> Outcome<[f64; 2]> {
    x.add_const(0.25)?;
    let norm = x.norm()?;
    between(x, basis)?;
    Ok([norm, basis.dot(x)?])
}

fn train(vectors: &mut [NVector; 2]) -> Outcome {
    (0..3).try_for_each(|_| step(vectors, |_, _| Ok(())).map(drop))
}

fn a_habitual_pair_takes_one_launch(rig: &Rig) -> Outcome {
    let mut vectors = operands(&rig.ctx)?;
    train(&mut vectors)?;
    // The same norm after another kind of update is another occasion, and spoils nothing.
    vectors[0].scale(0.5)?;
    vectors[0].norm()?;
    let before = rig.ctx.counters();
    step(&mut vectors, |_, _| Ok(()))?;
    let cost = rig.ctx.counters() - before;
    assert_eq!((cost.launches, cost.waits), (1, 1));
    Ok(())
}

fn a_repeated_reduction_is_computed_each_time(rig: &Rig) -> Outcome {
    let [x, y] = operands(&rig.ctx)?;
    let cost = rig.cost(|| Ok((0..10).try_for_each(|_| x.dot(&y).map(drop))?))?;
    assert_eq!(cost.launches, 10);
    Ok(())
}

fn unrelated_reductions_each_take_a_launch(rig: &Rig) -> Outcome {
    let vectors = operands(&rig.ctx)?;
    let cost = rig.cost(|| Ok((0..10).try_for_each(|turn| vectors[turn % 2].norm().map(drop))?))?;
    assert_eq!(cost.launches, 10);
    Ok(())
}

fn a_broken_habit_is_forgotten(rig: &Rig) -> Outcome {
    let mut vectors = operands(&rig.ctx)?;
    train(&mut vectors)?;
    let x = &mut vectors[0];
    x.add_const(0.25)?;
    x.norm()?;
    x.add_const(0.25)?;
    let cost = rig.cost(|| Ok(x.norm().map(drop)?))?;
    assert_eq!(cost.bytes_moved as usize, x.len() * size_of::<f64>());
    Ok(())
}

fn any_change_is_seen(rig: &Rig) -> Outcome {
    type Change = fn(&mut NVector, &mut NVector) -> Outcome;
    let changes: [Change; 8] = [
        |x, _| Ok(x.scale(2.0)?),
        |_, basis| Ok(basis.scale(2.0)?),
        |_, basis| Ok(basis.slice_mut(3..5)?.fill(9.0)?),
        |x, _| Ok(x.host_read_write().map(|mut host| host[1] = 7.0)?),
        |_, basis| Ok(basis.host_read_write().map(|mut host| host[1] = 7.0)?),
        |_, basis| Ok(basis.slice_mut(..1)?.copy_from_slice(&[7.0])?),
        // The second replacement gets the first vector's memory from the pool.
        |x, basis| Ok((0..2).try_for_each(|_| x.try_clone().map(|clone| *basis = clone))?),
        |x, _| {
            Ok(x.context().set_reduce_partitioning(ReducePartitioning::new(x.context(), 32, 3)?)?)
        },
    ];
    let trials = changes.into_iter().enumerate().flat_map(|each| [(each, false), (each, true)]);
    for ((index, change), on_an_idle_queue) in trials {
        let change = |x: &mut NVector, basis: &mut NVector| {
            if on_an_idle_queue {
                x.context().flush()?;
            }
            change(x, basis)
        };
        let results = |queueing| -> Outcome<_> {
            let mut vectors = operands(&rig.sibling(queueing)?)?;
            train(&mut vectors)?;
            let changed_between = step(&mut vectors, change)?;
            train(&mut vectors)?;
            let [x, basis] = &mut vectors;
            change(x, basis)?;
            Ok([changed_between, step(&mut vectors, |_, _| Ok(()))?])
        };
        assert_eq!(
            results(rig.setup.queueing)?,
            results(Queueing::Off)?,
            "change {index}, on an idle queue: {on_an_idle_queue}"
        );
    }
    Ok(())
}
