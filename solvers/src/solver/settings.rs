//! A solver's options. Each is checked when it is set.

use warpvec::{NVectorRef, Real};

use super::{Progress, SolverOf};
use crate::error::{Interrupt, Result, require};
use crate::linear::{Callbacks, LinearSolver, NewtonSystem, Structure};
use crate::methods::Method;
use crate::signs::Sign;
use crate::space::Norm;
use crate::time::Direction;
use crate::tolerances::Absolute;

fn require_tolerance(name: &'static str, value: f64) -> Result<()> {
    require(value.is_finite() && value >= 0.0, name, value, "a finite number, zero or more")
}

/// Options can be set at any time. Only a change of direction restarts the method.
impl<T: Real> SolverOf<'_, T> {
    /// Keeps each step's error in `yᵢ` near `relative |yᵢ| + absolute`, in the sense of
    /// [`Self::set_norm`]. The defaults are 1e-6 and 1e-9, and for `f32` 1e-4 and 1e-6.
    pub fn set_tolerances(&mut self, relative: f64, absolute: f64) -> Result<&mut Self> {
        require_tolerance("the absolute tolerance", absolute)?;
        let narrow = T::narrow(absolute);
        let is_kept = absolute == 0.0 || narrow.recip().is_normal();
        require(
            is_kept,
            "the absolute tolerance",
            absolute,
            "one within the range of the elements",
        )?;
        self.set_error_weights(relative, absolute, Absolute::Scalar(narrow))
    }

    /// Like [`Self::set_tolerances`], with an absolute tolerance for each component.
    pub fn set_vector_tolerances(
        &mut self,
        relative: f64,
        absolute: &NVectorRef<T>,
    ) -> Result<&mut Self> {
        let space = &self.problem.equations.space;
        let (least, copy) = space.sharing.together(|| {
            space.require_member(absolute)?;
            let least = -space.greatest(-absolute.min()?.widen())?;
            require_tolerance("an absolute tolerance", least)?;
            require_tolerance("an absolute tolerance", space.max_norm(absolute)?)?;
            Ok((least, absolute.try_clone()?))
        })?;
        self.set_error_weights(relative, least, Absolute::Vector(copy))
    }

    /// Chooses whether the components must meet their tolerances each for itself, which is the
    /// default, or on average.
    pub fn set_norm(&mut self, norm: Norm) -> &mut Self {
        self.problem.tolerances.norm = norm;
        self
    }

    /// Keeps component `i` of every state that the solver returns to `sign(i)`. The right-hand side
    /// may still meet trial states that cross zero. The present state must have these signs.
    pub fn set_signs(&mut self, mut sign: impl FnMut(usize) -> Sign) -> Result<&mut Self> {
        let space = &self.problem.equations.space;
        let signs = space.sharing.together(|| space.tabulate(|i| f64::from(sign(i) as i8)))?;
        let earlier = self.problem.signs.declared.replace(signs);
        if let Err(error) = self.together(|this| {
            this.problem.signs.require_kept(&this.problem.equations.space, this.state())
        }) {
            self.problem.signs.declared = earlier;
            return Err(error);
        }
        Ok(self)
    }

    /// Limits the steps from one output time to the next. The default is 100,000.
    pub fn set_max_steps(&mut self, steps: u64) -> Result<&mut Self> {
        require(steps > 0, "the step limit", steps, "1 or more")?;
        self.max_steps = steps;
        Ok(self)
    }

    /// Limits the length of a step, so that a brief pulse is not stepped over. With infinity,
    /// the default, the right-hand side is still called in every tenth of the way.
    pub fn set_max_step_size(&mut self, size: f64) -> Result<&mut Self> {
        require(size > 0.0, "the longest step", size, "a positive number")?;
        self.max_step_size = size;
        Ok(self)
    }

    /// Chooses which way time runs from now on. The default is forward.
    pub fn set_direction(&mut self, direction: Direction) -> &mut Self {
        if std::mem::replace(&mut self.problem.equations.direction, direction) != direction {
            self.progress = Progress::new(self.progress.now, self.progress.state.clone());
        }
        self
    }

    fn set_error_weights(
        &mut self,
        relative: f64,
        least_absolute: f64,
        absolute: Absolute<T>,
    ) -> Result<&mut Self> {
        require_tolerance("the relative tolerance", relative)?;
        let allows_error = relative > 0.0 || least_absolute > 0.0;
        require(allows_error, "both tolerances", 0, "one of them to be positive")?;
        let tolerances = &mut self.problem.tolerances;
        (tolerances.relative, tolerances.absolute) = (relative, absolute);
        tolerances.least_absolute = least_absolute;
        Ok(self)
    }
}

/// The options of the linear solves, which a non-stiff solver refuses. Those solves are checked,
/// so only a wrong Jacobian product can spoil a result; the others decide the speed.
impl<'a, T: Real> SolverOf<'a, T> {
    /// Declares where the Jacobian's large entries lie. They are found by differences, factored,
    /// and used as the preconditioner. Without this, the solver looks for a structure by itself.
    pub fn set_structure(&mut self, structure: Structure) -> Result<&mut Self> {
        let space = &self.problem.equations.space;
        space.sharing.together(|| structure.require_fit(space.len))?;
        self.linear()?.declare(structure);
        Ok(self)
    }

    /// The structure in use, whether it was declared or found.
    pub fn structure(&self) -> Option<Structure> {
        self.problem.linear.structure()
    }

    /// Sets the most vectors in GMRES' basis, which grows only as far as a solve needs. With a full
    /// basis, GMRES restarts. The default is 40.
    pub fn set_krylov_dimension(&mut self, dimension: u16) -> Result<&mut Self> {
        require((1..=1000).contains(&dimension), "the Krylov dimension", dimension, "1 to 1000")?;
        self.linear()?.basis = dimension.into();
        Ok(self)
    }

    /// Gives the solver `product(t, y, v, jv)`, which sets `jv` to the Jacobian at `(t, y)` times
    /// `v`, in place of differences of the right-hand side. `jv` starts as zero.
    pub fn set_jacobian_product(
        &mut self,
        product: impl FnMut(
            f64,
            &NVectorRef<T>,
            &NVectorRef<T>,
            &mut NVectorRef<T>,
        ) -> Result<(), Interrupt>
        + 'a,
    ) -> Result<&mut Self> {
        self.linear()?.exact = Some(Box::new(product));
        Ok(self)
    }

    /// Gives the solver `solve(system, r, z)`, which sets `z` to an approximate solution of
    /// `(I - γ J) z = r`. `z` starts as zero. It replaces a declared structure.
    pub fn set_preconditioner(
        &mut self,
        mut solve: impl FnMut(
            NewtonSystem<T>,
            &NVectorRef<T>,
            &mut NVectorRef<T>,
        ) -> Result<(), Interrupt>
        + 'a,
    ) -> Result<&mut Self> {
        self.set_preconditioner_with_setup(|_| Ok(()), move |(), system, r, z| solve(system, r, z))
    }

    /// Like [`Self::set_preconditioner`], with costly work done in `setup(system)`, whose latest
    /// result `solve` gets first. It is called again when `γ` has changed by much, or when the
    /// solves have grown slow.
    pub fn set_preconditioner_with_setup<P: 'a>(
        &mut self,
        setup: impl FnMut(NewtonSystem<T>) -> Result<P, Interrupt> + 'a,
        solve: impl FnMut(
            &mut P,
            NewtonSystem<T>,
            &NVectorRef<T>,
            &mut NVectorRef<T>,
        ) -> Result<(), Interrupt>
        + 'a,
    ) -> Result<&mut Self> {
        let callbacks = Callbacks { setup, solve, prepared: None };
        self.linear()?.entrust(Box::new(callbacks));
        Ok(self)
    }

    fn linear(&mut self) -> Result<&mut LinearSolver<'a, T>> {
        let expected = "an implicit one, since this is an option of the linear solves";
        require(
            self.method != Method::Tsitouras,
            "the solver",
            format_args!("{}", self.name()),
            expected,
        )?;
        Ok(&mut self.problem.linear)
    }
}
