//! What the charts share. They have no background, and colours that show on white and on black.

use std::num::NonZeroU64;
use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub const INK: RGBColor = RGBColor(0x76, 0x7d, 0x87);
pub const BLUE: RGBColor = RGBColor(0x2f, 0x81, 0xf7);
pub const ORANGE: RGBColor = RGBColor(0xd9, 0x73, 0x0d);

const SIZE: (u32, u32) = (900, 430);

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b, X, Y> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<X, Y>>;

/// How one series looks. warpvec's lines are solid, and a peer's are dashed.
#[derive(Clone, Copy)]
pub struct Line {
    pub label: &'static str,
    pub color: RGBColor,
    pub is_peer: bool,
}

impl Line {
    pub fn draw<X: Ranged<ValueType = f64>, Y: Ranged<ValueType = f64>>(
        self,
        chart: &mut Chart<X, Y>,
        points: &[(f64, f64)],
    ) -> Result<()> {
        let (points, stroke) = (points.iter().copied(), self.color.stroke_width(2));
        if self.is_peer {
            chart.draw_series(DashedLineSeries::new(points, 6, 4, stroke))?;
        } else {
            chart.draw_series(LineSeries::new(points.clone(), stroke))?;
            chart.draw_series(points.map(|point| Circle::new(point, 3, self.color.filled())))?;
        }
        Ok(())
    }
}

pub fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// An SVG page with titles above what `body` draws, and a legend below.
pub fn page(
    [title, subtitle]: [&str; 2],
    legend: &[Line],
    body: impl FnOnce(&Area) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    root.draw_text(title, &font(24), (10, 8))?;
    root.draw_text(subtitle, &font(16), (10, 36))?;
    body(&root.margin(60, 36, 0, 10))?;
    let (width, y) = ((SIZE.0 as i32 - 70) / legend.len() as i32, SIZE.1 as i32 - 16);
    for (x, line) in (0..).map(|index| 60 + index * width).zip(legend) {
        let (dash, stroke) = (if line.is_peer { 6 } else { 26 }, line.color.stroke_width(2));
        root.draw(&DashedPathElement::new([(x, y), (x + 26, y)], dash, 4, stroke))?;
        root.draw_text(line.label, &font(16).pos(Pos::new(HPos::Left, VPos::Center)), (x + 32, y))?;
    }
    root.present()?;
    drop(root);
    Ok(svg)
}

/// Draws the grid and the labels. The horizontal coordinate is a [`power`].
pub fn axes<X, Y>(chart: &mut Chart<X, Y>, y_title: &str, y_label: fn(&f64) -> String) -> Result<()>
where
    X: Ranged<ValueType = f64> + ValueFormatter<f64>,
    Y: Ranged<ValueType = f64> + ValueFormatter<f64>,
{
    let mut mesh = chart.configure_mesh();
    mesh.axis_style(INK)
        .bold_line_style(INK.mix(0.25))
        .light_line_style(TRANSPARENT)
        .max_light_lines(0);
    mesh.label_style(font(16)).x_desc("unknowns").y_desc(y_title).x_labels(7).y_labels(8);
    Ok(mesh.x_label_formatter(&power_label).y_label_formatter(&y_label).draw()?)
}

/// A length's place on the horizontal axis.
pub fn power(len: NonZeroU64) -> f64 {
    (len.get() as f64).log2()
}

/// The range of some figures that are not negative.
pub fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    values.fold(f64::INFINITY..0.0, |span, value| span.start.min(value)..span.end.max(value))
}

pub fn power_label(power: &f64) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    if power.fract() != 0.0 {
        return String::new();
    }
    let digits = power.to_string().into_bytes().into_iter().filter(u8::is_ascii_digit);
    ['2'].into_iter().chain(digits.map(|digit| RAISED[usize::from(digit - b'0')])).collect()
}
