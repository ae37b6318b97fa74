//! Notices an installed SUNDIALS that sundials-sys has passed over.
//!
//! It turns to its bundled copy, without a word, whenever it cannot read the installed headers.

use std::path::Path;

const PROBE: &str = "#include <sundials/sundials_config.h>
#if SUNDIALS_VERSION_MAJOR >= 7 && SUNDIALS_MPI_ENABLED
warpvec_found_with_mpi
#elif SUNDIALS_VERSION_MAJOR >= 6
warpvec_found_unreadable
#endif
";

/// Why the SUNDIALS that `compiler` finds was not used, if it finds one that is new enough.
pub fn passed_over(mut compiler: cc::Build, scratch: &Path) -> std::io::Result<Option<String>> {
    let probe = scratch.join("installed.c");
    std::fs::write(&probe, PROBE)?;
    let expanded = compiler.cargo_warnings(false).file(probe).try_expand().unwrap_or_default();
    let reason = match String::from_utf8_lossy(&expanded) {
        text if text.contains("warpvec_found_with_mpi") => "it was built with MPI",
        text if text.contains("warpvec_found_unreadable") => {
            "it lacks CVODE or IDA, or libclang cannot read its headers"
        }
        _ => return Ok(None),
    };
    Ok(Some(format!(
        "sundials-sys cannot use the installed SUNDIALS, because {reason}. Turn on the feature \
         `bundled` of warpvec-sundials, or name another SUNDIALS with SUNDIALS_INCLUDE_DIR and \
         SUNDIALS_LIBRARY_DIR and run `cargo clean -p sundials-sys`."
    )))
}
