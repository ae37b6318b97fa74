//! Bad input gets a typed error, and leaves every operand as it was.

use std::ops::Bound;

use warpvec::{Context, Error, Location, MemoryKind, NVector, NVectorArray, Queueing, arrays};

use crate::harness::{Backend, Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::{table, values};
use crate::support::maps::Map;
use crate::support::reductions::Reduction;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("errors").with(setups::KINDS) =>
        unequal_lengths, mixed_contexts, unequal_lists, bad_ranges, overflowing_sizes);
    cases!(suite.group("errors") => out_of_memory, bad_pointers, bad_thread_counts, bad_device_number);
    cases!(suite.group("errors").only(Backend::Cpu) => gpu_calls_on_the_cpu);
    cases!(suite.group("errors::child") => the_environment_picks_the_back_end);
    cases!(suite.group("errors::child").only(Backend::Cpu) => unknown_back_end);
}

const LEN: usize = 100;

/// Passes `odd` in each position of each call, among good operands that have work queued.
fn assert_refused_everywhere(rig: &Rig, mut odd: NVector, is_right: fn(&Error) -> bool) -> Outcome {
    let (lists, odd_values) = (table::<f64>(1, 3, LEN), odd.to_vec()?);
    let mut good = rig.vectors(&lists)?;
    arrays::scale(&[-1.0; 3], &mut good)?;
    let [x, y, z] = &mut good[..] else { unreachable!() };
    let (c, mut results) = ([2.0, 3.0], [7.0; 2]);
    let mut errors = Vec::new();
    for map in Map::ALL.iter().filter(|map| map.inputs()[0]) {
        errors.push(map.call(&mut odd, [x, y], c).err());
        errors.push(map.call(z, [&odd, y], c).err());
        if map.inputs()[1] {
            errors.push(map.call(z, [x, &odd], c).err());
        }
    }
    for reduction in Reduction::ALL.iter().filter(|reduction| reduction.inputs() > 1) {
        for position in 0..reduction.inputs() {
            let operands = std::array::from_fn(|i| if i == position { &*odd } else { &**x });
            errors.push(reduction.call(operands).err());
        }
    }
    // The mistake is in each list's last entry, after one that could have been done.
    let list_calls = [
        z.linear_combination(&c, [&*x, &odd]),
        z.linear_combination_in_place(&c, [&odd]),
        x.scale_add_multi(&c, [&*y, &*y], [&mut *z, &mut odd]),
        x.axpy_multi(&c, [&mut *z, &mut odd]),
        x.dot_multi([&*y, &odd], &mut results),
        arrays::fill(0.0, [&mut *z, &mut odd]),
        arrays::scale(&c, [&mut *z, &mut odd]),
        arrays::scale_from(&c, [&*x, &odd], [&mut *y, &mut *z]),
        arrays::axpby(2.0, [&*x, &odd], 3.0, [&mut *y, &mut *z]),
        arrays::linear_sum(2.0, [&*x, &*x], 3.0, [&*x, &odd], [&mut *y, &mut *z]),
        arrays::axpy_multi(&c, [&*x], [[&mut *z], [&mut odd]]),
        arrays::scale_add_multi(&c, [&*x], [[&*x], [&odd]], [[&mut *y], [&mut *z]]),
        arrays::linear_combination(&c, [[&*x], [&odd]], [&mut *z]),
        arrays::wrms_norm([&*x, &*y], [&*x, &odd], &mut results),
        arrays::wrms_norm_mask([&*x, &*y], [&*x, &*y], &odd, &mut results),
    ];
    errors.extend(list_calls.map(Result::err));
    for (index, error) in errors.iter().enumerate() {
        assert!(error.as_ref().is_some_and(is_right), "call {index} gave {error:?}");
    }
    arrays::scale(&[-1.0; 3], &mut good)?;
    good.iter().zip(&lists).for_each(|(vector, list)| assert_holds(vector, list, "an operand"));
    assert_holds(&odd, &odd_values, "the odd operand");
    assert_eq!(results, [7.0; 2]);
    Ok(())
}

fn unequal_lengths(rig: &Rig) -> Outcome {
    let is_right = |error: &Error| match *error {
        Error::LengthMismatch { expected, found } => (expected == LEN) != (found == LEN),
        _ => false,
    };
    for len in [0, LEN - 1, LEN + 1] {
        assert_refused_everywhere(rig, NVector::from_slice(&rig.ctx, &values(1, len))?, is_right)?;
    }
    let (mut x, mut host) = (rig.vector(&[1.0, 2.0])?, [7.0; 3]);
    let unequal = Err(Error::LengthMismatch { expected: 2, found: 3 });
    assert_eq!(x.copy_from_slice(&host), unequal);
    assert_eq!(x.copy_to_slice(&mut host), unequal);
    assert_eq!((x.to_vec()?, host), (vec![1.0, 2.0], [7.0; 3]));
    Ok(())
}

fn mixed_contexts(rig: &Rig) -> Outcome {
    for other in [rig.sibling(Queueing::Auto)?, Context::cpu()] {
        let odd = NVector::from_slice(&other, &values(1, LEN))?;
        assert_refused_everywhere(rig, odd, |error| *error == Error::ContextMismatch)?;
    }
    Ok(())
}

fn unequal_lists(rig: &Rig) -> Outcome {
    let (x, mut z) = (rig.vector(&[1.0, 2.0])?, rig.vector(&[3.0, 4.0])?);
    let (c, mut results) = ([2.0, 3.0], [7.0; 2]);
    let calls = [
        z.linear_combination(&c, [&x]),
        z.linear_combination_in_place(&c, [&x, &x]),
        x.scale_add_multi(&c, [&x, &x], [&mut z]),
        x.axpy_multi(&c, [&mut z]),
        x.dot_multi([&z], &mut results),
        arrays::scale(&c, [&mut z]),
        arrays::scale_from(&c, [&x, &x], [&mut z]),
        arrays::axpby(2.0, [&x, &x], 3.0, [&mut z]),
        arrays::linear_sum(2.0, [&x], 3.0, [&x, &x], [&mut z]),
        arrays::axpy_multi(&c, [&x], [[&mut z]]),
        arrays::scale_add_multi(&c[..1], [&x], [[&x, &x]], [[&mut z]]),
        arrays::linear_combination(&c, [vec![&x], vec![&x, &x]], [&mut z]),
        arrays::wrms_norm([&x, &x], [&x], &mut results),
        arrays::wrms_norm_mask([&x], [&x], &x, &mut results),
    ];
    for (index, call) in calls.into_iter().enumerate() {
        assert!(matches!(call, Err(Error::CountMismatch { .. })), "call {index} gave {call:?}");
    }
    assert_eq!((z.to_vec()?, results), (vec![3.0, 4.0], [7.0; 2]));
    Ok(())
}

fn bad_ranges(rig: &Rig) -> Outcome {
    const MAX: usize = usize::MAX;
    let mut x = rig.vector(&[1.0, 2.0, 3.0])?;
    let bad = |start, end| Some(Error::BadRange { start, end, len: 3 });
    for (start, end) in [(0, 4), (4, 4), (2, 1), (MAX, 0), (1, MAX)] {
        assert_eq!(x.slice(start..end).err(), bad(start, end));
        assert_eq!(x.slice_mut(start..end).err(), bad(start, end));
        assert_eq!(x.copy_within(start..end, 0).err(), bad(start, end));
    }
    assert_eq!(x.slice(..=MAX).err(), bad(0, MAX));
    assert_eq!(x.slice((Bound::Excluded(MAX), Bound::Unbounded)).err(), bad(MAX, 3));
    assert_eq!(x.split_at_mut(4).err(), bad(0, 4));
    assert_eq!(x.copy_within(..2, 2).err(), bad(2, 4));
    assert_eq!(x.copy_within(..2, MAX).err(), bad(MAX, MAX));
    assert!(x.slice(..2)?.slice(..3).is_err(), "a view reached outside its parent view");
    assert_eq!(NVectorArray::<f64>::zeros(&rig.ctx, 3, 5)?.row(3).err(), bad(3, 4));
    assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0]);
    Ok(())
}

fn overflowing_sizes(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&[1.0, 2.0])?;
    for len in [1 << 60, (1 << 61) + 1, usize::MAX] {
        let overflow = Some(Error::SizeOverflow { len, element_bytes: 8 });
        assert_eq!(rig.zeros::<f64>(len).err(), overflow);
        assert_eq!(x.resize(len).err(), overflow);
    }
    for (rows, len) in [(1 << 32, 1 << 32), (1, usize::MAX)] {
        let array = NVectorArray::<f64>::zeros(&rig.ctx, rows, len);
        assert!(matches!(array, Err(Error::SizeOverflow { .. })));
    }
    assert_eq!(x.to_vec()?, [1.0, 2.0]);
    Ok(())
}

/// No address space holds this much, so asking disturbs nobody.
fn out_of_memory(rig: &Rig) -> Outcome {
    let (len, refusal) = (1 << 56, Some(Error::OutOfMemory { bytes: 8 << 56 }));
    let mut x = rig.vector(&[3.0, 4.0])?;
    x.scale(2.0)?;
    assert_eq!(NVector::<f64>::zeros(&rig.ctx, len).err(), refusal);
    assert_eq!(x.resize(len).err(), refusal);
    assert_eq!((x.norm()?, rig.ctx.memory_stats().live_bytes), (10.0, 16));
    Ok(())
}

fn bad_pointers(rig: &Rig) -> Outcome {
    let mut host = [0.0f64; 4];
    let start = host.as_mut_ptr();
    let mut pointers =
        vec![(std::ptr::null_mut(), Location::Host), (start.wrapping_byte_add(1), Location::Host)];
    let mut on_device = NVector::zeros_in(&rig.ctx, 2, MemoryKind::Device)?;
    if rig.ctx.is_gpu() {
        let device_start = on_device.device_read_write()?.as_mut_ptr();
        pointers.extend([(start, Location::Device), (device_start, Location::Host)]);
    }
    for (pointer, side) in pointers {
        // SAFETY: a wrapper that was wrongly made would not be used.
        let wrapper = unsafe { NVector::from_raw_parts(&rig.ctx, pointer, 2, side) };
        assert!(matches!(wrapper, Err(Error::BadPointer { .. })), "{pointer:?}, {side:?}");
    }
    Ok(())
}

fn bad_thread_counts(rig: &Rig) -> Outcome {
    let before = rig.ctx.threads();
    for threads in [0, usize::MAX] {
        assert!(matches!(rig.ctx.set_threads(threads), Err(Error::BadSetting { .. })));
    }
    assert_eq!(rig.ctx.threads(), before);
    Ok(())
}

fn bad_device_number(_: &Rig) -> Outcome {
    let count = warpvec::devices()?.len();
    for index in [count, usize::MAX] {
        let error = Context::cuda(index).expect_err("no such device");
        let no_driver = count == 0 && error == Error::NoDriver;
        assert!(no_driver || error == Error::NoSuchDevice { index, count }, "{error}");
    }
    Ok(())
}

fn gpu_calls_on_the_cpu(rig: &Rig) -> Outcome {
    assert_eq!(rig.ctx.load_module("").err(), Some(Error::NeedsGpu));
    assert_eq!(rig.zeros::<f64>(1)?.device_read().err(), Some(Error::NeedsGpu));
    Ok(())
}

fn the_environment_picks_the_back_end(rig: &Rig) -> Outcome {
    rig.in_child(&[("WARPVEC_BACKEND", rig.backend.name())], || {
        assert_eq!(Context::new()?.name(), rig.ctx.name());
        Ok(())
    })
}

fn unknown_back_end(rig: &Rig) -> Outcome {
    rig.in_child(&[("WARPVEC_BACKEND", "gpu")], || {
        let error = Context::new().expect_err("no such back end");
        assert!(matches!(error, Error::BadSetting { name: "WARPVEC_BACKEND", .. }), "{error}");
        Ok(())
    })
}
