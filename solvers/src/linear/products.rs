//! Products with the Jacobian, from differences of the right-hand side.
//!
//! A component far below its absolute tolerance may be moved by much more than its own size, so a
//! first-order difference can be wrong in every digit. Unless the caller will check the outcome, these
//! are of second order, and so exact for the quadratic terms of chemical kinetics.

use warpvec::{Expr, NVector, NVectorRef, Real};

use super::reach::{Move, Reach, Scale};
use super::rows::Rows;
use crate::equations::{Equations, Term};
use crate::error::{Attempt, Interrupt, Result, Setback};
use crate::space::{Norm, Space, epsilon};
use crate::time::Instant;

/// The user's `J v`.
pub(crate) type Exact<'a, T> = Box<
    dyn FnMut(f64, &NVectorRef<T>, &NVectorRef<T>, &mut NVectorRef<T>) -> Result<(), Interrupt>
        + 'a,
>;

/// Where Newton's matrix is taken, and its rows.
#[derive(Clone, Copy)]
pub(crate) struct Point<'p, T: Real> {
    pub time: Instant,
    pub y: &'p NVectorRef<T>,
    /// The right-hand side there.
    pub rate: &'p NVectorRef<T>,
    pub rows: &'p Rows<T>,
    pub weights: &'p NVectorRef<T>,
    /// The weighted root mean squares of the state, and of the residual there.
    pub size: f64,
    pub residual: f64,
}

impl<T: Real> Point<'_, T> {
    /// The point with its two norms, for this residual. It is a setback if they are not finite.
    pub fn measured(self, space: &Space<T>, residual: &NVectorRef<T>) -> Attempt<Self> {
        let measures = [residual, self.y].map(|x| Norm::MeanSquare.of(x * self.weights));
        let [residual, size] = space.norms(measures)?;
        (residual + size)
            .is_finite()
            .then_some(Self { size, residual, ..self })
            .ok_or(Setback::NotFinite)
    }

    fn scale(&self) -> Scale {
        let (size, residual, has_constraints) =
            (self.size, self.residual, !self.rows.bound_errors());
        Scale { epsilon: epsilon::<T>(), size, residual, has_constraints }
    }
}

/// What failures have taught about taking differences.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Differences {
    pub reach: Reach,
    /// Set once the right-hand side has objected to a central difference.
    keeps_signs: bool,
}

pub(super) struct Jacobian<'j, 'a, T: Real> {
    pub equations: &'j mut Equations<'a, T>,
    pub exact: Option<&'j mut Exact<'a, T>>,
    pub differences: &'j mut Differences,
    pub point: Point<'j, T>,
    /// Whether [`Self::times`] may be of first order, which takes half the calls.
    pub is_rough: bool,
}

impl<T: Real> Jacobian<'_, '_, T> {
    /// Takes later differences on the side away from zero. Returns whether that is a change.
    pub fn stop_crossing_zero(&mut self) -> bool {
        self.exact.is_none() && !std::mem::replace(&mut self.differences.keeps_signs, true)
    }

    /// `J v`. `norm` is the weighted root mean square of `v`, if that is known.
    pub fn times(&mut self, v: &NVectorRef<T>, norm: Option<f64>) -> Attempt<NVector<T>> {
        if let Some(product) = self.exact_product(v) {
            return product;
        }
        let Point { y, weights, size, .. } = self.point;
        let norm =
            norm.map_or_else(|| self.equations.space.norm(Norm::MeanSquare, v * weights), Ok)?;
        if !T::narrow(norm).is_normal() {
            // Zero, or something that no closure should see.
            return Ok((v * T::zero()).eval()?);
        }
        let Move { relative, least } = self.differences.reach.second_order(self.point.scale());
        let scale = (relative * size).max(least) / norm;
        if !self.differences.keeps_signs {
            let product = match self.is_rough {
                true => self.forward_difference(v, scale),
                false => self.central_difference(y, v, scale),
            };
            match product {
                Err(Setback::Refused) => self.differences.keeps_signs = true,
                product => return product,
            }
        }
        // Two differences about points further from zero, extrapolated back to the state.
        let (away, two) = ((self.signs() * (v * T::narrow(scale)).abs()).eval()?, T::narrow(2.0));
        let near = self.central_difference(&(y + &away).eval()?, v, scale)?;
        let far = self.central_difference(&(y + &away * two).eval()?, v, scale)?;
        Ok((&near * two - &far).eval()?)
    }

    /// A small move of each component, away from zero.
    pub fn increments(&self) -> Result<NVector<T>> {
        self.increments_of(self.differences.reach.second_order(self.point.scale()))
    }

    /// The increments for [`Self::along`].
    pub fn column_increments(&self) -> Result<NVector<T>> {
        let rough = self.differences.reach.first_order(self.point.scale());
        rough.map_or_else(|| self.increments(), |rough| self.increments_of(rough))
    }

    /// `J v`, for a `v` that is some of the [`Self::column_increments`].
    pub fn along(&mut self, v: &NVectorRef<T>) -> Attempt<NVector<T>> {
        if let Some(product) = self.exact_product(v) {
            return product;
        }
        let near = self.forward_difference(v, 1.0)?;
        if self.differences.reach.first_order(self.point.scale()).is_some() {
            return Ok(near);
        }
        let far = self.forward_difference(v, 2.0)?;
        Ok((&near * T::narrow(2.0) - &far).eval()?)
    }

    pub fn rate_at(&mut self, y: &NVectorRef<T>) -> Attempt<NVector<T>> {
        self.equations.evaluate(Term::Main, self.point.time, y)
    }

    fn increments_of(&self, Move { relative, least }: Move) -> Result<NVector<T>> {
        let Point { y, weights, .. } = self.point;
        let length = (y * T::narrow(relative)).abs() + weights.expr().powi(-1) * T::narrow(least);
        // The move that rounding will leave of it.
        Ok(((y + self.signs() * length) - y).eval()?)
    }

    fn forward_difference(&mut self, v: &NVectorRef<T>, scale: f64) -> Attempt<NVector<T>> {
        let ahead = self.rate_at(&(self.point.y + v * T::narrow(scale)).eval()?)?;
        Ok(((&ahead - self.point.rate) * T::narrow(1.0 / scale)).eval()?)
    }

    fn central_difference(
        &mut self,
        y: &NVectorRef<T>,
        v: &NVectorRef<T>,
        scale: f64,
    ) -> Attempt<NVector<T>> {
        let ahead = self.rate_at(&(y + v * T::narrow(scale)).eval()?)?;
        let behind = self.rate_at(&(y - v * T::narrow(scale)).eval()?)?;
        Ok(((&ahead - &behind) * T::narrow(0.5 / scale)).eval()?)
    }

    fn exact_product(&mut self, v: &NVectorRef<T>) -> Option<Attempt<NVector<T>>> {
        let (exact, t) = (self.exact.as_mut()?, self.equations.time_of(self.point.time));
        let mut run = || {
            let mut product = self.equations.space.zeros()?;
            self.equations.call(|| exact(t, self.point.y, v, &mut product))?;
            Ok(product)
        };
        Some(run())
    }

    /// -1 where the state is negative, and 1 elsewhere.
    fn signs(&self) -> Expr<'_, T> {
        self.point.y.expr().less(T::zero()).select(-T::one(), T::one())
    }
}
