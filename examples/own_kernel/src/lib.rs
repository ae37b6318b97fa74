//! Safe wrappers for the kernels in `kernels/src/lib.rs`.

pub mod reference;

use warpvec::{Context, Error, Kernel, NVectorRef, ReducePartitioning, Result};

/// What the build script made of the kernel crate.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

/// The kernels, loaded on one GPU context. They treat a vector as a field on a ring.
#[derive(Debug)]
pub struct Ring {
    fisher: Kernel,
    variation: Kernel,
    steepest: Kernel,
}

impl Ring {
    /// Has the driver compile the kernels, which takes a while: do it once.
    pub fn load(ctx: &Context) -> Result<Self> {
        let module = ctx.load_module(PTX)?;
        Ok(Self {
            fisher: module.kernel("fisher")?,
            variation: module.kernel("variation")?,
            steepest: module.kernel("steepest")?,
        })
    }

    /// Sets `rate` to the Fisher-KPP equation's right-hand side at `u`, with diffusion `d`.
    pub fn fisher(&self, rate: &mut NVectorRef<f64>, u: &NVectorRef<f64>, d: f64) -> Result<()> {
        let len = u.len();
        if rate.len() != len {
            return Err(Error::LengthMismatch { expected: len, found: rate.len() });
        }
        let launch = self.fisher.launch().overwrite(rate).read(u).scalar(d).scalar(len);
        // SAFETY: the arguments are the kernel's, and both vectors hold `len` elements.
        unsafe { launch.stream(&u.context().stream_partitioning(), len) }
    }

    /// The sum of the jumps between neighbours.
    pub fn variation(&self, u: &NVectorRef<f64>) -> Result<f64> {
        let launch = self.variation.launch().read(u).scalar(u.len());
        // SAFETY: the arguments are the kernel's, and all its threads call `grid_reduce`.
        unsafe { launch.reduce(&u.context().reduce_partitioning(), u.len()) }
    }

    /// The largest jump between neighbours that each block of `partitioning` meets.
    pub fn steepest(
        &self,
        u: &NVectorRef<f64>,
        partitioning: &ReducePartitioning,
    ) -> Result<Vec<f64>> {
        let launch = self.steepest.launch().read(u).scalar(u.len());
        // SAFETY: the arguments are the kernel's, and it writes one scratch entry for each block.
        unsafe { launch.blocks(partitioning, u.len())? };
        let mut jumps = partitioning.copy_scratch_to_host()?;
        jumps.truncate(partitioning.for_items(u.len()).grid_size as usize);
        Ok(jumps)
    }
}
