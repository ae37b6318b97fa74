//! Times contestants in turns, so that a drift in the machine's speed touches all alike.

use std::time::{Duration, Instant};

use anyhow::Result;
use warpvec::Context;

/// Short calls are timed in batches of this length, which hides the clock and the final wait.
const BATCH: Duration = Duration::from_micros(1500);
const ROUNDS: usize = 5;
/// The rounds of a race in which one call outlasts several batches.
const SLOW_ROUNDS: usize = 3;

/// A contestant's median time for one call.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The contestant.
    pub name: String,
    /// The time.
    pub seconds: f64,
}

/// Makes a given number of calls, and returns the time that they took.
type Batch<'a, Data> = Box<dyn FnMut(&mut Data, usize) -> Result<Duration> + 'a>;

/// Contestants that work on the same `Data`.
pub struct Race<'a, Data> {
    context: Option<&'a Context>,
    batch_time: Duration,
    rounds: Option<usize>,
    pause: Duration,
    is_warm: bool,
    contestants: Vec<(String, Batch<'a, Data>)>,
}

/// One contestant's batch size, and the seconds of one call in each batch so far.
struct Lane {
    calls: usize,
    samples: Vec<f64>,
}

impl<'a, Data> Race<'a, Data> {
    pub(crate) fn new(context: Option<&'a Context>, patience: u32) -> Self {
        Self {
            context,
            batch_time: BATCH * patience,
            rounds: None,
            pause: Duration::ZERO,
            is_warm: false,
            contestants: Vec::new(),
        }
    }

    /// Makes the batches `factor` times as long.
    pub fn lengthen(&mut self, factor: u32) -> &mut Self {
        self.batch_time *= factor;
        self
    }

    /// Takes this many samples of each contestant, in place of five, or three of slow calls.
    pub fn rounds(&mut self, rounds: usize) -> &mut Self {
        self.rounds = Some(rounds);
        self
    }

    /// Leaves out each contestant's untimed first call.
    pub fn already_warm(&mut self) -> &mut Self {
        self.is_warm = true;
        self
    }

    /// Waits before each turn, for the last contestant's idle threads to stop spinning.
    pub fn pause(&mut self, pause: Duration) -> &mut Self {
        self.pause = pause;
        self
    }

    /// Adds a contestant that makes one call.
    pub fn call<Error: Into<anyhow::Error>>(
        &mut self,
        name: &str,
        mut call: impl FnMut(&mut Data) -> Result<(), Error> + 'a,
    ) -> &mut Self {
        self.batch(name, move |data, calls| {
            (0..calls).try_for_each(|_| call(data)).map_err(Into::into)
        })
    }

    /// Adds a contestant that makes a given number of calls.
    pub fn batch(
        &mut self,
        name: &str,
        mut batch: impl FnMut(&mut Data, usize) -> Result<()> + 'a,
    ) -> &mut Self {
        let context = self.context;
        let timed = move |data: &mut Data, calls| {
            context.map_or(Ok(()), finish)?;
            let start = Instant::now();
            batch(data, calls)?;
            context.map_or(Ok(()), finish)?;
            Ok(start.elapsed())
        };
        self.contestants.push((name.to_owned(), Box::new(timed)));
        self
    }

    /// Adds a contestant that says how long its call took: one that has to be set up each time, or
    /// that runs in another process.
    pub fn self_timed(
        &mut self,
        name: &str,
        mut call: impl FnMut(&mut Data) -> Result<Duration> + 'a,
    ) -> &mut Self {
        let timed = move |data: &mut Data, calls| (0..calls).map(|_| call(data)).sum();
        self.contestants.push((name.to_owned(), Box::new(timed)));
        self
    }

    /// The contestants' times, in the order in which they were added.
    pub fn run(&mut self, data: &mut Data) -> Result<Vec<Timing>> {
        let lanes = (0..self.contestants.len()).map(|index| self.calibrate(index, data));
        let mut lanes = lanes.collect::<Result<Vec<_>>>()?;
        let slow_call = 4.0 * self.batch_time.as_secs_f64();
        let is_slow = |lane: &Lane| lane.samples[0] > slow_call;
        let usual_rounds = if lanes.iter().any(is_slow) { SLOW_ROUNDS } else { ROUNDS };
        for _ in 1..self.rounds.unwrap_or(usual_rounds) {
            for (lane, (_, batch)) in lanes.iter_mut().zip(&mut self.contestants) {
                spin(self.pause);
                // Brings back the caches and the threads, which a slow call does not miss.
                if !is_slow(lane) {
                    batch(data, lane.calls.div_ceil(4))?;
                }
                lane.samples.push(batch(data, lane.calls)?.as_secs_f64() / lane.calls as f64);
            }
        }
        spin(self.pause);
        let names = self.contestants.iter().map(|(name, _)| name.clone());
        let timing = |(name, lane): (_, Lane)| Timing { name, seconds: median(lane.samples) };
        Ok(names.zip(lanes).map(timing).collect())
    }

    /// Finds how many calls fill a batch, and takes the first sample.
    fn calibrate(&mut self, index: usize, data: &mut Data) -> Result<Lane> {
        let batch = &mut self.contestants[index].1;
        spin(self.pause);
        if !self.is_warm {
            batch(data, 1)?;
        }
        let mut calls = 1;
        loop {
            let time = batch(data, calls)?;
            let fitting = (self.batch_time.div_duration_f64(time) * calls as f64).ceil() as usize;
            if time >= self.batch_time / 2 {
                let samples = vec![time.as_secs_f64() / calls as f64];
                return Ok(Lane { calls: fitting, samples });
            }
            calls = fitting.min(calls * 32);
        }
    }
}

/// Sleeping would lower this core's clock.
fn spin(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        std::hint::spin_loop();
    }
}

/// Completes warpvec's work, and whatever a peer put on the same stream.
fn finish(context: &Context) -> Result<()> {
    context.flush()?;
    Ok(context.cuda_stream().map_or(Ok(()), |stream| stream.synchronize())?)
}

/// The middle sample; the lower one of an even count.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contestants_take_turns_and_get_their_medians() -> Result<()> {
        let scripted = |name: char, millis: [u64; 4]| {
            let mut millis = millis.into_iter();
            move |turns: &mut String| {
                turns.push(name);
                Ok(Duration::from_millis(millis.next().unwrap()))
            }
        };
        let mut turns = String::new();
        let times = Race::new(None, 1)
            .self_timed("a", scripted('a', [900, 30, 10, 20]))
            .self_timed("b", scripted('b', [1, 50, 700, 40]))
            .run(&mut turns)?;
        assert_eq!(turns, "aabbabab");
        assert_eq!([times[0].seconds, times[1].seconds], [0.02, 0.05]);
        Ok(())
    }
}
