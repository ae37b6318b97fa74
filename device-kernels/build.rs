//! Tells warpvec's build script where the kernel sources are, in a checkout or a package.

fn main() {
    let directory = std::env::var("CARGO_MANIFEST_DIR").expect("set by Cargo");
    println!("cargo::metadata=crate_dir={directory}");
    println!("cargo::rerun-if-changed=build.rs");
}
