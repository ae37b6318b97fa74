//! Policy: when Newton's method has converged, and how closely its linear systems are solved.
//!
//! All norms are in tolerances. A small update proves nothing by itself, since a matrix that is far
//! too large gives one too, so the true residual always has a say.

use warpvec_krylov::STEP_ITERATIONS;

use super::relaxation::Relaxation;
use crate::linear::Target;

pub(super) const MAX_ITERATIONS: usize = 6;
/// The error that an iteration may leave. A predictor multiplies it several times over, so a larger
/// one is noise enough to shorten the steps.
const ERROR: f64 = 0.05;
/// The norm of the residual that GMRES aims at.
const LINEAR_RESIDUAL: f64 = 0.1;
/// A true residual that is as good as none.
pub(super) const SMALL_RESIDUAL: f64 = 0.35;
/// A residual so small that even a wholly wrong matrix makes no more than a poor step of it.
const HARMLESS_RESIDUAL: f64 = 7.0;
/// The error that such an update may seem to leave. That errs on the high side, since each update
/// that goes unchecked raises the rate by the second factor.
const UNCHECKED_ERROR: f64 = 0.15;
const AGEING: f64 = 1.2;
/// A component whose residual keeps more than this share of its largest is stuck.
pub(super) const FALL: f64 = 0.25;
const DIVERGENCE: f64 = 0.9;

/// The norms of one iteration.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Observed {
    pub residual: f64,
    pub update: f64,
    /// Of the update before it, if that tells how fast the iteration converges.
    pub last_update: Option<f64>,
    /// Of the residual in the components that are stuck.
    pub stuck: f64,
    /// Whether an error is no larger than its residual.
    pub bounds_error: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Converged,
    /// The updates are small and the residual stays: converged if that is rounding, and else failed.
    Doubtful,
    Continue,
    Failed,
}

/// What earlier equations of a run have shown.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Experience {
    /// The rate at which the iteration with a matrix alone converges. It grows while it goes unchecked.
    rate: Option<f64>,
    /// The logarithm of a residual's norm over its root mean square, which is all that GMRES knows.
    log_peak: f64,
    gamma: f64,
    pub(super) relaxation: Relaxation,
}

impl Experience {
    /// Begins an equation. An old matrix does the worse, the longer the step.
    pub(super) fn note_gamma(&mut self, gamma: f64) {
        let growth = (gamma / std::mem::replace(&mut self.gamma, gamma)).max(1.0);
        self.rate = self.rate.map(|rate| rate * growth * growth);
    }

    /// After an update by a matrix alone. The residual is the one that it was made from.
    pub(super) fn judge_direct(&mut self, iteration: usize, observed: Observed) -> Verdict {
        let Observed { residual, update, last_update, stuck, bounds_error } = observed;
        let was_close = bounds_error && residual.max(update) <= ERROR;
        let Some(last_update) = last_update else {
            let is_safe = |rate: &f64| {
                bounds_error && residual <= HARMLESS_RESIDUAL && rate * update <= UNCHECKED_ERROR
            };
            self.rate = self.rate.filter(is_safe).map(|rate| (AGEING * rate).max(1e-3));
            let will_do = self.rate.is_some() || was_close || residual == 0.0;
            return if will_do { Verdict::Converged } else { Verdict::Continue };
        };
        let rate = if update == 0.0 { 0.0 } else { update / last_update };
        self.rate = Some(rate);
        let error_after = |more: usize| update * rate.powi(1 + more as i32) / (1.0 - rate);
        match () {
            _ if was_close => Verdict::Converged,
            _ if rate > DIVERGENCE && update <= ERROR => Verdict::Doubtful,
            _ if rate > DIVERGENCE || error_after(3usize.saturating_sub(iteration)) > ERROR => {
                Verdict::Failed
            }
            _ if error_after(0) > ERROR => Verdict::Continue,
            _ if stuck <= SMALL_RESIDUAL => Verdict::Converged,
            // One component's first residual may have been small by chance.
            _ if iteration == 1 => Verdict::Continue,
            _ => Verdict::Doubtful,
        }
    }

    /// What GMRES must reach from a residual with this root mean square.
    pub(super) fn target(&self, initial: f64, bounds_error: bool, is_first: bool) -> Target {
        // Some progress is always made, or components far below their tolerance would drift freely.
        let reduction = if bounds_error { 0.1 } else { 1e-4 };
        let residual = (LINEAR_RESIDUAL * (-self.log_peak).exp()).min(reduction * initial);
        Target { residual, iterations: STEP_ITERATIONS, is_checked: bounds_error && is_first }
    }

    /// Takes note of the norm of a true residual, whose root mean square GMRES took to be `mean`.
    pub(super) fn note_residual(&mut self, norm: f64, mean: f64, total_len: u64) {
        let log_peak = (norm / mean).ln().clamp(0.0, 0.5 * (total_len as f64).ln());
        if !log_peak.is_nan() {
            self.log_peak = log_peak.max(self.log_peak.midpoint(log_peak));
        }
    }
}

/// After an update by GMRES. The residual is the one that it left.
pub(super) fn judge_exact(observed: Observed) -> Verdict {
    let Observed { residual, update, last_update, stuck, bounds_error } = observed;
    let is_small = match bounds_error {
        true => residual <= SMALL_RESIDUAL,
        false => residual == 0.0 || (residual <= 1e-3 && update <= 1.0),
    };
    // A stiff term multiplies even rounding errors, so the residual may never become small.
    let rate = last_update.map(|last| update / last);
    let has_settled =
        rate.is_some_and(|rate| update * (rate / (1.0 - rate.min(DIVERGENCE))).min(10.0) <= ERROR);
    match () {
        _ if is_small || (has_settled && stuck <= SMALL_RESIDUAL) => Verdict::Converged,
        _ if has_settled => Verdict::Doubtful,
        _ if rate.is_some_and(|rate| rate > DIVERGENCE) => Verdict::Failed,
        _ => Verdict::Continue,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observed(residual: f64, update: f64, last_update: Option<f64>, stuck: f64) -> Observed {
        Observed { residual, update, last_update, stuck, bounds_error: true }
    }

    fn seasoned() -> Experience {
        let mut experience = Experience::default();
        assert_eq!(experience.judge_direct(0, observed(2.0, 2.0, None, 0.0)), Verdict::Continue);
        let second = observed(1e-3, 1e-3, Some(2.0), 0.0);
        assert_eq!(experience.judge_direct(1, second), Verdict::Converged);
        experience
    }

    #[test]
    fn only_a_harmless_update_goes_unchecked_and_not_for_ever() {
        assert_eq!(seasoned().judge_direct(0, observed(1e4, 1e-9, None, 0.0)), Verdict::Continue);
        let mut experience = seasoned();
        let is_unchecked = |_: &i32| {
            experience.judge_direct(0, observed(2.0, 2.0, None, 0.0)) == Verdict::Converged
        };
        assert!((2..30).contains(&(0..100).take_while(is_unchecked).count()));
    }

    #[test]
    fn a_matrix_that_is_far_too_large_does_not_pass_for_convergence() {
        let masked = observed(1e4, 1e-3, Some(2.0), 1e4);
        assert_eq!(
            [1, 2].map(|i| seasoned().judge_direct(i, masked)),
            [Verdict::Continue, Verdict::Doubtful]
        );
        assert_eq!(
            seasoned().judge_direct(1, observed(1e4, 1e-9, Some(1e-9), 1e4)),
            Verdict::Doubtful
        );
        assert_eq!(judge_exact(masked), Verdict::Doubtful);
    }

    #[test]
    fn a_slow_iteration_is_given_up_early() {
        let verdict = |update| seasoned().judge_direct(1, observed(1e4, update, Some(5.0), 0.0));
        assert_eq!(
            [0.1, 1.0, 3.0].map(verdict),
            [Verdict::Converged, Verdict::Continue, Verdict::Failed]
        );
    }

    #[test]
    fn a_peaked_residual_tightens_the_linear_solves() {
        let mut experience = Experience::default();
        let even = experience.target(1e3, true, true).residual;
        experience.note_residual(50.0, 1.0, 1 << 20);
        assert!((even / experience.target(1e3, true, true).residual - 50.0).abs() < 1e-9);
        experience.note_residual(0.0, 0.0, 1 << 20);
        assert!(experience.target(1e-3, true, true).residual <= 1e-4);
    }
}
