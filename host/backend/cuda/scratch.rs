//! How a reduction's result gets from the GPU to the host: the kernel writes it to mapped memory
//! with the launch's sequence number, and the host watches for that number.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cudarc::driver::sys;
use warpvec_kernels::ReduceScratch;
use warpvec_kernels::arguments::Stamped;
use warpvec_kernels::reduction::Combine;

use super::{GpuMemory, Stream};
use crate::{MemoryKind, Result};

/// Up to this many blocks send their results straight to the host, which spares the ticket's three
/// trips to device memory: 1.3 µs on an H100. With this many, the two ways take equally long.
const HOST_COMBINED_BLOCKS: u32 = 512;
/// After this long, waking from sleep costs about 1% of the wait.
const SPIN: Duration = Duration::from_millis(5);
/// The room for results that is made at the start: 16 reductions by 256 blocks.
const FIRST_CAPACITY: usize = 16 * 256;

#[derive(Debug)]
pub(crate) struct GpuScratch {
    stream: Stream,
    partials_len: usize,
    /// The partial results, then the ticket.
    device: GpuMemory,
    host_partials: GpuMemory,
    results: GpuMemory,
    capacity: usize,
    sequence: u32,
    /// For each reduction launched and not collected: how it combines, and how many parts come.
    expected: Vec<(Combine, usize)>,
    used: usize,
}

impl GpuScratch {
    pub(crate) fn new(stream: &Stream, partials_len: usize) -> Result<Self> {
        let bytes = partials_len * size_of::<f64>();
        let device = GpuMemory::new(stream, MemoryKind::Device, bytes + 8)?;
        // SAFETY: the range is the one just allocated.
        stream.call("clear scratch", || unsafe {
            sys::cuMemsetD8Async(device.address, 0, bytes + 8, stream.raw())
        })?;
        Ok(Self {
            stream: stream.clone(),
            partials_len,
            device,
            host_partials: zeroed_pinned(stream, bytes)?,
            results: zeroed_pinned(stream, FIRST_CAPACITY * size_of::<Stamped>())?,
            capacity: FIRST_CAPACITY,
            sequence: 0,
            expected: Vec::new(),
            used: 0,
        })
    }

    pub(crate) fn device_partials(&self) -> *mut f64 {
        self.device.address as *mut f64
    }

    pub(crate) fn host_partials(&self) -> *const f64 {
        self.host_partials.address as *const f64
    }

    pub(crate) fn download_partials(&mut self) -> Result<&[f64]> {
        // SAFETY: both hold `partials_len` values, and the copy ends before they are read.
        unsafe {
            self.stream.copy(
                self.host_partials.address,
                self.device.address,
                self.partials_len * size_of::<f64>(),
            )?;
            self.stream.synchronize()?;
            Ok(std::slice::from_raw_parts(self.host_partials(), self.partials_len))
        }
    }

    /// Starts a call that makes `reductions` reductions of `grid_size` blocks each.
    pub(crate) fn begin(&mut self, reductions: usize, grid_size: u32) -> Result<()> {
        let needed = reductions * parts(grid_size);
        // Fresh memory also rules out a stamp left from before the sequence number wrapped.
        if needed > self.capacity || self.sequence == u32::MAX {
            let capacity = needed.next_power_of_two().max(self.capacity);
            self.results = zeroed_pinned(&self.stream, capacity * size_of::<Stamped>())?;
            (self.capacity, self.sequence) = (capacity, 0);
        }
        self.sequence += 1;
        self.expected.clear();
        self.used = 0;
        Ok(())
    }

    /// The argument for the call's next launch. The host cannot combine the blocks of a user's
    /// kernel, so it says whether it is one of ours.
    #[inline]
    pub(crate) fn argument(&self, grid_size: u32, built_in: bool) -> ReduceScratch {
        ReduceScratch {
            partials: self.device_partials(),
            ticket: self.device.address + (self.partials_len * size_of::<f64>()) as u64,
            results: self.results.address + (self.used * size_of::<Stamped>()) as u64,
            sequence: self.sequence,
            host_combines: (built_in && grid_size <= HOST_COMBINED_BLOCKS).into(),
        }
    }

    /// Takes note of one reduction of the launch just made.
    #[inline]
    pub(super) fn expect(&mut self, combine: Combine, grid_size: u32) {
        self.expected.push((combine, parts(grid_size)));
        self.used += parts(grid_size);
    }

    /// Waits for the call's results, and appends them to `results`.
    pub(crate) fn collect(&self, results: &mut Vec<f64>) -> Result<()> {
        let (mut position, mut since) = (0, None);
        for &(combine, parts) in &self.expected {
            let mut total = combine.identity();
            for part in position..position + parts {
                // Our kernels always send their results; if they do not, the stream has failed.
                total = combine.apply(total, self.wait_for(part, &mut since)?.unwrap_or(f64::NAN));
            }
            results.push(total);
            position += parts;
        }
        Ok(())
    }

    /// The result at `position`, or `None` if the stream finished without sending it.
    #[inline]
    pub(crate) fn wait_for(
        &self,
        position: usize,
        since: &mut Option<Instant>,
    ) -> Result<Option<f64>> {
        assert!(position < self.capacity);
        // SAFETY: the position is inside the scratch, and the device writes whole words.
        let words = unsafe {
            &*(self.results.address as *const Stamped).add(position).cast::<[AtomicU64; 2]>()
        };
        let look =
            || Stamped([words[0].load(Relaxed), words[1].load(Relaxed)]).value(self.sequence);
        loop {
            for _ in 0..1024 {
                if let Some(value) = look() {
                    return Ok(Some(value));
                }
                std::hint::spin_loop();
            }
            if since.is_none() {
                // Some drivers hold launches back until they are asked about them.
                self.stream.check()?;
            }
            if since.get_or_insert_with(Instant::now).elapsed() > SPIN {
                self.stream.sleep_until_done()?;
                return Ok(look());
            }
        }
    }
}

/// How many parts of one reduction reach the host.
#[inline]
fn parts(grid_size: u32) -> usize {
    if grid_size <= HOST_COMBINED_BLOCKS { grid_size as usize } else { 1 }
}

fn zeroed_pinned(stream: &Stream, bytes: usize) -> Result<GpuMemory> {
    let memory = GpuMemory::new(stream, MemoryKind::Pinned, bytes)?;
    // SAFETY: the memory is new, and the host can address it.
    unsafe { (memory.address as *mut u8).write_bytes(0, bytes) };
    Ok(memory)
}
