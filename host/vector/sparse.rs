//! Gathers and sparse matrices, for graphs and unstructured meshes.

use std::fmt;

use crate::context::Expression;
use crate::error::same_count;
use crate::program::Operation;
use crate::{Context, Error, Expr, IntoExpr, NVector, NVectorRef, Real, Result};

/// A list of indices on a [`Context`], for [`NVectorRef::gather`]. It cannot be changed.
pub struct Indices {
    /// The indices' bits, which no arithmetic touches.
    table: NVector<f32>,
    /// One more than the greatest.
    bound: usize,
}

impl Indices {
    /// A copy of `indices`, which may repeat and come in any order.
    pub fn from_slice(context: &Context, indices: &[u32]) -> Result<Self> {
        // SAFETY: the two types have one layout, and any bits are a float.
        let bits = unsafe { std::slice::from_raw_parts(indices.as_ptr().cast(), indices.len()) };
        let bound = indices.iter().max().map_or(0, |&greatest| greatest as usize + 1);
        Ok(Self { table: NVector::from_slice(context, bits)?, bound })
    }

    /// The number of indices.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    fn check_below(&self, len: usize) -> Result<()> {
        if self.bound <= len { Ok(()) } else { Err(Error::BadIndex { index: self.bound - 1, len }) }
    }
}

impl fmt::Debug for Indices {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Indices")
            .field("len", &self.len())
            .field("bound", &self.bound)
            .finish()
    }
}

impl<T: Real> NVectorRef<T> {
    /// The expression whose element `k` is `self[at[k]]`. It has the length of `at`.
    ///
    /// ```
    /// # use warpvec::{Context, Indices, NVector};
    /// # let ctx = Context::new()?;
    /// let x = NVector::from_slice(&ctx, &[10.0, 20.0, 30.0])?;
    /// let at = Indices::from_slice(&ctx, &[2, 0])?;
    /// assert_eq!(x.gather(&at).eval()?.to_vec()?, [30.0, 10.0]);
    /// # Ok::<(), warpvec::Error>(())
    /// ```
    pub fn gather<'a>(&'a self, at: &'a Indices) -> Expr<'a, T> {
        let x = self.expr().0;
        Expr::of(match at.check_below(self.len()) {
            // SAFETY: the table holds an index for each result, and all are below its bound.
            Ok(()) => unsafe {
                x.indexed_by(Operation::Gather, &[at.table.operand()], at.bound, at.len())
            },
            Err(mistake) => x.refused(mistake),
        })
    }
}

/// A sparse matrix in compressed rows (CSR) on a [`Context`]. It cannot be changed.
///
/// ```
/// # use warpvec::{Context, NVector, SparseMatrix};
/// # let ctx = Context::new()?;
/// // | 2 0 1 |
/// // | 0 3 0 |
/// let a = SparseMatrix::from_csr(&ctx, 3, &[0, 2, 3], &[0, 2, 1], &[2.0, 1.0, 3.0])?;
/// let x = NVector::from_slice(&ctx, &[1.0, 10.0, 100.0])?;
/// assert_eq!(a.times(&x).eval()?.to_vec()?, [102.0, 30.0]);
/// # Ok::<(), warpvec::Error>(())
/// ```
#[derive(Debug)]
pub struct SparseMatrix<T: Real = f64> {
    columns: usize,
    row_starts: Indices,
    column_indices: Indices,
    values: NVector<T>,
}

impl<T: Real> SparseMatrix<T> {
    /// Row `i` has the entries `row_starts[i]..row_starts[i + 1]` of the other two lists. Within a
    /// row, columns may come in any order, and repeated ones add up.
    pub fn from_csr(
        context: &Context,
        columns: usize,
        row_starts: &[u32],
        column_indices: &[u32],
        values: &[T],
    ) -> Result<Self> {
        same_count(column_indices.len(), values.len())?;
        let bad = |row, reason| Err(Error::BadRowStart { row, reason });
        if row_starts.first() != Some(&0) {
            return bad(0, "the list of starts must begin with 0");
        }
        if let Some(row) = row_starts.windows(2).position(|pair| pair[1] < pair[0]) {
            return bad(row + 1, "it lies before the start of the row above");
        }
        if row_starts[row_starts.len() - 1] as usize != values.len() {
            return bad(
                row_starts.len() - 1,
                "the list of starts must end with the number of entries",
            );
        }
        if u32::try_from(columns).is_err() {
            return Err(Error::BadSetting {
                name: "the number of columns",
                value: columns.to_string(),
                expected: "less than 2^32",
            });
        }
        let column_indices = Indices::from_slice(context, column_indices)?;
        column_indices.check_below(columns)?;
        let (row_starts, values) =
            (Indices::from_slice(context, row_starts)?, NVector::from_slice(context, values)?);
        Ok(Self { columns, row_starts, column_indices, values })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The matrix times `x`. Each row is summed in the order of its entries, with one rounding for
    /// each, so the bits are the same in every run and on both back ends. One thread takes a row.
    pub fn times<'a>(&'a self, x: impl IntoExpr<'a, T>) -> Expr<'a, T> {
        let x: Expression = x.into_expr().0.of_len(self.columns);
        let tables = [
            self.row_starts.table.operand(),
            self.column_indices.table.operand(),
            self.values.operand(),
        ];
        // SAFETY: `from_csr` has checked the tables.
        Expr::of(unsafe {
            x.indexed_by(Operation::Multiply, &tables, self.column_indices.bound, self.rows())
        })
    }
}
