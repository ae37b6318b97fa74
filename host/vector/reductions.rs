//! The reductions that need no scaling. In the formulas `x` is `self`.

use warpvec_kernels::reduction::Opcode;

use crate::engine::reduce;
use crate::{NVectorRef, Real, Result};

impl<T: Real> NVectorRef<T> {
    /// `Σ xᵢ yᵢ`; 0 if empty. BLAS: `dot`. SUNDIALS: `N_VDotProd`.
    #[inline(always)]
    pub fn dot(&self, y: &Self) -> Result<T> {
        reduce(Opcode::Dot, [self.operand(), y.operand()]).map(T::narrow)
    }

    /// `Σ xᵢ`; 0 if empty.
    #[inline(always)]
    pub fn sum(&self) -> Result<T> {
        reduce(Opcode::Sum, [self.operand()]).map(T::narrow)
    }

    /// `Σ |xᵢ|`; 0 if empty. BLAS: `asum`. SUNDIALS: `N_VL1Norm`.
    #[inline(always)]
    pub fn l1_norm(&self) -> Result<T> {
        reduce(Opcode::AbsSum, [self.operand()]).map(T::narrow)
    }

    /// `max |xᵢ|`; NaN if any is, 0 if empty. BLAS: the value at `iamax`. SUNDIALS: `N_VMaxNorm`.
    #[inline(always)]
    pub fn max_norm(&self) -> Result<T> {
        let greatest = reduce(Opcode::MaxAbs, [self.operand()])?;
        Ok(if self.is_empty() { T::zero() } else { T::narrow(greatest) })
    }

    /// `min xᵢ`; NaN if any is, +∞ if empty. SUNDIALS: `N_VMin`.
    #[inline(always)]
    pub fn min(&self) -> Result<T> {
        reduce(Opcode::Min, [self.operand()]).map(T::narrow)
    }

    /// `max xᵢ`; NaN if any is, -∞ if empty.
    #[inline(always)]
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
    #[inline(always)]
    pub fn weighted_square_sum(&self, w: &Self) -> Result<T> {
        reduce(Opcode::WeightedSquares, [self.operand(), w.operand()]).map(T::narrow)
    }

    /// `Σ (xᵢ wᵢ)²` where `idᵢ > 0`. SUNDIALS: `N_VWSqrSumMaskLocal`.
    #[inline(always)]
    pub fn weighted_square_sum_mask(&self, w: &Self, id: &Self) -> Result<T> {
        reduce(Opcode::MaskedSquares, [self.operand(), w.operand(), id.operand()]).map(T::narrow)
    }
}
