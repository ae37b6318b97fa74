//! Makes, clones and frees contents, for the glue to put in `N_Vector`s.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use warpvec::{Context, DeviceInfo, Location, MemoryKind};

use super::Real;
use super::abi::{Content, Handle, status};
use super::contexts::SharedContext;
use super::failure::{Fault, Health, Result, attempt, contain, refuse};
use super::family::{Family, Traits};
use super::helper::Helper;
use super::openmp::RunTeam;
use super::placement::Placement;
use super::state::State;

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
    HelpersDevice,
    HelpersManaged,
}

/// How the glue was compiled, and what it sees of the program.
#[repr(C)]
struct Program {
    index_bytes: usize,
    threads: usize,
    run_team: Option<RunTeam>,
    in_mpi_job: c_int,
    has_kernels: c_int,
}

impl Origin {
    fn traits(self, len: usize, program: &Program) -> Result<Traits> {
        static MAY_HAVE_GPU: LazyLock<bool> = LazyLock::new(DeviceInfo::may_exist);
        let has_kernels = program.has_kernels != 0;
        let cpu = SharedContext::cpu(program.run_team, program.threads)?;
        let placement = Placement::new(cpu.clone(), has_kernels);

        let is_default = matches!(self, Self::New | Self::Empty | Self::CallersHost);
        let is_named = std::env::var_os("WARPVEC_BACKEND").is_some_and(|name| !name.is_empty());
        let is_movable = is_default && !is_named && (*MAY_HAVE_GPU || has_kernels);
        let context = match self {
            _ if is_movable => placement.guess(len.saturating_mul(size_of::<Real>()))?,
            _ if is_default && !(is_named && Context::default_device()?.is_some()) => cpu,
            Self::Cpu => cpu,
            _ => SharedContext::gpu()?,
        };
        let kind = match self {
            Self::Managed | Self::CallersManaged | Self::HelpersManaged => MemoryKind::Managed,
            Self::Pinned => MemoryKind::Pinned,
            _ => MemoryKind::Device,
        };
        let health = Health::new(program.in_mpi_job != 0);
        let family = Family { health, placement, index_bytes: program.index_bytes };
        Ok(Traits { is_movable, ..Traits::new(family, context, kind) })
    }

    /// # Safety
    /// For the `Callers` origins, `source` must hold `len` elements while the vector lives. For the
    /// `Helpers` ones, it must be a memory helper that lives as long.
    unsafe fn state(self, len: i64, source: *mut c_void, program: &Program) -> Result<State> {
        let len = len.try_into().map_err(|_| Fault::Misuse("the length is negative"))?;
        let traits = self.traits(len, program)?;
        let side = match self {
            Self::Empty => return Ok(State::empty(traits, len)),
            Self::CallersHost if source.is_null() && len > 0 => {
                return Ok(State::empty(traits, len));
            }
            Self::CallersHost | Self::CallersManaged => Location::Host,
            Self::CallersDevice => Location::Device,
            Self::HelpersDevice | Self::HelpersManaged => {
                // SAFETY: the caller's duty.
                let helper = Some(unsafe { Helper::borrow(source) });
                return State::zeros(Traits { helper, ..traits }, len);
            }
            _ => return State::zeros(traits, len),
        };
        if source.is_null() && len > 0 {
            return Err(Fault::Misuse("the data is NULL"));
        }
        let mut state = State::empty(traits, len);
        // SAFETY: the caller's duty.
        unsafe { state.set_pointer(source.cast(), side) }?;
        let is_shared = len == 0 || state.view()?.memory_kind() != MemoryKind::Device;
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
    source: *mut c_void,
    program: &Program,
) -> *mut Content {
    // SAFETY: the header puts the duty for `source` on the program.
    unsafe {
        let made = contain(|| origin.state(len, source, program).map(Content::allocate));
        made.map_err(|fault| refuse(&format_args!("{}: {fault}", text(call)))).unwrap_or(null_mut())
    }
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_clone_content(v: Handle, with_memory: c_int) -> *mut Content {
    let clone = || v.change(|state| state.new_clone(with_memory != 0));
    attempt("N_VClone", clone).map_or(null_mut(), Content::allocate)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_free_content(content: Option<Box<Content>>) {
    // The program may have destroyed the stream already.
    let end = || content.map_or(Ok(()), |content| content.change(State::end));
    if let Err(fault) = contain(|| Context::without_streams(end)) {
        refuse(&format_args!("N_VDestroy: {fault}"));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_refuse(call: *const c_char, reason: *const c_char) -> c_int {
    // SAFETY: see `text`.
    unsafe { refuse(&format_args!("{}: {}", text(call), text(reason))) };
    status(None)
}
