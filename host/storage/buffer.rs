//! The memory of one vector, and who else may be looking at it.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};
use rangemap::RangeSet;

use super::Block;
use crate::queue::Region;
use crate::real::{Extent, Precision};
use crate::{Access, Context, Location, MemoryKind};

/// Who frees a buffer's memory.
#[derive(Debug)]
pub(crate) enum Storage {
    Pool(Block),
    /// An object of the caller's that the vector took over.
    Adopted(#[expect(dead_code, reason = "held to be freed")] Box<dyn Any + Send + Sync>),
    /// The caller, or there is no memory.
    Nobody,
}

/// The host's copy of a buffer in device memory. Ranges are of device addresses, and are tracked
/// so that disjoint views can be on different sides at once.
#[derive(Debug)]
pub(crate) struct Mirror {
    pub address: u64,
    /// `None` if the mirror is the caller's memory.
    pub block: Option<Block>,
    /// Where the mirror has the vector's contents.
    pub current: RangeSet<u64>,
    /// Where only the mirror has them.
    pub ahead: RangeSet<u64>,
    /// Whether the stream may still be using it.
    pub in_flight: bool,
}

impl Mirror {
    pub(crate) fn new(address: u64, block: Option<Block>) -> Self {
        // A block from the pool may be in a copy that its last owner started.
        let in_flight = block.is_some();
        Self { address, block, current: RangeSet::new(), ahead: RangeSet::new(), in_flight }
    }

    /// Takes note that the host writes `bytes`.
    pub(crate) fn mark_written(&mut self, bytes: Range<u64>) {
        self.current.insert(bytes.clone());
        self.ahead.insert(bytes);
    }
}

/// The state that most buffers never leave the default of.
#[derive(Debug, Default)]
pub(crate) struct Sharing {
    pub mirror: Option<Mirror>,
    /// The pointers that are out, oldest first, and whether each may be written through.
    pub loans: Vec<(Location, bool)>,
    pub tokens: Vec<u64>,
}

impl Sharing {
    pub(crate) fn is_lent_to(&self, side: Location) -> bool {
        self.loans.iter().any(|&(location, _)| location == side)
    }
}

#[derive(Debug)]
pub(crate) struct Buffer {
    pub context: Context,
    pub region: Region,
    pub kind: MemoryKind,
    /// The context's id if the buffer takes the CPU's short path, else 0.
    pub short_in: u64,
    pub storage: Storage,
    /// Changed only with the context's engine locked, which is always locked first.
    sharing: Mutex<Sharing>,
    is_shared: AtomicBool,
}

impl Buffer {
    pub(crate) fn new(
        context: &Context,
        region: Region,
        kind: MemoryKind,
        short: bool,
        storage: Storage,
    ) -> Self {
        Self {
            context: context.clone(),
            region,
            kind,
            short_in: if short { context.id() } else { 0 },
            storage,
            sharing: Mutex::default(),
            is_shared: AtomicBool::new(false),
        }
    }

    pub(crate) fn whole(&self) -> Operand<'_> {
        let Region { address, extent: Extent { len, precision } } = self.region;
        Operand { buffer: self, address, len, precision }
    }

    /// Whether the host needs a mirror to see it.
    pub(crate) fn is_remote(&self) -> bool {
        self.kind == MemoryKind::Device && self.context.is_gpu()
    }

    /// Whether it needs a mirror, and has a pointer out on `side`.
    pub(crate) fn is_split_and_lent_to(&self, side: Location) -> bool {
        self.is_remote() && self.sharing_if_any().is_some_and(|sharing| sharing.is_lent_to(side))
    }

    pub(crate) fn sharing(&self) -> MutexGuard<'_, Sharing> {
        self.is_shared.store(true, Relaxed);
        self.sharing.lock()
    }

    /// Whether the sharing state may be other than the default. Ask with the engine locked.
    #[inline]
    pub(crate) fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    /// Takes note that the sharing state is the default again.
    pub(crate) fn mark_unshared(&self) {
        self.is_shared.store(false, Relaxed);
    }

    fn sharing_if_any(&self) -> Option<MutexGuard<'_, Sharing>> {
        self.is_shared().then(|| self.sharing.lock())
    }

    /// Where the mirror at `mirror` keeps the byte that the device has at `address`.
    pub(crate) fn mirrored(&self, mirror: &Mirror, address: u64) -> u64 {
        mirror.address + (address - self.region.address)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let storage = std::mem::replace(&mut self.storage, Storage::Nobody);
        let mirror = self.sharing.get_mut().mirror.take().and_then(|mirror| mirror.block);
        self.context.engine().retire_buffer(self.region, storage, mirror);
    }
}

/// Elements of one buffer.
///
/// Whoever passes one to the engine vouches that it lies inside its buffer and, if it is to be
/// written, that no other thread or guard is using those elements. The vector types get both from
/// their bounds checks and from Rust's borrows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub buffer: &'a Buffer,
    pub address: u64,
    pub len: usize,
    /// The buffer's. Here it is a constant in code that is inlined.
    pub precision: Precision,
}

impl Operand<'_> {
    #[inline]
    pub(crate) fn extent(self) -> Extent {
        Extent { len: self.len, precision: self.precision }
    }

    #[inline]
    pub(crate) fn region(self) -> Region {
        Region { address: self.address, extent: self.extent() }
    }

    #[inline]
    pub(crate) fn bytes(self) -> Range<u64> {
        self.region().bytes()
    }

    /// Whether a GPU vector's copy to or from the host can skip the bus. Ask with the engine locked.
    pub(crate) fn is_on_host(self, access: Access) -> bool {
        let is_mirrored = |sharing: MutexGuard<Sharing>| {
            !sharing.is_lent_to(Location::Device)
                && sharing
                    .mirror
                    .as_ref()
                    .is_some_and(|mirror| mirror.current.gaps(&self.bytes()).next().is_none())
        };
        self.buffer.kind == MemoryKind::Pinned
            || (access == Access::Read && self.buffer.sharing_if_any().is_some_and(is_mirrored))
    }
}
