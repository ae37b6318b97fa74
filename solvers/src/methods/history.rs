//! Polynomials through a run's latest states, as weights of the slopes between those states.
//!
//! Slopes keep a constant exact, and a step only adds one to those that there are. A
//! run's first slope is the rate at its start, over a step of no length.

pub(super) const MAX_ORDER: usize = 5;

/// A weight for each slope, the latest first.
pub(super) type Weights = [f64; MAX_ORDER];

/// The times of the states, counted from the latest in some unit. They are zero or less.
pub(super) struct Nodes {
    times: [f64; MAX_ORDER + 1],
    /// The divided differences from the first on that start at the latest state.
    differences: [Weights; MAX_ORDER],
}

impl Nodes {
    /// From the lengths of the steps, the latest first.
    pub fn new(lengths: impl Iterator<Item = f64>) -> Self {
        let (mut times, mut steps, mut count) = ([0.0; MAX_ORDER + 1], [0.0; MAX_ORDER], 0);
        for length in lengths {
            (steps[count], times[count + 1]) = (length, times[count] - length);
            count += 1;
        }
        let unit = |own: usize| std::array::from_fn(|slope| f64::from(slope == own));
        let mut differences: [Weights; MAX_ORDER] = std::array::from_fn(unit);
        for level in 1..count {
            for last in (level..count).rev() {
                // A difference of the times would lose short steps behind long ones.
                let (later, span) =
                    (differences[last - 1], steps[last - level..=last].iter().sum::<f64>());
                let earlier = &mut differences[last];
                earlier.iter_mut().zip(later).for_each(|(own, later)| *own = (later - *own) / span);
            }
        }
        Self { times, differences }
    }

    /// How far `time` lies after the state that is so many steps back.
    pub fn lead(&self, time: f64, back: usize) -> f64 {
        time - self.times[back]
    }

    /// What the polynomial of this degree adds to the latest state at `time`, and its derivative there.
    pub fn polynomial(&self, degree: usize, time: f64) -> [Weights; 2] {
        let [mut value, mut derivative] = [[0.0; MAX_ORDER]; 2];
        let (mut product, mut product_rate) = (1.0, 0.0);
        for (back, difference) in self.differences[..degree].iter().enumerate() {
            let lead = self.lead(time, back);
            (product, product_rate) = (product * lead, product_rate * lead + product);
            for (slope, weight) in difference.iter().enumerate() {
                value[slope] += product * weight;
                derivative[slope] += product_rate * weight;
            }
        }
        [value, derivative]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_reproduced_from_uneven_steps_and_the_first_rate() {
        let lengths = [0.3, 1.0, 0.1, 0.7, 0.0];
        let nodes = Nodes::new(lengths.into_iter());
        for degree in 1..=MAX_ORDER {
            let power = |t: f64| (t + 0.5).powi(degree as i32);
            let rate = |t: f64| degree as f64 * (t + 0.5).powi(degree as i32 - 1);
            let slope = |k: usize| match (nodes.times[k], lengths[k]) {
                (end, 0.0) => rate(end),
                (end, length) => (power(end) - power(end - length)) / length,
            };
            for time in [-0.2, 0.0, 0.8] {
                let sum =
                    |weights: Weights| (0..MAX_ORDER).map(|k| weights[k] * slope(k)).sum::<f64>();
                let [value, derivative] = nodes.polynomial(degree, time).map(sum);
                assert!((power(0.0) + value - power(time)).abs() < 1e-12, "{degree} at {time}");
                assert!((derivative - rate(time)).abs() < 1e-12, "{degree} at {time}");
            }
        }
    }
}
