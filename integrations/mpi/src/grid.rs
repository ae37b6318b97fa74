//! A grid whose rows are shared out among the ranks.

use std::ops::Range;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Equivalence, Source};
use warpvec::{Boundary, Expr, Grid, NVector, NVectorRef, Real};

use crate::{Ranks, Result};

/// A [`Grid`] that is split evenly along its first axis. A rank may have no rows.
///
/// Its stencils take this rank's part of a field, and fetch the rows that they need from the other
/// ranks. They are collective, and give the same bits on any number of ranks.
pub struct SplitGrid {
    ranks: Ranks,
    /// A copy of the ranks', so that halos cannot be confused with the user's messages.
    halos: SimpleCommunicator,
    /// Has the boundaries, the spacing and the other axes.
    pattern: Grid,
    rows: usize,
}

/// Where the values of a row come from.
enum Origin {
    Row(usize),
    Value(f64),
}

/// The rows that each rank wants: its own, moved by `shift`, and `margin` more on each side.
#[derive(Clone, Copy)]
struct Window {
    shift: isize,
    margin: usize,
}

impl SplitGrid {
    /// Collective. Splits `grid`, which must be the same on all ranks.
    pub fn new(ranks: &Ranks, grid: Grid) -> Result<Self> {
        Self::with_rows(ranks, grid, grid.shape()[0])
    }

    /// Like [`Self::new`], with `rows` cells along the first axis. Only a rank's part is then bound
    /// by a [`Grid`]'s limit of 2^31 cells.
    pub fn with_rows(ranks: &Ranks, grid: Grid, rows: usize) -> Result<Self> {
        ranks.check()?;
        let halos = ranks.communicator().duplicate();
        let this = Self { ranks: ranks.clone(), halos, pattern: grid, rows };
        let most_rows = rows.div_ceil(this.halos.size() as usize);
        ranks.agree(this.of_rows(most_rows).and(this.of_rows(most_rows.saturating_add(2))))?;
        Ok(this)
    }

    /// This rank's places along the first axis.
    pub fn rows(&self) -> Range<usize> {
        self.rows_of(self.halos.rank())
    }

    /// This rank's cells, as indices into a whole field.
    pub fn cells(&self) -> Range<usize> {
        self.rows().start * self.row_len()..self.rows().end * self.row_len()
    }

    /// Each of this rank's cells' place along `axis` of the whole grid.
    pub fn coordinate<'a, T: Real>(&self, axis: usize) -> Expr<'a, T> {
        let first = if axis == 0 { self.rows().start } else { 0 };
        // A rank without rows has no grid, and no cells to number.
        let own =
            self.of_rows(self.rows().len()).map_or(Expr::index(), |grid| grid.coordinate(axis));
        own + T::narrow(first as f64)
    }

    /// This rank's part of [`Grid::shift`].
    pub fn shift<T: Real + Equivalence>(
        &self,
        u: &NVectorRef<T>,
        axis: usize,
        by: isize,
    ) -> Result<NVector<T>> {
        if axis == 0 && self.halos.size() > 1 {
            return self.gather(u, Window { shift: by, margin: 0 }, Ok);
        }
        self.locally(u, |grid| grid.shift(u, axis, by).eval())
    }

    /// This rank's part of [`Grid::laplacian`].
    pub fn laplacian<T: Real + Equivalence>(&self, u: &NVectorRef<T>) -> Result<NVector<T>> {
        if self.halos.size() == 1 {
            return self.locally(u, |grid| grid.laplacian(u).eval());
        }
        self.gather(u, Window { shift: 0, margin: 1 }, |padded| {
            let all = self.of_rows(self.rows().len() + 2)?.laplacian(&padded).eval()?;
            all.slice(self.row_len()..self.row_len() + u.len())?.try_clone()
        })
    }

    fn row_len(&self) -> usize {
        self.pattern.shape()[1..].iter().product()
    }

    fn rows_of(&self, rank: mpi::Rank) -> Range<usize> {
        let start = |rank| (self.rows as u128 * rank as u128 / self.halos.size() as u128) as usize;
        start(rank)..start(rank + 1)
    }

    fn owner(&self, row: usize) -> mpi::Rank {
        (((row as u128 + 1) * self.halos.size() as u128 - 1) / self.rows as u128) as mpi::Rank
    }

    /// The pattern, with so many rows.
    fn of_rows(&self, rows: usize) -> warpvec::Result<Grid> {
        let shape = [&[rows], &self.pattern.shape()[1..]].concat();
        let grid = Grid::new(&shape, Boundary::Periodic)?.with_spacing(self.pattern.spacing())?;
        (0..shape.len()).try_fold(grid, |grid, axis| {
            let [low, high] = self.pattern.ends(axis)?;
            grid.with_ends(axis, low, high)
        })
    }

    fn origin(&self, row: i128) -> warpvec::Result<Origin> {
        let rows = self.rows as i128;
        let mirrored = row.rem_euclid(2 * rows);
        Ok(match self.pattern.ends(0)?[usize::from(row >= 0)] {
            Boundary::Fixed(value) if !(0..rows).contains(&row) => Origin::Value(value),
            Boundary::NoFlux => Origin::Row(mirrored.min(2 * rows - 1 - mirrored) as usize),
            _ => Origin::Row(row.rem_euclid(rows) as usize),
        })
    }

    /// The rows of a rank's window, which may lie outside the grid, and those of them that it has.
    fn window_of(&self, rank: mpi::Rank, Window { shift, margin }: Window) -> [Range<i128>; 2] {
        let own = self.rows_of(rank);
        let (start, end, margin) = (own.start as i128, own.end as i128, margin as i128);
        let all = start + shift as i128 - margin..end + shift as i128 + margin;
        let held = start.clamp(all.start, all.end)..end.clamp(all.start, all.end);
        [all, held]
    }

    /// The origins of the rows of a rank's window that it does not have, in order.
    fn missing(
        &self,
        rank: mpi::Rank,
        window: Window,
    ) -> impl Iterator<Item = warpvec::Result<Origin>> {
        let [all, held] = self.window_of(rank, window);
        (all.start..held.start).chain(held.end..all.end).map(|row| self.origin(row))
    }

    fn check_len<T: Real>(&self, u: &NVectorRef<T>) -> warpvec::Result<()> {
        let (expected, found) = (self.cells().len(), u.len());
        if expected == found {
            Ok(())
        } else {
            Err(warpvec::Error::LengthMismatch { expected, found })
        }
    }

    fn locally<T: Real>(
        &self,
        u: &NVectorRef<T>,
        stencil: impl FnOnce(Grid) -> warpvec::Result<NVector<T>>,
    ) -> Result<NVector<T>> {
        self.ranks.agree(self.check_len(u).and_then(|()| match self.rows().len() {
            0 => u.try_clone(),
            rows => stencil(self.of_rows(rows)?),
        }))
    }

    /// Gives `finish` the rows of this rank's window.
    fn gather<T: Real + Equivalence>(
        &self,
        u: &NVectorRef<T>,
        window: Window,
        finish: impl FnOnce(NVector<T>) -> warpvec::Result<NVector<T>>,
    ) -> Result<NVector<T>> {
        let (me, row_len) = (self.halos.rank(), self.row_len());
        let (outgoing, missing) = self.ranks.agree(self.check_len(u).and_then(|()| {
            let missing: warpvec::Result<Vec<_>> = self.missing(me, window).collect();
            Ok((self.rows_to_send(u, window)?, missing?))
        }))?;
        let mut halo = vec![T::zero(); missing.len() * row_len];
        mpi::request::scope(|scope| {
            let mut sends = Vec::new();
            for (rank, row) in &outgoing {
                sends.push(self.halos.process_at_rank(*rank).immediate_send(scope, &row[..]));
            }
            for (origin, row) in missing.iter().zip(halo.chunks_mut(row_len)) {
                match *origin {
                    Origin::Row(index) => {
                        _ = self.halos.process_at_rank(self.owner(index)).receive_into(row)
                    }
                    Origin::Value(value) => row.fill(T::narrow(value)),
                }
            }
            sends.into_iter().for_each(|send| send.wait_without_status());
        });
        self.ranks.agree(self.assemble(u, window, &halo).and_then(finish))
    }

    /// Each row that some rank misses and this one has, in the order in which that rank takes them.
    fn rows_to_send<T: Real>(
        &self,
        u: &NVectorRef<T>,
        window: Window,
    ) -> warpvec::Result<Vec<(mpi::Rank, Vec<T>)>> {
        let (own, mut outgoing) = (self.rows(), Vec::new());
        for rank in 0..self.halos.size() {
            for origin in self.missing(rank, window) {
                if let Origin::Row(row) = origin?
                    && own.contains(&row)
                {
                    let start = (row - own.start) * self.row_len();
                    outgoing.push((rank, u.slice(start..start + self.row_len())?.to_vec()?));
                }
            }
        }
        Ok(outgoing)
    }

    fn assemble<T: Real>(
        &self,
        u: &NVectorRef<T>,
        window: Window,
        halo: &[T],
    ) -> warpvec::Result<NVector<T>> {
        let [all, held] = self.window_of(self.halos.rank(), window);
        let cells = |from: i128, to: i128| (to - from).max(0) as usize * self.row_len();
        let (before, count) = (cells(all.start, held.start), cells(held.start, held.end));
        let mut rows = NVector::zeros_in(u.context(), cells(all.start, all.end), u.memory_kind())?;
        rows.slice_mut(..before)?.copy_from_slice(&halo[..before])?;
        rows.slice_mut(before + count..)?.copy_from_slice(&halo[before..])?;
        if count > 0 {
            let start = cells(self.rows().start as i128, held.start);
            rows.slice_mut(before..before + count)?.copy_from(&u.slice(start..start + count)?)?;
        }
        Ok(rows)
    }
}
