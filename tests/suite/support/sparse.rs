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
    /// Some rows are empty, and some columns repeat.
    pub fn random(rng: &mut Rng, rows: usize, columns: usize) -> Self {
        let row = |_| {
            let entries = if columns == 0 { 0 } else { rng.usize(..11) };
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
        let add = |sum, &(column, value): &(u32, T)| value.mul_add(x[column as usize], sum);
        self.rows.iter().map(|row| row.iter().fold(T::zero(), add)).collect()
    }
}
