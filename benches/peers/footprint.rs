//! How much of the GPU's memory a context and its vectors take, as the driver reports it.

use anyhow::Result;
use cudarc::driver::result::mem_get_info;
use warpvec::{Context, NVector, Real};

use crate::report::{figure, length};
use crate::session::Session;

pub fn run<T: Real>(session: &Session) -> Result<()> {
    let Some(device) = session.context.device() else { return Ok(()) };
    let mut sheet = session.sheet::<T>("memory");
    // The first case has next to no payload, and so shows what a context costs.
    for (count, len) in
        [(1, 1), (10_000, 10_007.min(session.max_len())), (8, session.large_len() + 1)]
    {
        session.context.trim_memory()?;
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

        let name = format!("context + {count} × vector");
        let sizes = [("payload", payload), ("live_bytes", live), ("driver", taken)];
        sizes.iter().try_for_each(|&(what, bytes)| sheet.record_size(&name, len, what, bytes))?;
        let mebibytes = sizes.map(|(_, bytes)| figure(bytes as f64 / f64::from(1 << 20)));
        sheet.row([name, length(len)].into_iter().chain(mebibytes));
    }
    sheet.print(
        "MiB; the driver takes memory in large steps; a host mirror would count in live_bytes",
        ["", "n", "payload", "live_bytes", "driver"],
    );
    Ok(())
}
