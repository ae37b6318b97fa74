//! The speed-up of whole solves over NVECTOR_CUDA, by size.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use anyhow::Result;
use plotters::prelude::{ChartBuilder, Color, PathElement};
use serde::Deserialize;

use crate::style::{self, BLUE, GREEN, INK, Line, ORANGE};

const SERIES: [(&str, Line); 3] = [
    ("acquire", Line { label: "acquire and release", color: BLUE, is_peer: false }),
    ("getter", Line { label: "pointer getter", color: ORANGE, is_peer: false }),
    ("unchanged", Line { label: "unchanged source", color: GREEN, is_peer: false }),
];
const PEER: Line = Line { label: "NVECTOR_CUDA", color: INK, is_peer: true };
/// Sets the series' bars side by side.
const SHIFT: f64 = 0.08;

#[derive(Deserialize)]
pub struct Row {
    backend: String,
    n: NonZeroU64,
    contestant: String,
    over_best: f64,
}

pub fn draw(mut rows: Vec<Row>) -> Result<Option<String>> {
    rows.retain(|row| {
        row.backend == "cuda" && SERIES.iter().any(|&(name, _)| row.contestant == name)
    });
    if rows.is_empty() {
        return Ok(None);
    }
    let greatest = style::span(rows.iter().map(|row| row.over_best))?.end.max(1.0);
    let powers = style::span(rows.iter().map(|row| style::power(row.n)))?;
    let (left, right) = (powers.start - 0.5, powers.end + 0.5);
    let series = SERIES.map(|(name, line)| (by_length(&rows, name), line));
    let series: Vec<_> = series.into_iter().filter(|(lengths, _)| !lengths.is_empty()).collect();
    let legend: Vec<_> = series.iter().map(|&(_, line)| line).chain([PEER]).collect();
    let titles = [
        "Whole solves: warpvec over NVECTOR_CUDA at its fastest",
        "Higher is better. A line is the geometric mean over solvers and problems, and a bar their range",
    ];

    let svg = style::page(titles, &legend, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(4)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(left..right, 0.0..greatest * 1.05)?;
        style::axes(&mut chart, "speed-up", |speed_up| format!("{speed_up:.1}×"))?;
        PEER.draw(&mut chart, &[(left, 1.0), (right, 1.0)])?;
        for (index, (lengths, line)) in series.iter().enumerate() {
            let mut means = Vec::new();
            for (&len, speed_ups) in lengths {
                let x =
                    style::power(len) + SHIFT * (index as f64 - (series.len() - 1) as f64 / 2.0);
                let range = style::span(speed_ups.iter().copied())?;
                let stroke = line.color.mix(0.6).stroke_width(2);
                chart
                    .draw_series([PathElement::new([(x, range.start), (x, range.end)], stroke)])?;
                means.push((x, geometric_mean(speed_ups)));
            }
            line.draw(&mut chart, &means)?;
        }
        Ok(())
    });
    svg.map(Some)
}

fn by_length(rows: &[Row], contestant: &str) -> BTreeMap<NonZeroU64, Vec<f64>> {
    let mut lengths = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter().filter(|row| row.contestant == contestant) {
        lengths.entry(row.n).or_default().push(row.over_best);
    }
    lengths
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
