//! The reductions that need no scaling. In the formulas `x` is `self`.

use warpvec_kernels::reduction::Opcode;

use crate::context::reduce;
use crate::{NVectorRef, Real, Result};

/// The max norm, from a reduction that gives -∞ for no elements.
#[inline]
pub(super) fn greatest_magnitude<T: Real>(greatest: f64) -> T {
    T::narrow(if greatest < 0.0 { 0.0 } else { greatest })
}

impl<T: Real> NVectorRef<T> {
    /// `Σ xᵢ yᵢ`; 0 if empty. BLAS: `dot`. SUNDIALS: `N_VDotProd`.
    #[inline]
    pub fn dot(&self, y: &Self) -> Result<T> {
        reduce(Opcode::Dot, [self.operand(), y.operand()]).map(T::narrow)
    }

    /// `Σ xᵢ`; 0 if empty.
    #[inline]
    pub fn sum(&self) -> Result<T> {
        reduce(Opcode::Sum, [self.operand()]).map(T::narrow)
    }

    /// `Σ |xᵢ|`; 0 if empty. BLAS: `asum`. SUNDIALS: `N_VL1Norm`.
    #[inline]
    pub fn l1_norm(&self) -> Result<T> {
        reduce(Opcode::AbsSum, [self.operand()]).map(T::narrow)
    }

    /// `max |xᵢ|`; NaN if any is, 0 if empty. BLAS: the value at `iamax`. SUNDIALS: `N_VMaxNorm`.
    #[inline]
    pub fn max_norm(&self) -> Result<T> {
        reduce(Opcode::MaxAbs, [self.operand()]).map(greatest_magnitude)
    }

    /// `min xᵢ`; NaN if any is, +∞ if empty. SUNDIALS: `N_VMin`.
    #[inline]
    pub fn min(&self) -> Result<T> {
        reduce(Opcode::Min, [self.operand()]).map(T::narrow)
    }

    /// `max xᵢ`; NaN if any is, -∞ if empty.
    #[inline]
    pub fn max(&self) -> Result<T> {
        reduce(Opcode::Max, [self.operand()]).map(T::narrow)
    }

    /// `min xᵢ / dᵢ` over the `dᵢ` that are not zero; NaN if any such quotient is, and `None` if
    /// there is none. SUNDIALS: `N_VMinQuotient`.
    pub fn min_quotient(&self, d: &Self) -> Result<Option<T>> {
        let least = reduce(Opcode::MinQuotient, [self.operand(), d.operand()])?;
        let none = least == f64::INFINITY && d.max_norm()? == T::zero();
        Ok((!none).then(|| T::narrow(least)))
    }

    /// `Σ (xᵢ wᵢ)²`; 0 if empty. SUNDIALS: `N_VWSqrSumLocal`.
    #[inline]
    pub fn weighted_square_sum(&self, w: &Self) -> Result<T> {
        reduce(Opcode::WeightedSquares, [self.operand(), w.operand()]).map(T::narrow)
    }

    /// `Σ (xᵢ wᵢ)²` where `idᵢ > 0`. SUNDIALS: `N_VWSqrSumMaskLocal`.
    #[inline]
    pub fn weighted_square_sum_mask(&self, w: &Self, id: &Self) -> Result<T> {
        reduce(Opcode::MaskedSquares, [self.operand(), w.operand(), id.operand()]).map(T::narrow)
    }
}
