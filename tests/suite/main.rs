//! One suite for every back end. A case is named `backend::[type::]setup::[group::]case`.
//!
//! - Without a GPU the `cuda` cases are ignored; with `WARPVEC_REQUIRE_GPU=1` they fail.
//! - `--ignored` runs the cases that take long, or need most of a large GPU's memory.
//! - Under compute-sanitizer or valgrind, pass `--skip heavy --skip child --test-threads 1`.
//!
//! The binary reads no file, so it can be copied to another machine.

mod conformance;
mod errors;
mod faults;
mod field_reports;
mod fusion;
mod harness;
mod lookahead;
mod memory;
mod models;
mod operators;
mod partitioning;
mod programs;
mod stress;
mod support;

fn main() -> std::process::ExitCode {
    let mut suite = harness::Suite::default();
    conformance::register::<f32>(&mut suite);
    conformance::register::<f64>(&mut suite);
    programs::register(&mut suite);
    fusion::register(&mut suite);
    lookahead::register(&mut suite);
    partitioning::register(&mut suite);
    memory::register(&mut suite);
    operators::register(&mut suite);
    models::register(&mut suite);
    errors::register(&mut suite);
    faults::register(&mut suite);
    field_reports::register(&mut suite);
    stress::register(&mut suite);
    suite.run()
}
