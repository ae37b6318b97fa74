//! The memory behind a context's vectors: who has it, where it is, and who else is looking at it.

mod block;
mod buffer;
mod loans;
mod mirror;
mod pool;
mod table;

use block::Block;
pub(crate) use buffer::Owner;
pub(crate) use loans::{Lent, Token};
pub use pool::MemoryStats;
pub(crate) use table::Storage;
