//! Policy: when Chebyshev's iteration takes the place of GMRES, and its coefficients.
//!
//! Where diffusion makes a problem only mildly stiff, a few sweeps with no inner product solve a step's
//! equation. They need a bound on the Jacobian's eigenvalues, which GMRES' solves give, and those must
//! lie near the negative axis. Where either is untrue the residual shows it, and GMRES takes over.

use super::convergence::SMALL_RESIDUAL;

/// With more sweeps than this, GMRES is the quicker, and may find a structure.
const MAX_SWEEPS: u32 = 16;
/// The norm of the residual that the sweeps aim at.
const AIM: f64 = 0.1;
/// GMRES sees only the modes that are excited, and those from below.
const RADIUS_MARGIN: f64 = 1.3;
/// What each of its solves leaves of the bound, so that it follows a stiffness that fades.
const FADING: f64 = 0.98;
/// Some progress is always made, or components far below their tolerance would drift freely.
const LEAST_REDUCTION: f64 = 10.0;
/// So many successes make up for a failure.
const SUCCESSES_PER_FAILURE: f64 = 8.0;

/// `next = correction + momentum (correction - earlier) + damping residual`
#[derive(Clone, Copy, Debug)]
pub(super) struct Sweep {
    pub momentum: f64,
    pub damping: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Relaxation {
    /// The largest size of an eigenvalue of the Jacobian that GMRES has met, if it has run.
    radius: Option<f64>,
    /// The norm that an equation's first residual is expected to have.
    residual: f64,
    /// Its recent failures, and the equations that are left to GMRES after the latest.
    failures: f64,
    pause: u32,
}

impl Relaxation {
    /// Takes note that `I - γ J` has stretched a vector by this much.
    pub fn note_stretch(&mut self, stretch: f64, gamma: f64) {
        let seen = (stretch - 1.0).abs() / gamma.abs();
        self.radius = Some(self.radius.map_or(seen, |radius| seen.max(FADING * radius)));
    }

    /// The sweeps for the next equation, unless GMRES should have it.
    pub fn plan(&mut self, gamma: f64) -> Option<impl Iterator<Item = Sweep> + use<>> {
        if self.pause > 0 {
            self.pause -= 1;
            return None;
        }
        let highest = 1.0 + RADIUS_MARGIN * self.radius? * gamma.abs();
        let reduction = (self.residual.max(2.0) / AIM).max(LEAST_REDUCTION);
        // The smooth modes carry the solution, so the polynomial's first zero is put on them.
        let interval = |sweeps: u32| {
            let zero = (std::f64::consts::FRAC_PI_2 / f64::from(sweeps)).cos();
            let radius = (highest - 1.0).max(1e-3) / (1.0 + zero);
            (1.0 + zero * radius, radius)
        };
        let is_enough = |&sweeps: &u32| {
            let (centre, radius) = interval(sweeps);
            (f64::from(sweeps) * (centre / radius).acosh()).cosh() >= reduction
        };
        let sweeps = (1..=MAX_SWEEPS).find(is_enough)?;
        let ((centre, radius), mut ratio) = (interval(sweeps), 0.0);
        Some((0..sweeps).map(move |sweep| {
            // `ratio` is that of one Chebyshev polynomial at `centre / radius` to the next.
            let (earlier, twice) = (ratio, if sweep == 0 { 1.0 } else { 2.0 });
            ratio = 1.0 / (twice * centre / radius - earlier);
            Sweep { momentum: ratio * earlier, damping: twice * ratio / radius }
        }))
    }

    /// Takes note of the residual's norm before the sweeps and after. Returns whether they converged.
    pub fn note_outcome(&mut self, before: f64, after: f64) -> bool {
        let has_converged = after <= SMALL_RESIDUAL && after <= 0.5 * before.max(1e-3);
        if has_converged {
            self.failures = (self.failures - 1.0 / SUCCESSES_PER_FAILURE).max(0.0);
        } else {
            self.pause = self.failures.exp2() as u32 - 1;
            self.failures += 1.0;
        }
        if before.is_finite() {
            self.residual = before.max(0.7 * self.residual);
        }
        has_converged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(radius: f64) -> Relaxation {
        let mut relaxation = Relaxation::default();
        assert!(relaxation.plan(1.0).is_none());
        relaxation.note_stretch(1.0 + radius, 1.0);
        assert!(relaxation.note_outcome(5.0, 0.01));
        relaxation
    }

    /// What the sweeps leave of a residual along an eigenvector of `I - γ J`.
    fn left(mut relaxation: Relaxation, eigenvalue: f64) -> Option<f64> {
        let sweep = |[earlier, x]: [f64; 2], Sweep { momentum, damping }| {
            [x, x + momentum * (x - earlier) + damping * (1.0 - eigenvalue * x)]
        };
        Some(1.0 - eigenvalue * relaxation.plan(1.0)?.fold([0.0; 2], sweep)[1])
    }

    #[test]
    fn every_mode_is_damped_and_the_smoothest_is_solved() {
        for radius in [0.0, 0.1, 3.0, 15.0] {
            let left = |eigenvalue| left(knowing(radius), eigenvalue).expect("a few sweeps").abs();
            assert!(
                left(1.0) < 1e-12
                    && (0..=100).all(|k| left(1.0 + radius * f64::from(k) / 100.0) <= 0.02)
            );
        }
        assert_eq!(left(knowing(1e3), 1.0), None);
    }

    #[test]
    fn each_failure_leaves_more_equations_to_gmres() {
        let mut relaxation = knowing(3.0);
        let pauses = [(); 4].map(|()| {
            assert!(!relaxation.note_outcome(5.0, 50.0));
            (0..).take_while(|_| relaxation.plan(1.0).is_none()).count()
        });
        assert_eq!(pauses, [0, 1, 3, 7]);
    }
}
