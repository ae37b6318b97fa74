//! Times contenders in turns, on the same data.

use std::time::{Duration, Instant};

use anyhow::Result;
use warpvec::Context;

use crate::session::Session;

const BATCH: Duration = Duration::from_micros(1500);
const ROUNDS: usize = 5;
/// Calls that outlast several batches get only this many.
const FEWEST_ROUNDS: usize = 3;
/// Longer than either side's idle threads spin.
const SETTLE: Duration = Duration::from_micros(2500);
/// Neither side uses threads on a shorter vector.
pub const THREADED_LEN: usize = 1 << 13;

/// The median time of one call.
#[derive(Clone, Copy)]
pub struct Timing {
    pub name: &'static str,
    pub seconds: f64,
}

/// Makes a given number of calls.
type Batch<'a, Data> = Box<dyn FnMut(&mut Data, usize) -> Result<()> + 'a>;

pub struct Race<'a, Data> {
    context: &'a Context,
    batch_time: Duration,
    settle: bool,
    contenders: Vec<(&'static str, Batch<'a, Data>)>,
}

impl<'a, Data> Race<'a, Data> {
    pub fn new(session: &'a Session) -> Self {
        let batch_time = BATCH * session.options.patience;
        Self { context: &session.context, batch_time, settle: false, contenders: Vec::new() }
    }

    /// Makes the batches `factor` times as long.
    pub fn lengthen(&mut self, factor: u32) -> &mut Self {
        self.batch_time *= factor;
        self
    }

    /// Lets one contender's threads go to sleep before the next one starts.
    pub fn settle_threads(&mut self) -> &mut Self {
        self.settle = true;
        self
    }

    /// Adds a contender that makes a given number of calls.
    pub fn batch(
        &mut self,
        name: &'static str,
        batch: impl FnMut(&mut Data, usize) -> Result<()> + 'a,
    ) -> &mut Self {
        self.contenders.push((name, Box::new(batch)));
        self
    }

    /// Adds a contender that makes one call.
    pub fn call<Error: Into<anyhow::Error>>(
        &mut self,
        name: &'static str,
        mut call: impl FnMut(&mut Data) -> Result<(), Error> + 'a,
    ) -> &mut Self {
        self.batch(name, move |data, calls| {
            (0..calls).try_for_each(|_| call(data)).map_err(Into::into)
        })
    }

    /// The contenders' times, in the order in which they were added.
    pub fn run(&mut self, data: &mut Data) -> Result<Vec<Timing>> {
        let mut lanes = Vec::new();
        for index in 0..self.contenders.len() {
            lanes.push(self.calibrate(index, data)?);
        }
        let slow = lanes.iter().any(|lane| lane.samples[0] > 4.0 * self.batch_time.as_secs_f64());
        for _ in 1..if slow { FEWEST_ROUNDS } else { ROUNDS } {
            for (index, Lane { calls, samples }) in lanes.iter_mut().enumerate() {
                self.wait_for_idle_threads();
                // Brings back the caches and the threads, which a long call does not miss.
                if samples[0] < 4.0 * self.batch_time.as_secs_f64() && self.contenders.len() > 1 {
                    self.time(index, data, calls.div_ceil(4))?;
                }
                samples.push(self.time(index, data, *calls)?.as_secs_f64() / *calls as f64);
            }
        }
        self.wait_for_idle_threads();
        let names = self.contenders.iter().map(|&(name, _)| name);
        Ok(names
            .zip(lanes)
            .map(|(name, lane)| Timing { name, seconds: median(lane.samples) })
            .collect())
    }

    /// Finds how many calls fill a batch.
    fn calibrate(&mut self, index: usize, data: &mut Data) -> Result<Lane> {
        self.wait_for_idle_threads();
        // A first call may load a kernel or start threads.
        self.time(index, data, 1)?;
        let mut calls = 1;
        loop {
            let time = self.time(index, data, calls)?;
            let fitting = (self.batch_time.div_duration_f64(time) * calls as f64).ceil() as usize;
            if time >= self.batch_time / 2 {
                let samples = vec![time.as_secs_f64() / calls as f64];
                return Ok(Lane { calls: fitting, samples });
            }
            calls = fitting.min(calls * 32);
        }
    }

    fn time(&mut self, index: usize, data: &mut Data, calls: usize) -> Result<Duration> {
        finish(self.context)?;
        let start = Instant::now();
        (self.contenders[index].1)(data, calls)?;
        finish(self.context)?;
        Ok(start.elapsed())
    }

    fn wait_for_idle_threads(&self) {
        // Sleeping would lower this core's clock.
        let start = Instant::now();
        while self.settle && start.elapsed() < SETTLE {
            std::hint::spin_loop();
        }
    }
}

struct Lane {
    calls: usize,
    /// The seconds of one call, in each batch so far.
    samples: Vec<f64>,
}

/// Completes warpvec's work, and whatever a peer put on the same stream.
fn finish(context: &Context) -> Result<()> {
    context.flush()?;
    Ok(context.cuda_stream().map_or(Ok(()), |stream| stream.synchronize())?)
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
