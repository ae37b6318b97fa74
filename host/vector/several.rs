//! Several reductions of expressions, with one wait.

use smallvec::SmallVec;
use warpvec_kernels::elementwise::Opcode::Scale;
use warpvec_kernels::reduction::Opcode;

use super::norms::root;
use super::reductions::greatest_magnitude;
use crate::error::same_count;
use crate::real::Precision;
use crate::{IntoExpr, Real, Result, context};

/// A way to make one number of an expression. Each gives what the method of
/// [`Expr`](crate::Expr) with its name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// `Σ xᵢ`
    Sum,
    /// `Σ |xᵢ|`
    L1Norm,
    /// `√Σ xᵢ²`
    Norm,
    /// `max |xᵢ|`
    MaxNorm,
    /// `min xᵢ`
    Min,
    /// `max xᵢ`
    Max,
}

impl Reduction {
    fn opcode(self) -> Opcode {
        match self {
            Self::Sum => Opcode::Sum,
            Self::L1Norm => Opcode::AbsSum,
            Self::Norm => Opcode::Squares,
            Self::MaxNorm => Opcode::MaxAbs,
            Self::Min => Opcode::Min,
            Self::Max => Opcode::Max,
        }
    }
}

/// Reduces each of a list of expressions in its own way, with one wait. Each must name a vector, and
/// all must have one length.
///
/// ```
/// use warpvec::{Context, NVector, Reduction, arrays};
///
/// let x = NVector::from_slice(&Context::new()?, &[3.0, -4.0])?;
/// let mut found = [0.0; 2];
/// arrays::reduce_each([(Reduction::Norm, x.expr()), (Reduction::Max, &x * &x)], &mut found)?;
/// assert_eq!(found, [5.0, 16.0]);
/// # Ok::<(), warpvec::Error>(())
/// ```
pub fn reduce_each<'a, T: Real>(
    requests: impl IntoIterator<Item = (Reduction, impl IntoExpr<'a, T>)>,
    results: &mut [T],
) -> Result<()> {
    let mut listed = SmallVec::<[_; 4]>::new();
    requests.into_iter().for_each(|(how, x)| listed.push((how.opcode(), x.into_expr().0)));
    same_count(listed.len(), results.len())?;
    let precision = Precision::of::<T>();
    let totals = context::reduce_each(&listed, precision)?;
    for ((result, total), (opcode, x)) in results.iter_mut().zip(totals).zip(&listed) {
        *result = match opcode {
            Opcode::Squares => root(total, context::whereabouts(x)?.1, 1, |scale| {
                let scaled = (Opcode::Squares, x.clone().then(Scale, [scale, 0.0]));
                Ok(context::reduce_each(&[scaled], precision)?[0])
            })?,
            Opcode::MaxAbs => greatest_magnitude(total),
            _ => T::narrow(total),
        };
    }
    Ok(())
}
