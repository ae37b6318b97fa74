//! The fused and vector-array slots. Each trusts its arrays to hold as many entries as it is told.

use std::ffi::c_int;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use warpvec::{Result, arrays};

use super::Real;
use super::abi::{Handle, status};
use super::failure::refuse;
use super::operation::{Call, Operands, each, operate};

/// Runs `slot` with the counts, unless one is below 1. `first` points to the call's first vector.
///
/// An error code would take one MPI rank out of the solver while the others wait for it in a
/// reduction. So there a failure returns 0, and the NaN in that reduction stops all ranks together.
#[inline(always)]
fn counted<const N: usize>(
    call: &'static str,
    counts: [c_int; N],
    first: *const Handle,
    slot: impl FnOnce(Call, [usize; N]) -> Option<()>,
) -> c_int {
    if counts.iter().any(|&count| count < 1) {
        refuse(&format_args!("{call}: a count is below 1"));
        return status(None);
    }
    // SAFETY: see the module.
    let must_go_on = || unsafe { *first }.family().is_ok_and(|of| of.health.may_be_distributed());
    let outcome = slot(Call::on_lists(call), counts.map(|count| count as usize));
    status(outcome.or_else(|| must_go_on().then_some(())))
}

/// The rows of an `N_Vector**`.
#[inline(always)]
unsafe fn rows<'a>(
    table: *const *const Handle,
    count: usize,
    len: usize,
) -> impl Iterator<Item = &'a [Handle]> + Clone {
    // SAFETY: the caller vouches for the shape.
    (0..count).map(move |row| unsafe { from_raw_parts(*table.add(row), len) })
}

/// Several reductions, all NaN after a failure.
#[inline(always)]
fn reduce_into(
    call: Call,
    inputs: impl Iterator<Item = Handle> + Clone,
    results: &mut [Real],
    body: impl Fn(Operands, &mut [Real]) -> Result<()>,
) -> Option<()> {
    let outcome = operate(call.reducing(), each(&[]), inputs, |v| body(v, results));
    if outcome.is_none() {
        results.fill(Real::NAN);
    }
    outcome
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_linear_combination(
    count: c_int,
    c: *const Real,
    xs: *const Handle,
    z: Handle,
) -> c_int {
    counted("N_VLinearCombination", [count], &z, |call, [n]| {
        // SAFETY: see the module.
        let (c, xs) = unsafe { (from_raw_parts(c, n), from_raw_parts(xs, n)) };
        operate(call, each(&[z]), each(xs), |v| v.get(z).linear_combination(c, v.list(xs)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_scale_add_multi(
    count: c_int,
    a: *const Real,
    x: Handle,
    ys: *const Handle,
    zs: *const Handle,
) -> c_int {
    counted("N_VScaleAddMulti", [count], zs, |call, [n]| {
        // SAFETY: see the module.
        let (a, [ys, zs]) =
            unsafe { (from_raw_parts(a, n), [ys, zs].map(|list| from_raw_parts(list, n))) };
        operate(call, each(zs), each(ys).chain(each(&[x])), |v| {
            v.get(x).scale_add_multi(a, v.list(ys), v.list(zs))
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_dot_multi(
    count: c_int,
    x: Handle,
    ys: *const Handle,
    dots: *mut Real,
) -> c_int {
    counted("N_VDotProdMulti", [count], &x, |call, [n]| {
        // SAFETY: see the module.
        let (ys, dots) = unsafe { (from_raw_parts(ys, n), from_raw_parts_mut(dots, n)) };
        reduce_into(call, each(ys).chain(each(&[x])), dots, |v, dots| {
            v.get(x).dot_multi(v.list(ys), dots)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_linear_sum_array(
    count: c_int,
    a: Real,
    xs: *const Handle,
    b: Real,
    ys: *const Handle,
    zs: *const Handle,
) -> c_int {
    counted("N_VLinearSumVectorArray", [count], zs, |call, [n]| {
        // SAFETY: see the module.
        let [xs, ys, zs] = [xs, ys, zs].map(|list| unsafe { from_raw_parts(list, n) });
        operate(call, each(zs), each(xs).chain(each(ys)), |v| {
            arrays::linear_sum(a, v.list(xs), b, v.list(ys), v.list(zs))
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_scale_array(
    count: c_int,
    c: *const Real,
    xs: *const Handle,
    zs: *const Handle,
) -> c_int {
    counted("N_VScaleVectorArray", [count], zs, |call, [n]| {
        // SAFETY: see the module.
        let (c, [xs, zs]) =
            unsafe { (from_raw_parts(c, n), [xs, zs].map(|list| from_raw_parts(list, n))) };
        operate(call, each(zs), each(xs), |v| arrays::scale_from(c, v.list(xs), v.list(zs)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_fill_array(count: c_int, c: Real, zs: *const Handle) -> c_int {
    counted("N_VConstVectorArray", [count], zs, |call, [n]| {
        // SAFETY: see the module.
        let zs = unsafe { from_raw_parts(zs, n) };
        operate(call, each(zs), each(&[]), |v| arrays::fill(c, v.list(zs)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_wrms_norm_array(
    count: c_int,
    xs: *const Handle,
    ws: *const Handle,
    norms: *mut Real,
) -> c_int {
    counted("N_VWrmsNormVectorArray", [count], xs, |call, [n]| {
        // SAFETY: see the module.
        let (xs, ws, norms) =
            unsafe { (from_raw_parts(xs, n), from_raw_parts(ws, n), from_raw_parts_mut(norms, n)) };
        reduce_into(call, each(xs).chain(each(ws)), norms, |v, norms| {
            arrays::wrms_norm(v.list(xs), v.list(ws), norms)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_wrms_norm_mask_array(
    count: c_int,
    xs: *const Handle,
    ws: *const Handle,
    id: Handle,
    norms: *mut Real,
) -> c_int {
    counted("N_VWrmsNormMaskVectorArray", [count], xs, |call, [n]| {
        // SAFETY: see the module.
        let (xs, ws, norms) =
            unsafe { (from_raw_parts(xs, n), from_raw_parts(ws, n), from_raw_parts_mut(norms, n)) };
        reduce_into(call, each(xs).chain(each(ws)).chain(each(&[id])), norms, |v, norms| {
            arrays::wrms_norm_mask(v.list(xs), v.list(ws), &v.get(id), norms)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_scale_add_multi_array(
    count: c_int,
    terms: c_int,
    a: *const Real,
    xs: *const Handle,
    ys: *const *const Handle,
    zs: *const *const Handle,
) -> c_int {
    counted("N_VScaleAddMultiVectorArray", [count, terms], xs, |call, [n, terms]| {
        // SAFETY: see the module.
        let (a, xs, [ys, zs]) = unsafe {
            (
                from_raw_parts(a, terms),
                from_raw_parts(xs, n),
                [ys, zs].map(|table| rows(table, terms, n)),
            )
        };
        operate(call, zs.clone().flat_map(each), ys.clone().flat_map(each).chain(each(xs)), |v| {
            let [ys, zs] = [&ys, &zs].map(|rows| rows.clone().map(|row| v.list(row)));
            arrays::scale_add_multi(a, v.list(xs), ys, zs)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warpvec_linear_combination_array(
    count: c_int,
    terms: c_int,
    c: *const Real,
    xs: *const *const Handle,
    zs: *const Handle,
) -> c_int {
    counted("N_VLinearCombinationVectorArray", [count, terms], zs, |call, [n, terms]| {
        // SAFETY: see the module.
        let (c, xs, zs) =
            unsafe { (from_raw_parts(c, terms), rows(xs, terms, n), from_raw_parts(zs, n)) };
        operate(call, each(zs), xs.clone().flat_map(each), |v| {
            arrays::linear_combination(c, xs.clone().map(|row| v.list(row)), v.list(zs))
        })
    })
}
