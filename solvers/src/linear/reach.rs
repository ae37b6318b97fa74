//! Policy: how far differences move the state.
//!
//! A long move errs where a term is far from quadratic in a tiny component, and a short one is lost
//! in the rounding of large terms. Neither shows beforehand, so each gets a turn after a failure.

/// The factors on the usual move, in the order in which they are tried.
const TURNS: [f64; 3] = [1.0, 1e-4, 1e3];
/// A root may lie very far from its guess, and then the moves must grow to match.
const WIDENING: f64 = 1e4;
const MAX_WIDENINGS: i32 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reach {
    turn: usize,
    widenings: i32,
    /// Set once a matrix from differences of first order may have been the cause of a failure.
    is_careful: bool,
}

/// A move is `relative` times a component's size, and `least` times its tolerance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    pub relative: f64,
    pub least: f64,
}

/// What a move depends on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub epsilon: f64,
    /// The weighted root mean squares of the state, and of the residual there.
    pub size: f64,
    pub residual: f64,
    /// Whether the matrix has rows with no diagonal of their own, which a lost difference leaves empty.
    pub has_constraints: bool,
}

impl Reach {
    pub fn take_next_turn(&mut self) {
        self.turn = (self.turn + 1) % TURNS.len();
    }

    /// Gives up differences of first order. Returns whether that is a change.
    pub fn take_care(&mut self) -> bool {
        !std::mem::replace(&mut self.is_careful, true)
    }

    /// Returns whether the moves could still grow.
    pub fn widen(&mut self) -> bool {
        (self.turn, self.widenings) = (0, self.widenings + 1);
        self.widenings <= MAX_WIDENINGS
    }

    /// For a difference of second order, which is exact for quadratic terms however long it is.
    pub(super) fn second_order(self, scale: Scale) -> Move {
        let factor = TURNS[self.turn] * WIDENING.powi(self.widenings);
        let usual = if scale.has_constraints { 1.0 } else { 1e-3 };
        // The effect must stand out from the residual's rounding. That is bounded, since the residual
        // of a very stiff row says nothing about rounding in the others.
        let least = (1e5 * scale.epsilon * scale.residual).clamp(usual, 1e3);
        Move { relative: scale.epsilon.cbrt() * factor.min(10.0), least: least * factor }
    }

    /// For the columns of a matrix, if differences of first order will do. They take half the calls.
    pub(super) fn first_order(self, scale: Scale) -> Option<Move> {
        let least = 1e3 * scale.epsilon * scale.size.max(1.0);
        let will_do = !self.is_careful && self.turn == 0 && !scale.has_constraints;
        will_do.then(|| Move { relative: scale.epsilon.sqrt(), least })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCALE: Scale =
        Scale { epsilon: f64::EPSILON, size: 1e6, residual: 1.0, has_constraints: false };

    #[test]
    fn failures_try_shorter_and_longer_moves_and_come_back() {
        let mut reach = Reach::default();
        let turns = [(); 4].map(|()| {
            let turn = (reach.first_order(SCALE).is_some(), reach.second_order(SCALE).least);
            reach.take_next_turn();
            turn
        });
        assert_eq!(turns, [(true, 1e-3), (false, 1e-3 * 1e-4), (false, 1.0), (true, 1e-3)]);
        let mut reach = Reach::default();
        assert!(reach.take_care() && !reach.take_care() && reach.first_order(SCALE).is_none());
    }

    #[test]
    fn a_constraint_is_moved_by_a_whole_tolerance_and_more_on_demand() {
        let (mut reach, scale) = (Reach::default(), Scale { has_constraints: true, ..SCALE });
        assert_eq!((reach.first_order(scale), reach.second_order(scale).least), (None, 1.0));
        assert!(reach.widen() && reach.second_order(scale).least == 1e4);
        assert!((0..MAX_WIDENINGS).any(|_| !reach.widen()));
    }
}
