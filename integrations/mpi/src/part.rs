//! One rank's part of a distributed vector.

use std::ops::{Add, Deref, Div, Mul, Neg, Sub};

use warpvec::{Expr, IntoExpr, NVector, NVectorRef, Real};

use crate::Ranks;

/// What [`DistributedVector::local`](crate::DistributedVector::local) gives. It is an
/// [`NVectorRef`] in every way, and still knows that it is a part, so that a solver cannot take it
/// for a whole state.
#[derive(Debug)]
pub struct Part<T: Real = f64> {
    pub(crate) vector: NVector<T>,
    pub(crate) ranks: Ranks,
    pub(crate) global_len: u64,
}

impl<T: Real> Part<T> {
    /// The ranks that hold the whole vector, and its length.
    pub fn whole(&self) -> (&Ranks, u64) {
        (&self.ranks, self.global_len)
    }
}

impl<T: Real> Deref for Part<T> {
    type Target = NVectorRef<T>;

    fn deref(&self) -> &NVectorRef<T> {
        &self.vector
    }
}

impl<T: Real> AsRef<NVectorRef<T>> for Part<T> {
    fn as_ref(&self) -> &NVectorRef<T> {
        self
    }
}

impl<'a, T: Real> IntoExpr<'a, T> for &'a Part<T> {
    fn into_expr(self) -> Expr<'a, T> {
        (&self.vector).into_expr()
    }
}

impl<'a, T: Real> Neg for &'a Part<T> {
    type Output = Expr<'a, T>;

    fn neg(self) -> Expr<'a, T> {
        -self.into_expr()
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl<'a, T: Real, Right: IntoExpr<'a, T>> $Trait<Right> for &'a Part<T> {
            type Output = Expr<'a, T>;

            fn $method(self, right: Right) -> Expr<'a, T> {
                self.into_expr().$method(right)
            }
        }

        operators!($Trait $method for f32);
        operators!($Trait $method for f64);
    )*};
    ($Trait:ident $method:ident for $float:ty) => {
        impl<'a> $Trait<&'a Part<$float>> for $float {
            type Output = Expr<'a, $float>;

            fn $method(self, right: &'a Part<$float>) -> Expr<'a, $float> {
                self.$method(right.into_expr())
            }
        }
    };
}

operators!(Add add, Sub sub, Mul mul, Div div);
