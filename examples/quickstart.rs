//! Computes dot, norm and axpy on ten million elements, checks them, and prints their speed.

use std::error::Error;
use std::time::Instant;

use warpvec::{Context, NVector};

const LEN: usize = 10_000_000;
const REPEATS: u32 = 20;

fn main() -> Result<(), Box<dyn Error>> {
    let ctx = Context::new()?;
    println!("warpvec on {}, {LEN} f64 elements", ctx.name());

    // x is 1, 2, ..., n and y is the same backwards, so every answer has a closed form.
    let rising: Vec<f64> = (1..=LEN).map(|i| i as f64).collect();
    let falling: Vec<f64> = rising.iter().rev().copied().collect();
    let x = NVector::from_slice(&ctx, &rising)?;
    let mut y = NVector::from_slice(&ctx, &falling)?;
    let n = LEN as f64;

    check("dot", x.dot(&y)?, n * (n + 1.0) * (n + 2.0) / 6.0)?;
    check("norm", x.norm()?, (n * (n + 1.0) * (2.0 * n + 1.0) / 6.0).sqrt())?;
    y.axpy(1.0, &x)?;
    check("axpy, least", y.min()?, n + 1.0)?;
    check("axpy, greatest", y.max()?, n + 1.0)?;

    time(&ctx, "dot", 2, || x.dot(&y).map(drop))?;
    time(&ctx, "norm", 1, || x.norm().map(drop))?;
    // Without the flush, all the repeats would fuse into one pass over memory.
    time(&ctx, "axpy", 3, || y.axpy(0.5, &x).and_then(|()| ctx.flush()))?;
    Ok(())
}

fn check(name: &str, found: f64, exact: f64) -> Result<(), String> {
    if ((found - exact) / exact).abs() < 1e-12 {
        println!("{name:<15}{found:>14.6e}  correct");
        Ok(())
    } else {
        Err(format!("{name} gave {found}, not {exact}"))
    }
}

fn time(
    ctx: &Context,
    name: &str,
    passes: usize,
    mut call: impl FnMut() -> warpvec::Result<()>,
) -> warpvec::Result<()> {
    call()?;
    ctx.synchronize()?;
    let start = Instant::now();
    (0..REPEATS).try_for_each(|_| call())?;
    ctx.synchronize()?;
    let seconds = (start.elapsed() / REPEATS).as_secs_f64();
    let gigabytes = (passes * LEN * size_of::<f64>()) as f64 / 1e9;
    println!("{name:<15}{:>11.1} µs  {:>6.0} GB/s", seconds * 1e6, gigabytes / seconds);
    Ok(())
}
