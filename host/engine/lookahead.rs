//! Computes a reduction before it is asked for.
//!
//! Gram-Schmidt takes a norm and then a dot product, with no write between them. Once one reduction
//! has directly followed another twice running, the first one's launch computes both.
//!
//! That launch reads vectors which its caller has not borrowed. It may, because the habit is
//! forgotten as soon as such a vector is dropped, or handed out to be written.

use std::ops::Range;

use warpvec_kernels::elementwise;
use warpvec_kernels::reduction::Opcode;

use super::Engine;
use super::lent::Lent;
use crate::queue::Region;
use crate::storage::Operand;
use crate::{Queueing, Result};

const MAX_HABITS: usize = 32;
const SIGHTINGS_NEEDED: u8 = 2;

/// A reduction and its operands; unused ones repeat the first.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Question {
    opcode: Opcode,
    inputs: [Region; 3],
}

/// A question, and the queued operation that makes its first operand. A solver asks one question at
/// several places in its loop, and this tells them apart.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Occasion {
    question: Question,
    origin: Option<elementwise::Opcode>,
}

#[derive(Debug)]
struct Habit {
    first: Occasion,
    next: Question,
    sightings: u8,
}

#[derive(Debug, Default)]
pub(super) struct Lookahead {
    habits: Vec<Habit>,
    /// The latest reduction, if nothing has been written since.
    latest: Option<Occasion>,
    /// What was computed along with it.
    answer: Option<(Question, f64)>,
}

impl Lookahead {
    /// Takes note that results computed so far may no longer hold.
    #[inline]
    pub fn interrupt(&mut self) {
        if let Some(latest) = self.latest.take() {
            self.answer = None;
            self.habits.retain(|habit| habit.first != latest);
        }
    }

    /// Takes note that `bytes` will be written or freed behind the queue's back.
    pub fn give_up(&mut self, bytes: &Range<u64>) {
        self.interrupt();
        self.habits.retain(|Habit { first, next, .. }| {
            next.inputs
                .iter()
                .all(|input| !input.overlaps(bytes) || first.question.inputs.contains(input))
        });
    }

    /// Takes note of a question, and returns its answer if that is known.
    fn ask(&mut self, occasion: Occasion) -> Option<f64> {
        let question = occasion.question;
        if let Some(first) = self.latest.replace(occasion) {
            let known = self.habits.iter().position(|habit| habit.first == first);
            let sightings =
                known.map(|index| self.habits.remove(index)).filter(|habit| habit.next == question);
            let sightings = sightings.map_or(1, |habit| habit.sightings.saturating_add(1));
            if self.habits.len() == MAX_HABITS {
                self.habits.remove(0);
            }
            if first.question != question {
                self.habits.push(Habit { first, next: question, sightings });
            }
        }
        self.answer.take().filter(|(answered, _)| *answered == question).map(|(_, value)| value)
    }

    fn expected_after(&self, occasion: Occasion) -> Option<Question> {
        let is_firm =
            |habit: &&Habit| habit.sightings >= SIGHTINGS_NEEDED && habit.first == occasion;
        self.habits.iter().find(is_firm).map(|habit| habit.next)
    }
}

impl Engine {
    /// Whether [`Self::reduce_and_look_ahead`] may be used.
    pub(super) fn may_look_ahead(&self, inputs: &[Operand]) -> bool {
        let is_private = |input: &Operand| input.buffer.short_in == 0 && !input.buffer.is_shared();
        self.queueing != Queueing::Off && inputs.iter().all(is_private)
    }

    /// A whole call of one reduction.
    pub(super) fn reduce_and_look_ahead(
        &mut self,
        opcode: Opcode,
        inputs: &[Operand],
    ) -> Result<f64> {
        let regions: [Region; 3] =
            std::array::from_fn(|index| inputs.get(index).unwrap_or(&inputs[0]).region());
        let (question, extent) = (Question { opcode, inputs: regions }, inputs[0].extent());
        let occasion = Occasion { question, origin: self.queue.origin(regions[0]) };
        if let Some(answer) = self.lookahead.ask(occasion) {
            return Ok(answer);
        }
        self.begin_reductions(2, extent)?;
        self.request(opcode, inputs, extent)?;
        let next = self.lookahead.expected_after(occasion).filter(|next| {
            next.inputs[0].extent == extent
                && self.max_reductions() > 1
                && !next.inputs.iter().any(|&input| self.queue.is_blocked(input))
                && self.queue.make_room(next.inputs.len())
        });
        if let Some(Question { opcode, inputs }) = next {
            let values = inputs.map(|input| self.queue.read(input));
            self.queue.request(opcode, values, extent);
        }
        self.launch_what_is_due(&Lent::default())?;
        self.collect_reductions()?;
        self.lookahead.answer = next.map(|next| (next, self.results[1]));
        Ok(self.results[0])
    }
}
