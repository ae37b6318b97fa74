//! Draws the manual's charts: `cargo run -p charts -- docs/results/*.csv`.

mod calls;
mod models;
mod results;
mod style;
mod sundials;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

use results::Row;

/// Gives a chart in SVG, or `None` if the results have nothing for it.
type Draw = fn(&[Row]) -> Result<Option<String>>;

const CHARTS: [(&str, Draw); 3] =
    [("calls", calls::draw), ("models", models::draw), ("sundials", sundials::draw)];

/// Draws a chart for each benchmark in the CSV files from `scripts/bench`.
#[derive(Parser)]
struct Options {
    /// The benchmarks' results
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The folder for the charts
    #[arg(long, default_value = "docs/charts")]
    out: PathBuf,
}

fn main() -> Result<()> {
    let Options { files, out } = Options::parse();
    let mut rows = Vec::new();
    for file in files {
        let read =
            fs::read_to_string(&file).map_err(Into::into).and_then(|csv| results::parse(&csv));
        rows.extend(read.with_context(|| format!("cannot read {}", file.display()))?);
    }
    for (name, draw) in CHARTS {
        let Some(svg) = draw(&rows)? else { continue };
        let path = out.join(name).with_extension("svg");
        fs::create_dir_all(&out)
            .and_then(|()| fs::write(&path, svg))
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("wrote {}", path.display());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(lines: &[&str]) -> Result<Vec<Row>> {
        let header = "benchmark,device,type,case,n,contestant,quantity,value";
        results::parse(&[&[header], lines].concat().join("\n"))
    }

    #[test]
    fn a_chart_names_only_what_was_measured() -> Result<()> {
        let rows = rows(&[
            "calls,Card,f64,dot,16,cuBLAS,seconds,2e-5",
            "sundials,Card,f64,fisher bdf,4096,sundials,seconds,5",
            "sundials,Card,f64,fisher bdf,4096,acquire,seconds,2",
        ])?;
        let (calls, solves) = (calls::draw(&rows)?.unwrap(), sundials::draw(&rows)?.unwrap());
        assert!(calls.contains("cuBLAS") && calls.contains("Card") && !calls.contains("OpenBLAS"));
        assert!(solves.contains("acquire") && !solves.contains("recompiled"));
        assert_eq!(models::draw(&rows)?, None);
        Ok(())
    }

    #[test]
    fn a_peer_counts_at_its_fastest() -> Result<()> {
        let rows = rows(&[
            "models,Card,f64,fisher,1048576,warpvec,seconds,2",
            "models,Card,f64,fisher,1048576,jax,seconds,9",
            "models,Card,f64,fisher,1048576,jax+padded,seconds,7",
            "models,Card,f64,fisher,1048576,jax+padded,error,1e-6",
        ])?;
        assert!(models::draw(&rows)?.unwrap().contains("3.5×"));
        Ok(())
    }

    #[test]
    fn impossible_figures_are_errors() {
        for figures in ["0,a,seconds,2", "16,a,seconds,fast", "16,a,seconds,inf", "16,a,seconds,0"]
        {
            assert!(rows(&[&format!("calls,Card,f64,dot,{figures}")]).is_err(), "{figures}");
        }
    }
}
