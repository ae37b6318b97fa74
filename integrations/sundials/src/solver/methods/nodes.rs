//! States at known times, and polynomials through them.
//!
//! They use no rates, since a stiff term multiplies the error of any state that it is evaluated at.

use warpvec::{Expr, IntoExpr};

use crate::Real;
use crate::solver::Owned;
use crate::solver::error::Result;
use crate::solver::time::Instant;

/// The most nodes under one polynomial.
const MOST_NODES: usize = 8;
/// The most by which a polynomial may multiply its nodes' errors. Steps that grow fast exceed any bound.
const MOST_MAGNIFICATION: Real = 20.0;

pub(super) struct Node {
    pub time: Instant,
    pub y: Owned,
}

/// In the order of the run. Gap number `k` lies between nodes `k` and `k + 1`.
pub(super) struct Nodes(Vec<Node>);

/// The nodes that serve one gap, its own two first.
pub(super) struct Polynomial<'n>(Vec<&'n Node>);

impl Nodes {
    pub fn new(first: Node) -> Self {
        Self(vec![first])
    }

    /// Adds the end of a step, and forgets the nodes that are too far behind that step to serve it.
    pub fn extend(&mut self, end: Node) {
        self.0.drain(..self.0.len().saturating_sub(MOST_NODES - 1));
        self.0.push(end);
    }

    pub fn divide(&mut self, gap: usize, node: Node) {
        self.0.insert(gap + 1, node);
    }

    pub fn gap_of(&self, time: Instant) -> usize {
        let along = |time: Instant| time.since(self.0[0].time).abs();
        self.0[1..self.0.len() - 1].partition_point(|node| along(node.time) <= along(time))
    }

    /// The node at which a gap starts, and the gap's signed length.
    pub fn span(&self, gap: usize) -> (&Node, Real) {
        (&self.0[gap], self.0[gap + 1].time.since(self.0[gap].time))
    }

    pub fn polynomial(&self, gap: usize) -> Polynomial<'_> {
        let (start, length) = self.span(gap);
        let middle = start.time.plus(0.5 * length);
        let mut nearest = Vec::from_iter(&self.0);
        nearest.sort_by(|a, b| a.time.since(middle).abs().total_cmp(&b.time.since(middle).abs()));
        let mut polynomial = Polynomial(Vec::new());
        for node in nearest.into_iter().take(MOST_NODES) {
            polynomial.0.push(node);
            let magnification: Real =
                polynomial.weights(middle).map(|[weight, _]| weight.abs()).sum();
            if polynomial.0.len() > 2 && !(..=MOST_MAGNIFICATION).contains(&magnification) {
                polynomial.0.pop();
            }
        }
        polynomial
    }
}

impl Polynomial<'_> {
    pub fn value(&self, time: Instant) -> Result<Owned> {
        let base = &self.0[0].y;
        self.sum_from(base.expr(), self.weights(time).map(|[weight, _]| weight))
    }

    /// `factor` times the derivative, at a time that is no node's.
    pub fn slope(&self, time: Instant, factor: Real) -> Result<Owned> {
        let weights = self.weights(time).map(|[weight, rate]| weight * (rate * factor));
        self.sum_from(Real::into_expr(0.0), weights)
    }

    /// Adds weighted differences from the first state, which keep a constant exact.
    fn sum_from<'a>(
        &'a self,
        start: Expr<'a, Real>,
        weights: impl Iterator<Item = Real>,
    ) -> Result<Owned> {
        let terms = self.0.iter().zip(weights).skip(1);
        Ok(terms
            .fold(start, |sum, (node, weight)| sum + (&node.y - &self.0[0].y) * weight)
            .eval()?)
    }

    /// Each node's weight in Lagrange's formula, and the derivative of that weight's logarithm.
    fn weights(&self, time: Instant) -> impl Iterator<Item = [Real; 2]> {
        self.0.iter().map(move |&own| {
            let others = self.0.iter().filter(|&&other| !std::ptr::eq(other, own));
            others.fold([1.0, 0.0], |[weight, rate], other| {
                let way = time.since(other.time);
                [weight * (way / own.time.since(other.time)), rate + 1.0 / way]
            })
        })
    }
}
