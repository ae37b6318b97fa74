//! Life under a cap on the address space.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use warpvec::{Context, Error, NVector};

use crate::{Case, Outcome, case};

pub const CASES: &[Case] = &[
    case!(a_norm_works_after_memory_has_run_out),
    case!(the_cache_makes_way_for_to_vec),
    case!(a_dropped_vector_makes_way_for_the_program),
];

const BYTES: usize = 200 << 20;
const LEN: usize = BYTES / size_of::<f64>();

/// Caps the address space at what is in use, and `bytes` more.
fn allow(bytes: usize) -> Outcome {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
    let used = size.unwrap_or_default().trim().parse::<u64>()? << 10;
    let limit = Rlimit { current: Some(used + bytes as u64), ..getrlimit(Resource::As) };
    Ok(setrlimit(Resource::As, limit)?)
}

fn a_norm_works_after_memory_has_run_out() -> Outcome {
    let ctx = Context::cpu();
    let mut x = NVector::<f64>::zeros(&ctx, 1 << 20)?;
    x.fill(2.0)?;
    let mut hoard = Vec::with_capacity(1 << 16);
    allow(32 << 20)?;
    for len in [1 << 20, 1 << 15, 1 << 11] {
        let error = loop {
            match NVector::<f64>::zeros(&ctx, len) {
                Ok(vector) => hoard.push(vector),
                Err(error) => break error,
            }
        };
        assert!(matches!(error, Error::OutOfMemory { .. }));
        assert_eq!(x.norm()?, 2048.0);
    }
    Ok(())
}

fn the_cache_makes_way_for_to_vec() -> Outcome {
    let ctx = Context::cpu();
    let mut x = NVector::<f64>::zeros(&ctx, LEN / 2)?;
    x.fill(3.0)?;
    drop(NVector::<f64>::zeros(&ctx, LEN)?);
    assert_eq!(ctx.memory_stats().cached_bytes, BYTES);
    allow(BYTES / 8)?;
    assert_eq!(x.to_vec()?.last(), Some(&3.0));
    Ok(())
}

fn a_dropped_vector_makes_way_for_the_program() -> Outcome {
    let ctx = Context::cpu();
    allow(BYTES * 3 / 2)?;
    assert_eq!(NVector::<f64>::zeros(&ctx, LEN)?.max_norm()?, 0.0);
    Ok(Vec::<u8>::new().try_reserve_exact(BYTES)?)
}
