//! The one way in for arithmetic.
//!
//! A call's operands are checked together, before anything changes. Then its steps go to the queue,
//! unless the operands are all short CPU vectors: those take a [bypass](super::short).

use smallvec::SmallVec;
use warpvec_kernels::{elementwise, reduction};

use super::queued::QueuedCall;
use super::short::ShortCall;
use super::{Expression, Operand, Target};
use crate::error::same_len;
use crate::real::{Extent, Precision};
use crate::schedule::Term;
use crate::{Error, Result};

/// An elementwise operation and its coefficients.
pub(crate) type Arithmetic = (elementwise::Opcode, [f64; 2]);

/// The results of a call's reductions.
pub(crate) type Results = SmallVec<[f64; 8]>;

/// A whole call of `output = arithmetic(inputs)`.
#[inline(always)]
pub(crate) fn map<const N: usize>(
    arithmetic: Arithmetic,
    output: Target,
    inputs: [Operand; N],
) -> Result<()> {
    match ShortCall::admitting(*output, inputs) {
        Some(mut call) => {
            call.map(arithmetic, output, &inputs);
            Ok(())
        }
        None => map_in_queue(arithmetic, output, &inputs),
    }
}

fn map_in_queue(arithmetic: Arithmetic, output: Target, inputs: &[Operand]) -> Result<()> {
    let steps = |call: &mut QueuedCall| call.map(arithmetic, output, inputs, &[]);
    QueuedCall::run(*output, alike(*output, inputs.iter().copied())?, 0, steps, |_| ())
}

/// A whole call of one reduction.
#[inline(always)]
pub(crate) fn reduce<const N: usize>(
    opcode: reduction::Opcode,
    inputs: [Operand; N],
) -> Result<f64> {
    match ShortCall::admitting(inputs[0], inputs) {
        Some(mut call) => Ok(call.reduce(opcode, &inputs)),
        None => reduce_in_queue(opcode, &inputs),
    }
}

fn reduce_in_queue(opcode: reduction::Opcode, inputs: &[Operand]) -> Result<f64> {
    let others = alike(inputs[0], inputs[1..].iter().copied())?;
    // There is room for a second, which is computed ahead.
    QueuedCall::run(inputs[0], others, 2, |call| call.reduce_alone(opcode, inputs), |all| all[0])
}

/// A whole call of `output = expression`.
#[inline]
pub(crate) fn assign(output: Target, expression: &Expression) -> Result<()> {
    let terms = &*expression.terms(output.len())?;
    let operands = terms.iter().filter_map(Term::vector).copied();
    match ShortCall::admitting(*output, operands.clone()).filter(|_| ShortCall::evaluates(terms)) {
        Some(mut call) => {
            call.assign(output, terms);
            Ok(())
        }
        None => QueuedCall::run(*output, operands, 0, |call| call.assign(output, terms), |_| ()),
    }
}

/// A whole call of a dot product: that of the two factors of an expression which ends in a product.
pub(crate) fn dot_of_factors(product: &Expression, precision: Precision) -> Result<f64> {
    let (first, len) = whereabouts(product)?;
    let [terms @ .., Term::Apply(last)] = &*product.terms(len)? else { panic!("it is no product") };
    let operands = terms.iter().filter_map(Term::vector).copied();
    let steps = |call: &mut QueuedCall| call.request(reduction::Opcode::Dot, terms, last.inputs());
    QueuedCall::run_on(first, Extent { len, precision }, operands, 1, steps, |all| all[0])
}

/// A whole call of a reduction of each of some expressions, which have one length.
pub(crate) fn reduce_each(
    requests: &[(reduction::Opcode, Expression)],
    precision: Precision,
) -> Result<Results> {
    let Some((_, leading)) = requests.first() else { return Ok(Results::new()) };
    let (first, len) = whereabouts(leading)?;
    let extent = Extent { len, precision };
    let mut listed = SmallVec::<[_; 8]>::new();
    for (opcode, expression) in requests {
        expression.first_operand().ok_or(Error::NoOperand)?;
        listed.push((*opcode, expression.terms(len)?));
    }
    let operands = listed.iter().flat_map(|(_, terms)| terms.iter().filter_map(Term::vector));
    let is_simple = listed
        .iter()
        .all(|(opcode, terms)| ShortCall::evaluates(terms) && ShortCall::folds(*opcode, extent));
    if is_simple && let Some(mut call) = ShortCall::admitting(first, operands.clone().copied()) {
        return Ok(listed.iter().map(|(opcode, terms)| call.fold(*opcode, terms)).collect());
    }
    let steps = |call: &mut QueuedCall| {
        let last = |terms: &[_]| terms.len() as u32 - 1;
        listed.iter().try_for_each(|(opcode, terms)| call.request(*opcode, terms, &[last(terms)]))
    };
    QueuedCall::run_on(first, extent, operands.copied(), listed.len(), steps, Results::from_slice)
}

/// An expression's first operand, which has its context, and its length.
pub(crate) fn whereabouts<'a>(expression: &Expression<'a>) -> Result<(Operand<'a>, usize)> {
    let len = expression.len()?;
    expression.first_operand().zip(len).ok_or(Error::NoOperand)
}

/// A call of several steps.
pub(crate) enum Call<'c, 'a> {
    Short(ShortCall<'a>, Results),
    Queued(&'c mut QueuedCall<'a>),
}

impl Call<'_, '_> {
    /// Runs `steps`, which may use only `first` and `others`, and makes up to so many reductions.
    #[inline(always)]
    pub fn run<'a>(
        first: Operand<'a>,
        others: impl Iterator<Item = Operand<'a>> + Clone,
        reductions: usize,
        steps: impl Fn(&mut Call) -> Result<()>,
    ) -> Result<Results> {
        let Some(short) = ShortCall::admitting(first, others.clone()) else {
            let steps = |call: &mut QueuedCall| steps(&mut Call::Queued(call));
            return QueuedCall::run(
                first,
                alike(first, others)?,
                reductions,
                steps,
                Results::from_slice,
            );
        };
        let mut call = Call::Short(short, Results::new());
        steps(&mut call)?;
        Ok(if let Call::Short(_, results) = call { results } else { Results::new() })
    }

    /// `output = arithmetic(inputs)`
    #[inline(always)]
    pub fn map<const N: usize>(
        &mut self,
        arithmetic: Arithmetic,
        output: Target,
        inputs: [Operand; N],
    ) -> Result<()> {
        self.map_and_add(arithmetic, output, &inputs, &[])
    }

    /// `output = arithmetic(inputs)`, and then `output = c x + output` for each of `addends`, none
    /// of which is the output.
    #[inline]
    pub fn map_and_add(
        &mut self,
        arithmetic: Arithmetic,
        output: Target,
        inputs: &[Operand],
        addends: &[(f64, Operand)],
    ) -> Result<()> {
        match self {
            Self::Short(call, _) => {
                call.map(arithmetic, output, inputs);
                addends.iter().for_each(|&(c, x)| {
                    call.map((elementwise::Opcode::Axpy, [c, 0.0]), output, &[x, *output])
                });
                Ok(())
            }
            Self::Queued(call) => call.map(arithmetic, output, inputs, addends),
        }
    }

    /// Asks for the call's next reduction.
    #[inline(always)]
    pub fn reduce<const N: usize>(
        &mut self,
        opcode: reduction::Opcode,
        inputs: [Operand; N],
    ) -> Result<()> {
        match self {
            Self::Short(call, results) => results.push(call.reduce(opcode, &inputs)),
            Self::Queued(call) => {
                call.request(opcode, &inputs.map(Term::Vector), &[0, 1, 2][..N])?
            }
        }
        Ok(())
    }

    /// Stores `output` in the call's own launch.
    pub fn store_now(&mut self, output: Target) {
        if let Self::Queued(call) = self {
            call.store_now(output);
        }
    }

    /// Whether the two are the same memory.
    #[inline]
    pub fn is_same(&self, first: Operand, second: Operand) -> bool {
        match self {
            Self::Short(..) => first.short_address() == second.short_address(),
            Self::Queued(call) => call.region_of(first) == call.region_of(second),
        }
    }
}

/// Passes on `others` if each has the length of `first`. The queue checks their contexts.
#[inline]
fn alike<'a, I: Iterator<Item = Operand<'a>> + Clone>(first: Operand, others: I) -> Result<I> {
    for other in others.clone() {
        same_len(first.len(), other.len())?;
    }
    Ok(others)
}
