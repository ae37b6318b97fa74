//! Problems that several tests solve.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use warpvec::{Context, NVector, NVectorRef};
use warpvec_ode::{Interrupt, Solver};

pub type Vector = NVectorRef<f64>;
pub type Outcome = Result<(), Interrupt>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Stiff,
    NonStiff,
    /// With half of the right-hand side in each term.
    Imex,
    /// With every mass 1.
    Dae,
}

impl Method {
    /// A solver from `y0` at time 0.
    pub fn solver<'a>(
        self,
        ctx: &Context,
        y0: &[f64],
        rhs: impl FnMut(f64, &Vector, &mut Vector) -> Outcome + 'a,
    ) -> Result<Solver<'a>> {
        self.solver_at(ctx, 0.0, y0, rhs)
    }

    pub fn solver_at<'a>(
        self,
        ctx: &Context,
        t0: f64,
        y0: &[f64],
        rhs: impl FnMut(f64, &Vector, &mut Vector) -> Outcome + 'a,
    ) -> Result<Solver<'a>> {
        let y0 = NVector::from_slice(ctx, y0)?;
        Ok(match self {
            Self::Stiff => Solver::stiff(t0, &y0, rhs),
            Self::NonStiff => Solver::non_stiff(t0, &y0, rhs),
            Self::Imex => {
                let rhs = Rc::new(RefCell::new(rhs));
                let half = move |t, y: &Vector, dy: &mut Vector| {
                    rhs.borrow_mut()(t, y, dy)?;
                    Ok(dy.scale(0.5)?)
                };
                Solver::imex(t0, &y0, half.clone(), half)
            }
            Self::Dae => Solver::dae(t0, &y0, &(&y0 * 0.0 + 1.0).eval()?, rhs),
        }?)
    }
}

/// A right-hand side that works on slices, and not on the time.
pub fn on_host(
    rates: impl Fn(&[f64], &mut [f64]),
) -> impl Fn(f64, &Vector, &mut Vector) -> Outcome {
    move |_t, y, dy| {
        rates(&y.host_read()?, &mut dy.host_read_write()?);
        Ok(())
    }
}

pub const DECAY_START: [f64; 3] = [1.0, 2.0, 3.0];

/// `y' = -y`
pub fn decay(_t: f64, y: &Vector, dy: &mut Vector) -> Outcome {
    Ok(dy.scale_from(-1.0, y)?)
}

/// Checks that the solver's state belongs to its time.
#[track_caller]
pub fn assert_on_decay_curve(solver: &Solver) -> Result<()> {
    let exact = DECAY_START.map(|y0| y0 * (-solver.time()).exp());
    let error = distance(solver.state(), &exact)?;
    assert!(error < 5e-5, "off by {error:e} at t = {}", solver.time());
    Ok(())
}

/// Checks that looking between the steps has cost a solver nothing.
pub fn assert_same_steps(curious: &Solver, plain: &Solver) -> Result<()> {
    assert_eq!(
        (curious.statistics(), curious.state().to_vec()?),
        (plain.statistics(), plain.state().to_vec()?)
    );
    Ok(())
}

/// The greatest difference; NaN if any is.
pub fn distance(found: &Vector, expected: &[f64]) -> Result<f64> {
    Ok((found - &NVector::from_slice(found.context(), expected)?).eval()?.max_norm()?)
}
