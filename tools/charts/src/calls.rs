//! The time of one call against the length, beside cuBLAS and OpenBLAS.

use anyhow::Result;
use plotters::prelude::{ChartBuilder, IntoLogRange};

use crate::results::{Row, Times};
use crate::style::{self, BLUE, Line, ORANGE};

const OPERATIONS: [&str; 3] = ["dot", "norm", "axpy"];

/// Whether it is on the GPU, the contestants' family, and how it looks.
const SERIES: [(bool, &str, Line); 4] = [
    (true, "warpvec", Line { label: "warpvec, GPU", color: BLUE, is_peer: false }),
    (true, "cuBLAS", Line { label: "cuBLAS", color: BLUE, is_peer: true }),
    (false, "warpvec", Line { label: "warpvec, CPU", color: ORANGE, is_peer: false }),
    (false, "OpenBLAS", Line { label: "OpenBLAS", color: ORANGE, is_peer: true }),
];

pub fn draw(rows: &[Row]) -> Result<Option<String>> {
    let times = Times::of(rows, "calls").only(|row| OPERATIONS.contains(&row.case.as_str()));
    let points = |operation: &str, on_gpu: bool, family: &str| -> Vec<(f64, f64)> {
        let times = times.only(|row| row.case == operation && row.is_on_gpu() == on_gpu);
        let point = |n| Some((style::power(n), times.only(|row| row.n == n).best(family)?));
        times.lengths().into_iter().filter_map(point).collect()
    };
    let (mut legend, mut all_points) = (Vec::new(), Vec::new());
    for (on_gpu, family, line) in SERIES {
        let own = OPERATIONS.map(|operation| points(operation, on_gpu, family)).concat();
        legend.extend((!own.is_empty()).then_some(line));
        all_points.extend(own);
    }
    if legend.is_empty() {
        return Ok(None);
    }
    let powers = style::span(all_points.iter().map(|point| point.0));
    let seconds = style::span(all_points.iter().map(|point| point.1));
    let subtitle = format!("Lower is better. Each peer is at its best. {}, f64", times.devices());

    let svg = style::page(["The time of one call", &subtitle], &legend, |area| {
        for (panel, operation) in area.split_evenly((1, 3)).iter().zip(OPERATIONS) {
            let mut chart = ChartBuilder::on(panel)
                .caption(operation, style::font(20))
                .margin(4)
                .x_label_area_size(44)
                .y_label_area_size(62)
                .build_cartesian_2d(
                    powers.start - 1.0..powers.end + 1.0,
                    (seconds.start / 2.0..seconds.end * 2.0).log_scale(),
                )?;
            style::axes(&mut chart, "", time_label)?;
            for (on_gpu, family, line) in SERIES {
                line.draw(&mut chart, &points(operation, on_gpu, family))?;
            }
        }
        Ok(())
    });
    svg.map(Some)
}

fn time_label(&seconds: &f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let fitting = units.into_iter().find(|&(unit, _)| seconds >= 0.999 * unit);
    let (unit, name) = fitting.unwrap_or((1e-9, "ns"));
    format!("{:.0} {name}", seconds / unit)
}
