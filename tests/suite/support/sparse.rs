//! Sparse matrices on the host.

use fastrand::Rng;
use warpvec::{Context, Real, Result, SparseMatrix};

use super::data::number;

/// Each row's columns and values.
pub struct Rows<T> {
    columns: usize,
    rows: Vec<Vec<(u32, T)>>,
}

impl<T: Real> Rows<T> {
    /// Some rows are empty, and some columns repeat. Half of the matrices have a hub.
    pub fn random(rng: &mut Rng, rows: usize, columns: usize) -> Self {
        let hub = rng.usize(..=2 * rows);
        let row = |row| {
            let usual =
                if row == hub { [64, 65, 200, 4097][rng.usize(..4)] } else { rng.usize(..11) };
            let entries = if columns == 0 { 0 } else { usual };
            (0..entries)
                .map(|_| (rng.u32(..columns as u32), number::<T>(rng) / T::narrow(8.0)))
                .collect()
        };
        Self { columns, rows: (0..rows).map(row).collect() }
    }

    pub fn upload(&self, ctx: &Context) -> Result<SparseMatrix<T>> {
        let mut starts = vec![0];
        self.rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + row.len() as u32));
        let (columns, values): (Vec<_>, Vec<_>) = self.rows.iter().flatten().copied().unzip();
        SparseMatrix::from_csr(ctx, self.columns, &starts, &columns, &values)
    }

    pub fn times(&self, x: &[T]) -> Vec<T> {
        let terms =
            |row: &Vec<(u32, T)>| row.iter().map(|&(at, value)| (value, x[at as usize])).collect();
        sums(self.rows.iter().map(terms).collect())
    }
}

/// Each row's sum of products. If any is longer than 64, all go by way of their pieces' sums.
fn sums<T: Real>(rows: Vec<Vec<(T, T)>>) -> Vec<T> {
    let sum = |terms: &[(T, T)]| terms.iter().fold(T::zero(), |sum, &(a, x)| a.mul_add(x, sum));
    if rows.iter().all(|row| row.len() <= 64) {
        return rows.iter().map(|row| sum(row)).collect();
    }
    sums(
        rows.iter()
            .map(|row| row.chunks(64).map(|piece| (T::one(), sum(piece))).collect())
            .collect(),
    )
}
