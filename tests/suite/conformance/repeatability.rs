//! A reduction's bits depend on the data, the device and the partitioning alone.

use warpvec::{Context, NVector, Queueing, Real, Result};

use crate::harness::{Backend, Outcome, Rig, Suite, cases, setups};
use crate::support::assert_same;
use crate::support::data::{long, medium, values};
use crate::support::reductions::Reduction;

pub fn register<T: Real>(suite: &mut Suite) {
    cases!(suite.group("").of::<T>().with(setups::PARTITIONINGS) =>
        same_bits_however_queued::<T>, same_bits_in_every_run::<T>);
    cases!(suite.group("").of::<T>().with(setups::PARTITIONINGS).only(Backend::Cpu) =>
        same_bits_on_any_number_of_threads::<T>);
}

/// Every reduction, each after some queued updates of its operands.
fn results<T: Real>(ctx: &Context, len: usize) -> Result<Vec<T>> {
    let vector = |seed| NVector::from_slice(ctx, &values::<T>(seed, len));
    let (mut x, mut w, id) = (vector(1)?, vector(2)?, vector(3)?);
    let after_updates = |reduction: &Reduction| {
        x.axpby(T::narrow(0.3), &w, T::narrow(0.7))?;
        w.axpy(T::narrow(0.1), &id)?;
        reduction.call([&x, &w, &id])
    };
    Reduction::ALL.iter().map(after_updates).collect()
}

fn same_bits_however_queued<T: Real>(rig: &Rig) -> Outcome {
    let unqueued = rig.sibling(Queueing::Off)?;
    for queueing in [Queueing::Auto, Queueing::Always] {
        rig.ctx.set_queueing(queueing)?;
        for len in [7, 1025, 8000, medium::<T>(rig.setup), long::<T>()] {
            assert_same(&results::<T>(&rig.ctx, len)?, &results(&unqueued, len)?, (queueing, len));
        }
    }
    Ok(())
}

fn same_bits_in_every_run<T: Real>(rig: &Rig) -> Outcome {
    let first = results::<T>(&rig.ctx, medium::<T>(rig.setup))?;
    for run in 1..10 {
        assert_same(&results(&rig.ctx, medium::<T>(rig.setup))?, &first, ("run", run));
    }
    Ok(())
}

fn same_bits_on_any_number_of_threads<T: Real>(rig: &Rig) -> Outcome {
    rig.ctx.set_threads(1)?;
    let alone = results::<T>(&rig.ctx, long::<T>())?;
    for threads in [2, 3, 8] {
        rig.ctx.set_threads(threads)?;
        assert_same(&results(&rig.ctx, long::<T>())?, &alone, ("threads", threads));
    }
    Ok(())
}
