//! The norms that sum squares. In the formulas `x` is `self`.
//!
//! They sum unscaled, at full speed. Only a sum that overflowed, or is so small that its terms may
//! have underflowed, is taken again with the terms scaled by a power of two.

use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode::{Mask, RescaledProduct, Scale};
use warpvec_kernels::reduction::Opcode;

use crate::engine::{QueuedCall, Term, rebuilt, reduce};
use crate::storage::Operand;
use crate::{NVectorRef, Real, Result};

/// `√(squares / divisor)`, where `squares` is the unscaled sum over `operands`: `x`, then the
/// weights and the mask if there are any.
#[inline(always)]
pub(super) fn root<T: Real, const N: usize>(
    squares: f64,
    operands: [Operand; N],
    divisor: usize,
) -> Result<T> {
    // Through `isize`, each length converts in one instruction.
    let (len, divisor) = (operands[0].len as isize as f64, divisor as isize as f64);
    if squares > len * T::min_positive_value().widen() && squares < f64::INFINITY {
        Ok(T::narrow((squares / divisor).sqrt()))
    } else {
        unusual_root(squares, &rebuilt(operands), divisor)
    }
}

#[cold]
fn unusual_root<T: Real>(squares: f64, operands: &[Operand], divisor: f64) -> Result<T> {
    if operands[0].len == 0 || squares.is_nan() {
        return Ok(T::narrow(squares));
    }
    // Far enough to bring any term that matters into range, and not so far as to lose one.
    let exponent = if size_of::<T>() == 4 { 90 } else { 600 };
    let scale = 2f64.powi(if squares.is_finite() { exponent } else { -exponent });
    Ok(T::narrow((rescaled_squares(operands, scale)? / divisor).sqrt() / scale))
}

fn rescaled_squares(operands: &[Operand], scale: f64) -> Result<f64> {
    let (factors, mask) = operands.split_at(operands.len().min(2));
    let mut terms: SmallVec<[Term; 5]> = factors.iter().copied().map(Term::Vector).collect();
    terms.push(Term::Apply(if factors.len() == 1 { Scale } else { RescaledProduct }, [scale, 0.0]));
    if let [id] = *mask {
        terms.extend([Term::Vector(id), Term::Apply(Mask, [0.0; 2])]);
    }
    let mut call = QueuedCall::new(operands[0]);
    call.begin(operands[0], operands.iter().copied(), 1)?;
    call.reduce(Opcode::Squares, &terms[..])?;
    call.finish_with(|results| results[0])
}

#[inline(always)]
fn norm<T: Real, const N: usize>(
    opcode: Opcode,
    operands: [Operand; N],
    divisor: usize,
) -> Result<T> {
    root(reduce(opcode, operands)?, operands, divisor)
}

impl<T: Real> NVectorRef<T> {
    /// `√Σ xᵢ²`; 0 if empty. Like the three norms below, it does not overflow or underflow if the
    /// answer is representable. BLAS: `nrm2`.
    #[inline(always)]
    pub fn norm(&self) -> Result<T> {
        norm(Opcode::Squares, [self.operand()], 1)
    }

    /// `√Σ (xᵢ wᵢ)²`; 0 if empty. SUNDIALS: `N_VWL2Norm`.
    #[inline(always)]
    pub fn wl2_norm(&self, w: &Self) -> Result<T> {
        norm(Opcode::WeightedSquares, [self.operand(), w.operand()], 1)
    }

    /// `√(Σ (xᵢ wᵢ)² / n)`; 0 if empty. SUNDIALS: `N_VWrmsNorm`.
    #[inline(always)]
    pub fn wrms_norm(&self, w: &Self) -> Result<T> {
        norm(Opcode::WeightedSquares, [self.operand(), w.operand()], self.len())
    }

    /// [`Self::wrms_norm`] with the sum taken only where `idᵢ > 0`; the divisor is still `n`.
    /// SUNDIALS: `N_VWrmsNormMask`.
    #[inline(always)]
    pub fn wrms_norm_mask(&self, w: &Self, id: &Self) -> Result<T> {
        norm(Opcode::MaskedSquares, [self.operand(), w.operand(), id.operand()], self.len())
    }
}
