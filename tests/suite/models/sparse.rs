//! Gathers and sparse matrices.

use fastrand::Rng;
use warpvec::{Context, Error, Indices, Real, SparseMatrix};

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::assert_holds;
use crate::support::data::{MEDIUM, values};
use crate::support::sparse::Rows;

pub fn register<T: Real>(suite: &mut Suite) {
    cases!(suite.group("sparse").of::<T>().with(setups::EXECUTIONS) =>
        a_gather_sees_its_source_as_it_was::<T>, products_of_any_shape::<T>,
        long_rows_are_summed_whole::<T>, mistakes_are_typed::<T>);
}

fn a_gather_sees_its_source_as_it_was<T: Real>(rig: &Rig) -> Outcome {
    let (mut rng, two) = (Rng::with_seed(1), T::narrow(2.0));
    for (len, count) in [(1, 7), (5, 0), (MEDIUM, MEDIUM), (MEDIUM, 3), (3, MEDIUM)] {
        let (model, indices) =
            (values::<T>(1, len), Vec::from_iter((0..count).map(|_| rng.u32(..len as u32))));
        let (mut x, at) = (rig.vector(&model)?, Indices::from_slice(&rig.ctx, &indices)?);
        x.scale(two)?;
        let gathered = (x.gather(&at) + T::one()).eval()?;
        x.scale(two)?;
        assert_holds(&x, &Vec::from_iter(model.iter().map(|&x| x * two * two)), "the source");
        let pick = |factor: T| {
            indices.iter().map(|&index| model[index as usize] * factor).collect::<Vec<_>>()
        };
        assert_holds(
            &gathered,
            &Vec::from_iter(pick(two).into_iter().map(|x| x + T::one())),
            (len, count),
        );
        if len == count {
            x.update(|x| x.gather(&at))?;
            assert_holds(&x, &pick(two * two), "in place");
        }
    }
    Ok(())
}

fn products_of_any_shape<T: Real>(rig: &Rig) -> Outcome {
    let mut rng = Rng::with_seed(2);
    for (rows, columns) in [(0, 3), (3, 0), (1, 1), (700, 50), (MEDIUM, MEDIUM + 5)] {
        let (a, b) = (Rows::<T>::random(&mut rng, rows, columns), Rows::random(&mut rng, 9, rows));
        let model = values::<T>(1, columns);
        let (x, squares) = (rig.vector(&model)?, Vec::from_iter(model.iter().map(|&x| x * x)));
        let (first, second) = (a.upload(&rig.ctx)?, b.upload(&rig.ctx)?);
        assert_eq!((first.rows(), first.columns()), (rows, columns));
        assert_holds(&first.times(&x).eval()?, &a.times(&model), (rows, columns));
        assert_holds(
            &second.times(-first.times(&x * &x)).eval()?,
            &b.times(&Vec::from_iter(a.times(&squares).into_iter().map(T::neg))),
            (rows, columns),
        );
        assert_eq!(
            first.times(T::one()).sum()?,
            rig.vector(&a.times(&vec![T::one(); columns]))?.sum()?
        );
    }
    Ok(())
}

fn long_rows_are_summed_whole<T: Real>(rig: &Rig) -> Outcome {
    let (lengths, mut starts) = ([3, 0, 64, 65, 0, 300_000, 4097, 0], vec![0]);
    lengths.iter().for_each(|len| starts.push(starts[starts.len() - 1] + len));
    let columns = Vec::from_iter(lengths.iter().flat_map(|&len| (0..len).map(|at| at % 2)));
    let matrix =
        SparseMatrix::from_csr(&rig.ctx, 2, &starts, &columns, &vec![T::one(); columns.len()])?;
    let x = rig.vector(&[1.0, 3.0].map(T::narrow))?;
    let expected = lengths.map(|len| T::narrow((len + len / 2 * 2).into()));
    assert_eq!(matrix.rows(), lengths.len());
    assert_holds(&matrix.times(&x).eval()?, &expected, "the rows' sums");
    Ok(())
}

fn mistakes_are_typed<T: Real>(rig: &Rig) -> Outcome {
    let (x, mut z) = (rig.vector(&values::<T>(1, 3))?, rig.zeros(2)?);
    let at = Indices::from_slice(&rig.ctx, &[0, u32::MAX])?;
    assert_eq!(z.assign(x.gather(&at)), Err(Error::BadIndex { index: u32::MAX as usize, len: 3 }));
    assert_eq!(
        z.assign(x.gather(&Indices::from_slice(&Context::cpu(), &[0, 1])?)),
        Err(Error::ContextMismatch)
    );
    assert_eq!(
        z.assign(x.gather(&Indices::from_slice(&rig.ctx, &[0])?)),
        Err(Error::LengthMismatch { expected: 2, found: 1 })
    );

    let matrix = |starts: &[u32], columns: &[u32]| {
        SparseMatrix::from_csr(&rig.ctx, 4, starts, columns, &[T::one(); 2])
    };
    for (starts, bad_row) in [(&[][..], 0), (&[1, 2], 0), (&[0, 3, 2], 2), (&[0, 1, 1], 2)] {
        assert!(
            matches!(matrix(starts, &[0, 1]), Err(Error::BadRowStart { row, .. }) if row == bad_row),
            "{starts:?}"
        );
    }
    assert_eq!(matrix(&[0, 1, 2], &[0, 4]).err(), Some(Error::BadIndex { index: 4, len: 4 }));
    assert!(matches!(matrix(&[0, 1, 2], &[0]), Err(Error::CountMismatch { .. })));
    assert_eq!(
        z.assign(matrix(&[0, 1, 2], &[0, 1])?.times(&x)),
        Err(Error::LengthMismatch { expected: 4, found: 3 })
    );
    assert_holds(&z, &[T::zero(); 2], "after the refusals");
    Ok(())
}
