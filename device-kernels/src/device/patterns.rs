//! One element of each [pattern](crate::pattern) from global memory, and the kernels that run a
//! pattern alone. A thread for which `active` is zero touches no memory.

use super::elements::load_if;
use super::intrinsics::load_half_if;
use crate::Element;
use crate::pattern::{Shift, row_product};

/// # Safety
/// `table` must hold a `u32` at `index`.
#[inline(always)]
unsafe fn entry_if(table: u64, index: u64, active: u32) -> u32 {
    // SAFETY: the caller's duty.
    unsafe { load_half_if(table + 4 * index, active, [0])[0] }
}

/// # Safety
/// `x` must hold the shift's grid, and `index` must be a cell of it.
#[inline(always)]
pub unsafe fn shifted<T: Element>(x: u64, index: u64, active: u32, shift: Shift, outside: T) -> T {
    let source = shift.source(index as u32);
    let active = if source.is_some() { active } else { 0 };
    // SAFETY: the source of a cell is a cell.
    unsafe { load_if(x, source.unwrap_or(0).into(), active, outside) }
}

/// # Safety
/// `index` must be inside `indices`, and each of those inside `x`.
#[inline(always)]
pub unsafe fn gathered<T: Element>([indices, x]: [u64; 2], index: u64, active: u32) -> T {
    // SAFETY: the caller's duty.
    unsafe { load_if(x, entry_if(indices, index, active).into(), active, T::one()) }
}

/// # Safety
/// The first three must be a matrix in compressed rows that has `row`, and no more columns than
/// `x` has elements.
#[inline(always)]
pub unsafe fn multiplied<T: Element>(
    [row_starts, columns, values, x]: [u64; 4],
    row: u64,
    active: u32,
) -> T {
    // SAFETY: the caller's duty. The row of a thread that is not active is empty.
    unsafe {
        let read = |vector, index: u32| load_if(vector, index.into(), 1, T::zero());
        row_product(
            entry_if(row_starts, row, active)..entry_if(row_starts, row + 1, active),
            |entry| (entry_if(columns, entry.into(), 1), read(values, entry)),
            |column| read(x, column),
        )
    }
}

#[cfg(feature = "direct-kernels")]
mod kernels {
    use super::*;
    use crate::arguments::PatternArguments;
    use crate::device::elements::store_if;
    use crate::device::grid_stride;
    use crate::pattern::position;
    use crate::tables::entry_points;

    trait Pattern {
        /// # Safety
        /// The arguments must suit the pattern, and `index` must be below their length.
        unsafe fn element<T: Element>(arguments: &PatternArguments, index: u64) -> T;
    }

    /// # Safety
    /// The arguments must suit the pattern.
    #[inline(always)]
    unsafe fn run<T: Element, P: Pattern>(arguments: &PatternArguments) {
        for index in grid_stride(arguments.len as usize).map(|index| index as u64) {
            // SAFETY: the caller's duty.
            unsafe { store_if(arguments.output, index, 1, P::element::<T>(arguments, index)) };
        }
    }

    macro_rules! patterns {
        ($($Name:ident($arguments:pat, $index:ident) => $body:expr;)*) => {$(
            struct $Name;

            impl Pattern for $Name {
                #[inline(always)]
                unsafe fn element<T: Element>($arguments: &PatternArguments, $index: u64) -> T {
                    $body
                }
            }

            entry_points!("direct-kernels", "pattern_", $Name, PatternArguments, run);
        )*};
    }

    patterns! {
        Index(_, index) => position(index);
        Coordinate(given, index) => position(given.shift.axis.coordinate(index as u32).into());
        // SAFETY: the caller's duty.
        Shifted(given, index) => unsafe {
            shifted(given.inputs[0], index, 1, given.shift, T::narrow(given.outside))
        };
        // SAFETY: the caller's duty.
        Gathered(given, index) => unsafe { gathered([given.inputs[0], given.inputs[1]], index, 1) };
        // SAFETY: the caller's duty.
        Multiplied(given, index) => unsafe { multiplied(given.inputs, index, 1) };
    }
}
