//! Chooses which pending values a launch stores.
//!
//! Take these calls on long vectors, all of which start in memory:
//!
//! ```text
//! t = a x + y      pending: t
//! c = x            pending: t, c
//! x = x t          pending: t, c, x
//! |x|              a launch must load x and y, and compute t and the new x
//! ```
//!
//! - The new `x` is *at hand*, since the launch computes it, and *costly*, since computing it again
//!   would load two vectors. So it is stored.
//! - `t` is too, the first times. If the [forecast](super::forecast) then sees that `t` is
//!   overwritten before anything reads it, `t` stays pending.
//! - `c` is cheap, so it stays pending. But `c` and `t` need the old `x`, which the store would
//!   destroy. So `x` *moves*: it is stored to spare memory, and the old memory serves them. With no
//!   memory to spare, they are stored as well.
//!
//! A value that is stored becomes a load from its *home*, for the values that stay pending.
//!
//! For short vectors a launch costs more than a store, so a launch stores all that it can.

use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::forecast::Situation;
use super::queue::{Pending, Request};
use super::{Memory, Queue, Region};
use crate::program::{NodeId, Operation};
use crate::real::Extent;

/// The most operations that are run again, rather than have their result stored.
const CHEAP_OPERATIONS: u32 = 2;

/// What must hold once the launches are made. Requested reductions always run. Both lists are in the
/// order of their buffers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand<'a> {
    /// Whether nothing may stay pending.
    pub everything: bool,
    /// Memory that must hold its vectors' contents.
    pub current: &'a [Region],
    /// Memory that is about to change behind the queue's back, so nothing may still need it.
    pub changing: &'a [Region],
}

impl Demand<'_> {
    pub const EVERYTHING: Self = Self { everything: true, current: &[], changing: &[] };

    fn wants(&self, region: Region) -> bool {
        self.everything || any_overlaps(self.current, region)
    }

    fn changes(&self, region: Region) -> bool {
        any_overlaps(self.changing, region)
    }
}

#[inline]
fn any_overlaps(list: &[Region], region: Region) -> bool {
    let from = &list[list.partition_point(|listed| listed.buffer < region.buffer)..];
    from.iter().take_while(|listed| listed.buffer == region.buffer).any(|it| it.overlaps(region))
}

/// What it would take to compute a value after the launch.
#[derive(Clone, Copy, Debug, Default)]
struct Recipe {
    /// A bit for each vector to load. In a large graph some share a bit, which only blurs a guess.
    sources: u128,
    operations: u32,
}

/// The plan for one launch, and the scratch for making it.
#[derive(Debug, Default)]
pub(crate) struct Planner {
    pub(super) extent: Extent,
    /// For each pending region, whether the launch stores it.
    pub(super) is_stored: Vec<bool>,
    /// For each value, whether the launch loads or computes it.
    pub(super) is_running: Vec<bool>,
    /// For each running value, its node in the program.
    pub(super) nodes: Vec<NodeId>,
    /// For each value, where it can be loaded from afterwards.
    homes: Vec<Option<Region>>,
    /// For each value, a load that it needs and whose memory will have changed.
    losses: Vec<Option<Region>>,
    recipes: Vec<Recipe>,
    /// For each value, a digest of its operations, with all loads alike.
    digests: Vec<u64>,
    /// The pending regions by value. Of those with one value the last assigned comes first: the
    /// others are mostly temporaries, and stay pending as copies of it.
    order: Vec<usize>,
}

impl Planner {
    /// Plans the next launch towards `demand`; `false` once it is met. Vectors of `thrifty_bytes`
    /// or more are stored only when that pays.
    pub fn plan(
        &mut self,
        queue: &mut Queue,
        demand: Demand,
        thrifty_bytes: usize,
        memory: &mut impl Memory,
    ) -> bool {
        debug_assert!(
            [demand.current, demand.changing]
                .iter()
                .all(|list| list.is_sorted_by_key(|region| region.buffer))
        );
        let Some(extent) = self.next_extent(queue, demand) else { return false };
        let is_thrifty = extent.bytes() >= thrifty_bytes;
        self.extent = extent;
        let is_due = |pending: &Pending| !is_thrifty || demand.wants(pending.region);
        refill(
            &mut self.is_stored,
            queue.pending.iter().map(|pending| pending.region.extent == extent && is_due(pending)),
        );
        self.homes.clear();
        if self.is_stored.contains(&false) {
            refill(&mut self.order, 0..queue.pending.len());
            self.order.sort_unstable_by_key(|&index| (queue.pending[index].value, Reverse(index)));
            if is_thrifty {
                self.store_what_pays(queue);
            }
            self.protect_what_stays(queue, demand, is_thrifty.then_some(&mut *memory));
        }
        self.mark_running(queue);
        self.avoid_stores_in_place(queue, memory);
        true
    }

    /// Takes note that the plan's program has been launched.
    pub fn retire(&self, queue: &mut Queue) {
        queue.commit();
        queue.clear_requests();
        let mut is_stored = self.is_stored.iter();
        queue.pending.retain(|_| is_stored.next() == Some(&false));
        for (id, home) in (0..).zip(&self.homes) {
            home.iter().for_each(|&home| queue.graph.house(id, home));
        }
        queue.collect_garbage();
    }

    fn next_extent(&mut self, queue: &Queue, demand: Demand) -> Option<Extent> {
        if let Some(request) = queue.requests.first() {
            return Some(queue.graph.value(request.inputs[0]).extent);
        }
        let wanted = queue.pending.iter().find(|pending| demand.wants(pending.region));
        let due = wanted.or_else(|| {
            queue.graph.loads().iter().find(|load| demand.changes(load.0))?;
            self.homes.clear();
            self.trace_losses(queue, |load| demand.changes(load));
            queue.pending.iter().find(|pending| self.losses[pending.value as usize].is_some())
        });
        due.map(|pending| pending.region.extent)
    }

    pub(super) fn stores<'a>(&'a self, queue: &'a Queue) -> impl Iterator<Item = &'a Pending> {
        queue
            .pending
            .iter()
            .zip(&self.is_stored)
            .filter_map(|(pending, &is_stored)| is_stored.then_some(pending))
    }

    fn mark_running(&mut self, queue: &Queue) {
        let mut marks = std::mem::take(&mut self.is_running);
        refill(&mut marks, queue.graph.values().iter().map(|_| false));
        self.results(queue).for_each(|id| marks[id] = true);
        queue.graph.mark_inputs(&mut marks);
        self.is_running = marks;
    }

    /// The values that the launch stores or reduces.
    fn results<'a>(&'a self, queue: &'a Queue) -> impl Iterator<Item = usize> {
        let requested = queue.requests.iter().flat_map(Request::inputs).copied();
        self.stores(queue).map(|pending| pending.value).chain(requested).map(|id| id as usize)
    }

    /// Sets the values' digests, and returns that of the launch as it is planned so far.
    fn digest(&mut self, queue: &Queue) -> u64 {
        self.digests.clear();
        for value in queue.graph.values() {
            let inputs = value.inputs().iter().map(|&input| self.digests[input as usize]);
            self.digests.push(inputs.fold(mix(0, value.operation), mix));
        }
        self.results(queue).map(|id| self.digests[id]).fold(queue.requests.len() as u64, mix)
    }

    /// Adds the stores of costly values that are at hand, and likely to be read.
    fn store_what_pays(&mut self, queue: &mut Queue) {
        self.mark_running(queue);
        let launch = self.digest(queue);
        let Queue { graph, pending, requests, forecast, .. } = queue;
        let mut bit = 1u128;
        let mut in_memory = || {
            bit = bit.rotate_left(1);
            Recipe { sources: bit, operations: 0 }
        };
        // A launch without a reduction feeds a user's kernel, whose other inputs are wanted next.
        let enough_shared = if requests.is_empty() { 1 } else { 2 };

        let (mut order, mut at_hand) = (self.order.iter().peekable(), 0);
        let mut situations = SmallVec::<[Situation; 16]>::new();
        self.recipes.clear();
        for (id, value) in (0..).zip(graph.values()) {
            let mut recipe = match value.operation {
                Operation::Load => in_memory(),
                _ => value.inputs().iter().map(|&input| self.recipes[input as usize]).fold(
                    Recipe { sources: 0, operations: 1 },
                    |own, input| Recipe {
                        sources: own.sources | input.sources,
                        operations: own.operations.saturating_add(input.operations),
                    },
                ),
            };
            let mut is_running = self.is_running[id as usize];
            while let Some(&index) = order.next_if(|&&index| pending[index].value == id) {
                let region = pending[index].region;
                let is_costly =
                    recipe.sources.count_ones() > 1 || recipe.operations > CHEAP_OPERATIONS;
                let is_at_hand =
                    is_running || (recipe.sources & at_hand).count_ones() >= enough_shared;
                if !self.is_stored[index] && region.extent == self.extent && is_costly && is_at_hand
                {
                    // Values with the same operations are told apart by their order.
                    let mut situation = mix(launch, self.digests[id as usize]);
                    while situations.contains(&situation) {
                        situation = situation.wrapping_add(1);
                    }
                    situations.push(situation);
                    self.is_stored[index] = forecast.expects_read(region, situation);
                }
                if self.is_stored[index] && recipe.operations > 0 && !graph.is_constant(id) {
                    at_hand |= recipe.sources;
                    (recipe, is_running) = (in_memory(), true);
                }
            }
            at_hand |= if is_running { recipe.sources } else { 0 };
            self.recipes.push(recipe);
        }
    }

    /// Sees to it that no value that stays pending needs memory that will have changed: by moving
    /// the vector that is stored there, if there is `memory` for that, or else by storing the value.
    fn protect_what_stays(
        &mut self,
        queue: &mut Queue,
        demand: Demand,
        mut memory: Option<&mut impl Memory>,
    ) {
        loop {
            let stored = SmallVec::<[Region; 16]>::from_iter(
                self.stores(queue).map(|pending| pending.region),
            );
            let is_lost = |load| demand.changes(load) || stored.contains(&load);
            refill(&mut self.homes, queue.graph.values().iter().map(|_| None));
            for &index in self.order.iter().filter(|&&index| self.is_stored[index]) {
                let Pending { region, value } = queue.pending[index];
                let is_available = queue.graph.is_constant(value)
                    || queue.graph.loaded(value).is_some_and(|load| !is_lost(load));
                if !is_available && !demand.changes(region) {
                    self.homes[value as usize].get_or_insert(region);
                }
            }
            self.trace_losses(queue, is_lost);
            // A program has one element type. Values of the other get a launch of their own.
            let is_alike = |index: usize| {
                queue.pending[index].region.extent.precision == self.extent.precision
            };
            let mut staying =
                self.order.iter().filter(|&&index| !self.is_stored[index] && is_alike(index));
            let loss =
                |&index: &usize| Some((index, self.losses[queue.pending[index].value as usize]?));
            let Some((index, load)) = staying.find_map(loss) else { return };
            let has_moved = !demand.changes(load)
                && memory.as_deref_mut().is_some_and(|memory| move_out(queue, load, memory));
            self.is_stored[index] = !has_moved;
        }
    }

    fn trace_losses(&mut self, queue: &Queue, is_lost: impl Fn(Region) -> bool) {
        refill(&mut self.losses, queue.graph.values().iter().map(|_| None));
        for &(region, id) in queue.graph.loads() {
            self.losses[id as usize] = is_lost(region).then_some(region);
        }
        for (id, value) in queue.graph.values().iter().enumerate() {
            if self.homes.get(id).is_some_and(Option::is_some) {
                self.losses[id] = None;
            } else if value.operation != Operation::Load {
                self.losses[id] =
                    value.inputs().iter().find_map(|&input| self.losses[input as usize]);
            }
        }
    }

    /// A launch that reads neighbours cannot overwrite what it loads, except by way of a temporary.
    fn avoid_stores_in_place(&self, queue: &mut Queue, memory: &mut impl Memory) {
        let mut running = queue
            .graph
            .values()
            .iter()
            .zip(&self.is_running)
            .filter(|(_, is_running)| **is_running);
        if running.any(|(value, _)| value.operation.reads_by_pattern()) {
            for index in (0..self.is_stored.len()).filter(|&index| self.is_stored[index]) {
                let region = queue.pending[index].region;
                if queue
                    .graph
                    .loads()
                    .iter()
                    .any(|&(load, id)| load == region && self.is_running[id as usize])
                {
                    move_out(queue, region, memory);
                }
            }
        }
    }
}

/// Moves the region's buffer, if all of it is pending and memory can be spared.
fn move_out(queue: &mut Queue, Region { buffer, .. }: Region, memory: &mut impl Memory) -> bool {
    let own = queue.pending.iter().filter(|pending| pending.region.buffer == buffer);
    own.map(|pending| pending.region.len()).sum::<usize>() == memory.len(buffer)
        && queue.move_out(buffer, memory)
}

fn mix(digest: u64, more: impl Hash) -> u64 {
    FxBuildHasher.hash_one((digest, more))
}

/// Replaces the contents, and keeps the allocation.
fn refill<T>(scratch: &mut Vec<T>, contents: impl Iterator<Item = T>) {
    scratch.clear();
    scratch.extend(contents);
}
