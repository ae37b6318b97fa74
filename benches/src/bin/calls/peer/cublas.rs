//! cuBLAS on the context's stream, with results delivered to the host.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use cudarc::cublas::CudaBlas;
use cudarc::cublas::sys::{self, cublasPointerMode_t, cublasStatus_t};
use cudarc::driver::CudaStream;
use warpvec::{Context, MemoryKind, NVector, Real};

use super::{A, FACTOR, Routine, STEP, function, inferred, letter};
use crate::operands::{Operands, Rotation};

/// How a reduction's result reaches the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// Host pointer mode, the default: cuBLAS copies it back.
    Host,
    /// Device pointer mode: the kernel writes it to pinned memory, and the caller waits.
    Pinned,
}

pub struct Cublas {
    blas: CudaBlas,
    stream: Arc<CudaStream>,
    /// Room for one result of any type.
    pinned: RefCell<NVector<f64>>,
}

impl Cublas {
    pub fn load(context: &Context, stream: &Arc<CudaStream>) -> Result<Self> {
        // SAFETY: loading runs only the library's initialisers. Other calls panic without it.
        let present = unsafe { sys::is_culib_present() };
        ensure!(present, "neither libcublas.so nor libcublas.so.12 is on the library path");
        let pinned = RefCell::new(NVector::zeros_in(context, 1, MemoryKind::Pinned)?);
        Ok(Self { blas: CudaBlas::new(stream.clone())?, stream: stream.clone(), pinned })
    }

    pub fn describe(&self) -> Result<String> {
        let mut version = 0;
        // SAFETY: the handle is alive, and the call writes one integer.
        unsafe { sys::cublasGetVersion_v2(*self.blas.handle(), &mut version) }.result()?;
        Ok(format!("cuBLAS {}.{}.{}", version / 10000, version / 100 % 100, version % 100))
    }

    /// Makes `calls` calls, and returns the last value of dot, nrm2 or asum.
    pub fn repeat<T: Real>(
        &self,
        routine: Routine,
        delivery: Delivery,
        data: &mut Rotation<T>,
        calls: usize,
    ) -> Result<T> {
        let (handle, n) = (*self.blas.handle(), c_int::try_from(data.vector_len())?);
        let turns = data.turns(calls);
        let guards = data.sets.iter_mut();
        let guards =
            guards.map(|Operands { x, z }| Ok((x[0].device_read()?, z[0].device_read_write()?)));
        let mut guards = guards.collect::<Result<Vec<_>>>()?;
        let sets: Vec<_> = guards.iter_mut().map(|(x, z)| (x.as_ptr(), z.as_mut_ptr())).collect();
        let [a, factor] = [A, FACTOR].map(T::narrow);

        let (mut on_host, mut pinned) = (T::zero(), self.pinned.borrow_mut());
        let mut pinned = pinned.device_overwrite()?;
        let (mode, value) = match delivery {
            Delivery::Host => (cublasPointerMode_t::CUBLAS_POINTER_MODE_HOST, &raw mut on_host),
            Delivery::Pinned => {
                (cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE, pinned.as_mut_ptr().cast())
            }
        };
        let index = value.cast::<c_int>();
        self.blas.set_pointer_mode(mode)?;
        let (lower, upper) = (letter::<T>(), letter::<T>().to_ascii_uppercase());
        macro_rules! repeat {
            ($x:pat, $z:pat => $name:literal($($argument:expr),*)) => {{
                let call: unsafe extern "C" fn(_, _, $(inferred!($argument)),*) -> cublasStatus_t =
                    function(sys::culib(), &format!($name))?;
                for turn in turns {
                    let ($x, $z) = sets[turn];
                    call(handle, n, $($argument),*).result()?;
                    if delivery == Delivery::Pinned {
                        self.stream.synchronize()?;
                    }
                }
            }};
        }
        // SAFETY: the arguments have the types in cublas_api.h, the guards keep `n` elements at `x`
        // and `z`, and each call has written its result before the next one starts. Pinned
        // memory has the same address on the host and the device.
        unsafe {
            match routine {
                Routine::Dot => repeat!(x, z => "cublas{upper}dot_v2"(x, STEP, z, STEP, value)),
                Routine::Nrm2 => repeat!(x, _ => "cublas{upper}nrm2_v2"(x, STEP, value)),
                Routine::Asum => repeat!(x, _ => "cublas{upper}asum_v2"(x, STEP, value)),
                Routine::Iamax => repeat!(x, _ => "cublasI{lower}amax_v2"(x, STEP, index)),
                Routine::Axpy => {
                    repeat!(x, z => "cublas{upper}axpy_v2"(&raw const a, x, STEP, z, STEP))
                }
                Routine::Scal => {
                    repeat!(_, z => "cublas{upper}scal_v2"(&raw const factor, z, STEP))
                }
                Routine::Copy => repeat!(x, z => "cublas{upper}copy_v2"(x, STEP, z, STEP)),
                Routine::Axpby => bail!("cuBLAS has no axpby"),
            }
            Ok(value.read())
        }
    }
}
