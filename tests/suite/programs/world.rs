//! A program's vectors of one element type: their model, and their copies on each machine.

use std::any::Any;
use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use warpvec::{Access, Grid, Location, MemoryKind, NVector, NVectorViewMut, Real};

use super::{Machine, Shape, lifetimes};
use crate::harness::Outcome;
use crate::support::data::{number, numbers};
use crate::support::{assert_holds, grids};

/// How many of its last steps a failed program prints.
const STEPS_SHOWN: usize = 40;

/// Pointers to a whole vector that are out, one for each machine.
pub struct Loan<T> {
    pub side: Location,
    pub access: Access,
    pub pointers: Vec<*mut T>,
}

/// One vector of the program.
pub struct Slot<T: Real> {
    /// One for each machine.
    pub vectors: Vec<NVector<T>>,
    pub state: State<T>,
}

pub struct State<T> {
    pub model: Vec<T>,
    /// Whether pointers may be out on both sides at once.
    pub two_sided: bool,
    pub loans: Vec<Loan<T>>,
    /// The memory that the vectors wrap. Its owner's pointers are the first loan.
    pub wrapped: Vec<Box<dyn Any>>,
}

impl<T> State<T> {
    pub fn is_lent_to(&self, side: Location) -> bool {
        self.loans.iter().any(|loan| loan.side == side)
    }
}

/// Some elements of a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    pub slot: usize,
    pub start: usize,
    pub len: usize,
}

impl Part {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// Whether one call may write one of them and use the other.
    fn suits(self, other: Self) -> bool {
        let distance = self.start.abs_diff(other.start);
        self.slot != other.slot || distance == 0 || distance >= self.len
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}[{:?}]", self.slot, self.range())
    }
}

pub struct World<'a, T: Real> {
    pub machines: &'a [Machine],
    pub slots: Vec<Slot<T>>,
    pub rng: Rng,
    /// The lengths of most calls.
    lengths: [usize; 2],
    /// Whether some vectors are longer than that, so that calls work on views.
    has_views: bool,
    /// Whether values may overflow and turn into NaN, which soon hides any difference.
    is_wild: bool,
    seed: u64,
    /// The steps so far; emptied when the program has passed.
    history: Vec<String>,
}

impl<'a, T: Real> World<'a, T> {
    pub fn new(
        machines: &'a [Machine],
        shape: Shape,
        seed: u64,
        lengths: [usize; 2],
        mut rng: Rng,
    ) -> Outcome<Self> {
        let count = shape.vectors[rng.usize(..shape.vectors.len())];
        let lengths = if rng.bool() { lengths } else { [lengths[0]; 2] };
        let (has_views, is_wild) = (rng.u8(..3) > 0, rng.u8(..10) == 0);
        let (slots, history) = (Vec::new(), Vec::new());
        let mut world = Self { machines, slots, rng, lengths, has_views, is_wild, seed, history };
        for index in 0..count {
            let slot = lifetimes::fresh(&mut world, index)?;
            world.slots.push(slot);
        }
        Ok(world)
    }

    /// Checks and drops the vectors one by one, while work on the others is still queued. Returns
    /// the steps made before that.
    pub fn finish(mut self) -> Outcome<usize> {
        let made = self.history.len();
        while !self.slots.is_empty() {
            let index = self.any_slot();
            self.note(format!("check and remove v{index}"));
            let Slot { vectors, state } = &self.slots[index];
            for (vector, machine) in vectors.iter().zip(self.machines) {
                assert_holds(vector, &state.model, machine.queueing);
            }
            self.slots.swap_remove(index);
        }
        self.history.clear();
        Ok(made)
    }

    pub fn note(&mut self, step: String) {
        self.history.push(step);
    }

    pub fn choose<Item: Copy>(&mut self, items: &[Item]) -> Item {
        items[self.rng.usize(..items.len())]
    }

    pub fn any_slot(&mut self) -> usize {
        self.rng.usize(..self.slots.len())
    }

    /// A length for a new vector.
    pub fn any_len(&mut self) -> usize {
        let len = self.lengths[self.rng.usize(..2)];
        if self.has_views { len + self.choose(&[0, 0, 0, 1, 2, len]) } else { len }
    }

    /// Mostly the program's one grid of that length, so that shifts make chains.
    pub fn grid_of(&mut self, len: usize) -> Grid {
        let mut rng =
            if self.rng.u8(..5) == 0 { self.rng.fork() } else { Rng::with_seed(self.seed) };
        let shape = grids::any_shape(&mut rng, len);
        grids::any_grid(&mut rng, &shape)
    }

    pub fn any_kind(&mut self, len: usize) -> MemoryKind {
        match self.rng.u8(..8) {
            0 => MemoryKind::Pinned,
            1 if len < 20_000 => MemoryKind::Managed,
            _ => MemoryKind::Device,
        }
    }

    /// Often one of the values that have a path of their own.
    pub fn any_coefficient(&mut self) -> T {
        match self.rng.u8(..20) {
            0..3 => T::one(),
            3..5 => -T::one(),
            5 if self.is_wild => self.choose(&[T::zero(), T::infinity(), T::max_value()]),
            _ => number::<T>(&mut self.rng) / T::narrow(2.0),
        }
    }

    pub fn any_values(&mut self, len: usize) -> Vec<T> {
        numbers(&mut self.rng, len)
    }

    /// A call's first operand.
    pub fn any_part(&mut self) -> Part {
        let slot = self.any_slot();
        let whole = self.slots[slot].state.model.len();
        let len = match self.rng.u8(..40) {
            0 if self.has_views => self.rng.usize(..=whole),
            1..6 => whole,
            _ => self.lengths[self.rng.usize(..2)].min(whole),
        };
        self.part_of(slot, len).expect("a length that fits")
    }

    /// Another operand for a call that writes `outputs`.
    pub fn partner(&mut self, outputs: &[Part]) -> Part {
        self.find_part(outputs[0].len, |part| outputs.iter().all(|output| output.suits(part)))
            .unwrap_or(outputs[0])
    }

    /// An operand that may overlap `first` in any way, for a call that only reads.
    pub fn neighbour(&mut self, first: Part) -> Part {
        self.find_part(first.len, |_| true).unwrap_or(first)
    }

    /// Whether a step with this result should be made.
    pub fn accepts(&self, result: &[T]) -> bool {
        self.is_wild || result.iter().all(|value| value.abs() < T::narrow(1e4))
    }

    pub fn model(&self, part: Part) -> &[T] {
        &self.slots[part.slot].state.model[part.range()]
    }

    pub fn set_model(&mut self, part: Part, values: &[T]) {
        self.slots[part.slot].state.model[part.range()].copy_from_slice(values);
    }

    /// Views for one call on one machine. The parts must have been chosen for one call.
    pub fn views(&self, machine: usize, parts: &[Part]) -> Vec<NVectorViewMut<'_, T>> {
        parts.iter().map(|&part| self.view(machine, part)).collect()
    }

    pub fn view(&self, machine: usize, part: Part) -> NVectorViewMut<'_, T> {
        let view = self.slots[part.slot].vectors[machine].slice(part.range());
        // SAFETY: the view borrows the world, which one thread uses, and `partner` gives an output
        // only operands that are the same or disjoint.
        unsafe { view.expect("a part inside its slot").alias() }
    }

    /// Does the same on each machine, and returns the results.
    pub fn on_each<R>(&self, work: impl FnMut(usize) -> Outcome<R>) -> Outcome<Vec<R>> {
        (0..self.machines.len()).map(work).collect()
    }

    fn find_part(&mut self, len: usize, test: impl Fn(Part) -> bool) -> Option<Part> {
        (0..8).find_map(|_| {
            let slot = self.any_slot();
            self.part_of(slot, len).filter(|&part| test(part))
        })
    }

    fn part_of(&mut self, slot: usize, len: usize) -> Option<Part> {
        let slack = self.slots[slot].state.model.len().checked_sub(len)?;
        Some(Part { slot, start: self.choose(&[0, 0, slack.min(1), slack]), len })
    }
}

impl<T: Real> Drop for World<'_, T> {
    fn drop(&mut self) {
        if !self.history.is_empty() {
            let last = self.history[self.history.len().saturating_sub(STEPS_SHOWN)..].join("\n  ");
            let element = std::any::type_name::<T>();
            eprintln!("program {} failed; its last steps on {element}:\n  {last}", self.seed);
        }
    }
}
