//! Work that has been asked for and not yet done.
//!
//! The queue is a graph of values. A vector's contents are either in its memory, or *pending*:
//! bound to a value that has not been stored. A copy is a second binding to one value, and a store
//! that is overwritten is a binding replaced; neither costs anything.
//!
//! One invariant lets a kernel run the graph element by element: a pending region and any other
//! region that the graph uses are identical or disjoint. Callers keep it by asking
//! [`Queue::is_blocked`] and [`Queue::is_read_askew`] first.

mod plan;
mod program;
mod value_set;

use std::ops::Range;

use warpvec_kernels::program::{MAX_STORES, MAX_VALUES};
use warpvec_kernels::{elementwise, reduction};

pub(crate) use plan::Demand;
use plan::Plan;
pub(crate) use program::Program;
use value_set::ValueSet;

use crate::real::Extent;

/// An index into the graph, good until the next [`Queue::retire`] or [`Queue::make_room`].
pub(crate) type ValueId = u8;

/// The memory of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub address: u64,
    pub extent: Extent,
}

impl Region {
    #[inline]
    pub(crate) fn bytes(self) -> Range<u64> {
        self.address..self.address + self.extent.bytes() as u64
    }

    #[inline]
    pub(crate) fn overlaps(self, other: &Range<u64>) -> bool {
        self.address < other.end && other.start < self.bytes().end
    }

    #[inline]
    fn is_within(self, other: &Range<u64>) -> bool {
        other.start <= self.address && self.bytes().end <= other.end
    }

    #[inline]
    fn straddles(self, other: Self) -> bool {
        self.overlaps(&other.bytes()) && self != other
    }
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Load(Region),
    Compute { opcode: elementwise::Opcode, inputs: [ValueId; 2], coefficients: [f64; 2] },
}

impl Source {
    fn inputs(&self) -> &[ValueId] {
        match self {
            Self::Load(_) => &[],
            Self::Compute { opcode, inputs, .. } => &inputs[..opcode.inputs()],
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Value {
    source: Source,
    /// This value and all that it is computed from.
    needs: ValueSet,
}

#[derive(Clone, Copy, Debug)]
struct Pending {
    region: Region,
    value: ValueId,
}

#[derive(Clone, Copy, Debug)]
struct Request {
    opcode: reduction::Opcode,
    inputs: [ValueId; 3],
    extent: Extent,
}

impl Request {
    fn inputs(&self) -> &[ValueId] {
        &self.inputs[..self.opcode.inputs()]
    }
}

/// See the module's description. All of it always fits in one program.
#[derive(Debug, Default)]
pub(crate) struct Queue {
    /// Each value comes after its inputs.
    values: Vec<Value>,
    pending: Vec<Pending>,
    /// The reductions of the call in progress, all of one extent.
    requests: Vec<Request>,
}

impl Queue {
    /// Whether there is nothing to run.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.requests.is_empty()
    }

    pub(crate) fn requests(&self) -> usize {
        self.requests.len()
    }

    /// Forgets the reductions of a call that failed.
    pub(crate) fn cancel_requests(&mut self) {
        self.requests.clear();
    }

    /// Tries to make room for `values` more values and one write, without running anything. A
    /// write adds up to three stores, if it splits a constant.
    #[inline]
    pub(crate) fn make_room(&mut self, values: usize) -> bool {
        if self.values.len() + values > MAX_VALUES || self.is_idle() {
            self.collect_garbage();
        }
        self.values.len() + values <= MAX_VALUES && self.pending.len() + 3 <= MAX_STORES
    }

    /// Whether pending stores must run before `region` can be read or written.
    #[inline]
    pub(crate) fn is_blocked(&self, region: Region) -> bool {
        self.pending.iter().any(|pending| {
            pending.region.straddles(region) && !self.is_constant_over(pending, region)
        })
    }

    /// Whether queued work reads memory that overlaps `region` and is not the same. It must run
    /// before `region` can be written.
    #[inline]
    pub(crate) fn is_read_askew(&self, region: Region) -> bool {
        let straddling = self.loads(|load| load.straddles(region));
        !straddling.is_empty() && straddling.meets(self.live())
    }

    /// Drops the pending stores that lie inside `bytes`.
    pub(crate) fn discard(&mut self, bytes: &Range<u64>) {
        self.pending.retain(|pending| !pending.region.is_within(bytes));
    }

    /// The operation whose result is pending in `region`.
    pub(crate) fn origin(&self, region: Region) -> Option<elementwise::Opcode> {
        let pending = self.pending.iter().find(|pending| pending.region == region)?;
        match self.value(pending.value).source {
            Source::Compute { opcode, .. } => Some(opcode),
            Source::Load(_) => None,
        }
    }

    /// The present contents of `region`.
    #[inline(always)]
    pub(crate) fn read(&mut self, region: Region) -> ValueId {
        let covers =
            |pending: &&Pending| pending.region == region || self.is_constant_over(pending, region);
        if let Some(pending) = self.pending.iter().find(covers) {
            return pending.value;
        }
        let loaded = self
            .values
            .iter()
            .position(|value| matches!(value.source, Source::Load(load) if load == region));
        match loaded {
            Some(id) => id as ValueId,
            None => self.push(Source::Load(region)),
        }
    }

    #[inline(always)]
    pub(crate) fn compute(
        &mut self,
        opcode: elementwise::Opcode,
        inputs: [ValueId; 2],
        coefficients: [f64; 2],
    ) -> ValueId {
        if opcode == elementwise::Opcode::Assign {
            return inputs[0];
        }
        self.push(Source::Compute { opcode, inputs, coefficients })
    }

    /// Makes `value` the contents of `region`.
    #[inline(always)]
    pub(crate) fn write(&mut self, region: Region, value: ValueId) {
        let covering =
            self.pending.iter().position(|pending| region.is_within(&pending.region.bytes()));
        if let Some(replaced) = covering.map(|index| self.pending.remove(index)) {
            // What is left of a constant stays pending.
            let (whole, part) = (replaced.region.bytes(), region.bytes());
            for rest in [whole.start..part.start, part.end..whole.end] {
                let len = (rest.end - rest.start) as usize / region.extent.precision.bytes();
                if len > 0 {
                    let region =
                        Region { address: rest.start, extent: Extent { len, ..region.extent } };
                    self.pending.push(Pending { region, ..replaced });
                }
            }
        }
        if !matches!(self.value(value).source, Source::Load(load) if load == region) {
            self.pending.push(Pending { region, value });
        }
    }

    /// Asks for a reduction in the next launch.
    pub(crate) fn request(
        &mut self,
        opcode: reduction::Opcode,
        inputs: [ValueId; 3],
        extent: Extent,
    ) {
        self.requests.push(Request { opcode, inputs, extent });
    }

    /// Takes note that the program made from `plan` has been launched.
    pub(crate) fn retire(&mut self, plan: &Plan) {
        self.requests.clear();
        let values = &mut self.values;
        let mut index = 0;
        self.pending.retain(|pending| {
            let (stored, home) = (plan.stored.contains(index), plan.homes.contains(index));
            index += 1;
            if home {
                values[usize::from(pending.value)].source = Source::Load(pending.region);
            }
            !stored
        });
        if !self.is_idle() {
            for id in 0..self.values.len() {
                self.values[id].needs = self.needs_of(&self.values[id].source, id as ValueId);
            }
        }
        self.collect_garbage();
    }

    /// Whether `pending` fills all of `region` with a constant. Such a value has no length of its
    /// own, so it serves any part.
    fn is_constant_over(&self, pending: &Pending, region: Region) -> bool {
        region.is_within(&pending.region.bytes()) && self.is_constant(pending.value)
    }

    fn is_constant(&self, id: ValueId) -> bool {
        matches!(self.value(id).source, Source::Compute { opcode: elementwise::Opcode::Fill, .. })
    }

    #[inline]
    fn value(&self, id: ValueId) -> &Value {
        &self.values[usize::from(id)]
    }

    #[inline(always)]
    fn push(&mut self, source: Source) -> ValueId {
        let id = self.values.len() as ValueId;
        self.values.push(Value { source, needs: self.needs_of(&source, id) });
        id
    }

    #[inline(always)]
    fn needs_of(&self, source: &Source, id: ValueId) -> ValueSet {
        self.needed_by(source.inputs().iter().copied()).with(id)
    }

    fn needed_by(&self, ids: impl Iterator<Item = ValueId>) -> ValueSet {
        ids.fold(ValueSet::EMPTY, |set, id| set | self.value(id).needs)
    }

    fn requested(&self) -> impl Iterator<Item = ValueId> {
        self.requests.iter().flat_map(Request::inputs).copied()
    }

    fn live(&self) -> ValueSet {
        self.needed_by(self.pending.iter().map(|pending| pending.value).chain(self.requested()))
    }

    /// The loads whose region passes `test`.
    #[inline]
    fn loads(&self, test: impl Fn(Region) -> bool) -> ValueSet {
        ValueSet::matching(
            &self.values,
            |value| matches!(value.source, Source::Load(load) if test(load)),
        )
    }

    fn collect_garbage(&mut self) {
        if self.is_idle() {
            return self.values.clear();
        }
        let live = self.live();
        let renumber = |id: &mut ValueId| *id = live.rank(*id);
        for (new, old) in live.iter().enumerate() {
            let mut source = self.value(old).source;
            if let Source::Compute { inputs, .. } = &mut source {
                inputs.iter_mut().for_each(renumber);
            }
            self.values[new] = Value { source, needs: self.needs_of(&source, new as ValueId) };
        }
        self.values.truncate(live.len());
        self.pending.iter_mut().map(|pending| &mut pending.value).for_each(renumber);
        self.requests.iter_mut().flat_map(|request| &mut request.inputs).for_each(renumber);
    }
}
