//! Draws the examples' results.

use std::fs::OpenOptions;
use std::path::Path;

use anyhow::{Context, Result};
use colorous::Gradient;

/// Enough shades to look smooth, and few enough to compress well.
const SHADES: u8 = 64;

/// A PNG file to be written.
pub struct Picture<'a>(&'a Path);

impl<'a> Picture<'a> {
    /// A bad path fails now, before the solve, and an old picture stays until there is a new one.
    pub fn at(path: &'a Path) -> Result<Self> {
        let opened = OpenOptions::new().create(true).append(true).open(path);
        opened.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self(path))
    }

    /// One pixel for each value, row by row, with the colours spread from `low` to `high`.
    pub fn draw(
        self,
        values: &[f64],
        width: usize,
        colours: Gradient,
        [low, high]: [f64; 2],
    ) -> Result<()> {
        let colour = |shade: u8| colours.eval_rational(shade.into(), SHADES.into()).into_array();
        let shade = |value: &f64| ((value - low) / (high - low) * f64::from(SHADES)) as u8;
        let pixels: Vec<u8> = values.iter().map(|value| shade(value).min(SHADES - 1)).collect();

        let (mut bytes, height) = (Vec::new(), values.len() / width);
        let mut encoder = png::Encoder::new(&mut bytes, width.try_into()?, height.try_into()?);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette((0..SHADES).flat_map(colour).collect::<Vec<u8>>());
        encoder.write_header()?.write_image_data(&pixels)?;
        std::fs::write(self.0, bytes)
            .with_context(|| format!("cannot write {}", self.0.display()))?;
        println!("wrote {}", self.0.display());
        Ok(())
    }
}
