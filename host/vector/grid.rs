//! Regular grids, and the stencils on them.

use std::num::NonZeroU32;

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::pattern::Edge;

use crate::context::Expression;
use crate::program::{GridShift, Operation};
use crate::{Error, Expr, IntoExpr, Real, Result};

/// What lies past the end of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Boundary {
    /// The other end.
    Periodic,
    /// The mirror image, `u[-1] = u[0]` and `u[-2] = u[1]`: a wall half a cell beyond the last one.
    NoFlux,
    /// This value, in every cell outside: a boundary point one whole cell beyond the last one.
    Fixed(f64),
}

/// A grid of one to three axes, whose cells are a vector's elements with the last axis contiguous.
///
/// It holds no data. Its stencils are [expressions](Expr), which fuse with the arithmetic round them.
///
/// ```
/// use warpvec::{Boundary, Context, Grid, NVector};
///
/// let grid = Grid::new(&[2, 3], Boundary::Periodic)?.with_boundary(0, Boundary::Fixed(0.0))?;
/// let u = NVector::from_slice(&Context::new()?, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// assert_eq!(grid.shift(&u, 1, -1).eval()?.to_vec()?, [3.0, 1.0, 2.0, 6.0, 4.0, 5.0]);
/// assert_eq!(grid.shift(&u * 2.0, 0, 1).eval()?.to_vec()?, [8.0, 10.0, 12.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), warpvec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    axes: usize,
    /// Each array has an entry for each axis, after entries that stand for the missing ones.
    shape: [usize; 3],
    spacing: [f64; 3],
    ends: [[Boundary; 2]; 3],
}

impl Grid {
    /// A grid with these cells along its axes, fewer than 2^31 in all, and a spacing of 1.
    pub fn new(shape: &[usize], boundary: Boundary) -> Result<Self> {
        let cells = shape.iter().try_fold(1usize, |cells, &size| cells.checked_mul(size));
        let reason = match cells {
            _ if !(1..=3).contains(&shape.len()) => "it must have one to three axes",
            _ if shape.contains(&0) => "each axis needs a cell",
            Some(cells) if i32::try_from(cells).is_ok() => {
                let mut grid = Self {
                    axes: shape.len(),
                    shape: [1; 3],
                    spacing: [1.0; 3],
                    ends: [[boundary; 2]; 3],
                };
                grid.shape[3 - shape.len()..].copy_from_slice(shape);
                return Ok(grid);
            }
            _ => "it must have fewer than 2^31 cells",
        };
        Err(Error::BadShape { shape: shape.to_vec(), reason })
    }

    /// The grid with another boundary at both ends of an axis.
    pub fn with_boundary(self, axis: usize, boundary: Boundary) -> Result<Self> {
        self.with_ends(axis, boundary, boundary)
    }

    /// The grid with a boundary before an axis' first cell, and one after its last. Both are
    /// periodic, or neither. A shift that goes past an end follows that end's rule however far it goes.
    pub fn with_ends(mut self, axis: usize, low: Boundary, high: Boundary) -> Result<Self> {
        if (low == Boundary::Periodic) != (high == Boundary::Periodic) {
            let value = format!("{low:?} and {high:?}");
            return Err(Error::BadSetting {
                name: "an axis' ends",
                value,
                expected: "both periodic, or neither",
            });
        }
        self.ends[self.entry(axis)?] = [low, high];
        Ok(self)
    }

    /// The grid with this distance from one cell to the next along each axis, for [`Self::laplacian`].
    pub fn with_spacing(mut self, spacing: &[f64]) -> Result<Self> {
        crate::error::same_count(self.axes, spacing.len())?;
        if let Some(bad) = spacing.iter().find(|&&step| !(step > 0.0 && weight(step).is_normal())) {
            return Err(bad_spacing(*bad));
        }
        self.spacing[3 - self.axes..].copy_from_slice(spacing);
        Ok(self)
    }

    /// The number of cells.
    #[expect(clippy::len_without_is_empty, reason = "a grid has a cell")]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The cells along each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape[3 - self.axes..]
    }

    /// The distance between cells along each axis.
    pub fn spacing(&self) -> &[f64] {
        &self.spacing[3 - self.axes..]
    }

    /// The boundaries before and after an axis.
    pub fn ends(&self, axis: usize) -> Result<[Boundary; 2]> {
        Ok(self.ends[self.entry(axis)?])
    }

    /// Each cell's neighbour `by` cells further along `axis`: element `(j, i)` of `shift(u, 1, -1)`
    /// is `u[j, i - 1]`.
    pub fn shift<'a, T: Real>(
        &self,
        u: impl IntoExpr<'a, T>,
        axis: usize,
        by: isize,
    ) -> Expr<'a, T> {
        let mut u = u.into_expr().0.of_len(self.len());
        Expr::of(match self.entry(axis) {
            Ok(entry) => {
                let centre = u.last();
                self.push_shift(&mut u, centre, entry, by);
                u
            }
            Err(mistake) => u.refused(mistake),
        })
    }

    /// `Σ (u[i - 1] - 2 u[i] + u[i + 1]) / spacing²` over the axes: second order, and exactly zero
    /// for a constant.
    pub fn laplacian<'a, T: Real>(&self, u: impl IntoExpr<'a, T>) -> Expr<'a, T> {
        let mut u = u.into_expr().0.of_len(self.len());
        let (centre, axpy, mut sum) = (u.last(), Operation::Map(Opcode::Axpy), None);
        for entry in 3 - self.axes..3 {
            let neighbours = [-1, 1].map(|by| self.push_shift(&mut u, centre, entry, by));
            let both = u.push(axpy, &neighbours, [1.0, 0.0]);
            let difference = u.push(axpy, &[centre, both], [-2.0, 0.0]);
            let weight = T::narrow(weight(self.spacing[entry]));
            if !weight.is_normal() {
                return Expr::of(u.refused(bad_spacing(self.spacing[entry])));
            }
            let weight = [weight.widen(), 0.0];
            sum = Some(match sum {
                Some(sum) => u.push(axpy, &[difference, sum], weight),
                None if weight[0] == 1.0 => difference,
                None => u.push(Operation::Map(Opcode::Scale), &[difference], weight),
            });
        }
        Expr::of(u)
    }

    /// Each cell's place along `axis`, from 0. Multiply by the spacing for a position.
    pub fn coordinate<'a, T: Real>(&self, axis: usize) -> Expr<'a, T> {
        Expr::of(match self.entry(axis) {
            Ok(entry) => Expression::coordinate(self.cells(), entry),
            Err(mistake) => Expression::index().refused(mistake),
        })
    }

    /// Adds the shortest shift that has the same effect, or none. Returns the term of the result.
    fn push_shift(&self, u: &mut Expression, term: u32, entry: usize, by: isize) -> u32 {
        let size = self.shape[entry] as isize;
        let least = |period: isize| {
            by.rem_euclid(period) - if by.rem_euclid(period) > period / 2 { period } else { 0 }
        };
        let (edge, by, outside) = match self.ends[entry][usize::from(by > 0)] {
            Boundary::Fixed(value) if by.unsigned_abs() >= self.shape[entry] => {
                return u.push(Operation::FILL, &[], [value, 0.0]);
            }
            Boundary::Fixed(value) => (Edge::Fixed, by, value),
            Boundary::Periodic => (Edge::Wrap, least(size), 0.0),
            Boundary::NoFlux => (Edge::Mirror, if size == 1 { 0 } else { least(2 * size) }, 0.0),
        };
        if by == 0 {
            return term;
        }
        let shift = GridShift { cells: self.cells(), axis: entry as u8, by: by as i32, edge };
        u.push(Operation::Shift(shift), &[term], [outside, 0.0])
    }

    fn entry(&self, axis: usize) -> Result<usize> {
        if axis < self.axes {
            Ok(3 - self.axes + axis)
        } else {
            Err(Error::BadAxis { axis, axes: self.axes })
        }
    }

    fn cells(&self) -> [NonZeroU32; 3] {
        self.shape.map(|size| NonZeroU32::new(size as u32).expect("each axis has a cell"))
    }
}

fn weight(spacing: f64) -> f64 {
    1.0 / (spacing * spacing)
}

fn bad_spacing(spacing: f64) -> Error {
    let expected = "a positive number whose square is in the range of the elements";
    Error::BadSetting { name: "a spacing", value: format!("{spacing:?}"), expected }
}
