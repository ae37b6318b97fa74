//! Time that loses no digits to a distant origin.

/// Which way a solver moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// To later times.
    #[default]
    Forward,
    /// To earlier times.
    Backward,
}

impl Direction {
    pub(crate) fn sign(self) -> f64 {
        if self == Self::Forward { 1.0 } else { -1.0 }
    }
}

/// A time with twice the digits of a number, so that a step far shorter than the spacing of
/// numbers near `t` still counts in full.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Instant {
    /// The nearest number, which is what users see.
    pub rounded: f64,
    rest: f64,
}

impl Instant {
    pub fn at(t: f64) -> Self {
        Self { rounded: t, rest: 0.0 }
    }

    pub fn plus(self, duration: f64) -> Self {
        let (sum, error) = exact_sum(self.rounded, duration);
        let (rounded, rest) = exact_sum(sum, error + self.rest);
        Self { rounded, rest }
    }

    pub fn since(self, earlier: Self) -> f64 {
        (self.rounded - earlier.rounded) + (self.rest - earlier.rest)
    }
}

/// The rounded sum, and what the rounding took away.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_as_added = sum - a;
    (sum, (a - (sum - b_as_added)) + (b - b_as_added))
}
