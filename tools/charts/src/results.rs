//! The benchmarks' CSV form.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use anyhow::{Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Row {
    benchmark: String,
    pub device: String,
    r#type: String,
    pub case: String,
    pub n: NonZeroU64,
    contestant: String,
    quantity: String,
    value: f64,
}

impl Row {
    pub fn is_on_gpu(&self) -> bool {
        !self.device.starts_with("CPU")
    }
}

/// Some of the measured times, all in `f64`.
#[derive(Clone)]
pub struct Times<'a>(Vec<&'a Row>);

pub fn parse(csv: &str) -> Result<Vec<Row>> {
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_deserialize();
    let mut rows = rows.collect::<Result<Vec<Row>, _>>()?;
    rows.retain(|row| row.quantity == "seconds" && row.r#type == "f64");
    for Row { value, .. } in &rows {
        ensure!(*value > 0.0 && value.is_finite(), "{value} is not a possible time");
    }
    Ok(rows)
}

impl<'a> Times<'a> {
    pub fn of(rows: &'a [Row], benchmark: &str) -> Self {
        Self(rows.iter().filter(|row| row.benchmark == benchmark).collect())
    }

    pub fn only(&self, keep: impl Fn(&Row) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|row| keep(row)).collect())
    }

    pub fn lengths(&self) -> BTreeSet<NonZeroU64> {
        self.0.iter().map(|row| row.n).collect()
    }

    /// In the order in which they were measured.
    pub fn cases(&self) -> Vec<&'a str> {
        let mut seen = BTreeSet::new();
        self.0.iter().map(|row| row.case.as_str()).filter(|&case| seen.insert(case)).collect()
    }

    pub fn devices(&self) -> String {
        let devices = BTreeSet::from_iter(self.0.iter().map(|row| row.device.as_str()));
        Vec::from_iter(devices).join(" and ")
    }

    /// The least time of any contestant whose name starts with `family`.
    pub fn best(&self, family: &str) -> Option<f64> {
        let members = self.0.iter().filter(|row| row.contestant.starts_with(family));
        members.map(|row| row.value).reduce(f64::min)
    }

    /// The peer's best time over ours.
    pub fn speed_up(&self, ours: &str, peer: &str) -> Option<f64> {
        Some(self.best(peer)? / self.best(ours)?)
    }
}
