//! Guards and loans: never stale, and copying only what they must.

use warpvec::{Access, Error, Location, MemoryKind, NVector};

use crate::harness::{Backend, Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::{MEDIUM, values};
use crate::support::pointers::Pointer;

const BYTES: u64 = 8 * MEDIUM as u64;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("guards").with(setups::KINDS) =>
        host_memory_is_aligned,
        queued_work_reads_before_the_host_writes,
        forgetting_a_guard_is_harmless,
        a_cached_pointer_stays_right,
    );
    cases!(suite.group("guards").only(Backend::Cuda) =>
        a_mirror_is_made_when_first_needed,
        only_what_changed_is_copied,
        an_overwrite_copies_nothing,
        shared_kinds_copy_nothing,
        device_memory_lends_to_one_side_at_a_time,
    );
}

fn transferred(rig: &Rig, work: impl FnOnce() -> warpvec::Result<()>) -> Outcome<u64> {
    Ok(rig.cost(|| Ok(work().and_then(|()| rig.ctx.flush())?))?.bytes_transferred)
}

fn host_memory_is_aligned(rig: &Rig) -> Outcome {
    for len in [1, 3, 1001, 300_001] {
        let x = rig.zeros::<f32>(len)?;
        let host = x.host_read()?;
        assert!(host.as_ptr().addr().is_multiple_of(64), "length {len}");
        assert_eq!(*host, vec![0.0; len]);
    }
    Ok(())
}

fn queued_work_reads_before_the_host_writes(rig: &Rig) -> Outcome {
    let old = values::<f64>(1, MEDIUM);
    let (mut x, mut z) = (rig.vector(&old)?, rig.zeros(MEDIUM)?);
    for launched in [false, true] {
        x.host_overwrite()?.copy_from_slice(&old);
        z.copy_from(&x)?;
        if launched {
            rig.ctx.flush()?;
        }
        x.host_overwrite()?.fill(7.0);
        assert_holds(&z, &old, ("launched", launched));
        assert_eq!(x.sum()?, 7.0 * MEDIUM as f64);
    }
    Ok(())
}

fn forgetting_a_guard_is_harmless(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&[1.0, 2.0])?;
    let mut guard = x.host_read_write()?;
    guard[0] = 5.0;
    std::mem::forget(guard);
    x.scale(2.0)?;
    assert_eq!((x.sum()?, &*x.host_read()?), (14.0, &[10.0, 4.0][..]));
    Ok(())
}

fn a_cached_pointer_stays_right(rig: &Rig) -> Outcome {
    for side in [Location::Host, Location::Device] {
        let (mut x, mut z) = (rig.vector(&[1.0, 2.0])?, rig.zeros(2)?);
        x.scale(2.0)?;
        // SAFETY: the pointer is used between calls while `x` lives; it is never released.
        let pointer =
            unsafe { Pointer::new(&rig.ctx, side, x.acquire(side, Access::ReadWrite)?, 2) };
        assert_eq!(pointer.read()?, [2.0, 4.0]);
        z.copy_from(&x)?;
        pointer.write(&[5.0, 6.0])?;
        x.axpy(10.0, &z)?;
        assert_eq!((pointer.read()?, z.to_vec()?), (vec![25.0, 46.0], vec![2.0, 4.0]));
    }
    Ok(())
}

fn a_mirror_is_made_when_first_needed(rig: &Rig) -> Outcome {
    let x = rig.vector(&values::<f64>(1, MEDIUM))?;
    x.to_vec()?;
    x.device_read()?;
    assert_eq!(rig.ctx.memory_stats().live_bytes as u64, BYTES);
    for _ in 0..2 {
        x.host_read()?;
        assert_eq!(rig.ctx.memory_stats().live_bytes as u64, 2 * BYTES);
    }
    Ok(())
}

fn only_what_changed_is_copied(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&vec![1.0; MEDIUM])?;
    assert_eq!(transferred(rig, || x.host_read().map(drop))?, BYTES);
    assert_eq!(transferred(rig, || x.norm().and(x.host_read()).and(x.to_vec()).map(drop))?, 0);

    x.slice_mut(10..20)?.fill(2.0)?;
    assert_eq!(transferred(rig, || x.host_read().map(drop))?, 10 * 8);
    x.slice_mut(15..18)?.host_read_write()?.fill(3.0);
    assert_eq!(transferred(rig, || x.norm().map(drop))?, 3 * 8);

    x.scale(2.0)?;
    assert_eq!(transferred(rig, || x.prefetch(Location::Host))?, BYTES);
    assert_eq!(transferred(rig, || x.host_read().map(drop))?, 0);
    assert_eq!(x.host_read()?.iter().sum::<f64>(), 2.0 * (MEDIUM + 13) as f64);
    Ok(())
}

fn an_overwrite_copies_nothing(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&values::<f64>(1, MEDIUM))?;
    assert_eq!(transferred(rig, || x.host_overwrite().map(|mut host| host.fill(1.0)))?, 0);
    assert_eq!(transferred(rig, || x.fill(2.0))?, 0);
    x.host_overwrite()?.fill(3.0);
    assert_eq!(transferred(rig, || x.device_overwrite().map(drop))?, 0);
    Ok(())
}

fn shared_kinds_copy_nothing(rig: &Rig) -> Outcome {
    for kind in [MemoryKind::Pinned, MemoryKind::Managed] {
        let mut x = NVector::from_slice_in(&rig.ctx, &[1.0, 2.0], kind)?;
        let round_trip = || {
            x.scale(2.0)?;
            x.host_read_write()?[0] += 1.0;
            assert_eq!(x.sum()?, 7.0);
            Ok(())
        };
        assert_eq!(transferred(rig, round_trip)?, 0, "{kind:?}");
        assert_eq!((x.memory_kind(), rig.ctx.memory_stats().live_bytes), (kind, 16));
    }
    Ok(())
}

fn device_memory_lends_to_one_side_at_a_time(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&[1.0, 2.0])?;
    // SAFETY: no pointer is used, and each release follows an acquire that succeeded.
    unsafe {
        x.acquire(Location::Host, Access::Read)?;
        assert_eq!(x.acquire(Location::Device, Access::Read), Err(Error::PointerConflict));
        assert_eq!(x.device_read_write().err(), Some(Error::PointerConflict));
        x.release();
        x.acquire(Location::Device, Access::Read)?;
        assert_eq!(x.acquire(Location::Host, Access::Read), Err(Error::PointerConflict));
        x.release();
    }
    assert_eq!(x.sum()?, 3.0);
    Ok(())
}
