//! Line charts.

use plotters::prelude::*;

use super::axis::{Axis, Scale};
use super::{Error, axes, colour, page};

/// A series with more points than this gets no markers.
const MARKED_POINTS: usize = 25;

#[derive(Clone, Debug)]
struct Series {
    name: String,
    points: Vec<(f64, f64)>,
    is_dashed: bool,
}

/// A chart of one or more series. Points that an axis cannot show, such as NaN, are left out.
#[derive(Clone, Debug)]
pub struct Lines {
    titles: [String; 2],
    series: Vec<Series>,
    log: [bool; 2],
    from_zero: bool,
}

impl Lines {
    /// An empty chart with the titles of its axes.
    pub fn new(x_title: &str, y_title: &str) -> Self {
        let titles = [x_title, y_title].map(String::from);
        Self { titles, series: Vec::new(), log: [false; 2], from_zero: false }
    }

    /// Adds a series. The legend names it if there are several.
    pub fn line(mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().collect();
        self.series.push(Series { name: name.to_owned(), points, is_dashed: false });
        self
    }

    /// Adds a dashed series without markers, such as a reference level.
    pub fn dashed(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut chart = self.line(name, points);
        chart.series.last_mut().into_iter().for_each(|series| series.is_dashed = true);
        chart
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(self) -> Self {
        Self { log: [true, self.log[1]], ..self }
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(self) -> Self {
        Self { log: [self.log[0], true], ..self }
    }

    /// Makes a linear y axis reach 0.
    pub fn including_zero(self) -> Self {
        Self { from_zero: true, ..self }
    }

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// If no point can be shown.
    pub fn to_svg(&self) -> Result<String, Error> {
        let [mut across, up] = self.log.map(|log| if log { Scale::Log } else { Scale::Linear });
        let shown = |series: &Series| -> Vec<(f64, f64)> {
            series.points.iter().copied().filter(|&(x, y)| across.shows(x) && up.shows(y)).collect()
        };
        let lines: Vec<_> = self.series.iter().map(shown).collect();
        let points = lines.iter().flatten();
        points.clone().next().ok_or(Error::Data("it has no points"))?;
        if !self.log[0] && points.clone().all(|(x, _)| x.fract() == 0.0) {
            across = Scale::Whole;
        }
        let zero = (self.from_zero && !self.log[1]).then_some(0.0);
        let x = Axis::around(points.clone().map(|&(x, _)| x), across);
        let y = Axis::around(points.map(|&(_, y)| y).chain(zero), up);
        let named = self.series.iter().enumerate().filter(|_| self.series.len() > 1);
        let keys: Vec<_> = named.map(|(at, series)| (series.name.clone(), colour(at))).collect();
        page(360, &keys, |area| {
            let mut chart = axes(area, (x, y), [&self.titles[0], &self.titles[1]], [72, 46])?;
            for (at, (series, points)) in self.series.iter().zip(&lines).enumerate() {
                let (stroke, points) = (colour(at).stroke_width(2), points.iter().copied());
                if series.is_dashed {
                    chart.draw_series(DashedLineSeries::new(points, 6, 5, stroke))?;
                    continue;
                }
                chart.draw_series(LineSeries::new(points.clone(), stroke))?;
                if points.len() <= MARKED_POINTS {
                    chart.draw_series(
                        points.map(|point| Circle::new(point, 3, colour(at).filled())),
                    )?;
                }
            }
            Ok(())
        })
    }
}
