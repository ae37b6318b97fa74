//! One problem three ways: C with a kernel, Rust with the same kernel, and Rust with views.

use std::time::Duration;

use anyhow::{Result, ensure};
use warpvec::Context;

use crate::c_interface::Program;
use crate::fisher::{END, Fisher, TOLERANCE};
use crate::race::{Method, Report, distance, race};

pub fn run(context: &Context, sizes: &[u32], budget: Duration, report: &mut Report) -> Result<()> {
    let device = context.name();
    for &size in sizes {
        let problem = Fisher::new(context, size)?;
        let program = Program::open(&problem)?;
        for (method, name) in [(Method::Stiff, "stiff"), (Method::NonStiff, "non-stiff")] {
            let solve = |style: fn(&Fisher, &_, &mut _) -> _| {
                method.solve(&problem.start, (END, TOLERANCE), |u, du| style(&problem, u, du))
            };
            let [mut c, mut kernel, views] = race(
                budget,
                [
                    &mut || program.solve(method),
                    &mut || Ok(solve(Fisher::by_kernel)?.0),
                    &mut || Ok(solve(Fisher::by_views)?.0),
                ],
            )?;
            if !context.is_gpu() {
                // No context counts the hand-written loop.
                (c.work.traffic, kernel.work.traffic) = (None, None);
            }
            let expected = program.solution()?;
            let kernel_error = distance(&solve(Fisher::by_kernel)?.1.to_vec()?, &expected);
            let views_error = distance(&solve(Fisher::by_views)?.1.to_vec()?, &expected);
            ensure!(kernel_error < TOLERANCE && views_error < TOLERANCE, "the solutions differ");

            let key = (&*device, name, expected.len());
            report.add(key, "C, kernel", [c, c], 0.0)?;
            report.add(key, "Rust, kernel", [kernel, c], kernel_error)?;
            report.add(key, "Rust, views", [views, kernel], views_error)?;
        }
    }
    report.print(&format!(
        "2-D Fisher-KPP on {device}. Each ratio is to the row above; the error is the distance from C's result."
    ))
}
