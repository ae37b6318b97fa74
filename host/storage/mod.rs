//! Where vectors live.

mod block;
mod buffer;
mod pool;

pub(crate) use block::Block;
pub(crate) use buffer::{Buffer, Mirror, Operand, Storage};
pub use pool::MemoryStats;
pub(crate) use pool::Pool;
