//! The speed-up of whole solves over NVECTOR_CUDA, by size.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use anyhow::Result;
use plotters::prelude::{ChartBuilder, Color, PathElement};

use crate::results::{Row, Times};
use crate::style::{self, BLUE, INK, Line, ORANGE};

const SERIES: [(&str, Line); 2] = [
    ("acquire", Line { label: "acquire and release", color: BLUE, is_peer: false }),
    ("recompiled", Line { label: "only recompiled", color: ORANGE, is_peer: false }),
];
const PEER: Line = Line { label: "NVECTOR_CUDA", color: INK, is_peer: true };
/// Sets the series' bars side by side.
const SHIFT: f64 = 0.08;

pub fn draw(rows: &[Row]) -> Result<Option<String>> {
    let times = Times::of(rows, "sundials").only(Row::is_on_gpu);
    let series = SERIES.map(|(name, line)| (by_length(&times, name), line));
    let series: Vec<_> = series.into_iter().filter(|(lengths, _)| !lengths.is_empty()).collect();
    let speed_ups = series.iter().flat_map(|(lengths, _)| lengths.values().flatten());
    let Some(greatest) = speed_ups.copied().reduce(f64::max) else { return Ok(None) };
    let powers = style::span(times.lengths().into_iter().map(style::power));
    let (left, right) = (powers.start - 0.5, powers.end + 0.5);
    let legend: Vec<_> = series.iter().map(|&(_, line)| line).chain([PEER]).collect();
    let titles = [
        "C programs: warpvec over NVECTOR_CUDA at its fastest",
        "Higher is better. A line is the geometric mean over solvers and problems, and a bar their range",
    ];

    let svg = style::page(titles, &legend, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(4)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(left..right, 0.0..greatest.max(1.0) * 1.05)?;
        style::axes(&mut chart, "speed-up", |speed_up| format!("{speed_up:.1}×"))?;
        PEER.draw(&mut chart, &[(left, 1.0), (right, 1.0)])?;
        for (index, (lengths, line)) in series.iter().enumerate() {
            let mut means = Vec::new();
            for (&len, speed_ups) in lengths {
                let x =
                    style::power(len) + SHIFT * (index as f64 - (series.len() - 1) as f64 / 2.0);
                let range = style::span(speed_ups.iter().copied());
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

/// The speed-up in each case.
fn by_length(times: &Times, ours: &str) -> BTreeMap<NonZeroU64, Vec<f64>> {
    let mut lengths = BTreeMap::<_, Vec<_>>::new();
    for n in times.lengths() {
        for case in times.cases() {
            let comparison = times.only(|row| row.n == n && row.case == case);
            if let Some(speed_up) = comparison.speed_up(ours, "sundials") {
                lengths.entry(n).or_default().push(speed_up);
            }
        }
    }
    lengths
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
