//! The solve of `SUNLinSol_Warpvec`. It uses SUNDIALS' generic operations, so any `N_Vector` will do.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use warpvec_krylov::{
    DEFAULT_BASIS, Kind, Limits, STEP_ITERATIONS, STEP_STAGNATION, System, solve,
};

use crate::Real;

type Raw = *mut c_void;

const LEFT: c_int = 1;
const RIGHT: c_int = 2;

unsafe extern "C" {
    fn N_VClone(x: Raw) -> Raw;
    fn N_VDestroy(x: Raw);
    fn N_VConst(c: Real, z: Raw);
    fn N_VProd(x: Raw, y: Raw, z: Raw);
    fn N_VDiv(x: Raw, y: Raw, z: Raw);
    fn N_VScale(c: Real, x: Raw, z: Raw);
    fn N_VLinearSum(a: Real, x: Raw, b: Real, y: Raw, z: Raw);
    fn N_VLinearCombination(count: c_int, c: *mut Real, xs: *mut Raw, z: Raw) -> c_int;
    fn N_VDotProdMulti(count: c_int, x: Raw, ys: *mut Raw, dots: *mut Real) -> c_int;
}

/// As the glue declares it.
#[repr(C)]
struct Content {
    basis: c_int,
    sides: c_int,
    _unused: [c_int; 2],
    product_data: *mut c_void,
    preconditioner_data: *mut c_void,
    product: Option<unsafe extern "C" fn(*mut c_void, Raw, Raw) -> c_int>,
    _setup: *const c_void,
    precondition: Option<unsafe extern "C" fn(*mut c_void, Raw, Raw, Real, c_int) -> c_int>,
    /// May be null.
    weights: Raw,
    /// The first residual, after a left preconditioner. IDA reads it if there was no iteration.
    residual: Raw,
    residual_norm: Real,
    starts_at_zero: c_int,
    iterations: c_int,
    _flag: c_int,
    is_in_step: c_int,
}

/// A place in the glue's table of flags.
#[derive(Clone, Copy)]
enum Failure {
    Unconverged = 1,
    Reduced,
    NoProduct,
    ProductRetry,
    Product,
    PreconditionerRetry,
    Preconditioner,
    Memory,
    Vector,
}

type Result<T> = std::result::Result<T, Failure>;

#[allow(clippy::unnecessary_cast, reason = "SUNDIALS may be built for f32")]
const fn widen(value: Real) -> f64 {
    value as f64
}

fn check(flag: c_int, recoverable: Failure, fatal: Failure) -> Result<()> {
    match flag {
        0 => Ok(()),
        1.. => Err(recoverable),
        _ => Err(fatal),
    }
}

/// An `N_Vector` of our own.
struct Work(NonNull<c_void>);

impl Work {
    fn raw(&self) -> Raw {
        self.0.as_ptr()
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the vector.
        unsafe { N_VDestroy(self.raw()) }
    }
}

/// Made only by [`warpvec_gmres`], so its vectors are live and alike, and its callbacks take them.
/// Every unsafe block below relies on that, and on nothing else.
struct Foreign<'c> {
    content: &'c Content,
    solution: Raw,
    tolerance: Real,
}

impl Foreign<'_> {
    fn new_vector(&self) -> Result<Work> {
        // SAFETY: see the type.
        NonNull::new(unsafe { N_VClone(self.content.residual) }).map(Work).ok_or(Failure::Memory)
    }

    /// `operation(x, weights)`; a copy if there are no weights.
    fn weigh(&self, operation: unsafe extern "C" fn(Raw, Raw, Raw), x: Raw) -> Result<Work> {
        let (z, weights) = (self.new_vector()?, self.content.weights);
        // SAFETY: see the type.
        unsafe {
            if weights.is_null() {
                N_VScale(1.0, x, z.raw())
            } else {
                operation(x, weights, z.raw())
            }
        }
        Ok(z)
    }

    fn product(&self, x: Raw) -> Result<Work> {
        let (product, z) = (self.content.product.ok_or(Failure::NoProduct)?, self.new_vector()?);
        // SAFETY: see the type.
        let flag = unsafe { product(self.content.product_data, x, z.raw()) };
        check(flag, Failure::ProductRetry, Failure::Product).map(|()| z)
    }

    fn has_side(&self, side: c_int) -> bool {
        self.content.precondition.is_some() && self.content.sides & side != 0
    }

    /// Applies the preconditioner of that side, if there is one.
    fn on_side(&self, side: c_int, r: Work) -> Result<Work> {
        let Some(solve) = self.content.precondition.filter(|_| self.has_side(side)) else {
            return Ok(r);
        };
        let z = self.new_vector()?;
        // SAFETY: see the type.
        let flag = unsafe {
            solve(self.content.preconditioner_data, r.raw(), z.raw(), self.tolerance, side)
        };
        check(flag, Failure::PreconditionerRetry, Failure::Preconditioner).map(|()| z)
    }

    /// The weighted residual of the first guess.
    fn start(&self, b: Raw) -> Result<Work> {
        // SAFETY: see the type.
        unsafe {
            let residual = if self.content.starts_at_zero != 0 {
                // In this order, since the solution may be `b` itself.
                let copy = self.new_vector().inspect(|copy| N_VScale(1.0, b, copy.raw()));
                copy.inspect(|_| N_VConst(0.0, self.solution))
            } else {
                self.product(self.solution)
                    .inspect(|ax| N_VLinearSum(1.0, b, -1.0, ax.raw(), ax.raw()))
            };
            let residual = self.on_side(LEFT, residual?)?;
            N_VScale(1.0, residual.raw(), self.content.residual);
            self.weigh(N_VProd, residual.raw())
        }
    }
}

impl System for Foreign<'_> {
    type Vector = Work;
    type Error = Failure;
    const EPSILON: f64 = widen(Real::EPSILON);

    fn precondition(&mut self, v: &Work, _: usize) -> Result<Option<Work>> {
        self.has_side(RIGHT).then(|| self.on_side(RIGHT, self.weigh(N_VDiv, v.raw())?)).transpose()
    }

    fn multiply(&mut self, z: &Work, kind: Kind) -> Result<Work> {
        let product = match kind {
            Kind::Scaled => self.product(self.weigh(N_VDiv, z.raw())?.raw()),
            Kind::Preconditioned => self.product(z.raw()),
        }?;
        self.weigh(N_VProd, self.on_side(LEFT, product)?.raw())
    }

    fn dots(&mut self, pairs: &[[&Work; 2]]) -> Result<Vec<f64>> {
        let (mut dots, mut done) = (vec![0.0; pairs.len()], 0);
        for run in pairs.chunk_by(|a, b| a[0].raw() == b[0].raw()) {
            let (x, mut ys) = (run[0][0].raw(), Vec::from_iter(run.iter().map(|[_, y]| y.raw())));
            // SAFETY: see the type; and there is room for the run's results.
            let flag = unsafe {
                N_VDotProdMulti(ys.len() as c_int, x, ys.as_mut_ptr(), dots[done..].as_mut_ptr())
            };
            check(flag, Failure::Vector, Failure::Vector)?;
            done += run.len();
        }
        Ok(dots.into_iter().map(widen).collect())
    }

    fn combine(&mut self, c: &[f64], xs: &[&Work]) -> Result<Work> {
        let (mut c, mut xs): (Vec<Real>, Vec<Raw>) =
            c.iter().zip(xs).map(|(&c, x)| (c as Real, x.raw())).unzip();
        let z = self.new_vector()?;
        // SAFETY: see the type; and both lists have that length.
        let flag = unsafe {
            N_VLinearCombination(c.len() as c_int, c.as_mut_ptr(), xs.as_mut_ptr(), z.raw())
        };
        check(flag, Failure::Vector, Failure::Vector).map(|()| z)
    }

    fn add_to_solution(&mut self, z: Work, kind: Kind) -> Result<()> {
        let z = if kind == Kind::Scaled { self.weigh(N_VDiv, z.raw())? } else { z };
        // SAFETY: see the type.
        unsafe { N_VLinearSum(1.0, z.raw(), 1.0, self.solution, self.solution) };
        Ok(())
    }
}

/// # Safety
/// The arguments must be those of `SUNLinSolSolve`, with the solver's content in its place.
#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_gmres(
    content: &mut Content,
    x: Raw,
    b: Raw,
    tolerance: Real,
) -> c_int {
    let basis = if content.basis > 0 { content.basis as usize } else { DEFAULT_BASIS };
    // With no step to shorten, any progress is worth having.
    let stagnation = if content.is_in_step != 0 { STEP_STAGNATION } else { 1.0 };
    let limits =
        Limits { target: widen(tolerance), basis, iterations: STEP_ITERATIONS, stagnation };
    let mut system = Foreign { content, solution: x, tolerance };
    let outcome = system.start(b).and_then(|residual| {
        let norm = system.dots(&[[&residual; 2]])?[0].sqrt();
        Ok((norm, solve(&mut system, residual, norm, limits)?))
    });
    content.iterations = 0;
    match outcome {
        Ok((start, outcome)) => {
            (content.iterations, content.residual_norm) =
                (outcome.iterations as c_int, outcome.residual as Real);
            match outcome.residual {
                residual if residual <= limits.target => 0,
                residual if residual < start => Failure::Reduced as c_int,
                _ => Failure::Unconverged as c_int,
            }
        }
        Err(failure) => failure as c_int,
    }
}
