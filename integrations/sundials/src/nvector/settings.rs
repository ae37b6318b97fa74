//! The calls that control a vector's stream and queue, and that ask about it.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use warpvec::{Context, Error, MemoryKind, Queueing};

use super::abi::{Handle, status};
use super::contexts::SharedContext;
use super::failure::{Fault, Result, attempt, latest_refusal};
use super::operation::drain;
use super::state::State;

/// `WarpvecCounters`
#[derive(Default)]
#[repr(C)]
struct Counters {
    launches: u64,
    waits: u64,
    bytes_moved: u64,
}

/// Runs `body` on each context that `v`'s family has used.
fn with_contexts(
    call: &str,
    v: Handle,
    mut body: impl FnMut(&SharedContext) -> Result<()>,
) -> c_int {
    let contexts = || v.change(|state| Ok(state.contexts()));
    status(attempt(call, || contexts()?.iter().try_for_each(|context| body(context))))
}

fn unsigned(number: c_int) -> Result<u32> {
    number.try_into().map_err(|_| Fault::Misuse("a count is negative"))
}

#[unsafe(no_mangle)]
extern "C" fn N_VIsOnGpu_Warpvec(v: Handle) -> c_int {
    let is_on_gpu = |State { traits, .. }: &mut State| {
        Ok(traits.context.is_gpu() || traits.is_movable && traits.family.placement.offers_gpu())
    };
    (v.change(is_on_gpu) == Ok(true)).into()
}

/// Whether the table needs the device's getter and setter. It does not start CUDA to find out.
#[unsafe(no_mangle)]
extern "C" fn warpvec_may_use_gpu(v: Handle) -> c_int {
    (v.change(|state| Ok(state.traits.context.is_gpu() || state.traits.is_movable)) == Ok(true))
        .into()
}

#[unsafe(no_mangle)]
extern "C" fn N_VIsManagedMemory_Warpvec(v: Handle) -> c_int {
    let kind = v.change(|state| match state.view() {
        Ok(view) if !(view.is_empty() || state.traits.explicit_copies) => Ok(view.memory_kind()),
        _ => Ok(state.traits.kind),
    });
    (kind == Ok(MemoryKind::Managed)).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn N_VSetStream_Warpvec(v: Handle, stream: *mut c_void) -> c_int {
    let set = |state: &mut State| {
        state.settle_on_gpu()?;
        let device = state.traits.context.device().ok_or(Error::NeedsGpu)?.index;
        // SAFETY: the header puts the same duty on the caller.
        state.move_to(unsafe { SharedContext::on_stream(device, stream) }?)?;
        state.traits.reduction_stream = None;
        state.drop_former_views();
        Ok(())
    };
    status(attempt("N_VSetStream_Warpvec", || v.change(set)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn N_VSetReductionStream_Warpvec(v: Handle, stream: *mut c_void) -> c_int {
    let set = |state: &mut State| {
        state.settle_on_gpu()?;
        state.traits.context.device().ok_or(Error::NeedsGpu)?;
        let own = state.traits.context.raw_stream();
        state.traits.reduction_stream = Some(stream).filter(|&stream| stream != own);
        Ok(())
    };
    status(attempt("N_VSetReductionStream_Warpvec", || v.change(set)))
}

#[unsafe(no_mangle)]
extern "C" fn N_VGetStream_Warpvec(v: Handle) -> *mut c_void {
    v.change(|state| Ok(state.traits.context.raw_stream())).unwrap_or(null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn N_VSetPartitioning_Warpvec(
    v: Handle,
    stream_block: c_int,
    stream_grid: c_int,
    reduce_block: c_int,
    reduce_grid: c_int,
) -> c_int {
    with_contexts("N_VSetPartitioning_Warpvec", v, |context| {
        let stream = [unsigned(stream_block)?, unsigned(stream_grid)?];
        Ok(context.set_partitioning(stream, [unsigned(reduce_block)?, unsigned(reduce_grid)?])?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn N_VSetThreads_Warpvec(v: Handle, count: c_int) -> c_int {
    status(attempt("N_VSetThreads_Warpvec", || v.change(|state| state.set_threads(count))))
}

#[unsafe(no_mangle)]
extern "C" fn N_VSetQueueing_Warpvec(v: Handle, on: c_int) -> c_int {
    let queueing = if on != 0 { Queueing::Auto } else { Queueing::Off };
    with_contexts("N_VSetQueueing_Warpvec", v, |context| Ok(context.set_queueing(queueing)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn N_VGetCounters_Warpvec(v: Handle, out: *mut Counters) -> c_int {
    status(attempt("N_VGetCounters_Warpvec", || {
        let out = std::ptr::NonNull::new(out).ok_or(Fault::Misuse("the output is NULL"))?;
        let mut total = Counters::default();
        for counters in v.change(|state| Ok(state.contexts()))?.iter().map(|of| of.counters()) {
            total.launches += counters.launches;
            total.waits += counters.waits;
            total.bytes_moved += counters.bytes_moved;
        }
        // SAFETY: the caller passes room for the counters.
        unsafe { out.write(total) };
        Ok(())
    }))
}

#[unsafe(no_mangle)]
extern "C" fn N_VTrimMemory_Warpvec(v: Handle) -> c_int {
    with_contexts("N_VTrimMemory_Warpvec", v, |context| Ok(context.trim_memory()?))
}

#[unsafe(no_mangle)]
extern "C" fn N_VWaitForCompiler_Warpvec(v: Handle) -> c_int {
    with_contexts("N_VWaitForCompiler_Warpvec", v, |context| {
        context.wait_for_compiler();
        Ok(())
    })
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
        v.family().map_or(null(), |family| family.health.message())
    }
}

#[unsafe(no_mangle)]
extern "C" fn N_VClearError_Warpvec(v: Handle) {
    v.take_failure();
}
