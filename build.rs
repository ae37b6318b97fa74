//! Puts the kernels' PTX in `OUT_DIR`: the shipped copy if it was made from these kernel sources,
//! and a fresh one if not. `WARPVEC_UPDATE_PTX=1` compiles anew and rewrites the shipped copy.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use warpvec_kernel_builder::KernelBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=ptx");
    println!("cargo::rerun-if-env-changed=WARPVEC_UPDATE_PTX");
    let update = env::var_os("WARPVEC_UPDATE_PTX").is_some_and(|value| value == "1");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let kernels = KernelBuilder::new(kernel_crate()?)
        .feature("program-kernels")
        // A jump table is a cache miss in every launch, and unrolled loops are more code to fetch.
        .rustc_flag("-Cjump-tables=no")
        .rustc_flag("-Cllvm-args=-unroll-runtime=false");
    let variants = [
        ("sm_70.ptx", kernels.clone().feature("direct-kernels")),
        // Only the program kernels gain from a newer instruction.
        ("sm_80.ptx", kernels.architecture(80).feature("async-copy")),
    ];
    for (file, builder) in variants {
        let stamp = format!("// Generated from device-kernels {}\n", builder.fingerprint()?);
        let shipped = Path::new("ptx").join(file);
        let ptx = match fs::read_to_string(&shipped) {
            Ok(ptx) if ptx.starts_with(&stamp) && !update => ptx,
            _ => stamp + &builder.build(&out_dir)?,
        };
        if update {
            fs::write(shipped, &ptx)?;
        }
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
