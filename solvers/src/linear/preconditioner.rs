//! Sets up and applies a matrix or the user's preconditioner, as the policies say.
//!
//! GMRES is flexible, so either can change in the middle of a solve.

use warpvec::{NVector, NVectorRef, Real};

use super::choice::{Help, Search, Size};
use super::detection::{self, Findings};
use super::matrix::Matrix;
use super::products::{Jacobian, Point};
use super::rows::Rows;
use super::structure::Structure;
use super::upkeep::{Due, Trust, Upkeep};
use super::user::{NewtonSystem, UserPreconditioner};
use crate::equations::Equations;
use crate::error::{Attempt, Result};
use crate::space::{Frozen, Space, epsilon};

/// What the user's set-up is taken to cost, in iterations.
const SETUP_COST: usize = 20;

pub(super) struct Preconditioner<'a, T: Real> {
    user: Option<Box<dyn UserPreconditioner<T> + 'a>>,
    declared: Option<Structure>,
    size: Size,
    /// Whether the user's closures hold what `learnt.user_system` gave.
    user_is_set_up: bool,
    learnt: Learnt<T>,
}

/// All that earlier solves have left.
#[derive(Clone, Default)]
pub(super) struct Learnt<T: Real> {
    /// Counts the changes of the options, each of which voids the rest.
    revision: u64,
    matrix: Option<Matrix<T>>,
    search: Search,
    /// Whether the present solve has looked for a structure.
    has_looked: bool,
    upkeep: Upkeep,
    trust: Trust,
    /// Set while the user's is passed over, because GMRES struggled with it.
    user_is_benched: bool,
    /// The time, the state and the γ of the user's latest set-up.
    user_system: Option<(f64, Frozen<T>, f64)>,
}

impl<'a, T: Real> Preconditioner<'a, T> {
    pub fn new(space: &Space<T>) -> Result<Self> {
        let size = Size {
            total_len: space.total_len,
            longest: detection::longest_part(space)?,
            is_shared: space.is_shared(),
            is_on_gpu: space.greatest(space.context.is_gpu().into())? > 0.0,
        };
        Ok(Self {
            user: None,
            declared: None,
            size,
            user_is_set_up: false,
            learnt: Learnt::default(),
        })
    }

    pub fn declare(&mut self, structure: Structure) {
        if self.declared != Some(structure) {
            (self.user, self.declared) = (None, Some(structure));
            self.forget(self.learnt.revision + 1);
        }
    }

    pub fn entrust(&mut self, user: Box<dyn UserPreconditioner<T> + 'a>) {
        (self.user, self.declared) = (Some(user), None);
        self.forget(self.learnt.revision + 1);
    }

    pub fn save(&self) -> Learnt<T> {
        self.learnt.clone()
    }

    pub fn restore(&mut self, learnt: &Learnt<T>) {
        if learnt.revision == self.learnt.revision {
            (self.learnt, self.user_is_set_up) = (learnt.clone(), false);
        } else {
            self.forget(self.learnt.revision);
        }
    }

    pub fn structure(&self) -> Option<Structure> {
        self.learnt.matrix.as_ref().map(|matrix| matrix.structure).or(self.declared)
    }

    pub fn is_absent(&self) -> bool {
        self.user.is_none() && self.structure().is_none()
    }

    /// Whether Newton's method may use the matrix by itself.
    pub fn is_direct(&self, rows: &Rows<T>) -> bool {
        match self.help(rows) {
            Help::User => false,
            Help::Matrix(..) => self.learnt.trust.is_earned(),
            Help::Nothing => self.first_structure().is_some_and(|first| self.is_whole(first)),
        }
    }

    /// Takes note of how Newton's method fared with the matrix by itself.
    pub fn note_direct(&mut self, has_converged: bool) {
        match (has_converged, self.is_fresh()) {
            (true, _) => self.learnt.trust.note_success(),
            (false, true) => self.learnt.trust.note_failure(),
            (false, false) => self.expire(),
        }
    }

    /// What an iteration of a solve needs to have set up.
    pub fn due(&mut self, rows: &Rows<T>, iteration: usize, is_direct: bool) -> Due {
        let cost = match self.help(rows) {
            Help::User => SETUP_COST,
            Help::Matrix(_, colours) => colours + 2,
            Help::Nothing if is_direct => 0,
            Help::Nothing => return Due::Nothing,
        };
        self.learnt.upkeep.due(iteration, rows.gamma(), cost, is_direct)
    }

    pub fn set_up(
        &mut self,
        jacobian: &mut Jacobian<T>,
        due: Due,
        iteration: usize,
    ) -> Attempt<()> {
        let rows = jacobian.point.rows;
        self.form_first(jacobian)?;
        self.learnt.upkeep.expire();
        let mut done = due;
        if self.uses_closure(rows) {
            let NewtonSystem { t, y, gamma } = newton_system(jacobian.equations, jacobian.point);
            self.learnt.user_system = Some((t, y.try_clone()?.into(), gamma));
            (self.user_is_set_up, done) = (false, Due::Everything);
        } else if let Some(matrix) = &mut self.learnt.matrix {
            if due == Due::Everything || !matrix.has_entries() {
                matrix.evaluate(jacobian)?;
            }
            matrix.factor(&jacobian.equations.space, rows)?;
        }
        jacobian.equations.statistics.preconditioner_setups += 1;
        self.learnt.upkeep.note_set_up(done, iteration, rows.gamma());
        Ok(())
    }

    /// Gets ready for one iteration of GMRES.
    pub fn prepare(&mut self, jacobian: &mut Jacobian<T>, iteration: usize) -> Attempt<()> {
        let (rows, size) = (jacobian.point.rows, self.size);
        self.learnt.has_looked &= iteration > 0;
        self.form_first(jacobian)?;
        let help = self.help(rows);
        if self.learnt.search.is_struggling(size, help, iteration, rows.bound_errors()) {
            if self.learnt.search.wants_look() {
                self.look(jacobian)?;
            }
            if help != Help::User || self.learnt.search.band_pays(size, iteration) {
                if help == Help::User {
                    self.learnt.user_is_benched = true;
                    self.expire();
                }
                self.adopt_findings(&jacobian.equations.space, iteration)?;
            }
        }
        match self.due(rows, iteration, false) {
            Due::Nothing => Ok(()),
            due => self.set_up(jacobian, due, iteration),
        }
    }

    /// Its inverse times `r`, if there is a preconditioner.
    pub fn apply(
        &mut self,
        equations: &mut Equations<T>,
        point: Point<T>,
        r: &NVectorRef<T>,
    ) -> Attempt<Option<NVector<T>>> {
        let uses_closure = self.uses_closure(point.rows);
        let z = match (&mut self.user, &self.learnt) {
            (Some(user), Learnt { user_system: Some((t, y, gamma)), .. }) if uses_closure => {
                if !self.user_is_set_up {
                    equations.call(|| user.set_up(NewtonSystem { t: *t, y, gamma: *gamma }))?;
                    self.user_is_set_up = true;
                }
                let system = newton_system(equations, point);
                // The user's rows are not scaled.
                let unscaled = match point.rows {
                    Rows::Ode { .. } => None,
                    rows => Some((r / rows.factors() * T::narrow(system.gamma)).eval()?),
                };
                let mut z = equations.space.zeros()?;
                equations.call(|| user.solve(system, unscaled.as_deref().unwrap_or(r), &mut z))?;
                z
            }
            (_, Learnt { matrix: Some(matrix), .. }) => matrix.solve(&equations.space, r)?,
            _ => return Ok(None),
        };
        equations.statistics.preconditioner_solves += 1;
        Ok(Some(z))
    }

    pub fn is_active(&self, rows: &Rows<T>) -> bool {
        self.help(rows) != Help::Nothing
    }

    /// Takes note of a solve by GMRES that converged.
    pub fn note_success(&mut self, rows: &Rows<T>, iterations: usize) {
        let iterations = self.learnt.upkeep.note_success(iterations);
        if matches!(self.help(rows), Help::Matrix(..)) {
            self.learnt.trust.note_solve(iterations);
        }
    }

    /// Whether the latest solve set everything up.
    pub fn is_fresh(&self) -> bool {
        self.learnt.upkeep.is_fresh()
    }

    /// Makes the next solve set everything up.
    pub fn expire(&mut self) {
        self.learnt.upkeep.expire();
    }

    /// After a failed solve, makes the most promising change. Returns whether one was left.
    pub fn try_another_way(&mut self, jacobian: &mut Jacobian<T>) -> Attempt<bool> {
        let (rows, was_fresh) = (jacobian.point.rows, self.is_fresh());
        self.expire();
        if self.is_active(rows) && !was_fresh {
            return Ok(true);
        }
        let before = (self.structure(), self.learnt.user_is_benched);
        if !self.learnt.has_looked {
            self.look(jacobian)?;
        }
        self.learnt.user_is_benched |= self.uses_closure(rows);
        self.adopt_findings(&jacobian.equations.space, usize::MAX)?;
        if before == (self.structure(), self.learnt.user_is_benched) {
            // Nothing else does better, so the user's gets another chance.
            self.learnt.user_is_benched = false;
        }
        Ok(before != (self.structure(), self.learnt.user_is_benched))
    }

    fn forget(&mut self, revision: u64) {
        self.learnt = Learnt { revision, ..Learnt::default() };
    }

    /// The user's knows nothing of the matrix that makes a state consistent.
    fn uses_closure(&self, rows: &Rows<T>) -> bool {
        self.user.is_some() && !self.learnt.user_is_benched && rows.gamma() != 0.0
    }

    fn help(&self, rows: &Rows<T>) -> Help {
        match &self.learnt.matrix {
            _ if self.uses_closure(rows) => Help::User,
            Some(matrix) => Help::Matrix(matrix.structure, matrix.colours),
            None => Help::Nothing,
        }
    }

    /// The structure that is declared, or that a short state starts with.
    fn first_structure(&self) -> Option<Structure> {
        self.declared.or(self.size.first_structure())
    }

    fn is_whole(&self, structure: Structure) -> bool {
        structure == Structure::Dense && !self.size.is_shared
    }

    fn form_first(&mut self, jacobian: &mut Jacobian<T>) -> Attempt<()> {
        if let Some(first) = self.first_structure().filter(|_| !self.is_active(jacobian.point.rows))
        {
            let cell_colours = if first.is_band() { 1 } else { self.look(jacobian)?.cell_colours };
            self.form(&jacobian.equations.space, first, cell_colours)?;
        }
        Ok(())
    }

    fn look(&mut self, jacobian: &mut Jacobian<T>) -> Attempt<Findings> {
        let blocks = self.declared.filter(|declared| !declared.is_band());
        let findings = detection::detect(jacobian, blocks)?;
        self.learnt.search.note_look(findings);
        self.learnt.has_looked = true;
        Ok(findings)
    }

    fn adopt_findings(&mut self, space: &Space<T>, iterations: usize) -> Result<()> {
        let present = self.learnt.matrix.as_ref().map(|matrix| (matrix.structure, matrix.colours));
        let better = self.learnt.search.better(self.size, present, iterations);
        better.map_or(Ok(()), |(structure, cell_colours)| self.form(space, structure, cell_colours))
    }

    fn form(&mut self, space: &Space<T>, structure: Structure, cell_colours: usize) -> Result<()> {
        self.learnt.matrix = Some(Matrix::new(space, structure, cell_colours)?);
        self.learnt.upkeep = Upkeep::default();
        self.learnt.trust =
            if self.is_whole(structure) { Trust::GRANTED } else { Trust::default() };
        Ok(())
    }
}

fn newton_system<'p, T: Real>(
    equations: &Equations<T>,
    point: Point<'p, T>,
) -> NewtonSystem<'p, T> {
    let gamma = match point.rows {
        // So long beside the time in which the state changes that the identity is lost in rounding.
        Rows::Steady => (point.size + 1.0) / point.residual / epsilon::<T>().powf(1.5),
        rows => rows.gamma(),
    };
    NewtonSystem { t: equations.time_of(point.time), y: point.y, gamma }
}
