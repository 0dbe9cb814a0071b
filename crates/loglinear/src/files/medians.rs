//! Exact medians of columns over shards, found a byte at a time.

use serde::{Deserialize, Serialize};

use super::Shard;
use crate::train::scaling::HALF;

/// For some features: how much weight has each value of the next byte, among the values whose first bytes are known.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    /// The bytes that are known.
    known: u32,
    columns: Vec<Search>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Search {
    feature: u32,
    /// If there is one, the values are the distances from it, less those of 0.
    centre: Option<f64>,
    prefix: u64,
}

/// Bits that sort as the numbers do.
fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

fn value(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key })
}

impl Shard {
    /// A numbered shard's 256 weights for each column of the `question`. Those of all shards add up.
    pub fn answer(&self, question: &Question) -> Vec<f64> {
        let Question { known, columns } = question;
        let mut counts = vec![[0.0; 256]; columns.len()];
        let mut add = |at: usize, value: f64, weight: f64| {
            let Search { centre, prefix, .. } = columns[at];
            let key = key(centre.map_or(value, |centre| (value - centre).abs()));
            if key.unbounded_shr(64 - 8 * known) == prefix && centre != Some(value) {
                counts[at][(key >> (56 - 8 * known)) as usize & 255] += weight;
            }
        };
        let (mut zeros, total) = (vec![0.0; columns.len()], self.weights.iter().sum::<f64>());
        for (row, &weight) in self.features.rows().zip(&self.weights) {
            for (id, value) in row.iter() {
                if let Ok(at) = columns.binary_search_by_key(&id, |column| column.feature) {
                    add(at, value, weight);
                    zeros[at] -= weight;
                }
            }
        }
        for (at, present) in
            zeros.into_iter().enumerate().filter(|(_, present)| total + present > 1e-9 * total)
        {
            add(at, 0.0, total + present);
        }
        counts.into_flattened()
    }
}

/// For each (feature, centre), in rising order of feature: the value at which the weights pass half of their sum.
pub(super) fn medians<E>(
    columns: impl Iterator<Item = (u32, Option<f64>)>,
    ask: &mut impl FnMut(&Question) -> Result<Vec<f64>, E>,
) -> Result<Vec<Option<f64>>, E> {
    let columns =
        Vec::from_iter(columns.map(|(feature, centre)| Search { feature, centre, prefix: 0 }));
    let (mut halves, mut question) = (vec![None; columns.len()], Question { known: 0, columns });
    while question.known < 8 && !halves.is_empty() {
        let counts = ask(&question)?;
        for ((column, half), counts) in
            question.columns.iter_mut().zip(&mut halves).zip(counts.chunks(256))
        {
            let total: f64 = counts.iter().sum();
            let Some(left) = half.or((total > 0.0).then_some(total * HALF)) else { continue };
            let (mut byte, mut below) = (0, 0.0);
            let last = counts.iter().rposition(|&count| count > 0.0).unwrap_or(0);
            while byte < last && below + counts[byte] <= left {
                (below, byte) = (below + counts[byte], byte + 1);
            }
            (column.prefix, *half) = (column.prefix << 8 | byte as u64, Some(left - below));
        }
        question.known += 1;
    }
    Ok(question
        .columns
        .iter()
        .zip(halves)
        .map(|(column, half)| half.map(|_| value(column.prefix)))
        .collect())
}
