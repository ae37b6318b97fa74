//! Own kernels on a GPU. Without one these are ignored, or fail if `WARPVEC_REQUIRE_GPU=1`.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use own_kernel::{PTX, Ring, reference};
use warpvec::{
    Context, Error, LaunchShape, MemoryKind, NVector, ReducePartitioning, Result,
    StreamPartitioning,
};

const LENGTHS: [usize; 6] = [0, 1, 2, 33, 1000, 100_003];
/// Block sizes and bounds on the grid.
const SHAPES: [(u32, u32); 5] = [(32, 1), (96, 7), (256, 300), (32, 2000), (1024, 3)];

fn main() -> ExitCode {
    let required = std::env::var_os("WARPVEC_REQUIRE_GPU").is_some_and(|value| value == "1");
    let ignored = !required && warpvec::devices().is_ok_and(|devices| devices.is_empty());
    macro_rules! trials {
        ($($test:ident),*) => {vec![$(
            Trial::test(stringify!($test), || Ok($test(&Context::cuda(0)?)?)).with_ignored_flag(ignored)
        ),*]};
    }
    let trials = trials![
        a_stream_kernel_sees_its_partitioning,
        a_reduction_sees_its_partitioning,
        kernels_are_ordered_with_queued_work,
        kernels_take_views_and_every_kind_of_memory,
        grid_reduce_is_right_and_repeatable,
        each_block_leaves_its_result_in_the_scratch,
        mistakes_are_typed_errors
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The number of blocks that `items` should get.
fn grid_for(items: usize, (block_size, max_blocks): (u32, u32)) -> u32 {
    (items as u32).div_ceil(block_size).clamp(1, max_blocks)
}

/// Checks what a probe wrote, and what the partitioning announced, against the intended shape.
fn assert_trace(trace: &[f64], announced: LaunchShape, shape: (u32, u32)) {
    let (grid, block) = (grid_for(trace.len() / 3, shape), shape.0);
    assert_eq!((announced.grid_size, announced.block_size), (grid, block));
    for (item, seen) in (0..).zip(trace.chunks(3)) {
        assert_eq!(seen, [grid, block, item % (grid * block)].map(f64::from), "item {item}");
    }
}

fn a_stream_kernel_sees_its_partitioning(ctx: &Context) -> Result<()> {
    let kernel = ctx.load_module(PTX)?.kernel("trace")?;
    let mut cases = vec![(StreamPartitioning::one_pack_per_thread(128)?, (128, u32::MAX))];
    for shape in SHAPES {
        cases.push((StreamPartitioning::grid_stride(shape.0, shape.1)?, shape));
    }
    for (partitioning, shape) in cases {
        for items in LENGTHS {
            let mut trace = NVector::<f64>::zeros(ctx, 3 * items)?;
            let launch = kernel.launch().overwrite(&mut trace).scalar(items);
            // SAFETY: the arguments are the kernel's, and it writes three elements for each item.
            unsafe { launch.stream(&partitioning, items)? };
            assert_trace(&trace.to_vec()?, partitioning.for_items(items), shape);
        }
    }
    Ok(())
}

fn a_reduction_sees_its_partitioning(ctx: &Context) -> Result<()> {
    let kernel = ctx.load_module(PTX)?.kernel("census")?;
    for shape in SHAPES {
        let partitioning = ReducePartitioning::new(ctx, shape.0, shape.1)?;
        for items in LENGTHS {
            let mut trace = NVector::<f64>::zeros(ctx, 3 * items)?;
            let launch = kernel.launch().overwrite(&mut trace).scalar(items);
            // SAFETY: as above, and all its threads call `grid_reduce`.
            let threads = unsafe { launch.reduce(&partitioning, items)? };
            assert_eq!(threads, f64::from(grid_for(items, shape) * shape.0));
            assert_trace(&trace.to_vec()?, partitioning.for_items(items), shape);
        }
    }
    Ok(())
}

fn kernels_are_ordered_with_queued_work(ctx: &Context) -> Result<()> {
    let ring = Ring::load(ctx)?;
    for len in LENGTHS {
        let field = reference::field(len);
        let mut u = NVector::from_slice(ctx, &field)?;
        let (mut rate, mut earlier) = (u.try_clone()?, NVector::zeros(ctx, len)?);
        ctx.flush()?;
        // Queued: a read of what the kernel overwrites, a write to it, and a write to its input.
        earlier.copy_from(&rate)?;
        rate.fill(f64::NAN)?;
        u.scale(0.5)?;
        ring.fisher(&mut rate, &u, 3.0)?;
        u.fill(f64::NAN)?;

        let halved: Vec<f64> = field.iter().map(|u| u * 0.5).collect();
        assert!(reference::agree(&rate.to_vec()?, &reference::fisher(&halved, 3.0)), "{len}");
        assert_eq!(earlier.to_vec()?, field);
    }
    Ok(())
}

fn kernels_take_views_and_every_kind_of_memory(ctx: &Context) -> Result<()> {
    let (ring, field) = (Ring::load(ctx)?, reference::field(1000));
    let mut expected = field.clone();
    expected[503..1000].copy_from_slice(&reference::fisher(&field[1..498], 3.0));
    for kind in [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed] {
        let mut whole = NVector::zeros_in(ctx, field.len(), kind)?;
        whole.host_overwrite()?.copy_from_slice(&field);
        let (front, mut back) = whole.split_at_mut(503)?;
        ring.fisher(&mut back, &front.slice(1..498)?, 3.0)?;
        assert!(reference::agree(&whole.host_read()?, &expected), "{kind:?}");
    }
    Ok(())
}

fn grid_reduce_is_right_and_repeatable(ctx: &Context) -> Result<()> {
    let ring = Ring::load(ctx)?;
    for (block_size, max_blocks) in SHAPES {
        ctx.set_reduce_partitioning(ReducePartitioning::new(ctx, block_size, max_blocks)?)?;
        for field in LENGTHS.map(reference::field) {
            let u = NVector::from_slice(ctx, &field)?;
            let variation = ring.variation(&u)?;
            assert!(reference::agree(&[variation], &[reference::jumps(&field).sum()]));
            // A built-in reduction in between shares the scratch.
            assert!(reference::agree(&[u.sum()?], &[field.iter().sum()]));
            assert_eq!(ring.variation(&u)?.to_bits(), variation.to_bits());
        }
    }
    Ok(())
}

fn each_block_leaves_its_result_in_the_scratch(ctx: &Context) -> Result<()> {
    let ring = Ring::load(ctx)?;
    for shape in SHAPES {
        let partitioning = ReducePartitioning::new(ctx, shape.0, shape.1)?;
        for field in LENGTHS.map(reference::field) {
            let mut expected = vec![0.0_f64; grid_for(field.len(), shape) as usize];
            for (i, jump) in reference::jumps(&field).enumerate() {
                let block = i / shape.0 as usize % expected.len();
                expected[block] = expected[block].max(jump);
            }
            assert_eq!(ring.steepest(&NVector::from_slice(ctx, &field)?, &partitioning)?, expected);
        }
    }
    Ok(())
}

fn mistakes_are_typed_errors(ctx: &Context) -> Result<()> {
    let (ring, module) = (Ring::load(ctx)?, ctx.load_module(PTX)?);
    assert!(matches!(module.kernel("absent"), Err(Error::NoSuchKernel { .. })));
    assert!(matches!(Context::cpu().load_module(PTX), Err(Error::NeedsGpu)));
    let broken = ctx.load_module(&PTX.replacen("ret;", "misspelt;", 1));
    assert!(matches!(broken, Err(Error::ModuleRejected { log, .. }) if log.contains("misspelt")));

    let u = NVector::from_slice(ctx, &[0.25, 1.0])?;
    let other = Context::cuda(0)?;
    assert_eq!(ring.variation(&NVector::zeros(&other, 2)?), Err(Error::ContextMismatch));
    assert_eq!(ring.steepest(&u, &other.reduce_partitioning()), Err(Error::ContextMismatch));
    let unequal = ring.fisher(&mut NVector::zeros(ctx, 3)?.view_mut(), &u, 1.0);
    assert_eq!(unequal, Err(Error::LengthMismatch { expected: 2, found: 3 }));
    assert_eq!(ring.variation(&u)?, 1.5);
    Ok(())
}
