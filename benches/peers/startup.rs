//! The first GPU result of a process whose driver has to compile the kernels.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use cudarc::driver::CudaContext;
use warpvec::{Context, NVector};

use crate::options::Child;
use crate::race::{Timing, median};
use crate::report::figure;
use crate::session::Session;

const LEN: usize = 1000;
/// Each child, and the moments that it reports.
const CHILDREN: [(&str, &[&str]); 2] =
    [("driver", &["bare context"]), ("warpvec", &["context", "first dot", "first fused result"])];

pub fn run(session: &Session) -> Result<()> {
    let Some(device) = session.context.device() else { return Ok(()) };
    let mut sheet = session.sheet::<f64>("startup");
    for (name, moments) in CHILDREN {
        let runs = (0..session.options.patience.min(5)).map(|_| spawn(name, device.index));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        for (index, moment) in moments.iter().enumerate() {
            let seconds = median(runs.iter().map(|run| run[index]).collect());
            sheet.record(moment, LEN, 0, &[Timing { name, seconds }])?;
            sheet.row([format!("{name}: {moment}"), figure(seconds)]);
        }
    }
    sheet.print("a new process with the driver's cache off", ["", "seconds from main"]);
    Ok(())
}

fn spawn(child: &str, device: usize) -> Result<Vec<f64>> {
    let output = Command::new(std::env::current_exe()?)
        .args(["--child", child])
        .env("CUDA_CACHE_DISABLE", "1")
        .env("WARPVEC_BACKEND", format!("cuda:{device}"))
        .output()?;
    ensure!(output.status.success(), "a child failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)?.lines().map(|line| Ok(line.parse()?)).collect()
}

/// Prints the seconds until each of its moments, one on a line.
pub fn run_child(child: Child) -> Result<()> {
    let start = Instant::now();
    let report = || println!("{}", start.elapsed().as_secs_f64());
    if let Child::Driver = child {
        let _context = CudaContext::new(Context::default_device()?.unwrap_or(0))?;
        report();
        return Ok(());
    }
    let context = Context::new()?;
    report();
    let mut x = NVector::from_slice(&context, &[2.0; LEN])?;
    ensure!(x.dot(&x)? == 4.0 * LEN as f64, "the first dot is wrong");
    report();
    x.scale(3.0)?;
    x.add_const(1.0)?;
    ensure!(x.sum()? == 7.0 * LEN as f64, "the first fused result is wrong");
    report();
    Ok(())
}
