//! What choosing and scaling weights needs to know of some labelled rows.

use trellium_simd::Real;

use crate::Features;
use crate::scales::add;

/// How often each feature occurs with each label, and how large its values are. Those of shards with the
/// same numbers for their features and labels merge into that of all the rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Census {
    /// Each (feature, label) that occurs, in rising order, and how often.
    pairs: Vec<((u32, u32), u64)>,
    /// For each feature that has values other than 1, in rising order: how many such, their Σ x and their Σ x².
    values: Vec<(u32, [f64; 3])>,
    /// The rows of each label.
    labels: Vec<(u32, u64)>,
}

/// Sorts the `entries`, and adds up those with one key.
fn gather<K: Ord + Copy, V: Copy>(entries: &mut Vec<(K, V)>, add: impl Fn(&mut V, V)) {
    entries.sort_by_key(|&(key, _)| key);
    entries.dedup_by(|later, kept| {
        if later.0 == kept.0 {
            add(&mut kept.1, later.1);
        }
        later.0 == kept.0
    });
    entries.shrink_to_fit();
}

impl Census {
    /// Counts these rows of `features`, each with its label.
    ///
    /// # Panics
    /// Like indexing, if there is no such row.
    pub fn of<F: Real>(features: &Features<F>, rows: impl Iterator<Item = (usize, u32)>) -> Self {
        let (mut census, mut keys) = (Self::default(), Vec::new());
        let mut values = vec![[0.0; 3]; if features.is_binary() { 0 } else { features.width() }];
        for (row, label) in rows {
            census.labels.push((label, 1));
            for (id, value) in features.row(row).iter() {
                keys.push(u64::from(id) << 32 | u64::from(label));
                if value != F::ONE {
                    add(&mut values[id as usize], [1.0, value.widen(), value.widen().powi(2)]);
                }
            }
        }
        keys.sort_unstable();
        let pair = |same: &[u64]| (((same[0] >> 32) as u32, same[0] as u32), same.len() as u64);
        census.pairs = keys.chunk_by(|a, b| a == b).map(pair).collect();
        census.values = (0..).zip(values).filter(|&(_, sums)| sums[0] > 0.0).collect();
        census.merge(Self::default())
    }

    /// That of both sets of rows.
    pub fn merge(mut self, other: Self) -> Self {
        self.pairs.extend(other.pairs);
        self.values.extend(other.values);
        self.labels.extend(other.labels);
        gather(&mut self.pairs, |sum, count| *sum += count);
        gather(&mut self.values, add);
        gather(&mut self.labels, |sum, count| *sum += count);
        self
    }

    /// Each (feature, label) that occurs, in rising order, and how often.
    pub fn pairs(&self) -> &[((u32, u32), u64)] {
        &self.pairs
    }

    /// The rows of each of so many `labels`.
    pub fn label_counts(&self, labels: usize) -> Vec<f64> {
        let mut counts = vec![0.0; labels];
        for &(label, count) in self.labels.iter().filter(|own| (own.0 as usize) < labels) {
            counts[label as usize] = count as f64;
        }
        counts
    }

    /// For each of the first `width` features: its count, Σ x and Σ x².
    pub fn sums(&self, width: usize) -> Vec<[f64; 3]> {
        let mut sums = vec![[0.0; 3]; width];
        for &((id, _), count) in self.pairs.iter().take_while(|own| (own.0.0 as usize) < width) {
            sums[id as usize] = sums[id as usize].map(|sum| sum + count as f64);
        }
        for &(id, [others, sum, squares]) in
            self.values.iter().take_while(|own| (own.0 as usize) < width)
        {
            let count = sums[id as usize][0];
            sums[id as usize] = [count, count - others + sum, count - others + squares];
        }
        sums
    }
}
