//! Copies, resizing, swapping and cloning.

use warpvec::{Context, MemoryKind, NVector};

use crate::harness::{Backend, Outcome, Rig, Suite, cases, setups};
use crate::support::data::{MEDIUM, values};
use crate::support::{assert_holds, assert_same};

const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];

pub fn register(suite: &mut Suite) {
    cases!(suite.group("transfers").with(setups::KINDS) =>
        ranges_go_to_and_from_slices,
        copies_between_kinds_at_offsets,
        overlapping_copies,
        page_locked_slices,
        resize_keeps_the_contents,
        swap_copies_nothing,
        a_clone_is_independent,
    );
    cases!(suite.group("transfers").only(Backend::Cuda) => pinned_copies_do_not_wait);
}

fn ranges_go_to_and_from_slices(rig: &Rig) -> Outcome {
    let (mut model, patch) = (values::<f32>(1, MEDIUM), values(2, 1001));
    let mut x = rig.vector(&model)?;
    x.abs_in_place()?;
    x.slice_mut(7..1008)?.copy_from_slice(&patch)?;
    model.iter_mut().for_each(|value| *value = value.abs());
    model[7..1008].copy_from_slice(&patch);
    let mut window = [0.0; 20];
    x.slice(1001..1021)?.copy_to_slice(&mut window)?;
    assert_same(&window, &model[1001..1021], "the window");
    assert_holds(&x, &model, "the whole");
    Ok(())
}

fn copies_between_kinds_at_offsets(rig: &Rig) -> Outcome {
    let from = values::<f64>(1, 3000);
    for kind in KINDS {
        let mut model = values(2, 3000);
        let (source, mut z) = (NVector::from_slice_in(&rig.ctx, &from, kind)?, rig.vector(&model)?);
        z.slice_mut(5..2005)?.copy_from(&source.slice(998..2998)?)?;
        drop(source);
        let _takes_its_memory = NVector::from_slice_in(&rig.ctx, &[7.0; 3000], kind)?;
        model[5..2005].copy_from_slice(&from[998..2998]);
        assert_holds(&z, &model, kind);
    }
    Ok(())
}

fn overlapping_copies(rig: &Rig) -> Outcome {
    let mut model = values::<f64>(1, MEDIUM);
    let mut x = rig.vector(&model)?;
    for (source, to) in [(0..MEDIUM - 1, 1), (3..MEDIUM, 0), (0..9, 9), (9..18, 0), (5..9, 5)] {
        x.copy_within(source.clone(), to)?;
        model.copy_within(source.clone(), to);
        assert_holds(&x, &model, (source, to));
    }
    Ok(())
}

fn page_locked_slices(rig: &Rig) -> Outcome {
    // The margins keep other cases' memory out of the locked pages.
    let (mut memory, mut x) = (vec![1.0; MEDIUM + 2000], rig.zeros(MEDIUM)?);
    let host = &mut memory[1000..][..MEDIUM];
    // Locking it again shows that the first lock was undone.
    for expected in [2.0, 4.0] {
        rig.ctx.with_page_locked(host, |locked| {
            x.copy_from_slice(locked)?;
            locked.fill(f64::NAN);
            x.scale(2.0)?;
            x.copy_to_slice(locked)
        })??;
        assert_same(host, &vec![expected; MEDIUM], "the slice");
    }
    assert_eq!(rig.ctx.with_page_locked::<f32, _>(&mut [], |locked| locked.len())?, 0);
    Ok(())
}

fn resize_keeps_the_contents(rig: &Rig) -> Outcome {
    let (mut model, mut x) = (vec![1.0, 2.0, 3.0], rig.vector(&[1.0, 2.0, 3.0])?);
    for len in [5, 5, MEDIUM, 2, MEDIUM, 0, 3] {
        x.add_const(1.0)?;
        x.resize(len)?;
        model.iter_mut().for_each(|value| *value += 1.0);
        model.resize(len, 0.0);
        assert_holds(&x, &model, len);
        assert_eq!((x.memory_kind(), rig.ctx.memory_stats().live_bytes), (rig.setup.kind, 8 * len));
    }
    Ok(())
}

fn swap_copies_nothing(rig: &Rig) -> Outcome {
    let (mut x, mut y) = (rig.vector(&[1.0, 2.0])?, NVector::from_slice(&Context::cpu(), &[3.0])?);
    x.scale(2.0)?;
    let before = rig.ctx.counters();
    x.swap(&mut y);
    assert_eq!((rig.ctx.counters(), y.context()), (before, &rig.ctx));
    assert_eq!((x.to_vec()?, y.to_vec()?), (vec![3.0], vec![2.0, 4.0]));
    Ok(())
}

fn a_clone_is_independent(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&[1.0, 2.0])?;
    x.host_read_write()?[0] = 5.0;
    let (mut clone, others) = (x.clone(), KINDS.map(|kind| x.try_clone_in(kind)));
    x.scale(2.0)?;
    clone.add_const(1.0)?;
    assert_eq!((x.to_vec()?, clone.to_vec()?), (vec![10.0, 4.0], vec![6.0, 3.0]));
    assert_eq!(clone.memory_kind(), rig.setup.kind);
    drop(x);
    for (other, kind) in others.into_iter().zip(KINDS) {
        let other = other?;
        assert_eq!((other.to_vec()?, other.memory_kind()), (vec![5.0, 2.0], kind));
    }
    Ok(())
}

fn pinned_copies_do_not_wait(rig: &Rig) -> Outcome {
    let mut pinned = NVector::from_slice_in(&rig.ctx, &vec![1.0; MEDIUM], MemoryKind::Pinned)?;
    let mut x = rig.zeros(MEDIUM)?;
    let cost = rig.cost(|| {
        x.copy_from(&pinned)?;
        x.scale(2.0)?;
        Ok(pinned.copy_from(&x)?)
    })?;
    assert_eq!((cost.waits, cost.bytes_transferred), (0, 2 * 8 * MEDIUM as u64));
    assert_same(&pinned.host_read()?, &vec![2.0; MEDIUM], "the pinned vector");
    Ok(())
}
