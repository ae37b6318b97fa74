//! The small problem inside GMRES: the combination of the basis that leaves the least residual.

/// A plane rotation.
#[derive(Clone, Copy)]
struct Rotation {
    cos: f64,
    sin: f64,
}

impl Rotation {
    fn inverse(self) -> Self {
        Self { sin: -self.sin, ..self }
    }

    fn apply(self, values: &mut [f64], row: usize) {
        let (upper, lower) = (values[row], values[row + 1]);
        values[row] = self.cos * upper + self.sin * lower;
        values[row + 1] = self.cos * lower - self.sin * upper;
    }
}

/// `min ‖β e₁ - H y‖` for a Hessenberg matrix `H` that grows by columns, and is kept triangular.
pub(super) struct LeastSquares {
    columns: Vec<Vec<f64>>,
    rotations: Vec<Rotation>,
    right_side: Vec<f64>,
}

impl LeastSquares {
    pub fn new(beta: f64) -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), right_side: vec![beta] }
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn residual_norm(&self) -> f64 {
        self.right_side[self.len()].abs()
    }

    /// What the residual's norm would be after [`Self::push`].
    pub fn residual_norm_with(&self, column: &[f64], below: f64) -> f64 {
        self.residual_norm() * below / self.rotated(column)[self.len()].hypot(below)
    }

    /// Adds a column, whose entry under the diagonal is `below`. It is refused if it differs from a
    /// combination of the others by less than `least`, which may be nothing but noise.
    pub fn push(&mut self, column: &[f64], below: f64, least: f64) -> bool {
        let (last, mut column) = (self.len(), self.rotated(column));
        let diagonal = column[last].hypot(below);
        let is_new = diagonal > least;
        if is_new {
            let rotation = Rotation { cos: column[last] / diagonal, sin: below / diagonal };
            column[last] = diagonal;
            self.right_side.push(0.0);
            rotation.apply(&mut self.right_side, last);
            self.rotations.push(rotation);
            self.columns.push(column);
        }
        is_new
    }

    /// Takes the last column away again.
    pub fn pop(&mut self) {
        if let (Some(_), Some(rotation)) = (self.columns.pop(), self.rotations.pop()) {
            rotation.inverse().apply(&mut self.right_side, self.columns.len());
            self.right_side.pop();
        }
    }

    /// The best `y`.
    pub fn solution(&self) -> Vec<f64> {
        let mut y = self.right_side[..self.len()].to_vec();
        for (j, column) in self.columns.iter().enumerate().rev() {
            y[j] /= column[j];
            (0..j).for_each(|i| y[i] -= column[i] * y[j]);
        }
        y
    }

    /// `β e₁ - H y`: the residual, as a combination of the basis.
    pub fn residual(&self) -> Vec<f64> {
        let mut residual = vec![0.0; self.len()];
        residual.push(self.right_side[self.len()]);
        for (row, rotation) in self.rotations.iter().enumerate().rev() {
            rotation.inverse().apply(&mut residual, row);
        }
        residual
    }

    fn rotated(&self, column: &[f64]) -> Vec<f64> {
        let mut column = column.to_vec();
        for (row, rotation) in self.rotations.iter().enumerate() {
            rotation.apply(&mut column, row);
        }
        column
    }
}
