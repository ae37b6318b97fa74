//! How much of the GPU's memory a context and its vectors take, as the driver reports it.

use anyhow::Result;
use cudarc::driver::result::mem_get_info;
use warpvec::{Context, NVector, Real};
use warpvec_bench::Case;

use crate::venue::Venue;

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    let Some(device) = venue.context.device() else { return Ok(()) };
    // The first case has next to no payload, and so shows what a context costs.
    for (count, len) in [(1, 1), (10_000, 10_007.min(venue.max_len())), (8, venue.large_len() + 1)]
    {
        venue.context.trim_memory()?;
        let free_before = mem_get_info()?.0;
        let context = Context::cuda(device.index)?;
        let vectors = (0..count).map(|_| NVector::<T>::zeros(&context, len));
        let vectors = vectors.collect::<Result<Vec<_>, _>>()?;
        vectors[0].sum()?;
        context.synchronize()?;
        let taken = free_before.saturating_sub(mem_get_info()?.0);
        let (payload, live) = (count * len * size_of::<T>(), context.memory_stats().live_bytes);
        drop(vectors);
        context.trim_memory()?;

        let case = Case::on::<T>(&context, &format!("a context and {count} vectors"), len);
        let sizes = [("payload bytes", payload), ("live bytes", live), ("driver bytes", taken)];
        venue.bench.record(&case, "warpvec", &sizes.map(|(name, bytes)| (name, bytes as f64)))?;
    }
    venue.bench.print_table("Memory in use; the driver takes it in large steps");
    Ok(())
}
