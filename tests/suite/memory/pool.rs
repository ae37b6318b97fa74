//! The pool and its statistics.

use warpvec::{MemoryKind, NVector};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::{long, values};

pub fn register(suite: &mut Suite) {
    cases!(suite.group("pool").with(setups::KINDS) => statistics_follow_the_vectors);
    cases!(suite.group("pool") => 
        kinds_keep_their_own_memory, the_cache_is_bounded, queued_work_outlives_a_trimmed_input);
    cases!(suite.group("pool::heavy").alone() =>
        large_drops_are_not_hoarded, a_full_cache_makes_way_for_a_new_size);
}

fn statistics_follow_the_vectors(rig: &Rig) -> Outcome {
    let read = || {
        let stats = rig.ctx.memory_stats();
        (stats.live_bytes, stats.peak_bytes, stats.cached_bytes, stats.allocations)
    };
    let (mut kept, dropped) = (rig.zeros::<f64>(100)?, rig.zeros::<f32>(1000)?);
    assert_eq!(read(), (4800, 4800, 0, 2));
    drop(dropped);
    assert_eq!(read(), (800, 4800, 4000, 2));
    drop(rig.zeros::<f64>(500)?);
    assert_eq!(read(), (800, 4800, 4000, 2));
    kept.add_const(1.0)?;
    rig.ctx.trim_memory()?;
    assert_eq!((read(), kept.sum()?), ((800, 4800, 0, 2), 100.0));
    Ok(())
}

fn kinds_keep_their_own_memory(rig: &Rig) -> Outcome {
    let kinds = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];
    for kind in kinds.repeat(2) {
        NVector::<f64>::zeros_in(&rig.ctx, 100, kind)?;
    }
    let has_managed = rig.ctx.device().is_none_or(|device| device.concurrent_managed_access);
    assert_eq!(rig.ctx.memory_stats().allocations, if has_managed { 3 } else { 2 });
    Ok(())
}

fn the_cache_is_bounded(rig: &Rig) -> Outcome {
    for growth in 0..100 {
        rig.zeros::<f64>((1 << 20) + growth)?;
    }
    let stats = rig.ctx.memory_stats();
    assert!(stats.cached_bytes < 128 << 20, "800 MiB that nothing can reuse left {stats:?}");
    Ok(())
}

/// Makes and drops a quarter more than the cache may hold, in vectors of the length returned.
/// Their zeros stay queued, so no page is touched.
fn overfill_the_cache(rig: &Rig) -> Outcome<usize> {
    let len = rig.ctx.device().map_or(4 << 30, |device| device.memory_bytes / 8) / 8 / 16;
    (0..20).map(|_| rig.zeros::<f64>(len)).collect::<Result<Vec<_>, _>>()?;
    Ok(len)
}

fn large_drops_are_not_hoarded(rig: &Rig) -> Outcome {
    let len = overfill_the_cache(rig)?;
    assert!(rig.ctx.memory_stats().cached_bytes <= 16 * 8 * len);
    Ok(())
}

fn a_full_cache_makes_way_for_a_new_size(rig: &Rig) -> Outcome {
    overfill_the_cache(rig)?;
    let before = rig.ctx.memory_stats().allocations;
    for _ in 0..10 {
        rig.zeros::<f64>(1000)?;
    }
    assert_eq!(rig.ctx.memory_stats().allocations, before + 1);
    Ok(())
}

fn queued_work_outlives_a_trimmed_input(rig: &Rig) -> Outcome {
    let model = values::<f64>(1, long::<f64>());
    let clone = rig.vector(&model)?.try_clone()?;
    rig.ctx.trim_memory()?;
    assert_eq!(rig.ctx.memory_stats().cached_bytes, 0);
    assert_holds(&clone, &model, "the clone of a dropped vector");
    Ok(())
}
