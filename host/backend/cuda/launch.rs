//! What every kind of kernel is told about one launch.

use warpvec_kernels::ReduceScratch;
use warpvec_kernels::arguments::Sweep;

use super::Function;
use crate::program::Bindings;
use crate::real::Extent;
use crate::{LaunchShape, Result};

#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub bindings: &'a Bindings,
    /// That of the pass's domain.
    pub extent: Extent,
    /// As the partitioning has it.
    pub shape: LaunchShape,
    pub backwards: bool,
    pub scratch: ReduceScratch,
}

impl Launch<'_> {
    #[inline]
    pub fn sweep(&self) -> Sweep {
        Sweep::new(self.extent.packs(), self.shape.grid_size, self.shape.block_size, self.backwards)
    }
}

/// Launches a kernel of one parameter.
///
/// # Safety
/// As for [`Function::launch`].
#[inline]
pub(super) unsafe fn with<A>(
    function: &mut Function,
    shape: LaunchShape,
    mut argument: A,
) -> Result<()> {
    // SAFETY: the caller's duty.
    unsafe { function.launch(shape, &mut [(&raw mut argument).cast()]) }
}
