//! Measurements as rows of a CSV file, and as a table on the terminal.

use std::any::type_name;
use std::fs::File;
use std::path::Path;

use anyhow::{Context as _, Result};
use comfy_table::{CellAlignment, Table, presets};
use warpvec::{Context, Counters};

const CSV_HEADER: [&str; 8] =
    ["benchmark", "device", "type", "case", "n", "contestant", "quantity", "value"];

/// What the contestants of one comparison have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// The GPU's name, or the CPU's threads.
    pub device: String,
    /// `f32` or `f64`.
    pub element: &'static str,
    /// The operation or the problem.
    pub name: String,
    /// The number of unknowns.
    pub len: usize,
}

impl Case {
    /// A case on `context`'s device, with elements of type `T`.
    pub fn on<T>(context: &Context, name: &str, len: usize) -> Self {
        let device = match context.is_gpu() {
            true => context.name(),
            false => format!("CPU x{}", context.threads()),
        };
        Self { device, element: type_name::<T>(), name: name.to_owned(), len }
    }
}

/// Counted work as quantities to record. A pass reads or writes `len` elements of type `T`.
pub fn work_done<T>(counted: Counters, len: usize) -> [(&'static str, f64); 3] {
    [
        ("launches", counted.launches as f64),
        ("waits", counted.waits as f64),
        ("passes", counted.bytes_moved as f64 / (len * size_of::<T>()) as f64),
    ]
}

/// One contestant's quantities in one case.
struct Row {
    case: Case,
    contestant: String,
    quantities: Vec<(String, f64)>,
}

impl Row {
    fn get(&self, quantity: &str) -> Option<f64> {
        self.quantities.iter().find(|(name, _)| name == quantity).map(|&(_, value)| value)
    }
}

pub(crate) struct Report {
    benchmark: String,
    csv: Option<csv::Writer<File>>,
    unprinted: Vec<Row>,
}

impl Report {
    pub(crate) fn create(benchmark: &str, path: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            csv::Writer::from_path(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let mut csv = path.map(open).transpose()?;
        csv.iter_mut().try_for_each(|csv| csv.write_record(CSV_HEADER))?;
        Ok(Self { benchmark: benchmark.to_owned(), csv, unprinted: Vec::new() })
    }

    pub(crate) fn add(&mut self, case: &Case, contestant: &str, new: &[(&str, f64)]) -> Result<()> {
        if let Some(csv) = &mut self.csv {
            let len = case.len.to_string();
            let key = [&*self.benchmark, &case.device, case.element, &case.name, &len, contestant];
            for &(quantity, value) in new {
                csv.write_record(key.iter().chain(&[quantity, &number(value, 5)]))?;
            }
            // A run that is cut short keeps what it has measured.
            csv.flush()?;
        }
        let quantities = new.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        let row = Row { case: case.clone(), contestant: contestant.to_owned(), quantities };
        let is_same = |old: &&mut Row| old.case == row.case && old.contestant == row.contestant;
        match self.unprinted.iter_mut().find(is_same) {
            Some(old) => old.quantities.extend(row.quantities),
            None => self.unprinted.push(row),
        }
        Ok(())
    }

    pub(crate) fn print(&mut self, title: &str) {
        let rows = std::mem::take(&mut self.unprinted);
        let Some(Row { case: Case { device, element, .. }, .. }) = rows.first() else { return };
        let mut others = Vec::new();
        for (name, _) in rows.iter().flat_map(|row| &row.quantities) {
            if name != "seconds" && !others.contains(&name.as_str()) {
                others.push(name.as_str());
            }
        }
        let mut table = Table::new();
        let header = ["case", "contestant", "n", "time", "ratio"].iter().chain(&others);
        table.load_preset(presets::NOTHING).set_header(header);
        for row in &rows {
            let first = rows.iter().find(|first| first.case == row.case).unwrap_or(row);
            let ratio =
                row.get("seconds").zip(first.get("seconds")).map(|(own, first)| own / first);
            let names = [row.case.name.clone(), row.contestant.clone(), length(row.case.len)];
            let times =
                [row.get("seconds").map(duration), ratio.map(|ratio| format!("{ratio:.2}"))];
            let others = others.iter().map(|name| row.get(name).map(|value| number(value, 3)));
            let figures = times.into_iter().chain(others).map(Option::unwrap_or_default);
            table.add_row(names.into_iter().chain(figures));
        }
        for column in table.column_iter_mut().skip(2) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        println!("\n{title} ({device}, {element})\n{}", table.trim_fmt());
    }
}

/// A whole number in full, and any other to this many significant digits.
fn number(value: f64, digits: i32) -> String {
    if value.fract() == 0.0 {
        value.to_string()
    } else if value.abs() >= 0.01 {
        let decimals = (digits - 1 - value.abs().log10().floor() as i32).max(0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.decimals$e}", decimals = digits as usize - 1)
    }
}

fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| seconds >= unit).unwrap_or((1e-9, "ns"));
    format!("{} {name}", number(seconds / unit, 3))
}

fn length(len: usize) -> String {
    if len.is_power_of_two() { format!("2^{}", len.ilog2()) } else { len.to_string() }
}
