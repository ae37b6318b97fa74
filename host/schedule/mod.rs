//! Work that has been asked for and not yet done, and the choice of what to do when.
//!
//! Nothing here touches memory or a device. It names memory by [`Region`], asks a [`Memory`] where
//! that is, and hands out [programs](crate::program).

mod emit;
mod forecast;
mod formula;
mod graph;
mod lookahead;
mod planner;
mod queue;
mod region;
mod rhythm;
mod savepoint;
#[cfg(test)]
mod tests;

pub(crate) use formula::{Apply, Formula, Term};
pub(crate) use lookahead::{Lookahead, Question};
pub(crate) use planner::{Demand, Planner};
pub(crate) use queue::Queue;
pub(crate) use region::{BufferId, Memory, Region};
pub(crate) use rhythm::Rhythm;
