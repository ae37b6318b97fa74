//! Policy: when a matrix or a preconditioner is set up again, and when a matrix is used by itself.

/// The relative change of γ that calls for new factors: of a preconditioner, and of a matrix that
/// Newton's method uses by itself, whose iteration converges at that rate.
const PRECONDITIONER_LEEWAY: f64 = 0.3;
const DIRECT_LEEWAY: f64 = 0.1;
/// γ multiplies the rounding in the entries, which leaks what the equations conserve. So they are
/// found again once it has grown this much.
const MAX_GAMMA_GROWTH: f64 = 1e3;
/// So many equations that a matrix solves by itself make up for one that it did not.
const SUCCESSES_PER_FAILURE: u32 = 20;
/// A matrix with which GMRES needs no more iterations than this seems to be all of Newton's.
const FEW_ITERATIONS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Due {
    Nothing,
    Factors,
    Everything,
}

/// How old a set-up is. It is renewed once its age has cost as much as a new one would.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Upkeep {
    /// That of the factors; `None` if there are none to use.
    gamma: Option<f64>,
    /// That at which everything was set up.
    first_gamma: f64,
    /// The iteration of the present solve at which everything was set up, if it was.
    made_at: Option<usize>,
    /// What a solve took when the set-up was new.
    usual_iterations: usize,
    excess_iterations: usize,
}

impl Upkeep {
    /// Counts an iteration of a solve, and says what it needs. A set-up costs `cost` iterations.
    pub fn due(&mut self, iteration: usize, gamma: f64, cost: usize, is_direct: bool) -> Due {
        if iteration == 0 {
            self.made_at = None;
        }
        let usual = if is_direct { FEW_ITERATIONS } else { self.usual_iterations };
        if self.made_at.is_none() && iteration >= usual {
            self.excess_iterations += 1;
        }
        let leeway = if is_direct { DIRECT_LEEWAY } else { PRECONDITIONER_LEEWAY };
        match self.gamma {
            // Steps have a normal γ. The matrices of roots do not, and may not share their set-up.
            Some(old) if old.is_normal() != gamma.is_normal() => Due::Everything,
            // A direct iteration's rate is measured, so its matrix must not change on the way.
            Some(_) if is_direct && iteration > 0 => Due::Nothing,
            Some(_) if self.excess_iterations > cost => Due::Everything,
            Some(_) if gamma / self.first_gamma > MAX_GAMMA_GROWTH => Due::Everything,
            Some(old) if old != gamma && (gamma / old - 1.0).abs() > leeway => Due::Factors,
            Some(_) => Due::Nothing,
            None => Due::Everything,
        }
    }

    /// Makes everything due, as while a set-up is half made.
    pub fn expire(&mut self) {
        self.gamma = None;
    }

    pub fn note_set_up(&mut self, done: Due, iteration: usize, gamma: f64) {
        self.gamma = Some(gamma);
        if done == Due::Everything {
            (self.made_at, self.excess_iterations, self.first_gamma) = (Some(iteration), 0, gamma);
        }
    }

    /// Takes note of a solve that converged. Returns its iterations with the present set-up.
    pub fn note_success(&mut self, iterations: usize) -> usize {
        let Some(made_at) = self.made_at else { return iterations };
        self.usual_iterations = iterations - made_at;
        self.usual_iterations
    }

    /// Whether the latest solve set everything up.
    pub fn is_fresh(&self) -> bool {
        self.made_at.is_some()
    }
}

/// Whether a matrix holds so much of the Jacobian that Newton's method needs no GMRES beside it. It
/// earns that by making GMRES' solves short, and each failure makes it harder to earn again.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trust {
    short_solves: u32,
    /// The successes that would make up for its failures.
    debt: u32,
}

impl Trust {
    /// That of a matrix which is whole by its very shape.
    pub const GRANTED: Self = Self { short_solves: 1, debt: 0 };

    pub fn is_earned(self) -> bool {
        self.short_solves >= 2u32.saturating_pow(self.debt.div_ceil(SUCCESSES_PER_FAILURE))
    }

    pub fn note_success(&mut self) {
        self.debt = self.debt.saturating_sub(1);
    }

    pub fn note_solve(&mut self, iterations: usize) {
        self.short_solves = if iterations <= FEW_ITERATIONS { self.short_solves + 1 } else { 0 };
    }

    pub fn note_failure(&mut self) {
        *self = Self { short_solves: 0, debt: self.debt + SUCCESSES_PER_FAILURE };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set_up(gamma: f64) -> Upkeep {
        let mut upkeep = Upkeep::default();
        assert_eq!(upkeep.due(0, gamma, 5, false), Due::Everything);
        upkeep.note_set_up(Due::Everything, 0, gamma);
        assert!(upkeep.is_fresh() && upkeep.note_success(3) == 3);
        upkeep
    }

    #[test]
    fn a_new_step_size_needs_factors_and_a_root_needs_everything() {
        let due = |gamma, is_direct| set_up(1.0).due(0, gamma, 5, is_direct);
        assert_eq!([due(1.2, false), due(1.2, true)], [Due::Nothing, Due::Factors]);
        assert_eq!([due(0.5, false), due(0.0, false)], [Due::Factors, Due::Everything]);
        assert_eq!([due(500.0, true), due(2000.0, true)], [Due::Factors, Due::Everything]);
    }

    #[test]
    fn a_set_up_is_renewed_once_its_age_has_cost_as_much() {
        let mut upkeep = set_up(1.0);
        let mut solve =
            |iterations| (0..iterations).position(|i| upkeep.due(i, 1.0, 5, false) != Due::Nothing);
        assert_eq!([solve(3), solve(3), solve(7), solve(7)], [None, None, None, Some(4)]);
    }

    #[test]
    fn trust_is_harder_to_earn_after_each_failure() {
        let mut trust = Trust::default();
        let earnings = [(); 3].map(|()| {
            trust.note_solve(9);
            let solves = (1..).find(|_| {
                trust.note_solve(1);
                trust.is_earned()
            });
            trust.note_failure();
            solves
        });
        assert_eq!(earnings, [Some(1), Some(2), Some(4)]);
        (0..3 * SUCCESSES_PER_FAILURE).for_each(|_| trust.note_success());
        trust.note_solve(1);
        assert!(trust.is_earned());
    }
}
