//! What the host passes to a kernel. Addresses are device addresses.

use crate::pattern::Shift;

/// The order in which blocks take their tiles, a tile being one pack for each thread.
///
/// A launch that starts where the last one ended finds those tiles still in the cache.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Sweep {
    /// The first pack of the tile that block 0 starts with.
    pub origin: u64,
    /// From one block's tile to the next block's, in packs; negative to go backwards.
    pub tile_step: i64,
    /// From one of a block's tiles to its next.
    pub grid_step: i64,
}

impl Sweep {
    /// The sweep over `packs` packs.
    #[inline]
    pub fn new(packs: usize, grid_size: u32, block_size: u32, backwards: bool) -> Self {
        let (tile, last_pack) = (i64::from(block_size), packs.saturating_sub(1) as i64);
        let (origin, tile_step) =
            if backwards { (last_pack / tile * tile, -tile) } else { (0, tile) };
        Self { origin: origin as u64, tile_step, grid_step: tile_step * i64::from(grid_size) }
    }
}

/// The operands of a direct elementwise kernel.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StreamArguments {
    /// Elements in each operand.
    pub len: u64,
    /// The order of work.
    pub sweep: Sweep,
    /// The result. It may be an input, but may not overlap one in any other way.
    pub output: u64,
    /// The inputs; unused ones are 0.
    pub inputs: [u64; 3],
    /// The coefficients, widened.
    pub coefficients: [f64; 2],
}

/// The operands of a kernel that reads by one [pattern](crate::pattern).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PatternArguments {
    /// Elements in the result.
    pub len: u64,
    /// The result, which overlaps no input.
    pub output: u64,
    /// The inputs, in the order that the pattern's function takes them; unused ones are 0.
    pub inputs: [u64; 4],
    /// For a shift; a coordinate uses only its axis.
    pub shift: Shift,
    /// What a shift reads past a fixed edge, widened.
    pub outside: f64,
}

/// The operands of a direct reduction kernel.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ReduceArguments {
    /// Elements in each operand.
    pub len: u64,
    /// The order of work.
    pub sweep: Sweep,
    /// The inputs; unused ones are 0.
    pub inputs: [u64; 3],
    /// Where the result goes.
    pub scratch: ReduceScratch,
}

/// The scratch memory of one reduction launch. A kernel of your own takes it as its last
/// parameter and hands it to `device::grid_reduce`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ReduceScratch {
    /// One `f64` for each block and reduction, in device memory.
    pub partials: *mut f64,
    /// A `u32` that counts finished blocks, and is 0 between launches.
    pub ticket: u64,
    /// [`Stamped`] results, in mapped host memory.
    pub results: u64,
    /// The stamp for this launch's results.
    pub sequence: u32,
    /// Non-zero if every block sends its own result, for the host to combine.
    pub host_combines: u32,
}

/// An `f64` on its way to the host. Each word carries half of it and the launch's sequence
/// number, so the host can tell a complete result without any fence on the device. It
/// has a cache line to itself, because writes over the bus to one line take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Stamped(pub [u64; 2]);

impl Stamped {
    /// Stamps `value`.
    #[inline(always)]
    pub fn new(value: f64, sequence: u32) -> Self {
        let (bits, stamp) = (value.to_bits(), u64::from(sequence) << 32);
        Self([stamp | (bits & 0xffff_ffff), stamp | (bits >> 32)])
    }

    /// The value, if both halves are from launch `sequence`.
    #[inline(always)]
    pub fn value(self, sequence: u32) -> Option<f64> {
        let [low, high] = self.0;
        let complete = low >> 32 == sequence.into() && high >> 32 == sequence.into();
        complete.then(|| f64::from_bits((high << 32) | (low & 0xffff_ffff)))
    }
}

/// The shared memory that a block reduction needs: an `f64` for each of 32 warps, and a flag.
/// It is a multiple of 128, because asynchronous copies into what follows lose 7% otherwise.
pub const BLOCK_REDUCE_BYTES: u32 = 32 * 8 + 128;

#[cfg(test)]
mod tests {
    use super::Stamped;

    #[test]
    fn a_half_written_result_is_not_taken() {
        let (old, new) = (Stamped::new(1.1, 6), Stamped::new(-2.2, 7));
        assert_eq!(new.value(7), Some(-2.2));
        assert_eq!(old.value(7), None);
        assert_eq!(Stamped([new.0[0], old.0[1]]).value(7), None);
        assert_eq!(Stamped([old.0[0], new.0[1]]).value(7), None);
    }
}
