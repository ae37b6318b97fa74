//! The norms that sum squares. In the formulas `x` is `self`.
//!
//! They sum unscaled, at full speed. Only a sum that overflowed, or is so small that its terms may
//! have underflowed, is taken again with the terms scaled by a power of two.

use warpvec_kernels::elementwise::Opcode::{Mask, RescaledProduct, Scale};
use warpvec_kernels::reduction::Opcode;

use crate::context::{Expression, Operand, reduce, reduce_each};
use crate::{Expr, NVectorRef, Real, Result};

/// `√(squares / divisor)`, where `squares` is the unscaled sum of `len` terms. `rescaled` takes the
/// sum again, with each term scaled before it is squared.
#[inline]
pub(super) fn root<T: Real>(
    squares: f64,
    len: usize,
    divisor: usize,
    rescaled: impl FnOnce(f64) -> Result<f64>,
) -> Result<T> {
    if squares > len as f64 * T::min_positive_value().widen() && squares < f64::INFINITY {
        return Ok(T::narrow((squares / divisor as f64).sqrt()));
    }
    if len == 0 || squares.is_nan() {
        return Ok(T::narrow(squares));
    }
    // Far enough to bring any term that matters into range, and not so far as to lose one.
    let exponent = if size_of::<T>() == 4 { 90 } else { 600 };
    let scale = 2f64.powi(if squares.is_finite() { exponent } else { -exponent });
    Ok(T::narrow((rescaled(scale)? / divisor as f64).sqrt() / scale))
}

/// The scaled sum over `operands`: `x`, then the weights and the mask if there are any.
#[cold]
pub(super) fn rescaled_squares<T: Real>(operands: &[Operand], scale: f64) -> Result<f64> {
    let vector = |index: usize| Expr::<T>::of(Expression::vector(operands[index]));
    let terms = match operands.len() {
        1 => vector(0).then(Scale, scale),
        _ => vector(0).with(RescaledProduct, vector(1), [scale, 0.0]),
    };
    let terms = if operands.len() == 3 { terms.with(Mask, vector(2), [0.0; 2]) } else { terms };
    Ok(reduce_each(&[(Opcode::Squares, terms.0)], operands[0].extent().precision)?[0])
}

#[inline]
fn norm<T: Real, const N: usize>(
    opcode: Opcode,
    operands: [Operand; N],
    divisor: usize,
) -> Result<T> {
    root(reduce(opcode, operands)?, operands[0].len(), divisor, |scale| {
        rescaled_squares::<T>(&operands, scale)
    })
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
