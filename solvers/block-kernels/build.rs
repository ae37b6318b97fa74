//! Puts this crate's own PTX in `OUT_DIR`, for its host build to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use warpvec_kernel_builder::KernelBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    if env::var("CARGO_CFG_TARGET_ARCH")? == "nvptx64" {
        return Ok(());
    }
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let ptx = KernelBuilder::new(".")
        // The loops are short, and the driver compiles every line on first use.
        .rustc_flag("-Cllvm-args=-unroll-runtime=false")
        .shipped_or_built(Path::new("ptx/sm_70.ptx"), &out_dir)?;
    Ok(fs::write(out_dir.join("sm_70.ptx"), ptx)?)
}
