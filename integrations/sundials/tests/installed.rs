//! The build script says why an installed SUNDIALS was passed over.

#[path = "../build/installed.rs"]
mod installed;

use std::fs;

use anyhow::Result;

fn verdict(major: u32, has_mpi: bool) -> Result<Option<String>> {
    let prefix = tempfile::tempdir()?;
    fs::create_dir(prefix.path().join("sundials"))?;
    let has_mpi = u8::from(has_mpi);
    let config =
        format!("#define SUNDIALS_VERSION_MAJOR {major}\n#define SUNDIALS_MPI_ENABLED {has_mpi}\n");
    fs::write(prefix.path().join("sundials/sundials_config.h"), config)?;
    // Outside a build script, nothing says what to compile for.
    let (mut compiler, target) = (cc::Build::new(), "x86_64-unknown-linux-gnu");
    compiler
        .target(target)
        .host(target)
        .opt_level(0)
        .inherit_rustflags(false)
        .cargo_metadata(false);
    compiler.out_dir(prefix.path()).include(prefix.path());
    Ok(installed::passed_over(compiler, prefix.path())?)
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the compiler's flags are those of x86-64")]
fn a_release_that_should_have_served_is_named() -> Result<()> {
    assert!(verdict(7, true)?.is_some_and(|text| text.contains("MPI") && text.contains("bundled")));
    assert!(verdict(6, true)?.is_some_and(|text| text.contains("headers")));
    assert_eq!(verdict(5, false)?, None);
    Ok(())
}
