//! Counts of a solver's work.

use std::ops::Add;

/// What a solver has done since it was made. The last three are zero for a non-stiff one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Accepted steps.
    pub steps: u64,
    /// Calls of the right-hand side, those for Jacobian-vector products included.
    pub rhs_evaluations: u64,
    /// Steps that were taken again because their error was too large.
    pub error_test_failures: u64,
    /// Times that a closure asked for a retry.
    pub retries: u64,
    /// Newton iterations.
    pub newton_iterations: u64,
    /// GMRES iterations.
    pub krylov_iterations: u64,
    /// Calls of the preconditioner.
    pub preconditioner_solves: u64,
}

impl Add for Statistics {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            rhs_evaluations: self.rhs_evaluations + other.rhs_evaluations,
            error_test_failures: self.error_test_failures + other.error_test_failures,
            retries: self.retries + other.retries,
            newton_iterations: self.newton_iterations + other.newton_iterations,
            krylov_iterations: self.krylov_iterations + other.krylov_iterations,
            preconditioner_solves: self.preconditioner_solves + other.preconditioner_solves,
        }
    }
}
