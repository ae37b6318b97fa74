//! The vectors whose contents are not in their memory, and the reductions that are asked for.
//!
//! A region is *pending* if it is bound to a value of the graph that has not been stored. A copy is
//! a second binding to one value, and a store that is overwritten is a binding replaced, so neither
//! costs anything.
//!
//! One rule lets any pending region be stored in place: it and any region that the graph loads are
//! identical or disjoint. Callers keep it by asking [`Queue::prepare`] and
//! [`Queue::has_crosswise_readers`] before they add work.
//!
//! A state of several species is one vector to the solver, and equal *parts* to the right-hand
//! side. So a part of a pending value can be read without storing it, and an elementwise call on a
//! vector that is pending in parts is made part by part.

use warpvec_kernels::reduction;

use super::forecast::Forecast;
use super::graph::{Graph, Value, ValueId};
use super::savepoint::Savepoint;
use super::{BufferId, Formula, Memory, Region, Term};
use crate::program::{Operation, renumbered};
use crate::real::Extent;

/// The most parts that a call is divided into.
const MAX_PARTS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub region: Region,
    pub value: ValueId,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub opcode: reduction::Opcode,
    pub inputs: [ValueId; 3],
}

impl Request {
    pub fn inputs(&self) -> &[ValueId] {
        &self.inputs[..self.opcode.inputs()]
    }
}

#[derive(Debug, Default)]
pub(crate) struct Queue {
    pub(super) graph: Graph,
    /// Disjoint, and in the order of assignment.
    pub(super) pending: Vec<Pending>,
    /// The reductions of the call in progress, all of one extent.
    pub(super) requests: Vec<Request>,
    pub(super) forecast: Forecast,
    pub(super) savepoint: Savepoint,
    /// Whether every value of the graph is known to be needed.
    pub(super) is_collected: bool,
    /// Scratch: the values of a formula's terms, its result in each part, and a mark for each value of
    /// the graph.
    evaluated: Vec<ValueId>,
    results: Vec<ValueId>,
    marks: Vec<bool>,
}

impl Queue {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.requests.is_empty()
    }

    pub fn requests(&self) -> usize {
        self.requests.len()
    }

    /// Forgets the reductions, because they have been launched or their call has failed.
    pub(super) fn clear_requests(&mut self) {
        self.requests.clear();
        self.is_collected = false;
    }

    /// The values and the pending regions, some of which may be garbage.
    #[inline]
    pub fn size(&self) -> (usize, usize) {
        (self.graph.values().len(), self.pending.len())
    }

    /// The operation whose result is pending in `region`.
    pub fn origin(&self, region: Region) -> Option<Operation> {
        let pending = self.pending.iter().find(|pending| pending.region == region)?;
        Some(self.graph.value(pending.value).operation).filter(|&origin| origin != Operation::Load)
    }

    /// Whether the region's contents can be had as one value.
    #[inline]
    pub fn is_readable(&self, region: Region) -> bool {
        match self.pending.iter().find(|pending| pending.region.overlaps(region)) {
            None => true,
            Some(pending) => pending.region == region || self.can_slice(pending, region),
        }
    }

    /// A vector of the formula that must be stored before it can be read whole.
    #[inline]
    pub fn first_unreadable<V>(&self, formula: &Formula<V>) -> Option<Region> {
        formula.regions.iter().copied().find(|&region| !self.is_readable(region))
    }

    /// The length of the parts in which `output = formula` can be queued, or a region that must
    /// be stored first. Parts take a launch of their own, so a caller may not allow them.
    #[inline]
    pub fn prepare<V>(
        &self,
        output: Region,
        formula: &Formula<V>,
        allows_parts: bool,
    ) -> Result<usize, Region> {
        let len = match self.first_unreadable(formula) {
            None => output.len(),
            Some(region) => {
                self.part_len(formula, region).filter(|_| allows_parts).ok_or(region)?
            }
        };
        let is_cut = |pending: &Pending| {
            pending.region.overlaps(output)
                && !pending.region.is_within(output)
                && !self.graph.is_constant(pending.value)
        };
        if self.pending.iter().any(is_cut) { Err(output) } else { Ok(len) }
    }

    /// Whether queued work reads elements of `output` in other regions than its parts of `len`.
    #[inline]
    pub fn has_crosswise_readers(&mut self, output: Region, len: usize) -> bool {
        self.reads(|load| load.overlaps(output) && !(load.len() == len && load.is_part_of(output)))
    }

    /// Whether queued work needs a load whose region passes `test`.
    #[inline]
    pub fn reads(&mut self, test: impl Fn(Region) -> bool) -> bool {
        let is_found = |graph: &Graph| graph.loads().iter().any(|load| test(load.0));
        is_found(&self.graph) && {
            self.collect_garbage();
            is_found(&self.graph)
        }
    }

    /// Whether another region is pending as a copy of what is in this one's memory.
    #[inline]
    pub fn has_copy_of(&self, region: Region) -> bool {
        let load = self.graph.loads().iter().find(|load| load.0 == region);
        load.is_some_and(|load| self.pending.iter().any(|pending| pending.value == load.1))
    }

    /// Whether the graph has a load from the buffer, which may be garbage.
    pub fn names(&self, buffer: BufferId) -> bool {
        self.graph.loads().iter().any(|load| load.0.buffer == buffer)
    }

    /// Queues `output = formula`, in parts of the length that [`Self::prepare`] gave. If `output` has
    /// just [moved](Memory::move_out), the formula and all other work read its old memory, `former`.
    #[inline]
    pub fn assign<V>(
        &mut self,
        output: Region,
        formula: &Formula<V>,
        len: usize,
        former: Option<BufferId>,
    ) {
        self.results.clear();
        for part in (0..).take_while(|part| part * len < output.len()) {
            let parts = (len < output.len()).then_some((part, len));
            self.evaluate(formula, Extent { len, ..output.extent }, parts);
            self.results.push(self.evaluated[formula.terms.len() - 1]);
        }
        if let Some(former) = former {
            self.see_moved(output.buffer, former);
        }
        self.discard(output);
        self.trim_constants(output);
        for (part, &value) in self.results.iter().enumerate() {
            let region = output.part(part, len);
            if self.graph.loaded(value) != Some(region) {
                self.pending.push(Pending { region, value });
            }
        }
    }

    /// Asks for a reduction, in the next launch, of the formula's terms numbered `inputs`.
    pub fn request<V>(
        &mut self,
        opcode: reduction::Opcode,
        formula: &Formula<V>,
        inputs: &[u32],
        extent: Extent,
    ) {
        self.evaluate(formula, extent, None);
        let inputs = renumbered(inputs, |term| self.evaluated[term as usize]);
        self.requests.push(Request { opcode, inputs });
    }

    /// Takes note that all of `region` is about to be overwritten, or dropped.
    #[inline]
    pub fn discard(&mut self, region: Region) {
        self.forecast.see_overwritten(region);
        let count = self.pending.len();
        self.pending.retain(|pending| !pending.region.is_within(region));
        self.is_collected &= self.pending.len() == count;
    }

    /// Takes note that `region` is about to be read from outside the queue.
    pub fn see_read(&mut self, region: Region) {
        self.forecast.see_read(region);
    }

    /// Leaves queued work the buffer's present memory, and gives the buffer other memory. Its
    /// contents must be of no more use, or be all pending.
    pub fn move_out(&mut self, buffer: BufferId, memory: &mut impl Memory) -> bool {
        memory.move_out(buffer).map(|former| self.see_moved(buffer, former)).is_some()
    }

    /// Ends each pending copy for which `exchange(copy, original)` swaps the two regions' buffers.
    pub fn replace_copies(&mut self, mut exchange: impl FnMut(Region, Region) -> bool) {
        let (graph, count) = (&mut self.graph, self.pending.len());
        self.pending.retain(|&Pending { region, value }| {
            let original = graph.loaded(value).filter(|&original| exchange(region, original));
            original.inspect(|original| graph.exchange(region.buffer, original.buffer)).is_none()
        });
        self.is_collected &= self.pending.len() == count;
    }

    /// Drops the values that nothing needs. Their numbers change.
    pub fn collect_garbage(&mut self) {
        if self.is_idle() && self.savepoint.pending.is_empty() {
            return self.graph.clear();
        }
        if std::mem::replace(&mut self.is_collected, true) {
            return;
        }
        self.marks.clear();
        self.marks.resize(self.graph.values().len(), false);
        let requested = self.requests.iter().flat_map(Request::inputs).copied();
        let bound = self.pending.iter().chain(&self.savepoint.pending);
        for id in bound.map(|pending| pending.value).chain(requested) {
            self.marks[id as usize] = true;
        }
        self.graph.mark_inputs(&mut self.marks);
        let renumbered = self.graph.collect(&self.marks);
        let requested = self.requests.iter_mut().flat_map(|request| {
            let count = request.opcode.inputs();
            &mut request.inputs[..count]
        });
        let bound = self.pending.iter_mut().chain(&mut self.savepoint.pending);
        for id in bound.map(|pending| &mut pending.value).chain(requested) {
            *id = renumbered[*id as usize];
        }
    }

    /// Whether `region` can be computed apart from the rest of `pending`. The loads that this adds
    /// must not overlap anything pending.
    fn can_slice(&self, pending: &Pending, region: Region) -> bool {
        if self.graph.is_constant(pending.value) {
            return region.is_within(pending.region);
        }
        let is_settled =
            |load: &Region| !self.pending.iter().any(|other| other.region.overlaps(*load));
        region.is_part_of(pending.region)
            && pending.region.len() / region.len() <= MAX_PARTS
            && self
                .graph
                .loads_if_divisible(pending.value)
                .is_some_and(|loads| loads.iter().all(is_settled))
    }

    /// The length of the parts in which `whole` is pending, if the formula can be read in those.
    fn part_len<V>(&self, formula: &Formula<V>, whole: Region) -> Option<usize> {
        let overlapping = || self.pending.iter().filter(|pending| pending.region.overlaps(whole));
        let shortest = overlapping().map(|pending| pending.region).min_by_key(|part| part.len())?;
        let (len, count) = (shortest.len(), whole.len() / shortest.len());
        let is_regular = shortest.is_part_of(whole)
            && count <= MAX_PARTS
            && overlapping()
                .all(|other| other.region.len() == len || self.graph.is_constant(other.value));
        let is_readable =
            |region: Region| (0..count).all(|part| self.is_readable(region.part(part, len)));
        (is_regular
            && formula.terms.iter().all(Term::is_elementwise)
            && formula.regions.iter().copied().all(is_readable))
        .then_some(len)
    }

    /// The present contents of a region that [is readable](Self::is_readable).
    #[inline]
    fn read(&mut self, region: Region) -> ValueId {
        self.forecast.see_read(region);
        match self.pending.iter().find(|pending| pending.region.overlaps(region)) {
            None => self.graph.load(region),
            Some(pending) if pending.region == region => pending.value,
            Some(whole) => {
                self.graph.slice(whole.value, region.start - whole.region.start, region.len())
            }
        }
    }

    /// Sets `evaluated` to the values of the terms; with `part`, to that part of them, of that length.
    #[inline]
    fn evaluate<V>(&mut self, formula: &Formula<V>, extent: Extent, part: Option<(usize, usize)>) {
        self.evaluated.clear();
        self.is_collected = false;
        let mut regions = formula.regions.iter();
        for term in formula.terms {
            let value = match term {
                Term::Vector(_) => {
                    let region = *regions.next().expect("each vector has a region");
                    self.read(part.map_or(region, |(index, len)| region.part(index, len)))
                }
                Term::Apply(apply) => {
                    let inputs = renumbered(apply.inputs(), |term| self.evaluated[term as usize]);
                    let len = if apply.len == 0 { extent.len } else { apply.len as usize };
                    let (operation, coefficients) = (apply.operation, apply.coefficients);
                    self.graph.compute(Value {
                        operation,
                        inputs,
                        coefficients,
                        extent: Extent { len, ..extent },
                    })
                }
            };
            self.evaluated.push(value);
        }
    }

    /// Cuts `written` out of the pending constants that reach into it. What is left stays pending.
    #[inline]
    fn trim_constants(&mut self, written: Region) {
        while let Some(index) =
            self.pending.iter().position(|pending| pending.region.overlaps(written))
        {
            let Pending { region, value } = self.pending.remove(index);
            for rest in [region.start..written.start, written.range().end..region.range().end] {
                if !rest.is_empty() {
                    let value = self.graph.slice(value, 0, rest.len());
                    self.pending.push(Pending { region: region.at(rest), value });
                }
            }
        }
    }
}
