//! The values that queued work has named, each held once.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode;

use super::{BufferId, Region};
use crate::program::{MAX_INPUTS, Operation};
use crate::real::Extent;

/// An index into the graph, good until its next collection.
pub(super) type ValueId = u32;

/// Up to this many loads are found quickest by a search.
const FEW_LOADS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub operation: Operation,
    /// Earlier values; unused ones are 0.
    pub inputs: [ValueId; MAX_INPUTS],
    pub coefficients: [f64; 2],
    pub extent: Extent,
}

impl Value {
    #[inline]
    pub fn inputs(&self) -> &[ValueId] {
        &self.inputs[..self.operation.inputs()]
    }

    fn load(extent: Extent) -> Self {
        Self { operation: Operation::Load, inputs: [0; MAX_INPUTS], coefficients: [0.0; 2], extent }
    }

    #[inline]
    fn identity(&self) -> (Operation, [ValueId; MAX_INPUTS], [u64; 2], Extent) {
        (self.operation, self.inputs, self.coefficients.map(f64::to_bits), self.extent)
    }

    #[inline]
    fn digest(&self) -> u64 {
        let (mut hasher, [a, b, c, d]) = (FxHasher::default(), self.inputs.map(u64::from));
        let [first, second] = self.coefficients.map(f64::to_bits);
        let operation = self.operation.digest();
        for word in [operation, a << 32 | b, c << 32 | d, first, second, self.extent.len as u64] {
            // A coefficient's low bits are often all zero.
            hasher.write_u64(word ^ word >> 32);
        }
        hasher.finish()
    }
}

#[derive(Debug, Default)]
pub(super) struct Graph {
    /// Each comes after its inputs.
    values: Vec<Value>,
    /// The values that are loads, in order, and what each loads. No two load the same region.
    loads: Vec<(Region, ValueId)>,
    /// The first of those by region, once they are many.
    load_index: FxHashMap<Region, ValueId>,
    /// For each value, the first whose newest input it is, or 0. Most values are found there.
    first_users: Vec<ValueId>,
    /// The other values that are not loads, by their digests.
    computed: FxHashMap<u64, ValueId>,
    /// Scratch, with an entry for each value.
    renumbered: Vec<ValueId>,
}

impl Graph {
    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    #[inline]
    pub fn value(&self, id: ValueId) -> &Value {
        &self.values[id as usize]
    }

    #[inline]
    pub fn loads(&self) -> &[(Region, ValueId)] {
        &self.loads
    }

    /// What the value loads, if it is a load.
    #[inline]
    pub fn loaded(&self, id: ValueId) -> Option<Region> {
        let is_load = matches!(self.value(id).operation, Operation::Load);
        let loads = if is_load { &self.loads[..] } else { &[] };
        loads.binary_search_by_key(&id, |load| load.1).ok().map(|place| loads[place].0)
    }

    #[inline]
    pub fn is_constant(&self, id: ValueId) -> bool {
        matches!(self.value(id).operation, Operation::Map(Opcode::Fill))
    }

    /// What is in the region's memory.
    #[inline]
    pub fn load(&mut self, region: Region) -> ValueId {
        let known = if self.loads.len() <= FEW_LOADS {
            self.loads.iter().find(|load| load.0 == region).map(|load| load.1)
        } else {
            self.load_index.extend(self.loads[self.load_index.len()..].iter().copied());
            self.load_index.get(&region).copied()
        };
        if let Some(id) = known {
            return id;
        }
        self.loads.push((region, self.values.len() as ValueId));
        self.values.push(Value::load(region.extent));
        self.first_users.push(0);
        self.values.len() as ValueId - 1
    }

    #[inline]
    pub fn compute(&mut self, value: Value) -> ValueId {
        if value.operation == Operation::COPY {
            return value.inputs[0];
        }
        let new = self.values.len() as ValueId;
        self.values.push(value);
        let id = self.enter(new);
        if id == new {
            self.first_users.push(0);
        } else {
            self.values.pop();
        }
        id
    }

    /// Returns an earlier value that equals this one. If there is none, lets later ones find this.
    #[inline]
    fn enter(&mut self, id: ValueId) -> ValueId {
        let value = &self.values[id as usize];
        let equals = |other: ValueId| self.values[other as usize].identity() == value.identity();
        if let Some(&newest) = value.inputs().iter().max() {
            match &mut self.first_users[newest as usize] {
                none @ 0 => {
                    *none = id;
                    return id;
                }
                &mut user if equals(user) => return user,
                _ => {}
            }
        }
        let known = *self.computed.entry(value.digest()).or_insert(id);
        if known != id && equals(known) { known } else { id }
    }

    /// The loads under a value, if it is elementwise and small enough to compute part by part.
    pub fn loads_if_divisible(&self, id: ValueId) -> Option<SmallVec<[Region; 8]>> {
        const MOST_STEPS: usize = 64;
        let (mut loads, mut left) = (SmallVec::new(), SmallVec::<[ValueId; 16]>::from_slice(&[id]));
        for _ in 0..MOST_STEPS {
            let Some(id) = left.pop() else { return Some(loads) };
            match self.value(id).operation {
                Operation::Load => loads.extend(self.loaded(id)),
                Operation::Map(_) => left.extend_from_slice(self.value(id).inputs()),
                _ => return None,
            }
        }
        None
    }

    /// Elements `offset..offset + len` of a value that is [divisible](Self::loads_if_divisible).
    pub fn slice(&mut self, id: ValueId, offset: usize, len: usize) -> ValueId {
        if let Some(region) = self.loaded(id) {
            return self.load(region.at(region.start + offset..region.start + offset + len));
        }
        let mut value = *self.value(id);
        for input in &mut value.inputs[..value.operation.inputs()] {
            *input = self.slice(*input, offset, len);
        }
        value.extent.len = len;
        self.compute(value)
    }

    /// Takes note that two buffers have exchanged their memory.
    pub fn exchange(&mut self, first: BufferId, second: BufferId) {
        self.load_index.clear();
        for (Region { buffer, .. }, _) in &mut self.loads {
            *buffer = match *buffer {
                own if own == first => second,
                own if own == second => first,
                own => own,
            };
        }
    }

    /// Takes note that `region` now holds the value. The graph must be collected next, to be rid
    /// of any load of its old contents.
    pub fn house(&mut self, id: ValueId, region: Region) {
        match self.loads.binary_search_by_key(&id, |load| load.1) {
            Ok(place) => self.loads[place].0 = region,
            Err(place) => self.loads.insert(place, (region, id)),
        }
        self.values[id as usize] = Value::load(region.extent);
    }

    /// Sets the mark of every value that a marked one needs.
    pub fn mark_inputs(&self, marks: &mut [bool]) {
        for (id, value) in self.values.iter().enumerate().rev() {
            if marks[id] {
                value.inputs().iter().for_each(|&input| marks[input as usize] = true);
            }
        }
    }

    /// Keeps only the marked values, which must include their inputs. Returns their new numbers.
    pub fn collect(&mut self, marks: &[bool]) -> &[ValueId] {
        self.load_index.clear();
        self.computed.clear();
        self.first_users.clear();
        self.renumbered.clear();
        let mut kept = 0;
        for (id, &is_marked) in marks.iter().enumerate() {
            self.renumbered.push(kept);
            if is_marked {
                self.values[kept as usize] = self.values[id];
                let value = &mut self.values[kept as usize];
                for input in &mut value.inputs[..value.operation.inputs()] {
                    *input = self.renumbered[*input as usize];
                }
                if value.operation != Operation::Load {
                    self.enter(kept);
                }
                self.first_users.push(0);
                kept += 1;
            }
        }
        self.values.truncate(kept as usize);
        self.loads.retain(|load| marks[load.1 as usize]);
        self.loads.iter_mut().for_each(|load| load.1 = self.renumbered[load.1 as usize]);
        &self.renumbered
    }

    #[inline]
    pub fn clear(&mut self) {
        self.values.clear();
        self.loads.clear();
        self.load_index.clear();
        self.first_users.clear();
        self.computed.clear();
    }
}
