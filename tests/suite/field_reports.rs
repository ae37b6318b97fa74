//! Faults that users of other vector libraries have reported, each with the right answer.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpvec::{Access, Context, Error, Location, MemoryKind, NVector, Queueing, Result};

use crate::harness::{Backend, Outcome, Rig, Suite, cases, setups};
use crate::support::pointers::Pointer;
use crate::support::{assert_holds, assert_within_ulps};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("field").with(setups::KINDS) =>
        identities_do_not_leak,
        inv_test_stays_inside_its_view,
        masks_may_hold_any_number,
        min_quotient_has_no_stand_in,
        linear_sum_may_write_either_input,
        a_clone_follows_a_thousand_updates,
        clones_reuse_one_allocation,
        empty_vectors_are_legal,
        zero_times_nan_is_nan,
        one_nan_spoils_every_norm,
        norms_do_not_overflow,
        lists_take_one_launch_and_one_wait,
        small_updates_cost_no_waits,
        the_current_copy_is_always_read,
        wrapped_memory_is_neither_copied_nor_freed,
    );
    cases!(suite.group("field") => any_drop_order_is_safe);
    cases!(suite.group("field::heavy") =>
        sums_repeat_on_a_busy_machine, an_upload_outlives_its_source, the_host_waits_for_kernels);
    cases!(suite.group("field::heavy").only(Backend::Cuda).on_request().alone() =>
        more_than_2_to_the_32_elements);
    cases!(suite.group("field::child").only(Backend::Cpu) => no_gpu_is_a_quiet_typed_error);
}

/// <https://github.com/llnl/sundials/pull/198>
fn identities_do_not_leak(rig: &Rig) -> Outcome {
    assert_eq!(rig.vector(&[0.0f64; 3])?.max_norm()?.to_bits(), 0);
    assert_eq!(rig.vector(&[INF, INF])?.min()?, INF);
    assert_eq!(rig.vector(&[-3.0, -1.0])?.min()?, -3.0);
    Ok(())
}

/// SUNDIALS' changelog, 3.2.1 and 3.1.1.
fn inv_test_stays_inside_its_view(rig: &Rig) -> Outcome {
    let mut nines = rig.vector(&[9.0; 5])?;
    assert!(!nines.slice_mut(1..4)?.inv_test(&rig.vector(&[2.0, 0.0, 4.0])?)?);
    assert_eq!(nines.to_vec()?, [9.0, 0.5, 9.0, 0.25, 9.0]);
    Ok(())
}

/// SUNDIALS' changelog, 3.2.1 and 3.1.1.
fn masks_may_hold_any_number(rig: &Rig) -> Outcome {
    let (x, id) = (rig.vector(&[1.0, NAN, 3.0, 7.0])?, rig.vector(&[1.0, 0.0, 2.0, -1.0])?);
    assert_eq!(x.wrms_norm_mask(&rig.vector(&[1.0; 4])?, &id)?, 2.5f64.sqrt());
    Ok(())
}

/// <https://github.com/llnl/sundials/issues/702>
fn min_quotient_has_no_stand_in(rig: &Rig) -> Outcome {
    assert_eq!(rig.vector(&[1.0, 2.0])?.min_quotient(&rig.vector(&[0.0, 0.0])?)?, None);
    assert_eq!(rig.vector(&[1.0, 6.0])?.min_quotient(&rig.vector(&[0.0, 2.0])?)?, Some(3.0));
    Ok(())
}

/// <https://github.com/llnl/sundials/pull/660>
fn linear_sum_may_write_either_input(rig: &Rig) -> Outcome {
    let sum = [32.0, 64.0];
    for (output, second, expected) in [(2, 1, sum), (0, 1, sum), (1, 1, sum), (0, 0, [5.0, 10.0])] {
        let vectors = rig.vectors(&[vec![1.0, 2.0], vec![10.0, 20.0], vec![0.0; 2]])?;
        // SAFETY: the operands are the same elements or disjoint, and outlive the alias.
        unsafe { vectors[output].alias() }.linear_sum(2.0, &vectors[0], 3.0, &vectors[second])?;
        assert_eq!(vectors[output].to_vec()?, expected);
    }
    Ok(())
}

/// <https://github.com/llnl/sundials/issues/348>. Each GPU context has a stream of its own.
fn a_clone_follows_a_thousand_updates(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&[NAN; 1025])?;
    x.fill(0.0)?;
    (0..1000).try_for_each(|_| x.add_const(1.0))?;
    assert_holds(&x.clone(), &[1000.0; 1025], "the clone");
    let on_another_stream = NVector::zeros(&rig.sibling(Queueing::Auto)?, 1025)?;
    assert_eq!(x.dot(&on_another_stream), Err(Error::ContextMismatch));
    Ok(())
}

/// <https://github.com/llnl/sundials/issues/232>
fn clones_reuse_one_allocation(rig: &Rig) -> Outcome {
    let x = rig.vector(&[7.0; 100])?;
    for _ in 0..1000 {
        let _clone = x.clone();
        rig.ctx.flush()?;
    }
    assert_holds(&rig.zeros(100)?, &[0.0; 100], "recycled memory");
    assert_eq!(rig.ctx.memory_stats().allocations, 2);
    Ok(())
}

/// <https://github.com/llnl/sundials/pull/389>
fn empty_vectors_are_legal(rig: &Rig) -> Outcome {
    let (x, mut z) = (rig.zeros::<f64>(0)?, rig.zeros(0)?);
    assert_eq!([x.dot(&z)?, x.l1_norm()?, x.max_norm()?, x.wrms_norm(&z)?], [0.0; 4]);
    assert_eq!((z.inv_test(&x)?, x.min()?, rig.ctx.counters().launches), (true, INF, 0));
    Ok(())
}

/// <https://github.com/OpenMathLib/OpenBLAS/issues/4728>
fn zero_times_nan_is_nan(rig: &Rig) -> Outcome {
    let (mut x, mut z) = (rig.vector(&[NAN, INF, 1.0])?, rig.vector(&[3.0])?);
    x.scale(0.0)?;
    assert_holds(&x, &[NAN, NAN, 0.0], "scaled by 0");
    z.scale(NAN)?;
    assert_holds(&z, &[NAN], "scaled by NaN");
    z.linear_sum(1.0, &rig.vector(&[1.0])?, 1.0, &rig.vector(&[2.0])?)?;
    assert_holds(&z, &[3.0], "written over NaN");
    Ok(())
}

/// <https://github.com/rice-solar-physics/ebtelplusplus/issues/22>
fn one_nan_spoils_every_norm(rig: &Rig) -> Outcome {
    let ones = rig.vector(&[1.0; 1025])?;
    for position in [0, 31, 32, 1024] {
        let mut x = ones.clone();
        x.host_read_write()?[position] = NAN;
        let results = [x.max_norm()?, x.min()?, x.l1_norm()?, x.wrms_norm(&ones)?];
        assert!(results.iter().all(|result| result.is_nan()), "at {position}: {results:?}");
    }
    Ok(())
}

/// <https://github.com/JuliaGPU/GPUArrays.jl/pull/399>
fn norms_do_not_overflow(rig: &Rig) -> Outcome {
    let ones = rig.vector(&[1.0; 2])?;
    assert_within_ulps(rig.vector(&[3e200, 4e200])?.wl2_norm(&ones)?, 5e200, 2.0, "large");
    assert_within_ulps(rig.vector(&[3e-200, 4e-200])?.wl2_norm(&ones)?, 5e-200, 2.0, "small");
    assert_within_ulps(rig.vector(&[1e200])?.wrms_norm(&rig.vector(&[1e-200])?)?, 1.0, 2.0, "both");
    Ok(())
}

/// <https://github.com/cupy/cupy/issues/9186>. It needs 17 GB. `errors::overflowing_sizes` is its
/// small twin.
fn more_than_2_to_the_32_elements(rig: &Rig) -> Outcome {
    let len = (1 << 32) + 5;
    let mut x = rig.zeros::<f32>(len)?;
    x.slice_mut(..1)?.fill(3.0)?;
    x.slice_mut(len - 1..)?.fill(-4.0)?;
    rig.ctx.flush()?;
    assert_eq!([x.l1_norm()?, x.dot(&x)?, x.min()?], [7.0, 25.0, -4.0]);

    // A direct kernel and a fused one, each on aligned and on unaligned elements.
    for start in [0, 1] {
        let mut view = x.slice_mut(start..)?;
        view.scale(2.0)?;
        rig.ctx.flush()?;
        view.add_const(1.0)?;
        view.add_const(-1.0)?;
        assert_eq!(view.min()?, -8.0 * (1 + start) as f32);
        rig.ctx.flush()?;
    }
    assert_eq!((x.sum()?, x.slice(len - 2..)?.to_vec()?), (6.0 - 16.0, vec![0.0, -16.0]));
    Ok(())
}

/// <https://github.com/llnl/RAJA/issues/1871>
fn sums_repeat_on_a_busy_machine(rig: &Rig) -> Outcome {
    let x = rig.vector(&[1e16f64, 1.0, -1e16, 1.0].repeat(1 << 18))?;
    let ones = rig.vector(&vec![1.0; x.len()])?;
    let mut load = NVector::<f64>::zeros(&rig.sibling(Queueing::Off)?, 1 << 20)?;
    let (first, done) = (x.dot(&ones)?, AtomicBool::new(false));
    let dots = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                load.add_const(1.0).and(load.sum()).expect("a working context");
            }
        });
        let dots = (0..1000).map(|run| rig.ctx.set_threads([1, 8][run / 500]).and(x.dot(&ones)));
        let dots = dots.collect::<Result<Vec<_>>>();
        done.store(true, Relaxed);
        dots
    })?;
    assert!(dots.iter().all(|dot| dot.to_bits() == first.to_bits()), "{first}, then {dots:?}");
    Ok(())
}

/// <https://github.com/SciML/DiffEqGPU.jl/issues/175>
fn lists_take_one_launch_and_one_wait(rig: &Rig) -> Outcome {
    let (xs, mut z) = (rig.vectors(&[vec![1.0], vec![10.0], vec![100.0]])?, rig.zeros(1)?);
    let cost =
        rig.cost(|| Ok(z.linear_combination(&[1.0, 2.0, 3.0], &xs).and(rig.ctx.flush())?))?;
    assert_eq!((cost.launches, cost.waits, z.to_vec()?), (1, 0, vec![321.0]));
    for count in [8, 100] {
        let mut dots = vec![0.0; count];
        let cost = rig.cost(|| Ok(z.dot_multi(xs.iter().cycle().take(count), &mut dots)?))?;
        let expected = [321.0, 3210.0, 32100.0].into_iter().cycle().take(count);
        assert_eq!((cost.waits, dots), (1, expected.collect()));
    }
    Ok(())
}

/// <https://github.com/chelsea0x3b/cudarc/issues/386>
fn small_updates_cost_no_waits(rig: &Rig) -> Outcome {
    let (x, mut z) = (rig.vector(&[1.0; 32])?, rig.zeros(32)?);
    let memory = rig.ctx.memory_stats();
    let cost = rig.cost(|| Ok((0..1000).try_for_each(|_| z.axpy(2.0, &x))?))?;
    assert!(cost.launches <= 1000 && cost.waits == 0, "{cost:?}");
    assert_eq!((rig.ctx.memory_stats(), z.to_vec()?), (memory, vec![2000.0; 32]));
    Ok(())
}

/// <https://github.com/chelsea0x3b/cudarc/issues/314>
fn an_upload_outlives_its_source(rig: &Rig) -> Outcome {
    let len = 1 << 24;
    let pinned = |value| -> Result<NVector<f32>> {
        let mut vector = NVector::zeros_in(&rig.ctx, len, MemoryKind::Pinned)?;
        vector.host_overwrite()?.fill(value);
        Ok(vector)
    };
    let mut x = rig.zeros(len)?;
    x.copy_from(&pinned(1.0)?)?;
    let _sevens = pinned(7.0)?;
    assert_eq!(x.l1_norm()?, len as f32);
    Ok(())
}

/// <https://github.com/chelsea0x3b/cudarc/issues/590>
fn any_drop_order_is_safe(rig: &Rig) -> Outcome {
    for order in 0..24 {
        let stream = rig.ctx.cuda_stream().map(|it| it.context().new_stream()).transpose()?;
        let ctx = stream.as_ref().map_or_else(|| Ok(Context::cpu()), Context::on_stream)?;
        ctx.set_queueing(Queueing::Always)?;
        let mut vector = NVector::from_slice(&ctx, &[1.0, 2.0])?;
        vector.host_read_write()?[0] = 3.0;
        vector.scale(2.0)?;
        let mut owners: Vec<Box<dyn Any>> = vec![
            Box::new(ctx.reduce_partitioning()),
            Box::new(ctx),
            Box::new(stream),
            Box::new(vector),
        ];
        for index in [order % 4, order / 4 % 3, order / 12, 0] {
            owners.remove(index);
        }
        assert_eq!(rig.vector(&[1.0, 2.0])?.dot(&rig.vector(&[3.0, 4.0])?), Ok(11.0));
    }
    Ok(())
}

/// <https://github.com/SauersML/gam/issues/205>. On a machine with GPUs, the child sees none.
fn no_gpu_is_a_quiet_typed_error(rig: &Rig) -> Outcome {
    rig.in_child(&[("CUDA_VISIBLE_DEVICES", ""), ("WARPVEC_BACKEND", "")], || {
        let error = Context::cuda(0).expect_err("no GPU");
        assert!(matches!(error, Error::NoDriver | Error::NoSuchDevice { count: 0, .. }), "{error}");
        let ctx = Context::new()?;
        let (x, y) = (NVector::from_slice(&ctx, &[1., 2.])?, NVector::from_slice(&ctx, &[3., 4.])?);
        assert_eq!((ctx.is_gpu(), x.dot(&y)?), (false, 11.0));
        Ok(())
    })
}

/// <https://github.com/ORNL/ReSolve/issues/282>
fn the_current_copy_is_always_read(rig: &Rig) -> Outcome {
    let mut x = rig.zeros(2)?;
    x.host_overwrite()?.copy_from_slice(&[1.0, 2.0]);
    x.scale(2.0)?;
    assert_eq!(*x.host_read()?, [2.0, 4.0]);
    x.host_read_write()?[0] = 5.0;
    assert_eq!(x.l1_norm()?, 9.0);
    Ok(())
}

/// <https://github.com/JuliaGPU/CuArrays.jl/pull/336>
fn the_host_waits_for_kernels(rig: &Rig) -> Outcome {
    for (kind, len) in [(MemoryKind::Pinned, 1 << 24), (MemoryKind::Managed, 1 << 20)] {
        let mut x = NVector::<f32>::zeros_in(&rig.ctx, len, kind)?;
        x.fill(3.0)?;
        assert_eq!(x.host_read()?[len - 1], 3.0, "{kind:?}");
        for side in [Location::Device, Location::Host] {
            x.add_const(1.0)?;
            rig.ctx.flush()?;
            x.prefetch(side)?;
        }
        assert_eq!(x.host_read()?[len - 1], 5.0, "{kind:?}, after prefetching");
    }
    Ok(())
}

/// <https://github.com/llnl/sundials/pull/980>
fn wrapped_memory_is_neither_copied_nor_freed(rig: &Rig) -> Outcome {
    let owner = rig.vector(&[1.0, 2.0, 3.0])?;
    let memory = rig.ctx.memory_stats();
    // SAFETY: the owner outlives the wrapper and the pointer, and is not otherwise used.
    let pointer = unsafe {
        let start = owner.acquire(Location::Device, Access::ReadWrite)?;
        NVector::from_raw_parts(&rig.ctx, start, 3, Location::Device)?.scale(2.0)?;
        Pointer::new(&rig.ctx, Location::Device, start, 3)
    };
    assert_eq!((pointer.read()?, rig.ctx.memory_stats()), (vec![2.0, 4.0, 6.0], memory));
    Ok(())
}
