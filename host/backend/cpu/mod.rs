//! The CPU back end.

mod dispatch;
mod groups;
mod loops;
mod prefetch;
mod short;
mod steps;
mod team;
mod tiles;

use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use dispatch::Loops;
pub(crate) use short::{SHORT_BYTES, ShortPath};
use steps::Steps;
pub use team::ThreadTeam;
use team::Workers;
use tiles::{BlockRanges, Job};

use crate::partitioning::Blocks;
use crate::queue::Program;

/// The part of a vector below which another thread costs more than it gains.
const SHARE_BYTES: usize = 32 << 10;

pub(crate) const STREAM_BLOCKS: Blocks = Blocks::fixed(256, Blocks::UNBOUNDED);
/// Independent of the machine, so that all CPUs give the same bits.
pub(crate) const REDUCE_BLOCKS: Blocks = Blocks::fixed(1024, 512);

pub(crate) struct Cpu {
    pub threads: usize,
    pub team: Box<dyn ThreadTeam>,
    steps: Steps,
}

impl Cpu {
    pub(crate) fn new() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            team: Box::new(Workers::default()),
            steps: Steps::default(),
        }
    }

    pub(crate) fn name() -> String {
        format!("CPU ({})", Loops::best().instruction_set)
    }

    /// Runs `program`, appends its reductions' results to `results`, and returns the bytes moved.
    ///
    /// # Safety
    /// The program's vectors must be valid, and the caller must have the right to read its loads
    /// and write its stores.
    pub(crate) unsafe fn run(
        &mut self,
        program: &Program,
        blocks: Blocks,
        partials: &mut [f64],
        results: &mut Vec<f64>,
    ) -> usize {
        let ranges = BlockRanges::new(blocks, program.extent);
        // SAFETY: the types have one layout on 64-bit targets, and the borrow is exclusive.
        let partials = unsafe { &*(std::ptr::from_mut(partials) as *const [AtomicU64]) };

        // By length alone, so that a thread meets the same part of a vector in every call.
        let bytes = program.extent.bytes();
        let useful = if bytes <= SHORT_BYTES { 1 } else { bytes / SHARE_BYTES };
        let shares = useful.min(self.threads).min(ranges.count);
        self.steps.lower(program);
        self.steps.plan_prefetching(program, bytes / shares);
        let job = Job {
            loops: Loops::best(),
            precision: program.extent.precision,
            maps: &self.steps.maps,
            reductions: &self.steps.reductions,
            late_stores: &self.steps.late_stores,
            ranges,
            prefetched: &self.steps.prefetched,
            partials,
        };
        // It holds the job itself: each pointer that a worker follows is a miss in its cache.
        let share = move |share: usize| {
            let first_block = |share: usize| share * job.ranges.count / shares;
            // SAFETY: the shares are disjoint; the rest is the caller's duty.
            unsafe { job.run(first_block(share)..first_block(share + 1)) }
        };
        if shares == 1 {
            share(0)
        } else {
            self.team.run(shares, &share)
        }

        let count = program.reductions.len();
        for (index, reduction) in program.reductions.iter().enumerate() {
            let combine = reduction.opcode.combine();
            let blocks = (0..ranges.count)
                .map(|block| f64::from_bits(partials[block * count + index].load(Relaxed)));
            results.push(blocks.fold(combine.identity(), |a, b| combine.apply(a, b)));
        }
        program.bytes_moved()
    }
}
