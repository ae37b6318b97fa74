//! Makes, clones and frees contents, for the glue to put in `N_Vector`s.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use warpvec::{Context, Location, MemoryKind};

use super::Real;
use super::abi::{Content, Handle, status};
use super::contexts::{RunTeam, SharedContext};
use super::failure::{Fault, IN_MPI_JOB, Result, contain, refuse};
use super::state::{Family, State};

/// Which constructor was called. The glue has the same list.
#[derive(Clone, Copy)]
#[repr(C)]
#[expect(dead_code, reason = "the glue makes them")]
enum Origin {
    New,
    Empty,
    CallersHost,
    Cpu,
    Device,
    Managed,
    Pinned,
    CallersDevice,
    CallersManaged,
}

/// How the glue was compiled, and what it sees of the program.
#[repr(C)]
struct Build {
    index_bytes: usize,
    threads: usize,
    run_team: Option<RunTeam>,
    in_mpi_job: c_int,
}

impl Origin {
    fn family(self, build: &Build) -> Result<Family> {
        let on_gpu = match self {
            Self::New | Self::Empty | Self::CallersHost => Context::default_device()?.is_some(),
            Self::Cpu => false,
            _ => true,
        };
        let kind = match self {
            Self::Managed | Self::CallersManaged => MemoryKind::Managed,
            Self::Pinned => MemoryKind::Pinned,
            _ => MemoryKind::Device,
        };
        let team = build.run_team.map(|run| (run, build.threads));
        let context = if on_gpu { SharedContext::gpu() } else { SharedContext::cpu(team) }?;
        Ok(Family::new(context, kind, build.index_bytes, false))
    }

    /// # Safety
    /// For the `Callers` origins, `data` must hold `len` elements while the vector lives.
    unsafe fn state(self, len: i64, data: *mut Real, build: &Build) -> Result<State> {
        let len = len.try_into().map_err(|_| Fault::Misuse("the length is negative"))?;
        let family = self.family(build)?;
        let side = match self {
            Self::Empty => return Ok(State::empty(family, len)),
            Self::CallersHost | Self::CallersManaged => Location::Host,
            Self::CallersDevice => Location::Device,
            _ => return State::zeros(family, len),
        };
        if data.is_null() && len > 0 {
            return Err(Fault::Misuse("the data is NULL"));
        }
        let mut state = State::empty(family, len);
        // SAFETY: the caller's duty.
        unsafe { state.set_pointer(data, side) }?;
        let is_shared = len == 0 || state.storage()?.vector().memory_kind() != MemoryKind::Device;
        match self {
            Self::CallersManaged if !is_shared => {
                Err(Fault::Misuse("the data is not in managed memory"))
            }
            _ => Ok(state),
        }
    }
}

unsafe fn text<'a>(string: *const c_char) -> std::borrow::Cow<'a, str> {
    // SAFETY: the glue passes C strings that outlive its call.
    unsafe { CStr::from_ptr(string) }.to_string_lossy()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_new_content(
    call: *const c_char,
    origin: Origin,
    len: i64,
    data: *mut Real,
    build: &Build,
) -> *mut Content {
    IN_MPI_JOB.store(build.in_mpi_job != 0, Relaxed);
    // SAFETY: the header puts the duty for `data` on the program.
    unsafe {
        let made = contain(|| origin.state(len, data, build).map(Content::allocate));
        made.map_err(|fault| refuse(&format_args!("{}: {fault}", text(call)))).unwrap_or(null_mut())
    }
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_clone_content(v: Handle, with_memory: c_int) -> *mut Content {
    let clone = || {
        let (family, len) = v.state().map(|state| (state.family.clone(), state.len))?;
        if with_memory != 0 { State::zeros(family, len) } else { Ok(State::empty(family, len)) }
    };
    // SUNDIALS does not always survive a NULL clone, which safe Rust must not meet. A quiet family
    // has failed by now, so nothing touches a clone that has no memory.
    let stand_in = || {
        let state = v.state().ok().filter(|state| state.family.health.is_quiet())?;
        Some(State::empty(state.family.clone(), state.len))
    };
    v.attempt("N_VClone", clone).or_else(stand_in).map_or(null_mut(), Content::allocate)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_free_content(content: Option<Box<Content>>) {
    if let Err(fault) = contain(|| {
        drop(content);
        Ok(())
    }) {
        refuse(&format_args!("N_VDestroy: {fault}"));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_refuse(call: *const c_char, reason: *const c_char) -> c_int {
    // SAFETY: see `text`.
    unsafe { refuse(&format_args!("{}: {}", text(call), text(reason))) };
    status(None)
}
