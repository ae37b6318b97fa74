//! Keeps a process from ending under the driver's compiler.
//!
//! The driver takes itself apart at exit, and a thread that is still in its compiler then crashes
//! the process. It has no way to cancel. So exit waits for the kernels that are in hand, and no
//! other is begun.

use std::ffi::c_int;
use std::sync::OnceLock;

use parking_lot::RwLock;

use crate::backend::cuda::Stream;
use crate::backend::cuda::module::{MachineCode, compile};
use crate::{Error, Result};

static IS_EXITING: RwLock<bool> = RwLock::new(false);
/// A forked child inherits the handler and the lock, but not the threads that hold it.
static PROCESS: OnceLock<u32> = OnceLock::new();

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Waits when the main thread ends. That comes before every exit handler, even those that the
/// compiler registers in the midst of its work.
struct MainThreadGuard;

impl Drop for MainThreadGuard {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if rustix::thread::gettid() == rustix::process::getpid() {
            wait_for_compilations();
        }
    }
}

thread_local!(static GUARD: MainThreadGuard = const { MainThreadGuard });

extern "C" fn wait_for_compilations() {
    if PROCESS.get() == Some(&std::process::id()) {
        *IS_EXITING.write() = true;
    }
}

/// Sets up the wait, before a compilation on another thread.
pub(super) fn arrange_to_wait(stream: &Stream) {
    // It fails only on a thread that is already ending.
    let _ = GUARD.try_with(|_| ());
    PROCESS.get_or_init(|| {
        // Handlers run in reverse order, so ours must come after those of the compiler, which the
        // driver loads only when it needs it. Text that is not PTX has it do so, and at once fail.
        let _ = compile(stream, ".version 6.0\n.target sm_70\nnot a program".into());
        atexit(wait_for_compilations);
        std::process::id()
    });
}

/// Compiles `ptx`, unless the process is ending.
pub(super) fn compile_before_exit(stream: &Stream, ptx: String) -> Result<MachineCode> {
    let is_exiting = IS_EXITING.read();
    if *is_exiting {
        let code = cudarc::driver::sys::CUresult::CUDA_ERROR_DEINITIALIZED as u32;
        return Err(Error::Cuda {
            action: "compile a program",
            code,
            cause: "the process is ending".into(),
        });
    }
    compile(stream, ptx)
}
