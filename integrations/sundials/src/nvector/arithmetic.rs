//! The slots that take a fixed number of vectors.

use std::ffi::c_int;

use super::Real;
use super::abi::Handle;
use super::failure::in_mpi_job;
use super::operation::operate;

/// [`operate`] with the handles' names bound to views. The body is inlined, which spares the usual
/// path the search for copies.
macro_rules! on_views {
    ($call:literal, [$($output:ident)?], [$($input:ident),*], $body:expr) => {
        operate(
            $call,
            [$($output)?],
            [$($input),*],
            #[inline(always)]
            move |operands| {
                $(let mut $output = operands.get($output);)?
                $(let $input = operands.get($input);)*
                $body
            },
        )
    };
}

/// What a reduction gives after a failure, so that the solver's error test cannot pass.
const FAILED: Real = Real::NAN;

/// `MPI_MAX` and `MPI_MIN` may drop a NaN, but an infinity reaches every rank.
fn failed_extreme(infinity: Real) -> Real {
    if in_mpi_job() { infinity } else { FAILED }
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_linear_sum(a: Real, x: Handle, b: Real, y: Handle, z: Handle) {
    on_views!("N_VLinearSum", [z], [x, y], z.linear_sum(a, &x, b, &y));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_fill(c: Real, z: Handle) {
    on_views!("N_VConst", [z], [], z.fill(c));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_product(x: Handle, y: Handle, z: Handle) {
    on_views!("N_VProd", [z], [x, y], z.prod_from(&x, &y));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_quotient(x: Handle, y: Handle, z: Handle) {
    on_views!("N_VDiv", [z], [x, y], z.div_from(&x, &y));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_scale(c: Real, x: Handle, z: Handle) {
    on_views!("N_VScale", [z], [x], z.scale_from(c, &x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_abs(x: Handle, z: Handle) {
    on_views!("N_VAbs", [z], [x], z.abs_from(&x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_inverse(x: Handle, z: Handle) {
    on_views!("N_VInv", [z], [x], z.inv_from(&x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_add_constant(x: Handle, b: Real, z: Handle) {
    on_views!("N_VAddConst", [z], [x], z.add_const_from(&x, b));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_compare(c: Real, x: Handle, z: Handle) {
    on_views!("N_VCompare", [z], [x], z.compare(c, &x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_inv_test(x: Handle, z: Handle) -> c_int {
    on_views!("N_VInvTest", [z], [x], z.inv_test(&x)).unwrap_or(false).into()
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_constraint_mask(c: Handle, x: Handle, m: Handle) -> c_int {
    on_views!("N_VConstrMask", [m], [c, x], m.constr_mask(&c, &x)).unwrap_or(false).into()
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_dot(x: Handle, y: Handle) -> Real {
    on_views!("N_VDotProd", [], [x, y], x.dot(&y)).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_max_norm(x: Handle) -> Real {
    let norm = on_views!("N_VMaxNorm", [], [x], x.max_norm());
    norm.unwrap_or_else(|| failed_extreme(Real::INFINITY))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_l1_norm(x: Handle) -> Real {
    on_views!("N_VL1Norm", [], [x], x.l1_norm()).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_min(x: Handle) -> Real {
    let least = on_views!("N_VMin", [], [x], x.min());
    least.unwrap_or_else(|| failed_extreme(Real::NEG_INFINITY))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wl2_norm(x: Handle, w: Handle) -> Real {
    on_views!("N_VWL2Norm", [], [x, w], x.wl2_norm(&w)).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wrms_norm(x: Handle, w: Handle) -> Real {
    on_views!("N_VWrmsNorm", [], [x, w], x.wrms_norm(&w)).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wrms_norm_mask(x: Handle, w: Handle, id: Handle) -> Real {
    on_views!("N_VWrmsNormMask", [], [x, w, id], x.wrms_norm_mask(&w, &id)).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_square_sum(x: Handle, w: Handle) -> Real {
    on_views!("N_VWSqrSumLocal", [], [x, w], x.weighted_square_sum(&w)).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_square_sum_mask(x: Handle, w: Handle, id: Handle) -> Real {
    on_views!("N_VWSqrSumMaskLocal", [], [x, w, id], x.weighted_square_sum_mask(&w, &id))
        .unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_min_quotient(x: Handle, y: Handle) -> Real {
    let least = on_views!("N_VMinQuotient", [], [x, y], x.min_quotient(&y));
    least.map_or(FAILED, |least| least.unwrap_or(Real::MAX))
}
