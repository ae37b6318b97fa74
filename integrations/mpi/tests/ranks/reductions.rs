//! A distributed vector gives what one vector with all the elements gives.

use approx::relative_eq;
use warpvec::{Context, NVector, Real};
use warpvec_mpi::DistributedVector;

use crate::Outcome;
use crate::job::{EVEN, FIRST_EMPTY, Job, UNEVEN, with_all_reduces};

fn wave<T: Real>(len: usize, frequency: f64, offset: f64) -> Vec<T> {
    (0..len).map(|i| T::narrow((i as f64 * frequency).sin() + offset)).collect()
}

/// Compares every reduction of `x`, with weights `w`, under each split.
fn compare<T: Real>(job: &Job, x: &[T], w: &[T]) -> Outcome {
    let id: Vec<T> = (0..x.len()).map(|i| T::narrow(f64::from(i % 3 != 1))).collect();
    let cpu = Context::cpu();
    let [whole_x, whole_w, whole_id] = [x, w, &id].map(|values| NVector::from_slice(&cpu, values));
    let whole = (whole_x?, whole_w?, whole_id?);
    let check = |name: &str, found: T, expected: T| {
        let (found, expected) = (found.widen(), expected.widen());
        assert!(job.is_same_everywhere(found), "{name} differs between ranks");
        let tolerance = 64.0 * T::epsilon().widen();
        let close = relative_eq!(found, expected, epsilon = 0.0, max_relative = tolerance);
        assert!(
            close || (found.is_nan() && expected.is_nan()),
            "{name}: {found:e}, not {expected:e}"
        );
    };

    for split in [EVEN, UNEVEN, FIRST_EMPTY] {
        let [x, w, id] = [x, w, &id].map(|values| job.distribute(values, split));
        let parts = (x?, w?, id?);
        let (x, w, id) = &parts;
        assert_eq!(x.global_len(), whole.0.len() as u64);

        macro_rules! check_each {
            ($($method:ident($($operand:tt),*)),*) => {$(
                let found = with_all_reduces(1, || x.$method($(&parts.$operand),*))?;
                check(stringify!($method), found, whole.0.$method($(&whole.$operand),*)?);
            )*};
        }
        check_each!(
            dot(1),
            sum(),
            l1_norm(),
            weighted_square_sum(1),
            weighted_square_sum_mask(1, 2)
        );
        check_each!(
            min(),
            max(),
            max_norm(),
            norm(),
            wl2_norm(1),
            wrms_norm(1),
            wrms_norm_mask(1, 2)
        );

        let least = with_all_reduces(1, || x.min_quotient(id))?;
        let expected = whole.0.min_quotient(&whole.2)?;
        assert_eq!(least.is_some(), expected.is_some());
        check("min_quotient", least.unwrap_or_default(), expected.unwrap_or_default());

        let dots = with_all_reduces(1, || x.dot_multi(&[w, id]))?;
        let norms = with_all_reduces(1, || DistributedVector::wrms_norms(&[x, x], &[w, id]))?;
        let masked =
            with_all_reduces(1, || DistributedVector::wrms_norms_mask(&[x, x], &[w, id], id))?;
        for (j, other) in [&whole.1, &whole.2].into_iter().enumerate() {
            check("dot_multi", dots[j], whole.0.dot(other)?);
            check("wrms_norms", norms[j], whole.0.wrms_norm(other)?);
            check("wrms_norms_mask", masked[j], whole.0.wrms_norm_mask(other, &whole.2)?);
        }
    }
    Ok(())
}

pub fn match_one_vector(job: &Job) -> Outcome {
    for len in [0, 1, 2, 7, 50_001] {
        compare::<f64>(job, &wave(len, 0.7, 0.6), &wave(len, 1.3, 1.5))?;
        compare::<f32>(job, &wave(len, 0.7, -1.2), &wave(len, 1.3, 1.5))?;
    }
    Ok(())
}

pub fn keep_extreme_values(job: &Job) -> Outcome {
    let (ordinary, w) = (wave::<f64>(6, 0.7, 1.5), wave::<f64>(6, 1.3, 1.5));
    for position in 0..6 {
        for special in [f64::NAN, -f64::NAN, f64::INFINITY, -f64::INFINITY, 1e300] {
            let mut x = ordinary.clone();
            x[position] = special;
            compare(job, &x, &w)?;
        }
    }
    compare(job, &[f64::NAN, f64::INFINITY, -f64::NAN], &[1.0; 3])?;
    compare(job, &[0.0, -0.0, 0.0], &[1.0; 3])?;

    // The last two put neighbouring ranks' squares in differently scaled sums.
    for scale in [1e300, 1e-300, 2f64.powi(479), 2f64.powi(-481)] {
        let x = job.distribute(&[3.0 * scale, 0.0, 0.0, 4.0 * scale], EVEN)?;
        assert!(relative_eq!(x.norm()? / scale, 5.0, max_relative = 1e-15), "{scale:e}");
        compare(job, &[scale, 0.0, 3.0 * scale], &[1.0; 3])?;
    }
    compare(job, &[1e30f32, 2e30, 3e30], &[1.0; 3])?;

    // The first rank's own mean-square norm overflows, and the whole vector's does not.
    let (mut x, mut w) = ([0.0; 9], [1.0; 9]);
    (x[0], w[0]) = (1e308, 4.5);
    let norm = job.distribute(&x, UNEVEN)?.wrms_norm(&job.distribute(&w, UNEVEN)?)?;
    assert!(relative_eq!(norm, 1.5e308, max_relative = 1e-15), "{norm:e}");
    Ok(())
}

pub fn follow_local_updates(job: &Job) -> Outcome {
    let counting: Vec<f64> = (0..100_000).map(f64::from).collect();
    let x = job.distribute(&counting, EVEN)?;
    let mut y = with_all_reduces(1, || x.try_clone())?;
    job.context.flush()?;

    let before = job.context.counters();
    with_all_reduces(0, || {
        y.update(|y| y.axpy(2.0, x.local()));
        y.update(|y| y.add_const(1.0));
    });
    assert_eq!(y.max()?, 299_998.0);
    assert_eq!((job.context.counters() - before).launches, 1);
    let expected: Vec<f64> = counting.iter().map(|x| 3.0 * x + 1.0).collect();
    assert_eq!(y.local().to_vec()?, job.part(&expected, EVEN));

    // Only the first rank has a zero.
    let mut z = x.try_clone()?;
    assert!(!with_all_reduces(1, || z.inv_test(&x))?);
    assert!(!z.inv_test_in_place()?);
    assert!(z.inv_test(&y)?);
    assert_eq!(z.min()?, 1.0 / 299_998.0);
    let positive = job.distribute(&vec![2.0; counting.len()], EVEN)?;
    assert!(!with_all_reduces(1, || z.constr_mask(&positive, &x))?);
    assert_eq!(z.sum()?, 1.0);
    assert!(z.constr_mask(&positive, &y)?);
    Ok(())
}
