//! The operations on one vector and a list.

use warpvec::Real;

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::data::{MEDIUM, medium, table, values};
use crate::support::maps::{axpy, combination};
use crate::support::reductions::Reduction;
use crate::support::{aliases, assert_holds, assert_same};

/// List and vector lengths. The lists pass the limits of one launch: 16 reductions, 64 stores and
/// 96 values.
const SHAPES: [(usize, usize); 8] =
    [(0, 5), (3, 0), (1, 1), (3, 1025), (17, 1025), (130, 67), (5, MEDIUM), (70, 2100)];

pub fn register<T: Real>(suite: &mut Suite) {
    cases!(suite.group("").of::<T>().with(setups::ALL) =>
        linear_combination::<T>, scale_add_multi::<T>, dot_multi::<T>, lists_that_own_their_vectors::<T>);
}

/// Pinned and managed memory is slow to allocate, so it gets only the short lists.
fn shapes(rig: &Rig) -> impl Iterator<Item = (usize, usize)> {
    let most = if rig.setup.kind == warpvec::MemoryKind::Device { usize::MAX } else { 3 };
    SHAPES.into_iter().filter(move |&(count, _)| count <= most)
}

fn linear_combination<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in shapes(rig) {
        let (c, lists) = (values::<T>(1, count), table::<T>(1, count, len));
        let (xs, expected) = (rig.vectors(&lists)?, combination(&c, &lists, len));
        let mut z = rig.vector(&vec![T::nan(); len])?;
        z.linear_combination(&c, &xs)?;
        assert_holds(&z, &expected, (count, len));
        let Some(first) = xs.first() else { continue };

        z.copy_from(first)?;
        z.linear_combination_in_place(&c, &xs[1..])?;
        assert_holds(&z, &expected, ("in place", count, len));

        // SAFETY: the output is the same elements as the first input, which outlives it.
        unsafe { first.alias() }.linear_combination(&c, &xs)?;
        assert_holds(first, &expected, ("aliased", count, len));
    }
    Ok(())
}

fn scale_add_multi<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in shapes(rig) {
        let (a, x, lists) = (values::<T>(1, count), values::<T>(2, len), table(1, count, len));
        let (vector, mut ys) = (rig.vector(&x)?, rig.vectors(&lists)?);
        let mut zs = rig.vectors(&table(2, count, len))?;
        vector.scale_add_multi(&a, &ys, &mut zs)?;
        vector.axpy_multi(&a, &mut ys)?;
        // SAFETY: each output is the same elements as its input, which outlives it.
        vector.scale_add_multi(&a, &ys, unsafe { aliases(&ys) })?;
        for j in 0..count {
            let once = axpy(a[j], &x, &lists[j]);
            assert_holds(&zs[j], &once, (j, count, len));
            assert_holds(&ys[j], &axpy(a[j], &x, &once), ("in place", j, count, len));
        }
    }
    Ok(())
}

fn dot_multi<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in shapes(rig)
        .chain([(if rig.setup.blocks.is_some() { 18 } else { 2 }, medium::<T>(rig.setup))])
    {
        let (x, lists) = (values::<T>(1, len), table::<T>(1, count, len));
        let (mut vector, ys) = (rig.vector(&x)?, rig.vectors(&lists)?);
        vector.scale(-T::one())?;
        let mut dots = vec![T::nan(); count];
        vector.dot_multi(&ys, &mut dots)?;
        for (&dot, y) in dots.iter().zip(&lists) {
            Reduction::dot.reference([&x, y, y]).check(-dot, (count, len));
        }
        let singly: Vec<T> = ys.iter().map(|y| vector.dot(y)).collect::<Result<_, _>>()?;
        assert_same(&dots, &singly, ("against single dots", count, len));

        warpvec::arrays::dot(&ys, ys.iter().rev(), &mut dots)?;
        let pairs = ys.iter().zip(ys.iter().rev());
        let singly: Vec<T> = pairs.map(|(x, y)| x.dot(y)).collect::<Result<_, _>>()?;
        assert_same(&dots, &singly, ("pairs against single dots", count, len));
    }
    Ok(())
}

/// A vector dropped too early would hand its memory to the next one.
fn lists_that_own_their_vectors<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in shapes(rig).take(5) {
        let (c, lists) = (values::<T>(1, count), table::<T>(1, count, len));
        let mut z = rig.vector(&vec![T::nan(); len])?;
        let live_bytes = rig.ctx.memory_stats().live_bytes;
        z.linear_combination(&c, lists.iter().map(|list| rig.vector(list).expect("a vector")))?;
        assert_eq!(rig.ctx.memory_stats().live_bytes, live_bytes);
        assert_holds(&z, &combination(&c, &lists, len), (count, len));
    }
    Ok(())
}
