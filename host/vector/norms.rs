//! The norms that sum squares. In the formulas `x` is `self`.
//!
//! They sum unscaled, at full speed. Only a sum that overflowed, or is so small that its terms may
//! have underflowed, is taken again with the terms scaled by a power of two.

use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode::{Mask, RescaledProduct, Scale};
use warpvec_kernels::reduction::Opcode;

use super::reductions::reduce;
use crate::engine::{Call, Term};
use crate::memory::Operand;
use crate::{NVectorRef, Real, Result};

/// `√(squares / divisor)`, where `squares` is the unscaled sum over `operands`: `x`, then the
/// weights and the mask if there are any.
#[inline]
pub(super) fn root<T: Real>(squares: f64, operands: &[Operand], divisor: usize) -> Result<T> {
    let len = operands[0].len;
    let trusted = len as f64 * T::min_positive_value().widen()..=f64::MAX;
    if len == 0 {
        Ok(T::zero())
    } else if trusted.contains(&squares) || squares.is_nan() {
        Ok(T::narrow((squares / divisor as f64).sqrt()))
    } else {
        // Far enough to bring any term that matters into range, and not so far as to lose one.
        let exponent = if size_of::<T>() == 4 { 90 } else { 600 };
        let scale = 2f64.powi(if squares.is_finite() { exponent } else { -exponent });
        Ok(T::narrow((rescaled_squares(operands, scale)? / divisor as f64).sqrt() / scale))
    }
}

#[cold]
fn rescaled_squares(operands: &[Operand], scale: f64) -> Result<f64> {
    let (factors, mask) = operands.split_at(operands.len().min(2));
    let mut terms: SmallVec<[Term; 5]> = factors.iter().copied().map(Term::Vector).collect();
    terms.push(Term::Apply(if factors.len() == 1 { Scale } else { RescaledProduct }, [scale, 0.0]));
    if let [id] = *mask {
        terms.extend([Term::Vector(id), Term::Apply(Mask, [0.0; 2])]);
    }
    let mut call = Call::begin_with_terms(operands[0], &terms, 1)?;
    call.reduce_terms(Opcode::Squares, &terms)?;
    call.finish_one()
}

#[inline]
fn norm<T: Real, const N: usize>(
    opcode: Opcode,
    operands: [Operand; N],
    divisor: usize,
) -> Result<T> {
    root(reduce(opcode, operands)?, &operands, divisor)
}

impl<T: Real> NVectorRef<T> {
    /// `√Σ xᵢ²`; 0 if empty. Like the three norms below, it does not overflow or underflow if the
    /// answer is representable. BLAS: `nrm2`.
    #[inline]
    pub fn norm(&self) -> Result<T> {
        norm(Opcode::Squares, [self.operand()], 1)
    }

    /// `√Σ (xᵢ wᵢ)²`; 0 if empty. SUNDIALS: `N_VWL2Norm`.
    #[inline]
    pub fn wl2_norm(&self, w: &Self) -> Result<T> {
        norm(Opcode::WeightedSquares, [self.operand(), w.operand()], 1)
    }

    /// `√(Σ (xᵢ wᵢ)² / n)`; 0 if empty. SUNDIALS: `N_VWrmsNorm`.
    #[inline]
    pub fn wrms_norm(&self, w: &Self) -> Result<T> {
        norm(Opcode::WeightedSquares, [self.operand(), w.operand()], self.len())
    }

    /// [`Self::wrms_norm`] with the sum taken only where `idᵢ > 0`; the divisor is still `n`.
    /// SUNDIALS: `N_VWrmsNormMask`.
    #[inline]
    pub fn wrms_norm_mask(&self, w: &Self, id: &Self) -> Result<T> {
        norm(Opcode::MaskedSquares, [self.operand(), w.operand(), id.operand()], self.len())
    }
}
