//! What the queue saves, as the counters show it.

use warpvec::{Access, Counters, Location, NVector, arrays};

use crate::harness::setups::{DEFAULT, QUEUED, QUEUEINGS, UNQUEUED};
use crate::harness::{Outcome, Rig, Suite, cases};
use crate::support::assert_holds;
use crate::support::data::{MEDIUM, long, table, values};
use crate::support::maps::Map;
use crate::support::reductions::Reduction;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("fusion").with(&[DEFAULT, QUEUED]) =>
        updates_and_a_norm_are_one_launch,
        an_overwritten_store_is_not_made,
        a_dropped_vector_is_not_computed,
        a_temporary_never_reaches_memory,
        a_copy_never_reaches_memory,
        a_constant_never_reaches_memory,
        operators_need_no_temporaries,
        reading_one_vector_leaves_other_work_queued,
        a_lent_vector_is_never_deferred,
        a_full_queue_launches_in_batches,
        one_value_goes_to_many_vectors,
    );
    cases!(suite.group("fusion").with(&[UNQUEUED]) => every_call_launches, recurring_launches_get_new_arguments);
    cases!(suite.group("fusion").with(QUEUEINGS) =>
        a_list_of_reductions_waits_once, empty_vectors_launch_nothing, a_steady_loop_allocates_nothing);
}

/// Vectors that the rig queues, and whose stores it puts off.
fn operands<const N: usize>(rig: &Rig) -> Outcome<[NVector; N]> {
    let len = if rig.setup.name == QUEUED.name { 1000 } else { long::<f64>() };
    Ok(rig.vectors(&table(1, N, len))?.try_into().expect("N vectors"))
}

/// The launches, and the vectors' worth of memory that they read and wrote.
fn launches_and_passes(cost: Counters, vector: &NVector) -> (u64, f64) {
    (cost.launches, cost.bytes_moved as f64 / (vector.len() * size_of::<f64>()) as f64)
}

fn updates_and_a_norm_are_one_launch(rig: &Rig) -> Outcome {
    let [a, b, w, mut y, mut z] = operands(rig)?;
    let cost = rig.cost(|| {
        let before = rig.ctx.counters();
        for _ in 0..4 {
            y.axpy(0.5, &a)?;
            z.linear_combination_in_place(&[0.5, 2.0, 3.0], [&y, &b])?;
        }
        assert_eq!(rig.ctx.counters(), before, "work ran before a value was needed");
        z.wrms_norm(&w)?;
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!((launches_and_passes(cost, &z), cost.waits), ((1, 5.0 + 2.0), 1));
    Ok(())
}

fn an_overwritten_store_is_not_made(rig: &Rig) -> Outcome {
    let [x, y, mut z] = operands(rig)?;
    let cost = rig.cost(|| {
        z.scale_from(2.0, &x)?;
        z.scale_from(3.0, &y)?;
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!(launches_and_passes(cost, &z), (1, 2.0));

    let cost = rig.cost(|| {
        z.scale_from(2.0, &x)?;
        z.host_overwrite()?.fill(1.0);
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!(cost.launches, 0);
    Ok(())
}

fn a_dropped_vector_is_not_computed(rig: &Rig) -> Outcome {
    let [x, mut z] = operands(rig)?;
    let cost = rig.cost(|| {
        z.axpy(2.0, &x)?;
        drop(z);
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!(cost.launches, 0);
    Ok(())
}

fn a_temporary_never_reaches_memory(rig: &Rig) -> Outcome {
    let [x, y, mut z] = operands(rig)?;
    let cost = rig.cost(|| {
        let mut product = rig.zeros(x.len())?;
        product.prod_from(&x, &y)?;
        z.axpy(2.0, &product)?;
        drop(product);
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!(launches_and_passes(cost, &z), (1, 3.0 + 1.0));
    Ok(())
}

fn a_copy_never_reaches_memory(rig: &Rig) -> Outcome {
    let [x, mut z] = operands(rig)?;
    let norm = x.norm()?;
    let cost = rig.cost(|| {
        z.copy_from(&x)?;
        assert_eq!((z.norm()?, x.try_clone()?.norm()?), (norm, norm));
        Ok(())
    })?;
    assert_eq!(launches_and_passes(cost, &z), (2, 2.0));
    Ok(())
}

fn a_constant_never_reaches_memory(rig: &Rig) -> Outcome {
    let [x, mut ones] = operands(rig)?;
    let norm = x.norm()?;
    let cost = rig.cost(|| {
        ones.fill(1.0)?;
        assert_eq!((x.wl2_norm(&ones)?, x.dot(&rig.zeros(x.len())?)?), (norm, 0.0));
        Ok(())
    })?;
    assert_eq!(launches_and_passes(cost, &x), (2, 2.0));
    Ok(())
}

fn operators_need_no_temporaries(rig: &Rig) -> Outcome {
    let [a, b, mut c] = operands(rig)?;
    let memory = rig.ctx.memory_stats();
    let cost = rig.cost(|| {
        c += (&a + &b * 2.0) / (1.0 + &a * &a);
        c *= -&b;
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!(launches_and_passes(cost, &c), (1, 3.0 + 1.0));
    assert_eq!(rig.ctx.memory_stats(), memory);
    Ok(())
}

fn reading_one_vector_leaves_other_work_queued(rig: &Rig) -> Outcome {
    let [x, mut z] = operands(rig)?;
    let cost = rig.cost(|| {
        z.axpy(2.0, &x)?;
        x.host_read()?;
        Ok(())
    })?;
    assert_eq!(cost.launches, 0);
    Ok(())
}

fn a_lent_vector_is_never_deferred(rig: &Rig) -> Outcome {
    let [mut x, mut z] = operands(rig)?;
    for side in [Location::Host, Location::Device] {
        // SAFETY: the pointer is not used.
        unsafe { x.acquire(side, Access::ReadWrite)? };
        assert_eq!(rig.cost(|| Ok(x.scale(2.0)?))?.launches, 1, "as an output");
        assert_eq!(rig.cost(|| Ok(z.axpy(2.0, &x)?))?.launches, 1, "as an input");
        // SAFETY: it ends the loan above.
        unsafe { x.release() };
        assert_eq!(rig.cost(|| Ok(x.scale(2.0)?))?.launches, 0, "after its release");
    }
    Ok(())
}

fn a_full_queue_launches_in_batches(rig: &Rig) -> Outcome {
    let [mut z] = operands(rig)?;
    z.fill(0.0)?;
    let cost = rig.cost(|| {
        (0..300).try_for_each(|_| z.add_const(1.0))?;
        assert_eq!(z.min()?, 300.0);
        Ok(())
    })?;
    assert!(cost.launches <= 5 && cost.waits == 1, "{cost:?}");
    Ok(())
}

/// Copies take no room among the values, so the limit on stores is reached first.
fn one_value_goes_to_many_vectors(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&vec![1.0; MEDIUM])?;
    (0..90).try_for_each(|_| x.add_const(1.0))?;
    let copies = (0..200).map(|_| x.try_clone()).collect::<Result<Vec<_>, _>>()?;
    rig.ctx.flush()?;
    copies.iter().for_each(|copy| assert_eq!(copy.sum(), Ok(91.0 * MEDIUM as f64)));
    Ok(())
}

/// The GPU replays the shapes that recur, and forgets some when there are many. Nothing waits in
/// between, so earlier launches are still in flight when that happens.
fn recurring_launches_get_new_arguments(rig: &Rig) -> Outcome {
    let (shapes, stride) = (150, rig.ctx.stream_partitioning().block_size() as usize * 2);
    let mut pair = [rig.zeros::<f64>(shapes * stride)?, rig.zeros(shapes * stride)?];
    for blocks in 1..=shapes {
        for step in 0..20 {
            pair[step % 2].slice_mut(..blocks * stride)?.add_const(step as f64)?;
        }
    }
    for (vector, gain) in pair.iter().zip([90, 100]) {
        let expected = (0..vector.len()).map(|i| (gain * (shapes - i / stride)) as f64);
        assert_holds(vector, &expected.collect::<Vec<_>>(), gain);
    }
    Ok(())
}

fn every_call_launches(rig: &Rig) -> Outcome {
    let [x, mut z] = operands(rig)?;
    let cost = rig.cost(|| Ok((0..5).try_for_each(|_| z.axpy(2.0, &x))?))?;
    assert_eq!((launches_and_passes(cost, &z), cost.waits), ((5, 15.0), 0));
    Ok(())
}

fn a_list_of_reductions_waits_once(rig: &Rig) -> Outcome {
    for count in [8, 100] {
        let (ys, mut results) = (rig.vectors(&table::<f64>(1, count, 500))?, vec![0.0; count]);
        let dots = rig.cost(|| Ok(ys[0].dot_multi(&ys, &mut results)?))?;
        let norms = rig.cost(|| Ok(arrays::wrms_norm(&ys, ys.iter().rev(), &mut results)?))?;
        for cost in [dots, norms] {
            assert!(cost.waits == 1 && cost.launches <= count.div_ceil(8) as u64, "{cost:?}");
        }
    }
    Ok(())
}

fn empty_vectors_launch_nothing(rig: &Rig) -> Outcome {
    let cost = rig.cost(|| {
        let (x, mut z) = (rig.vector::<f64>(&[])?, rig.zeros(0)?);
        for map in Map::ALL {
            assert!(map.call(&mut z, [&x, &x], [2.0, 3.0])?);
        }
        Reduction::ALL.iter().try_for_each(|reduction| reduction.call([&x, &z, &x]).map(drop))?;
        Ok(rig.ctx.flush()?)
    })?;
    assert_eq!((cost, rig.ctx.memory_stats().allocations), (Counters::default(), 0));
    Ok(())
}

fn a_steady_loop_allocates_nothing(rig: &Rig) -> Outcome {
    for len in [32, long::<f64>()] {
        let (basis, mut z) = (rig.vectors(&table(1, 3, len))?, rig.vector(&values(1, len))?);
        let mut iterate = || -> warpvec::Result<()> {
            let mut dots = [0.0; 3];
            z.linear_combination(&[0.5, 0.25, -1.0], &basis)?;
            z.dot_multi(&basis, &mut dots)?;
            z.axpy(0.5, &basis[0])?;
            z.slice_mut(1..)?.axpy(0.5, &basis[1].slice(..len - 1)?)?;
            z.wrms_norm(&basis[2])?;
            z.min()?;
            rig.ctx.flush()
        };
        // Until each program has its kernel.
        (0..20).try_for_each(|_| iterate())?;
        rig.ctx.wait_for_compiler();
        iterate()?;
        let (memory, mut outcome) = (rig.ctx.memory_stats(), Ok(()));
        let heap = allocation_counter::measure(|| outcome = (0..20).try_for_each(|_| iterate()));
        outcome?;
        assert_eq!((heap.count_total, rig.ctx.memory_stats()), (0, memory), "length {len}");
    }
    Ok(())
}
