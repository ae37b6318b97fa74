//! Keeps dropped vectors' memory for the next vector of that size and kind.
//!
//! Reuse needs no wait, because a context's work is all in one stream. Behind this cache, device
//! memory comes from the driver's stream-ordered pool.

use rustc_hash::FxHashMap;

use super::Block;
use crate::backend::cuda::Stream;
use crate::{Error, MemoryKind, Result};

/// How far the cache may take a context beyond its peak of live memory.
const SLACK_BYTES: usize = 64 << 20;

/// What is cached is lost to the rest of the program. A GPU context keeps an eighth of the card.
const MAX_CPU_CACHE_BYTES: usize = 4 << 30;
/// Under a cap, the program's own allocations would fail for what is cached.
const CAPPED_CACHE_BYTES: usize = 1 << 20;

/// A context's memory, of all kinds together. Memory that the caller owns is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes of the vectors that exist, and of their host mirrors.
    pub live_bytes: usize,
    /// The most that `live_bytes` has been, with a launch's temporaries and the old contents that
    /// queued work read.
    pub peak_bytes: usize,
    /// The bytes kept for reuse, and those of old contents that queued work still reads; see
    /// [`Context::trim_memory`](crate::Context::trim_memory).
    pub cached_bytes: usize,
    /// How often memory had to come from the driver or the system.
    pub allocations: u64,
}

#[derive(Debug)]
pub(crate) struct Pool {
    stream: Option<Stream>,
    cached: FxHashMap<(MemoryKind, usize), Vec<Block>>,
    pub stats: MemoryStats,
    /// A bound of the user's on the bytes that are in use or cached.
    pub limit: usize,
}

impl Pool {
    pub(crate) fn new(stream: Option<Stream>) -> Self {
        Self {
            stream,
            cached: FxHashMap::default(),
            stats: MemoryStats::default(),
            limit: usize::MAX,
        }
    }

    pub(crate) fn take(&mut self, kind: MemoryKind, bytes: usize) -> Result<Block> {
        if bytes > self.limit.saturating_sub(self.stats.live_bytes) {
            return Err(Error::OutOfMemory { bytes });
        }
        let block = match self.cached.get_mut(&(kind, bytes)).and_then(Vec::pop) {
            Some(block) => {
                self.stats.cached_bytes -= bytes;
                block
            }
            None => self.allocate(kind, bytes)?,
        };
        self.stats.live_bytes += bytes;
        self.stats.peak_bytes = self.stats.peak_bytes.max(self.stats.live_bytes);
        Ok(block)
    }

    pub(crate) fn give(&mut self, block: Block) {
        self.stats.live_bytes -= block.bytes;
        let most = match &self.stream {
            Some(stream) => stream.device.memory_bytes / 8,
            // Asked each time, since a program may set its cap at any point.
            None if self.stats.cached_bytes + block.bytes > CAPPED_CACHE_BYTES && is_capped() => {
                CAPPED_CACHE_BYTES
            }
            None => MAX_CPU_CACHE_BYTES,
        };
        if block.bytes <= most {
            // What was dropped last is likeliest to be wanted next.
            if self.stats.cached_bytes + block.bytes > most {
                self.empty_cache();
            }
            self.stats.cached_bytes += block.bytes;
            self.cached.entry((block.kind, block.bytes)).or_default().push(block);
        }
    }

    /// Gives the cached memory back to the system.
    pub(crate) fn trim(&mut self) -> Result<()> {
        self.empty_cache();
        // The driver's pool lets go of freed memory when the stream is waited for.
        self.stream.as_ref().map_or(Ok(()), Stream::synchronize)
    }

    fn empty_cache(&mut self) {
        self.cached.clear();
        self.stats.cached_bytes = 0;
    }

    fn allocate(&mut self, kind: MemoryKind, bytes: usize) -> Result<Block> {
        let MemoryStats { live_bytes, peak_bytes, cached_bytes, .. } = self.stats;
        let most = peak_bytes.saturating_sub(live_bytes + bytes) + SLACK_BYTES;
        if cached_bytes > most.min(self.limit - live_bytes - bytes) {
            self.empty_cache();
        }
        let block = match Block::new(self.stream.as_ref(), kind, bytes) {
            Err(Error::OutOfMemory { .. }) => {
                self.trim()?;
                Block::new(self.stream.as_ref(), kind, bytes)
            }
            first_try => first_try,
        }?;
        self.stats.allocations += 1;
        Ok(block)
    }
}

/// Whether `ulimit` bounds the process's memory.
#[cfg(target_os = "linux")]
fn is_capped() -> bool {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().any(|limit| getrlimit(limit).current.is_some())
}

#[cfg(not(target_os = "linux"))]
fn is_capped() -> bool {
    false
}
