//! Where each column of the data lies, how widely, and whether it carries anything new.

use nalgebra::DMatrix;

use crate::kernel::{Accumulator, Centres};
use crate::{Note, Sequences, Shape};

/// How many frames decide medians and dependence.
const SAMPLE: usize = 2048;
/// A standard deviation above this many median deviations is the work of outliers.
const OUTLYING: f64 = 10.0;
const LEAST_SPREAD: f64 = 1e-100;
/// The lowest floor that can be asked for.
pub(super) const LOWEST: f64 = 1e-15;

#[derive(Debug, Default)]
pub(crate) struct Columns {
    /// The median.
    pub(super) centres: Vec<f64>,
    /// The standard deviation, capped against outliers; 1 for a constant column.
    pub(super) spreads: Vec<f64>,
    pub(super) varies: Vec<bool>,
    /// The least standard deviation of a component.
    pub(super) floors: Vec<f64>,
    pub(super) notes: Vec<Note>,
}

impl Columns {
    /// Measures every column. The floors are the lowest.
    pub(super) fn new(data: &Sequences) -> Self {
        let size = data.dimensions();
        let frames = || data.values().chunks_exact(size);
        let observed = |column: usize| -> Vec<f64> {
            let values = sample(data).map(|frame| frame[column]).filter(|value| !value.is_nan());
            let any = || frames().map(|frame| frame[column]).find(|value| !value.is_nan());
            Some(values.collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
                .unwrap_or_else(|| any().into_iter().collect())
        };
        let centres: Vec<f64> = (0..size).map(|c| median(observed(c)).unwrap_or(0.0)).collect();
        let mut totals = vec![[0.0; 3]; size];
        for frame in frames() {
            for (([count, sum, squares], value), centre) in
                totals.iter_mut().zip(frame).zip(&centres)
            {
                if !value.is_nan() {
                    let offset = value - centre;
                    (*count, *sum, *squares) =
                        (*count + 1.0, *sum + offset, *squares + offset * offset);
                }
            }
        }
        let mut columns = Self { centres, ..Self::default() };
        for (column, [count, sum, squares]) in totals.into_iter().enumerate() {
            let deviation = (squares / count - (sum / count).powi(2)).max(0.0).sqrt();
            let distances =
                observed(column).into_iter().map(|v| (v - columns.centres[column]).abs());
            let typical = median(distances.filter(|&distance| distance > 0.0).collect());
            let spread =
                deviation.min(OUTLYING * typical.unwrap_or(f64::INFINITY)).max(LEAST_SPREAD);
            let varies = squares > 0.0 || typical.is_some();
            columns.spreads.push(if varies { spread } else { 1.0 });
            columns.varies.push(varies);
            if count == 0.0 {
                columns.notes.push(Note::EmptyColumn { column });
            } else if !varies {
                columns.notes.push(Note::ConstantColumn { column });
            }
        }
        columns.floors = columns.spreads.iter().map(|spread| LOWEST.sqrt() * spread).collect();
        columns
    }

    /// Some of the columns. Notes keep the columns' numbers. Without any, one stands in that nothing reads.
    pub(super) fn select(&self, columns: &[usize]) -> Self {
        let own = |all: &[f64], or: f64| {
            if columns.is_empty() {
                vec![or]
            } else {
                columns.iter().map(|&column| all[column]).collect()
            }
        };
        let is_kept = |note: &&Note| !matches!(note, Note::ConstantColumn { column } | Note::EmptyColumn { column } if !columns.contains(column));
        Self {
            centres: own(&self.centres, 0.0),
            spreads: own(&self.spreads, 1.0),
            floors: own(&self.floors, 1.0),
            varies: columns
                .iter()
                .map(|&column| self.varies[column])
                .chain(columns.is_empty().then_some(false))
                .collect(),
            notes: self.notes.iter().filter(is_kept).cloned().collect(),
        }
    }

    /// Looks for columns that others determine to within `floor`, by sweeping the correlation matrix. These
    /// are the `columns` of `data`.
    pub(super) fn note_dependence(&mut self, data: &Sequences, columns: &[usize], floor: f64) {
        let live: Vec<usize> =
            (0..self.varies.len()).filter(|&column| self.varies[column]).collect();
        let complete: Vec<_> = sample(data)
            .filter(|frame| live.iter().all(|&c| !frame[columns[c]].is_nan()))
            .collect();
        if complete.len() <= live.len() + 1 {
            return;
        }
        // One wild frame would make all columns look alike.
        let scaled =
            |frame: &[f64], c: usize| (frame[columns[c]] - self.centres[c]) / self.spreads[c];
        let tame = |frame: &&[f64]| live.iter().all(|&c| scaled(frame, c).abs() < 100.0);
        let complete: Vec<_> = complete.into_iter().filter(tame).collect();
        let mut values =
            DMatrix::from_fn(complete.len(), live.len(), |t, i| scaled(complete[t], live[i]));
        for mut column in values.column_iter_mut() {
            column.add_scalar_mut(-column.mean());
            column.try_normalize_mut(0.0);
        }
        let mut swept = values.transpose() * &values;
        let mut basis: Vec<usize> = Vec::new();
        for i in 0..live.len() {
            let (residual, line) = (swept[(i, i)], swept.column(i).into_owned());
            if residual > floor.min(1e-6) {
                swept.ger(-residual.recip(), &line, &line, 1.0);
                swept.set_row(i, &(line.transpose() / residual));
                basis.push(i);
            } else {
                let on = basis.iter().filter(|&&j| line[j].abs() > 1e-3).map(|&j| columns[live[j]]);
                let on: Vec<usize> = on.collect();
                if !on.is_empty() {
                    self.notes.push(Note::DependentColumn { column: columns[live[i]], on });
                }
            }
        }
    }

    /// An accumulator of moments around the medians. Any further columns of `shape` are regressors, and come first.
    pub(super) fn accumulator(&self, shape: Shape) -> Accumulator {
        Accumulator::new(
            shape,
            Centres::Shared(
                [&vec![0.0; shape.dimensions - self.centres.len()][..], &self.centres].concat(),
            ),
        )
    }

    /// Whether a note already tells why a covariance is singular in this column.
    pub(super) fn explains(&self, column: usize) -> bool {
        let depends = |note: &Note| match note {
            Note::DependentColumn { column: dependent, on } => {
                *dependent == column || on.contains(&column)
            }
            Note::ConstantColumn { column: own } | Note::EmptyColumn { column: own } => {
                *own == column
            }
            _ => false,
        };
        self.notes.iter().any(depends)
    }
}

fn sample<'a>(data: &'a Sequences) -> impl Iterator<Item = &'a [f64]> {
    // An odd stride keeps clear of the commonest periods.
    data.values().chunks_exact(data.dimensions()).step_by((data.frames() / SAMPLE) | 1)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    let mut rank = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    Some(rank(last / 2).midpoint(rank(last.div_ceil(2))))
}
