//! Gaussian elimination with partial pivoting on a band, of which a dense matrix is the widest.

use std::ops::Range;

use crate::error::Result;
use crate::space::try_filled;

/// A square matrix by columns, each from `upper` above the diagonal to `lower` below it.
pub(super) struct Band {
    len: usize,
    lower: usize,
    upper: usize,
    entries: Vec<f64>,
}

/// `L` below the diagonal, `U` above it, and the inverses of `U`'s diagonal on it.
pub(super) struct BandFactors {
    band: Band,
    /// How far below each row lay the one that it was exchanged with.
    pivots: Vec<usize>,
}

impl Band {
    /// The numbers that a band and its factors take for each component.
    pub fn cost(lower: usize, upper: usize) -> usize {
        3 * lower + 2 * upper + 4
    }

    pub fn zeros(len: usize, [lower, upper]: [usize; 2]) -> Result<Self> {
        let entries = try_filled(0.0, len.saturating_mul(lower + upper + 1))?;
        Ok(Self { len, lower, upper, entries })
    }

    pub fn rows_of(&self, column: usize) -> Range<usize> {
        column.saturating_sub(self.upper)..self.len.min(column + self.lower + 1)
    }

    pub fn at(&mut self, row: usize, column: usize) -> &mut f64 {
        let place = self.place(row, column);
        &mut self.entries[place]
    }

    /// Factors `diag(diagonal) - diag(factors) self`, where `row` gives those two numbers. A row of
    /// zeros becomes the identity's, and a pivot of zero becomes one, as in the block kernels.
    pub fn factor(&self, row: impl Fn(usize) -> [f64; 2]) -> Result<BandFactors> {
        // Pivoting widens the band.
        let filled = (self.lower + self.upper).min(self.len.saturating_sub(1));
        let mut band = Self::zeros(self.len, [self.lower, filled])?;
        let mut is_empty = try_filled(true, self.len)?;
        for column in 0..self.len {
            for index in self.rows_of(column) {
                let entry = -row(index)[1] * self.entries[self.place(index, column)];
                is_empty[index] &= entry == 0.0;
                *band.at(index, column) = entry;
            }
        }
        for (index, is_empty) in is_empty.into_iter().enumerate() {
            let [own, _] = row(index);
            *band.at(index, index) += if is_empty && own == 0.0 { 1.0 } else { own };
        }
        let mut pivots = try_filled(0, self.len)?;
        pivots.iter_mut().enumerate().for_each(|(step, pivot)| *pivot = band.eliminate(step));
        Ok(BandFactors { band, pivots })
    }

    fn place(&self, row: usize, column: usize) -> usize {
        column * (self.lower + self.upper) + self.upper + row
    }

    /// Clears one column under the diagonal. Returns how far down its pivot lay.
    fn eliminate(&mut self, step: usize) -> usize {
        let (corner, height) = (self.place(step, step), self.rows_of(step).end - step);
        let (own, later) = self.entries[corner..].split_at_mut(height);
        let larger =
            |best: usize, row: usize| if own[row].abs() > own[best].abs() { row } else { best };
        let pivot = (1..height).fold(0, larger);
        own.swap(0, pivot);
        let inverse = if own[0] == 0.0 { 1.0 } else { own[0].recip() };
        own[0] = inverse;
        own[1..].iter_mut().for_each(|multiplier| *multiplier *= inverse);
        for right in 1..=self.upper.min(self.len - 1 - step) {
            let column = &mut later[right * (self.lower + self.upper) - height..][..height];
            column.swap(0, pivot);
            let (leading, rest) = column.split_at_mut(1);
            subtract(rest, leading[0], &own[1..]);
        }
        pivot
    }
}

impl BandFactors {
    pub fn solve_in_place(&self, x: &mut [f64]) {
        if self.band.lower == 1 && self.band.upper == 2 {
            return self.solve_tridiagonal(x);
        }
        let band = &self.band;
        for (step, &pivot) in self.pivots.iter().enumerate() {
            x.swap(step, step + pivot);
            let (done, rest) = x[step..band.rows_of(step).end].split_at_mut(1);
            subtract(rest, done[0], &band.entries[band.place(step, step) + 1..]);
        }
        for step in (0..band.len).rev() {
            let first = band.rows_of(step).start;
            x[step] *= band.entries[band.place(step, step)];
            let (rest, done) = x[first..=step].split_at_mut(step - first);
            subtract(rest, done[0], &band.entries[band.place(first, step)..]);
        }
    }

    /// The commonest band. Each row waits for the one before, so what they pass on stays in registers.
    fn solve_tridiagonal(&self, x: &mut [f64]) {
        let (columns, _) = self.band.entries.as_chunks::<4>();
        let mut carried = x[0];
        for (step, ([.., multiplier], &pivot)) in columns.iter().zip(&self.pivots).enumerate() {
            let next = x.get(step + 1).copied().unwrap_or(0.0);
            let (done, rest) = if pivot == 0 { (carried, next) } else { (next, carried) };
            (x[step], carried) = (done, rest - multiplier * done);
        }
        let (mut near, mut far) = (0.0, 0.0);
        for (x, [second, first, inverse, _]) in x.iter_mut().zip(columns).rev() {
            *x = (*x - near) * inverse;
            (near, far) = (far + first * *x, second * *x);
        }
    }
}

/// `y -= a x`
#[inline]
fn subtract(y: &mut [f64], a: f64, x: &[f64]) {
    if a != 0.0 {
        y.iter_mut().zip(x).for_each(|(y, x)| *y -= a * x);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_bands_with_no_diagonal_to_rely_on_are_solved() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for (len, widths) in
            [(1, [0, 0]), (7, [0, 2]), (7, [2, 0]), (9, [8, 8]), (40, [3, 2]), (20, [1, 1])]
        {
            let (mut band, mut b) = (Band::zeros(len, widths)?, vec![0.0; len]);
            let exact = Vec::from_iter((0..len).map(|_| random.f64()));
            for (column, value) in exact.iter().enumerate() {
                for row in band.rows_of(column) {
                    *band.at(row, column) = 2.0 * random.f64() - 1.0;
                    b[row] -= (row + 1) as f64 * *band.at(row, column) * value;
                }
                b[column] += 0.5 * value;
            }
            band.factor(|row| [0.5, (row + 1) as f64])?.solve_in_place(&mut b);
            assert!(b.iter().zip(&exact).all(|(x, exact)| (x - exact).abs() < 1e-10), "{widths:?}");
        }
        Ok(())
    }

    #[test]
    fn an_empty_row_leaves_its_component_alone() -> Result<()> {
        let (mut band, mut b) = (Band::zeros(2, [1, 1])?, [3.0, 8.0]);
        (*band.at(1, 0), *band.at(1, 1)) = (-2.0, -1.0);
        band.factor(|_| [0.0, 1.0])?.solve_in_place(&mut b);
        assert_eq!(b, [3.0, 2.0]);
        Ok(())
    }
}
