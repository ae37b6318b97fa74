//! Estimates how long kernels take, in µs, to choose a cut and a patch. The rates are an H100's,
//! for one multiprocessor. Only their ratios matter, and no result depends on them.

use super::phases::Phases;
use crate::backend::cuda::DeviceInfo;
use crate::program::{LaunchShape, Pass};
use crate::real::Precision;

/// A launch, with the time that multiprocessors idle as it starts and ends.
const LAUNCH: f64 = 6.0;
/// A multiprocessor's share of the memory bus, and what it can draw from the cache, in bytes a µs.
const BUS_RATE: f64 = 19e3;
const CACHE_RATE: f64 = 60e3;
const CYCLES: f64 = 1.6e3;
/// A block's first loads, and each of its barriers.
const LOAD_LATENCY: f64 = 1.2;
const BARRIER: f64 = 0.1;
/// A patch's rows begin anywhere, so each moves about this many bytes that it does not use.
const ROW_WASTE: f64 = 64.0;
/// With fewer cells in hand, a multiprocessor's arithmetic waits for its own results.
const CELLS_TO_KEEP_BUSY: f64 = 2048.0;
/// A function is one long chain of steps, whose waits only other threads can fill.
const THREADS_FOR_FUNCTIONS: f64 = 512.0;

const REGISTERS: u32 = 1 << 16;
/// What a thread needs beside its elements' values: addresses, coordinates and passing results.
const SPARE_REGISTERS: u32 = 32;
const REGISTERS_FOR_FUNCTIONS: u32 = 16;
/// A longer kernel takes too long to compile, and leaves the instruction cache.
const MAX_INSTRUCTIONS: f64 = 6000.0;

/// What the choice needs to know of a device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub multiprocessors: u32,
    pub shared_bytes: u32,
    /// Whether its `f64` arithmetic is about half as fast as `f32`, and not a 64th.
    pub has_fast_doubles: bool,
}

impl Target {
    pub fn of(device: &DeviceInfo) -> Self {
        Self {
            multiprocessors: device.multiprocessors,
            shared_bytes: device.shared_bytes_per_block,
            has_fast_doubles: matches!(device.architecture, 70 | 80 | 90 | 100),
        }
    }
}

/// About how many instructions one element takes.
pub(super) fn instructions(pass: &Pass) -> f64 {
    pass.shape.nodes.iter().map(|node| node.operation.cost() as f64).sum()
}

/// What a pass does for one element.
#[derive(Clone, Copy)]
struct Workload {
    instructions: f64,
    has_functions: bool,
    /// The time that a multiprocessor's arithmetic takes.
    arithmetic: f64,
    loaded_bytes: f64,
    stored_bytes: f64,
}

impl Workload {
    fn of(pass: &Pass, target: Target) -> Self {
        // Instructions a cycle. With fast doubles that exceeds their 64 lanes, as some go elsewhere.
        let lanes = match pass.shape.precision {
            Precision::Single => 100.0,
            Precision::Double if target.has_fast_doubles => 80.0,
            Precision::Double => 2.0,
        };
        let (instructions, element_bytes) = (instructions(pass), pass.shape.precision.bytes());
        Self {
            instructions,
            has_functions: pass.shape.nodes.iter().any(|node| node.operation.cost() > 8),
            arithmetic: instructions / (lanes * CYCLES),
            loaded_bytes: (pass.loads.len() * element_bytes) as f64,
            stored_bytes: (pass.stores.len() * element_bytes) as f64,
        }
    }

    fn bytes(self, loaded: f64, stored: f64) -> f64 {
        self.loaded_bytes * loaded + self.stored_bytes * stored
    }
}

pub(super) fn flat_time(pass: &Pass, len: f64, target: Target) -> f64 {
    let (work, share) = (Workload::of(pass, target), len / f64::from(target.multiprocessors));
    LAUNCH + LOAD_LATENCY + (work.bytes(share, share) / BUS_RATE).max(work.arithmetic * share)
}

/// The part of a grid that one block takes.
#[derive(Clone, Debug)]
pub(super) struct Patch {
    pub phases: Phases,
    /// The block's threads along each axis.
    pub threads: [u32; 3],
    /// Each thread takes `depth` cells along the axis `along`.
    pub depth: u32,
    pub along: usize,
    /// How many blocks a multiprocessor is to hold.
    pub resident: u32,
    pub element_bytes: u32,
    pub time: f64,
}

impl Patch {
    /// `None` if no patch fits a multiprocessor and is larger than its halo.
    pub fn quickest(pass: &Pass, target: Target) -> Option<Self> {
        let (phases, work) = (Phases::new(pass), Workload::of(pass, target));
        let along = phases.cells.iter().position(|size| size.get() > 1).unwrap_or(2);
        let element_bytes = pass.shape.precision.bytes() as u32;
        let mut trial = Self {
            phases,
            threads: [1; 3],
            depth: 1,
            along,
            resident: 1,
            element_bytes,
            time: f64::INFINITY,
        };
        let mut best = trial.clone();
        for block in [256, 512, 1024] {
            for width in [16, 32, 64, 128, block] {
                for layers in [1, 2, 4] {
                    for depth in 1..=12 {
                        (trial.threads, trial.depth) =
                            ([layers, block / width / layers, width], depth);
                        if trial.estimate(work, target).is_some() && trial.time < best.time {
                            best.clone_from(&trial);
                        }
                    }
                }
            }
        }
        best.time.is_finite().then_some(best)
    }

    /// The patch's cells along each axis, with its halo.
    pub fn size(&self) -> [u32; 3] {
        std::array::from_fn(|axis| {
            self.threads[axis] * if axis == self.along { self.depth } else { 1 }
        })
    }

    /// The cells that it stores along each axis.
    pub fn interior(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.size()[axis].saturating_sub(2 * self.phases.halo[axis]))
    }

    /// How many patches cover each axis.
    pub fn counts(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.phases.cells[axis].get().div_ceil(self.interior()[axis]))
    }

    /// The elements from one cell of the patch to the next, in shared memory.
    pub fn strides(&self) -> [u32; 3] {
        let [_, rows, columns] = self.size();
        [rows * columns, columns, 1]
    }

    /// The elements on either side of a plane that its outermost cells read, and discard.
    pub fn padding(&self) -> u32 {
        (0..3).map(|axis| self.phases.halo[axis] * self.strides()[axis]).max().unwrap_or(0)
    }

    /// The elements from one plane of shared memory to the next.
    pub fn plane(&self) -> u32 {
        self.size().iter().product::<u32>() + self.padding()
    }

    pub fn launch_shape(&self) -> LaunchShape {
        let elements = self.phases.planes().iter().sum::<u32>() * self.plane() + self.padding();
        LaunchShape {
            grid_size: self.counts().iter().product(),
            block_size: self.threads.iter().product(),
            shared_bytes: elements * self.element_bytes,
        }
    }

    /// Sets `resident` and `time`, if the patch is possible.
    fn estimate(&mut self, work: Workload, target: Target) -> Option<()> {
        let is_possible = !self.interior().contains(&0)
            && self.threads[..self.along].iter().all(|&threads| threads == 1);
        let is_short =
            self.depth == 1 || f64::from(self.depth) * work.instructions <= MAX_INSTRUCTIONS;
        let LaunchShape { grid_size, block_size, shared_bytes } =
            (is_possible && is_short).then(|| self.launch_shape())?;
        let values = self.depth * (self.phases.live * self.element_bytes / 4 + 1);
        let registers =
            (values + SPARE_REGISTERS + u32::from(work.has_functions) * REGISTERS_FOR_FUNCTIONS)
                .next_multiple_of(8);
        self.resident = (REGISTERS / (block_size * registers))
            .min(target.shared_bytes / shared_bytes)
            .min(1024 / block_size);
        if registers > 255 || self.resident == 0 {
            return None;
        }

        let volume = |sizes: [u32; 3]| f64::from(sizes.iter().product::<u32>());
        let waves = grid_size.div_ceil(target.multiprocessors);
        let together = f64::from(self.resident.min(waves));
        let stalls =
            if work.has_functions && together * f64::from(block_size) < THREADS_FOR_FUNCTIONS {
                3.0
            } else if together * volume(self.size()) < CELLS_TO_KEEP_BUSY {
                1.25
            } else {
                1.0
            };
        let arithmetic = stalls * work.arithmetic * volume(self.size());
        let [loading, storing] = [self.size(), self.interior()]
            .map(|[_, _, row]| 1.0 + ROW_WASTE / f64::from(row * self.element_bytes));
        let memory = work.bytes(loading * volume(self.size()), storing * volume(self.interior()))
            / CACHE_RATE;
        let waits =
            LOAD_LATENCY + BARRIER * self.phases.nodes.len() as f64 + arithmetic.min(memory);
        let share =
            volume(self.phases.cells.map(|size| size.get())) / f64::from(target.multiprocessors);
        let working = f64::from(waves) * (arithmetic.max(memory) + waits / together);
        self.time = LAUNCH + working.max(work.bytes(loading * share, storing * share) / BUS_RATE);
        Some(())
    }
}
