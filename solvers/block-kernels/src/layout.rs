//! Where a cell's numbers lie in memory.

/// A state that has the same species at each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The components at one cell.
    pub species: usize,
    /// The number of cells.
    pub cells: usize,
    /// Whether each species is contiguous. If not, each cell is.
    pub is_by_species: bool,
}

impl Layout {
    /// The length of a state.
    pub fn len(self) -> usize {
        self.species * self.cells
    }

    /// Whether a state has no components.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The length of a square block for each cell.
    pub fn blocks_len(self) -> usize {
        self.len() * self.species
    }

    /// The length of the blocks' factors, each of which is followed by its pivots.
    pub fn factors_len(self) -> usize {
        self.len() * (self.species + 1)
    }

    /// A component's index in a state.
    #[inline(always)]
    pub fn index(self, cell: usize, species: usize) -> usize {
        if self.is_by_species { species * self.cells + cell } else { self.position(cell, species) }
    }

    /// The cell and the species at an index.
    pub fn component(self, index: usize) -> (usize, usize) {
        if self.is_by_species {
            (index % self.cells, index / self.cells)
        } else {
            (index / self.species, index % self.species)
        }
    }

    /// The index that a component would have if each cell were contiguous.
    #[inline(always)]
    pub fn position(self, cell: usize, species: usize) -> usize {
        cell * self.species + species
    }

    /// The index of an entry of a cell's matrix, which has `rows` rows. A GPU's threads each take a
    /// cell, and want the same entry side by side; a CPU wants each matrix in one piece.
    #[inline(always)]
    pub(crate) fn entry(self, rows: usize, cell: usize, row: usize, column: usize) -> usize {
        let entry = row * self.species + column;
        if cfg!(target_arch = "nvptx64") {
            entry * self.cells + cell
        } else {
            cell * rows * self.species + entry
        }
    }
}
