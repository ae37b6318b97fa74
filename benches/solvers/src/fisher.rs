//! One right-hand side in two styles: with views, and written by hand.

use std::slice;

use fisher_kernel::{DIFFUSION, rate};
use rayon::prelude::*;
use warpvec::{Context, Kernel, Launch, NVector, NVectorRef, Result, StreamPartitioning};

pub const END: f64 = 1.0;
pub const TOLERANCE: f64 = 1e-5;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/fisher.ptx"));
/// Fewer cells than this are not worth a thread.
const CELLS_PER_JOB: usize = 1 << 15;

/// 2-D Fisher-KPP. Each row's end joins the next row's start, and the first and last rows are fixed.
pub struct Fisher {
    pub start: NVector,
    width: usize,
    /// `None` on the CPU.
    kernel: Option<(Kernel, StreamPartitioning)>,
}

impl Fisher {
    pub fn new(context: &Context, log_len: u32) -> Result<Self> {
        let width = 1usize << log_len.div_ceil(2);
        let wave = |cell: usize| (std::f64::consts::TAU * cell as f64 / 16.0).sin();
        let bump = |i| 0.3 + 0.2 * wave(i % width) * wave(i / width);
        let start: Vec<f64> = (0..1 << log_len).into_par_iter().map(bump).collect();
        let load = || -> Result<_> {
            // Several cells for each thread of a long vector, so that starting blocks costs little.
            let blocks = context.reduce_partitioning().max_blocks() * 16;
            Ok((
                context.load_module(PTX)?.kernel("fisher")?,
                StreamPartitioning::grid_stride(256, blocks)?,
            ))
        };
        let kernel = context.is_gpu().then(load).transpose()?;
        Ok(Self { start: NVector::from_slice(context, &start)?, width, kernel })
    }

    pub fn by_views(&self, u: &NVectorRef<f64>, du: &mut NVectorRef<f64>) -> Result<()> {
        let (width, inner) = (self.width, u.len() - 2 * self.width);
        let from = |start| u.slice(start..start + inner);
        let (centre, west, east) = (from(width)?, from(width - 1)?, from(width + 1)?);
        let (north, south) = (from(0)?, from(2 * width)?);
        let spread = (&west + &east + &north + &south) * DIFFUSION;
        du.slice_mut(width..width + inner)?
            .assign(spread + (1.0 - 4.0 * DIFFUSION - &centre) * &centre)
    }

    pub fn by_kernel(&self, u: &NVectorRef<f64>, du: &mut NVectorRef<f64>) -> Result<()> {
        assert!(u.len() == self.start.len() && du.len() == u.len());
        // SAFETY: two vectors of the problem's length.
        match unsafe { self.launch(|launch| launch.read(u).overwrite(&mut *du)) } {
            Some(launched) => launched,
            None => {
                self.by_loop(&u.host_read()?, &mut du.host_overwrite()?);
                Ok(())
            }
        }
    }

    /// # Safety
    /// The pointers must be to distinct vectors of the problem's length, on its back end and stream.
    pub unsafe fn by_kernel_on_pointers(&self, u: *const f64, du: *mut f64) -> Result<()> {
        let len = self.start.len();
        // SAFETY: the caller's duty.
        unsafe {
            self.launch(|launch| launch.scalar(u.addr()).scalar(du.addr())).unwrap_or_else(|| {
                self.by_loop(slice::from_raw_parts(u, len), slice::from_raw_parts_mut(du, len));
                Ok(())
            })
        }
    }

    /// Does nothing on the CPU.
    ///
    /// # Safety
    /// `vectors` must add the kernel's first two arguments.
    unsafe fn launch<'a>(
        &'a self,
        vectors: impl FnOnce(Launch<'a>) -> Launch<'a>,
    ) -> Option<Result<()>> {
        let ((kernel, partitioning), len) = (self.kernel.as_ref()?, self.start.len());
        // SAFETY: the caller's duty.
        Some(unsafe {
            vectors(kernel.launch()).scalar(len).scalar(self.width).stream(partitioning, len)
        })
    }

    fn by_loop(&self, u: &[f64], du: &mut [f64]) {
        let (width, len) = (self.width, u.len());
        du[..width].fill(0.0);
        du[len - width..].fill(0.0);
        let chunk = |(index, du): (usize, &mut [f64])| {
            let (first, count) = (width + index * CELLS_PER_JOB, du.len());
            let [centre, west, east, north, south] =
                [first, first - 1, first + 1, first - width, first + width]
                    .map(|i| &u[i..i + count]);
            for i in 0..count {
                du[i] = rate(centre[i], [west[i], east[i], north[i], south[i]]);
            }
        };
        du[width..len - width].par_chunks_mut(CELLS_PER_JOB).enumerate().for_each(chunk);
    }
}
