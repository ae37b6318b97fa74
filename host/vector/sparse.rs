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
    /// Of the rows; or if any is long, of their pieces.
    row_starts: Indices,
    column_indices: Indices,
    values: NVector<T>,
    /// The matrix of ones that adds up each row's pieces.
    totals: Option<Box<Self>>,
}

/// The most entries that one thread sums. A network's hub would otherwise hold up a whole launch.
const PIECE: u32 = 64;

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
        let (row_starts, totals) = Self::in_pieces(context, row_starts)?;
        let values = NVector::from_slice(context, values)?;
        Ok(Self { columns, row_starts, column_indices, values, totals })
    }

    /// The starts of the rows' pieces, and the matrix that adds those up if any row has several.
    fn in_pieces(context: &Context, row_starts: &[u32]) -> Result<(Indices, Option<Box<Self>>)> {
        if row_starts.array_windows().all(|[start, end]| end - start <= PIECE) {
            return Ok((Indices::from_slice(context, row_starts)?, None));
        }
        let (mut piece_starts, mut first_pieces) = (Vec::new(), vec![0]);
        for &[start, end] in row_starts.array_windows() {
            piece_starts.extend((start..end).step_by(PIECE as usize));
            first_pieces.push(piece_starts.len() as u32);
        }
        let count = piece_starts.len();
        let (pieces, ones) = (Vec::from_iter(0..count as u32), vec![T::one(); count]);
        let totals = Self::from_csr(context, count, &first_pieces, &pieces, &ones)?;
        piece_starts.extend(row_starts.last());
        Ok((Indices::from_slice(context, &piece_starts)?, Some(Box::new(totals))))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.totals.as_deref().map_or(self.row_starts.len() - 1, Self::rows)
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The matrix times `x`. Each row is summed in the order of its entries, with one rounding for
    /// each, so the bits are the same in every run and on both back ends. A row of over 64 entries
    /// is summed in pieces of that many, which are then added up in the same way.
    pub fn times<'a>(&'a self, x: impl IntoExpr<'a, T>) -> Expr<'a, T> {
        let x: Expression = x.into_expr().0.of_len(self.columns);
        let tables = [
            self.row_starts.table.operand(),
            self.column_indices.table.operand(),
            self.values.operand(),
        ];
        let (bound, count) = (self.column_indices.bound, self.row_starts.len() - 1);
        // SAFETY: `from_csr` has checked the tables.
        let sums = Expr::of(unsafe { x.indexed_by(Operation::Multiply, &tables, bound, count) });
        match &self.totals {
            Some(totals) => totals.times(sums),
            None => sums,
        }
    }
}
