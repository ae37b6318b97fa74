//! Whichever rank fails, and however, all ranks get its error and can go on.

use warpvec::NVector;
use warpvec_mpi::mpi::traits::Communicator;
use warpvec_mpi::{DistributedVector, Ranks, Result};

use crate::Outcome;
use crate::job::{EVEN, Job};

#[track_caller]
fn assert_failed<T>(result: Result<T>, rank: usize, cause: &str) {
    let error = result.err().expect("an error on every rank");
    assert_eq!(error.rank as usize, rank);
    assert!(error.cause.contains(cause), "{error}");
}

pub fn reach_every_rank(job: &Job) -> Outcome {
    let (ranks, mut x) = (&job.ranks, job.distribute(&[1.0; 6], EVEN)?);
    for culprit in 0..job.size() {
        let fails = job.rank() == culprit;
        let zeros = |len| DistributedVector::<f64>::new(ranks, NVector::zeros(&job.context, len));
        assert_failed(zeros(if fails { usize::MAX } else { 2 }), culprit, "overflow");
        assert_failed(ranks.agree(if fails { Err("no mesh") } else { Ok(()) }), culprit, "no mesh");

        // A reduction that is refused changes nothing, so the next one works.
        let longer = zeros(x.local().len() + usize::from(fails))?;
        assert_failed(x.dot(&longer), culprit, "differ in length");
        assert_failed(x.dot_multi(&[&x, &longer]), culprit, "differ in length");
        assert_failed(x.wrms_norm(&longer), culprit, "differ in length");
        assert_failed(x.min_quotient(&longer), culprit, "differ in length");
        assert_failed(x.inv_test(&longer), culprit, "differ in length");
        assert_eq!(x.sum()?, 6.0);

        // A failed update leaves wrong values, so it sticks.
        x.update(|x| x.axpy(1.0, longer.local()));
        assert_failed(x.max(), culprit, "differ in length");
        assert_failed(longer.norm(), culprit, "differ in length");
        assert_failed(x.try_clone(), culprit, "differ in length");
        ranks.clear_failure();

        // `+=` panics on the mismatch.
        x.update(|x| {
            *x += longer.local();
            Ok(())
        });
        assert_failed(ranks.check(), culprit, "differ in length");
        ranks.clear_failure();
        assert_eq!(x.sum()?, 6.0);
    }

    let others = Ranks::new(ranks.communicator().duplicate());
    let stranger = DistributedVector::new(&others, x.local().try_clone())?;
    assert_failed(x.dot(&stranger), 0, "different sets of ranks");
    assert_failed(DistributedVector::wrms_norms(&[&x, &x], &[&x]), 0, "lists differ");

    ranks.fail("");
    assert_eq!(ranks.check().expect_err("a failure without words").cause, "");
    ranks.clear_failure();

    ranks.fail(format!("reason {}", job.rank()));
    ranks.fail("a later one");
    assert_failed(x.l1_norm(), 0, "reason 0");
    Ok(())
}

/// The others are in a call of their own.
pub fn panic_on_one_rank(job: &Job) -> Outcome {
    assert!(job.rank() != 1, "it is too hot");
    job.is_same_everywhere(1.0);
    Ok(())
}

/// They are neighbours, so the second hears of the others' calls only from the first.
pub fn leave_on_two_ranks(job: &Job) -> Outcome {
    let x = job.distribute(&[1.0; 8], crate::job::EVEN)?;
    if [1, 2].contains(&job.rank()) {
        return Ok(());
    }
    assert!(x.max_norm().is_err());
    Ok(x.sum().map(drop)?)
}
