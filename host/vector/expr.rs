//! Expressions: what they are, and how they are run.

use std::marker::PhantomData;

use warpvec_kernels::elementwise::Opcode;

use super::several::{Reduction, reduce_each};
use crate::context::{self, Expression};
use crate::program::Operation;
use crate::real::Precision;
use crate::{NVector, NVectorRef, NVectorView, NVectorViewMut, Real, Result};

/// Arithmetic that has been written down and not yet run.
///
/// `+`, `-`, `*` and `/` on references to vectors, on views, on numbers and on expressions make an
/// `Expr`, as do [`Grid`](crate::Grid)'s shifts, [`NVectorRef::gather`] and the methods here. It may be of any
/// length. Its intermediate values take memory only where it must be cut into several launches, and
/// equal ones are computed once. To use one twice, take a reference to it, or a clone, which is cheap.
/// Each operator rounds as it does on numbers.
///
/// ```
/// # use warpvec::{Context, NVector};
/// # let ctx = Context::new()?;
/// let a = NVector::<f64>::from_slice(&ctx, &[1.0, 2.0])?;
/// let b = NVector::from_slice(&ctx, &[10.0, 20.0])?;
/// let mut c = (&a + &b * 2.0).eval()?;
/// c += &a * (1.0 - &a);
/// assert_eq!(c.to_vec()?, [21.0, 40.0]);
/// assert_eq!((&b / &a).sqrt().max()?, f64::sqrt(10.0));
/// # Ok::<(), warpvec::Error>(())
/// ```
///
/// # How they fail
/// Making an expression cannot fail. [`Expr::eval`], [`NVectorRef::assign`] and the reductions
/// return any mistake in it, such as unequal lengths, mixed contexts or an axis that does not exist.
///
/// `+=`, `-=`, `*=` and `/=` have no way to return one, so they panic on those mistakes, as
/// indexing a slice does, and leave the vector as it was. [`NVectorRef::update`], `add_expr`, `axpy`
/// and the like return the error instead. A fault on the device never panics: it comes from the
/// next call that returns a `Result`.
#[derive(Clone, Debug)]
#[must_use = "an expression does nothing until it is evaluated or assigned"]
pub struct Expr<'a, T: Real>(pub(super) Expression<'a>, PhantomData<T>);

impl<'a, T: Real> Expr<'a, T> {
    /// The expression's vectors must be of `T`, apart from tables of indices.
    #[inline]
    pub(super) fn of(mut expression: Expression<'a>) -> Self {
        expression.close_if_long();
        Self(expression, PhantomData)
    }

    /// A new vector that holds the result, in the kind of memory of the first operand.
    pub fn eval(self) -> Result<NVector<T>> {
        let (first, len) = context::whereabouts(&self.0)?;
        NVector::made_by(first.context(), len, first.allocation().kind, |result| {
            result.assign(self)
        })
    }

    /// `Σ xᵢ`, as [`NVectorRef::sum`] gives for the result. Like the other reductions here, it
    /// does not store that result.
    pub fn sum(self) -> Result<T> {
        self.reduce(Reduction::Sum)
    }

    /// `Σ |xᵢ|`
    pub fn l1_norm(self) -> Result<T> {
        self.reduce(Reduction::L1Norm)
    }

    /// `√Σ xᵢ²`, which does not overflow or underflow if it is representable.
    pub fn norm(self) -> Result<T> {
        self.reduce(Reduction::Norm)
    }

    /// `max |xᵢ|`; NaN if any is, 0 if empty.
    pub fn max_norm(self) -> Result<T> {
        self.reduce(Reduction::MaxNorm)
    }

    /// `min xᵢ`; NaN if any is, +∞ if empty.
    pub fn min(self) -> Result<T> {
        self.reduce(Reduction::Min)
    }

    /// `max xᵢ`; NaN if any is, -∞ if empty.
    pub fn max(self) -> Result<T> {
        self.reduce(Reduction::Max)
    }

    /// `Σ xᵢ yᵢ`
    pub fn dot(self, y: impl IntoExpr<'a, T>) -> Result<T> {
        let product = self.with(Opcode::Product, y.into_expr(), [0.0; 2]);
        context::dot_of_factors(&product.0, Precision::of::<T>()).map(T::narrow)
    }

    fn reduce(self, reduction: Reduction) -> Result<T> {
        let mut result = [T::zero()];
        reduce_each([(reduction, self)], &mut result).map(|()| result[0])
    }

    /// An operation of one input, and of one coefficient or none.
    #[inline]
    pub(super) fn then(self, opcode: Opcode, coefficient: f64) -> Self {
        Self::of(self.0.then(opcode, [coefficient, 0.0]))
    }

    /// An operation on `self` and `right`, in that order.
    #[inline]
    pub(super) fn with(mut self, opcode: Opcode, right: Self, coefficients: [f64; 2]) -> Self {
        let ([left], right) = self.0.absorb(right.0, [self.0.last()]);
        self.0.push(Operation::Map(opcode), &[left, right], coefficients);
        Self::of(self.0)
    }
}

impl<T: Real> NVectorRef<T> {
    /// The vector as an expression.
    #[inline]
    pub fn expr(&self) -> Expr<'_, T> {
        Expr::of(Expression::vector(self.operand()))
    }

    /// `self = expression`; see [`Expr`].
    #[inline]
    pub fn assign<'a>(&mut self, expression: impl IntoExpr<'a, T>) -> Result<()> {
        context::assign(self.target(), &expression.into_expr().0)
    }

    /// `self = formula(self)`, for an expression that reads its own destination. It sees the old
    /// elements throughout, also where it shifts or gathers them.
    ///
    /// ```
    /// # use warpvec::{Context, NVector};
    /// # let ctx = Context::new()?;
    /// let x = NVector::from_slice(&ctx, &[1.0, 2.0])?;
    /// let mut z = NVector::from_slice(&ctx, &[3.0, 4.0])?;
    /// z.update(|z| z * z - &x)?;
    /// assert_eq!(z.to_vec()?, [8.0, 14.0]);
    /// # Ok::<(), warpvec::Error>(())
    /// ```
    ///
    /// Nothing that borrows the old elements can outlive the closure:
    /// ```compile_fail,E0521
    /// # let mut z = warpvec::NVector::<f64>::zeros(&warpvec::Context::cpu(), 1).unwrap();
    /// let mut guard = None;
    /// z.update(|z| {
    ///     guard = z.host_read().ok();
    ///     z + 1.0
    /// });
    /// ```
    // The view's own lifetime is only there to let the expression borrow from outside the closure.
    pub fn update<'outer>(
        &mut self,
        formula: impl for<'z> FnOnce(&'z NVectorViewMut<'outer, T>) -> Expr<'z, T>,
    ) -> Result<()> {
        // SAFETY: the closure gets the view only to read, and only until it returns. Then the
        // expression is all that is left of it, and the one call that writes is given that.
        let old = unsafe { self.alias() };
        let expression = formula(&old);
        // An output and an operand must be the same elements or disjoint, and a matrix can take a view.
        if expression.0.reads_a_slice_of(old.operand())? {
            return self.copy_from(&expression.eval()?);
        }
        self.assign(expression)
    }
}

/// What an operator takes: a reference to a vector, a view, a number, or an [`Expr`] or a reference to one.
pub trait IntoExpr<'a, T: Real> {
    /// The operand as an expression.
    fn into_expr(self) -> Expr<'a, T>;
}

impl<'a, T: Real> IntoExpr<'a, T> for T {
    #[inline]
    fn into_expr(self) -> Expr<'a, T> {
        Expr::of(Expression::number(self.widen()))
    }
}

impl<'a, T: Real> IntoExpr<'a, T> for Expr<'a, T> {
    #[inline]
    fn into_expr(self) -> Self {
        self
    }
}

impl<'a, T: Real> IntoExpr<'a, T> for &Expr<'a, T> {
    #[inline]
    fn into_expr(self) -> Expr<'a, T> {
        self.clone()
    }
}

impl<'a, T: Real> IntoExpr<'a, T> for NVectorView<'a, T> {
    #[inline]
    fn into_expr(self) -> Expr<'a, T> {
        Expr::of(Expression::vector(self.into_operand()))
    }
}

macro_rules! vectors {
    ($($Vector:ty),*) => {$(
        impl<'a, T: Real> IntoExpr<'a, T> for &'a $Vector {
            #[inline]
            fn into_expr(self) -> Expr<'a, T> {
                self.expr()
            }
        }
    )*};
}

vectors!(NVectorRef<T>, NVector<T>, NVectorView<'_, T>, NVectorViewMut<'_, T>);
