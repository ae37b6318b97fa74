//! Tables on the terminal, and the same measurements as CSV.

use std::cell::RefCell;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};

use crate::race::Timing;

pub struct Csv(Option<RefCell<csv::Writer<File>>>);

impl Csv {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            csv::Writer::from_path(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let csv = Self(path.map(open).transpose()?.map(RefCell::new));
        csv.write("section,backend,device,type,operation,n,contender,seconds,bytes".split(','))?;
        Ok(csv)
    }

    fn write(&self, fields: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
        if let Some(writer) = &self.0 {
            writer.borrow_mut().write_record(fields)?;
            writer.borrow_mut().flush()?;
        }
        Ok(())
    }
}

/// One section's results for one back end and type.
pub struct Sheet<'a> {
    csv: &'a Csv,
    /// The section, back end, device and type.
    key: [String; 4],
    table: Table,
}

impl<'a> Sheet<'a> {
    pub fn new(csv: &'a Csv, key: [&str; 4]) -> Self {
        Self { csv, key: key.map(String::from), table: Table::new() }
    }

    /// Records the times of one call that moves `bytes`.
    pub fn record(
        &self,
        operation: &str,
        len: usize,
        bytes: usize,
        times: &[Timing],
    ) -> Result<()> {
        times.iter().try_for_each(|Timing { name, seconds }| {
            self.write(operation, len, name, &format!("{seconds:.4e}"), bytes)
        })
    }

    /// Records an amount of memory.
    pub fn record_size(&self, operation: &str, len: usize, name: &str, bytes: usize) -> Result<()> {
        self.write(operation, len, name, "", bytes)
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.table.add_row(cells.into_iter().collect::<Vec<_>>());
    }

    pub fn print(mut self, title: &str, header: impl IntoIterator<Item: ToString>) {
        self.table.load_preset(presets::NOTHING).set_header(header.into_iter().collect::<Vec<_>>());
        self.table.column_iter_mut().skip(1).for_each(|column| {
            column.set_padding((0, 1)).set_cell_alignment(CellAlignment::Right);
        });
        let [section, backend, _, element] = &self.key;
        println!("\n{section}, {backend}, {element}: {title}\n{}", self.table.trim_fmt());
    }

    fn write(
        &self,
        operation: &str,
        len: usize,
        name: &str,
        time: &str,
        bytes: usize,
    ) -> Result<()> {
        let rest = [operation, &len.to_string(), name, time, &bytes.to_string()];
        self.csv.write(self.key.iter().map(String::as_str).chain(rest))
    }
}

/// At least three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}

pub fn micros(seconds: f64) -> String {
    figure(seconds * 1e6)
}

pub fn bandwidth(bytes: usize, seconds: f64) -> String {
    figure(bytes as f64 / seconds / 1e9)
}

pub fn ratio(value: f64) -> String {
    format!("{value:.2}x")
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn length(len: usize) -> String {
    if len.is_power_of_two() { format!("2^{}", len.ilog2()) } else { len.to_string() }
}

pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}
