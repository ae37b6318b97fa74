//! Products with the Jacobian, from differences of the right-hand side.
//!
//! A component far below its absolute tolerance is moved by much more than its own size, so a
//! first-order difference can be wrong in every digit. Unless the caller will check the outcome, these
//! are of second order, and so exact for the quadratic terms of chemical kinetics.

use warpvec::Expr;

use crate::Real;
use crate::solver::error::{Attempt, Result, Setback};
use crate::solver::model::{Model, Term};
use crate::solver::time::Instant;
use crate::solver::{Interrupt, Owned, Vector};

type Exact<'a> = Box<dyn FnMut(Real, &Vector, &Vector, &mut Vector) -> Result<(), Interrupt> + 'a>;

/// Where the Jacobian is taken.
#[derive(Clone, Copy)]
pub(in crate::solver) struct Point<'p> {
    pub time: Instant,
    pub y: &'p Vector,
    /// The right-hand side there, if products of first order will do. They take half the calls.
    pub rate: Option<&'p Vector>,
    pub weights: &'p Vector,
    /// The weighted root mean squares of the state, and of the residual there.
    pub size: Real,
    pub residual: Real,
}

impl Point<'_> {
    /// The least move, in tolerances, whose effect rounding does not drown in the residual. It is
    /// bounded, since the residual of a very stiff row says nothing about rounding in the others.
    fn least_move(self) -> Real {
        (1e5 * Real::EPSILON * self.residual).clamp(1e-3, 1e3)
    }
}

#[derive(Default)]
pub(in crate::solver) struct Products<'a> {
    pub exact: Option<Exact<'a>>,
    /// Set once the right-hand side has objected to a central difference.
    keeps_signs: bool,
    /// Whether components are moved by far less than their tolerance.
    is_cautious: bool,
}

impl Products<'_> {
    /// After Newton's method has failed. The cause may be a term that is far from quadratic in a
    /// tiny component, which needs short moves, or the rounding that those bring. So each gets a turn.
    pub fn change_reach(&mut self) {
        self.is_cautious = !self.is_cautious;
    }

    fn reach(&self) -> Real {
        if self.is_cautious { 1e-4 } else { 1.0 }
    }

    /// Takes later differences on the side away from zero. Returns whether that is a change.
    pub fn stop_crossing_zero(&mut self) -> bool {
        self.exact.is_none() && !std::mem::replace(&mut self.keeps_signs, true)
    }
}

pub(super) struct Jacobian<'j, 'a> {
    pub model: &'j mut Model<'a>,
    pub products: &'j mut Products<'a>,
    pub point: Point<'j>,
}

impl Jacobian<'_, '_> {
    /// `J v`. `norm` is the weighted root mean square of `v`, if that is known.
    pub fn times(&mut self, v: &Vector, norm: Option<Real>) -> Attempt<Owned> {
        if let Some(product) = self.exact_product(v) {
            return product;
        }
        let Point { y, weights, size, .. } = self.point;
        let norm =
            norm.map_or_else(|| self.model.space.mean_norms([v], weights), |norm| Ok([norm]))?[0];
        if !norm.is_normal() {
            // Zero, or something that no closure should see.
            return Ok((v * 0.0).eval()?);
        }
        let scale = self.products.reach()
            * (Real::EPSILON.cbrt() * size).max(self.point.least_move())
            / norm;
        if !self.products.keeps_signs {
            let product = match self.point.rate {
                Some(rate) => self.forward_difference(rate, v, scale),
                None => self.central_difference(y, v, scale),
            };
            match product {
                Err(Setback::Refused) => self.products.keeps_signs = true,
                product => return product,
            }
        }
        // Two differences about points further from zero, extrapolated back to the state.
        let away = (self.signs() * (v * scale).abs()).eval()?;
        let near = self.central_difference(&(y + &away).eval()?, v, scale)?;
        let far = self.central_difference(&(y + &away * 2.0).eval()?, v, scale)?;
        Ok((&near * 2.0 - &far).eval()?)
    }

    /// A small move of each component, away from zero, for [`Self::along`].
    pub fn increments(&self) -> Result<Owned> {
        let Point { y, weights, .. } = self.point;
        let length = (y * Real::EPSILON.cbrt()).abs()
            + self.products.reach() * self.point.least_move() / weights;
        Ok((self.signs() * length).eval()?)
    }

    /// `J v`, for a `v` that is some of the increments. `rate` is the right-hand side at the state.
    pub fn along(&mut self, v: &Vector, rate: &Vector) -> Attempt<Owned> {
        if let Some(product) = self.exact_product(v) {
            return product;
        }
        let near = self.rate_at(&(self.point.y + v).eval()?)?;
        let far = self.rate_at(&(self.point.y + v * 2.0).eval()?)?;
        Ok(((&near - rate) * 2.0 - (&far - rate) * 0.5).eval()?)
    }

    pub fn rate_at(&mut self, y: &Vector) -> Attempt<Owned> {
        self.model.evaluate(Term::Main, self.point.time, y)
    }

    fn forward_difference(&mut self, rate: &Vector, v: &Vector, scale: Real) -> Attempt<Owned> {
        let ahead = self.rate_at(&(self.point.y + v * scale).eval()?)?;
        Ok(((&ahead - rate) * (1.0 / scale)).eval()?)
    }

    fn central_difference(&mut self, y: &Vector, v: &Vector, scale: Real) -> Attempt<Owned> {
        let ahead = self.rate_at(&(y + v * scale).eval()?)?;
        let behind = self.rate_at(&(y - v * scale).eval()?)?;
        Ok(((&ahead - &behind) * (0.5 / scale)).eval()?)
    }

    fn exact_product(&mut self, v: &Vector) -> Option<Attempt<Owned>> {
        let (exact, t) = (self.products.exact.as_mut()?, self.model.time_of(self.point.time));
        let mut run = || {
            let mut product = self.model.space.zeros()?;
            self.model.call(|| exact(t, self.point.y, v, &mut product))?;
            Ok(product)
        };
        Some(run())
    }

    /// -1 where the state is negative, and 1 elsewhere.
    fn signs(&self) -> Expr<'_, Real> {
        self.point.y.expr().less(0.0).select(-1.0, 1.0)
    }
}
