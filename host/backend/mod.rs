//! What runs programs.

pub(crate) mod cpu;
pub(crate) mod cuda;
