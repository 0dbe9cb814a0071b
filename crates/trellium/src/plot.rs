//! Charts as SVG text, which need no fonts or scripts to be made or shown.
//!
//! ```
//! use trellium::plot::Lines;
//!
//! let chart = Lines::new("Sentences", "Error (%)").line("test", [(100.0, 21.5), (1000.0, 13.0)]);
//! assert!(chart.log_x().to_svg()?.starts_with("<svg"));
//! # Ok::<(), trellium::plot::Error>(())
//! ```

mod axis;
mod bars;
mod lines;
mod states;

pub use bars::Bars;
pub use lines::Lines;
use plotters::coord::Shift;
use plotters::coord::cartesian::Cartesian2d;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
pub use states::States;

use axis::Axis;

/// Why a chart could not be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no value to draw, or arrays that belong together differ in length.
    #[error("cannot draw the chart: {0}")]
    Data(&'static str),
    /// The drawing library failed.
    #[error(transparent)]
    Drawing(#[from] DrawingAreaErrorKind<std::io::Error>),
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;

const WIDTH: u32 = 760;
const INK: RGBColor = RGBColor(45, 50, 58);
const GRID: RGBColor = RGBColor(228, 231, 235);
/// Room for a character of a label, in pixels.
const CHARACTER: i32 = 7;
const LEGEND_ROW: i32 = 20;

/// The colour of a series. The first seven stay apart for colour-blind readers.
fn colour(series: usize) -> RGBAColor {
    const FIRST: [(u8, u8, u8); 7] = [
        (0, 114, 178),
        (213, 94, 0),
        (0, 158, 115),
        (204, 121, 167),
        (230, 159, 0),
        (86, 180, 233),
        (90, 90, 90),
    ];
    match FIRST.get(series) {
        Some(&(red, green, blue)) => RGBColor(red, green, blue).to_rgba(),
        None => HSLColor((series as f64 * 0.381_966).fract(), 0.6, 0.4).to_rgba(),
    }
}

fn font(alignment: HPos) -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(&INK).pos(Pos::new(alignment, VPos::Center))
}

/// `text` without what XML cannot hold, and short enough for a label.
fn label(text: &str) -> String {
    const LONGEST: usize = 70;
    let is_legal = |c: &char| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let cut = text.chars().nth(LONGEST).map(|_| '…');
    text.chars().filter(is_legal).take(LONGEST).chain(cut).collect()
}

/// Draws on a white page `height` pixels high, below a legend of `keys`.
fn page(
    height: u32,
    keys: &[(String, RGBAColor)],
    draw: impl FnOnce(&Area) -> Result<(), Error>,
) -> Result<String, Error> {
    const LEFT: i32 = 70;
    let (mut x, mut y, mut places) = (LEFT, LEGEND_ROW / 2 + 4, Vec::new());
    for (name, _) in keys {
        let width = 40 + CHARACTER * label(name).chars().count() as i32;
        if x > LEFT && x + width > WIDTH as i32 {
            (x, y) = (LEFT, y + LEGEND_ROW);
        }
        places.push((x, y));
        x += width;
    }
    let top = if keys.is_empty() { 0 } else { y + LEGEND_ROW / 2 };
    let mut svg = String::new();
    {
        let root =
            SVGBackend::with_string(&mut svg, (WIDTH, height + top as u32)).into_drawing_area();
        root.fill(&WHITE)?;
        for ((name, colour), (x, y)) in keys.iter().zip(places) {
            root.draw(&Rectangle::new([(x, y - 5), (x + 16, y + 4)], colour.filled()))?;
            root.draw(&Text::new(label(name), (x + 22, y), font(HPos::Left)))?;
        }
        draw(&root.split_vertically(top).1)?;
        root.present()?;
    }
    Ok(svg)
}

/// Axes with a light grid, their `titles`, and room for their labels at the left and the bottom.
fn axes<'a, 'b>(
    area: &'a Area<'b>,
    (x, y): (Axis, Axis),
    titles: [&str; 2],
    [left, bottom]: [i32; 2],
) -> Result<Chart<'a, 'b>, Error> {
    let ticks_up = (area.dim_in_pixel().1 / 45).max(4) as usize;
    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .margin_right(36)
        .x_label_area_size(bottom)
        .y_label_area_size(left)
        .build_cartesian_2d(x, y)?;
    let text = ("sans-serif", 16).into_font().color(&INK);
    chart
        .configure_mesh()
        .x_labels(11)
        .y_labels(ticks_up)
        .max_light_lines(0)
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .axis_style(INK.mix(0.5))
        .label_style(text.clone())
        .axis_desc_style(text)
        .x_desc(label(titles[0]))
        .y_desc(label(titles[1]))
        .draw()?;
    Ok(chart)
}
