//! The property test. Seeded random programs run in step on several contexts and on plain `Vec`s,
//! and every element that is read must agree to the bit.

mod access;
mod arithmetic;
mod expressions;
mod lifetimes;
mod patterns;
mod world;

use std::ops::Range;

use fastrand::Rng;
use warpvec::{Compiling, Context, Queueing, Real};
use world::World;

use crate::harness::{Backend, Outcome, Rig, Suite, setups};

/// The size of a random program.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The lengths to choose from, for `f64`. An `f32` vector may be twice as long.
    pub lengths: &'static [usize],
    /// The numbers of vectors to choose from.
    pub vectors: &'static [usize],
    pub steps: usize,
}

/// So few vectors that most steps depend on each other.
pub const TANGLED: Shape = Shape { lengths: &[1, 2, 3, 9, 70], vectors: &[2, 3, 4, 6], steps: 250 };
/// More vectors than one launch can load or store.
pub const CROWDED: Shape = Shape { lengths: &[5, 33], vectors: &[30, 120], steps: 700 };
/// Several tiles and blocks, on both sides of the CPU's short limit.
pub const TILED: Shape = Shape { lengths: &[700, 4099, 16_383], vectors: &[3, 6], steps: 120 };
/// On both sides of the size from which the GPU puts off stores.
const LONG: Shape = Shape { lengths: &[150_001, 262_143], vectors: &[4], steps: 60 };

pub fn register(suite: &mut Suite) {
    let mut group = suite.group("programs");
    let batches = [("tangled", TANGLED, 100), ("crowded", CROWDED, 15), ("tiled", TILED, 15)];
    for (name, shape, count) in batches.into_iter().chain([("long", LONG, 2)]) {
        for first in [0, count, 2 * count] {
            let seeds = first..first + count;
            let name = format!("{name}_from_seed_{first}");
            group.case(&name, move |rig| on_every_queueing(rig, shape, seeds.clone()));
        }
    }
    let mut group = suite.group("programs").with(&setups::PARTITIONINGS[1..]);
    group.case("crowded", |rig| on_every_queueing(rig, CROWDED, 1000..1003));
    group.case("tiled", |rig| on_every_queueing(rig, TILED, 1000..1006));
    // The driver takes tens of milliseconds for each shape, so these are few and short.
    let mut group =
        suite.group("programs::compiled").only(Backend::Cuda).with(setups::PARTITIONINGS);
    for (name, shape) in
        [("tangled", TANGLED), ("crowded", CROWDED), ("tiled", TILED), ("long", LONG)]
    {
        for seed in 2000..2003 {
            group.case(&format!("{name}_with_seed_{seed}"), move |rig| {
                compiled(rig, Shape { steps: shape.steps / 2, ..shape }, seed)
            });
        }
    }
}

/// Compiled beside interpreted, and switching from one to the other.
fn compiled(rig: &Rig, shape: Shape, seed: u64) -> Outcome {
    let machines = [Queueing::Off, Queueing::Always, Queueing::Auto]
        .map(|queueing| Machine::new(rig, queueing));
    let mut machines = machines.into_iter().collect::<Outcome<Vec<_>>>()?;
    machines[0].ctx.set_compiling(Compiling::Off);
    machines[1..].iter().for_each(|machine| machine.ctx.set_compiling(Compiling::AtOnce));
    machines[2].switches_compiling = true;
    run(
        &machines,
        shape,
        seed + rig.setup.blocks.map_or(0, |(size, most)| u64::from(size + most)),
    )?;
    machines.iter().for_each(Machine::assert_empty);
    Ok(())
}

fn on_every_queueing(rig: &Rig, shape: Shape, mut seeds: Range<u64>) -> Outcome {
    let machines = Machine::for_every_queueing(rig)?;
    seeds.try_for_each(|seed| run(&machines, shape, seed).map(drop))?;
    machines.iter().for_each(Machine::assert_empty);
    Ok(())
}

/// A context that a program runs on. Those of one back end must share a partitioning.
pub struct Machine {
    pub ctx: Context,
    pub queueing: Queueing,
    /// Whether a program may turn its compiling on and off.
    pub switches_compiling: bool,
}

impl Machine {
    pub fn new(rig: &Rig, queueing: Queueing) -> Outcome<Self> {
        Ok(Self { ctx: rig.sibling(queueing)?, queueing, switches_compiling: false })
    }

    pub fn for_every_queueing(rig: &Rig) -> Outcome<Vec<Self>> {
        let starved = Self::new(rig, Queueing::Always)?;
        starved.ctx.set_spare_memory_limit(0);
        let choices = [Queueing::Off, Queueing::Always, Queueing::Auto];
        choices.into_iter().map(|queueing| Self::new(rig, queueing)).chain([Ok(starved)]).collect()
    }

    pub fn assert_empty(&self) {
        assert_eq!(self.ctx.memory_stats().live_bytes, 0, "memory outlived its vectors");
    }
}

type Step<T> = fn(&mut World<'_, T>) -> Outcome;

/// The kinds of step that hold no other.
const PLAIN_STEPS: usize = 22;

/// Each kind of step, and its usual weight.
fn steps<T: Real>() -> [(Step<T>, u32); PLAIN_STEPS + 1] {
    [
        (arithmetic::map, 40),
        (arithmetic::copy, 8),
        (arithmetic::fill, 3),
        (arithmetic::combination, 4),
        (arithmetic::list_of_sums, 3),
        (arithmetic::reduction, 6),
        (arithmetic::list_of_reductions, 1),
        (expressions::assign, 4),
        (expressions::evaluate, 2),
        (expressions::reduce, 1),
        (patterns::gather_or_multiply, 2),
        (patterns::species, 3),
        (lifetimes::replace, 3),
        (lifetimes::clone, 2),
        (lifetimes::resize_or_swap, 1),
        (lifetimes::wrap, 1),
        (access::transfer, 3),
        (access::guard, 3),
        (access::guard_beside_work, 1),
        (access::lend_or_release, 2),
        (access::use_pointer, 3),
        (access::housekeeping, 2),
        (arithmetic::habit, 2),
    ]
}

/// Runs one program, with both element types on each context. Returns the steps that it made.
pub fn run(machines: &[Machine], shape: Shape, seed: u64) -> Outcome<usize> {
    let mut rng = Rng::with_seed(seed);
    // Leaving out some kinds of step lets the queue grow in ways that they would interrupt.
    let left_out = rng.choice([2, 5, 8]).expect("a choice");
    let mut deck = Vec::new();
    for (index, (_, weight)) in steps::<f64>().into_iter().enumerate() {
        let factor = if index > 0 && rng.u8(..10) < left_out { 0 } else { 1 << rng.u8(..3) };
        deck.extend((0..weight * factor).map(|_| index));
    }
    let lengths = [(); 2].map(|()| shape.lengths[rng.usize(..shape.lengths.len())]);
    // With doubled lengths the two types take each other's memory from the pool.
    let (stretch, singles_in_ten) =
        (rng.usize(1..=2), rng.choice([0, 2, 5, 10]).expect("a choice"));
    let mut doubles = World::<f64>::new(machines, shape, seed, lengths, rng.fork())?;
    let lengths = lengths.map(|len| len * stretch);
    let mut singles = World::<f32>::new(machines, shape, seed, lengths, rng.fork())?;
    for _ in 0..shape.steps {
        let index = deck[rng.usize(..deck.len())];
        if rng.u8(..10) < singles_in_ten {
            steps::<f32>()[index].0(&mut singles)?;
        } else {
            steps::<f64>()[index].0(&mut doubles)?;
        }
    }
    let made = doubles.finish()? + singles.finish()?;
    machines.iter().try_for_each(|machine| machine.ctx.set_queueing(machine.queueing))?;
    Ok(made)
}
