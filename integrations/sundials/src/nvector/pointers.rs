//! The calls that hand out, replace or copy a vector's data.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use warpvec::{Access, Context, Location};

use super::Real;
use super::abi::{CUSTOM_ID, Handle, SERIAL_ID, status};
use super::failure::{Fault, Result, attempt, contain};
use super::operation::{Call, drain, fail, operate};
use super::state::State;

/// SUNDIALS' direct solvers take only the host vectors, and whoever sees that ID may use the serial
/// macros. So it is given only once the host pointer is out and the macros can find it.
#[unsafe(no_mangle)]
#[inline(never)]
pub(super) extern "C" fn warpvec_vector_id(v: Handle) -> c_int {
    let serves = |state: &mut State| {
        Ok(!state.traits.explicit_copies && state.pointer(Location::Host).is_ok())
    };
    if contain(|| v.change(serves)) == Ok(true) { SERIAL_ID } else { CUSTOM_ID }
}

#[inline(never)]
fn get(call: &str, v: Handle, side: Location) -> *mut Real {
    attempt(call, || v.change(|state| state.pointer(side))).unwrap_or(null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_host_pointer(v: Handle) -> *mut Real {
    v.ready_host_pointer().unwrap_or_else(|| get("N_VGetArrayPointer", v, Location::Host))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_device_pointer(v: Handle) -> *mut Real {
    get("N_VGetDeviceArrayPointer", v, Location::Device)
}

/// A failure sticks, since later operations would go to the wrong memory.
unsafe fn set(call: &str, v: Handle, data: *mut Real, side: Location) {
    // SAFETY: the C caller vouches for the memory.
    let set = |state: &mut State| unsafe { state.set_pointer(data, side) };
    if let Err(fault) = contain(|| v.change(set)) {
        fail(&[v], call, fault);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_set_host_pointer(data: *mut Real, v: Handle) {
    // SAFETY: the caller's duty.
    unsafe { set("N_VSetArrayPointer", v, data, Location::Host) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn N_VSetDeviceArrayPointer_Warpvec(data: *mut Real, v: Handle) {
    // SAFETY: the caller's duty.
    unsafe { set("N_VSetDeviceArrayPointer", v, data, Location::Device) }
}

/// The choice that a C enumerator stands for.
#[inline(always)]
fn choose<T: Copy>(choices: &[T], index: c_int, complaint: &'static str) -> Result<T> {
    choices.get(index as usize).copied().ok_or(Fault::Misuse(complaint))
}

#[unsafe(no_mangle)]
extern "C" fn N_VAcquire_Warpvec(v: Handle, location: c_int, access: c_int) -> *mut Real {
    let acquire = || {
        let (sides, accesses) = (
            [Location::Host, Location::Device],
            [Access::Read, Access::Overwrite, Access::ReadWrite],
        );
        let side = choose(&sides, location, "that is not a WarpvecLocation")?;
        let access = choose(&accesses, access, "that is not a WarpvecAccess")?;
        match v.ready_host_pointer() {
            Some(data) if side == Location::Host && v.count_idle_acquire(1) => Ok(data),
            _ => v.change(|state| state.acquire(side, access)),
        }
    };
    attempt("N_VAcquire_Warpvec", acquire).unwrap_or(null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn N_VRelease_Warpvec(v: Handle) {
    // Once the vector has moved to the GPU, the latest acquire is one that it has made there.
    let is_idle = v.ready_host_pointer().is_some() && v.count_idle_acquire(-1);
    if !is_idle {
        let release = || v.change(State::release);
        let or_earlier = |fault| v.count_idle_acquire(-1).then_some(()).ok_or(fault);
        attempt("N_VRelease_Warpvec", || release().or_else(or_earlier));
    }
}

#[unsafe(no_mangle)]
extern "C" fn N_VHasExplicitCopies_Warpvec(v: Handle) -> c_int {
    (v.change(|state| Ok(state.traits.explicit_copies)) == Ok(true)).into()
}

#[unsafe(no_mangle)]
extern "C" fn N_VUseExplicitCopies_Warpvec(v: Handle) -> c_int {
    status(attempt("N_VUseExplicitCopies_Warpvec", || v.change(State::use_explicit_copies)))
}

/// Copies the vector to or from `host`, which must hold its elements.
unsafe fn copy(call: &'static str, v: Handle, host: *mut Real, to: Location) -> Option<()> {
    let len = attempt(call, || match v.change(|state| Ok(state.len))? {
        1.. if host.is_null() => Err(Fault::Misuse("the host array is NULL")),
        len => Ok(len),
    })?;
    let host = if len == 0 { std::ptr::dangling_mut() } else { host };
    // Threads may pack one vector at once, so it must not count as written then.
    let (outputs, inputs) = if to == Location::Host { (None, Some(v)) } else { (Some(v), None) };
    // SAFETY: the caller's duty.
    operate(Call::waiting(call), outputs.into_iter(), inputs.into_iter(), |operands| unsafe {
        match to {
            Location::Host => operands.get(v).copy_to_slice(from_raw_parts_mut(host, len)),
            Location::Device => operands.get(v).copy_from_slice(from_raw_parts(host, len)),
        }
    })
}

fn copy_explicitly(call: &'static str, v: Handle, to: Location) -> Option<()> {
    match attempt(call, || v.change(State::separate_host_array))? {
        // SAFETY: the array is the vector's own, or its setter was promised that it is long enough.
        Some(array) => unsafe { copy(call, v, array, to) },
        None => drain(call, v, Context::synchronize),
    }
}

#[unsafe(no_mangle)]
extern "C" fn N_VCopyToDevice_Warpvec(v: Handle) -> c_int {
    status(copy_explicitly("N_VCopyToDevice", v, Location::Device))
}

#[unsafe(no_mangle)]
extern "C" fn N_VCopyFromDevice_Warpvec(v: Handle) -> c_int {
    status(copy_explicitly("N_VCopyFromDevice", v, Location::Host))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_pack(v: Handle, buffer: *mut Real) -> c_int {
    // SAFETY: the buffer has the size that `N_VBufSize` gives.
    status(unsafe { copy("N_VBufPack", v, buffer, Location::Host) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_unpack(v: Handle, buffer: *mut Real) -> c_int {
    // SAFETY: as above.
    status(unsafe { copy("N_VBufUnpack", v, buffer, Location::Device) })
}

/// Passes the current values to `visit`, for printing.
#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_for_each(
    v: Handle,
    visit: unsafe extern "C" fn(*mut c_void, Real),
    state: *mut c_void,
) {
    let values = attempt("N_VPrintFile", || v.change(|state| Ok(state.view()?.to_vec()?)));
    // SAFETY: the glue passes a function and its state together.
    values.into_iter().flatten().for_each(|value| unsafe { visit(state, value) });
}
