//! Chooses which pending stores a launch makes.
//!
//! For short vectors launches cost more than memory, so a launch stores all that it can. For long
//! ones a store is put off while the value is cheap to make again: it may never be needed.

use std::cmp::Reverse;
use std::ops::Range;

use warpvec_kernels::program::MAX_VALUES;

use super::{Pending, Queue, Region, Source, ValueSet};
use crate::real::Extent;

/// The most instructions that are run again, rather than have their result stored.
const CHEAP_INSTRUCTIONS: usize = 2;

/// What must hold once the launches are made. Requested reductions always run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand<'a> {
    /// Memory that must hold its vectors' contents.
    pub current: &'a [Range<u64>],
    /// Memory that is about to change behind the queue's back, so nothing may still need it.
    pub changing: &'a [Range<u64>],
}

impl Demand<'_> {
    #[expect(clippy::single_range_in_vec_init, reason = "one range that covers all memory")]
    pub(crate) const EVERYTHING: Self = Self { current: &[0..u64::MAX], changing: &[] };

    fn changes(&self, region: Region) -> bool {
        self.changing.iter().any(|bytes| region.overlaps(bytes))
    }
}

/// One launch.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(super) extent: Extent,
    /// The pending stores that it makes.
    pub(super) stored: ValueSet,
    /// Those of them from which the value can be loaded afterwards.
    pub(super) homes: ValueSet,
}

impl Queue {
    /// The next launch towards `demand`, or `None` once it is met. Vectors of `thrifty_bytes` or
    /// more are stored only when that pays.
    pub(crate) fn plan(&self, demand: Demand, thrifty_bytes: usize) -> Option<Plan> {
        let changing = self.loads(|load| demand.changes(load));
        let current =
            |pending: &Pending| demand.current.iter().any(|bytes| pending.region.overlaps(bytes));
        let demanded =
            |pending: &Pending| current(pending) || self.value(pending.value).needs.meets(changing);
        let extent = match self.requests.first() {
            Some(request) => request.extent,
            None => self.pending.iter().find(|pending| demanded(pending))?.region.extent,
        };
        let candidates =
            ValueSet::matching(&self.pending, |pending| pending.region.extent == extent);
        let mut plan = Plan { extent, stored: candidates, homes: ValueSet::EMPTY };
        if extent.bytes() >= thrifty_bytes {
            plan.stored = candidates & ValueSet::matching(&self.pending, current);
            while let Some(another) = self.another_store(&mut plan, candidates, demand) {
                plan.stored = plan.stored.with(another);
            }
        }
        Some(plan)
    }

    /// The values that the launch loads or computes.
    pub(super) fn running(&self, plan: &Plan) -> ValueSet {
        self.needed_by(self.stores(plan).map(|pending| pending.value).chain(self.requested()))
    }

    pub(super) fn stores(&self, plan: &Plan) -> impl Iterator<Item = &Pending> {
        plan.stored.iter().map(|index| &self.pending[usize::from(index)])
    }

    /// The earliest value that must or should be stored as well. Sets the plan's homes.
    ///
    /// Of several vectors with one value it picks the last assigned: the others are mostly
    /// temporaries, and stay pending as copies of it.
    fn another_store(&self, plan: &mut Plan, candidates: ValueSet, demand: Demand) -> Option<u8> {
        plan.homes = ValueSet::EMPTY;
        if plan.stored == candidates {
            return None;
        }
        let loads = self.loads(|_| true);
        let lost = self.loads(|load| {
            demand.changes(load) || self.stores(plan).any(|store| store.region == load)
        });
        let mut housed = ValueSet::EMPTY;
        for index in plan.stored.iter() {
            let Pending { region, value } = self.pending[usize::from(index)];
            let is_available = ((loads - lost) | housed).contains(value) || self.is_constant(value);
            if !is_available && !demand.changes(region) {
                (housed, plan.homes) = (housed.with(value), plan.homes.with(index));
            }
        }

        // What each value will need after the launch, when those that are housed become loads.
        let mut needs = [ValueSet::EMPTY; MAX_VALUES];
        for (id, value) in (0..).zip(&self.values) {
            let source: &Source = &value.source;
            let inputs = if housed.contains(id) { &[] } else { source.inputs() };
            let own = ValueSet::EMPTY.with(id);
            needs[usize::from(id)] =
                inputs.iter().fold(own, |set, &input| set | needs[usize::from(input)]);
        }

        let (running, in_memory) = (self.running(plan), loads | housed);
        let value_of = |index: &u8| self.pending[usize::from(*index)].value;
        // A launch without a reduction feeds a user's kernel, whose other inputs are wanted next.
        let enough_shared = if self.requests.is_empty() { 1 } else { 2 };
        let wanted = |index: &u8| {
            let needs = needs[usize::from(value_of(index))];
            let sources = needs & in_memory;
            let costly = sources.len() > 1 || (needs - sources).len() > CHEAP_INSTRUCTIONS;
            let at_hand =
                running.contains(value_of(index)) || (sources & running).len() >= enough_shared;
            needs.meets(lost - housed) || (costly && at_hand)
        };
        (candidates - plan.stored)
            .iter()
            .filter(wanted)
            .min_by_key(|index| (value_of(index), Reverse(*index)))
    }
}
