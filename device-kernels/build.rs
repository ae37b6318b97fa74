//! Tells warpvec's build script where the kernel sources are when both come from packages.

fn main() {
    let directory = std::env::var("CARGO_MANIFEST_DIR").expect("set by Cargo");
    println!("cargo::metadata=crate_dir={directory}");
    println!("cargo::rerun-if-changed=build.rs");
}
