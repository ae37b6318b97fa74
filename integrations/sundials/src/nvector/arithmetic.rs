//! The slots that take a fixed number of vectors.

use std::ffi::c_int;

use warpvec::Result;

use super::Real;
use super::abi::Handle;
use super::failure::in_mpi_job;
use super::operation::{Operands, operate};

/// NaN after a failure, so that the solver's error test cannot pass.
#[inline(always)]
fn reduce<const N: usize>(
    call: &'static str,
    inputs: [Handle; N],
    body: impl FnMut(Operands) -> Result<Real>,
) -> Real {
    operate(call, [], inputs, body).unwrap_or(Real::NAN)
}

/// `MPI_MAX` and `MPI_MIN` may drop a NaN, but an infinity reaches every rank.
fn failed_extreme(infinity: Real) -> Real {
    if in_mpi_job() { infinity } else { Real::NAN }
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_linear_sum(a: Real, x: Handle, b: Real, y: Handle, z: Handle) {
    operate("N_VLinearSum", [z], [x, y], move |v| v.get(z).linear_sum(a, &v.get(x), b, &v.get(y)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_fill(c: Real, z: Handle) {
    operate("N_VConst", [z], [], move |v| v.get(z).fill(c));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_product(x: Handle, y: Handle, z: Handle) {
    operate("N_VProd", [z], [x, y], move |v| v.get(z).prod_from(&v.get(x), &v.get(y)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_quotient(x: Handle, y: Handle, z: Handle) {
    operate("N_VDiv", [z], [x, y], move |v| v.get(z).div_from(&v.get(x), &v.get(y)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_scale(c: Real, x: Handle, z: Handle) {
    operate("N_VScale", [z], [x], move |v| v.get(z).scale_from(c, &v.get(x)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_abs(x: Handle, z: Handle) {
    operate("N_VAbs", [z], [x], move |v| v.get(z).abs_from(&v.get(x)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_inverse(x: Handle, z: Handle) {
    operate("N_VInv", [z], [x], move |v| v.get(z).inv_from(&v.get(x)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_add_constant(x: Handle, b: Real, z: Handle) {
    operate("N_VAddConst", [z], [x], move |v| v.get(z).add_const_from(&v.get(x), b));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_compare(c: Real, x: Handle, z: Handle) {
    operate("N_VCompare", [z], [x], move |v| v.get(z).compare(c, &v.get(x)));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_inv_test(x: Handle, z: Handle) -> c_int {
    operate("N_VInvTest", [z], [x], move |v| v.get(z).inv_test(&v.get(x))).unwrap_or(false).into()
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_constraint_mask(c: Handle, x: Handle, m: Handle) -> c_int {
    let body = move |v: Operands| v.get(m).constr_mask(&v.get(c), &v.get(x));
    operate("N_VConstrMask", [m], [c, x], body).unwrap_or(false).into()
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_dot(x: Handle, y: Handle) -> Real {
    reduce("N_VDotProd", [x, y], move |v| v.get(x).dot(&v.get(y)))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_max_norm(x: Handle) -> Real {
    let norm = operate("N_VMaxNorm", [], [x], move |v| v.get(x).max_norm());
    norm.unwrap_or_else(|| failed_extreme(Real::INFINITY))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_l1_norm(x: Handle) -> Real {
    reduce("N_VL1Norm", [x], move |v| v.get(x).l1_norm())
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_min(x: Handle) -> Real {
    let least = operate("N_VMin", [], [x], move |v| v.get(x).min());
    least.unwrap_or_else(|| failed_extreme(Real::NEG_INFINITY))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wl2_norm(x: Handle, w: Handle) -> Real {
    reduce("N_VWL2Norm", [x, w], move |v| v.get(x).wl2_norm(&v.get(w)))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wrms_norm(x: Handle, w: Handle) -> Real {
    reduce("N_VWrmsNorm", [x, w], move |v| v.get(x).wrms_norm(&v.get(w)))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wrms_norm_mask(x: Handle, w: Handle, id: Handle) -> Real {
    reduce("N_VWrmsNormMask", [x, w, id], move |v| v.get(x).wrms_norm_mask(&v.get(w), &v.get(id)))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_square_sum(x: Handle, w: Handle) -> Real {
    reduce("N_VWSqrSumLocal", [x, w], move |v| v.get(x).weighted_square_sum(&v.get(w)))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_square_sum_mask(x: Handle, w: Handle, id: Handle) -> Real {
    reduce("N_VWSqrSumMaskLocal", [x, w, id], move |v| {
        v.get(x).weighted_square_sum_mask(&v.get(w), &v.get(id))
    })
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_min_quotient(x: Handle, y: Handle) -> Real {
    reduce("N_VMinQuotient", [x, y], move |v| {
        Ok(v.get(x).min_quotient(&v.get(y))?.unwrap_or(Real::MAX))
    })
}
