//! The partitionings' shapes, and that launches follow them.

use std::sync::mpsc::{Sender, channel};

use warpvec::{Error, ReducePartitioning, StreamPartitioning, ThreadTeam};

use crate::harness::setups::QUEUED;
use crate::harness::{Backend, Outcome, Rig, Suite, cases};
use crate::support::data::{MEDIUM, long, table};
use crate::support::ptx;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("partitioning").with(&[QUEUED]) =>
        shapes_follow_the_length,
        defaults_suit_the_device,
        illegal_shapes_are_refused,
        scratch_belongs_to_one_context,
        each_block_leaves_its_sum_in_the_scratch,
        the_order_of_a_sum_follows_the_partitioning,
    );
    cases!(suite.group("partitioning").only(Backend::Cpu) => threads_take_whole_blocks);
    cases!(suite.group("partitioning").only(Backend::Cuda) => a_kernel_sees_the_shape);
}

fn shapes_follow_the_length(rig: &Rig) -> Outcome {
    let direct = StreamPartitioning::one_pack_per_thread(96)?;
    let strided = StreamPartitioning::grid_stride(96, 7)?;
    let reduce = ReducePartitioning::new(&rig.ctx, 96, 7)?;
    assert_eq!((direct.max_blocks(), strided.max_blocks()), (None, Some(7)));
    assert_eq!((reduce.block_size(), reduce.max_blocks()), (96, 7));
    for (len, blocks) in [(0, 1), (192, 1), (193, 2), (1920, 10), (192 << 28, 1 << 28)] {
        assert_eq!(direct.for_len::<f64>(len).grid_size, blocks);
        assert_eq!(direct.for_len::<f32>(2 * len).grid_size, blocks);
        for shape in [strided.for_len::<f64>(len), reduce.for_len::<f64>(len)] {
            assert_eq!((shape.grid_size, shape.block_size), (blocks.min(7), 96));
        }
    }
    assert_eq!(direct.for_len::<f64>(usize::MAX).grid_size, i32::MAX as u32);
    assert!(reduce.for_len::<f64>(1).shared_bytes >= 96 / 32 * 8, "room for each warp's result");
    Ok(())
}

fn defaults_suit_the_device(rig: &Rig) -> Outcome {
    let shape = rig.ctx.reduce_partitioning().for_len::<f64>(1 << 30);
    assert_eq!(shape.block_size, rig.ctx.reduce_partitioning().block_size());
    match rig.ctx.device() {
        Some(device) => assert!(shape.grid_size.is_multiple_of(device.multiprocessors)),
        None => assert!(shape.grid_size >= 64, "too few blocks for a large machine's cores"),
    }
    Ok(())
}

fn illegal_shapes_are_refused(rig: &Rig) -> Outcome {
    let is_refused = |error, size, most| {
        matches!(error, Some(Error::BadPartitioning { block_size, blocks, .. })
            if (block_size, blocks) == (size, most))
    };
    for (size, most) in [(0, 1), (16, 1), (33, 1), (1056, 1), (32, 0), (32, 1 << 31)] {
        assert!(is_refused(StreamPartitioning::grid_stride(size, most).err(), size, most));
        assert!(is_refused(ReducePartitioning::new(&rig.ctx, size, most).err(), size, most));
    }
    assert!(is_refused(ReducePartitioning::new(&rig.ctx, 32, 65_537).err(), 32, 65_537));
    assert!(StreamPartitioning::one_pack_per_thread(100).is_err());
    Ok(())
}

fn scratch_belongs_to_one_context(rig: &Rig) -> Outcome {
    let foreign = ReducePartitioning::new(&rig.sibling(rig.setup.queueing)?, 64, 3)?;
    let scratch = rig.ctx.reduce_partitioning().device_scratch();
    assert_eq!(rig.ctx.set_reduce_partitioning(foreign), Err(Error::ContextMismatch));
    assert_eq!(rig.vector(&[3.0, 4.0])?.norm()?, 5.0);
    assert_eq!(rig.ctx.reduce_partitioning().device_scratch(), scratch);
    Ok(())
}

/// The grids are too wide for the GPU to send its blocks' sums straight to the host.
fn each_block_leaves_its_sum_in_the_scratch(rig: &Rig) -> Outcome {
    for (size, most) in [(32, 1030), (96, 1100)] {
        let partitioning = ReducePartitioning::new(&rig.ctx, size, most)?;
        rig.ctx.set_reduce_partitioning(partitioning.clone())?;
        let (per_block, most) = (4 * size as usize, most as usize);
        let mut x = rig.vector(&vec![1.0; per_block * most])?;
        for value in [1.0, 2.0] {
            assert_eq!(x.sum()?, value * x.len() as f64);
            let scratch = partitioning.copy_scratch_to_host()?;
            assert_eq!(size_of_val(&scratch[..]), partitioning.scratch_bytes());
            assert_eq!(scratch[..most], vec![value * per_block as f64; most]);
            // SAFETY: the host scratch is not empty, and nothing is writing it.
            assert_eq!(unsafe { *partitioning.host_scratch() }, scratch[0]);
            // The second round's sum is part of a fused program.
            x.scale(2.0)?;
        }
    }
    Ok(())
}

fn the_order_of_a_sum_follows_the_partitioning(rig: &Rig) -> Outcome {
    let vectors = rig.vectors(&table::<f64>(1, 8, MEDIUM))?;
    let mut seen = Vec::new();
    for (size, most) in [(32, 1), (32, 7), (96, 3), (1024, 5)] {
        rig.ctx.set_reduce_partitioning(ReducePartitioning::new(&rig.ctx, size, most)?)?;
        let sums = vectors.iter().map(|x| x.sum()).collect::<Result<Vec<_>, _>>()?;
        assert!(!seen.contains(&sums), "{most} blocks of {size} round as another shape does");
        seen.push(sums);
    }
    Ok(())
}

/// Reports how many shares each operation has.
struct CountingTeam(Sender<usize>);

// SAFETY: it runs every share once, before it returns.
unsafe impl ThreadTeam for CountingTeam {
    fn run(&mut self, count: usize, share: &(dyn Fn(usize) + Sync)) {
        self.0.send(count).expect("a listening test");
        (0..count).rev().for_each(share);
    }
}

fn threads_take_whole_blocks(rig: &Rig) -> Outcome {
    let (sender, counts) = channel();
    let mut x = rig.zeros::<f64>(long::<f64>())?;
    rig.ctx.flush()?;
    rig.ctx.set_thread_team(CountingTeam(sender));
    for (threads, blocks, shares) in
        [(4, 100, Some(4)), (4, 3, Some(3)), (4, 1, None), (1, 9, None)]
    {
        let partitioning = StreamPartitioning::grid_stride(64, blocks)?;
        rig.ctx.set_threads(threads)?;
        rig.ctx.set_stream_partitioning(partitioning);
        assert_eq!((rig.ctx.threads(), rig.ctx.stream_partitioning()), (threads, partitioning));
        x.add_const(1.0)?;
        rig.ctx.flush()?;
        assert_eq!(counts.try_recv().ok(), shares);
    }
    assert_eq!((x.min()?, x.max()?), (4.0, 4.0));
    Ok(())
}

fn a_kernel_sees_the_shape(rig: &Rig) -> Outcome {
    let kernel = rig.ctx.load_module(&ptx::kernels())?.kernel("shape")?;
    let mut seen = rig.zeros::<f32>(2)?;
    for (partitioning, expected) in [
        (StreamPartitioning::one_pack_per_thread(64)?, [16.0, 64.0]),
        (StreamPartitioning::grid_stride(96, 5)?, [5.0, 96.0]),
    ] {
        // SAFETY: the kernel takes one pointer, and all its threads write the same two values.
        unsafe { kernel.launch().overwrite(&mut seen).stream(&partitioning, 1000)? };
        assert_eq!(seen.to_vec()?, expected);
    }
    Ok(())
}
