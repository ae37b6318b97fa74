//! Compiles the hand-written kernel to PTX, and the C program.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use warpvec_kernel_builder::KernelBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out_dir.join("fisher.ptx"), KernelBuilder::new("kernel").build(&out_dir)?)?;

    println!("cargo::rerun-if-changed=src/c_interface.c");
    cc::Build::new()
        .file("src/c_interface.c")
        .includes(env::split_paths(&env::var("DEP_WARPVEC_SUNDIALS_INCLUDE")?))
        // The ERKStep* names are the ones that every supported release has.
        .flag("-Wno-deprecated-declarations")
        .compile("c_interface");
    Ok(())
}
