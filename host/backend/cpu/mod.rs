//! The CPU back end.

mod dispatch;
mod groups;
mod loops;
mod lowering;
mod order;
mod patterns;
mod prefetch;
mod short;
mod steps;
mod stretches;
mod team;
#[cfg(test)]
mod tests;
mod tiles;
mod wave;

use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use dispatch::Loops;
use loops::{LANE_BYTES, Lanes};
use lowering::Lowered;
use order::Division;
use parking_lot::Mutex;
pub(crate) use short::{SHORT_BYTES, ShortPath};
use stretches::{Dealer, part};
pub(crate) use team::SharedTeam;
pub use team::ThreadTeam;
use team::Workers;
use tiles::{Room, Sweeper, TILE_BYTES, Workspace};

use super::cache::ShapeCache;
use super::{Borrow, Work};
use crate::program::{Blocks, Program};
use crate::real::Extent;
use crate::{Error, Result};

/// The part of a vector below which another thread costs more than it gains.
const SHARE_BYTES: usize = 32 << 10;

pub(crate) const STREAM_BLOCKS: Blocks = Blocks::fixed(256, Blocks::UNBOUNDED);
/// Independent of the machine, so that all CPUs give the same bits.
pub(crate) const REDUCE_BLOCKS: Blocks = Blocks::fixed(1024, 512);

pub(crate) struct Cpu {
    pub threads: usize,
    pub team: SharedTeam,
    lowered: ShapeCache<Lowered>,
    /// One for each share of a sweep, each with `room`.
    workspaces: Vec<Mutex<Workspace>>,
    room: Room,
    dealer: Dealer,
}

/// How a program's sweeps are divided, and where a reduction's blocks meet.
pub(super) struct Partitioning<'a> {
    pub stream: Blocks,
    pub reduce: Blocks,
    pub partials: &'a [AtomicU64],
}

impl Cpu {
    pub(crate) fn new() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            team: SharedTeam::new(Workers::default()),
            lowered: ShapeCache::default(),
            workspaces: Vec::new(),
            room: Room::default(),
            dealer: Dealer::default(),
        }
    }

    pub(crate) fn name() -> String {
        format!("CPU ({})", Loops::best().instruction_set)
    }

    /// Runs `program`, and appends its reductions' results to `results`.
    ///
    /// # Safety
    /// As for [`super::Backend::run`].
    pub(super) unsafe fn run(
        &mut self,
        Program { shape, bindings }: &mut Program,
        Partitioning { stream, reduce, partials }: Partitioning,
        borrow: Borrow,
        results: &mut Vec<f64>,
    ) -> Result<Work> {
        let Self { threads, team, lowered, workspaces, room, dealer } = self;
        let lowered = lowered.get(shape, Lowered::new);
        // By length alone, so that a thread meets the same part of a vector in every call.
        let shares_of = |extent: Extent| {
            if extent.bytes() <= SHORT_BYTES {
                1
            } else {
                (extent.bytes() / SHARE_BYTES).min(*threads)
            }
        };
        let most_shares = bindings.extents.iter().copied().map(shares_of).max().unwrap_or(1);
        if most_shares > workspaces.len() || lowered.room.max(*room) != *room {
            grow(workspaces, most_shares, lowered.room.max(*room))?;
            *room = lowered.room.max(*room);
        }
        for domain in &lowered.temporaries {
            let address = domain.map_or(Ok(0), |domain| borrow(bindings.extent(domain)))?;
            bindings.temporaries.push(address);
        }

        let (bindings, workspaces) = (&*bindings, &workspaces[..]);
        if let Some(wave) = &lowered.wave {
            let extent = bindings.extent(wave.passes[0].0.domain);
            let (tile, worthwhile) =
                (extent.precision.elements_in(TILE_BYTES), extent.len / (2 * wave.margin()).max(1));
            let tiles = extent.len.div_ceil(tile);
            let shares = shares_of(extent).min(worthwhile).clamp(1, tiles);
            let prefetches = wave.passes[0].0.gains_from_prefetching(extent.bytes() / shares);
            team.run(shares, &move |share| {
                let (tiles, workspace) =
                    (part(0..tiles, share, shares), &mut workspaces[share].lock());
                let share = tiles.start * tile..extent.len.min(tiles.end * tile);
                // SAFETY: the shares are disjoint, and there is room; the rest is the caller's duty.
                unsafe {
                    Sweeper::new(bindings, extent, prefetches, workspace).run_wave(wave, share)
                }
            });
        }
        for steps in &lowered.sweeps {
            let extent = bindings.extent(steps.domain);
            let division =
                Division::new(if steps.folds.is_empty() { stream } else { reduce }, extent);
            let shares = shares_of(extent).min(division.blocks);
            let prefetches = steps.gains_from_prefetching(extent.bytes() / shares);
            let sweep = dealer.deal(division.blocks, shares, extent.bytes());
            team.run(shares, &move |share| {
                let workspace = &mut workspaces[share].lock();
                let mut sweeper = Sweeper::new(bindings, extent, prefetches, workspace);
                // SAFETY: as above; each block is in one stretch.
                sweep.for_stretches(share, |blocks| unsafe {
                    sweeper.run_blocks(steps, division, blocks, partials)
                });
            });
            for (index, &combine) in steps.combines.iter().enumerate() {
                let partial = |block: usize| {
                    f64::from_bits(partials[block * steps.combines.len() + index].load(Relaxed))
                };
                results.push(order::total(combine, (0..division.blocks).map(partial)));
            }
        }
        let bytes_moved =
            lowered.traffic.iter().map(|&domain| bindings.extent(domain).bytes()).sum();
        Ok(Work {
            launches: lowered.sweeps.len() + usize::from(lowered.wave.is_some()),
            bytes_moved,
        })
    }
}

/// Makes at least `count` workspaces with `room` each. After an error, all have the room that they had.
#[cold]
fn grow(workspaces: &mut Vec<Mutex<Workspace>>, count: usize, room: Room) -> Result<()> {
    let enlarge = |workspace: &mut Workspace| {
        let groups = room.bytes.div_ceil(LANE_BYTES).max(workspace.memory.len());
        let reserved = workspace.memory.try_reserve_exact(groups - workspace.memory.len());
        reserved.map_err(|_| Error::OutOfMemory { bytes: room.bytes })?;
        workspace.memory.resize(groups, Lanes::UNSET);
        workspace.table.resize(room.entries.max(workspace.table.len()), 0);
        Ok(())
    };
    workspaces.iter_mut().try_for_each(|workspace| enlarge(workspace.get_mut()))?;
    while workspaces.len() < count {
        let mut workspace = Workspace::default();
        enlarge(&mut workspace)?;
        workspaces.push(Mutex::new(workspace));
    }
    Ok(())
}
