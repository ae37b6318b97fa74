//! The calls that control a vector's stream and queue, and that ask about it.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use warpvec::{Context, Error, MemoryKind, Queueing};

use super::abi::{Handle, status};
use super::contexts::SharedContext;
use super::failure::{Fault, Result, latest_refusal};
use super::operation::drain;

/// `WarpvecCounters`
#[repr(C)]
struct Counters {
    launches: u64,
    waits: u64,
    bytes_moved: u64,
}

fn with_context(call: &str, v: Handle, body: impl FnOnce(&SharedContext) -> Result<()>) -> c_int {
    status(v.attempt(call, || body(&v.state()?.family.context)))
}

fn unsigned(number: c_int) -> Result<u32> {
    number.try_into().map_err(|_| Fault::Misuse("a count is negative"))
}

#[unsafe(no_mangle)]
extern "C" fn N_VIsOnGpu_Warpvec(v: Handle) -> c_int {
    v.state().is_ok_and(|state| state.family.context.is_gpu()).into()
}

#[unsafe(no_mangle)]
extern "C" fn N_VIsManagedMemory_Warpvec(v: Handle) -> c_int {
    let kind = v.state().map(|state| match state.storage() {
        Ok(storage) if state.len > 0 => storage.vector().memory_kind(),
        _ => state.family.kind,
    });
    (kind == Ok(MemoryKind::Managed)).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn N_VSetStream_Warpvec(v: Handle, stream: *mut c_void) -> c_int {
    status(v.attempt("N_VSetStream_Warpvec", || {
        let device = v.state()?.family.context.device().ok_or(Error::NeedsGpu)?.index;
        // SAFETY: the header puts the same duty on the caller.
        let context = unsafe { SharedContext::on_stream(device, stream) }?;
        v.change(|state| state.move_to(context))
    }))
}

#[unsafe(no_mangle)]
extern "C" fn N_VGetStream_Warpvec(v: Handle) -> *mut c_void {
    let stream = v.state().ok().and_then(|state| state.family.context.cuda_stream());
    stream.map_or(null_mut(), |stream| stream.cu_stream().cast())
}

#[unsafe(no_mangle)]
extern "C" fn N_VSetPartitioning_Warpvec(
    v: Handle,
    stream_block: c_int,
    stream_grid: c_int,
    reduce_block: c_int,
    reduce_grid: c_int,
) -> c_int {
    with_context("N_VSetPartitioning_Warpvec", v, |context| {
        let stream = [unsigned(stream_block)?, unsigned(stream_grid)?];
        Ok(context.set_partitioning(stream, [unsigned(reduce_block)?, unsigned(reduce_grid)?])?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn N_VSetThreads_Warpvec(v: Handle, count: c_int) -> c_int {
    with_context("N_VSetThreads_Warpvec", v, |context| {
        Ok(context.set_threads(unsigned(count)? as usize)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn N_VSetQueueing_Warpvec(v: Handle, on: c_int) -> c_int {
    let queueing = if on != 0 { Queueing::Auto } else { Queueing::Off };
    with_context("N_VSetQueueing_Warpvec", v, |context| Ok(context.set_queueing(queueing)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn N_VGetCounters_Warpvec(v: Handle, out: *mut Counters) -> c_int {
    with_context("N_VGetCounters_Warpvec", v, |context| {
        let warpvec::Counters { launches, waits, bytes_moved, .. } = context.counters();
        let out = std::ptr::NonNull::new(out).ok_or(Fault::Misuse("the output is NULL"))?;
        // SAFETY: the caller passes room for the counters.
        unsafe { out.write(Counters { launches, waits, bytes_moved }) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn N_VTrimMemory_Warpvec(v: Handle) -> c_int {
    with_context("N_VTrimMemory_Warpvec", v, |context| Ok(context.trim_memory()?))
}

#[unsafe(no_mangle)]
extern "C" fn N_VFlush_Warpvec(v: Handle) -> c_int {
    status(drain("N_VFlush_Warpvec", v, Context::flush))
}

#[unsafe(no_mangle)]
extern "C" fn N_VSynchronize_Warpvec(v: Handle) -> c_int {
    status(drain("N_VSynchronize_Warpvec", v, Context::synchronize))
}

#[unsafe(no_mangle)]
extern "C" fn N_VGetError_Warpvec(v: Handle) -> *const c_char {
    if v.is_null() {
        latest_refusal()
    } else {
        v.state().map_or(null(), |state| state.family.health.message())
    }
}

#[unsafe(no_mangle)]
extern "C" fn N_VClearError_Warpvec(v: Handle) {
    v.take_failure();
}
