//! Counts of a solver's work.

/// What a solver has done since it was made. Those after `retries` are zero for a non-stiff one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Accepted steps.
    pub steps: u64,
    /// Calls of a right-hand side, those for the Jacobian and of either IMEX term included.
    pub rhs_evaluations: u64,
    /// Steps that were taken again because their error was too large.
    pub error_test_failures: u64,
    /// Times that a closure asked for a retry.
    pub retries: u64,
    /// Newton iterations.
    pub newton_iterations: u64,
    /// Times that Newton's method gave up, for any reason, so that a shorter step was tried.
    pub newton_failures: u64,
    /// GMRES iterations.
    pub krylov_iterations: u64,
    /// Linear solves that did not converge, and were not used.
    pub linear_failures: u64,
    /// Times that the entries of a [`Structure`](crate::Structure) were found by differences.
    pub jacobian_evaluations: u64,
    /// Factorisations of a structure, and calls of a preconditioner's set-up.
    pub preconditioner_setups: u64,
    /// Solves with a structure's factors, or with a preconditioner.
    pub preconditioner_solves: u64,
}
