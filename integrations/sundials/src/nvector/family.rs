//! What a vector shares with its clones, and what it hands down to them.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use warpvec::{Location, MemoryKind};

use super::contexts::SharedContext;
use super::failure::Health;
use super::helper::Helper;
use super::placement::Placement;

/// One for a constructor's vector and all that descend from it, which is to say for a solver.
pub(super) struct Family {
    pub health: Health,
    pub placement: Placement,
    pub index_bytes: usize,
}

/// What a clone inherits. A later change to one vector's traits leaves the others' alone.
#[derive(Clone)]
pub(super) struct Traits {
    pub family: Arc<Family>,
    pub context: Arc<SharedContext>,
    pub kind: MemoryKind,
    /// Whether it goes to the side that its family's placement chooses.
    pub is_movable: bool,
    /// NVECTOR_CUDA's rule: the program itself brings the host's view into step.
    pub explicit_copies: bool,
    /// Another stream that reductions wait for, as they do under NVECTOR_CUDA's second policy.
    pub reduction_stream: Option<*mut c_void>,
    pub helper: Option<Helper>,
    /// `NV_NUM_THREADS_OMP`
    pub threads: c_int,
}

impl Traits {
    pub fn new(family: Family, context: Arc<SharedContext>, kind: MemoryKind) -> Self {
        Self {
            threads: family.placement.cpu().threads() as c_int,
            family: Arc::new(family),
            context,
            kind,
            is_movable: false,
            explicit_copies: false,
            reduction_stream: None,
            helper: None,
        }
    }

    pub fn has_host_array(&self) -> bool {
        self.explicit_copies && self.kind == MemoryKind::Device
    }

    /// The CPU has only one side. With explicit copies, operations do not wait for the host's sake.
    pub fn side_to_serve(&self, asked: Location) -> Location {
        match self.context.is_gpu() {
            false => Location::Host,
            true if self.explicit_copies => Location::Device,
            true => asked,
        }
    }
}
