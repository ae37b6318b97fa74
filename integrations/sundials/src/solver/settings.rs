//! A solver's options. Each is checked when it is set.

use warpvec::{Error, NVector, NVectorRef};

use super::error::{Result, require};
use super::{Interrupt, NewtonSystem, Solver};
use crate::nvector::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Stiff,
    NonStiff,
}

#[derive(Debug)]
pub(super) enum Absolute {
    Scalar(Real),
    Vector(NVector<Real>),
}

#[derive(Debug)]
pub(super) struct Settings {
    pub method: Method,
    pub relative: Real,
    pub absolute: Absolute,
    pub max_steps: u64,
    pub max_step_size: Option<Real>,
    pub krylov_dimension: u16,
}

impl Settings {
    pub fn new(method: Method) -> Self {
        Self {
            method,
            relative: 1e-6,
            absolute: Absolute::Scalar(1e-9),
            max_steps: 100_000,
            max_step_size: None,
            krylov_dimension: 5,
        }
    }
}

fn require_tolerance(name: &'static str, value: Real) -> Result<()> {
    require(value.is_finite() && value >= 0.0, name, value, "a finite number, zero or more")
}

/// Options can be set at any time. After a change, the integrator starts afresh from the state.
impl<'a> Solver<'a> {
    /// Keeps each step's error in `yᵢ` near `relative |yᵢ| + absolute`, in the mean-square sense.
    /// The defaults are 1e-6 and 1e-9.
    pub fn set_tolerances(&mut self, relative: Real, absolute: Real) -> Result<&mut Self> {
        require_tolerance("the absolute tolerance", absolute)?;
        self.set_error_weights(relative, absolute, Absolute::Scalar(absolute))
    }

    /// Like [`Self::set_tolerances`], with an absolute tolerance for each component.
    pub fn set_vector_tolerances(
        &mut self,
        relative: Real,
        absolute: &NVectorRef<Real>,
    ) -> Result<&mut Self> {
        self.require_like_state(absolute)?;
        let (least, greatest) = (absolute.min()?, absolute.max()?);
        require_tolerance("an absolute tolerance", least)?;
        require_tolerance("an absolute tolerance", greatest)?;
        self.set_error_weights(relative, least, Absolute::Vector(absolute.try_clone()?))
    }

    /// Limits the steps of one [`Self::advance_to`]. The default is 100,000.
    pub fn set_max_steps(&mut self, steps: u64) -> Result<&mut Self> {
        require(steps > 0, "the step limit", steps, "1 or more")?;
        self.settings.max_steps = steps;
        Ok(self)
    }

    /// Limits the length of a step, so that a brief pulse is not stepped over. Infinity, the
    /// default, is no limit.
    pub fn set_max_step_size(&mut self, size: Real) -> Result<&mut Self> {
        require(size > 0.0, "the longest step", size, "a positive number")?;
        self.settings.max_step_size = size.is_finite().then_some(size);
        Ok(self.start_afresh())
    }

    /// Sets the most GMRES iterations in one solve of a stiff solver; each keeps a vector. The
    /// default is 5.
    pub fn set_krylov_dimension(&mut self, dimension: u16) -> Result<&mut Self> {
        self.require_stiff()?;
        require((1..=1000).contains(&dimension), "the Krylov dimension", dimension, "1 to 1000")?;
        self.settings.krylov_dimension = dimension;
        Ok(self.start_afresh())
    }

    /// Gives a stiff solver `solve(system, r, z)`, which sets `z` to an approximate solution of
    /// `(I - γ J) z = r`. It must be linear in `r`. `z` starts as zero.
    pub fn set_preconditioner(
        &mut self,
        solve: impl FnMut(
            NewtonSystem,
            &NVectorRef<Real>,
            &mut NVectorRef<Real>,
        ) -> Result<(), Interrupt>
        + 'a,
    ) -> Result<&mut Self> {
        self.require_stiff()?;
        self.callbacks.preconditioner.replace(Some(Box::new(solve)));
        Ok(self.start_afresh())
    }

    fn set_error_weights(
        &mut self,
        relative: Real,
        least_absolute: Real,
        absolute: Absolute,
    ) -> Result<&mut Self> {
        require_tolerance("the relative tolerance", relative)?;
        let allows_error = relative > 0.0 || least_absolute > 0.0;
        require(allows_error, "both tolerances", 0, "one of them to be positive")?;
        (self.settings.relative, self.settings.absolute) = (relative, absolute);
        Ok(self.start_afresh())
    }

    fn require_stiff(&self) -> Result<()> {
        let is_stiff = self.settings.method == Method::Stiff;
        require(
            is_stiff,
            "the solver",
            "non-stiff",
            "a stiff one, since this is an option of GMRES",
        )
    }

    pub(super) fn require_like_state(&self, vector: &NVectorRef<Real>) -> Result<()> {
        let (expected, found) = (self.state().len(), vector.len());
        if vector.context() != self.state().context() {
            Err(Error::ContextMismatch.into())
        } else if expected != found {
            Err(Error::LengthMismatch { expected, found }.into())
        } else {
            Ok(())
        }
    }
}
