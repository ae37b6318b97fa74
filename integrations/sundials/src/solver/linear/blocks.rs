//! A small matrix at each cell, kept and factored where the state is.

use warpvec_block_kernels::Kernel;

use super::kernels::Kernels;
use super::structure::{Colouring, Matrix};
use crate::solver::error::Result;
use crate::solver::space::Space;
use crate::solver::{Owned, Vector};

pub(super) struct Blocks {
    kernels: Kernels,
    jacobian: Owned,
    factors: Owned,
}

impl Blocks {
    pub fn new(space: &Space, kernels: Kernels) -> Result<Self> {
        Ok(Self {
            jacobian: Owned::zeros(&space.context, kernels.layout.blocks_len())?,
            factors: Owned::zeros(&space.context, kernels.layout.factors_len())?,
            kernels,
        })
    }
}

impl Matrix for Blocks {
    fn keep_columns(
        &mut self,
        colouring: Colouring,
        selection: &Vector,
        product: &Vector,
    ) -> Result<()> {
        self.kernels.run(Kernel::KeepColumns, colouring, &mut self.jacobian, &[product, selection])
    }

    fn factor(&mut self, diagonal: &Vector, factors: &Vector) -> Result<()> {
        let inputs = [&*self.jacobian, diagonal, factors];
        self.kernels.run(Kernel::Factor, Colouring::default(), &mut self.factors, &inputs)
    }

    fn solve(&mut self, space: &Space, b: &Vector) -> Result<Owned> {
        let mut x = space.zeros()?;
        self.kernels.run(Kernel::Solve, Colouring::default(), &mut x, &[&self.factors, b])?;
        Ok(x)
    }
}
