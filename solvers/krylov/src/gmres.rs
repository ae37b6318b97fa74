//! Restarted GMRES whose preconditioner may change at any iteration, and need not be linear.
//!
//! An iteration takes all its dot products in one reduction, and the new vector's norm from
//! Pythagoras' theorem. That loses digits, so the loss is tracked. Where it would matter, the new
//! vector is left *rough*: the next iteration measures it in its own reduction, and puts it right.

use super::least_squares::LeastSquares;

/// `A x = b`, with `b` scaled so that the plain norm of a residual is the one that counts.
pub trait System {
    /// What the basis is made of.
    type Vector;
    /// What ends a solve early.
    type Error;
    /// The relative rounding error of a vector's elements.
    const EPSILON: f64;

    /// `M⁻¹ v`, if there is a preconditioner `M` for this iteration of the solve.
    fn precondition(
        &mut self,
        v: &Self::Vector,
        iteration: usize,
    ) -> Result<Option<Self::Vector>, Self::Error>;

    /// The scaled `A z`, for a `z` of that kind.
    fn multiply(&mut self, z: &Self::Vector, kind: Kind) -> Result<Self::Vector, Self::Error>;

    /// Each pair's dot product.
    fn dots(&mut self, pairs: &[[&Self::Vector; 2]]) -> Result<Vec<f64>, Self::Error>;

    /// `Σ cⱼ xⱼ`
    fn combine(&mut self, c: &[f64], xs: &[&Self::Vector]) -> Result<Self::Vector, Self::Error>;

    /// Adds a vector of that kind to the solution.
    fn add_to_solution(&mut self, z: Self::Vector, kind: Kind) -> Result<(), Self::Error>;
}

/// The two kinds of vector that a solution is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// From the basis, and so scaled like `b`. [`System::multiply`] gets those of norm 1 at most.
    Scaled,
    /// From the preconditioner.
    Preconditioned,
}

/// When a solve ends.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The residual's norm that is good enough.
    pub target: f64,
    /// The iterations between restarts.
    pub basis: usize,
    /// The iterations in all.
    pub iterations: usize,
    /// A restart must leave less than this share of the residual, or the solve is given up.
    pub stagnation: f64,
}

/// How a solve ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The products that it took.
    pub iterations: usize,
    /// The residual's norm; NaN if a product was not finite.
    pub residual: f64,
    /// The largest norm of a product. With no preconditioner, it estimates `A`'s from below.
    pub stretch: f64,
}

/// Adds `A⁻¹ b` to the system's solution, or as much of it as the limits allow. `norm` is `b`'s.
pub fn solve<S: System>(
    system: &mut S,
    mut b: S::Vector,
    norm: f64,
    limits: Limits,
) -> Result<Outcome, S::Error> {
    let mut outcome = Outcome { iterations: 0, residual: norm, stretch: 0.0 };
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
                Growth::NotFinite => return Ok(Outcome { residual: f64::NAN, ..outcome }),
            }
            outcome.iterations += 1;
        }
        cycle.add_to_solution(system)?;
        (outcome.residual, outcome.stretch) =
            (cycle.fit.residual_norm(), outcome.stretch.max(cycle.stretch));
        if outcome.residual <= limits.target || outcome.residual >= limits.stagnation * before {
            break;
        }
        b = system.combine(&cycle.fit.residual(), &Vec::from_iter(&cycle.basis))?;
        drop(cycle);
        outcome.residual = system.dots(&[[&b; 2]])?[0].sqrt();
    }
    Ok(outcome)
}

enum Growth {
    Grown,
    /// The new product adds nothing to the earlier ones.
    Dependent,
    NotFinite,
}

/// A product in terms of the basis: a column of the [`LeastSquares`] problem.
struct Column {
    along: Vec<f64>,
    /// Its component along the vector that it adds to the basis.
    below: f64,
    /// What rounding alone could account for.
    noise: f64,
}

/// The iterations between two restarts.
struct Cycle<V> {
    basis: Vec<V>,
    /// What each iteration multiplied, unless that is its vector of the basis.
    directions: Vec<Option<(V, Kind)>>,
    fit: LeastSquares,
    /// An estimate of how far the basis is from orthonormal, apart from a rough vector.
    drift: f64,
    stretch: f64,
    /// The latest column, if the vector that it added is rough.
    rough: Option<Column>,
}

impl<V> Cycle<V> {
    fn new<S: System<Vector = V>>(system: &mut S, b: V, norm: f64) -> Result<Self, S::Error> {
        Ok(Self {
            basis: vec![system.combine(&[1.0 / norm], &[&b])?],
            directions: Vec::new(),
            fit: LeastSquares::new(norm),
            drift: 16.0 * S::EPSILON,
            stretch: 0.0,
            rough: None,
        })
    }

    fn grow<S: System<Vector = V>>(
        &mut self,
        system: &mut S,
        iteration: usize,
        target: f64,
    ) -> Result<Growth, S::Error> {
        let (last, count) = (self.fit.len(), self.basis.len());
        let newest = &self.basis[last];
        let mut direction =
            system.precondition(newest, iteration)?.map(|z| (z, Kind::Preconditioned));
        let (z, kind) = direction.as_ref().map_or((newest, Kind::Scaled), |(z, kind)| (z, *kind));
        let product = system.multiply(z, kind)?;

        let mut pairs = Vec::from_iter(self.basis.iter().chain([&product]).map(|v| [&product, v]));
        if self.rough.is_some() {
            pairs.extend(self.basis.iter().map(|v| [newest, v]));
        }
        let mut along = system.dots(&pairs)?;
        let (square, of_newest) = (along[count], along.split_off(count + 1));
        along.pop();
        if !square.is_finite() {
            return Ok(Growth::NotFinite);
        }
        self.stretch = self.stretch.max(square.sqrt());
        if let Some(column) = self.rough.take() {
            let (overlaps, own_square) = (&of_newest[..last], of_newest[last]);
            let Some((rough, length)) = self.put_right(system, column, overlaps, own_square)?
            else {
                return Ok(Growth::Dependent);
            };
            along[last] = (along[last] - dot(overlaps, &along)) / length;
            direction.get_or_insert((rough, Kind::Scaled));
        }

        let rest = (square - dot(&along, &along)).max(0.0);
        // An upper bound will do for the last vector, which is not used, and for a rough one.
        let bound = (rest + self.drift * square).sqrt();
        let is_last = self.fit.residual_norm_with(&along, bound) <= target;
        let is_rough = self.drift * square > S::EPSILON.cbrt() * rest;
        let below = if is_last || is_rough { bound } else { rest.sqrt() };
        let noise = (S::EPSILON * square).sqrt();
        if !self.fit.push(&along, below, noise) {
            return Ok(Growth::Dependent);
        }
        self.directions.push(direction);
        if !is_last {
            self.basis.push(self.remove(system, &product, &along, 1.0 / below)?);
            match is_rough {
                true => self.rough = Some(Column { along, below, noise }),
                false => self.drift *= square / rest,
            }
        }
        Ok(Growth::Grown)
    }

    /// Makes the basis' rough vector orthonormal to the others, and amends the column that added
    /// it. Returns the rough vector and the length of what was new in it, unless that is too little
    /// to go on from.
    fn put_right<S: System<Vector = V>>(
        &mut self,
        system: &mut S,
        Column { mut along, below, noise }: Column,
        overlaps: &[f64],
        square: f64,
    ) -> Result<Option<(V, f64)>, S::Error> {
        let rest = (square - dot(overlaps, overlaps)).max(0.0);
        let is_new = rest > S::EPSILON.cbrt() * square;
        let length = if is_new { rest } else { rest + self.drift * square }.sqrt();
        along.iter_mut().zip(overlaps).for_each(|(part, overlap)| *part += below * overlap);
        let rough = self.basis.pop().expect("the column added a vector");
        self.fit.pop();
        if !self.fit.push(&along, below * length, noise) || length == 0.0 {
            return Ok(None);
        }
        self.basis.push(self.remove(system, &rough, overlaps, 1.0 / length)?);
        Ok(is_new.then_some((rough, length)))
    }

    /// `factor` times what is left of `x` without its components along the basis.
    fn remove<S: System<Vector = V>>(
        &self,
        system: &mut S,
        x: &V,
        along: &[f64],
        factor: f64,
    ) -> Result<V, S::Error> {
        let c = Vec::from_iter([factor].into_iter().chain(along.iter().map(|part| -factor * part)));
        system.combine(&c, &Vec::from_iter([x].into_iter().chain(&self.basis)))
    }

    fn add_to_solution<S: System<Vector = V>>(&self, system: &mut S) -> Result<(), S::Error> {
        let y = self.fit.solution();
        for kind in [Kind::Scaled, Kind::Preconditioned] {
            let term = |j: usize| match &self.directions[j] {
                Some((direction, own)) => (*own == kind).then_some((y[j], direction)),
                None => (kind == Kind::Scaled).then(|| (y[j], &self.basis[j])),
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

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
