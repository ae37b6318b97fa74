//! A solver's chain of calls, queued and one by one.

use std::hint::black_box;

use anyhow::Result;
use warpvec::{Context, NVector, Queueing, Real};
use warpvec_bench::{Case, work_done};

use crate::operands::random_vector;
use crate::venue::Venue;

const LENGTHS: [usize; 6] = [1 << 10, 1 << 14, 1 << 17, 1 << 20, 3_000_017, 1 << 24];
const MODES: [(&str, Queueing); 2] = [("queued", Queueing::Auto), ("one by one", Queueing::Off)];

/// The five vectors of a multistep method's corrector.
struct Corrector<T: Real> {
    state: NVector<T>,
    history: NVector<T>,
    slope: NVector<T>,
    correction: NVector<T>,
    weights: NVector<T>,
    step_size: T,
}

impl<T: Real> Corrector<T> {
    fn new(context: &Context, len: usize) -> Result<Self> {
        let [state, history, slope, correction, weights] =
            [0, 1, 2, 3, 4].map(|seed| random_vector(context, len, seed));
        Ok(Self {
            state: state?,
            history: history?,
            slope: slope?,
            correction: correction?,
            weights: weights?,
            step_size: T::narrow(0.1),
        })
    }

    /// Corrects the solution, renews the error weights, and measures the correction with them.
    fn step(&mut self) -> warpvec::Result<T> {
        // Stepping to and fro keeps the iteration from converging to zeros.
        self.step_size = -self.step_size;
        self.correction.linear_sum(self.step_size, &self.slope, -T::one(), &self.history)?;
        self.correction.scale(T::narrow(2.0 / 3.0))?;
        self.state.axpy(T::one(), &self.correction)?;
        self.history.axpy(T::narrow(1.25), &self.correction)?;
        self.weights.abs_from(&self.state)?;
        self.weights.scale(T::narrow(1e-5))?;
        self.weights.add_const(T::narrow(1e-8))?;
        self.weights.inv_in_place()?;
        self.correction.wrms_norm(&self.weights)
    }

    fn steps(&mut self, queueing: Queueing, count: usize) -> Result<()> {
        let context = self.state.context().clone();
        context.set_queueing(queueing)?;
        (0..count).try_for_each(|_| self.step().map(|norm| _ = black_box(norm)))?;
        Ok(context.set_queueing(Queueing::default())?)
    }
}

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    let context = &venue.context;
    for len in venue.allowed(&LENGTHS) {
        let mut corrector = Corrector::<T>::new(context, len)?;
        corrector.steps(Queueing::Auto, 8)?;
        context.wait_for_compiler();
        let mut race = venue.race();
        for (name, queueing) in MODES {
            race.batch(name, move |corrector: &mut Corrector<T>, count| {
                corrector.steps(queueing, count)
            });
        }
        let times = race.lengthen(2).run(&mut corrector)?;

        let case = Case::on::<T>(context, "corrector", len);
        venue.bench.record_times(&case, &times)?;
        for (name, queueing) in MODES {
            let before = context.counters();
            corrector.steps(queueing, 1)?;
            venue.bench.record(&case, name, &work_done::<T>(context.counters() - before, len))?;
        }
    }
    venue.bench.print_table("Eight updates and a WRMS norm over five vectors");
    Ok(())
}
