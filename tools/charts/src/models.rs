//! The speed-up of non-stiff solves over JAX and diffrax, as bars for each model.

use anyhow::Result;
use plotters::element::DashedPathElement;
use plotters::prelude::{Color, Rectangle};
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::results::{Row, Times};
use crate::style::{self, Area, BLUE, INK, Line, ORANGE};

const PEERS: [(&str, Line); 2] = [
    ("jax", Line { label: "over a loop written by hand in JAX", color: BLUE, is_peer: false }),
    ("diffrax", Line { label: "over diffrax", color: ORANGE, is_peer: false }),
];
const LEVEL: Line = Line { label: "the same speed", color: INK, is_peer: true };
/// A panel for each of these powers of two.
const SIZES: [f64; 2] = [20.0, 24.0];
/// In pixels: the names' column, a panel's title, and the room for the longest bar's figure.
const NAMES_WIDTH: i32 = 130;
const TITLE_HEIGHT: i32 = 28;
const FIGURE_WIDTH: i32 = 60;

/// Each model's speed-up over each peer.
type Bars = Vec<[Option<f64>; 2]>;

pub fn draw(rows: &[Row]) -> Result<Option<String>> {
    let times = Times::of(rows, "models").only(Row::is_on_gpu);
    let models = times.cases();
    let panels = SIZES.map(|size| -> Bars {
        let at_size = times.only(|row| style::power(row.n).round() == size);
        let of_model = |&model: &&str| at_size.only(|row| row.case == model);
        let bars = |times: Times| PEERS.map(|(peer, _)| times.speed_up("warpvec", peer));
        models.iter().map(of_model).map(bars).collect()
    });
    let Some(greatest) = panels.iter().flatten().flatten().flatten().copied().reduce(f64::max)
    else {
        return Ok(None);
    };
    let subtitle =
        format!("Longer is better. At equal error, after compiling. {}, f64", times.devices());
    let titles = ["Non-stiff solves: warpvec's speed-up", &subtitle];

    let svg = style::page(titles, &[PEERS[0].1, PEERS[1].1, LEVEL], |area| {
        let (names, plots) = area.split_horizontally(NAMES_WIDTH);
        let pitch = (area.dim_in_pixel().1 as i32 - TITLE_HEIGHT) / models.len() as i32;
        let style = style::font(16).pos(Pos::new(HPos::Right, VPos::Center));
        for (row, model) in (0..).zip(&models) {
            names.draw_text(model, &style, (NAMES_WIDTH - 8, middle(row, pitch)))?;
        }
        for ((panel, bars), size) in plots.split_evenly((1, 2)).iter().zip(&panels).zip(SIZES) {
            let title = format!("{} unknowns", style::power_label(&size));
            panel.draw_text(&title, &style::font(20), (0, 4))?;
            draw_bars(panel, bars, pitch, greatest.max(1.0))?;
        }
        Ok(())
    });
    svg.map(Some)
}

fn middle(row: i32, pitch: i32) -> i32 {
    TITLE_HEIGHT + row * pitch + pitch / 2
}

fn draw_bars(panel: &Area, bars: &Bars, pitch: i32, greatest: f64) -> Result<()> {
    let (width, height) = panel.dim_in_pixel();
    let length =
        |speed_up: f64| (speed_up / greatest * f64::from(width as i32 - FIGURE_WIDTH)) as i32;
    let (thickness, style) =
        (pitch * 2 / 5, style::font(15).pos(Pos::new(HPos::Left, VPos::Center)));
    for (row, speed_ups) in (0..).zip(bars) {
        let tops = [middle(row, pitch) - thickness, middle(row, pitch)];
        for ((speed_up, top), (_, line)) in speed_ups.iter().zip(tops).zip(PEERS) {
            let Some(speed_up) = *speed_up else { continue };
            let corners = [(0, top), (length(speed_up), top + thickness - 1)];
            panel.draw(&Rectangle::new(corners, line.color.filled()))?;
            let beside = (length(speed_up.max(1.0)) + 5, top + thickness / 2);
            panel.draw_text(&format!("{speed_up:.1}×"), &style, beside)?;
        }
    }
    let level = [(length(1.0), TITLE_HEIGHT), (length(1.0), height as i32)];
    Ok(panel.draw(&DashedPathElement::new(level, 6, 4, INK.stroke_width(2)))?)
}
