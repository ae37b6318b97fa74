//! The BLAS that a back end is compared with, loaded at run time.

mod cublas;
mod openblas;

use anyhow::{Context as _, Result, ensure};
use libloading::Library;
use warpvec::{Context, Real};

use crate::operands::Operands;
use crate::race::{Race, THREADED_LEN};
use cublas::Cublas;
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
                let blas = Cublas::load(stream)?;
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

    /// Adds the peer to `race` if it has `routine`: with warpvec's threads, and then with one
    /// thread where that may be faster.
    pub fn enter<'a, T: Real>(
        &'a self,
        race: &mut Race<'a, Operands<T>>,
        routine: Routine,
        len: usize,
    ) {
        match &self.blas {
            Blas::Gpu(_) if routine == Routine::Axpby => {}
            Blas::Gpu(blas) => {
                race.batch("cuBLAS", move |data, calls| {
                    blas.repeat(routine, data, calls).map(drop)
                });
            }
            Blas::Cpu(blas) => {
                let with = |threads| {
                    move |data: &mut _, calls| blas.repeat(routine, threads, data, calls).map(drop)
                };
                race.batch("OpenBLAS", with(blas.threads));
                if blas.threads > 1 && len >= THREADED_LEN {
                    race.settle_threads();
                    if len <= LONGEST_FOR_ONE_THREAD {
                        race.batch("OpenBLAS 1 thread", with(1));
                    }
                }
            }
        }
    }

    /// Makes sure that both sides compute the same thing.
    fn check<T: Real>(&self, context: &Context) -> Result<()> {
        let mut data = Operands::<T>::new(context, 1001, 1, 1)?;
        let mut once = |routine| match &self.blas {
            Blas::Gpu(blas) => blas.repeat(routine, &mut data, 1),
            Blas::Cpu(blas) => blas.repeat(routine, 1, &mut data, 1),
        };
        let theirs = [once(Routine::Dot)?, once(Routine::Nrm2)?, once(Routine::Asum)?];
        let x = &data.x[0];
        let ours = [x.dot(&data.z[0])?, x.norm()?, x.l1_norm()?];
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
