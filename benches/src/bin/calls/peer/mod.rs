//! The BLAS that a back end is compared with, loaded at run time.

mod cublas;
mod openblas;

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use libloading::Library;
use warpvec::{Context, Real};
use warpvec_bench::Race;

use crate::operands::{Operands, Rotation};
use cublas::{Cublas, Delivery};
use openblas::OpenBlas;
pub use openblas::prepare as prepare_openblas;

/// The `a` of axpy and axpby: small, so that a million calls leave the data in range.
pub const A: f64 = 1e-3;
/// The `b` of axpby.
pub const B: f64 = 0.5;
/// The factor of scal. Any other would, when repeated, be trivial or leave the normal numbers.
pub const FACTOR: f64 = -1.0;
/// The distance between elements.
const STEP: std::ffi::c_int = 1;
/// Neither side uses threads on a shorter vector.
pub const THREADED_LEN: usize = 1 << 13;
/// Longer than either side's idle threads spin.
const IDLE_SPIN: Duration = Duration::from_micros(2500);
/// Beyond this length one thread never beats all of them.
const LONGEST_FOR_ONE_THREAD: usize = 1 << 22;

/// A BLAS routine on the first input `x` and the first output `z`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routine {
    Dot,
    Nrm2,
    Asum,
    Iamax,
    Axpy,
    Axpby,
    Scal,
    Copy,
}

impl Routine {
    fn is_reduction(self) -> bool {
        matches!(self, Self::Dot | Self::Nrm2 | Self::Asum | Self::Iamax)
    }
}

enum Blas {
    Gpu(Cublas),
    Cpu(OpenBlas),
}

pub struct Peer {
    pub description: String,
    blas: Blas,
}

impl Peer {
    pub fn name_on(context: &Context) -> &'static str {
        if context.is_gpu() { "cuBLAS" } else { "OpenBLAS" }
    }

    /// On the CPU, both sides end up with the same number of threads.
    pub fn load(context: &Context) -> Result<Self> {
        let peer = match context.cuda_stream() {
            Some(stream) => {
                let blas = Cublas::load(context, stream)?;
                Self { description: blas.describe()?, blas: Blas::Gpu(blas) }
            }
            None => {
                let blas = OpenBlas::load(context.threads())?;
                context.set_threads(blas.threads)?;
                Self { description: blas.describe()?, blas: Blas::Cpu(blas) }
            }
        };
        peer.check::<f32>(context).and_then(|()| peer.check::<f64>(context)).map(|()| peer)
    }

    /// Adds the peer to `race` if it has `routine`, in each configuration that may be its fastest.
    pub fn enter<'a, T: Real>(
        &'a self,
        race: &mut Race<'a, Rotation<T>>,
        routine: Routine,
        len: usize,
    ) {
        match &self.blas {
            Blas::Gpu(_) if routine == Routine::Axpby => {}
            Blas::Gpu(blas) => {
                let with = |delivery| {
                    move |data: &mut _, calls| blas.repeat(routine, delivery, data, calls).map(drop)
                };
                race.batch("cuBLAS", with(Delivery::Host));
                if routine.is_reduction() {
                    race.batch("cuBLAS pinned result", with(Delivery::Pinned));
                }
            }
            Blas::Cpu(blas) => {
                let with = |threads| {
                    move |data: &mut _, calls| blas.repeat(routine, threads, data, calls).map(drop)
                };
                race.batch("OpenBLAS", with(blas.threads));
                if blas.threads > 1 && len >= THREADED_LEN {
                    race.pause(IDLE_SPIN);
                    if len <= LONGEST_FOR_ONE_THREAD {
                        race.batch("OpenBLAS 1 thread", with(1));
                    }
                }
            }
        }
    }

    /// Makes sure that both sides compute the same thing.
    fn check<T: Real>(&self, context: &Context) -> Result<()> {
        let mut data = Rotation::<T>::new(context, 1001, 1, 1)?;
        let mut once = |routine| match &self.blas {
            Blas::Gpu(blas) => blas.repeat(routine, Delivery::Pinned, &mut data, 1),
            Blas::Cpu(blas) => blas.repeat(routine, 1, &mut data, 1),
        };
        let theirs = [once(Routine::Dot)?, once(Routine::Nrm2)?, once(Routine::Asum)?];
        let Operands { x, z } = &data.sets[0];
        let ours = [x[0].dot(&z[0])?, x[0].norm()?, x[0].l1_norm()?];
        let agree = |(&a, b): (&T, T)| (a - b).widen().abs() < 1e-4 * b.widen().abs();
        ensure!(theirs.iter().zip(ours).all(agree), "it gives {theirs:?}, and warpvec {ours:?}");
        Ok(())
    }
}

/// The letter that names `T` in BLAS.
fn letter<T>() -> char {
    if size_of::<T>() == 4 { 's' } else { 'd' }
}

/// # Safety
/// `F` must be the function's type, and the result must not outlive `library`.
unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F> {
    // SAFETY: the caller's duty.
    Ok(*unsafe { library.get::<F>(name) }.with_context(|| format!("it has no {name}"))?)
}

/// Gives a foreign function's parameter the type of its argument.
macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}
use inferred;
