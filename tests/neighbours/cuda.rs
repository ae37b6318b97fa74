//! The driver, and the program's own use of it.

use warpvec::cudarc::driver::{CudaContext, result};
use warpvec::{Context, Error, NVector};

use crate::{Case, Outcome, case};

/// What the toolkit's stub does: it answers `CUDA_ERROR_STUB_LIBRARY`.
const STUB: (&str, &str) = ("libcuda.so", "int cuInit(unsigned flags) { return 34; }");
const DRIVER_OF_THREE: (&str, &str) = (
    "libcuda.so.1",
    "int cuInit(unsigned flags) { return 0; }
     int cuDriverGetVersion(int* version) { *version = 12000; return 0; }
     int cuDeviceGetCount(int* count) { *count = 3; return 0; }",
);

pub const CASES: &[Case] = &[
    Case { libraries: &[STUB, DRIVER_OF_THREE], ..case!(a_stub_does_not_hide_the_driver) },
    Case { libraries: &[STUB], needs_gpu: true, ..case!(the_gpu_works_behind_a_stub) },
    Case { needs_gpu: true, ..case!(the_threads_context_stays_current) },
];

fn a_stub_does_not_hide_the_driver() -> Outcome {
    assert_eq!(Context::default_device()?, Some(0));
    assert_eq!(Context::cuda(7).unwrap_err(), Error::NoSuchDevice { index: 7, count: 3 });
    Ok(())
}

fn the_gpu_works_behind_a_stub() -> Outcome {
    let ctx = Context::new()?;
    assert!(ctx.is_gpu());
    assert_eq!(NVector::from_slice(&ctx, &[3.0, 4.0])?.norm()?, 5.0);
    Ok(())
}

/// A second context on the one GPU stands for another device.
fn the_threads_context_stays_current() -> Outcome {
    let programs = CudaContext::new_non_primary(0, 0)?;
    let is_current = || result::ctx::get_current() == Ok(Some(programs.cu_ctx()));
    let ctx = Context::cuda(0)?;
    let x = NVector::from_slice(&ctx, &[3.0, 4.0])?;
    assert!(x.norm()? == 5.0 && is_current());
    drop((x, ctx));
    assert!(is_current());
    Ok(())
}
