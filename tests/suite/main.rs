//! One suite for every back end. A case is named `backend::[type::]setup::[group::]case`.
//!
//! - Without a GPU the `cuda` cases are ignored; with `WARPVEC_REQUIRE_GPU=1` they fail.
//! - `--ignored` runs the long stress cases.
//! - Under compute-sanitizer or valgrind, pass `--skip heavy --skip child`.
//!
//! The binary reads no file, so it can be copied to another machine.

mod conformance;
mod harness;
mod programs;
mod support;

fn main() -> std::process::ExitCode {
    let mut suite = harness::Suite::default();
    conformance::register::<f32>(&mut suite);
    conformance::register::<f64>(&mut suite);
    programs::register(&mut suite);
    suite.run()
}
