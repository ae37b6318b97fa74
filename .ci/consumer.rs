//! The program that `.ci/packages` builds outside the checkout.

use warpvec::{Context, NVector};

fn main() -> warpvec::Result<()> {
    let ctx = Context::new()?;
    let x = NVector::from_slice(&ctx, &[1.0, 2.0])?;
    let mut y = NVector::from_slice(&ctx, &[1.0, 0.0])?;
    y.axpy(2.0, &x)?;
    assert_eq!(y.to_vec()?, [3.0, 4.0]);
    assert_eq!((x.dot(&y)?, y.norm()?), (11.0, 5.0));
    println!("axpy, dot and norm are right");
    Ok(())
}
