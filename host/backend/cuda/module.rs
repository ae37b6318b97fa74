//! PTX that the driver has compiled.

use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUjit_option as Jit, CUresult};

use super::{Action, Function, Stream, describe, device::driver_version};
use crate::{Error, Result};

/// With more, a block of 1024 threads could not launch, and every legal partitioning must.
const MAX_REGISTERS: usize = 64;

#[derive(Debug)]
pub(crate) struct LoadedModule {
    handle: sys::CUmodule,
    pub(super) stream: Stream,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for LoadedModule {}
// SAFETY: as above.
unsafe impl Sync for LoadedModule {}

impl LoadedModule {
    pub(crate) fn new(stream: &Stream, ptx: &str) -> Result<Self> {
        let rejected = |cause: String, log: String| -> Result<Self> {
            let (major, minor) = driver_version()?;
            let version = ptx.lines().find_map(|line| line.trim().strip_prefix(".version"));
            let ptx = version.unwrap_or("without a version").trim().to_owned();
            Err(Error::ModuleRejected { driver: format!("{major}.{minor}"), ptx, cause, log })
        };
        // The leading tab keeps the driver from taking the text for a binary image.
        let Ok(text) = CString::new(format!("\t{ptx}")) else {
            return rejected("the text holds a NUL byte".into(), String::new());
        };
        let mut log = vec![0u8; 16 << 10];
        let mut options = [
            Jit::CU_JIT_ERROR_LOG_BUFFER,
            Jit::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            Jit::CU_JIT_MAX_REGISTERS,
        ];
        let mut values =
            [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void, MAX_REGISTERS as *mut c_void];
        let mut handle = std::ptr::null_mut();
        let _bound = stream.bind()?;
        // SAFETY: the text ends in NUL, and the log has the size stated.
        let status = unsafe {
            sys::cuModuleLoadDataEx(
                &mut handle,
                text.as_ptr().cast(),
                3,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        match status {
            CUresult::CUDA_SUCCESS => Ok(Self { handle, stream: stream.clone() }),
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes: ptx.len() }),
            _ => {
                stream.check()?;
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
                rejected(describe(status), log.to_string_lossy().into_owned())
            }
        }
    }

    /// Loads what [`compile`] has made for the stream's device.
    pub(super) fn from_machine_code(stream: &Stream, code: &MachineCode) -> Result<Self> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: the image is one that the driver made.
        stream.call("load a compiled program", || unsafe {
            sys::cuModuleLoadData(&mut handle, code.0.as_ptr().cast())
        })?;
        Ok(Self { handle, stream: stream.clone() })
    }

    pub(crate) fn function(self: &Arc<Self>, name: &str) -> Result<Function> {
        let missing = || Error::NoSuchKernel { name: name.to_owned() };
        let symbol = CString::new(name).map_err(|_| missing())?;
        let mut function = std::ptr::null_mut();
        // SAFETY: the module is alive, and the name ends in NUL.
        let found = self.stream.call("find a kernel", || unsafe {
            sys::cuModuleGetFunction(&mut function, self.handle, symbol.as_ptr())
        });
        match found {
            Err(Error::Cuda { code, .. }) if code == CUresult::CUDA_ERROR_NOT_FOUND as u32 => {
                Err(missing())
            }
            found => found.map(|()| Function::new(self.clone(), function)),
        }
    }
}

/// A module that has been compiled and not yet loaded.
#[derive(Debug)]
pub(super) struct MachineCode(Box<[u8]>);

/// Compiles PTX for the stream's device. It leaves the stream alone, so any thread may call it.
pub(super) fn compile(stream: &Stream, ptx: String) -> Result<MachineCode> {
    let mut text = ptx.into_bytes();
    text.push(0);
    let (_bound, none) = (stream.bind_without_stream()?, std::ptr::null_mut());
    let (mut link, mut image, mut size) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
    // SAFETY: the text ends in NUL, and the image lasts until the link is destroyed.
    unsafe {
        sys::cuLinkCreate_v2(0, none, std::ptr::null_mut(), &mut link)
            .result()
            .action("start its compiler")?;
        let (kind, name) = (sys::CUjitInputType::CU_JIT_INPUT_PTX, c"program".as_ptr());
        let code = sys::cuLinkAddData_v2(
            link,
            kind,
            text.as_mut_ptr().cast(),
            text.len(),
            name,
            0,
            none,
            std::ptr::null_mut(),
        )
        .result()
        .and_then(|()| sys::cuLinkComplete(link, &mut image, &mut size).result())
        .map(|()| MachineCode(std::slice::from_raw_parts(image.cast::<u8>(), size).into()));
        sys::cuLinkDestroy(link).result().and(code).action("compile a program")
    }
}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        // These fail only on a device that has faulted, which every other call reports.
        let _ = self.stream.synchronize();
        // SAFETY: none of the module's kernels is still running.
        let _ = self.stream.call("unload a module", || unsafe { sys::cuModuleUnload(self.handle) });
    }
}
