//! The slots that take a fixed number of vectors.

use std::cell::Cell;
use std::ffi::c_int;

use super::Real;
use super::abi::Handle;
use super::failure::Scope;
use super::operation::{Call, each, operate};

/// [`operate`] with the handles' names bound to views. The body is inlined, which spares the usual
/// path the search for stand-ins.
macro_rules! on_views {
    ($call:expr, [$($output:ident)?], [$($input:ident),*], $body:expr) => {
        operate(
            $call,
            each(&[$($output)?]),
            each(&[$($input),*]),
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

/// A reduction whose first operand is `x`.
#[inline(always)]
fn reduction(name: &'static str, x: Handle, scope: Scope) -> Call {
    if let Ok(family) = x.family() {
        family.health.note_reduction(scope);
    }
    Call::new(name).reducing()
}

/// `MPI_MAX` and `MPI_MIN` may drop a NaN on some ranks only, but an infinity reaches them all.
fn for_other_ranks(extreme: Real, infinity: Real) -> Real {
    if extreme.is_nan() { infinity } else { extreme }
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_linear_sum(a: Real, x: Handle, b: Real, y: Handle, z: Handle) {
    // In its special cases for a = ±1, the serial vector takes its length from y.
    let call = Call { leaders: if a.abs() == 1.0 { 2 } else { 1 }, ..Call::new("N_VLinearSum") };
    on_views!(call, [z], [x, y], z.linear_sum(a, &x, b, &y));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_fill(c: Real, z: Handle) {
    on_views!(Call::new("N_VConst"), [z], [], z.fill(c));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_product(x: Handle, y: Handle, z: Handle) {
    on_views!(Call::new("N_VProd"), [z], [x, y], z.prod_from(&x, &y));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_quotient(x: Handle, y: Handle, z: Handle) {
    on_views!(Call::new("N_VDiv"), [z], [x, y], z.div_from(&x, &y));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_scale(c: Real, x: Handle, z: Handle) {
    on_views!(Call::new("N_VScale"), [z], [x], z.scale_from(c, &x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_abs(x: Handle, z: Handle) {
    on_views!(Call::new("N_VAbs"), [z], [x], z.abs_from(&x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_inverse(x: Handle, z: Handle) {
    on_views!(Call::new("N_VInv"), [z], [x], z.inv_from(&x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_add_constant(x: Handle, b: Real, z: Handle) {
    on_views!(Call::new("N_VAddConst"), [z], [x], z.add_const_from(&x, b));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_compare(c: Real, x: Handle, z: Handle) {
    on_views!(Call::new("N_VCompare"), [z], [x], z.compare(c, &x));
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_inv_test(x: Handle, z: Handle) -> c_int {
    on_views!(Call::new("N_VInvTest").reducing(), [z], [x], z.inv_test(&x)).unwrap_or(false).into()
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_constraint_mask(c: Handle, x: Handle, m: Handle) -> c_int {
    on_views!(Call::new("N_VConstrMask").reducing(), [m], [x, c], m.constr_mask(&c, &x))
        .unwrap_or(false)
        .into()
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_dot(x: Handle, y: Handle) -> Real {
    on_views!(Call::new("N_VDotProd").reducing(), [], [x, y], x.dot(&y)).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_max_norm(x: Handle) -> Real {
    on_views!(Call::new("N_VMaxNorm").reducing(), [], [x], x.max_norm()).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_min(x: Handle) -> Real {
    on_views!(Call::new("N_VMin").reducing(), [], [x], x.min()).unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wl2_norm(x: Handle, w: Handle) -> Real {
    on_views!(reduction("N_VWL2Norm", x, Scope::Whole), [], [x, w], x.wl2_norm(&w))
        .unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wrms_norm(x: Handle, w: Handle) -> Real {
    on_views!(reduction("N_VWrmsNorm", x, Scope::Whole), [], [x, w], x.wrms_norm(&w))
        .unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_wrms_norm_mask(x: Handle, w: Handle, id: Handle) -> Real {
    on_views!(
        reduction("N_VWrmsNormMask", x, Scope::Whole),
        [],
        [x, w, id],
        x.wrms_norm_mask(&w, &id)
    )
    .unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_square_sum(x: Handle, w: Handle) -> Real {
    on_views!(reduction("N_VWSqrSumLocal", x, Scope::Part), [], [x, w], x.weighted_square_sum(&w))
        .unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_square_sum_mask(x: Handle, w: Handle, id: Handle) -> Real {
    on_views!(
        reduction("N_VWSqrSumMaskLocal", x, Scope::Part),
        [],
        [x, w, id],
        x.weighted_square_sum_mask(&w, &id)
    )
    .unwrap_or(FAILED)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_min_quotient(x: Handle, y: Handle) -> Real {
    let least = on_views!(Call::new("N_VMinQuotient").reducing(), [], [x, y], x.min_quotient(&y));
    least.map_or(FAILED, |least| least.unwrap_or(Real::MAX))
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_local_max_norm(x: Handle) -> Real {
    for_other_ranks(warpvec_max_norm(x), Real::INFINITY)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_local_min(x: Handle) -> Real {
    for_other_ranks(warpvec_min(x), Real::NEG_INFINITY)
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_local_min_quotient(x: Handle, y: Handle) -> Real {
    for_other_ranks(warpvec_min_quotient(x, y), Real::NEG_INFINITY)
}

thread_local! {
    /// Whether the L1 norm in progress is [`warpvec_any_part_has_failed`]'s.
    static IS_POLL: Cell<bool> = const { Cell::new(false) };
}

#[unsafe(no_mangle)]
extern "C" fn warpvec_l1_norm(x: Handle) -> Real {
    match x.family() {
        Ok(family) if IS_POLL.get() && family.health.has_failed() => Real::NEG_INFINITY,
        Ok(_) if IS_POLL.get() => 0.0,
        _ => on_views!(Call::new("N_VL1Norm").reducing(), [], [x], x.l1_norm()).unwrap_or(FAILED),
    }
}

/// Asks the parts of a ManyVector, on all of its ranks. Only that vector knows its communicator, so
/// the answer travels in its `l1_norm`, which no data can make negative.
#[unsafe(no_mangle)]
extern "C" fn warpvec_any_part_has_failed(
    whole: Handle,
    l1_norm: extern "C" fn(Handle) -> Real,
) -> c_int {
    IS_POLL.set(true);
    let answer = l1_norm(whole);
    IS_POLL.set(false);
    (answer < 0.0).into()
}
