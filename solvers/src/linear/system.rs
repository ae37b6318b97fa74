//! Newton's linear system as GMRES sees it, with each row times its weight.

use warpvec::{NVector, Real};
use warpvec_krylov::Kind;

use super::preconditioner::Preconditioner;
use super::products::{Jacobian, Point};
use crate::error::{Attempt, Setback};
use crate::space::epsilon;

pub(super) struct System<'s, 'a, T: Real> {
    pub jacobian: Jacobian<'s, 'a, T>,
    pub preconditioner: &'s mut Preconditioner<'a, T>,
    pub solution: Option<NVector<T>>,
}

impl<T: Real> warpvec_krylov::System for System<'_, '_, T> {
    type Vector = NVector<T>;
    type Error = Setback;
    const EPSILON: f64 = epsilon::<T>();

    fn precondition(&mut self, v: &NVector<T>, iteration: usize) -> Attempt<Option<NVector<T>>> {
        self.preconditioner.prepare(&mut self.jacobian, iteration)?;
        let point = self.jacobian.point;
        if !self.preconditioner.is_active(point.rows) {
            return Ok(None);
        }
        self.preconditioner.apply(self.jacobian.equations, point, &(v / point.weights).eval()?)
    }

    fn multiply(&mut self, z: &NVector<T>, kind: Kind) -> Attempt<NVector<T>> {
        let Point { weights, rows, .. } = self.jacobian.point;
        let unscaled;
        let (z, norm) = match kind {
            Kind::Scaled => {
                unscaled = (z / weights).eval()?;
                (&unscaled, Some(1.0))
            }
            Kind::Preconditioned => {
                self.jacobian.is_rough = false;
                (z, None)
            }
        };
        let product = self.jacobian.times(z, norm)?;
        Ok((rows.apply(z.expr(), &product) * weights).eval()?)
    }

    fn dots(&mut self, pairs: &[[&NVector<T>; 2]]) -> Attempt<Vec<f64>> {
        Ok(self.jacobian.equations.space.mean_products(pairs)?)
    }

    fn combine(&mut self, c: &[f64], xs: &[&NVector<T>]) -> Attempt<NVector<T>> {
        Ok(self.jacobian.equations.space.combine(c, xs.iter().copied())?)
    }

    fn add_to_solution(&mut self, mut z: NVector<T>, kind: Kind) -> Attempt<()> {
        if kind == Kind::Scaled {
            z.div_by(self.jacobian.point.weights)?;
        }
        match &mut self.solution {
            Some(solution) => solution.axpy(T::one(), &z)?,
            none => *none = Some(z),
        }
        Ok(())
    }
}
