//! What can go wrong.

/// The result of a warpvec call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that is refused for its arguments changes none of its operands.
///
/// Nor does one that runs out of memory, with one exception. If memory for temporaries, or for
/// loading a kernel, runs out after a call has queued a write, the call can be neither undone nor
/// repeated: every later call on the context returns that error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    #[error("the operands differ in length: {expected} and {found} elements")]
    LengthMismatch { expected: usize, found: usize },
    #[error("the lists differ in length: {expected} and {found} entries")]
    CountMismatch { expected: usize, found: usize },
    #[error("the operands belong to different contexts")]
    ContextMismatch,
    #[error("the range {start}..{end} does not lie in 0..{len}")]
    BadRange { start: usize, end: usize, len: usize },
    #[error("{len} elements of {element_bytes} bytes overflow the address space")]
    SizeOverflow { len: usize, element_bytes: usize },
    #[error("out of memory: could not allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    #[error("the pointer {address:#x} cannot be used: {reason}")]
    BadPointer { address: usize, reason: &'static str },
    #[error("a vector in device memory cannot lend a host and a device pointer at the same time")]
    PointerConflict,
    #[error("the expression names no vector, so it has no context: assign it to a vector")]
    NoOperand,
    #[error("a grid cannot have the shape {shape:?}: {reason}")]
    BadShape { shape: Vec<usize>, reason: &'static str },
    #[error("there is no axis {axis}: the grid has {axes}")]
    BadAxis { axis: usize, axes: usize },
    #[error("{len} elements cannot be divided into {count} species")]
    UnevenSpecies { len: usize, count: usize },
    #[error("the index {index} does not lie in 0..{len}")]
    BadIndex { index: usize, len: usize },
    #[error("the start of row {row} is wrong: {reason}")]
    BadRowStart { row: usize, reason: &'static str },
    #[error("illegal partitioning, {blocks} blocks of {block_size} threads: {reason}")]
    BadPartitioning { block_size: u32, blocks: u32, reason: &'static str },
    #[error("{name} cannot be {value:?}: expected {expected}")]
    BadSetting { name: &'static str, value: String, expected: &'static str },
    #[error("this call needs a GPU context, and was made on the CPU")]
    NeedsGpu,
    #[error("no NVIDIA driver is installed (libcuda was not found)")]
    NoDriver,
    #[error("the driver supports CUDA {major}.{minor}, and warpvec needs 12.0 or later")]
    DriverTooOld { major: u32, minor: u32 },
    #[error("there is no CUDA device {index}: this machine has {count}")]
    NoSuchDevice { index: usize, count: usize },
    #[error("{name} is an sm_{architecture} GPU, and warpvec needs sm_70 or later")]
    DeviceTooOld { name: String, architecture: u32 },
    #[error("the driver (CUDA {driver}) refused a module of PTX {ptx}: {cause}\n{log}")]
    ModuleRejected { driver: String, ptx: String, cause: String, log: String },
    #[error("the module has no kernel named {name:?}")]
    NoSuchKernel { name: String },
    #[error("the kernel {name:?} ended without calling grid_reduce on every thread")]
    NoResult { name: String },
    /// After a fault in a kernel, every later call on the device returns this.
    #[error("CUDA failed to {action}: {cause} (error {code})")]
    Cuda { action: &'static str, code: u32, cause: String },
}

pub(crate) fn same_len(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}

pub(crate) fn same_count(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::CountMismatch { expected, found }) }
}
