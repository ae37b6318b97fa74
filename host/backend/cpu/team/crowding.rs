//! Tells a worker when others want its core, so that it stops spinning there.

use std::time::{Duration, Instant};

/// The time awake that one verdict rests on.
const WINDOW: Duration = Duration::from_millis(4);
const SHORTEST_REST: Duration = Duration::from_millis(2);
const LONGEST_REST: Duration = Duration::from_millis(512);

/// What the scheduler has given the calling thread so far.
#[derive(Clone, Copy, Default)]
struct Usage {
    running: Duration,
    preemptions: u64,
}

impl Usage {
    #[cfg(target_os = "linux")]
    fn now() -> Self {
        // SAFETY: zero is a valid value of both structures, and each call fills its own.
        let (time, usage) = unsafe {
            let (mut time, mut usage) = std::mem::zeroed::<(libc::timespec, libc::rusage)>();
            libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            (time, usage)
        };
        let running = Duration::new(time.tv_sec as u64, time.tv_nsec as u32);
        Self { running, preemptions: usage.ru_nivcsw as u64 }
    }

    #[cfg(not(target_os = "linux"))]
    fn now() -> Self {
        Self::default()
    }

    /// Time that is lost with no preemption went to a hypervisor or a page fault, or is only the
    /// clock's coarseness. Resting would not help there.
    fn was_crowded_since(self, earlier: Self, awake: Duration) -> bool {
        self.preemptions > earlier.preemptions && self.running - earlier.running < awake * 2 / 3
    }
}

/// One worker's watch on its own core.
pub(super) struct Crowding {
    usage: Usage,
    /// When the window began, moved on by the time asleep since.
    window_start: Instant,
    next_rest: Duration,
}

impl Crowding {
    pub fn new() -> Self {
        Self { usage: Usage::now(), window_start: Instant::now(), next_rest: SHORTEST_REST }
    }

    /// How long to stay away, if the core was crowded. Rests grow for as long as it stays so.
    pub fn rest_due(&mut self) -> Option<Duration> {
        let awake = self.window_start.elapsed();
        if awake < WINDOW {
            return None;
        }
        let (earlier, rest) = (std::mem::replace(&mut self.usage, Usage::now()), self.next_rest);
        self.window_start += awake;
        let crowded = self.usage.was_crowded_since(earlier, awake);
        self.next_rest =
            if crowded { rest * 4 } else { rest / 2 }.clamp(SHORTEST_REST, LONGEST_REST);
        crowded.then_some(rest)
    }

    /// Leaves the time that `sleep` takes out of the window.
    pub fn asleep(&mut self, sleep: impl FnOnce()) {
        let start = Instant::now();
        sleep();
        self.window_start += start.elapsed();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_time_lost_to_other_threads_is_crowding() {
        let crowded = |running, preemptions| {
            Usage { running: Duration::from_millis(running), preemptions }
                .was_crowded_since(Usage::default(), Duration::from_millis(10))
        };
        assert!(crowded(5, 1) && !crowded(9, 1) && !crowded(0, 0));
    }
}
