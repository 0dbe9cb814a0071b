//! Each feature's factor. A feature times c is one whose weight has the penalty `l2` / c².

use rayon::prelude::*;

use crate::{Examples, Scaling};

/// The uses of a term that are imagined, spread over the classes by their size.
const PRIOR: f32 = 1.5;
/// What a term counts if it favours no class.
const FLOOR: f64 = 0.2;
/// What a piece of a word counts, beside a word.
const PIECE: f64 = 0.5;
/// With two classes, the mean square of a row's terms; and the power of the classes by which it grows. They
/// make a penalty of 1 the one with the best held-out log loss.
const SQUARE: (f64, f64) = (11.0, 0.75);

/// The share of the weight below a median. The excess keeps rounding from deciding a tie.
pub(crate) const HALF: f64 = 0.5 + 1e-10;

/// The factor of each feature, from the examples with `weights` above 0; none if all are 1.
pub(super) fn factors(examples: &Examples, weights: &[f64]) -> Vec<f64> {
    let mut factors = vec![1.0; if examples.scalings.is_empty() { 0 } else { examples.width }];
    if examples.scalings.contains(&Scaling::Term) {
        of_terms(examples, weights, &mut factors);
    }
    if examples.scalings.contains(&Scaling::Measurement) {
        of_measurements(examples, weights, &mut factors);
    }
    factors
}

/// One over the median distance from the median, among the values that differ from it. It is 1 for a flag.
fn of_measurements(examples: &Examples, weights: &[f64], factors: &mut [f64]) {
    let is_own = |id: usize| examples.scalings[id] == Scaling::Measurement;
    let last = (0..examples.width).rfind(|&id| is_own(id)).unwrap_or(0);
    let counts = examples.features.counts(last + 1).into_iter().enumerate();
    let column = |(id, count): (usize, u32)| {
        Vec::with_capacity(if is_own(id) { count as usize + 1 } else { 0 })
    };
    let (mut columns, mut total) = (Vec::from_iter(counts.map(column)), 0.0);
    for (at, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        for row in examples.rows(at..at + 1) {
            let own = examples.features.row(row).iter().filter(|&(id, _)| is_own(id as usize));
            own.for_each(|(id, value)| columns[id as usize].push((value, weight)));
            total += weight;
        }
    }
    columns.into_par_iter().zip(factors).filter(|(values, _)| !values.is_empty()).for_each(
        |(mut values, factor)| {
            let zeros = total - values.iter().map(|value| value.1).sum::<f64>();
            values.extend((zeros > 1e-9 * total).then_some((0.0, zeros)));
            let middle = median(&mut values).unwrap_or(0.0);
            values.retain_mut(|(value, _)| {
                *value = (*value - middle).abs();
                *value > 0.0
            });
            *factor = of_spread(middle, median(&mut values));
        },
    );
}

/// A measurement's factor, from its median and the median distance from that.
pub(crate) fn of_spread(middle: f64, spread: Option<f64>) -> f64 {
    spread.map_or(middle.abs().max(1.0), |spread| spread.max(1e-40)).recip()
}

/// The value at which the weights of the `values` pass half of their sum.
fn median(mut values: &mut [(f64, f64)]) -> Option<f64> {
    let weight = |values: &[(f64, f64)]| values.iter().map(|value| value.1).sum::<f64>();
    let mut left = weight(values) * HALF;
    while values.len() > 1 {
        let half = values.len() / 2;
        values.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = values.split_at_mut(half);
        let below = weight(lower);
        (values, left) = if below > left { (lower, left) } else { (upper, left - below) };
    }
    values.first().map(|value| value.0)
}

fn of_terms(examples: &Examples, weights: &[f64], factors: &mut [f64]) {
    let (features, width) = (examples.features, examples.width);
    let rows = (0..examples.len()).filter(|&at| weights[at] > 0.0);
    let mut rows = Vec::from_iter(
        rows.flat_map(|at| examples.rows(at..at + 1).map(move |row| (examples.class(at), row))),
    );
    rows.sort_unstable();
    let (mut own, mut squares, mut pairs) = (vec![0_u32; width], vec![0.0; width], Vec::new());
    for class in rows.chunk_by(|a, b| a.0 == b.0) {
        let first = pairs.len();
        for (id, value) in class.iter().flat_map(|&(_, row)| features.row(row).iter()) {
            pairs.extend((own[id as usize] == 0).then_some(((id, class[0].0 as u32), 0)));
            own[id as usize] += 1;
            squares[id as usize] += value * value;
        }
        for ((id, _), count) in &mut pairs[first..] {
            *count = std::mem::take(&mut own[*id as usize]).into();
        }
    }
    squares.iter_mut().for_each(|square| *square /= rows.len() as f64);
    weigh_terms(&examples.scalings, &pairs, examples.classes, &squares, factors);
}

/// A term counts by the log ratio, in naive Bayes, of the class that it favours most. `pairs` says how often each
/// feature occurs with each of so many `classes`, and `squares` has each one's mean square over all rows.
pub(crate) fn weigh_terms(
    scalings: &[Scaling],
    pairs: &[((u32, u32), u64)],
    classes: usize,
    squares: &[f64],
    factors: &mut [f64],
) {
    let (mut counts, mut sizes) = (vec![0; factors.len()], vec![0; classes]);
    for &((id, class), count) in pairs {
        counts[id as usize] += count;
        sizes[class as usize] += count;
    }
    // A term's share in a class over its share in the others.
    let (mut ratios, total) = (vec![1.0_f32; factors.len()], sizes.iter().sum::<u64>());
    for &((id, class), inside) in pairs.iter().filter(|pair| sizes[pair.0.1 as usize] < total) {
        let share = ((sizes[class as usize] + 1) as f64 / (total + 2) as f64) as f32;
        let odds = (inside as f32 + PRIOR * share)
            / ((counts[id as usize] - inside) as f32 + PRIOR * (1.0 - share));
        ratios[id as usize] = ratios[id as usize].max(odds * (1.0 - share) / share);
    }
    let terms =
        (0..factors.len()).filter(|&id| matches!(scalings[id], Scaling::Term | Scaling::Piece));
    let (terms, mut mean) = (Vec::from_iter(terms), 0.0);
    for &id in &terms {
        factors[id] = (FLOOR + f64::from(ratios[id].ln()))
            * if scalings[id] == Scaling::Piece { PIECE } else { 1.0 };
        mean += squares[id] * factors[id].powi(2);
    }
    let gain = (SQUARE.0 * (classes as f64 / 2.0).powf(SQUARE.1) / mean).sqrt().min(1e3);
    terms.into_iter().for_each(|id| factors[id] *= gain);
}
