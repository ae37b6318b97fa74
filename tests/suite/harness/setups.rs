//! The settings that a case is repeated under.

use warpvec::{Compiling, MemoryKind, Queueing};

use super::Backend;

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub name: &'static str,
    /// The block size and the most blocks, for both partitionings.
    pub blocks: Option<(u32, u32)>,
    pub queueing: Queueing,
    pub kind: MemoryKind,
    pub threads: Option<usize>,
    pub compiling: Compiling,
    /// Whether no vector may move to spare memory.
    pub is_starved: bool,
}

impl Setup {
    pub fn applies_to(&self, backend: Backend) -> bool {
        match backend {
            Backend::Cpu => self.compiling == DEFAULT.compiling,
            Backend::Cuda => self.threads.is_none(),
        }
    }
}

pub const DEFAULT: Setup = Setup {
    name: "default",
    blocks: None,
    queueing: Queueing::Auto,
    kind: MemoryKind::Device,
    threads: None,
    compiling: Compiling::InBackground,
    is_starved: false,
};
pub const UNQUEUED: Setup = Setup { name: "unqueued", queueing: Queueing::Off, ..DEFAULT };
pub const QUEUED: Setup = Setup { name: "queued", queueing: Queueing::Always, ..DEFAULT };

const ONE_WARP: Setup = Setup { name: "one_warp", blocks: Some((32, 1)), ..DEFAULT };
const ODD_BLOCKS: Setup = Setup { name: "odd_blocks", blocks: Some((96, 3)), ..QUEUED };
const BIG_BLOCKS: Setup = Setup { name: "big_blocks", blocks: Some((1024, 5)), ..DEFAULT };
/// More blocks than the host combines, so that the last block on the GPU does it.
const WIDE_GRID: Setup = Setup { name: "wide_grid", blocks: Some((32, 1030)), ..QUEUED };

const PINNED: Setup = Setup { name: "pinned", kind: MemoryKind::Pinned, ..DEFAULT };
const MANAGED: Setup = Setup { name: "managed", kind: MemoryKind::Managed, ..DEFAULT };

const ONE_THREAD: Setup = Setup { name: "one_thread", threads: Some(1), ..DEFAULT };
pub const THREE_THREADS: Setup = Setup { name: "three_threads", threads: Some(3), ..DEFAULT };

pub const COMPILED: Setup = Setup { name: "compiled", compiling: Compiling::AtOnce, ..QUEUED };
const STARVED: Setup = Setup { name: "starved", is_starved: true, ..QUEUED };

/// The ways in which a long program can come to be run.
pub const EXECUTIONS: &[Setup] = &[DEFAULT, QUEUED, STARVED, COMPILED, THREE_THREADS];
pub const QUEUEINGS: &[Setup] = &[DEFAULT, UNQUEUED, QUEUED];
pub const PARTITIONINGS: &[Setup] = &[DEFAULT, ONE_WARP, ODD_BLOCKS, BIG_BLOCKS, WIDE_GRID];
pub const KINDS: &[Setup] = &[DEFAULT, QUEUED, PINNED, MANAGED];
pub const ALL: &[Setup] = &[
    DEFAULT,
    UNQUEUED,
    QUEUED,
    ONE_WARP,
    ODD_BLOCKS,
    BIG_BLOCKS,
    WIDE_GRID,
    PINNED,
    MANAGED,
    ONE_THREAD,
    THREE_THREADS,
    COMPILED,
];
