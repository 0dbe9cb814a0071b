//! A series coloured by hidden state.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use plotters::prelude::*;

use super::axis::{Axis, Scale};
use super::{Error, INK, axes, colour, page};

/// A longer series is drawn as this many stretches, so that the file stays small.
const STRETCHES: usize = 1300;
const PANEL: u32 = 150;
/// A panel has room for a name of this many characters.
const NAME: usize = 21;
const TIME_AXIS: u32 = 34;
const SHADE: f64 = 0.3;

/// Columns of a series in panels, on a background that shows the state of each frame.
#[derive(Clone, Debug)]
pub struct States<'a> {
    names: &'a [String],
    values: &'a [f64],
    states: &'a [u32],
    ticks: Option<Vec<(f64, String)>>,
}

impl<'a> States<'a> {
    /// Only this many columns are drawn.
    pub const MAX_PANELS: usize = 8;

    /// `values` is frames × `names`, with NaN for a gap, and `states` has a state for each frame.
    pub fn new(names: &'a [String], values: &'a [f64], states: &'a [u32]) -> Self {
        Self { names, values, states, ticks: None }
    }

    /// Marks the time axis with the `name` of a few frames, such as their dates.
    pub fn times(self, name: impl Fn(usize) -> String) -> Self {
        let frames =
            (0..self.states.len()).step_by((self.states.len().saturating_sub(1) / 5).max(1));
        let ticks = frames.map(|frame| (frame as f64, name(frame).chars().take(16).collect()));
        Self { ticks: Some(ticks.collect()), ..self }
    }

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// If there is no frame, or the lengths of the arrays do not agree.
    pub fn to_svg(&self) -> Result<String, Error> {
        let (frames, columns) = (self.states.len(), self.names.len());
        if self.values.is_empty() || self.values.len() != frames * columns {
            return Err(Error::Data("it needs a state and a value of each column for each frame"));
        }
        let count = frames.min(STRETCHES);
        let stretches: Vec<_> =
            (0..count).map(|at| at * frames / count..(at + 1) * frames / count).collect();
        let shades: Vec<_> = stretches.iter().cloned().zip(self.shades(&stretches)).collect();
        let shown: BTreeSet<u32> = shades.iter().map(|&(_, state)| state).collect();
        let shade = |state: u32| colour(state as usize).mix(SHADE);
        let keys: Vec<_> = shown.into_iter().map(|s| (format!("state {s}"), shade(s))).collect();
        let scale = self.ticks.clone().map_or(Scale::Whole, Scale::Named);
        let time = Axis { range: -0.5..frames as f64 - 0.5, scale };
        let panels = columns.min(Self::MAX_PANELS);
        let height = PANEL.max(260 / panels as u32);
        page(height * panels as u32 + TIME_AXIS, &keys, |area| {
            let breaks: Vec<u32> = (1..panels as u32).map(|panel| panel * height).collect();
            for (column, area) in area.split_by_breakpoints([0; 0], breaks).iter().enumerate() {
                let trace: Vec<_> =
                    stretches.iter().map(|s| self.extremes(s.clone(), column)).collect();
                let y =
                    Axis::around(trace.iter().flatten().flatten().map(|&(_, y)| y), Scale::Linear);
                let Range { start: low, end: high } = y.range;
                let bottom = if column + 1 == panels { TIME_AXIS as i32 } else { 0 };
                let name: String = self.names[column].chars().take(NAME).collect();
                let mut chart = axes(area, (time.clone(), y), ["", &name], [66, bottom])?;
                chart.draw_series(shades.chunk_by(|a, b| a.1 == b.1).map(|run| {
                    let [from, to] =
                        [run[0].0.start, run[run.len() - 1].0.end].map(|t| t as f64 - 0.5);
                    Rectangle::new([(from, low), (to, high)], shade(run[0].1).filled())
                }))?;
                for unbroken in trace.split(Option::is_none) {
                    let mut points: Vec<_> = unbroken.iter().flatten().flatten().copied().collect();
                    points.dedup();
                    match points[..] {
                        [] => {}
                        [lone] => drop(chart.draw_series([Circle::new(lone, 1, INK.filled())])?),
                        _ => drop(chart.draw_series([PathElement::new(points, INK)])?),
                    }
                }
            }
            Ok(())
        })
    }

    /// The state that each stretch shows: its commonest, unless that would hide a short episode.
    fn shades(&self, stretches: &[Range<usize>]) -> Vec<u32> {
        /// A stretch with more runs than this is mixed, and has no episodes.
        const FEW_RUNS: usize = 5;
        let count = |frames: Range<usize>| {
            let mut counts = BTreeMap::<u32, usize>::new();
            self.states[frames]
                .chunk_by(|a, b| a == b)
                .for_each(|run| *counts.entry(run[0]).or_default() += run.len());
            counts
        };
        let (totals, counts) =
            (count(0..self.states.len()), Vec::from_iter(stretches.iter().cloned().map(count)));
        let commonest =
            Vec::from_iter(counts.iter().map(|own| {
                own.iter().max_by_key(|&(_, count)| count).map_or(0, |(&state, _)| state)
            }));
        let shade = |at: usize| {
            let nearby = &commonest[at.saturating_sub(1)..commonest.len().min(at + 2)];
            let is_calm =
                self.states[stretches[at].clone()].chunk_by(|a, b| a == b).nth(FEW_RUNS).is_none();
            let hidden = counts[at].keys().filter(|&state| {
                !nearby.contains(state) && (is_calm || 50 * totals[state] < self.states.len())
            });
            *hidden.min_by_key(|&state| totals[state]).unwrap_or(&commonest[at])
        };
        (0..stretches.len()).map(shade).collect()
    }

    /// The lowest and the highest point of a stretch, unless it is all gaps.
    fn extremes(&self, frames: Range<usize>, column: usize) -> Option<[(f64, f64); 2]> {
        let time = frames.start as f64;
        let values = frames.map(|frame| self.values[frame * self.names.len() + column]);
        let values = values.filter(|&value| Scale::Linear.shows(value));
        Some([(time, values.clone().reduce(f64::min)?), (time, values.reduce(f64::max)?)])
    }
}
