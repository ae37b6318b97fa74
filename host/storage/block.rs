//! One allocation of any kind.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::MmapMut;

use crate::backend::cuda::{GpuMemory, Stream};
use crate::{Error, MemoryKind, Result};

/// From this size on, host memory comes straight from the system: it is zero without being
/// touched, so its pages land beside the threads that use them, and they can be huge pages.
const MAPPED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "used through addresses")] [u8; 64]);

#[derive(Debug)]
#[expect(dead_code, reason = "held to be freed")]
enum Owner {
    Heap(Vec<CacheLine>),
    Mapping(MmapMut),
    Gpu(GpuMemory),
}

/// At least `bytes` of memory, aligned to 64, freed when dropped. Its contents are arbitrary.
#[derive(Debug)]
pub(crate) struct Block {
    pub address: u64,
    pub bytes: usize,
    pub kind: MemoryKind,
    _owner: Owner,
}

impl Block {
    pub(super) fn new(stream: Option<&Stream>, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let (address, owner) = match stream {
            Some(stream) => GpuMemory::new(stream, kind, bytes)
                .map(|memory| (memory.address, Owner::Gpu(memory)))?,
            None => host_memory(bytes).ok_or(Error::OutOfMemory { bytes })?,
        };
        Ok(Self { address, bytes, kind, _owner: owner })
    }
}

fn host_memory(bytes: usize) -> Option<(u64, Owner)> {
    if bytes < MAPPED_BYTES {
        let (mut lines, count) = (Vec::new(), bytes.div_ceil(size_of::<CacheLine>()));
        lines.try_reserve_exact(count).ok()?;
        lines.resize(count, CacheLine([0; 64]));
        return Some((lines.as_mut_ptr() as u64, Owner::Heap(lines)));
    }
    // Vectors that all began on a page boundary would compete for the same cache sets.
    static MAPPINGS: AtomicUsize = AtomicUsize::new(0);
    let stagger = MAPPINGS.fetch_add(1, Relaxed) % 16 * 5 * size_of::<CacheLine>();
    let mut mapping = MmapMut::map_anon(bytes + stagger).ok()?;
    // Only advice: a system without huge pages is slower, not wrong.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise(memmap2::Advice::HugePage);
    Some((mapping.as_mut_ptr() as u64 + stagger as u64, Owner::Mapping(mapping)))
}
