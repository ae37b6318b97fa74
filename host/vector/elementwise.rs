//! The elementwise operations. In the formulas `z` is `self`.

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::reduction;

use crate::context::{Arithmetic, Call, Operand, Target, map};
use crate::{NVectorRef, Real, Result};

/// The arithmetic for `a x + b y`. Opposite coefficients are factored out, as in SUNDIALS, so
/// that a difference quotient of equal values is exactly zero.
#[inline]
pub(super) fn linear_sum_of<T: Real>(a: T, b: T) -> Arithmetic {
    let factors = a == -b && b != T::one() && a != T::zero() && a.is_finite();
    if factors { with(Opcode::ScaledDifference, a) } else { unfactored_sum_of(a, b) }
}

/// The arithmetic that rounds `b y`, and then adds `a x` with one more rounding.
#[inline]
pub(super) fn unfactored_sum_of<T: Real>(a: T, b: T) -> Arithmetic {
    (if b == T::one() { Opcode::Axpy } else { Opcode::LinearSum }, [a.widen(), b.widen()])
}

/// The arithmetic for `a x`. Solvers copy by scaling with 1, and a copy may cost nothing.
#[inline]
pub(super) fn scaling_by<T: Real>(a: T) -> Arithmetic {
    with(if a == T::one() { Opcode::Assign } else { Opcode::Scale }, a)
}

#[inline]
pub(super) fn with<T: Real>(opcode: Opcode, coefficient: T) -> Arithmetic {
    (opcode, [coefficient.widen(), 0.0])
}

#[inline]
pub(super) fn plain(opcode: Opcode) -> Arithmetic {
    (opcode, [0.0; 2])
}

impl<T: Real> NVectorRef<T> {
    /// `z = c`. SUNDIALS: `N_VConst`.
    #[inline]
    pub fn fill(&mut self, c: T) -> Result<()> {
        map(with(Opcode::Fill, c), self.target(), [])
    }

    /// `z = a x + b y`. A zero coefficient still passes on NaN and infinity. SUNDIALS: `N_VLinearSum`.
    #[inline]
    pub fn linear_sum(&mut self, a: T, x: &Self, b: T, y: &Self) -> Result<()> {
        map(linear_sum_of(a, b), self.target(), [x.operand(), y.operand()])
    }

    /// `z = a x + z`, rounded once. BLAS: `axpy`. SUNDIALS: `N_VLinearSum(a, x, 1, z, z)`.
    #[inline]
    pub fn axpy(&mut self, a: T, x: &Self) -> Result<()> {
        self.axpby(a, x, T::one())
    }

    /// `z = a x + b z`. BLAS: `axpby`. SUNDIALS: `N_VLinearSum(a, x, b, z, z)`.
    #[inline]
    pub fn axpby(&mut self, a: T, x: &Self, b: T) -> Result<()> {
        let z = self.target();
        map(linear_sum_of(a, b), z, [x.operand(), *z])
    }

    /// `z = a z`. Zero times NaN is NaN. BLAS: `scal`. SUNDIALS: `N_VScale(a, z, z)`.
    #[inline]
    pub fn scale(&mut self, a: T) -> Result<()> {
        let z = self.target();
        map(scaling_by(a), z, [*z])
    }

    /// `z = a x`. SUNDIALS: `N_VScale`.
    #[inline]
    pub fn scale_from(&mut self, a: T, x: &Self) -> Result<()> {
        map(scaling_by(a), self.target(), [x.operand()])
    }

    /// `z = z + b`. SUNDIALS: `N_VAddConst(z, b, z)`.
    #[inline]
    pub fn add_const(&mut self, b: T) -> Result<()> {
        let z = self.target();
        map(with(Opcode::AddConst, b), z, [*z])
    }

    /// `z = x + b`. SUNDIALS: `N_VAddConst`.
    #[inline]
    pub fn add_const_from(&mut self, x: &Self, b: T) -> Result<()> {
        map(with(Opcode::AddConst, b), self.target(), [x.operand()])
    }

    /// `zᵢ = xᵢ yᵢ`. SUNDIALS: `N_VProd`.
    #[inline]
    pub fn prod_from(&mut self, x: &Self, y: &Self) -> Result<()> {
        map(plain(Opcode::Product), self.target(), [x.operand(), y.operand()])
    }

    /// `zᵢ = zᵢ xᵢ`. SUNDIALS: `N_VProd(z, x, z)`.
    #[inline]
    pub fn mul_by(&mut self, x: &Self) -> Result<()> {
        let z = self.target();
        map(plain(Opcode::Product), z, [*z, x.operand()])
    }

    /// `zᵢ = xᵢ / yᵢ`, with no test for zero. SUNDIALS: `N_VDiv`.
    #[inline]
    pub fn div_from(&mut self, x: &Self, y: &Self) -> Result<()> {
        map(plain(Opcode::Quotient), self.target(), [x.operand(), y.operand()])
    }

    /// `zᵢ = zᵢ / xᵢ`, with no test for zero. SUNDIALS: `N_VDiv(z, x, z)`.
    #[inline]
    pub fn div_by(&mut self, x: &Self) -> Result<()> {
        let z = self.target();
        map(plain(Opcode::Quotient), z, [*z, x.operand()])
    }

    /// `zᵢ = |xᵢ|`. SUNDIALS: `N_VAbs`.
    #[inline]
    pub fn abs_from(&mut self, x: &Self) -> Result<()> {
        map(plain(Opcode::Abs), self.target(), [x.operand()])
    }

    /// `zᵢ = |zᵢ|`. SUNDIALS: `N_VAbs(z, z)`.
    #[inline]
    pub fn abs_in_place(&mut self) -> Result<()> {
        let z = self.target();
        map(plain(Opcode::Abs), z, [*z])
    }

    /// `zᵢ = 1 / xᵢ`, with no test for zero. SUNDIALS: `N_VInv`.
    #[inline]
    pub fn inv_from(&mut self, x: &Self) -> Result<()> {
        map(plain(Opcode::Inverse), self.target(), [x.operand()])
    }

    /// `zᵢ = 1 / zᵢ`, with no test for zero. SUNDIALS: `N_VInv(z, z)`.
    #[inline]
    pub fn inv_in_place(&mut self) -> Result<()> {
        let z = self.target();
        map(plain(Opcode::Inverse), z, [*z])
    }

    /// `zᵢ = 1` where `|xᵢ| >= c`, else 0; NaN gives 0. SUNDIALS: `N_VCompare`.
    #[inline]
    pub fn compare(&mut self, c: T, x: &Self) -> Result<()> {
        map(with(Opcode::Compare, c), self.target(), [x.operand()])
    }

    /// `zᵢ = 1 / xᵢ` where `xᵢ` is not zero; the other `zᵢ` keep their values. Returns whether no
    /// `xᵢ` is zero. SUNDIALS: `N_VInvTest`.
    pub fn inv_test(&mut self, x: &Self) -> Result<bool> {
        inv_test(self.target(), x.operand())
    }

    /// [`Self::inv_test`] with `x = z`. SUNDIALS: `N_VInvTest(z, z)`.
    pub fn inv_test_in_place(&mut self) -> Result<bool> {
        let z = self.target();
        inv_test(z, *z)
    }

    /// `zᵢ = 1` where `xᵢ` violates its constraint, else 0. Returns whether none does.
    ///
    /// `cᵢ = 2` asks for `xᵢ > 0`, `1` for `xᵢ >= 0`, `-1` for `xᵢ <= 0`, `-2` for `xᵢ < 0`, and `0`
    /// for nothing. NaN violates nothing. SUNDIALS: `N_VConstrMask`.
    pub fn constr_mask(&mut self, c: &Self, x: &Self) -> Result<bool> {
        let (mask, inputs) = (self.target(), [c.operand(), x.operand()]);
        let violations = Call::run(*mask, inputs.into_iter(), 1, |call| {
            call.map(plain(Opcode::Violation), mask, inputs)?;
            call.reduce(reduction::Opcode::Sum, [*mask])
        });
        Ok(violations?[0] == 0.0)
    }
}

fn inv_test(z: Target, x: Operand) -> Result<bool> {
    let zeros = Call::run(*z, [x].into_iter(), 1, |call| {
        call.reduce(reduction::Opcode::Zeros, [x])?;
        call.map(plain(Opcode::InverseOrKeep), z, [x, *z])?;
        call.store_now(z);
        Ok(())
    });
    Ok(zeros?[0] == 0.0)
}
