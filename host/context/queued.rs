//! Calls that hold the context's lock, and put their steps on the queue.
//!
//! A call that fails changes nothing. Whatever must be launched to make way for it goes before its
//! first store, and from there on the queue can take it back.

use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use super::engine::{Engine, Queueing};
use super::outside::Outside;
use super::{Arithmetic, Operand, Target};
use crate::real::Extent;
use crate::schedule::{Demand, Formula, Memory, Question, Region, Term};
use crate::{Access, Result};

type Regions = SmallVec<[Region; 16]>;

pub(crate) struct QueuedCall<'a> {
    engine: &'a mut Engine,
    context_id: u64,
    extent: Extent,
    /// The reductions that the call may make, until it makes the first.
    room_for_reductions: usize,
    has_requests: bool,
    /// Whether the call is yet to make a launch of its own.
    is_eager: bool,
    /// Whether earlier work was in the way of a step after the first store, so that the call must
    /// start again.
    is_blocked: bool,
}

impl QueuedCall<'_> {
    /// Runs `steps`, which may use only `first` and `others`, and may make so many reductions.
    /// Returns what `read` makes of their results.
    #[inline]
    pub fn run<'a, R>(
        first: Operand<'a>,
        others: impl Iterator<Item = Operand<'a>> + Clone,
        reductions: usize,
        steps: impl Fn(&mut QueuedCall) -> Result<()>,
        read: impl Fn(&[f64]) -> R,
    ) -> Result<R> {
        Self::run_on(first, first.extent(), others, reductions, steps, read)
    }

    /// Like [`Self::run`], with results of an extent that `first` need not have.
    #[inline]
    pub fn run_on<'a, R>(
        first: Operand<'a>,
        extent: Extent,
        others: impl Iterator<Item = Operand<'a>> + Clone,
        reductions: usize,
        steps: impl Fn(&mut QueuedCall) -> Result<()>,
        read: impl Fn(&[f64]) -> R,
    ) -> Result<R> {
        let context = first.context();
        others.clone().try_for_each(|other| context.owns(other.context().id()))?;
        context.engine_in_turn().checked(|engine| {
            for _ in 0..2 {
                engine.backend.results.clear();
                let operands = others.clone().chain([first]).map(Operand::region);
                engine.storage.note(operands, &mut engine.lent);
                let mut call = QueuedCall {
                    is_eager: reductions > 0
                        || engine.queueing == Queueing::Off
                        || !engine.lent.regions.is_empty(),
                    engine,
                    context_id: context.id(),
                    extent,
                    room_for_reductions: reductions,
                    has_requests: false,
                    is_blocked: false,
                };
                let outcome = steps(&mut call).and_then(|()| call.finish());
                if outcome.is_ok() && !call.is_blocked {
                    return Ok(read(&engine.backend.results));
                }
                engine.roll_back();
                outcome.and_then(|()| engine.settle(Demand::EVERYTHING))?;
            }
            unreachable!("a call's own operands are the same as its outputs, or apart from them")
        })
    }

    /// `output = arithmetic(inputs)`, and then `output = c x + output` for each of `addends`, none
    /// of which is the output.
    pub fn map(
        &mut self,
        (opcode, coefficients): Arithmetic,
        output: Target,
        inputs: &[Operand],
        addends: &[(f64, Operand)],
    ) -> Result<()> {
        assert!(inputs.iter().all(|input| input.extent() == self.extent));
        let own = Term::map(opcode, &[0, 1, 2][..inputs.len()], coefficients);
        let terms: [_; 4] =
            std::array::from_fn(|index| inputs.get(index).copied().map_or(own, Term::Vector));
        if addends.is_empty() {
            return self.assign(output, &terms[..=inputs.len()]);
        }
        let mut terms = SmallVec::<[_; 20]>::from_slice(&terms[..=inputs.len()]);
        for &(c, x) in addends {
            assert!(x.extent() == self.extent);
            let sum = terms.len() as u32 - 1;
            terms.push(Term::Vector(x));
            terms.push(Term::map(Opcode::Axpy, &[sum + 1, sum], [c, 0.0]));
        }
        self.assign(output, &terms)
    }

    /// `output = terms`, which are those of an expression of its length.
    pub(super) fn assign(&mut self, output: Target, terms: &[Term<Operand>]) -> Result<()> {
        assert!(output.extent() == self.extent);
        if self.extent.len == 0 {
            return Ok(());
        }
        let output = self.region_of(*output);
        self.engine.lookahead.interrupt();
        let mut regions = Regions::new();
        self.admit(terms, &mut regions)?;
        let formula = Formula { terms, regions: &regions };
        let Engine { queue, rhythm, .. } = &mut *self.engine;
        if !queue.has_savepoint() && rhythm.cuts_before(output, &formula, queue.size().0) {
            self.engine.cut()?;
        }
        while !self.is_blocked {
            match self.engine.queue.prepare(output, &formula, !self.is_eager) {
                Err(pending) => {
                    self.make_way(Demand { current: &[pending], ..Demand::default() })?
                }
                Ok(len) if self.try_to_queue(output, &formula, len) => break,
                Ok(_) => self.make_way(Demand { changing: &[output], ..Demand::default() })?,
            }
        }
        Ok(())
    }

    /// Queues a store in parts of `len`, unless that would spoil what queued work reads.
    #[inline]
    fn try_to_queue<V>(&mut self, output: Region, formula: &Formula<V>, len: usize) -> bool {
        let engine = &mut *self.engine;
        let has_readers = engine.queue.has_crosswise_readers(output, len);
        // A pending copy takes the old memory over, so that move costs nothing.
        let has_copy = engine.is_thrifty_with(output) && engine.queue.has_copy_of(output);
        let may_move = (has_readers || has_copy) && output == engine.storage.whole(output.buffer);
        let former = may_move.then(|| engine.storage.move_out(output.buffer)).flatten();
        if has_readers && former.is_none() {
            return false;
        }
        engine.queue.save();
        engine.queue.assign(output, formula, len, former);
        if engine.lent.has_mirrors {
            engine.lent.mirrored_outputs.push(output);
        }
        true
    }

    /// Launches earlier work for a step's sake, unless the call has a store in the queue.
    fn make_way(&mut self, demand: Demand) -> Result<()> {
        self.is_blocked |= self.engine.queue.has_savepoint();
        if self.is_blocked { Ok(()) } else { self.engine.settle(demand) }
    }

    /// Asks for the call's next reduction, of those of `terms` that are numbered `inputs`.
    pub(super) fn request(
        &mut self,
        opcode: reduction::Opcode,
        terms: &[Term<Operand>],
        inputs: &[u32],
    ) -> Result<()> {
        if self.extent.len == 0 {
            self.engine.backend.results.push(opcode.combine().identity());
            return Ok(());
        }
        let (engine, extent) = (&mut *self.engine, self.extent);
        if !std::mem::replace(&mut self.has_requests, true) {
            engine.backend.begin_reductions(self.room_for_reductions, extent)?;
        }
        self.room_for_reductions = self.room_for_reductions.strict_sub(1);
        if engine.queue.requests() == engine.backend.max_reductions() {
            engine.settle(Demand::default())?;
        }
        let mut regions = Regions::new();
        self.admit(terms, &mut regions)?;
        let formula = Formula { terms, regions: &regions };
        while let Some(pending) = self.engine.queue.first_unreadable(&formula) {
            self.make_way(Demand { current: &[pending], ..Demand::default() })?;
            if self.is_blocked {
                return Ok(());
            }
        }
        self.engine.queue.request(opcode, &formula, inputs, extent);
        Ok(())
    }

    /// Makes the call's only reduction, and with it the one that habitually comes next.
    pub(super) fn reduce_alone(
        &mut self,
        opcode: reduction::Opcode,
        inputs: &[Operand],
    ) -> Result<()> {
        let padded: [_; 3] = std::array::from_fn(|index| *inputs.get(index).unwrap_or(&inputs[0]));
        let (terms, regions) = (padded.map(Term::Vector), padded.map(Operand::region));
        let (terms, numbers) = (&terms[..inputs.len()], &[0, 1, 2][..inputs.len()]);
        let Engine { queue, lookahead, storage, queueing, .. } = &mut *self.engine;
        if self.extent.len == 0
            || *queueing == Queueing::Off
            || !regions.iter().all(|region: &Region| storage.is_private(region.buffer))
        {
            return self.request(opcode, terms, numbers);
        }
        if let Some(answer) =
            lookahead.ask(Question { opcode, inputs: regions }, queue.origin(regions[0]))
        {
            self.engine.backend.results.push(answer);
            return if self.engine.reductions_wait { self.engine.wait() } else { Ok(()) };
        }
        self.request(opcode, terms, numbers)?;

        let Engine { queue, lookahead, backend, .. } = &mut *self.engine;
        let next = lookahead.expected().filter(|next| {
            next.inputs[0].extent == self.extent
                && backend.max_reductions() > 1
                && next.inputs.iter().all(|&input| queue.is_readable(input))
        });
        if let Some(Question { opcode, inputs }) = next {
            let formula = Formula { terms: &inputs.map(Term::Vector), regions: &inputs };
            queue.request(opcode, &formula, &[0, 1, 2][..opcode.inputs()], self.extent);
        }
        self.launch()?;
        self.engine.lookahead.keep(next.map(|next| (next, self.engine.backend.results[1])));
        Ok(())
    }

    /// Stores `output` in the call's own launch.
    pub fn store_now(&mut self, output: Target) {
        let output = self.region_of(*output);
        self.engine.lent.regions.push(output);
    }

    #[inline]
    pub fn region_of(&self, operand: Operand) -> Region {
        assert!(operand.context().id() == self.context_id, "the call admitted its operands");
        self.engine.lent.canonical(operand.region())
    }

    /// Makes room for `terms`, brings their vectors to the device, and lists those in `regions`.
    #[inline]
    fn admit(&mut self, terms: &[Term<Operand>], regions: &mut Regions) -> Result<()> {
        if !self.engine.queue.has_savepoint() {
            self.engine.make_room(terms.len(), self.extent)?;
        }
        for &operand in terms.iter().filter_map(Term::vector) {
            regions.push(self.region_of(operand));
        }
        let Engine { storage, lent, .. } = &mut *self.engine;
        if lent.has_mirrors {
            let is_read =
                |region: &&Region| region.len() > 0 && !lent.mirrored_outputs.contains(region);
            regions
                .iter()
                .filter(is_read)
                .try_for_each(|&region| storage.hand_to_device(region, Access::Read))?;
        }
        Ok(())
    }

    #[inline]
    fn finish(&mut self) -> Result<()> {
        if self.is_blocked {
            Ok(())
        } else if self.is_eager || self.engine.lent.has_mirrors {
            self.launch()
        } else {
            self.engine.queue.commit();
            Ok(())
        }
    }

    /// Launches the call's reductions and the work that may not stay queued, and waits for whatever
    /// the caller is to see.
    fn launch(&mut self) -> Result<()> {
        let engine = &mut *self.engine;
        let mut regions = std::mem::take(&mut engine.lent.regions);
        regions.sort_unstable_by_key(|region| region.buffer);
        let everything = engine.queueing == Queueing::Off;
        let is_due = everything || self.has_requests || !regions.is_empty();
        let demand = Demand { everything, current: &regions, changing: &regions };
        let launched = if is_due { engine.settle(demand) } else { Ok(()) };
        engine.lent.regions = regions;
        launched?;
        engine.queue.commit();
        while let Some(output) = engine.lent.mirrored_outputs.pop() {
            engine.storage.hand_to_device(output, Access::Overwrite)?;
        }
        if std::mem::take(&mut self.has_requests) {
            engine.tally.waited();
            engine.backend.collect_reductions()?;
        }
        self.is_eager = false;
        Outside(engine).update_lent_hosts()
    }
}
