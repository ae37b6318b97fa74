//! A banded or dense matrix on the host, factored by SUNDIALS' band routines.

use sundials_sys::{SUNDlsMat_bandGBTRF, SUNDlsMat_bandGBTRS, sunindextype};
use warpvec_block_kernels::Layout;

use super::structure::{Colouring, Matrix};
use crate::Real;
use crate::solver::error::{Result, require};
use crate::solver::space::{Space, try_filled};
use crate::solver::{Owned, Vector};

/// Rows and columns are numbered by position: with each cell contiguous.
pub(super) struct Band {
    /// The index in a state of each position.
    indices: Vec<usize>,
    lower: usize,
    upper: usize,
    /// The diagonals above the main one that the factors have, since pivoting widens the band.
    filled_upper: usize,
    /// By columns, each from `upper` above the diagonal to `lower` below it.
    jacobian: Vec<Real>,
    /// The same, from `filled_upper` above.
    factors: Vec<Real>,
    /// Where each column of the factors starts.
    columns: Vec<*mut Real>,
    pivots: Vec<sunindextype>,
    /// A singular matrix has no factors, and stands for the identity.
    is_factored: bool,
    work: Vec<Real>,
}

impl Band {
    /// The numbers that it stores for each component.
    pub fn cost(lower: usize, upper: usize) -> usize {
        3 * lower + 2 * upper + 6
    }

    pub fn new(layout: Layout, [lower, upper]: [usize; 2]) -> Result<Self> {
        let len = layout.len();
        let fits = sunindextype::try_from(len.saturating_add(lower + upper)).is_ok();
        require(fits, "a banded state's length", len, "one that SUNDIALS' indices can hold")?;
        let filled_upper = (lower + upper).min(len.saturating_sub(1));
        let mut indices = try_filled(0, len)?;
        for (position, index) in indices.iter_mut().enumerate() {
            *index = layout.index(position / layout.species, position % layout.species);
        }
        Ok(Self {
            indices,
            lower,
            upper,
            filled_upper,
            jacobian: try_filled(0.0, len.saturating_mul(lower + upper + 1))?,
            factors: try_filled(0.0, len.saturating_mul(lower + filled_upper + 1))?,
            columns: try_filled(std::ptr::null_mut(), len)?,
            pivots: try_filled(0, len)?,
            is_factored: false,
            work: try_filled(0.0, len)?,
        })
    }

    fn rows_of(&self, column: usize) -> std::ops::Range<usize> {
        column.saturating_sub(self.upper)..self.indices.len().min(column + self.lower + 1)
    }

    /// The order, and the widths as SUNDIALS takes them.
    fn sizes(&self) -> [sunindextype; 4] {
        [self.indices.len(), self.upper, self.lower, self.filled_upper].map(|size| size as _)
    }
}

impl Matrix for Band {
    fn keep_columns(
        &mut self,
        Colouring { colours, colour }: Colouring,
        selection: &Vector,
        product: &Vector,
    ) -> Result<()> {
        let (selection, product) = (selection.host_read()?, product.host_read()?);
        let height = self.lower + self.upper + 1;
        for column in (colour..self.indices.len()).step_by(colours) {
            let inverse = 1.0 / selection[self.indices[column]];
            for row in self.rows_of(column) {
                self.jacobian[column * height + self.upper + row - column] =
                    product[self.indices[row]] * inverse;
            }
        }
        Ok(())
    }

    fn factor(&mut self, diagonal: &Vector, factors: &Vector) -> Result<()> {
        if self.indices.is_empty() {
            return Ok(());
        }
        let (diagonal, factors) = (diagonal.host_read()?, factors.host_read()?);
        let (height, filled_height) =
            (self.lower + self.upper + 1, self.lower + self.filled_upper + 1);
        // For the size of each row.
        self.work.fill(0.0);
        self.factors.fill(0.0);
        for column in 0..self.indices.len() {
            for row in self.rows_of(column) {
                let entry = -factors[self.indices[row]]
                    * self.jacobian[column * height + self.upper + row - column];
                self.factors[column * filled_height + self.filled_upper + row - column] = entry;
                self.work[row] += entry.abs();
            }
        }
        for (row, column) in self.factors.chunks_exact_mut(filled_height).enumerate() {
            // A component that the right-hand side leaves alone stays as it is.
            let own = diagonal[self.indices[row]];
            column[self.filled_upper] +=
                if own == 0.0 && self.work[row] == 0.0 { 1.0 } else { own };
        }
        let start = self.factors.as_mut_ptr();
        for (column, pointer) in self.columns.iter_mut().enumerate() {
            *pointer = start.wrapping_add(column * filled_height);
        }
        let [len, upper, lower, filled_upper] = self.sizes();
        let (columns, pivots) = (self.columns.as_mut_ptr(), self.pivots.as_mut_ptr());
        // SAFETY: there are `len` columns of that height, and as many pivots.
        let flag = unsafe { SUNDlsMat_bandGBTRF(columns, len, upper, lower, filled_upper, pivots) };
        self.is_factored = flag == 0;
        Ok(())
    }

    fn solve(&mut self, space: &Space, b: &Vector) -> Result<Owned> {
        if !self.is_factored {
            return Ok(b.try_clone()?);
        }
        let mut x = space.zeros()?;
        let b = b.host_read()?;
        self.work.iter_mut().zip(&self.indices).for_each(|(value, &index)| *value = b[index]);
        let [len, _, lower, filled_upper] = self.sizes();
        let (columns, pivots) = (self.columns.as_mut_ptr(), self.pivots.as_mut_ptr());
        // SAFETY: the columns and the pivots are those of a factorisation that succeeded.
        unsafe {
            SUNDlsMat_bandGBTRS(columns, len, filled_upper, lower, pivots, self.work.as_mut_ptr())
        };
        let mut values = x.host_overwrite()?;
        self.work.iter().zip(&self.indices).for_each(|(&value, &index)| values[index] = value);
        drop(values);
        Ok(x)
    }
}
