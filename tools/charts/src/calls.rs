//! The time of one call against the length, beside cuBLAS and OpenBLAS.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use anyhow::Result;
use plotters::prelude::{ChartBuilder, IntoLogRange};
use serde::Deserialize;

use crate::style::{self, BLUE, Line, ORANGE};

const OPERATIONS: [&str; 3] = ["dot", "norm", "axpy"];

/// A back end and its contenders, of which the fastest at each length is drawn.
type Source = (&'static str, &'static [&'static str]);

const SERIES: [(Source, Line); 4] = [
    (("gpu", &["warpvec"]), Line { label: "warpvec, GPU", color: BLUE, is_peer: false }),
    (("gpu", &["cuBLAS"]), Line { label: "cuBLAS", color: BLUE, is_peer: true }),
    (("cpu", &["warpvec"]), Line { label: "warpvec, CPU", color: ORANGE, is_peer: false }),
    (
        ("cpu", &["OpenBLAS", "OpenBLAS 1 thread"]),
        Line { label: "OpenBLAS, at its best", color: ORANGE, is_peer: true },
    ),
];

#[derive(Deserialize)]
pub struct Row {
    section: String,
    backend: String,
    device: String,
    r#type: String,
    operation: String,
    n: NonZeroU64,
    contender: String,
    seconds: Option<f64>,
}

impl Row {
    fn is_from(&self, (backend, contenders): Source) -> bool {
        self.backend == backend && contenders.contains(&self.contender.as_str())
    }
}

pub fn draw(mut rows: Vec<Row>) -> Result<Option<String>> {
    rows.retain(|row| row.section == "blas" && row.r#type == "f64" && row.seconds.is_some());
    rows.retain(|row| SERIES.iter().any(|&(source, _)| row.is_from(source)));
    if rows.is_empty() {
        return Ok(None);
    }
    let times = style::span(rows.iter().filter_map(|row| row.seconds))?;
    let powers = style::span(rows.iter().map(|row| style::power(row.n)))?;
    let devices = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.device.as_str())));
    let subtitle = format!("f64, lower is better. {}", devices.join(" and "));
    let measured = SERIES.iter().filter(|&&(source, _)| rows.iter().any(|row| row.is_from(source)));
    let legend: Vec<_> = measured.map(|&(_, line)| line).collect();

    let svg = style::page(["The time of one call", &subtitle], &legend, |area| {
        for (panel, operation) in area.split_evenly((1, 3)).iter().zip(OPERATIONS) {
            let mut chart = ChartBuilder::on(panel)
                .caption(operation, style::font(20))
                .margin(4)
                .x_label_area_size(44)
                .y_label_area_size(62)
                .build_cartesian_2d(
                    powers.start - 1.0..powers.end + 1.0,
                    (times.start / 2.0..times.end * 2.0).log_scale(),
                )?;
            style::axes(&mut chart, "", time_label)?;
            for (source, line) in SERIES {
                line.draw(&mut chart, &fastest(&rows, operation, source))?;
            }
        }
        Ok(())
    });
    svg.map(Some)
}

fn fastest(rows: &[Row], operation: &str, source: Source) -> Vec<(f64, f64)> {
    let mut by_length = BTreeMap::<_, f64>::new();
    for row in rows.iter().filter(|row| row.operation == operation && row.is_from(source)) {
        let least = by_length.entry(row.n).or_insert(f64::INFINITY);
        *least = row.seconds.map_or(*least, |seconds| least.min(seconds));
    }
    by_length.into_iter().map(|(len, seconds)| (style::power(len), seconds)).collect()
}

fn time_label(&seconds: &f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let fitting = units.into_iter().find(|&(unit, _)| seconds >= 0.999 * unit);
    let (unit, name) = fitting.unwrap_or((1e-9, "ns"));
    format!("{:.0} {name}", seconds / unit)
}
