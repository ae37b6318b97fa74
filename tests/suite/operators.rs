//! Operators and standard traits. Random programs cover the arithmetic of expressions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpvec::approx::{assert_abs_diff_eq, assert_relative_eq, assert_relative_ne, assert_ulps_eq};
use warpvec::{Context, Error, Expr, NVector, NVectorArray, NVectorView, NVectorViewMut};

use crate::harness::{Outcome, Rig, Suite, cases, setups};

pub fn register(suite: &mut Suite) {
    cases!(suite.group("operators").with(setups::KINDS) =>
        numbers_go_on_either_side, mistakes_are_returned, comparisons, debug_shows_the_ends);
    cases!(suite.group("operators::child") => an_assigning_operator_panics_on_a_mistake);
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Context, Error, NVector<f32>, NVectorArray, NVectorView, NVectorViewMut)>();
    crosses_threads::<(Expr<f64>, warpvec::Indices, warpvec::SparseMatrix)>();
};

fn numbers_go_on_either_side(rig: &Rig) -> Outcome {
    let (a, b) = (rig.vector::<f64>(&[1.0, 2.0])?, rig.vector::<f64>(&[10.0, 40.0])?);
    let mut c = (&a + &b * 2.0).eval()?;
    assert_eq!((c.to_vec()?, c.memory_kind()), (vec![21.0, 82.0], rig.setup.kind));
    c.assign(80.0 / &b - (3.0 - &a) * 0.5 + 2.0 * &a.view())?;
    assert_eq!(c.to_vec()?, [9.0, 5.5]);
    c.add_expr((&a - &b).abs() / 2.0)?;
    c -= 0.5;
    c /= &a;
    assert_eq!(c.to_vec()?, [13.0, 12.0]);
    Ok(())
}

fn mistakes_are_returned(rig: &Rig) -> Outcome {
    let (mut z, x, short) = (rig.vector(&[1.0, 2.0])?, rig.vector(&[3.0, 4.0])?, rig.zeros(1)?);
    let foreign = NVector::<f64>::zeros(&Context::cpu(), 2)?;
    let unequal = Some(Error::LengthMismatch { expected: 2, found: 1 });
    assert_eq!((&x + &short).eval().err(), unequal);
    assert_eq!(z.add_expr(&x * &short).err(), unequal);
    assert_eq!(z.assign(&x - &foreign), Err(Error::ContextMismatch));

    assert_eq!(z.to_vec()?, [1.0, 2.0]);
    Ok(())
}

fn an_assigning_operator_panics_on_a_mistake(rig: &Rig) -> Outcome {
    rig.in_child(&[], || {
        let (mut z, short) = (rig.vector(&[1.0, 2.0])?, rig.zeros::<f64>(1)?);
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| ()));
        let panic = catch_unwind(AssertUnwindSafe(|| z += &short));
        std::panic::set_hook(hook);
        let message = panic.expect_err("a panic").downcast::<String>().expect("a message");
        assert!(message.contains("differ in length: 2 and 1"), "{message}");
        assert_eq!(z.to_vec()?, [1.0, 2.0]);
        Ok(())
    })
}

fn comparisons(rig: &Rig) -> Outcome {
    let x = rig.vector::<f64>(&[1.0, 2.0, 1.0])?;
    let near = rig.vector(&[1.0, 2f64.next_up(), 1.0])?;
    assert_eq!(x, NVector::from_slice(&Context::cpu(), &[1.0, 2.0, 1.0])?);
    assert_eq!(x.slice(..1)?, x.slice(2..)?);
    assert_ne!(x, near);
    assert_ne!(x, x.slice(..2)?);
    assert_ulps_eq!(x, near);
    assert_relative_eq!(x, near);
    assert_abs_diff_eq!(x, near, epsilon = 1e-15);
    assert_relative_ne!(x, (&x * 1.001).eval()?, max_relative = 1e-4);
    let nan = rig.vector(&[f64::NAN])?;
    assert_ne!(nan, nan.view());
    Ok(())
}

fn debug_shows_the_ends(rig: &Rig) -> Outcome {
    let mut x = rig.vector(&(0..1000).map(f64::from).collect::<Vec<_>>())?;
    x.add_const(0.5)?;
    assert_eq!(format!("{:?}", x.slice(..2)?), "[0.5, 1.5]");
    let text = format!("{x:?}");
    assert!(text.starts_with("[0.5, ") && text.ends_with(", 999.5]") && text.len() < 200, "{text}");
    Ok(())
}
