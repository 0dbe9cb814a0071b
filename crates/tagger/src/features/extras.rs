//! Features from outside the corpus, which are numbered after those of the templates.

use std::io;

use trellium_io::{Payload, PayloadWriter};
use trellium_linear_chain::Features;

use super::Gazetteer;
use crate::Corpus;

#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    pub(crate) gazetteers: Vec<Gazetteer>,
    /// Those of all the possible features that are in use, in ascending order.
    kept: Vec<u32>,
}

impl Extras {
    fn possible(&self) -> usize {
        self.gazetteers.len() * Gazetteer::FEATURES
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.possible() == 0
    }

    pub(super) fn len(&self) -> usize {
        self.kept.len()
    }

    /// These extras with every feature in use, and the number there of each feature here.
    pub(super) fn whole(&self) -> (Self, &[u32]) {
        (Self { kept: (0..self.possible() as u32).collect(), ..self.clone() }, &self.kept)
    }

    /// Keeps these features, which ascend.
    pub(super) fn retain(&mut self, kept: impl Iterator<Item = u32>) {
        self.kept = kept.map(|feature| self.kept[feature as usize]).collect();
    }

    pub(super) fn name(&self, feature: usize) -> String {
        let feature = self.kept[feature] as usize;
        self.gazetteers[feature / Gazetteer::FEATURES].feature_name(feature % Gazetteer::FEATURES)
    }

    /// The `rows` of `corpus` with these features added, from the number `first` on.
    pub(super) fn add_to(&self, rows: Features, first: u32, corpus: &Corpus) -> Features {
        if self.kept.is_empty() {
            return rows;
        }
        let mut numbers = vec![None; self.possible()];
        (first..)
            .zip(&self.kept)
            .for_each(|(number, &feature)| numbers[feature as usize] = Some(number));
        let found = Vec::from_iter(self.gazetteers.iter().map(|list| list.features(corpus)));
        let mut all = Features::with_capacity(rows.entries());
        for (token, row) in rows.rows().enumerate() {
            row.iter().for_each(|(id, value)| all.push(id, value));
            for (bits, numbers) in found
                .iter()
                .zip(numbers.chunks(Gazetteer::FEATURES))
                .filter(|(bits, _)| bits[token] != 0)
            {
                let own = numbers.iter().enumerate().filter(|(bit, _)| bits[token] >> bit & 1 == 1);
                own.filter_map(|(_, id)| *id).for_each(|id| all.push(id, 1.0));
            }
            all.end_row();
        }
        all
    }

    pub(super) fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        file.value(&(&self.kept, self.gazetteers.len()))?;
        self.gazetteers.iter().try_for_each(|list| list.write(file))
    }

    pub(super) fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let (kept, lists): (Vec<u32>, usize) = file.value()?;
        let gazetteers = (0..lists).map(|_| Gazetteer::read(file)).collect::<Result<_, _>>()?;
        let extras = Self { gazetteers, kept };
        let fits = extras.kept.iter().all(|&feature| (feature as usize) < extras.possible());
        if fits { Ok(extras) } else { Err(file.invalid("a feature has no gazetteer")) }
    }
}
