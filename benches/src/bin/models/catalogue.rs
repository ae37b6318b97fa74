//! The models, as a user writes them. `benches/peers/jax/models.py` has the same for JAX.

use std::f64::consts::TAU;

use warpvec::{Boundary, Context, Expr, Grid, Indices, NVector, NVectorRef, Result, SparseMatrix};
use warpvec_bench::sundials::Reaction;

pub type Rates = Box<dyn Fn(&NVectorRef<f64>, &mut NVectorRef<f64>) -> Result<()>>;
/// Makes a right-hand side on a periodic grid.
pub type Style = fn(&Context, Grid) -> Result<Rates>;

pub struct Model {
    pub name: &'static str,
    pub axes: usize,
    /// Each species starts as a wave with this level and amplitude.
    pub waves: &'static [[f64; 2]],
    /// Of those waves, along every axis.
    pub wavenumber: f64,
    pub end_time: f64,
    /// The usual numbers of unknowns, as powers of two.
    pub sizes: &'static [u32],
    /// Each way in which warpvec is timed.
    pub styles: &'static [(&'static str, Style)],
    /// The same equations in C, with the first species' diffusion coefficient.
    pub in_c: Option<(Reaction, f64)>,
}

const USUAL: Model = Model {
    name: "",
    axes: 2,
    waves: &[],
    wavenumber: TAU / 32.0,
    end_time: 0.0,
    sizes: &[20, 24],
    styles: &[],
    in_c: None,
};
/// Makes neighbours along a line start far apart.
const SCATTERING: f64 = 2.4;

pub const MODELS: [Model; 8] = [
    Model {
        name: "fisher",
        waves: &[[0.3, 0.25]],
        end_time: 4.0,
        sizes: &[12, 16, 20, 24],
        styles: &[("warpvec", fisher)],
        in_c: Some((Reaction::Fisher, 1.0)),
        ..USUAL
    },
    Model {
        name: "gray-scott",
        waves: &[[0.5, 0.25], [0.25, 0.2]],
        end_time: 40.0,
        sizes: &[12, 16, 20, 24],
        styles: &[("warpvec", gray_scott)],
        in_c: Some((Reaction::GrayScott, 0.16)),
        ..USUAL
    },
    Model {
        name: "lorenz",
        axes: 1,
        waves: &[[0.0, 10.0], [0.0, 10.0], [25.0, 10.0]],
        wavenumber: SCATTERING,
        end_time: 0.4,
        styles: &[("warpvec", lorenz)],
        ..USUAL
    },
    Model {
        name: "hodgkin-huxley",
        waves: &[[-50.0, 25.0], [0.053, 0.01], [0.596, 0.05], [0.32, 0.02]],
        end_time: 1.0,
        styles: &[("warpvec", hodgkin_huxley)],
        ..USUAL
    },
    Model {
        name: "allen-cahn",
        axes: 3,
        waves: &[[0.05, 0.5]],
        end_time: 4.0,
        styles: &[("warpvec", allen_cahn)],
        ..USUAL
    },
    Model {
        name: "kuramoto",
        axes: 1,
        waves: &[[0.0, 3.0]],
        wavenumber: SCATTERING,
        end_time: 3.0,
        styles: &[("warpvec", kuramoto_by_gathers), ("warpvec+matrix", kuramoto_by_matrix)],
        ..USUAL
    },
    Model {
        name: "swift-hohenberg",
        waves: &[[0.1, 0.8]],
        wavenumber: TAU / 8.0,
        end_time: 1.0,
        styles: &[("warpvec", swift_hohenberg)],
        ..USUAL
    },
    Model {
        name: "lorenz-96",
        axes: 1,
        waves: &[[2.0, 4.0]],
        wavenumber: SCATTERING,
        end_time: 0.5,
        styles: &[("warpvec", lorenz_96)],
        ..USUAL
    },
];

fn fisher(_: &Context, grid: Grid) -> Result<Rates> {
    Ok(Box::new(move |u, du| du.assign(grid.laplacian(u) + u * (1.0 - u))))
}

fn gray_scott(_: &Context, grid: Grid) -> Result<Rates> {
    Ok(Box::new(move |y, dy| {
        let ([u, v], [mut du, mut dv]) = (y.species()?, dy.species_mut()?);
        let reaction = u * v * v;
        du.assign(grid.laplacian(u) * 0.16 - reaction.clone() + (1.0 - &u) * 0.037)?;
        dv.assign(grid.laplacian(v) * 0.08 + reaction - &v * 0.097)
    }))
}

/// Independent systems, which share one step size.
fn lorenz(_: &Context, _: Grid) -> Result<Rates> {
    Ok(Box::new(|state, rates| {
        let ([x, y, z], [mut dx, mut dy, mut dz]) = (state.species()?, rates.species_mut()?);
        dx.assign((y - x) * 10.0)?;
        dy.assign(x * (28.0 - &z) - y)?;
        dz.assign(x * y - z * (8.0 / 3.0))
    }))
}

fn hodgkin_huxley(_: &Context, grid: Grid) -> Result<Rates> {
    fn gate<'a>(
        share: &'a NVectorRef<f64>,
        opening: Expr<'a, f64>,
        closing: Expr<'a, f64>,
    ) -> Expr<'a, f64> {
        opening.clone() - (opening + closing) * share
    }
    let grid = Grid::new(grid.shape(), Boundary::NoFlux)?;
    Ok(Box::new(move |y, dy| {
        let ([v, m, h, n], [mut dv, mut dm, mut dh, mut dn]) = (y.species()?, dy.species_mut()?);
        let decay = |shift: f64, width: f64| ((v + shift) * (-1.0 / width)).exp();
        let ramp = |shift: f64| {
            let x = (v + shift) * -0.1;
            x.clone() / x.exp_m1()
        };
        let sodium = m.expr().powi(3) * h * (&v - 50.0) * 120.0;
        let potassium = n.expr().powi(4) * (&v + 77.0) * 36.0;
        dv.assign(grid.laplacian(v) - sodium - potassium - (&v + 54.4) * 0.3)?;
        dm.assign(gate(&m, ramp(40.0), decay(65.0, 18.0) * 4.0))?;
        dh.assign(gate(&h, decay(65.0, 20.0) * 0.07, 1.0 / (decay(35.0, 10.0) + 1.0)))?;
        dn.assign(gate(&n, ramp(55.0) * 0.1, decay(65.0, 80.0) * 0.125))
    }))
}

fn allen_cahn(_: &Context, grid: Grid) -> Result<Rates> {
    Ok(Box::new(move |u, du| du.assign(grid.laplacian(u) * 0.5 + u - u.expr().powi(3))))
}

const LINKS: usize = 4;

/// Whom a node listens to: its two neighbours along a ring, and two shortcuts.
fn links_of(node: usize, nodes: usize) -> [u32; LINKS] {
    let links = [node + 1, node + nodes - 1, node * 2_654_435_761 + 7, node * 40_503 + 12_345];
    links.map(|to| (to % nodes) as u32)
}

fn frequencies(context: &Context, nodes: usize) -> Result<NVector> {
    let mut frequencies = NVector::zeros(context, nodes)?;
    frequencies.assign((Expr::<f64>::index() * 0.7).sin())?;
    Ok(frequencies)
}

fn kuramoto_by_gathers(context: &Context, grid: Grid) -> Result<Rates> {
    let (nodes, frequencies) = (grid.len(), frequencies(context, grid.len())?);
    let indices = |link: usize| {
        let targets: Vec<u32> = (0..nodes).map(|node| links_of(node, nodes)[link]).collect();
        Indices::from_slice(context, &targets)
    };
    let links = [indices(0)?, indices(1)?, indices(2)?, indices(3)?];
    Ok(Box::new(move |phase, rate| {
        let [a, b, c, d] = links.each_ref().map(|to| (phase.gather(to) - phase).sin());
        rate.assign((a + b + c + d) * 0.25 + &frequencies)
    }))
}

/// The form for any graph: `sin (a - b) = sin a cos b - cos a sin b`.
fn kuramoto_by_matrix(context: &Context, grid: Grid) -> Result<Rates> {
    let (nodes, frequencies) = (grid.len(), frequencies(context, grid.len())?);
    let row_starts: Vec<u32> = (0..=nodes).map(|node| (node * LINKS) as u32).collect();
    let columns: Vec<u32> = (0..nodes).flat_map(|node| links_of(node, nodes)).collect();
    let weights = vec![0.25; columns.len()];
    let coupling = SparseMatrix::from_csr(context, nodes, &row_starts, &columns, &weights)?;
    Ok(Box::new(move |phase, rate| {
        let (sin, cos) = (|| phase.expr().sin(), || phase.expr().cos());
        rate.assign(coupling.times(sin()) * cos() - coupling.times(cos()) * sin() + &frequencies)
    }))
}

fn swift_hohenberg(_: &Context, grid: Grid) -> Result<Rates> {
    Ok(Box::new(move |u, du| {
        let once = u + grid.laplacian(u);
        du.assign(u * 0.3 - once.clone() - grid.laplacian(once) - u.expr().powi(3))
    }))
}

fn lorenz_96(_: &Context, grid: Grid) -> Result<Rates> {
    Ok(Box::new(move |x, dx| {
        let at = |by| grid.shift(x, 0, by);
        dx.assign((at(1) - at(-2)) * at(-1) - x + 8.0)
    }))
}
