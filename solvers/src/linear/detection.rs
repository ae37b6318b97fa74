//! Finds the Jacobian's structure: moves a few components, one at a time, and sees which rates change.
//!
//! The result is a guess from a sample. It only chooses a preconditioner, so a wrong one costs time.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use warpvec::{NVector, NVectorRef, Real};
use warpvec_block_kernels::Layout;

use super::products::Jacobian;
use super::structure::{MAX_SPECIES, Structure};
use crate::error::{Attempt, Result};
use crate::sharing::Merge;
use crate::space::Space;

/// Of a column with more entries than this, only those above a share of its largest count. If those
/// are too many, it belongs to no structure.
const MAX_ROWS: usize = 256;
const LEAST_SHARE: f64 = 1e-3;
/// Longer stretches are searched by reductions, so that few elements travel to the host.
const STRETCH: usize = 1 << 14;
/// Where the first columns are taken: spread out, and away from the round indices of grids' edges.
const PLACES: [f64; 5] = [0.0618, 0.2918, 0.4721, 0.7082, 0.9443];
/// Blocks that couple to each other are looked for up to this size. Larger ones are most likely the
/// lines of a grid.
const MAX_COUPLED_SPECIES: usize = 32;
const MAX_CELL_COLOURS: usize = 16;

/// What the sample shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Findings {
    /// The blocks that fit best; with one species, the diagonal.
    pub blocks: Structure,
    /// Cells whose numbers differ by a multiple of this do not couple. It is 1 if none do.
    pub cell_colours: usize,
    /// Whether the columns are of much the same size, so that scaling by the diagonal gains nothing.
    pub is_even: bool,
    /// The narrowest band that holds every coupling.
    pub band: Structure,
}

/// Looks for a structure. If `blocks` are given, only their colours and a band are sought.
///
/// Each call of the right-hand side needs every rank, so the first that has a longest part looks,
/// while the others keep it company.
pub(super) fn detect<T: Real>(
    jacobian: &mut Jacobian<T>,
    blocks: Option<Structure>,
) -> Attempt<Findings> {
    let space = &jacobian.equations.space;
    let is_longest = space.len == longest_part(space)?;
    let mut first = [if is_longest { -(space.rank() as f64) } else { f64::NEG_INFINITY }];
    space.merge(Merge::Greatest, &mut first)?;
    let leads = -first[0] == space.rank() as f64;

    // Off the state, so that a product with a component that happens to be zero hides nothing.
    let increments = (&jacobian.increments()? * T::narrow(100.0)).eval()?;
    let base = (jacobian.point.y + &increments).eval()?;
    let rate = jacobian.rate_at(&base)?;
    let mut words = [0.0; 7];
    if leads {
        let mut sample = Sample {
            jacobian,
            base,
            increments,
            rate,
            columns: BTreeMap::new(),
            diagonal: Vec::new(),
        };
        words = sample.findings(blocks)?.to_words();
        jacobian.equations.space.greatest(0.0)?;
    } else {
        while jacobian.equations.space.greatest(0.0)? > 0.0 {
            jacobian.rate_at(&base)?;
        }
    }
    jacobian.equations.space.merge(Merge::Greatest, &mut words)?;
    Ok(Findings::from_words(words))
}

/// The length of the longest rank's part.
pub(super) fn longest_part<T: Real>(space: &Space<T>) -> Result<usize> {
    let mut longest = [space.len as f64];
    space.merge(Merge::Greatest, &mut longest)?;
    Ok(longest[0] as usize)
}

impl Findings {
    fn to_words(self) -> [f64; 7] {
        let Layout { species, is_by_species, .. } = self.blocks.layout(0);
        let [kind, first, second] = match self.band {
            Structure::Banded { lower, upper } => [1, lower, upper],
            Structure::BandedBySpecies { species, reach } => [2, species, reach],
            _ => [0; 3],
        };
        [species, is_by_species.into(), self.cell_colours, self.is_even.into(), kind, first, second]
            .map(|word| word as f64)
    }

    fn from_words(words: [f64; 7]) -> Self {
        let [species, is_by_species, cell_colours, is_even, kind, first, second] =
            words.map(|word| word as usize);
        let band = match kind {
            1 => Structure::Banded { lower: first, upper: second },
            2 => Structure::BandedBySpecies { species: first, reach: second },
            _ => Structure::Dense,
        };
        Self {
            blocks: blocks_of(species, is_by_species != 0),
            cell_colours,
            is_even: is_even != 0,
            band,
        }
    }
}

fn blocks_of(species: usize, is_by_species: bool) -> Structure {
    if is_by_species {
        Structure::BlocksBySpecies { species }
    } else {
        Structure::BlocksByCell { species }
    }
}

struct Sample<'s, 'j, 'a, T: Real> {
    jacobian: &'s mut Jacobian<'j, 'a, T>,
    base: NVector<T>,
    increments: NVector<T>,
    /// The right-hand side at the base.
    rate: NVector<T>,
    /// The rows that each probed column reaches.
    columns: BTreeMap<usize, Vec<usize>>,
    /// The sizes of their entries on the diagonal, where those are not zero.
    diagonal: Vec<f64>,
}

/// A row and a column, each as its cell and its species.
type Coupling = ((usize, usize), (usize, usize));

impl<T: Real> Sample<'_, '_, '_, T> {
    fn findings(&mut self, declared: Option<Structure>) -> Attempt<Findings> {
        let len = self.base.len();
        for place in PLACES {
            self.probe((place * len as f64) as usize)?;
        }
        let is_crowded = self.columns.values().any(|rows| rows.len() > MAX_ROWS);
        let mut blocks = declared.unwrap_or(blocks_of(1, false));
        match declared {
            Some(declared) => _ = self.probe_cell(declared.layout(len), false)?,
            None if !is_crowded => {
                for species in (2..=MAX_SPECIES).filter(|&species| len.is_multiple_of(species)) {
                    for candidate in [false, true].map(|by_species| blocks_of(species, by_species))
                    {
                        if self.is_better(candidate.layout(len), blocks.layout(len))? {
                            blocks = candidate;
                        }
                    }
                }
            }
            None => {}
        }
        let layout = blocks.layout(len);
        let separates = |colours: &usize| {
            let apart = |((row, _), (column, _)): Coupling| {
                row == column || row.abs_diff(column) % colours != 0
            };
            self.couplings(layout).all(apart)
        };
        let cell_colours = (1..MAX_CELL_COLOURS).find(separates).unwrap_or(MAX_CELL_COLOURS);
        let band = if is_crowded { Structure::Dense } else { self.narrowest_band() };
        let least = self.diagonal.iter().copied().fold(f64::INFINITY, f64::min);
        let is_even = self.diagonal.iter().all(|&entry| entry <= 4.0 * least);
        Ok(Findings { blocks, cell_colours, is_even, band })
    }

    fn probe(&mut self, column: usize) -> Attempt<()> {
        if !self.columns.contains_key(&column) {
            // Tells the other ranks that a call follows.
            self.jacobian.equations.space.greatest(1.0)?;
            let mut moved = self.base.try_clone()?;
            moved
                .slice_mut(column..=column)?
                .axpy(T::narrow(10.0), &self.increments.slice(column..=column)?)?;
            let change = (&self.jacobian.rate_at(&moved)? - &self.rate).eval()?;
            let mut rows = Vec::new();
            list_above(0.0, &change, 0..change.len(), &mut rows)?;
            if rows.len() > MAX_ROWS {
                // A mean or a sum couples everything, but weakly.
                rows.clear();
                list_above(
                    LEAST_SHARE * change.max_norm()?.widen(),
                    &change,
                    0..change.len(),
                    &mut rows,
                )?;
            }
            if rows.contains(&column) {
                let own = |x: &NVectorRef<T>| x.slice(column..=column)?.max_norm().map(T::widen);
                self.diagonal.push(own(&change)? / own(&self.increments)?);
            }
            self.columns.insert(column, rows);
        }
        Ok(())
    }

    /// Probes each species of one cell. If `is_on_trial`, stops at the first that does not fit, and
    /// returns whether all did.
    fn probe_cell(&mut self, layout: Layout, is_on_trial: bool) -> Attempt<bool> {
        for species in 0..layout.species {
            self.probe(layout.index((0.382 * layout.cells as f64) as usize, species))?;
            if is_on_trial && !self.fits(layout) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn couplings(&self, layout: Layout) -> impl Iterator<Item = Coupling> {
        self.columns.iter().flat_map(move |(&column, rows)| {
            rows.iter().map(move |&row| (layout.component(row), layout.component(column)))
        })
    }

    /// Whether species couple only within a cell, and cells only within a species.
    fn fits(&self, layout: Layout) -> bool {
        self.couplings(layout).all(|(row, column)| row.0 == column.0 || row.1 == column.1)
    }

    /// How many cells apart the couplings reach.
    fn reach(&self, layout: Layout) -> usize {
        self.couplings(layout).map(|(row, column)| row.0.abs_diff(column.0)).max().unwrap_or(0)
    }

    fn is_better(&mut self, candidate: Layout, best: Layout) -> Attempt<bool> {
        let promises = |this: &Self| {
            let reach = this.reach(candidate);
            let left_out =
                |layout| this.couplings(layout).filter(|(row, column)| row.0 != column.0).count();
            this.fits(candidate)
                && (reach == 0 || candidate.species <= MAX_COUPLED_SPECIES)
                && (!this.fits(best) || left_out(candidate) < left_out(best))
                // Once there are blocks, larger ones that still couple are only lines of cells.
                && (reach == 0 || best.species == 1 || !this.fits(best))
        };
        Ok(promises(self) && self.probe_cell(candidate, true)? && promises(self))
    }

    fn narrowest_band(&self) -> Structure {
        let len = self.base.len();
        let plain = blocks_of(1, false).layout(len);
        let widest = |width: fn(usize, usize) -> usize| {
            self.couplings(plain).map(|(row, column)| width(row.0, column.0)).max().unwrap_or(0)
        };
        let (lower, upper) =
            (widest(usize::saturating_sub), widest(|row, column| column.saturating_sub(row)));
        let reordered =
            (2..=MAX_SPECIES).filter(|&species| len.is_multiple_of(species)).map(|species| {
                let reach = self.reach(blocks_of(species, true).layout(len));
                Structure::BandedBySpecies { species, reach }
            });
        let width = |band: &Structure| band.band(len).map(|[lower, upper]| lower + upper);
        let plain = Structure::Banded { lower, upper };
        [plain].into_iter().chain(reordered).min_by_key(width).unwrap_or(plain)
    }
}

/// Adds the indices in `range` where `x` exceeds `least` in size, until there are too many.
fn list_above<T: Real>(
    least: f64,
    x: &NVectorRef<T>,
    range: Range<usize>,
    rows: &mut Vec<usize>,
) -> Result<()> {
    let part = x.slice(range.clone())?;
    if rows.len() > MAX_ROWS {
        return Ok(());
    }
    if range.len() <= STRETCH {
        let is_changed = |&(_, value): &(usize, T)| value.widen().abs() > least;
        rows.extend(range.zip(part.to_vec()?).filter(is_changed).map(|(row, _)| row));
    } else if part.max_norm()?.widen().partial_cmp(&least).is_none_or(Ordering::is_gt) {
        let middle = range.start.midpoint(range.end);
        list_above(least, x, range.start..middle, rows)?;
        list_above(least, x, middle..range.end, rows)?;
    }
    Ok(())
}
