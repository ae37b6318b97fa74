//! The shapes of Jacobian that the solver can form and factor.

use warpvec_block_kernels::Layout;

use crate::error::{Result, require};

/// A block's work grows with the cube of this, on one thread.
pub(super) const MAX_SPECIES: usize = 64;

/// Where the large entries of the Jacobian `∂fᵢ/∂yⱼ` lie. In a distributed state, it describes each
/// rank's own part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Structure {
    /// Anywhere. It is factored on one CPU thread, and is for up to a few hundred components.
    Dense,
    /// Where `i - lower <= j <= i + upper`. It is factored on one CPU thread.
    Banded {
        /// The diagonals below the main one.
        lower: usize,
        /// The diagonals above it.
        upper: usize,
    },
    /// A row of cells, with the state stored by species. It is reordered by cell, and then banded.
    BandedBySpecies {
        /// The components at one cell, up to 64.
        species: usize,
        /// How many cells apart two components can be and still couple.
        reach: usize,
    },
    /// Among the species of one cell, in a state that has all of the first cell, then all of the
    /// second, and so on. Coupling between cells, such as diffusion, is left to GMRES.
    BlocksByCell {
        /// The components at one cell, up to 64.
        species: usize,
    },
    /// The same, in a state that has the first species at every cell, then the second, and so on.
    BlocksBySpecies {
        /// The components at one cell, up to 64.
        species: usize,
    },
}

impl Structure {
    pub(crate) fn require_fit(self, len: usize) -> Result<()> {
        let species = self.species();
        let fits = (1..=MAX_SPECIES).contains(&species) && len.is_multiple_of(species);
        require(fits, "the number of species", species, "1 to 64, and a divisor of the length")
    }

    pub(super) fn is_band(self) -> bool {
        !matches!(self, Self::BlocksByCell { .. } | Self::BlocksBySpecies { .. })
    }

    /// Whether this band is known to hold all of another.
    pub(super) fn contains(self, other: Self) -> bool {
        let widths = |band: Self| band.band(usize::MAX).unwrap_or_default();
        let ([lower, upper], [other_lower, other_upper]) = (widths(self), widths(other));
        self == Self::Dense
            || (self.species() == other.species() && lower >= other_lower && upper >= other_upper)
    }

    pub(super) fn species(self) -> usize {
        match self {
            Self::Dense | Self::Banded { .. } => 1,
            Self::BandedBySpecies { species, .. }
            | Self::BlocksByCell { species }
            | Self::BlocksBySpecies { species } => species,
        }
    }

    /// How it divides a state of `len` components.
    pub(super) fn layout(self, len: usize) -> Layout {
        let is_by_species =
            matches!(self, Self::BandedBySpecies { .. } | Self::BlocksBySpecies { .. });
        Layout { species: self.species(), cells: len / self.species(), is_by_species }
    }

    /// The diagonals below and above the main one, if it is a band, in a state of at most `len`.
    pub(super) fn band(self, len: usize) -> Option<[usize; 2]> {
        let band = match self {
            Self::Dense => [len; 2],
            Self::Banded { lower, upper } => [lower, upper],
            Self::BandedBySpecies { species, reach } => {
                [reach.saturating_mul(species).max(species - 1); 2]
            }
            Self::BlocksByCell { .. } | Self::BlocksBySpecies { .. } => return None,
        };
        Some(band.map(|width| width.min(len.saturating_sub(1))))
    }
}

/// The components whose position, with each cell contiguous, is `colour` modulo `colours`. Their
/// columns do not meet in the structure, so one difference gives all of them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Colouring {
    pub colours: usize,
    pub colour: usize,
}
