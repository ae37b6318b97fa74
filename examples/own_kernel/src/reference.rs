//! What the kernels should give, in plain Rust.

/// A field between 0 and 1 whose values differ from point to point.
pub fn field(len: usize) -> Vec<f64> {
    (0..len).map(|i| (i as f64).powf(1.1).sin().powi(2)).collect()
}

/// See [`Ring::fisher`](crate::Ring::fisher).
pub fn fisher(u: &[f64], d: f64) -> Vec<f64> {
    let at = |i: usize| u[i % u.len()];
    let spread = |i: usize| at(i + u.len() - 1) + at(i + 1) - 2.0 * u[i];
    (0..u.len()).map(|i| d * spread(i) + u[i] - u[i] * u[i]).collect()
}

/// `|uᵢ₊₁ - uᵢ|` for each `i`, round the ring.
pub fn jumps(u: &[f64]) -> impl Iterator<Item = f64> {
    u.iter().zip(u.iter().cycle().skip(1)).map(|(here, next)| (next - here).abs())
}

/// Whether two lists are the same but for rounding.
pub fn agree(found: &[f64], expected: &[f64]) -> bool {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-11 * b.abs().max(1.0);
    found.len() == expected.len() && found.iter().zip(expected).all(close)
}
