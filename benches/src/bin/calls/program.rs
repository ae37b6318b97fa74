//! Long expressions in one vector, beside a single operation, which moves the same bytes.

use anyhow::Result;
use warpvec::{Expr, NVector, Real};

use crate::venue::Venue;

const LENGTHS: [usize; 3] = [1 << 12, 1 << 20, 1 << 24];

type Formula<T> = for<'a> fn(&'a NVector<T>) -> Expr<'a, T>;

/// By Horner's rule, with `2 * degree` operations.
fn polynomial<T: Real>(x: &NVector<T>, degree: u32) -> Expr<'_, T> {
    let coefficient = |index: u32| T::narrow(1.0 / f64::from(index + 2));
    (2..=degree)
        .fold(x * coefficient(0) + coefficient(1), |sum, index| sum * x + coefficient(index))
}

/// Sixty operations, of which six are `exp` and six are divisions.
fn with_functions<T: Real>(x: &NVector<T>) -> Expr<'_, T> {
    (1..=6).fold(polynomial(x, 18), |sum, index| sum / (x * T::narrow(index.into())).exp() + x)
}

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    let formulas: [(&str, Formula<T>); 4] = [
        ("1 operation", |x| x * T::narrow(0.5)),
        ("60 operations", |x| polynomial(x, 30)),
        ("400 operations", |x| polynomial(x, 200)),
        ("60 with 6 exp and 6 divisions", with_functions),
    ];
    for len in venue.allowed(&LENGTHS) {
        let calls = formulas
            .map(|(name, formula)| (name, move |x: &_, z: &mut NVector<T>| z.assign(formula(x))));
        venue.record::<T>("polynomial", len, 2, &venue.race_programs(len, calls)?)?;
    }
    venue.bench.print_table("Long expressions");
    Ok(())
}
