//! cuBLAS on the context's stream, with results delivered to the host.

use std::ffi::c_int;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use cudarc::cublas::CudaBlas;
use cudarc::cublas::sys::{self, cublasStatus_t};
use cudarc::driver::CudaStream;
use warpvec::Real;

use super::{A, FACTOR, Routine, STEP, function, inferred, letter};
use crate::operands::Operands;

pub struct Cublas(CudaBlas);

impl Cublas {
    pub fn load(stream: &Arc<CudaStream>) -> Result<Self> {
        // SAFETY: loading runs only the library's initialisers. Other calls panic without it.
        let present = unsafe { sys::is_culib_present() };
        ensure!(present, "neither libcublas.so nor libcublas.so.12 is on the library path");
        Ok(Self(CudaBlas::new(stream.clone())?))
    }

    pub fn describe(&self) -> Result<String> {
        let mut version = 0;
        // SAFETY: the handle is alive, and the call writes one integer.
        unsafe { sys::cublasGetVersion_v2(*self.0.handle(), &mut version) }.result()?;
        Ok(format!("cuBLAS {}.{}.{}", version / 10000, version / 100 % 100, version % 100))
    }

    /// Makes `calls` calls, and returns the last value of dot, nrm2 or asum.
    pub fn repeat<T: Real>(
        &self,
        routine: Routine,
        data: &mut Operands<T>,
        calls: usize,
    ) -> Result<T> {
        let (handle, n) = (*self.0.handle(), c_int::try_from(data.len())?);
        let (x, mut z) = (data.x[0].device_read()?, data.z[0].device_read_write()?);
        let (x, z) = (x.as_ptr(), z.as_mut_ptr());
        let [a, factor] = [A, FACTOR].map(T::narrow);
        let (mut value, mut index): (T, c_int) = (T::zero(), 0);
        let (lower, upper) = (letter::<T>(), letter::<T>().to_ascii_uppercase());
        macro_rules! repeat {
            ($name:literal($($argument:expr),*)) => {{
                let call: unsafe extern "C" fn(_, _, $(inferred!($argument)),*) -> cublasStatus_t =
                    function(sys::culib(), &format!($name))?;
                (0..calls).try_for_each(|_| call(handle, n, $($argument),*).result())?
            }};
        }
        // SAFETY: the arguments have the types in cublas_api.h, the guards keep `n` elements at `x`
        // and `z`, and a call is done with its host pointers when it returns.
        unsafe {
            match routine {
                Routine::Dot => repeat!("cublas{upper}dot_v2"(x, STEP, z, STEP, &raw mut value)),
                Routine::Nrm2 => repeat!("cublas{upper}nrm2_v2"(x, STEP, &raw mut value)),
                Routine::Asum => repeat!("cublas{upper}asum_v2"(x, STEP, &raw mut value)),
                Routine::Iamax => repeat!("cublasI{lower}amax_v2"(x, STEP, &raw mut index)),
                Routine::Axpy => repeat!("cublas{upper}axpy_v2"(&raw const a, x, STEP, z, STEP)),
                Routine::Scal => repeat!("cublas{upper}scal_v2"(&raw const factor, z, STEP)),
                Routine::Copy => repeat!("cublas{upper}copy_v2"(x, STEP, z, STEP)),
                Routine::Axpby => bail!("cuBLAS has no axpby"),
            }
        }
        Ok(value)
    }
}
