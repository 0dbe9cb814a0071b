//! Features from outside the corpus, which are numbered after those of the templates.

use std::io;

use trellium_io::{Payload, PayloadWriter};
use trellium_linear_chain::Features;

use trellium_text::Clusters;

use super::Gazetteer;
use crate::Corpus;

/// The words whose clusters a token has: how far away each is, and how many of its clusterings count.
const USES: [(isize, usize); 5] =
    [(0, Clusters::CODES), (-1, Clusters::CODES), (1, Clusters::CODES), (-2, 2), (2, 2)];

#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    pub(crate) gazetteers: Vec<Gazetteer>,
    pub(crate) clusters: Option<Clusters>,
    /// Those of all the possible features that are in use, in ascending order.
    kept: Vec<u32>,
}

impl Extras {
    fn possible(&self) -> usize {
        self.first_cluster() + self.clusters.as_ref().map_or(0, |_| USES.len() * Clusters::LIMIT)
    }

    /// The features of the gazetteers come first.
    fn first_cluster(&self) -> usize {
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
        if let Some((clusters, own)) =
            self.clusters.as_ref().zip(feature.checked_sub(self.first_cluster()))
        {
            return format!(
                "like[{}]:{}",
                USES[own / Clusters::LIMIT].0,
                clusters.describe((own % Clusters::LIMIT) as u16)
            );
        }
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
        let column = corpus.word_column().zip(self.clusters.as_ref());
        let codes = Vec::from_iter(
            column
                .iter()
                .flat_map(|(words, clusters)| words.types.iter().map(|word| clusters.codes(word))),
        );
        let mut all = Features::with_capacity(rows.entries());
        for (token, sentence) in corpus
            .ranges()
            .flat_map(|tokens| tokens.clone().map(move |token| (token, tokens.clone())))
        {
            rows.row(token).iter().for_each(|(id, value)| all.push(id, value));
            for ((step, count), numbers) in
                USES.into_iter().zip(numbers[self.first_cluster()..].chunks(Clusters::LIMIT))
            {
                let at = token.wrapping_add_signed(step);
                let Some((words, _)) = column.filter(|_| sentence.contains(&at)) else { continue };
                let own = codes[words.ids[at] as usize].into_iter().flatten().take(count);
                own.filter_map(|&code| numbers[usize::from(code)]).for_each(|id| all.push(id, 1.0));
            }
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
        self.gazetteers.iter().try_for_each(|list| list.write(file))?;
        file.clusters(self.clusters.as_ref())
    }

    pub(super) fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let (kept, lists): (Vec<u32>, usize) = file.value()?;
        let gazetteers = (0..lists).map(|_| Gazetteer::read(file)).collect::<Result<_, _>>()?;
        let extras = Self { gazetteers, clusters: file.clusters()?, kept };
        let fits = extras.kept.iter().all(|&feature| (feature as usize) < extras.possible());
        if fits { Ok(extras) } else { Err(file.invalid("a feature has no gazetteer or vectors")) }
    }
}
