//! Arithmetic operators.

use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use smallvec::{SmallVec, smallvec};
use warpvec_kernels::elementwise::Opcode;

use crate::engine::{MAX_TERMS, QueuedCall, Term};
use crate::{Error, NVector, NVectorRef, NVectorView, NVectorViewMut, Real, Result};

/// Elementwise arithmetic that has been written down and not yet run.
///
/// `+`, `-`, `*` and `/` on references to vectors, on numbers and on expressions make an `Expr`.
/// Its intermediate values exist only inside the kernel: they take no memory. Each operator rounds
/// as it does on numbers.
///
/// ```
/// # use warpvec::{Context, NVector};
/// # let ctx = Context::new()?;
/// let a = NVector::<f64>::from_slice(&ctx, &[1.0, 2.0])?;
/// let b = NVector::from_slice(&ctx, &[10.0, 20.0])?;
/// let mut c = (&a + &b * 2.0).eval()?;
/// c += &a * (1.0 - &a);
/// assert_eq!(c.to_vec()?, [21.0, 40.0]);
/// c.assign(&b / &a)?;
/// # Ok::<(), warpvec::Error>(())
/// ```
///
/// # How they fail
/// Making an expression cannot fail. [`Expr::eval`] and [`NVectorRef::assign`] return any error:
/// unequal lengths, mixed contexts, or more than 96 operands and operators.
///
/// `+=`, `-=`, `*=` and `/=` have no way to return one, so they panic on those mistakes, as
/// indexing a slice does, and leave the vector as it was. [`NVectorRef::add_expr`], `axpy`,
/// `mul_by` and the like return the error instead. A fault on the device never panics: it comes
/// from the next call that returns a `Result`.
#[derive(Clone, Debug)]
#[must_use = "an expression does nothing until it is evaluated or assigned"]
pub struct Expr<'a, T: Real> {
    terms: SmallVec<[Term<'a>; 8]>,
    element: PhantomData<T>,
}

impl<'a, T: Real> Expr<'a, T> {
    /// A new vector that holds the result, in the kind of memory of the first operand.
    pub fn eval(self) -> Result<NVector<T>> {
        let Some(first) = self.terms.iter().find_map(Term::operand) else {
            return Err(Error::CountMismatch { expected: 1, found: 0 });
        };
        NVector::made_by(&first.buffer.context, first.len, first.buffer.kind, |result| {
            result.assign(self)
        })
    }

    /// The absolute value of each element.
    pub fn abs(self) -> Self {
        self.then(Opcode::Abs, [0.0; 2])
    }

    fn of(term: Term<'a>) -> Self {
        Self { terms: smallvec![term], element: PhantomData }
    }

    fn then(mut self, opcode: Opcode, coefficients: [f64; 2]) -> Self {
        self.terms.push(Term::Apply(opcode, coefficients));
        self
    }

    fn as_constant(&self) -> Option<f64> {
        match *self.terms {
            [Term::Apply(Opcode::Fill, [value, _])] => Some(value),
            _ => None,
        }
    }

    /// Removes a final scaling, and returns its factor.
    fn take_factor(&mut self) -> f64 {
        let Some(&Term::Apply(Opcode::Scale, [factor, _])) = self.terms.last() else { return 1.0 };
        self.terms.pop();
        factor
    }

    /// Uses the instructions with a coefficient where they give the same bits.
    fn join(mut self, operator: Operator, mut right: Self) -> Self {
        let (opcode, coefficients) = match (operator, self.as_constant(), right.as_constant()) {
            (Operator::Add, _, Some(b)) => return self.then(Opcode::AddConst, [b, 0.0]),
            (Operator::Sub, _, Some(b)) => return self.then(Opcode::AddConst, [-b, 0.0]),
            (Operator::Mul, _, Some(a)) => return self.then(Opcode::Scale, [a, 0.0]),
            (Operator::Add | Operator::Mul, Some(_), None) => return right.join(operator, self),
            (Operator::Add, ..) => (Opcode::LinearSum, [1.0, right.take_factor()]),
            (Operator::Sub, ..) => (Opcode::LinearSum, [1.0, -right.take_factor()]),
            (Operator::Mul, ..) => (Opcode::Product, [0.0; 2]),
            (Operator::Div, ..) => (Opcode::Quotient, [0.0; 2]),
        };
        self.terms.extend_from_slice(&right.terms);
        self.then(opcode, coefficients)
    }
}

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

impl<T: Real> NVectorRef<T> {
    /// `self = expression`; see [`Expr`].
    pub fn assign<'a>(&mut self, expression: impl IntoExpr<'a, T>) -> Result<()> {
        self.assign_terms(&expression.into_expr().terms)
    }

    /// `self += expression`, with any error returned.
    pub fn add_expr<'a>(&mut self, expression: impl IntoExpr<'a, T>) -> Result<()> {
        self.update(Operator::Add, expression.into_expr())
    }

    fn assign_terms(&self, terms: &[Term]) -> Result<()> {
        if terms.len() > MAX_TERMS {
            return Err(Error::ExpressionTooLong { terms: terms.len(), limit: MAX_TERMS });
        }
        let mut call = QueuedCall::new(self.operand());
        call.begin(self.operand(), terms.iter().filter_map(Term::operand), 0)?;
        call.assign(&self.operand(), terms)?;
        call.finish_with(|_| ())
    }

    fn update(&mut self, operator: Operator, right: Expr<T>) -> Result<()> {
        let right = Expr { terms: right.terms.iter().copied().collect(), element: PhantomData };
        self.assign_terms(&(&*self).into_expr().join(operator, right).terms)
    }

    #[track_caller]
    fn update_or_panic(&mut self, operator: Operator, right: Expr<T>) {
        match self.update(operator, right) {
            Err(error) if !self.context().engine().has_failed() => panic!("{error}"),
            _ => {}
        }
    }
}

/// What an operator takes: a reference to a vector or view, a number, or an [`Expr`].
pub trait IntoExpr<'a, T: Real> {
    /// The operand as an expression.
    fn into_expr(self) -> Expr<'a, T>;
}

impl<'a, T: Real> IntoExpr<'a, T> for T {
    fn into_expr(self) -> Expr<'a, T> {
        Expr::of(Term::Apply(Opcode::Fill, [self.widen(), 0.0]))
    }
}

impl<'a, T: Real> IntoExpr<'a, T> for Expr<'a, T> {
    fn into_expr(self) -> Self {
        self
    }
}

macro_rules! vectors {
    ($($Vector:ty),*) => {$(
        impl<'a, T: Real> IntoExpr<'a, T> for &'a $Vector {
            fn into_expr(self) -> Expr<'a, T> {
                Expr::of(Term::Vector(self.operand()))
            }
        }

        operators!(&'a $Vector);
    )*};
}

macro_rules! operators {
    ($Left:ty) => {
        operators!($Left: Add add, Sub sub, Mul mul, Div div);

        impl<'a, T: Real> Neg for $Left {
            type Output = Expr<'a, T>;

            fn neg(self) -> Expr<'a, T> {
                self.into_expr().then(Opcode::Scale, [-1.0, 0.0])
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
                self.update_or_panic(Operator::$operator, right.into_expr());
            }
        }
    )*};
}

operators!(Expr<'a, T>);
vectors!(NVectorRef<T>, NVector<T>, NVectorView<'_, T>, NVectorViewMut<'_, T>);
assigning_operators!(NVectorRef<T>, NVector<T>, NVectorViewMut<'_, T>);
