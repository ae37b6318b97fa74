//! States at known times, and the polynomial through them.
//!
//! It uses no rates, since a stiff term multiplies the error of any state that it is evaluated at.

use crate::Real;
use crate::solver::error::Result;
use crate::solver::time::Instant;
use crate::solver::{Owned, Problem};

/// The most nodes under one polynomial.
const MOST_NODES: usize = 8;
/// With fewer, two polynomials might agree by chance.
const FEWEST_NODES: usize = 5;

pub(super) struct Node {
    pub time: Instant,
    pub y: Owned,
}

/// In the order of the run.
pub(super) struct Nodes(Vec<Node>);

impl Nodes {
    pub fn new(first: Node) -> Self {
        Self(vec![first])
    }

    /// Adds the end of a step, and forgets the nodes that are too far behind that step to serve it.
    pub fn extend(&mut self, end: Node) {
        self.0.drain(..self.0.len().saturating_sub(MOST_NODES - 1));
        self.0.push(end);
    }

    /// Adds a node between two others.
    pub fn insert(&mut self, node: Node) {
        self.0.insert(self.gap_of(node.time) + 1, node);
    }

    /// The nodes on either side of `time`.
    pub fn around(&self, time: Instant) -> [&Node; 2] {
        let gap = self.gap_of(time);
        [&self.0[gap], &self.0[gap + 1]]
    }

    /// The polynomial through the nodes nearest to `time`, if leaving out the farthest would change
    /// it by less than the tolerances.
    pub fn estimate(&self, problem: &Problem, time: Instant) -> Result<Option<Owned>> {
        if self.0.len() < FEWEST_NODES {
            return Ok(None);
        }
        let mut nearest =
            Vec::from_iter(self.0.iter().map(|node| (node.time.since(time), &node.y)));
        nearest.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        let (offsets, states): (Vec<_>, Vec<_>) = nearest.into_iter().take(MOST_NODES).unzip();
        let weights = weights_at_zero(&offsets);
        let mut change = weights.clone();
        let lower = weights_at_zero(&offsets[..offsets.len() - 1]);
        change.iter_mut().zip(lower).for_each(|(change, lower)| *change -= lower);

        // Differences from the nearest state keep a constant exact, and the rounding small.
        let (Problem { model, control, .. }, base) = (problem, states[0]);
        let sum = |weights: &[Real]| {
            let terms = states.iter().zip(weights).skip(1).map(|(&y, &weight)| (y - base) * weight);
            terms.reduce(|sum, term| sum + term).expect("there are several nodes")
        };
        let y = (sum(&weights) + base).eval()?;
        let error = sum(&change).eval()?;
        let [error] = control.norms(
            &model.space,
            [&error],
            &control.weights(&model.space, time.rounded, &y)?,
        )?;
        Ok((error <= 1.0).then_some(y))
    }

    fn gap_of(&self, time: Instant) -> usize {
        let along = |time: Instant| time.since(self.0[0].time).abs();
        self.0[1..self.0.len() - 1].partition_point(|node| along(node.time) <= along(time))
    }
}

/// Lagrange's weights, for nodes at these distances from the time that is wanted.
fn weights_at_zero(offsets: &[Real]) -> Vec<Real> {
    let weight = |(index, own): (usize, &Real)| {
        let others = offsets[..index].iter().chain(&offsets[index + 1..]);
        others.map(|other| other / (other - own)).product::<Real>()
    };
    offsets.iter().enumerate().map(weight).collect()
}
