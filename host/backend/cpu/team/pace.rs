//! Decides whether a context's calls are worth keeping the workers awake for.

use std::time::{Duration, Instant};

/// Waking the workers costs about a quarter of this.
const WORTH_HELP: Duration = Duration::from_micros(200);
/// Bounds how long the workers stay on after the calls have thinned out.
const MAX_BACKLOG: Duration = Duration::from_millis(2);
/// Past this the workers are asleep, so a longer pause costs them no more.
const MAX_PAUSE: Duration = Duration::from_micros(500);

/// A leaky bucket. Work fills it, as timed for one thread, and pauses drain it at half that rate.
#[derive(Debug, Default)]
pub(super) struct Pace {
    backlog: Duration,
    last_call_ended: Option<Instant>,
}

impl Pace {
    pub fn begin_call(&mut self, now: Instant) {
        let pause = self.last_call_ended.map_or(MAX_PAUSE, |ended| now - ended);
        self.backlog = self.backlog.saturating_sub(pause.min(MAX_PAUSE) / 2);
    }

    pub fn add_work(&mut self, work: Duration) {
        self.backlog = (self.backlog + work).min(MAX_BACKLOG);
    }

    pub fn end_call(&mut self, now: Instant) {
        self.last_call_ended = Some(now);
    }

    pub fn wants_help(&self) -> bool {
        self.backlog > WORTH_HELP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last of 100 calls gets help. Both times are in microseconds.
    fn gets_help(pace: &mut Pace, work: u64, pause: u64) -> bool {
        let (mut now, mut helped) = (pace.last_call_ended.unwrap_or_else(Instant::now), false);
        for _ in 0..100 {
            now += Duration::from_micros(pause);
            pace.begin_call(now);
            helped = pace.wants_help();
            pace.add_work(Duration::from_micros(work));
            pace.end_call(now);
        }
        helped
    }

    #[test]
    fn help_follows_the_calls() {
        let pace = &mut Pace::default();
        assert!(!gets_help(pace, 60, 300), "sparse");
        assert!(gets_help(pace, 10, 2), "back to back");
        assert!(!gets_help(pace, 60, 300), "sparse again");
        assert!(gets_help(pace, 1000, 1_000_000), "rare but long");
    }
}
