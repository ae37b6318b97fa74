//! The vector-array operations.

use warpvec::{NVector, Real, arrays};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::data::{MEDIUM, table, values};
use crate::support::maps::{Map, axpy, combination};
use crate::support::reductions::Reduction;
use crate::support::{aliases, assert_holds};

/// List and vector lengths.
const SHAPES: [(usize, usize); 6] = [(0, 5), (2, 0), (1, 3), (4, 1025), (110, 35), (3, MEDIUM)];
/// The rows in a list of lists.
const ROWS: usize = 3;

pub fn register<T: Real>(suite: &mut Suite) {
    for setups in [setups::PARTITIONINGS, &[setups::UNQUEUED, setups::QUEUED]] {
        cases!(suite.group("arrays").of::<T>().with(setups) =>
            fill::<T>, linear_sum::<T>, chained_entries::<T>, scale::<T>, scale_add_multi::<T>,
            linear_combination::<T>, wrms_norms::<T>);
    }
}

#[track_caller]
fn assert_each<T: Real>(vectors: &[NVector<T>], expected: impl Fn(usize) -> Vec<T>) {
    for (j, vector) in vectors.iter().enumerate() {
        assert_holds(vector, &expected(j), ("entry", j, "of", vectors.len()));
    }
}

/// A list of lists, as values and as vectors.
type Rows<T> = (Vec<Vec<Vec<T>>>, Vec<Vec<NVector<T>>>);

fn rows<T: Real>(rig: &Rig, seed: usize, count: usize, len: usize) -> Outcome<Rows<T>> {
    let lists: Vec<_> = (0..ROWS).map(|row| table(10 * seed + row, count, len)).collect();
    let vectors = lists.iter().map(|row| rig.vectors(row)).collect::<Result<_, _>>()?;
    Ok((lists, vectors))
}

fn fill<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in SHAPES {
        let mut zs = rig.vectors(&table::<T>(1, count, len))?;
        arrays::fill(T::narrow(0.1), &mut zs)?;
        assert_each(&zs, |_| vec![T::narrow(0.1); len]);
    }
    Ok(())
}

fn linear_sum<T: Real>(rig: &Rig) -> Outcome {
    let [a, b] = [1.7, -0.3].map(T::narrow);
    for (count, len) in SHAPES {
        let (lists, mut vectors) = rows::<T>(rig, 1, count, len)?;
        let [xs, ys, zs] = &mut vectors[..] else { unreachable!() };
        arrays::linear_sum(a, &*xs, b, &*ys, &mut *zs)?;
        arrays::axpby(a, &*xs, b, &mut *ys)?;
        let expected =
            |j: usize| Map::axpby.model([&lists[1][j], &lists[0][j], &lists[0][j]], [a, b]).0;
        assert_each(zs, expected);
        assert_each(ys, expected);
    }
    Ok(())
}

/// IDA's history update: entry `j` adds the result of entry `j - 1`.
fn chained_entries<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in SHAPES {
        let mut lists = table::<T>(1, count + 1, len);
        let history = rig.vectors(&lists)?;
        // SAFETY: operands are the same elements or disjoint, and outlive the aliases.
        let outputs = unsafe { aliases(&history[1..]) };
        arrays::linear_sum(T::one(), &history[1..], T::one(), &history[..count], outputs)?;
        for j in 1..=count {
            lists[j] = axpy(T::one(), &lists[j], &lists[j - 1]);
        }
        assert_each(&history, |j| lists[j].clone());
    }
    Ok(())
}

fn scale<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in SHAPES {
        let (c, lists) = (values::<T>(1, count), table::<T>(1, count, len));
        let (mut xs, mut zs) = (rig.vectors(&lists)?, rig.vectors(&table(2, count, len))?);
        arrays::scale_from(&c, &xs, &mut zs)?;
        arrays::scale(&c, &mut xs)?;
        let expected = |j: usize| lists[j].iter().map(|&x| c[j] * x).collect();
        assert_each(&zs, expected);
        assert_each(&xs, expected);
    }
    Ok(())
}

fn scale_add_multi<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in SHAPES {
        let (a, lists) = (values::<T>(1, ROWS), table::<T>(1, count, len));
        let (addends, mut ys) = rows(rig, 1, count, len)?;
        let (xs, (_, mut zs)) = (rig.vectors(&lists)?, rows(rig, 2, count, len)?);
        arrays::scale_add_multi(&a, &xs, &ys, &mut zs)?;
        arrays::axpy_multi(&a, &xs, &mut ys)?;
        for s in 0..ROWS {
            let expected = |j: usize| axpy(a[s], &lists[j], &addends[s][j]);
            assert_each(&zs[s], expected);
            assert_each(&ys[s], expected);
        }
    }
    Ok(())
}

fn linear_combination<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in SHAPES {
        let (c, (lists, xs)) = (values::<T>(1, ROWS), rows::<T>(rig, 1, count, len)?);
        let mut zs = rig.vectors(&table(1, count, len))?;
        arrays::linear_combination(&c, &xs, &mut zs)?;
        // SAFETY: the outputs are the same elements as the first row, which outlives them.
        arrays::linear_combination(&c, &xs, unsafe { aliases(&xs[0]) })?;
        let column = |j: usize| lists.iter().map(|row| &row[j]).collect::<Vec<_>>();
        assert_each(&zs, |j| combination(&c, &column(j), len));
        assert_each(&xs[0], |j| combination(&c, &column(j), len));
    }
    Ok(())
}

fn wrms_norms<T: Real>(rig: &Rig) -> Outcome {
    for (count, len) in SHAPES {
        let ((lists, vectors), id) = (rows::<T>(rig, 1, count, len)?, values::<T>(1, len));
        let (mut plain, mut masked) = (vec![T::nan(); count], vec![T::nan(); count]);
        arrays::wrms_norm(&vectors[0], &vectors[1], &mut plain)?;
        arrays::wrms_norm_mask(&vectors[0], &vectors[1], &rig.vector(&id)?, &mut masked)?;
        for j in 0..count {
            let operands = [&lists[0][j][..], &lists[1][j], &id];
            Reduction::wrms_norm.reference(operands).check(plain[j], (j, count, len));
            Reduction::wrms_norm_mask.reference(operands).check(masked[j], (j, count, len));
        }
    }
    Ok(())
}
