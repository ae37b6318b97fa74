//! Compiles the crate in `kernels` to PTX.

use std::path::PathBuf;
use std::{env, fs};

use warpvec_kernel_builder::KernelBuilder;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let ptx = KernelBuilder::new("kernels").build(&out_dir)?;
    Ok(fs::write(out_dir.join("kernels.ptx"), ptx)?)
}
