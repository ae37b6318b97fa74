//! Shifted and disjoint views, and the pitched array.

use warpvec::{NVectorArray, arrays};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::{MEDIUM, table, values};
use crate::support::maps::{axpy, combination};

pub fn register(suite: &mut Suite) {
    cases!(suite.group("views").with(setups::KINDS) =>
        a_stencil_of_shifted_views,
        threads_work_on_disjoint_halves,
        rows_serve_as_lists,
        arrays_may_be_empty,
    );
}

/// Each step reads three overlapping views of what the step before it wrote.
fn a_stencil_of_shifted_views(rig: &Rig) -> Outcome {
    const WEIGHTS: [f64; 3] = [0.3, -0.6, 0.3];
    for len in [3, 1026, MEDIUM] {
        let (mut model, inner) = (values::<f64>(1, len), len - 2);
        let (mut u, mut change) = (rig.vector(&model)?, rig.zeros(inner)?);
        for _ in 0..5 {
            let shifted = [u.slice(..inner)?, u.slice(1..=inner)?, u.slice(2..)?];
            change.linear_combination(&WEIGHTS, shifted)?;
            u.slice_mut(1..=inner)?.axpy(0.9, &change)?;

            let change = combination(&WEIGHTS, &[0, 1, 2].map(|by| &model[by..by + inner]), inner);
            let next = axpy(0.9, &change, &model[1..=inner]);
            model[1..=inner].copy_from_slice(&next);
        }
        assert_holds(&u, &model, len);
    }
    Ok(())
}

fn threads_work_on_disjoint_halves(rig: &Rig) -> Outcome {
    let mut x = rig.zeros::<f64>(MEDIUM)?;
    let (mut left, mut right) = x.split_at_mut(1001)?;
    let on_host = |value: &mut f64| *value += 2.0;
    std::thread::scope(|scope| {
        let host = scope.spawn(|| {
            (0..50).try_for_each(|_| {
                left.host_read_write().map(|mut it| it.iter_mut().for_each(on_host))
            })
        });
        (0..50).try_for_each(|_| right.add_const(1.0).and(right.sum().map(drop)))?;
        host.join().expect("no panic")
    })?;
    assert_holds(&x, &[vec![100.0; 1001], vec![50.0; MEDIUM - 1001]].concat(), "both halves");
    Ok(())
}

fn rows_serve_as_lists(rig: &Rig) -> Outcome {
    let (count, len) = (20, 1001);
    let (lists, c, x) = (table::<f32>(1, count, len), values(1, count), values(2, len));
    let mut array = NVectorArray::zeros_in(&rig.ctx, count, len, rig.setup.kind)?;
    assert_eq!((array.row_count(), array.row_len(), array.pitch()), (count, len, 1024));
    array.rows_mut().zip(&lists).try_for_each(|(mut row, list)| row.copy_from_slice(list))?;

    let mut z = rig.vector(&x)?;
    z.axpy_multi(&c, &mut array)?;
    z.linear_combination(&c, &array)?;
    let rows: Vec<_> = (0..count).map(|j| axpy(c[j], &x, &lists[j])).collect();
    assert_holds(&z, &combination(&c, &rows, len), "the combination");
    assert_holds(&array.row(7)?, &rows[7], "one row");

    arrays::fill(1.0, &mut array)?;
    assert_eq!(array.as_flat().l1_norm()?, (count * len) as f32, "the padding must stay zero");
    Ok(())
}

fn arrays_may_be_empty(rig: &Rig) -> Outcome {
    for (count, len) in [(0, 5), (3, 0)] {
        let array = NVectorArray::<f64>::zeros_in(&rig.ctx, count, len, rig.setup.kind)?;
        let mut dots = vec![7.0; count];
        rig.zeros(len)?.dot_multi(&array, &mut dots)?;
        assert_eq!((array.rows().len(), dots), (count, vec![0.0; count]));
    }
    Ok(())
}
