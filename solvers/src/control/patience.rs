//! Policy: when the tries at one step are given up.

use crate::error::{MAX_RETRIES, Setback};

/// Enough for a step to shrink onto a jump in the right-hand side.
const MAX_SETBACKS: u32 = 60;
/// So many setbacks of one step look like a jump, and not like a poor choice of length.
const JUMP_SETBACKS: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct Patience {
    setbacks: u32,
    retries: u32,
}

impl Patience {
    /// Counts a setback. Returns whether another try is worth while.
    pub fn bears(&mut self, setback: &Setback) -> bool {
        self.setbacks += 1;
        self.retries += u32::from(matches!(setback, Setback::Refused));
        self.setbacks <= MAX_SETBACKS && self.retries <= MAX_RETRIES
    }

    /// Whether a step of the length `h` at `time` seems to have failed for a jump within it.
    pub fn suspects_jump(&self, h: f64, time: f64) -> bool {
        self.setbacks >= JUMP_SETBACKS || h <= 1e3 * f64::EPSILON * time.abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closure_gets_fewer_tries_than_a_jump() {
        let tries = |setback| {
            let mut patience = Patience::default();
            (0..).take_while(|_| patience.bears(&setback)).count()
        };
        assert_eq!([tries(Setback::Refused), tries(Setback::Inaccurate)], [10, 60]);
        assert!(!Patience::default().suspects_jump(1e-9, 1.0));
        assert!(Patience::default().suspects_jump(1e-14, 1.0));
    }
}
