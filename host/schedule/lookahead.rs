//! Computes a reduction before it is asked for.
//!
//! Gram-Schmidt takes a norm and then a dot product, with no write between them. Once one reduction
//! has directly followed another twice running, the first one's launch computes both, provided that
//! they share a vector: otherwise it would save no pass.
//!
//! That launch reads vectors which its caller has not borrowed. It may, because the habit is
//! forgotten as soon as such a vector is dropped, or handed out to be written.

use warpvec_kernels::reduction::Opcode;

use super::Region;
use crate::program::Operation;

const MAX_HABITS: usize = 32;
const SIGHTINGS_NEEDED: u8 = 2;

/// A reduction and its operands; unused ones repeat the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Question {
    pub opcode: Opcode,
    pub inputs: [Region; 3],
}

/// A question, and the queued operation that makes its first operand. A solver asks one question at
/// several places in its loop, and this tells them apart.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Occasion {
    question: Question,
    origin: Option<Operation>,
}

#[derive(Debug)]
struct Habit {
    first: Occasion,
    next: Question,
    sightings: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Lookahead {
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

    /// Takes note that `region` will be written or freed behind the queue's back.
    pub fn give_up(&mut self, region: Region) {
        self.interrupt();
        self.habits.retain(|Habit { first, next, .. }| {
            next.inputs
                .iter()
                .all(|input| !input.overlaps(region) || first.question.inputs.contains(input))
        });
    }

    /// Takes note of a question whose first operand is the result of `origin`, if it is pending.
    /// Returns the answer if that is known.
    pub fn ask(&mut self, question: Question, origin: Option<Operation>) -> Option<f64> {
        let occasion = Occasion { question, origin };
        if let Some(first) = self.latest.replace(occasion) {
            let known = self.habits.iter().position(|habit| habit.first == first);
            let sightings =
                known.map(|index| self.habits.remove(index)).filter(|habit| habit.next == question);
            let sightings = sightings.map_or(1, |habit| habit.sightings.saturating_add(1));
            if self.habits.len() == MAX_HABITS {
                self.habits.remove(0);
            }
            let is_shared = |input| first.question.inputs.contains(input);
            if first.question != question && question.inputs.iter().any(is_shared) {
                self.habits.push(Habit { first, next: question, sightings });
            }
        }
        self.answer.take().filter(|(answered, _)| *answered == question).map(|(_, value)| value)
    }

    /// The question that habitually follows the latest.
    pub fn expected(&self) -> Option<Question> {
        let occasion = self.latest?;
        let is_firm =
            |habit: &&Habit| habit.sightings >= SIGHTINGS_NEEDED && habit.first == occasion;
        self.habits.iter().find(is_firm).map(|habit| habit.next)
    }

    /// Keeps what was computed along with the latest question.
    pub fn keep(&mut self, answer: Option<(Question, f64)>) {
        self.answer = answer;
    }
}
