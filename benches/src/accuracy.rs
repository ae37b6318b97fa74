//! Comparing solvers at equal error.

use anyhow::{Context as _, Result};

/// Tolerances are searched in steps of this factor, which changes a fifth-order method's work by 5%.
const STEP: f64 = 1.25;
/// The loosest tolerance that is tried is `STEP` to this power times the target, and the tightest
/// is as far below.
const REACH: i32 = 41;

/// A tolerance, and the error of a solve at it.
#[derive(Clone, Copy, Debug)]
pub struct Tuned {
    /// What the solver is given.
    pub tolerance: f64,
    /// What it achieves.
    pub error: f64,
}

impl Tuned {
    /// Both, as quantities to record.
    pub fn quantities(self) -> [(&'static str, f64); 2] {
        [("tolerance", self.tolerance), ("error", self.error)]
    }
}

/// A tolerance at which `error_at` meets `target`, and one step looser it does not. Every
/// contestant gets its tolerance from this search, and is then timed at it.
pub fn loosest_tolerance(
    target: f64,
    mut error_at: impl FnMut(f64) -> Result<f64>,
) -> Result<Tuned> {
    let (mut meets, mut misses, mut best) = (-REACH - 1, REACH + 1, None);
    let mut power = 0;
    while misses - meets > 1 {
        let tolerance = target * STEP.powi(power);
        let error = error_at(tolerance)?;
        if error <= target {
            (meets, best) = (power, Some(Tuned { tolerance, error }));
        } else {
            misses = power;
        }
        // The error is roughly proportional to the tolerance.
        let guess = power.saturating_add((target / error).log(STEP).floor() as i32);
        power = guess.max(meets + 1).min(misses - 1);
    }
    best.with_context(|| format!("no tolerance gives an error of {target:e}"))
}

/// The greatest difference; NaN if any is.
pub fn max_distance(found: &[f64], expected: &[f64]) -> f64 {
    differences(found, expected).map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The root mean square of the differences.
pub fn rms_distance(found: &[f64], expected: &[f64]) -> f64 {
    let squares: f64 = differences(found, expected).map(|gap| gap * gap).sum();
    (squares / expected.len() as f64).sqrt()
}

fn differences(found: &[f64], expected: &[f64]) -> impl Iterator<Item = f64> {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(found, expected)| found - expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_stops_within_one_step_of_the_target() -> Result<()> {
        for (factor, exponent) in [(0.013, 1.0), (30.0, 1.0), (0.5, 0.8), (90.0, 1.3)] {
            let error_at = |tolerance: f64| factor * tolerance.powf(exponent);
            let tuned = loosest_tolerance(1e-6, |tolerance| Ok(error_at(tolerance)))?;
            assert!(tuned.error <= 1e-6 && error_at(tuned.tolerance * STEP) > 1e-6);
        }
        assert!(loosest_tolerance(1e-6, |_| Ok(f64::NAN)).is_err());
        Ok(())
    }
}
