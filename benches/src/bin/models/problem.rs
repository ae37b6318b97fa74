//! A model at one size, and what every contestant does with it.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use warpvec::{Boundary, Context, Expr, Grid, NVector};

use crate::catalogue::Model;

/// A little more than this many unknowns, evenly spaced, stand for the solution when its error is measured.
const SAMPLES: usize = 4096;

#[derive(Serialize)]
pub struct Problem {
    pub model: &'static str,
    pub shape: Vec<usize>,
    waves: &'static [[f64; 2]],
    wavenumber: f64,
    pub end_time: f64,
    pub sample_stride: usize,
}

impl Problem {
    /// On the squarest grid with `2^size` unknowns, or just under.
    pub fn new(model: &Model, size: u32) -> Self {
        let cells = (1usize << size) / model.waves.len();
        let mut shape = vec![1 << (cells.ilog2() as usize / model.axes); model.axes - 1];
        shape.push(cells / shape.iter().product::<usize>());
        // With the golden ratio, the samples fall in step with neither the rows nor the waves.
        let sample_stride = ((1 << size) / SAMPLES * 618 / 1000) | 1;
        let Model { name, waves, wavenumber, end_time, .. } = *model;
        Self { model: name, shape, waves, wavenumber, end_time, sample_stride }
    }

    pub fn unknowns(&self) -> usize {
        self.shape.iter().product::<usize>() * self.waves.len()
    }

    pub fn grid(&self) -> Result<Grid> {
        Ok(Grid::new(&self.shape, Boundary::Periodic)?)
    }

    pub fn initial_state(&self, context: &Context) -> Result<NVector> {
        let (grid, mut state) = (self.grid()?, NVector::zeros(context, self.unknowns())?);
        for (species, &[level, amplitude]) in self.waves.iter().enumerate() {
            let wave = |axis: usize| -> Expr<f64> {
                (grid.coordinate::<f64>(axis) * self.wavenumber + (1 + species + axis) as f64).sin()
            };
            let pattern =
                (1..self.shape.len()).fold(wave(0) * amplitude, |so_far, axis| so_far * wave(axis));
            let cells = species * grid.len()..(species + 1) * grid.len();
            state.slice_mut(cells)?.assign(pattern + level)?;
        }
        Ok(state)
    }
}

/// What one solve gave.
pub struct Outcome {
    /// The solution at every `sample_stride`th unknown.
    pub sample: Vec<f64>,
    /// Its steps, and whatever else was counted.
    pub quantities: Vec<(&'static str, f64)>,
}

/// A solver of one problem. A tolerance is both the relative and the absolute one.
pub trait Contestant {
    fn name(&self) -> &str;
    /// The first solve, with any compiling; `None` where nothing is compiled at run time.
    fn first_call(&self) -> Option<Duration>;
    fn outcome(&mut self, tolerance: f64) -> Result<Outcome>;
    /// Returns when nothing is left to compile.
    fn warm_up(&mut self, tolerance: f64) -> Result<()> {
        self.time(tolerance).map(drop)
    }
    fn time(&mut self, tolerance: f64) -> Result<Duration>;
}
