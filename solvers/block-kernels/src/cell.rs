//! Each kernel's work on one cell. The duties of their callers are those of `Kernel::run`.

use warpvec_kernels::Element;

use crate::Arguments;

#[inline(always)]
pub(crate) unsafe fn select<T: Element>(arguments: &Arguments<T>, cell: usize) {
    let &Arguments { output, inputs: [state, ..], layout, colours, colour } = arguments;
    for species in 0..layout.species {
        let index = layout.index(cell, species);
        let is_kept = layout.position(cell, species).checked_rem(colours) == Some(colour);
        // SAFETY: the index is of this cell, in two states.
        unsafe { *output.add(index) = if is_kept { *state.add(index) } else { T::zero() } };
    }
}

#[inline(always)]
pub(crate) unsafe fn keep_columns<T: Element>(arguments: &Arguments<T>, cell: usize) {
    let &Arguments { output, inputs: [product, selection, _], layout, colours, colour } = arguments;
    let size = layout.species;
    let first_colour = layout.position(cell, 0).checked_rem(colours);
    let column = first_colour.and_then(|first| colour.checked_sub(first));
    let Some(column) = column.filter(|&column| column < size) else { return };
    // SAFETY: rows and columns are below the size, so every index is of this cell.
    unsafe {
        let increment = *selection.add(layout.index(cell, column));
        for row in 0..size {
            *output.add(layout.entry(size, cell, row, column)) =
                *product.add(layout.index(cell, row)) / increment;
        }
    }
}

/// Leaves `L` below the diagonal, `U` above it, and the inverses of `U`'s diagonal on it. One more
/// row says which row was exchanged with each.
#[inline(always)]
pub(crate) unsafe fn factor<T: Element>(arguments: &Arguments<T>, cell: usize) {
    let &Arguments { output, inputs: [blocks, diagonal, row_factors], layout, .. } = arguments;
    let size = layout.species;
    // SAFETY: rows and columns are below the size, or the row is that of the pivots.
    unsafe {
        let at = |row, column| output.add(layout.entry(size + 1, cell, row, column));
        for row in 0..size {
            let factor = -*row_factors.add(layout.index(cell, row));
            let mut is_zero = true;
            for column in 0..size {
                let entry = factor * *blocks.add(layout.entry(size, cell, row, column));
                is_zero &= entry == T::zero();
                *at(row, column) = entry;
            }
            let own = *diagonal.add(layout.index(cell, row));
            *at(row, row) =
                if is_zero && own == T::zero() { T::one() } else { *at(row, row) + own };
        }
        for step in 0..size {
            let (mut best, mut pivot) = (step, *at(step, step));
            for row in step + 1..size {
                let entry = *at(row, step);
                if entry.magnitude() > pivot.magnitude() {
                    (best, pivot) = (row, entry);
                }
            }
            *at(size, step) = T::narrow(best as f64);
            if best != step {
                for column in 0..size {
                    let upper = *at(step, column);
                    *at(step, column) = *at(best, column);
                    *at(best, column) = upper;
                }
            }
            let inverse = if pivot == T::zero() { T::one() } else { T::one() / pivot };
            *at(step, step) = inverse;
            for row in step + 1..size {
                let multiplier = *at(row, step) * inverse;
                *at(row, step) = multiplier;
                // Most species of a large mechanism do not react with each other.
                if multiplier != T::zero() {
                    for column in step + 1..size {
                        *at(row, column) = *at(row, column) - multiplier * *at(step, column);
                    }
                }
            }
        }
    }
}

#[inline(always)]
pub(crate) unsafe fn solve<T: Element>(arguments: &Arguments<T>, cell: usize) {
    let &Arguments { output, inputs: [factors, right_side, _], layout, .. } = arguments;
    let size = layout.species;
    // SAFETY: as in `factor`; a pivot's row is kept in range whatever the factors hold.
    unsafe {
        let at = |row, column| *factors.add(layout.entry(size + 1, cell, row, column));
        let x = |row| output.add(layout.index(cell, row));
        for row in 0..size {
            *x(row) = *right_side.add(layout.index(cell, row));
        }
        for row in 0..size {
            let other = (at(size, row).widen() as u32 as usize).min(size - 1);
            let mut sum = *x(other);
            *x(other) = *x(row);
            for column in 0..row {
                sum = sum - at(row, column) * *x(column);
            }
            *x(row) = sum;
        }
        for row in (0..size).rev() {
            let mut sum = *x(row);
            for column in row + 1..size {
                sum = sum - at(row, column) * *x(column);
            }
            *x(row) = sum * at(row, row);
        }
    }
}
