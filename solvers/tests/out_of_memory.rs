//! Memory runs out at each of a solver's allocations in turn. The limit is on the whole process, so
//! this test has one to itself.

#![cfg(target_os = "linux")]

use anyhow::{Context as _, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use warpvec::{Context, Error, NVector};
use warpvec_ode::{SolveError, Solver};

const LEN: usize = 1 << 19;
const END: f64 = 1e-3;

/// Runs `work` with room for only `spare_bytes` more address space.
fn with_spare_memory<R>(spare_bytes: usize, work: impl FnOnce() -> R) -> Result<R> {
    let sizes = std::fs::read_to_string("/proc/self/statm")?;
    let pages: usize = sizes.split(' ').next().context("no size")?.parse()?;
    let allowed = pages * rustix::param::page_size() + spare_bytes;
    let before = getrlimit(Resource::As);
    setrlimit(Resource::As, Rlimit { current: Some(allowed as u64), ..before })?;
    let result = work();
    setrlimit(Resource::As, before)?;
    Ok(result)
}

#[test]
fn running_out_of_memory_is_an_error_that_can_be_retried() -> Result<()> {
    for is_stiff in [true, false] {
        let ctx = Context::cpu();
        ctx.set_threads(1)?;
        let y0 = NVector::from_slice(&ctx, &vec![1.0; LEN])?;
        let mut solver = if is_stiff {
            Solver::stiff(0.0, &y0, |_t, y, dy| Ok(dy.assign(-y)?))
        } else {
            Solver::non_stiff(0.0, &y0, |_t, y, dy| Ok(dy.assign(-y)?))
        }?;
        let mut failures = 0;
        loop {
            ctx.trim_memory()?;
            let spare_bytes = (2 * failures + 1) * LEN * size_of::<f64>() / 2;
            match with_spare_memory(spare_bytes, || solver.advance_to(END).map(drop))? {
                Ok(()) => break,
                Err(SolveError::Vector(Error::OutOfMemory { .. })) => failures += 1,
                Err(other) => panic!("after {failures} failures: {other:?}"),
            }
            assert!((solver.state().min()? - (-solver.time()).exp()).abs() < 1e-6);
        }
        assert!(failures >= 5, "only {failures} allocations failed");
        assert!((solver.state().min()? - (-END).exp()).abs() < 1e-6);
    }
    Ok(())
}
