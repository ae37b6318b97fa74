//! One back end, with its peer and the run's settings.

use anyhow::Result;
use warpvec::{Context, NVector, Real};
use warpvec_bench::{Bench, Case, Race, Timing};

use crate::operands::{Operands, Rotation};
use crate::options::Options;
use crate::peer::Peer;

const CALLS_BEFORE_COMPILING: usize = 17;

pub struct Venue<'a> {
    pub context: Context,
    pub options: &'a Options,
    pub peer: Option<Peer>,
    pub bench: &'a Bench,
}

impl<'a> Venue<'a> {
    pub fn open(context: Context, options: &'a Options, bench: &'a Bench) -> Result<Self> {
        if let Some(threads) = options.threads {
            context.set_threads(threads)?;
        }
        let peer = Peer::load(&context);
        match &peer {
            Ok(peer) => println!("warpvec on {}; {}", context.name(), peer.description),
            Err(error) => println!("{} is missing: {error:#}", Peer::name_on(&context)),
        }
        Ok(Self { context, options, peer: peer.ok(), bench })
    }

    pub fn max_len(&self) -> usize {
        1 << self.options.max_power
    }

    /// A length that is far beyond the caches.
    pub fn large_len(&self) -> usize {
        self.max_len().min(if self.context.is_gpu() { 1 << 26 } else { 1 << 24 })
    }

    /// Those of `lengths` that the options allow.
    pub fn allowed(&self, lengths: &[usize]) -> Vec<usize> {
        lengths.iter().copied().filter(|&len| len <= self.max_len()).collect()
    }

    pub fn race<Data>(&self) -> Race<'_, Data> {
        self.bench.race_on(&self.context)
    }

    /// Races `calls`, each of which may read `x` and write `z`, and is run on its own once its
    /// program is compiled.
    pub fn race_programs<T: Real>(
        &self,
        len: usize,
        calls: impl IntoIterator<
            Item = (&'static str, impl Fn(&NVector<T>, &mut NVector<T>) -> warpvec::Result<()>),
        >,
    ) -> Result<Vec<Timing>> {
        let (mut data, mut race) = (Rotation::new(&self.context, len, 1, 1)?, self.race());
        for (name, call) in calls {
            let batch = move |data: &mut Rotation<T>, calls| {
                for turn in data.turns(calls) {
                    let Operands { x, z } = &mut data.sets[turn];
                    call(&x[0], &mut z[0])?;
                    self.context.flush()?;
                }
                Ok(())
            };
            batch(&mut data, CALLS_BEFORE_COMPILING)?;
            race.batch(name, batch);
        }
        self.context.wait_for_compiler();
        race.run(&mut data)
    }

    /// Records the times of a call that has to read or write `passes` whole vectors.
    pub fn record<T>(&self, name: &str, len: usize, passes: usize, times: &[Timing]) -> Result<()> {
        let case = Case::on::<T>(&self.context, name, len);
        self.bench.record_times(&case, times)?;
        let gigabytes = (passes * len * size_of::<T>()) as f64 / 1e9;
        times.iter().filter(|_| passes > 0).try_for_each(|Timing { name, seconds }| {
            self.bench.record(&case, name, &[("GB/s", gigabytes / seconds)])
        })
    }
}
