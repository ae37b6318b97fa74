//! Locates a crossing between two samples.

use super::trace::Sample;
use crate::error::Result;
use crate::time::Instant;

/// So many iterations that have not halved the interval are followed by one that does.
const PATIENCE: u32 = 3;

/// The first time, to within `precision`, at which `function` has reached zero from the side of
/// `before`. Where it is not defined, it has not.
///
/// This is the Illinois method: regula falsi that halves the value at an end that stays. A value of
/// zero ends nothing, since the function may have been zero for a while.
pub(super) fn locate(
    mut before: Sample,
    mut root: Sample,
    precision: f64,
    mut function: impl FnMut(Instant) -> Result<Option<f64>>,
) -> Result<Sample> {
    let (side, mut after) = (before.value.signum(), root);
    let (mut last_crossed, mut slow_iterations) = (None, 0);
    loop {
        let width = after.time.since(before.time);
        // A function that jumps, or is flat, gains nothing from its values.
        let share = if slow_iterations < PATIENCE {
            before.value / (before.value - after.value)
        } else {
            0.5
        };
        let margin = (0.5 * precision / width.abs()).min(0.5);
        let time = before.time.plus(share.clamp(margin, 1.0 - margin) * width);
        if width.abs() <= precision || time == before.time || time == after.time {
            return Ok(root);
        }
        let sample = Sample { time, value: function(time)?.unwrap_or(before.value) };
        let has_crossed = sample.value * side <= 0.0;
        let (moved, kept) =
            if has_crossed { (&mut after, &mut before) } else { (&mut before, &mut after) };
        *moved = sample;
        if last_crossed.replace(has_crossed) == Some(has_crossed) {
            kept.value *= 0.5;
        }
        if has_crossed {
            root = sample;
        }
        let is_slow = after.time.since(before.time).abs() > 0.51 * width.abs();
        slow_iterations =
            if is_slow { slow_iterations + 1 } else { slow_iterations.saturating_sub(1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_zero_is_found_on_a_slope_a_plateau_and_a_jump() -> Result<()> {
        type Case = (fn(f64) -> f64, usize);
        let cases: [Case; 3] =
            [(|t| 0.09 - t * t, 25), (|t| (0.3 - t).max(0.0), 90), (|t| f64::from(t < 0.3), 90)];
        for (function, most_calls) in cases {
            let ([before, after], mut calls) =
                ([0.0, 1.0].map(|t| Sample { time: Instant::at(t), value: function(t) }), 0);
            let root = locate(before, after, 1e-12, |time| {
                calls += 1;
                Ok(Some(function(time.rounded)))
            })?;
            assert!(root.value <= 0.0 && (root.time.rounded - 0.3).abs() <= 1e-12, "{root:?}");
            assert!(calls <= most_calls, "{calls}");
        }
        Ok(())
    }
}
