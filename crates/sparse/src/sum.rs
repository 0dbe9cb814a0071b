//! Adding up a short list of terms in a long vector.

/// A sparse vector under construction, in a hash table small enough to stay in cache.
#[derive(Debug, Default)]
pub struct SparseSum {
    /// The (place, value) terms, as they come and then merged.
    pub terms: Vec<(u32, f32)>,
    /// Indices into `terms`, plus 1.
    table: Vec<u32>,
}

impl SparseSum {
    /// Adds together the terms that share a place.
    pub fn merge(&mut self) {
        let bits = (4 * self.terms.len()).max(2).next_power_of_two().ilog2();
        self.table.clear();
        self.table.resize(1 << bits, 0);
        let mut kept = 0;
        for index in 0..self.terms.len() {
            let (place, value) = self.terms[index];
            let mut slot =
                (u64::from(place).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize;
            loop {
                match self.table[slot].checked_sub(1).map(|term| &mut self.terms[term as usize]) {
                    Some(term) if term.0 == place => break term.1 += value,
                    Some(_) => slot = (slot + 1) % (1 << bits),
                    None => {
                        self.terms[kept] = (place, value);
                        kept += 1;
                        break self.table[slot] = kept as u32;
                    }
                }
            }
        }
        self.terms.truncate(kept);
    }
}
