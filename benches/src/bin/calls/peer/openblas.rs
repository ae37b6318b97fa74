//! OpenBLAS, through its C interface.

use std::env;
use std::ffi::{CStr, c_char, c_int};

use anyhow::Result;
use libloading::Library;
use warpvec::Real;

use super::{A, B, FACTOR, Routine, STEP, function, inferred, letter};
use crate::operands::{Operands, Rotation};

const CORE_VARIABLE: &str = "OPENBLAS_CORETYPE";

/// Sets what OpenBLAS reads as it loads.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn prepare(core: Option<&str>) {
    if let (None, Ok(held)) = (core, env::var(CORE_VARIABLE)) {
        println!("Ignoring {CORE_VARIABLE}={held}, which may be slower; see --openblas-core.");
    }
    // SAFETY: the caller's duty.
    unsafe {
        match core {
            Some(core) => env::set_var(CORE_VARIABLE, core),
            None => env::remove_var(CORE_VARIABLE),
        }
        // Idle threads spin for 2^22 cycles: far longer than the gap between two calls, and short
        // enough to wait out before warpvec's turn.
        env::set_var("OPENBLAS_THREAD_TIMEOUT", "22");
    }
}

pub struct OpenBlas {
    library: Library,
    set_threads: unsafe extern "C" fn(c_int),
    pub threads: usize,
}

impl OpenBlas {
    pub fn load(threads: usize) -> Result<Self> {
        // SAFETY: the library's initialisers only start its threads; the types are from cblas.h.
        unsafe {
            let library = Library::new("libopenblas.so.0")?;
            let set_threads: unsafe extern "C" fn(c_int) =
                function(&library, "openblas_set_num_threads")?;
            let get_threads: unsafe extern "C" fn() -> c_int =
                function(&library, "openblas_get_num_threads")?;
            set_threads(threads.try_into()?);
            Ok(Self { threads: get_threads().try_into()?, library, set_threads })
        }
    }

    pub fn describe(&self) -> Result<String> {
        // SAFETY: the function returns a static string.
        let config = unsafe {
            let get: unsafe extern "C" fn() -> *const c_char =
                function(&self.library, "openblas_get_config")?;
            CStr::from_ptr(get())
        };
        Ok(format!("{}, {} threads", config.to_string_lossy(), self.threads))
    }

    /// Makes `calls` calls, and returns the last value of dot, nrm2 or asum.
    pub fn repeat<T: Real>(
        &self,
        routine: Routine,
        threads: usize,
        data: &mut Rotation<T>,
        calls: usize,
    ) -> Result<T> {
        let (n, turns) = (c_int::try_from(data.vector_len())?, data.turns(calls));
        let guards = data.sets.iter_mut();
        let guards =
            guards.map(|Operands { x, z }| Ok((x[0].host_read()?, z[0].host_read_write()?)));
        let mut guards = guards.collect::<Result<Vec<_>>>()?;
        let sets: Vec<_> = guards.iter_mut().map(|(x, z)| (x.as_ptr(), z.as_mut_ptr())).collect();
        let [a, b, factor] = [A, B, FACTOR].map(T::narrow);
        let mut value = T::zero();
        macro_rules! repeat {
            ($x:pat, $z:pat => $name:literal($($argument:ident),*) -> $Output:ty $(, $result:ident)?) => {{
                let call: unsafe extern "C" fn($(inferred!($argument)),*) -> $Output =
                    function(&self.library, &format!($name, letter::<T>()))?;
                for turn in turns {
                    let ($x, $z) = sets[turn];
                    $($result =)? call($($argument),*);
                }
            }};
        }
        // SAFETY: the arguments have the types in cblas.h, and the guards keep `n` elements at `x` and `z`.
        unsafe {
            (self.set_threads)(threads.try_into()?);
            match routine {
                Routine::Dot => repeat!(x, z => "cblas_{}dot"(n, x, STEP, z, STEP) -> T, value),
                Routine::Nrm2 => repeat!(x, _ => "cblas_{}nrm2"(n, x, STEP) -> T, value),
                Routine::Asum => repeat!(x, _ => "cblas_{}asum"(n, x, STEP) -> T, value),
                Routine::Iamax => repeat!(x, _ => "cblas_i{}amax"(n, x, STEP) -> usize),
                Routine::Axpy => repeat!(x, z => "cblas_{}axpy"(n, a, x, STEP, z, STEP) -> ()),
                Routine::Axpby => repeat!(x, z => "cblas_{}axpby"(n, a, x, STEP, b, z, STEP) -> ()),
                Routine::Scal => repeat!(_, z => "cblas_{}scal"(n, factor, z, STEP) -> ()),
                Routine::Copy => repeat!(x, z => "cblas_{}copy"(n, x, STEP, z, STEP) -> ()),
            }
        }
        Ok(value)
    }
}
