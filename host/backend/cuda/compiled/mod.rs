//! Gives a shape kernels of its own.
//!
//! All arithmetic and synchronisation is Rust in `warpvec-kernels`, compiled ahead of time into
//! small [pieces]. Here they are only put in order, and the driver compiles the result. A pass
//! becomes a [flat] kernel, or, if it shifts values that it computes, a kernel on [patches](patch).

mod compiler;
mod costs;
mod exit;
mod flat;
mod patch;
mod phases;
mod pieces;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use compiler::Job;
use costs::{Patch, Target};
use warpvec_kernels::PACK_BYTES;
use warpvec_kernels::arguments::BLOCK_REDUCE_BYTES;

use super::Function;
use super::launch::Launch;
use crate::program::{Bindings, Blocks, Cut, Limits, Pass, Shape};
use crate::real::Precision;
use crate::{LaunchShape, Result};

/// The words of a kernel's one parameter that come before its loads, stores and coefficients.
#[derive(Clone, Copy)]
enum Header {
    Len,
    Origin,
    TileStep,
    GridStep,
    /// The first of the five fields of the scratch.
    Scratch,
}

const HEADER_WORDS: usize = Header::Scratch as usize + 5;
/// Every driver takes 4 KiB of parameters.
const MAX_WORDS: usize = 512;
/// The driver's time grows faster than a kernel's length, and the process's exit may wait for it.
const MAX_COST: usize = 2048;
/// The chains of shifts that are tried in one pass.
const REACHES: [u32; 8] = [0, 1, 2, 3, 4, 6, 8, 12];

/// What a kernel assumes beyond its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variant {
    stream_block: u32,
    /// 0 if the shape has no reduction.
    reduce_block: u32,
    /// Whether all vectors are aligned, and end with a whole pack.
    is_wide: bool,
    /// Whether a reduction's threads each take several packs.
    has_rounds: bool,
}

impl Variant {
    #[inline]
    pub fn new(bindings: &Bindings, stream: Blocks, reduce: Blocks, shape: &Shape) -> Self {
        let addresses =
            bindings.loads.iter().chain(&bindings.stores).fold(0, |bits, address| bits | address);
        let sizes = bindings.extents.iter().fold(0, |bits, extent| bits | extent.bytes() as u64);
        let packs = bindings.extent(0).packs();
        let reducing =
            (!shape.reductions.is_empty()).then(|| reduce.shape(packs, BLOCK_REDUCE_BYTES));
        Self {
            stream_block: stream.size,
            reduce_block: reducing.map_or(0, |shape| shape.block_size),
            is_wide: (addresses | sizes).is_multiple_of(PACK_BYTES as u64),
            has_rounds: reducing
                .is_some_and(|shape| packs > shape.grid_size as usize * shape.block_size as usize),
        }
    }
}

/// A shape's passes as PTX.
struct Source {
    cut: Cut,
    /// For each pass, its kernel, and the launch that it needs if that is not the partitioning's.
    kernels: Vec<(String, Option<LaunchShape>)>,
}

impl Source {
    fn new(shape: &Shape, variant: Variant, target: Target) -> Self {
        let (cut, patches) = quickest_cut(shape, target);
        let write = |(pass, patch): (&Pass, Option<Patch>)| match patch {
            Some(patch) => (patch::write(pass, &patch), Some(patch.launch_shape())),
            None => (flat::write(pass, variant), None),
        };
        Self { kernels: cut.passes.iter().zip(patches).map(write).collect(), cut }
    }
}

fn cut(shape: &Shape, reach: u32) -> Cut {
    let limits = Limits {
        fits: |size| {
            HEADER_WORDS + size.loads + size.stores + size.coefficients <= MAX_WORDS
                && size.cost <= MAX_COST
        },
        runs_alone: |_| false,
        reach,
        reduces_apart: false,
    };
    Cut::new(shape, limits)
}

/// The cut whose halos cost least against the passes that they save, with the patch of each pass
/// that has a halo.
fn quickest_cut(shape: &Shape, target: Target) -> (Cut, Vec<Option<Patch>>) {
    let shift = shape.nodes.iter().find_map(|node| shape.computed_shift(node));
    let len = shift.map_or(0, |shift| shift.len()) as f64;
    let estimate = |&reach: &u32| {
        let (cut, mut patches, mut time) = (cut(shape, reach), Vec::new(), 0.0);
        for pass in &cut.passes {
            let patch = if pass.has_halo { Some(Patch::quickest(pass, target)?) } else { None };
            time += patch
                .as_ref()
                .map_or_else(|| costs::flat_time(pass, len, target), |patch| patch.time);
            patches.push(patch);
        }
        Some((time, cut, patches))
    };
    let reaches = if shift.is_some() { &REACHES[..] } else { &REACHES[..1] };
    let quickest = reaches.iter().filter_map(estimate).min_by(|a, b| a.0.total_cmp(&b.0));
    quickest
        .map(|(_, cut, patches)| (cut, patches))
        .expect("a cut without halos is always possible")
}

/// A shape's passes, loaded.
pub(super) struct Compiled {
    pub cut: Cut,
    pub kernels: Vec<Kernel>,
}

pub(super) struct Kernel {
    function: Function,
    shape: Option<LaunchShape>,
    /// The argument, which is kept to spare an allocation.
    words: Vec<u64>,
}

impl Kernel {
    /// # Safety
    /// The kernel must have been made for `pass`, and for the variant of this launch. The bindings
    /// must be valid for the pass.
    #[inline]
    pub unsafe fn launch(&mut self, pass: &Pass, launch: Launch) -> Result<()> {
        let (Launch { bindings, extent, scratch, .. }, sweep) = (launch, launch.sweep());
        let bits = |&index: &u32| match (bindings.coefficients[index as usize], extent.precision) {
            (coefficient, Precision::Single) => u64::from((coefficient as f32).to_bits()),
            (coefficient, Precision::Double) => coefficient.to_bits(),
        };
        self.words.clear();
        self.words.extend([
            extent.len as u64,
            sweep.origin,
            sweep.tile_step as u64,
            sweep.grid_step as u64,
        ]);
        self.words.extend([scratch.partials as u64, scratch.ticket, scratch.results]);
        self.words.extend([scratch.sequence, scratch.host_combines].map(u64::from));
        self.words
            .extend(pass.loads.iter().chain(&pass.stores).map(|&place| bindings.address(place)));
        self.words.extend(pass.coefficients.iter().map(bits));
        // SAFETY: these are the words that the kernel declares; the rest is the caller's duty.
        unsafe {
            self.function
                .launch(self.shape.unwrap_or(launch.shape), &mut [self.words.as_mut_ptr().cast()])
        }
    }
}
