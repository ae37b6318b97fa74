//! Restarted GMRES whose preconditioner may change at any iteration, and need not be linear.
//!
//! An iteration takes all its dot products in one reduction, and the new vector's norm from
//! Pythagoras' theorem. That loses digits, so the loss is tracked, and once it matters each
//! iteration orthogonalises twice.

use super::least_squares::LeastSquares;
use crate::Real;

/// A restart must leave less than this share of the residual, or the solve is given up.
const STAGNATION: Real = 0.98;

/// `A x = b`, with `b` scaled so that the plain norm of a residual is the one that counts.
pub(crate) trait System {
    type Vector;
    type Error;

    /// `M⁻¹ v`, if there is a preconditioner `M` for this iteration of the solve.
    fn precondition(
        &mut self,
        v: &Self::Vector,
        iteration: usize,
    ) -> Result<Option<Self::Vector>, Self::Error>;

    /// The scaled `A z`, for a `z` of that kind.
    fn multiply(&mut self, z: &Self::Vector, kind: Kind) -> Result<Self::Vector, Self::Error>;

    /// `x · yⱼ` for each `yⱼ`.
    fn dots(&mut self, x: &Self::Vector, ys: &[&Self::Vector]) -> Result<Vec<Real>, Self::Error>;

    /// `Σ cⱼ xⱼ`
    fn combine(&mut self, c: &[Real], xs: &[&Self::Vector]) -> Result<Self::Vector, Self::Error>;

    /// Adds a vector of that kind to the solution.
    fn add_to_solution(&mut self, z: Self::Vector, kind: Kind) -> Result<(), Self::Error>;
}

/// The two kinds of vector that a solution is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// From the basis, and so scaled like `b`. [`System::multiply`] gets those of norm 1.
    Scaled,
    /// From the preconditioner.
    Preconditioned,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The residual's norm that is good enough.
    pub target: Real,
    /// The iterations between restarts.
    pub basis: usize,
    pub iterations: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome {
    pub iterations: usize,
    /// The residual's norm; NaN if a product was not finite.
    pub residual: Real,
}

/// Adds `A⁻¹ b` to the system's solution, or as much of it as the limits allow. `norm` is `b`'s.
pub(crate) fn solve<S: System>(
    system: &mut S,
    mut b: S::Vector,
    norm: Real,
    limits: Limits,
) -> Result<Outcome, S::Error> {
    let mut outcome = Outcome { iterations: 0, residual: norm };
    while outcome.residual > limits.target && outcome.iterations < limits.iterations {
        let before = outcome.residual;
        let mut cycle = Cycle::new(system, b, before)?;
        let mut can_grow = true;
        while can_grow
            && cycle.fit.residual_norm() > limits.target
            && cycle.fit.len() < limits.basis
            && outcome.iterations < limits.iterations
        {
            match cycle.grow(system, outcome.iterations, limits.target)? {
                Growth::Grown => {}
                Growth::Dependent => can_grow = false,
                Growth::NotFinite => return Ok(Outcome { residual: Real::NAN, ..outcome }),
            }
            outcome.iterations += 1;
        }
        cycle.add_to_solution(system)?;
        outcome.residual = cycle.fit.residual_norm();
        if outcome.residual <= limits.target || outcome.residual > STAGNATION * before {
            break;
        }
        b = system.combine(&cycle.fit.residual(), &Vec::from_iter(&cycle.basis))?;
        drop(cycle);
        outcome.residual = system.dots(&b, &[&b])?[0].sqrt();
    }
    Ok(outcome)
}

enum Growth {
    Grown,
    /// The new product adds nothing to the earlier ones.
    Dependent,
    NotFinite,
}

/// The iterations between two restarts.
struct Cycle<V> {
    basis: Vec<V>,
    /// What the preconditioner made of each basis vector.
    directions: Vec<Option<V>>,
    fit: LeastSquares,
    /// An estimate of how far the basis is from orthonormal.
    drift: Real,
}

impl<V> Cycle<V> {
    fn new<S: System<Vector = V>>(system: &mut S, b: V, norm: Real) -> Result<Self, S::Error> {
        Ok(Self {
            basis: vec![system.combine(&[1.0 / norm], &[&b])?],
            directions: Vec::new(),
            fit: LeastSquares::new(norm),
            drift: 16.0 * Real::EPSILON,
        })
    }

    fn grow<S: System<Vector = V>>(
        &mut self,
        system: &mut S,
        iteration: usize,
        target: Real,
    ) -> Result<Growth, S::Error> {
        let newest = &self.basis[self.fit.len()];
        let direction = system.precondition(newest, iteration)?;
        let mut product = match &direction {
            Some(direction) => system.multiply(direction, Kind::Preconditioned),
            None => system.multiply(newest, Kind::Scaled),
        }?;
        let (mut along, square, rest) = self.project(system, &product)?;
        if !square.is_finite() {
            return Ok(Growth::NotFinite);
        }
        let mut column = along.clone();
        let mut below = (rest + self.drift * square).sqrt();
        // The last vector is not used, so an upper bound for its norm will do.
        let is_last = self.fit.residual_norm_with(&column, below) <= target;
        if !is_last {
            self.drift = (self.drift * square / rest).min(1.0);
            below = rest.sqrt();
            if self.drift > Real::EPSILON.cbrt() {
                product = self.remove(system, &product, &along, 1.0)?;
                let rest;
                (along, _, rest) = self.project(system, &product)?;
                column.iter_mut().zip(&along).for_each(|(total, more)| *total += more);
                below = rest.sqrt();
            }
        }
        if !self.fit.push(&column, below, (Real::EPSILON * square).sqrt()) {
            return Ok(Growth::Dependent);
        }
        self.directions.push(direction);
        if !is_last && below > 0.0 {
            self.basis.push(self.remove(system, &product, &along, 1.0 / below)?);
        }
        Ok(Growth::Grown)
    }

    /// `x`'s components along the basis, its square, and the square of what the basis leaves of it.
    fn project<S: System<Vector = V>>(
        &self,
        system: &mut S,
        x: &V,
    ) -> Result<(Vec<Real>, Real, Real), S::Error> {
        let mut along = system.dots(x, &Vec::from_iter(self.basis.iter().chain([x])))?;
        let square = along.pop().expect("one product for each vector");
        let rest = square - along.iter().map(|part| part * part).sum::<Real>();
        Ok((along, square, rest.max(0.0)))
    }

    /// `factor` times what is left of `x` without its components along the basis.
    fn remove<S: System<Vector = V>>(
        &self,
        system: &mut S,
        x: &V,
        along: &[Real],
        factor: Real,
    ) -> Result<V, S::Error> {
        let c = Vec::from_iter([factor].into_iter().chain(along.iter().map(|part| -factor * part)));
        system.combine(&c, &Vec::from_iter([x].into_iter().chain(&self.basis)))
    }

    fn add_to_solution<S: System<Vector = V>>(&self, system: &mut S) -> Result<(), S::Error> {
        let y = self.fit.solution();
        for kind in [Kind::Scaled, Kind::Preconditioned] {
            let term = |j: usize| match (&self.directions[j], kind) {
                (Some(direction), Kind::Preconditioned) => Some((y[j], direction)),
                (None, Kind::Scaled) => Some((y[j], &self.basis[j])),
                _ => None,
            };
            let (c, vectors): (Vec<_>, Vec<_>) = (0..y.len()).filter_map(term).unzip();
            if !c.is_empty() {
                let sum = system.combine(&c, &vectors)?;
                system.add_to_solution(sum, kind)?;
            }
        }
        Ok(())
    }
}
