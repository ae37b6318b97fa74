//! The stiff problems, as a user writes them.

use std::f64::consts::{PI, TAU};

use warpvec::{Boundary, Context, Grid, NVector, NVectorRef, Result};

type Rates = Box<dyn Fn(&NVectorRef<f64>, &mut NVectorRef<f64>) -> Result<()>>;

pub struct Problem {
    /// How it is written.
    pub name: &'static str,
    pub start: NVector,
    pub end: f64,
    pub rates: Rates,
    /// The component that is reported.
    pub watched: usize,
}

fn tabulate(context: &Context, len: usize, element: impl FnMut(usize) -> f64) -> Result<NVector> {
    NVector::from_slice(context, &Vec::from_iter((0..len).map(element)))
}

/// Cell `j` is slowed by `100^(-j / cells)`.
fn speed(cell: usize, cells: usize) -> f64 {
    100f64.powf(-(cell as f64) / cells as f64)
}

/// `sin πx` on [0, 1]. The middle ends at 0.372708.
pub fn heat(context: &Context, n: usize) -> Result<Problem> {
    let intervals = (n - 1) as f64;
    let rates: Rates = Box::new(move |u, du| {
        let (left, middle, right) = (u.slice(..n - 2)?, u.slice(1..n - 1)?, u.slice(2..)?);
        du.slice_mut(1..n - 1)?.assign((left + right - &middle * 2.0) * intervals.powi(2))
    });
    let start = tabulate(context, n, |i| (PI * i as f64 / intervals).sin())?;
    Ok(Problem { name: "warpvec", start, end: 0.1, rates, watched: n / 2 })
}

/// The first cell's first species is 0.107300 at t = 1e4, and 2.0833e-8 at 1e11.
pub fn robertson_by_species(context: &Context, cells: usize, end: f64) -> Result<Problem> {
    let speeds = tabulate(context, cells, |cell| speed(cell, cells))?;
    let rates: Rates = Box::new(move |y, dy| {
        let (a, b, c) = (y.slice(..cells)?, y.slice(cells..2 * cells)?, y.slice(2 * cells..)?);
        let (slow, fast) = ((&a * 0.04 - b * c * 1e4) * &speeds, b * b * 3e7 * &speeds);
        dy.slice_mut(..cells)?.assign(-slow.clone())?;
        dy.slice_mut(cells..2 * cells)?.assign(slow - fast.clone())?;
        dy.slice_mut(2 * cells..)?.assign(fast)
    });
    let start = tabulate(context, 3 * cells, |i| f64::from(i < cells))?;
    Ok(Problem { name: "warpvec, by species", start, end, rates, watched: 0 })
}

/// Each reaction's rate is computed at the cell's first place, and shifted to the others.
pub fn robertson_by_cell(context: &Context, cells: usize, end: f64) -> Result<Problem> {
    let inner = 3 * cells - 2;
    let speeds = tabulate(context, inner, |i| if i % 3 == 0 { speed(i / 3, cells) } else { 0.0 })?;
    let rates: Rates = Box::new(move |y, dy| {
        let (a, b, c) = (y.slice(..inner)?, y.slice(1..=inner)?, y.slice(2..)?);
        let (slow, fast) = ((&a * 0.04 - b * c * 1e4) * &speeds, b * b * 3e7 * &speeds);
        dy.slice_mut(..inner)?.assign(-slow.clone())?;
        dy.slice_mut(1..=inner)?.add_expr(slow - fast.clone())?;
        dy.slice_mut(2..)?.add_expr(fast)
    });
    let start = tabulate(context, 3 * cells, |i| f64::from(i % 3 == 0))?;
    Ok(Problem { name: "warpvec, by cell", start, end, rates, watched: 0 })
}

/// A ring of reactions `2 Aₖ ⇌ 2 Aₖ₊₁`, with rates from 1 to 1e6, stored by species.
pub fn mechanism(context: &Context, cells: usize, species: usize) -> Result<Problem> {
    let speeds = tabulate(context, cells, |cell| speed(cell, cells))?;
    let rates: Rates = Box::new(move |y, dy| {
        let plane = |k: usize| k % species * cells..(k % species + 1) * cells;
        let flux = |k: usize| 10f64.powi((k % species * 5 % 7) as i32);
        for k in 0..species {
            let (last, own, next) =
                (y.slice(plane(k + species - 1))?, y.slice(plane(k))?, y.slice(plane(k + 1))?);
            let gain = (last * last - own * own) * flux(k + species - 1);
            dy.slice_mut(plane(k))?
                .assign((gain + (next * next - own * own) * flux(k)) * &speeds)?;
        }
        Ok(())
    });
    let start = tabulate(context, species * cells, |i| 1.0 + (i / cells % 3) as f64)?;
    Ok(Problem { name: "warpvec, by species", start, end: 10.0, rates, watched: 0 })
}

/// `u' = 50 Δu + u (1 - u)` on a grid of unit spacing, from a wave with a period of 16 cells.
pub fn fisher(context: &Context, log_len: u32) -> Result<Vec<Problem>> {
    let (len, width) = (1 << log_len, 1usize << log_len.div_ceil(2));
    let wave = |cell: usize| (TAU * cell as f64 / 16.0).sin();
    let start = tabulate(context, len, |i| 0.3 + 0.2 * wave(i % width) * wave(i / width))?;
    // Each row's end joins the next row's start, and the first and last rows are fixed.
    let rates: Rates = Box::new(move |u, du| {
        let from = |start| u.slice(start..start + len - 2 * width);
        let (centre, west, east) = (from(width)?, from(width - 1)?, from(width + 1)?);
        let (north, south) = (from(0)?, from(2 * width)?);
        let spread = (west + east + north + south - &centre * 4.0) * 50.0;
        du.slice_mut(width..len - width)?.assign(spread + (1.0 - &centre) * centre)
    });
    let by_views = Problem {
        name: "warpvec, views",
        start: start.try_clone()?,
        end: 4.0,
        rates,
        watched: len / 2,
    };
    let grid = Grid::new(&[len / width, width], Boundary::Periodic)?;
    let rates: Rates = Box::new(move |u, du| du.assign(grid.laplacian(u) * 50.0 + u * (1.0 - u)));
    Ok(vec![
        by_views,
        Problem { name: "warpvec, periodic grid", start, end: 4.0, rates, watched: len / 2 },
    ])
}
