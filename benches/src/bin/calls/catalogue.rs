//! Every operation, as a call that can be repeated without its data leaving the normal numbers.

use std::hint::black_box;

use anyhow::Result;
use warpvec::{NVector, Real, arrays};

use crate::operands::{Operands, Rotation};
use crate::peer::{A, B, FACTOR, Routine};
use crate::venue::Venue;

/// How many inputs and outputs the hungriest operation needs.
pub const INPUTS: u64 = 6;
pub const OUTPUTS: u64 = 4;
/// The input that must hold only 1 and -1.
pub const SIGNS: usize = 5;

/// A program is compiled once it has recurred.
const WARM_UP_CALLS: usize = 4;

type Call<T> = fn(&[NVector<T>], &mut [NVector<T>]) -> warpvec::Result<()>;

pub struct Operation<T: Real> {
    pub name: &'static str,
    /// The fewest reads and writes of whole vectors that it needs.
    passes: usize,
    routine: Option<Routine>,
    call: Call<T>,
}

impl<T: Real> Operation<T> {
    /// Races warpvec, with no two calls fused, and the peer.
    pub fn measure(&self, venue: &Venue, data: &mut Rotation<T>) -> Result<()> {
        let (context, call, len) = (&venue.context, self.call, data.vector_len());
        context.flush()?;
        let Operands { x, z } = &mut data.sets[0];
        call(x, z)?;
        let launches = context.counters().launches;
        context.flush()?;
        let is_deferred = context.counters().launches != launches;

        for _ in 0..WARM_UP_CALLS {
            call(x, z).and_then(|()| context.flush())?;
        }
        context.wait_for_compiler();

        let mut race = venue.race();
        race.batch("warpvec", move |data: &mut Rotation<T>, calls| {
            for turn in data.turns(calls) {
                let Operands { x, z } = &mut data.sets[turn];
                call(x, z)?;
                if is_deferred {
                    context.flush()?;
                }
            }
            Ok(())
        });
        if let (Some(peer), Some(routine)) = (&venue.peer, self.routine) {
            peer.enter(&mut race, routine, len);
        }
        venue.record::<T>(self.name, len, self.passes, &race.run(data)?)
    }

    fn beside(self, routine: Routine) -> Self {
        Self { routine: Some(routine), ..self }
    }
}

fn operation<T: Real>(name: &'static str, passes: usize, call: Call<T>) -> Operation<T> {
    Operation { name, passes, routine: None, call }
}

fn keep<Value>(value: Value) {
    black_box(value);
}

fn a<T: Real>() -> T {
    T::narrow(A)
}

fn b<T: Real>() -> T {
    T::narrow(B)
}

/// dot, norm and axpy, which need one input and one output.
pub fn headline<T: Real>() -> [Operation<T>; 3] {
    [
        operation("dot", 2, |x, z| x[0].dot(&z[0]).map(keep)).beside(Routine::Dot),
        operation("norm", 1, |x, _| x[0].norm().map(keep)).beside(Routine::Nrm2),
        operation("axpy", 3, |x, z| z[0].axpy(a(), &x[0])).beside(Routine::Axpy),
    ]
}

pub fn all<T: Real>() -> Vec<Operation<T>> {
    [headline().into(), elementwise(), reductions(), operators(), lists()]
        .into_iter()
        .flatten()
        .collect()
}

fn elementwise<T: Real>() -> Vec<Operation<T>> {
    vec![
        operation("axpby", 3, |x, z| z[0].axpby(a(), &x[0], b())).beside(Routine::Axpby),
        operation("scale", 2, |_, z| z[0].scale(T::narrow(FACTOR))).beside(Routine::Scal),
        operation("copy_from", 2, |x, z| z[0].copy_from(&x[0])).beside(Routine::Copy),
        operation("fill", 1, |_, z| z[0].fill(a())),
        operation("linear_sum", 3, |x, z| z[0].linear_sum(a(), &x[0], b(), &x[1])),
        operation("scale_from", 2, |x, z| z[0].scale_from(a(), &x[0])),
        operation("add_const", 2, |_, z| z[0].add_const(a())),
        operation("add_const_from", 2, |x, z| z[0].add_const_from(&x[0], a())),
        operation("prod_from", 3, |x, z| z[0].prod_from(&x[0], &x[1])),
        operation("mul_by", 3, |x, z| z[0].mul_by(&x[SIGNS])),
        operation("div_from", 3, |x, z| z[0].div_from(&x[0], &x[1])),
        operation("div_by", 3, |x, z| z[0].div_by(&x[SIGNS])),
        operation("abs_from", 2, |x, z| z[0].abs_from(&x[0])),
        operation("abs_in_place", 2, |_, z| z[0].abs_in_place()),
        operation("inv_from", 2, |x, z| z[0].inv_from(&x[0])),
        operation("inv_in_place", 2, |_, z| z[0].inv_in_place()),
        operation("compare", 2, |x, z| z[0].compare(T::one(), &x[0])),
        operation("inv_test", 2, |x, z| z[0].inv_test(&x[0]).map(keep)),
        operation("inv_test_in_place", 2, |_, z| z[0].inv_test_in_place().map(keep)),
        operation("constr_mask", 3, |x, z| z[0].constr_mask(&x[SIGNS], &x[0]).map(keep)),
        operation("try_clone", 2, |x, z| x[0].try_clone().map(|clone| z[0] = clone)),
        operation("copy_within (half)", 1, |x, z| {
            let len = x[0].len();
            z[0].copy_within(..len / 2, len.div_ceil(2))
        }),
    ]
}

fn reductions<T: Real>() -> Vec<Operation<T>> {
    vec![
        operation("l1_norm", 1, |x, _| x[0].l1_norm().map(keep)).beside(Routine::Asum),
        operation("max_norm", 1, |x, _| x[0].max_norm().map(keep)).beside(Routine::Iamax),
        operation("sum", 1, |x, _| x[0].sum().map(keep)),
        operation("min", 1, |x, _| x[0].min().map(keep)),
        operation("max", 1, |x, _| x[0].max().map(keep)),
        operation("min_quotient", 2, |x, _| x[0].min_quotient(&x[1]).map(keep)),
        operation("wl2_norm", 2, |x, _| x[0].wl2_norm(&x[1]).map(keep)),
        operation("wrms_norm", 2, |x, _| x[0].wrms_norm(&x[1]).map(keep)),
        operation("wrms_norm_mask", 3, |x, _| x[0].wrms_norm_mask(&x[1], &x[SIGNS]).map(keep)),
        operation("weighted_square_sum", 2, |x, _| x[0].weighted_square_sum(&x[1]).map(keep)),
        operation("weighted_square_sum_mask", 3, |x, _| {
            x[0].weighted_square_sum_mask(&x[1], &x[SIGNS]).map(keep)
        }),
    ]
}

fn operators<T: Real>() -> Vec<Operation<T>> {
    vec![
        operation("z = x + y * a", 3, |x, z| z[0].assign(&x[0] + &x[1] * a::<T>())),
        operation("z = (x - y) / |-w|", 4, |x, z| z[0].assign((&x[0] - &x[1]) / (-&x[2]).abs())),
        operation("(x * y).eval()", 3, |x, z| (&x[0] * &x[1]).eval().map(|new| z[0] = new)),
        operation("z += x * a", 3, |x, z| {
            z[0] += &x[0] * a::<T>();
            Ok(())
        }),
    ]
}

/// The number in a name is that of the entries in each list.
fn lists<T: Real>() -> Vec<Operation<T>> {
    vec![
        operation("linear_combination 4", 5, |x, z| z[0].linear_combination(&[b(); 4], &x[..4])),
        operation("linear_combination_in_place 4", 6, |x, z| {
            z[0].linear_combination_in_place(&[b(); 5], &x[..4])
        }),
        operation("scale_add_multi 4", 9, |x, z| x[0].scale_add_multi(&[a(); 4], &x[1..5], z)),
        operation("axpy_multi 4", 9, |x, z| x[0].axpy_multi(&[a(); 4], z)),
        operation("dot_multi 4", 5, |x, _| x[0].dot_multi(&x[1..5], black_box(&mut [a(); 4]))),
        operation("arrays::linear_sum 3", 9, |x, z| {
            arrays::linear_sum(a(), &x[..3], b(), &x[3..], &mut z[..3])
        }),
        operation("arrays::axpby 3", 9, |x, z| arrays::axpby(a(), &x[..3], b(), &mut z[..3])),
        operation("arrays::scale_from 3", 6, |x, z| {
            arrays::scale_from(&[b(); 3], &x[..3], &mut z[..3])
        }),
        operation("arrays::scale 3", 6, |_, z| arrays::scale(&[T::narrow(FACTOR); 3], &mut z[..3])),
        operation("arrays::scale_add_multi 2x2", 10, |x, z| {
            arrays::scale_add_multi(&[a(); 2], &x[..2], x[2..].chunks(2), z.chunks_mut(2))
        }),
        operation("arrays::axpy_multi 2x2", 10, |x, z| {
            arrays::axpy_multi(&[a(); 2], &x[..2], z.chunks_mut(2))
        }),
        operation("arrays::linear_combination 3x2", 8, |x, z| {
            arrays::linear_combination(&[b(); 3], x.chunks(2), &mut z[..2])
        }),
        operation("arrays::wrms_norm 3", 6, |x, _| {
            arrays::wrms_norm(&x[..3], &x[3..], black_box(&mut [a(); 3]))
        }),
        operation("arrays::wrms_norm_mask 2", 5, |x, _| {
            arrays::wrms_norm_mask(&x[..2], &x[2..4], &x[SIGNS], black_box(&mut [a(); 2]))
        }),
        operation("arrays::fill 3", 3, |_, z| arrays::fill(a::<T>(), &mut z[..3])),
    ]
}
