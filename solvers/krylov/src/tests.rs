//! GMRES on plain arrays, where the true residual and the reductions can be seen.

use std::convert::Infallible;

use super::{Kind, Limits, STEP_STAGNATION, System, solve};

const LEN: usize = 60;

/// Diffusion and drift on a line, with a diagonal that spans `decades`.
struct Line {
    decades: f64,
    is_preconditioned: bool,
    solution: Vec<f64>,
    reductions: usize,
}

impl Line {
    fn diagonal(&self, i: usize) -> f64 {
        1.0 + f64::powf(10.0, self.decades * i as f64 / LEN as f64)
    }

    fn times(&self, x: &[f64]) -> Vec<f64> {
        let at = |i: usize| x.get(i).copied().unwrap_or(0.0);
        let row = |i| self.diagonal(i) * x[i] - 1.1 * at(i.wrapping_sub(1)) - 0.9 * at(i + 1);
        (0..LEN).map(row).collect()
    }
}

impl System for Line {
    type Vector = Vec<f64>;
    type Error = Infallible;
    const EPSILON: f64 = f64::EPSILON;

    fn precondition(&mut self, v: &Vec<f64>, _: usize) -> Result<Option<Vec<f64>>, Infallible> {
        Ok(self.is_preconditioned.then(|| (0..LEN).map(|i| v[i] / self.diagonal(i)).collect()))
    }

    fn multiply(&mut self, z: &Vec<f64>, _: Kind) -> Result<Vec<f64>, Infallible> {
        Ok(self.times(z))
    }

    fn dots(&mut self, pairs: &[[&Vec<f64>; 2]]) -> Result<Vec<f64>, Infallible> {
        self.reductions += 1;
        Ok(pairs.iter().map(|[x, y]| (0..LEN).map(|i| x[i] * y[i]).sum()).collect())
    }

    fn combine(&mut self, c: &[f64], xs: &[&Vec<f64>]) -> Result<Vec<f64>, Infallible> {
        Ok((0..LEN).map(|i| c.iter().zip(xs).map(|(c, x)| c * x[i]).sum()).collect())
    }

    fn add_to_solution(&mut self, z: Vec<f64>, _: Kind) -> Result<(), Infallible> {
        self.solution.iter_mut().zip(z).for_each(|(x, z)| *x += z);
        Ok(())
    }
}

#[test]
fn one_reduction_an_iteration_gives_the_true_residual() {
    let norm = |x: &[f64]| x.iter().map(|x| x * x).sum::<f64>().sqrt();
    let b = Vec::from_iter((0..LEN).map(|i| 1.0 + (i as f64).sin()));
    let limits = Limits {
        target: 1e4 * f64::EPSILON * norm(&b),
        basis: 99,
        iterations: 99,
        stagnation: STEP_STAGNATION,
    };
    for (decades, is_preconditioned) in [(0.0, false), (3.0, false), (1.0, true), (12.0, true)] {
        let mut line = Line { decades, is_preconditioned, solution: vec![0.0; LEN], reductions: 0 };
        let Ok(outcome) = solve(&mut line, b.clone(), norm(&b), limits);
        let left = Vec::from_iter(line.times(&line.solution).iter().zip(&b).map(|(ax, b)| b - ax));
        assert!(norm(&left) <= 2.0 * limits.target, "{decades}: {} after {outcome:?}", norm(&left));
        // A basis that had lost its orthogonality would need more than there are unknowns.
        assert!(outcome.iterations <= LEN + 1, "{decades}: {outcome:?}");
        assert_eq!(line.reductions, outcome.iterations);
    }
}
