//! Zero crossings of functions of the time and the state.

mod along;
mod root;
mod trace;
mod watch;

use std::collections::VecDeque;

use along::Along;
pub(crate) use along::{Observer, Step};
use warpvec::{NVectorRef, Real};
pub use watch::Crossing;
use watch::{Found, Halt, Stretch, Watch};

use crate::error::{Interrupt, Result, SolveError};
use crate::problem::Problem;
use crate::space::{Frozen, epsilon};
use crate::time::Instant;

type Change<'a, T> = Box<dyn FnMut(f64, &mut NVectorRef<T>) -> Result<(), Interrupt> + 'a>;

/// In the order in which events at one time are acted on.
pub(crate) enum Response<'a, T: Real> {
    Report(Observer<'a, T, ()>),
    Change(Change<'a, T>),
    Stop,
}

pub(crate) struct Event<'a, T: Real> {
    pub crossing: Crossing,
    pub function: Observer<'a, T, f64>,
    pub response: Response<'a, T>,
}

/// What is known of the events at the solver's time.
#[derive(Clone, Default)]
pub(crate) struct Lookout<T: Real> {
    /// One for each event, unless it is new.
    watches: Vec<Watch>,
    /// The crossings that have yet to be acted on: each event's number, and the time.
    pub due: VecDeque<(usize, Instant)>,
    pub cut: Option<Cut<T>>,
}

/// Where an event has ended the last step.
#[derive(Clone)]
pub(crate) struct Cut<T: Real> {
    /// It may be a rounding beyond the step's end.
    pub time: Instant,
    pub state: Frozen<T>,
    /// How near another time must be to count as the same.
    pub blur: f64,
}

impl<T: Real> Response<'_, T> {
    fn rank(&self) -> u8 {
        match self {
            Self::Report(_) => 0,
            Self::Change(_) => 1,
            Self::Stop => 2,
        }
    }
}

impl<T: Real> Lookout<T> {
    /// Takes note that the state was set from outside, at the solver's time.
    pub fn interrupt(&mut self) {
        self.due.clear();
        self.watches.iter_mut().for_each(|watch| watch.interrupt(false));
    }

    /// What is known after a step, which is cut at the first event that does more than report.
    pub fn after<'a>(
        &self,
        events: &mut [Event<'a, T>],
        problem: &mut Problem<'a, T>,
        mut step: Step<T>,
    ) -> Result<Self> {
        let sign = problem.equations.direction.sign();
        let is_before = |a: Instant, b: Instant| b.since(a) * sign > 0.0;
        if let Some(cut) = self.cut.as_ref().filter(|cut| is_before(step.start.0, cut.time)) {
            if !is_before(cut.time, step.end.0) {
                return Ok(self.clone());
            }
            step.start.0 = cut.time;
        }
        let (start, end, components) =
            (step.start.0, step.end.0, problem.equations.space.total_len);
        let stretch = Stretch { start, end, epsilon: epsilon::<T>(), components };
        let count = events.len();
        let mut search = |number: usize, limit: Instant| -> Result<(Watch, Found)> {
            let Event { crossing, function, response } = &mut events[number];
            let landing = self.cut.as_ref().map(|cut| &**cut.state);
            let mut watch = self.watches.get(number).cloned().unwrap_or_default();
            let along = &mut Along { problem, step: &mut step, function, landing };
            let found = watch.search((*crossing, response.rank() > 0), stretch, limit, along)?;
            Ok((watch, found))
        };

        let (mut searches, mut first) = (Vec::new(), None::<(usize, Halt, Instant)>);
        for number in 0..count {
            let (watch, found) = search(number, first.map_or(end, |(.., time)| time))?;
            if let Some((halt, time)) = found.halt
                && first.is_none_or(|(.., earlier)| is_before(time, earlier))
            {
                first = Some((number, halt, time));
            }
            searches.push((watch, found));
        }
        // Those that were searched before the first halt was known have gone too far.
        if let Some((number, _, time)) = first {
            for (earlier, outcome) in searches[..number].iter_mut().enumerate() {
                *outcome = search(earlier, time)?;
            }
        }

        let mut next = Self::default();
        for (number, (mut watch, found)) in searches.into_iter().enumerate() {
            match found.halt {
                Some((Halt::PileUp, _)) => {
                    return Err(SolveError::EventsPileUp { event: number, time: start.rounded });
                }
                Some((Halt::Undefined, time)) => return Err(undefined(number, time)),
                _ if first.is_some() => watch.interrupt(found.halt.is_some()),
                _ => {}
            }
            next.watches.push(watch);
            next.due.extend(found.crossings.into_iter().map(|time| (number, time)));
        }
        let order = |&(number, time): &(usize, Instant)| {
            (events[number].response.rank(), time.since(start) * sign)
        };
        next.due
            .make_contiguous()
            .sort_by(|a, b| order(a).partial_cmp(&order(b)).expect("times are finite"));
        if let Some((.., time)) = first {
            let state = match time == end {
                true => step.end.1.try_clone()?,
                false => step.memory.interpolate(problem, step.end.1, time)?,
            };
            next.cut = Some(Cut { time, state: state.into(), blur: stretch.blur() });
        }
        Ok(next)
    }
}

fn undefined(event: usize, time: Instant) -> SolveError {
    SolveError::BadInput {
        name: "an event's function",
        value: format!("undefined, as that of event {event} is at t = {:?}", time.rounded),
        expected: "a finite number up to the event that stops the solver",
    }
}
