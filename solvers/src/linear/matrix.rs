//! The entries of a structure, found by differences, and their factors.
//!
//! Blocks are kept and factored where the state is, and bands on the host. Neither changes once it is
//! made, so a checkpoint shares them.

use std::sync::Arc;

use warpvec::{NVector, NVectorRef, Real};
use warpvec_block_kernels::{Kernel, Layout};

use super::band::{Band, BandFactors};
use super::detection::longest_part;
use super::kernels::Kernels;
use super::products::Jacobian;
use super::rows::Rows;
use super::structure::{Colouring, Structure};
use crate::error::{Attempt, Result};
use crate::space::{Space, try_filled};

enum Entries<T: Real> {
    /// Its rows and columns are numbered with each cell contiguous.
    Band(Band),
    Blocks(NVector<T>),
}

enum Factors<T: Real> {
    Band(BandFactors),
    Blocks(NVector<T>),
}

/// A structure in use.
#[derive(Clone)]
pub(super) struct Matrix<T: Real> {
    pub structure: Structure,
    /// The same on every rank, since each colour is a call of the right-hand side.
    pub colours: usize,
    /// This rank's widths, if it is a band.
    band: Option<[usize; 2]>,
    kernels: Kernels,
    entries: Option<Arc<Entries<T>>>,
    factors: Option<Arc<Factors<T>>>,
}

impl<T: Real> Matrix<T> {
    /// Cells whose numbers differ by a multiple of `cell_colours` must not couple.
    pub fn new(space: &Space<T>, structure: Structure, cell_colours: usize) -> Result<Self> {
        let longest = longest_part(space)?;
        let colours = match structure.band(longest) {
            Some([lower, upper]) => longest.min(lower + upper + 1),
            None => structure.species() * cell_colours,
        };
        // A guess from one rank's part may not divide another's, which then gets its diagonal.
        let divides = structure.require_fit(space.len).is_ok();
        let own = if divides { structure } else { Structure::BlocksByCell { species: 1 } };
        let kernels = Kernels::new::<T>(&space.context, own.layout(space.len))?;
        let band = own.band(space.len);
        Ok(Self { structure, colours, band, kernels, entries: None, factors: None })
    }

    pub fn has_entries(&self) -> bool {
        self.entries.is_some()
    }

    pub fn evaluate(&mut self, jacobian: &mut Jacobian<T>) -> Attempt<()> {
        // The old ones go first, since they may be large.
        (self.entries, self.factors) = (None, None);
        jacobian.equations.statistics.jacobian_evaluations += 1;
        let (layout, space) = (self.kernels.layout, &jacobian.equations.space);
        let mut entries = match self.band {
            Some(widths) => Entries::Band(Band::zeros(layout.len(), widths)?),
            None => Entries::Blocks(NVector::zeros(&space.context, layout.blocks_len())?),
        };
        let increments = jacobian.column_increments()?;
        for colour in 0..self.colours {
            let colouring = Colouring { colours: self.colours, colour };
            let selection =
                self.kernels.select(&jacobian.equations.space, colouring, &increments)?;
            let product = jacobian.along(&selection)?;
            match &mut entries {
                Entries::Band(band) => keep_columns(band, layout, colouring, &selection, &product),
                Entries::Blocks(blocks) => self.kernels.run(
                    Kernel::KeepColumns,
                    colouring,
                    blocks,
                    &[&product, &selection],
                ),
            }?;
        }
        self.entries = Some(entries.into());
        Ok(())
    }

    pub fn factor(&mut self, space: &Space<T>, rows: &Rows<T>) -> Result<()> {
        self.factors = None;
        let (mut diagonal, mut factors, layout) =
            (space.zeros()?, space.zeros()?, self.kernels.layout);
        diagonal.assign(rows.diagonal())?;
        factors.assign(rows.factors())?;
        let factors = match self.entries.as_deref().expect("the entries come first") {
            Entries::Band(band) => {
                let (diagonal, factors) = (by_cell(layout, &diagonal)?, by_cell(layout, &factors)?);
                Factors::Band(band.factor(|row| [diagonal[row], factors[row]])?)
            }
            Entries::Blocks(blocks) => {
                let mut output = NVector::zeros(&space.context, layout.factors_len())?;
                let inputs = [&**blocks, &diagonal, &factors];
                self.kernels.run(Kernel::Factor, Colouring::default(), &mut output, &inputs)?;
                Factors::Blocks(output)
            }
        };
        self.factors = Some(factors.into());
        Ok(())
    }

    pub fn solve(&self, space: &Space<T>, b: &NVectorRef<T>) -> Result<NVector<T>> {
        let (mut x, layout) = (space.zeros()?, self.kernels.layout);
        match self.factors.as_deref().expect("the factors come first") {
            Factors::Band(band) => {
                let mut work = by_cell(layout, b)?;
                band.solve_in_place(&mut work);
                let (mut output, mut values) = (x.host_overwrite()?, work.into_iter());
                for_each_index(layout, |index| {
                    output[index] = T::narrow(values.next().unwrap_or(0.0))
                });
            }
            Factors::Blocks(blocks) => {
                self.kernels.run(Kernel::Solve, Colouring::default(), &mut x, &[blocks, b])?
            }
        }
        Ok(x)
    }
}

/// Visits a state's indices with each cell contiguous.
fn for_each_index(layout: Layout, mut visit: impl FnMut(usize)) {
    if layout.is_by_species {
        let cell =
            |cell| (0..layout.species).for_each(|species| visit(layout.index(cell, species)));
        (0..layout.cells).for_each(cell);
    } else {
        (0..layout.len()).for_each(visit);
    }
}

/// A copy on the host, with each cell contiguous.
fn by_cell<T: Real>(layout: Layout, x: &NVectorRef<T>) -> Result<Vec<f64>> {
    let (x, mut copy) = (x.host_read()?, try_filled(0.0, layout.len())?);
    copy.clear();
    for_each_index(layout, |index| copy.push(x[index].widen()));
    Ok(copy)
}

/// Keeps the columns of one colour, from the increments of that colour and `J` times them.
fn keep_columns<T: Real>(
    band: &mut Band,
    layout: Layout,
    Colouring { colours, colour }: Colouring,
    selection: &NVectorRef<T>,
    product: &NVectorRef<T>,
) -> Result<()> {
    let (selection, product) = (by_cell(layout, selection)?, by_cell(layout, product)?);
    for column in (colour..layout.len()).step_by(colours) {
        for row in band.rows_of(column) {
            *band.at(row, column) = product[row] / selection[column];
        }
    }
    Ok(())
}
