//! Arithmetic operators.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use warpvec_kernels::elementwise::Opcode;

use crate::program::Operation;
use crate::{Expr, IntoExpr, NVector, NVectorRef, NVectorView, NVectorViewMut, Real, Result};

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

impl<T: Real> Expr<'_, T> {
    /// Uses the operations with a coefficient where they give the same bits.
    #[inline(always)]
    fn join(self, operator: Operator, mut right: Self) -> Self {
        match (operator, self.0.as_number(), right.0.as_number()) {
            (Operator::Add, _, Some(b)) => self.then(Opcode::AddConst, b),
            (Operator::Sub, _, Some(b)) => self.then(Opcode::AddConst, -b),
            (Operator::Mul, _, Some(a)) => self.then(Opcode::Scale, a),
            (Operator::Add, Some(b), None) => right.then(Opcode::AddConst, b),
            (Operator::Mul, Some(a), None) => right.then(Opcode::Scale, a),
            (Operator::Add | Operator::Sub, ..) => {
                let sign = if let Operator::Add = operator { 1.0 } else { -1.0 };
                match right.0.take_factor() {
                    Some(factor) => self.with(Opcode::LinearSum, right, [1.0, sign * factor]),
                    None => self.plus(sign, right),
                }
            }
            (Operator::Mul, ..) => self.with(Opcode::Product, right, [0.0; 2]),
            (Operator::Div, ..) => self.with(Opcode::Quotient, right, [0.0; 2]),
        }
    }

    /// `self + sign right`, in one instruction.
    #[inline]
    fn plus(mut self, sign: f64, right: Self) -> Self {
        let ([left], right) = self.0.absorb(right.0, [self.0.last()]);
        self.0.push(Operation::Map(Opcode::Axpy), &[right, left], [sign, 0.0]);
        Self::of(self.0)
    }
}

impl<T: Real> NVectorRef<T> {
    /// `self += expression`, with any error returned.
    pub fn add_expr<'a>(&mut self, expression: impl IntoExpr<'a, T>) -> Result<()> {
        self.operate(Operator::Add, expression.into_expr())
    }

    fn operate(&mut self, operator: Operator, right: Expr<T>) -> Result<()> {
        self.update(|own| own.expr().join(operator, right))
    }

    #[track_caller]
    fn operate_or_panic(&mut self, operator: Operator, right: Expr<T>) {
        match self.operate(operator, right) {
            Err(error) if !self.context().has_failed() => panic!("{error}"),
            _ => {}
        }
    }
}

macro_rules! operators {
    ($Left:ty) => {
        operators!($Left: Add add, Sub sub, Mul mul, Div div);

        impl<'a, T: Real> Neg for $Left {
            type Output = Expr<'a, T>;

            fn neg(self) -> Expr<'a, T> {
                self.into_expr().then(Opcode::Scale, -1.0)
            }
        }
    };
    ($Left:ty: $($Trait:ident $method:ident),*) => {$(
        impl<'a, T: Real, Right: IntoExpr<'a, T>> $Trait<Right> for $Left {
            type Output = Expr<'a, T>;

            fn $method(self, right: Right) -> Expr<'a, T> {
                self.into_expr().join(Operator::$Trait, right.into_expr())
            }
        }

        number_on_the_left!(f32, $Trait $method $Left);
        number_on_the_left!(f64, $Trait $method $Left);
    )*};
}

macro_rules! number_on_the_left {
    ($float:ty, $Trait:ident $method:ident $Right:ty) => {
        const _: () = {
            type T = $float;

            impl<'a> $Trait<$Right> for T {
                type Output = Expr<'a, T>;

                fn $method(self, right: $Right) -> Expr<'a, T> {
                    self.into_expr().join(Operator::$Trait, right.into_expr())
                }
            }
        };
    };
}

macro_rules! assigning_operators {
    ($($Target:ty),*) => {$(
        assigning_operators!($Target: AddAssign add_assign Add, SubAssign sub_assign Sub,
            MulAssign mul_assign Mul, DivAssign div_assign Div);
    )*};
    ($Target:ty: $($Trait:ident $method:ident $operator:ident),*) => {$(
        /// Panics on operands that do not match; see [`Expr`].
        impl<'a, T: Real, Right: IntoExpr<'a, T>> $Trait<Right> for $Target {
            #[track_caller]
            fn $method(&mut self, right: Right) {
                self.operate_or_panic(Operator::$operator, right.into_expr());
            }
        }
    )*};
}

operators!(Expr<'a, T>);
operators!(&Expr<'a, T>);
operators!(NVectorView<'a, T>);
operators!(&'a NVectorRef<T>);
operators!(&'a NVector<T>);
operators!(&'a NVectorView<'_, T>);
operators!(&'a NVectorViewMut<'_, T>);
assigning_operators!(NVectorRef<T>, NVector<T>, NVectorViewMut<'_, T>);
