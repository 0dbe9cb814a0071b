//! Moving features to a mean of 0, which changes no optimum and makes it far easier to reach.
//!
//! A column such as a year or a timestamp is nearly a multiple of the bias. The bias, which has no
//! penalty, absorbs its mean; within a list, any common offset cancels.

use trellium_simd::Real;

use crate::{Examples, Features};

/// The features to train on, and each centred feature with what was taken from it.
/// The centred features come last in every row, in that order.
pub(super) fn centre<F: Real>(examples: &Examples) -> (Features<F>, Vec<(u32, f64)>) {
    let features = examples.features;
    // A feature that most rows have stays about as sparse as it was. Binary ones are left alone,
    // as rows without values are cheaper.
    let counts = if features.is_binary() { Vec::new() } else { features.counts(features.width()) };
    let dense = (0..).zip(&counts).filter(|&(_, &count)| 2 * count as usize > features.len());
    let mut means: Vec<(u32, f64)> = dense.map(|(id, _)| (id, 0.0)).collect();
    let mut slots = vec![usize::MAX; counts.len()];
    means.iter().enumerate().for_each(|(slot, &(id, _))| slots[id as usize] = slot);
    let slot = |id: u32| slots.get(id as usize).copied().filter(|&slot| slot != usize::MAX);

    let mut centred = Features::new();
    let mut values = vec![0.0; means.len()];
    let step = if examples.has_bias() { examples.len() } else { 1 };
    for rows in (0..examples.len()).step_by(step).map(|first| examples.rows(first..first + step)) {
        // The mean is taken around the first row, so that a constant becomes exactly 0.
        values.fill(0.0);
        for (index, row) in rows.clone().enumerate().take_while(|_| !slots.is_empty()) {
            for (slot, value) in features.row(row).iter().filter_map(|(id, x)| Some((slot(id)?, x)))
            {
                values[slot] += value;
            }
            for ((_, mean), value) in means.iter_mut().zip(&mut values) {
                let value = std::mem::take(value);
                *mean =
                    if index == 0 { value } else { *mean + (value - *mean) / (index + 1) as f64 };
            }
        }
        for row in rows {
            for (id, value) in features.row(row).iter() {
                match slot(id) {
                    Some(slot) => values[slot] += value,
                    None => centred.push(id, F::of(value)),
                }
            }
            for (&(id, mean), value) in means.iter().zip(&mut values) {
                centred.push(id, F::of(std::mem::take(value) - mean));
            }
            centred.end_row();
        }
    }
    (centred, if examples.has_bias() { means } else { Vec::new() })
}
