//! What models are made of, beside one multiplication: functions, stencils, gathers and matrices.

use anyhow::Result;
use warpvec::{Boundary, Context, Grid, Indices, NVector, Real, SparseMatrix};

use crate::venue::Venue;

/// Each length is the cube of one of these.
const SIDES: [usize; 3] = [6, 39, 201];
const ROW_ENTRIES: usize = 7;

struct Model<T: Real> {
    line: Grid,
    plane: Grid,
    cube: Grid,
    /// Its rows have three cells.
    strip: Grid,
    scattered: Indices,
    band: SparseMatrix<T>,
    /// One row has an entry in a hundredth of the columns.
    hub: SparseMatrix<T>,
}

impl<T: Real> Model<T> {
    fn new(context: &Context, side: usize) -> Result<Self> {
        let (len, mut random) = (side.pow(3), fastrand::Rng::with_seed(1));
        let matrix = |entries_of: &dyn Fn(usize) -> usize| {
            let (mut starts, mut columns) = (vec![0], Vec::new());
            for row in 0..len {
                columns
                    .extend((0..entries_of(row)).map(|entry| ((row + entry * side) % len) as u32));
                starts.push(columns.len() as u32);
            }
            SparseMatrix::from_csr(context, len, &starts, &columns, &vec![T::one(); columns.len()])
        };
        let scattered = Vec::from_iter((0..len).map(|_| random.u32(..len as u32)));
        Ok(Self {
            line: Grid::new(&[len], Boundary::Fixed(1.0))?,
            plane: Grid::new(&[side, side * side], Boundary::Periodic)?,
            cube: Grid::new(&[side; 3], Boundary::NoFlux)?,
            strip: Grid::new(&[len / 3, 3], Boundary::NoFlux)?,
            scattered: Indices::from_slice(context, &scattered)?,
            band: matrix(&|_| ROW_ENTRIES)?,
            hub: matrix(&|row| if row == len / 2 { len / 100 } else { ROW_ENTRIES })?,
        })
    }
}

type Feature<T> = fn(&Model<T>, &NVector<T>, &mut NVector<T>) -> warpvec::Result<()>;

fn features<T: Real>() -> [(&'static str, Feature<T>); 17] {
    [
        ("one product", |_, x, z| z.assign(x * x)),
        ("exp", |_, x, z| z.assign(x.expr().exp())),
        ("ln", |_, x, z| z.assign((x * x).ln())),
        ("sin", |_, x, z| z.assign(x.expr().sin())),
        ("tanh", |_, x, z| z.assign(x.expr().tanh())),
        ("powf", |_, x, z| z.assign((x * x).powf(T::narrow(1.7)))),
        ("select", |_, x, z| z.assign(x.expr().less(T::zero()).select(x * x, x))),
        ("sum of an expression", |_, x, _| (x * x + x).sum().map(drop)),
        ("coordinate", |model, x, z| z.assign(x * model.cube.coordinate::<T>(1))),
        ("Laplacian on a line", |model, x, z| z.assign(model.line.laplacian(x))),
        ("Laplacian on a plane", |model, x, z| z.assign(model.plane.laplacian(x))),
        ("Laplacian in a cube", |model, x, z| z.assign(model.cube.laplacian(x))),
        ("Laplacian on a strip", |model, x, z| z.assign(model.strip.laplacian(x))),
        ("Laplacian twice", |model, x, z| {
            z.assign(model.plane.laplacian(model.plane.laplacian(x)))
        }),
        ("random gather", |model, x, z| z.assign(x.gather(&model.scattered))),
        ("band matrix", |model, x, z| z.assign(model.band.times(x))),
        ("matrix with a hub", |model, x, z| z.assign(model.hub.times(x))),
    ]
}

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    for side in SIDES.into_iter().filter(|side| side.pow(3) <= venue.max_len()) {
        let (len, model) = (side.pow(3), &Model::<T>::new(&venue.context, side)?);
        let calls =
            features().map(|(name, feature)| (name, move |x: &_, z: &mut _| feature(model, x, z)));
        venue.record::<T>("feature", len, 0, &venue.race_programs(len, calls)?)?;
    }
    venue.bench.print_table("The parts of a model");
    Ok(())
}
