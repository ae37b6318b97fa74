//! Chooses a preconditioner, and decides when to set it up again.
//!
//! GMRES is flexible, so both can happen in the middle of a solve. Every decision follows from
//! counts that all ranks share.

use super::band::Band;
use super::blocks::Blocks;
use super::detection::{self, Findings};
use super::kernels::Kernels;
use super::structure::{Formed, Matrix};
use super::user::UserPreconditioner;
use super::{Jacobian, NewtonSystem, Rows, Structure};
use crate::Real;
use crate::solver::error::{Attempt, Result};
use crate::solver::{Owned, Vector};

/// Up to this many components, a dense matrix costs less than GMRES without one.
const ALWAYS_DENSE: u64 = 16;
/// The iterations of one solve after which a structure is looked for: with no preconditioner, and
/// with the user's.
const STRUGGLE: usize = 10;
const STRUGGLE_WITH_HELP: usize = 30;
/// The most numbers in a band that nobody asked for.
const MAX_BAND: usize = 1 << 27;
/// A relative change of γ that calls for new factors.
const GAMMA_CHANGE: Real = 0.3;
/// What the user's set-up is taken to cost, in iterations.
const SETUP_COST: usize = 20;

#[derive(Default)]
pub(in crate::solver) struct Preconditioner<'a> {
    user: Option<Box<dyn UserPreconditioner + 'a>>,
    /// Set while the user's is passed over, because GMRES struggled with it.
    user_is_benched: bool,
    declared: Option<Structure>,
    formed: Option<Formed>,
    search: Search,
    upkeep: Upkeep,
}

/// What is known of the structure, and when to look again.
#[derive(Default)]
struct Search {
    findings: Option<Findings>,
    /// The iterations of one solve after which the band costs less than going on; `None` if it is
    /// too large.
    band_pays_after: Option<usize>,
    /// Iterations spent struggling since the last look, and how many call for the next.
    struggled: usize,
    patience: usize,
    /// Whether the present solve has looked.
    is_fresh: bool,
}

/// How old the set-up is. It is renewed once its age has cost as much as a new one would.
#[derive(Default)]
struct Upkeep {
    /// That of the factors; `None` before a set-up.
    gamma: Option<Real>,
    /// The iteration of the present solve at which the set-up was made, if it was.
    made_at: Option<usize>,
    /// What a solve took when the set-up was new.
    usual_iterations: usize,
    excess_iterations: usize,
}

impl<'a> Preconditioner<'a> {
    pub fn declare(&mut self, structure: Structure) {
        if self.declared != Some(structure) {
            *self = Self { declared: Some(structure), ..Self::default() };
        }
    }

    pub fn entrust(&mut self, user: Box<dyn UserPreconditioner + 'a>) {
        *self = Self { user: Some(user), ..Self::default() };
    }

    pub fn structure(&self) -> Option<Structure> {
        self.formed.as_ref().map(|formed| formed.structure).or(self.declared)
    }

    pub(super) fn is_absent(&self) -> bool {
        self.user.is_none() && self.structure().is_none()
    }

    /// The user's is for the matrices of steps alone.
    fn uses_closure(&self, rows: &Rows) -> bool {
        self.user.is_some() && !self.user_is_benched && rows.gamma().is_normal()
    }

    /// Gets ready for one iteration of a solve.
    pub(super) fn prepare(
        &mut self,
        jacobian: &mut Jacobian,
        rows: &Rows,
        iteration: usize,
    ) -> Attempt<()> {
        if iteration == 0 {
            (self.upkeep.made_at, self.search.is_fresh) = (None, false);
        }
        self.choose(jacobian, rows, iteration)?;
        let cost = match &self.formed {
            _ if self.uses_closure(rows) => SETUP_COST,
            Some(formed) => formed.colours + 2,
            None => return Ok(()),
        };
        let upkeep = &mut self.upkeep;
        if upkeep.made_at.is_none() && iteration >= upkeep.usual_iterations {
            upkeep.excess_iterations += 1;
        }
        let (old, new) = (upkeep.gamma.unwrap_or(Real::NAN), rows.gamma());
        // Steps have a normal γ. The matrices of roots do not, and may not share their set-up.
        let is_stale =
            upkeep.excess_iterations > cost || old.is_nan() || old.is_normal() != new.is_normal();
        if is_stale || (old != new && (new / old - 1.0).abs() > GAMMA_CHANGE) {
            self.set_up(jacobian, rows, is_stale, iteration)?;
        }
        Ok(())
    }

    /// The preconditioner's inverse times `v` over the weights, if there is one.
    pub(super) fn apply(
        &mut self,
        jacobian: &mut Jacobian,
        rows: &Rows,
        v: &Vector,
    ) -> Attempt<Option<Owned>> {
        let (weights, uses_closure) = (jacobian.point.weights, self.uses_closure(rows));
        let z = match (&mut self.user, &mut self.formed) {
            (Some(user), _) if uses_closure => {
                let r = match rows {
                    Rows::Dae { gamma, factors, .. } => (v / weights / factors * *gamma).eval(),
                    _ => (v / weights).eval(),
                }?;
                let (system, mut z) =
                    (newton_system(jacobian, rows), jacobian.model.space.zeros()?);
                jacobian.model.call(|| user.solve(system, &r, &mut z))?;
                z
            }
            (_, Some(formed)) => {
                formed.matrix.solve(&jacobian.model.space, &(v / weights).eval()?)?
            }
            _ => return Ok(None),
        };
        jacobian.model.statistics.preconditioner_solves += 1;
        Ok(Some(z))
    }

    pub(super) fn note_success(&mut self, iterations: usize) {
        if let Some(made_at) = self.upkeep.made_at {
            self.upkeep.usual_iterations = iterations - made_at;
        }
    }

    /// After a failed solve, makes the most promising change. Returns whether one was left.
    pub(super) fn try_another_way(
        &mut self,
        jacobian: &mut Jacobian,
        rows: &Rows,
    ) -> Attempt<bool> {
        let is_active = self.uses_closure(rows) || self.formed.is_some();
        if is_active && self.upkeep.made_at.is_none() {
            self.upkeep.gamma = None;
            return Ok(true);
        }
        let before = (self.structure(), self.user_is_benched);
        if !self.search.is_fresh {
            self.look(jacobian)?;
        }
        if self.uses_closure(rows) {
            self.user_is_benched = true;
        }
        self.adopt_findings(jacobian, usize::MAX)?;
        if before == (self.structure(), self.user_is_benched) {
            // Nothing else does better, so the user's gets another chance.
            self.user_is_benched = false;
        }
        self.upkeep.gamma = None;
        Ok(before != (self.structure(), self.user_is_benched))
    }

    /// Forms a structure when that is due.
    fn choose(&mut self, jacobian: &mut Jacobian, rows: &Rows, iteration: usize) -> Attempt<()> {
        let uses_closure = self.uses_closure(rows);
        if self.formed.is_none() && !uses_closure {
            let space = &jacobian.model.space;
            let is_small = space.total_len <= ALWAYS_DENSE && !space.is_shared();
            match self.declared.or(is_small.then_some(Structure::Dense)) {
                Some(structure) if structure.is_band() => self.form(jacobian, structure, 1)?,
                Some(blocks) => {
                    let findings = self.look(jacobian)?;
                    self.form(jacobian, blocks, findings.cell_colours)?;
                }
                None => {}
            }
        }
        // Without an identity in the matrix, GMRES alone is slow from the start.
        let struggle = match self.search.findings {
            _ if uses_closure => STRUGGLE_WITH_HELP,
            None if !rows.bound_errors() && self.formed.is_none() => 0,
            _ => STRUGGLE,
        };
        if iteration >= struggle {
            self.search.struggled += 1;
            if self.search.struggled > self.search.patience {
                self.look(jacobian)?;
            }
            if !uses_closure || self.search.band_pays_after.is_some_and(|pays| iteration >= pays) {
                self.user_is_benched |= uses_closure;
                self.adopt_findings(jacobian, iteration)?;
            }
        }
        Ok(())
    }

    fn look(&mut self, jacobian: &mut Jacobian) -> Attempt<Findings> {
        let blocks = self.declared.filter(|declared| !declared.is_band());
        let findings = detection::detect(jacobian, blocks)?;
        let longest = detection::longest_part(jacobian)?;
        let [lower, upper] = findings.band.band(longest).unwrap_or_default();
        // In iterations without a preconditioner, as measured on one core. The band is always solved
        // on one core, so a GPU's iterations are cheaper by comparison.
        let cost = 8 + (lower + upper) / 4 + lower * (lower + upper) / 100;
        let space = &jacobian.model.space;
        let handicap = if space.context.is_gpu() { (longest / 2000).clamp(1, 20) } else { 1 };
        let handicap = space.greatest(handicap as Real)? as usize;
        let fits = longest.saturating_mul(Band::cost(lower, upper)) <= MAX_BAND;
        self.search = Search {
            findings: Some(findings),
            band_pays_after: fits.then_some(cost * handicap),
            struggled: 0,
            patience: self.search.patience.saturating_mul(4).clamp(500, 50_000),
            is_fresh: true,
        };
        Ok(findings)
    }

    /// Changes to the best structure for a solve that has taken so many iterations.
    fn adopt_findings(&mut self, jacobian: &Jacobian, iterations: usize) -> Result<()> {
        let Some(Findings { blocks, cell_colours, is_even, band }) = self.search.findings else {
            return Ok(());
        };

        let present = self.formed.as_ref().map(|formed| (formed.structure, formed.colours));
        let present_band = present.map(|(structure, _)| structure).filter(|it| it.is_band());
        let species = blocks.species();
        // Blocks that do not couple are the whole matrix, unless a solve with them has failed.
        let blocks_may_do =
            cell_colours == 1 && (present.is_none() || iterations < STRUGGLE_WITH_HELP);
        if !blocks_may_do && self.search.band_pays_after.is_some_and(|pays| iterations >= pays) {
            if !present_band.is_some_and(|present| present.contains(band)) {
                self.form(jacobian, band, 1)?;
            }
        } else if present_band.is_none()
            && present != Some((blocks, species * cell_colours))
            && (species > 1 || cell_colours == 1 || !is_even || iterations == usize::MAX)
        {
            self.form(jacobian, blocks, cell_colours)?;
        }
        Ok(())
    }

    fn form(
        &mut self,
        jacobian: &Jacobian,
        structure: Structure,
        cell_colours: usize,
    ) -> Result<()> {
        let (space, longest) = (&jacobian.model.space, detection::longest_part(jacobian)?);
        self.formed = None;
        let colours = match structure.band(longest) {
            Some([lower, upper]) => longest.min(lower + upper + 1),
            None => structure.species() * cell_colours,
        };
        // A guess from one rank's part may not divide another's, which then gets its diagonal.
        let divides = structure.require_fit(space.len).is_ok();
        let own = if divides { structure } else { Structure::BlocksByCell { species: 1 } };
        let kernels = Kernels::new(&space.context, own.layout(space.len))?;
        let matrix: Box<dyn Matrix> = match own.band(space.len) {
            Some(band) => Box::new(Band::new(kernels.layout, band)?),
            None => Box::new(Blocks::new(space, kernels.clone())?),
        };
        self.formed = Some(Formed { structure, colours, kernels, matrix });
        self.upkeep = Upkeep::default();
        Ok(())
    }

    fn set_up(
        &mut self,
        jacobian: &mut Jacobian,
        rows: &Rows,
        is_stale: bool,
        iteration: usize,
    ) -> Attempt<()> {
        // Until it is complete, so that a failure leaves nothing half made in use.
        self.upkeep.gamma = None;
        let uses_closure = self.uses_closure(rows);
        match (&mut self.user, &mut self.formed) {
            (Some(user), _) if uses_closure => {
                let system = newton_system(jacobian, rows);
                jacobian.model.call(|| user.set_up(system))?;
            }
            (_, Some(formed)) => {
                if is_stale {
                    formed.evaluate(jacobian)?;
                }
                formed.factor(&jacobian.model.space, rows)?;
            }
            _ => {}
        }
        jacobian.model.statistics.preconditioner_setups += 1;
        self.upkeep.gamma = Some(rows.gamma());
        if is_stale || uses_closure {
            (self.upkeep.made_at, self.upkeep.excess_iterations) = (Some(iteration), 0);
        }
        Ok(())
    }
}

fn newton_system<'j>(jacobian: &Jacobian<'j, '_>, rows: &Rows) -> NewtonSystem<'j> {
    let t = jacobian.model.time_of(jacobian.point.time);
    NewtonSystem { t, y: jacobian.point.y, gamma: rows.gamma() }
}
