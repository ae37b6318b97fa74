//! The words for where a vector lives, and for who uses it how.

/// The memory behind a vector. On the CPU back end every kind is ordinary memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// The GPU's own memory. Host access goes through a pinned mirror, made when first needed.
    #[default]
    Device,
    /// Page-locked host memory, mapped into the GPU. Kernels use it in place, over the bus, and
    /// copies to and from it are asynchronous and run at the bus's full speed.
    Pinned,
    /// Pages that move to whichever side uses them. A GPU that cannot share them with a running
    /// host gets pinned memory instead.
    Managed,
}

/// The side that uses a vector's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The CPU.
    Host,
    /// Work on the context's stream. On the CPU back end, the same as `Host`.
    Device,
}

/// What will be done with a vector's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It is only read.
    Read,
    /// It is read and written.
    ReadWrite,
    /// All of it is written, so the old contents are neither computed nor copied.
    Overwrite,
}

impl Access {
    pub(crate) fn reads(self) -> bool {
        self != Self::Overwrite
    }

    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }
}
