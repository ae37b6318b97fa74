//! The length of a non-stiff solver's first step.
//!
//! ERKStep guesses as if for a first-order method, and then spends several steps on growing. This
//! is the usual estimate for a method of order five, from two evaluations of the right-hand side.

use warpvec::{NVectorRef, Result};

use super::callbacks::Callbacks;
use super::settings::{Absolute, Settings};
use crate::nvector::Real;

/// `None` leaves the choice to ERKStep: the state or its rate is about zero or not finite, or the
/// closure did not give a result.
pub(super) fn estimate(
    settings: &Settings,
    callbacks: &Callbacks,
    (t, y): (Real, &NVectorRef<Real>),
    end: Real,
) -> Result<Option<Real>> {
    let scale = (y * settings.relative).abs();
    let weights = match &settings.absolute {
        &Absolute::Scalar(absolute) => 1.0 / (scale + absolute),
        Absolute::Vector(absolute) => 1.0 / (scale + absolute),
    }
    .eval()?;
    let (mut rate, mut next_rate) = (y.try_clone()?, y.try_clone()?);
    if callbacks.evaluate(t, y, &mut rate) != 0 {
        return Ok(None);
    }
    let (size, speed) = (y.wrms_norm(&weights)?, rate.wrms_norm(&weights)?);
    if ![size, speed].iter().all(|norm| (1e-5..Real::INFINITY).contains(norm)) {
        return Ok(None);
    }

    let longest = 0.1 * (end - t);
    let probe = (0.01 * size / speed).min(longest);
    if callbacks.evaluate(t + probe, &(y + &rate * probe).eval()?, &mut next_rate) != 0 {
        return Ok(None);
    }
    next_rate.axpy(-1.0, &rate)?;
    let acceleration = next_rate.wrms_norm(&weights)? / probe;
    let step = (0.01 / speed.max(acceleration)).powf(0.2).min(100.0 * probe).min(longest);
    Ok((acceleration.is_finite() && step > 100.0 * Real::EPSILON * t.abs()).then_some(step))
}
