//! Draws the manual's charts: `cargo run -p charts -- docs/results/*.csv`.

mod calls;
mod solves;
mod style;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;

/// Draws NAME.svg for each NAME.csv from `cargo bench` or `scripts/race solves`.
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
    for file in files {
        let svg = fs::read_to_string(&file).map_err(Into::into).and_then(|csv| draw(&csv));
        match svg.with_context(|| format!("cannot draw {}", file.display()))? {
            Some(svg) => save(&svg, &out.join(file.file_name().unwrap_or_default()))?,
            None => println!("{} has nothing that a chart shows", file.display()),
        }
    }
    Ok(())
}

/// Tells the benchmark by its columns.
fn draw(csv: &str) -> Result<Option<String>> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let columns = reader.headers()?.clone();
    let has = |name| columns.iter().any(|column| column == name);
    if has("section") {
        calls::draw(reader.deserialize().collect::<Result<_, _>>()?)
    } else if has("solver") && has("over_best") {
        solves::draw(reader.deserialize().collect::<Result<_, _>>()?)
    } else {
        Ok(None)
    }
}

fn save(svg: &str, path: &Path) -> Result<()> {
    let path = path.with_extension("svg");
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(&path, svg))
        .with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLS: &str = "section,backend,device,type,operation,n,contender,seconds,bytes\n";
    const SOLVES: &str = "backend,solver,n,contestant,over_best\n";

    #[test]
    fn a_chart_names_only_what_was_measured() -> Result<()> {
        let calls = draw(&format!("{CALLS}blas,gpu,Card,f64,dot,16,cuBLAS,2e-5,256\n"))?.unwrap();
        assert!(calls.contains("cuBLAS") && calls.contains("Card") && !calls.contains("OpenBLAS"));
        let solves = draw(&format!("{SOLVES}cuda,bdf,4096,acquire,2.5\n"))?.unwrap();
        assert!(solves.contains("acquire") && !solves.contains("getter"));
        Ok(())
    }

    #[test]
    fn other_results_give_no_chart() -> Result<()> {
        assert_eq!(draw(&format!("{CALLS}memory,gpu,Card,f64,vectors,1,driver,,8\n"))?, None);
        assert_eq!(draw(&format!("{SOLVES}serial,bdf,4096,acquire,2.5\n"))?, None);
        assert_eq!(draw("a,b\n1,2\n")?, None);
        Ok(())
    }

    #[test]
    fn impossible_figures_are_errors() {
        for row in ["0,acquire,2", "4096,acquire,fast", "4096,acquire,inf", "4096,acquire,0"] {
            assert!(draw(&format!("{SOLVES}cuda,bdf,{row}\n")).is_err(), "{row}");
        }
        assert!(draw(&format!("{CALLS}blas,gpu,Card,f64,dot,16,cuBLAS,0,256\n")).is_err());
    }
}
