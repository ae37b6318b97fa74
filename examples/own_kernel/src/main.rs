//! Takes Euler steps with a right-hand side of its own, measures the result with reductions of its
//! own, and checks it all against plain Rust.

use std::error::Error;
use std::process::ExitCode;

use own_kernel::{Ring, reference};
use warpvec::{Context, NVector, ReducePartitioning};

const LEN: usize = 1_000_003;
const STEPS: usize = 10;
const STEP_SIZE: f64 = 0.1;
const DIFFUSION: f64 = 2.0;

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<(), Box<dyn Error>> {
    let ctx = Context::new()?;
    if !ctx.is_gpu() {
        return Err("these kernels need an NVIDIA GPU, and none is in use".into());
    }
    println!("Fisher-KPP on {}, {LEN} points", ctx.name());
    let ring = Ring::load(&ctx)?;

    let mut expected = reference::field(LEN);
    let mut u = NVector::from_slice(&ctx, &expected)?;
    let mut rate = NVector::zeros(&ctx, LEN)?;
    for _ in 0..STEPS {
        ring.fisher(&mut rate, &u, DIFFUSION)?;
        u.axpy(STEP_SIZE, &rate)?;

        let rate = reference::fisher(&expected, DIFFUSION);
        expected.iter_mut().zip(rate).for_each(|(u, rate)| *u += STEP_SIZE * rate);
    }
    check("stream kernel: the field", &u.to_vec()?, &expected)?;

    let jumps = || reference::jumps(&expected);
    check("grid_reduce: its variation", &[ring.variation(&u)?], &[jumps().sum()])?;

    let by_block = ring.steepest(&u, &ReducePartitioning::new(&ctx, 256, 64)?)?;
    let steepest = by_block.into_iter().fold(0.0, f64::max);
    check("block_reduce: its largest jump", &[steepest], &[jumps().fold(0.0, f64::max)])
}

fn check(name: &str, found: &[f64], expected: &[f64]) -> Result<(), Box<dyn Error>> {
    if !reference::agree(found, expected) {
        return Err(format!("{name} is wrong").into());
    }
    println!("{name} is correct");
    Ok(())
}
