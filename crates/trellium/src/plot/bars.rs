//! Bar charts of ratios.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Scale};
use super::{CHARACTER, Error, axes, colour, font, label, page};

/// Horizontal bars for ratios, such as speed-ups. They start at 1 on a logarithmic axis.
#[derive(Clone, Debug)]
pub struct Bars {
    title: String,
    bars: Vec<(String, f64)>,
}

impl Bars {
    /// An empty chart with the title of its axis.
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), bars: Vec::new() }
    }

    /// Adds a bar below the others.
    pub fn bar(mut self, name: &str, ratio: f64) -> Self {
        self.bars.push((label(name), ratio));
        self
    }

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// If there is no bar, or a ratio is not positive and finite.
    pub fn to_svg(&self) -> Result<String, Error> {
        let ratios = self.bars.iter().map(|&(_, ratio)| ratio);
        if self.bars.is_empty() || !ratios.clone().all(|ratio| Scale::Log.shows(ratio)) {
            return Err(Error::Data("it needs ratios above 0"));
        }
        let longest = ratios.clone().fold(2.0, f64::max);
        let start = ratios.fold(1.0, f64::min);
        let x = Axis { range: start..longest * (longest / start).powf(0.1), scale: Scale::Log };
        let rows = (0..).map(|row: i32| f64::from(-row));
        let names = rows.clone().zip(self.bars.iter().map(|(name, _)| name.clone())).collect();
        let y = Axis { range: 0.4 - self.bars.len() as f64..0.6, scale: Scale::Named(names) };
        let widest = self.bars.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        page(70 + 26 * self.bars.len() as u32, &[], |area| {
            let margins = [16 + CHARACTER * widest as i32, 46];
            let mut chart = axes(area, (x, y), [&self.title, ""], margins)?;
            for (row, &(_, ratio)) in rows.zip(&self.bars) {
                let fill = colour(usize::from(ratio < 1.0)).filled();
                chart.draw_series([Rectangle::new(
                    [(1.0, row - 0.33), (ratio, row + 0.33)],
                    fill,
                )])?;
                let text = format!("{ratio:.*}×", usize::from(ratio < 10.0));
                let figure = Text::new(text, (6, 0), font(HPos::Left));
                chart.draw_series([EmptyElement::at((ratio.max(1.0), row)) + figure])?;
            }
            Ok(())
        })
    }
}
