//! Puts the kernels' PTX in `OUT_DIR`: the shipped copy if it was made from these kernel sources,
//! and a fresh one if not. `WARPVEC_UPDATE_PTX=1` compiles anew and rewrites the shipped copy.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use warpvec_kernel_builder::KernelBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let kernels = KernelBuilder::new(kernel_crate()?)
        // A jump table is a cache miss in every launch, and unrolled loops are more code to fetch.
        .rustc_flag("-Cjump-tables=no")
        .rustc_flag("-Cllvm-args=-unroll-runtime=false");
    let interpreter = kernels.clone().feature("program-kernels");
    let variants = [
        ("sm_70.ptx", interpreter.clone().feature("direct-kernels")),
        // Only the program kernels gain from a newer instruction.
        ("sm_80.ptx", interpreter.architecture(80).feature("async-copy")),
        // Pieces with equal bodies would otherwise become calls of one another.
        ("pieces.ptx", kernels.feature("pieces").rustc_flag("-Zmerge-functions=disabled")),
    ];
    for (file, builder) in variants {
        let ptx = builder.shipped_or_built(&Path::new("ptx").join(file), &out_dir)?;
        fs::write(out_dir.join(file), ptx)?;
    }
    Ok(())
}

/// In a checkout, the folder beside this file. The path that the kernel crate reports is for
/// packages only: Cargo keeps it when a checkout is moved, or shares its target folder with another.
fn kernel_crate() -> Result<PathBuf, env::VarError> {
    match Path::new("device-kernels") {
        beside if beside.is_dir() => Ok(beside.into()),
        _ => env::var("DEP_WARPVEC_KERNELS_CRATE_DIR").map(PathBuf::from),
    }
}
