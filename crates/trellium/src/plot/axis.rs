//! One axis type for linear, logarithmic and named scales.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

#[derive(Clone)]
pub(super) enum Scale {
    Linear,
    /// Linear, with ticks at whole numbers only.
    Whole,
    Log,
    /// Linear, with these ticks and their names.
    Named(Vec<(f64, String)>),
}

impl Scale {
    /// Whether a value has a place on this scale.
    pub(super) fn shows(&self, value: f64) -> bool {
        value.abs() < 1e300 && (value > 1e-300 || !matches!(self, Self::Log))
    }
}

#[derive(Clone)]
pub(super) struct Axis {
    pub(super) range: Range<f64>,
    pub(super) scale: Scale,
}

impl Axis {
    /// An axis with a small margin around `values`, which must have a place on the scale.
    pub(super) fn around(values: impl Iterator<Item = f64> + Clone, scale: Scale) -> Self {
        let low = values.clone().reduce(f64::min).unwrap_or(1.0);
        let high = values.reduce(f64::max).unwrap_or(1.0);
        let range = if let Scale::Log = scale {
            let margin = (0.04 * (high.ln() - low.ln())).clamp(0.02, 2.0).exp();
            low / margin..high * margin
        } else {
            let is_flat = high - low <= 1e-9 * high.abs().max(1e-200);
            let margin = if is_flat { 0.1 * high.abs().max(1.0) } else { 0.04 * (high - low) };
            low - margin..high + margin
        };
        Self { range, scale }
    }

    fn linear_ticks(&self, most: usize) -> Vec<f64> {
        RangedCoordf64::from(self.range.clone()).key_points(most)
    }

    /// Powers of ten, and twice and five times those if there is room.
    fn log_ticks(&self, most: usize) -> Vec<f64> {
        let Range { start, end } = self.range;
        let powers = start.log10().floor() as i32..=end.log10().ceil() as i32;
        let ticks = |multiples: &[f64]| -> Vec<f64> {
            let all =
                powers.clone().flat_map(|p| multiples.iter().map(move |m| m * 10_f64.powi(p)));
            all.filter(|tick| self.range.contains(tick)).collect()
        };
        match (ticks(&[1.0, 2.0, 5.0]), ticks(&[1.0])) {
            (fine, _) if fine.len() < 3 => self.linear_ticks(most),
            (fine, _) if fine.len() <= most => fine,
            (_, coarse) => {
                coarse.iter().copied().step_by(coarse.len().div_ceil(most).max(1)).collect()
            }
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (first, last): (i32, i32)) -> i32 {
        let place = |value: f64| if let Scale::Log = self.scale { value.ln() } else { value };
        let [value, start, end] = [value, self.range.start, self.range.end].map(place);
        first + ((value - start) / (end - start) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let most = hint.max_num_points();
        match &self.scale {
            _ if most == 0 => Vec::new(),
            Scale::Linear => self.linear_ticks(most),
            Scale::Whole => self
                .linear_ticks(most)
                .into_iter()
                .filter(|t| (t - t.round()).abs() < 1e-6)
                .collect(),
            Scale::Log => self.log_ticks(most),
            Scale::Named(ticks) => ticks.iter().map(|&(tick, _)| tick).collect(),
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &tick: &f64) -> String {
        let is_noise = tick.abs() < 1e-9 * (self.range.end - self.range.start);
        match &self.scale {
            Scale::Named(ticks) => {
                let named = ticks.iter().find(|(at, _)| *at == tick);
                named.map(|(_, name)| super::label(name)).unwrap_or_default()
            }
            Scale::Linear | Scale::Whole if is_noise => "0".to_owned(),
            _ => {
                // Ten digits drop the rounding error of the ticks' spacing.
                let tick: f64 = format!("{tick:.9e}").parse().unwrap_or(tick);
                if (1e-4..1e7).contains(&tick.abs()) {
                    tick.to_string()
                } else {
                    format!("{tick:e}")
                }
            }
        }
    }
}
