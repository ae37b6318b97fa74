//! With the `solver` feature, compiles the glue against the headers that sundials-sys used.

#[cfg(feature = "solver")]
#[path = "build/installed.rs"]
mod installed;

fn main() {
    println!("cargo::rerun-if-changed=glue");
    println!("cargo::rerun-if-changed=include");
    #[cfg(feature = "solver")]
    compile_glue();
}

#[cfg(feature = "solver")]
fn compile_glue() {
    use std::env::{join_paths, var_os};
    use std::path::PathBuf;

    let path = |variable| var_os(variable).map(PathBuf::from);
    // sundials-sys has a root only if it built its bundled copy.
    let bundled = path("DEP_SUNDIALS_ROOT").map(|root| root.join("include"));
    if bundled.is_some() && !cfg!(feature = "bundled") {
        let mut compiler = cc::Build::new();
        compiler.includes(path("SUNDIALS_INCLUDE_DIR"));
        let scratch = path("OUT_DIR").expect("set by Cargo");
        if let Some(reason) =
            installed::passed_over(compiler, &scratch).expect("OUT_DIR is writable")
        {
            println!("cargo::error={reason}");
        }
    }
    let ours = path("CARGO_MANIFEST_DIR").map(|root| root.join("include"));
    let includes = [ours, bundled.or(path("SUNDIALS_INCLUDE_DIR"))].into_iter().flatten();

    let joined = join_paths(includes.clone()).expect("the include paths hold no separator");
    println!("cargo::metadata=include={}", joined.display());
    cc::Build::new()
        .files(["glue/nvector_warpvec.c", "glue/solver.c", "glue/sunlinsol_warpvec.c"])
        .includes(includes)
        .compile("warpvec_glue");
}
