//! Training a CRF tagger on shards of a corpus that no process holds whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use trellium_crf::{Crf, Sharded, Shards};
use trellium_io::{FileFormat, Labels, Source};
use trellium_linear_chain::{Census, Examples, Features, MAX_LABELS};
use trellium_text::{Dictionary, Vocabulary};

use crate::layout::Layout;
use crate::spans::{OUTSIDE, Part, check_labels};
use crate::tagset::{Tagset, ordered};
use crate::tokeniser::Tokeniser;
use crate::training::record;
use crate::{Corpus, Encoder, Error, Spans, Tagger, Templates, Training};

/// Messages between processes of one version, not files. The number makes their parts those of the newest tagger.
const OUTLINE: FileFormat = FileFormat::new("outline", 2).unlimited();
const CORPUS: FileFormat = FileFormat::new("corpus", 2).unlimited();

/// The labels, words and features of some shards: a tagger without weights.
///
/// 1. Each shard makes its [`Training::outline`]. They [merge](Self::merge), and [`Training::complete`] the result.
/// 2. Under that, each takes its [`census`](Self::census). Those merge too, and give the [`weights`](Self::weights).
/// 3. Each makes its [`part`](Self::part) of the loss, and one process runs the [`fit`](Self::fit).
#[derive(Clone, Debug)]
pub struct Outline {
    labels: Vocabulary,
    /// How often each label follows each. `None` is the edge of a sentence.
    steps: BTreeMap<[Option<u32>; 2], usize>,
    min_count: u32,
    layout: Arc<Layout>,
    words: Dictionary,
    encoder: Encoder,
    tokeniser: Tokeniser,
}

impl Training<'_> {
    /// The outline of one shard. The tokeniser is learnt from the first alone.
    pub fn outline(&self, corpus: &Corpus, is_first: bool) -> Result<Outline, Error> {
        corpus.check_labelled()?;
        if self.partial || self.templates.as_ref().is_some_and(Templates::has_edges) {
            return Err(Error::Data("partial labels, and templates of transitions that read cells, need the whole corpus in one process".to_owned()));
        }
        let encoder = match &self.templates {
            Some(templates) => Encoder::new(templates, corpus),
            None if corpus.columns() == 0 => Encoder::of_items(&corpus.attributes),
            None => Encoder::new(&Templates::DEFAULT.parse()?, corpus),
        }?;
        let mut steps = BTreeMap::new();
        for tokens in corpus.ranges().filter(|tokens| !tokens.is_empty()) {
            let (labels, mut before) = (corpus.labels.ids[tokens].iter().copied().map(Some), None);
            for label in labels.chain([None]) {
                *steps.entry([std::mem::replace(&mut before, label), label]).or_default() += 1;
            }
        }
        let tokeniser = if is_first { self.learn_tokeniser(corpus)? } else { Tokeniser::default() };
        let (labels, layout, words) =
            (corpus.labels.types.clone(), corpus.layout_or_plain(), corpus.words(None)?);
        Ok(Outline { labels, steps, min_count: self.min_count, layout, words, encoder, tokeniser })
    }

    /// Adds the gazetteers and the vectors to the `outline` of all the shards.
    pub fn complete(&self, outline: Outline) -> Result<Outline, Error> {
        if !(2..=MAX_LABELS).contains(&outline.labels.len()) {
            return Err(Error::Data(format!(
                "the shards have {} labels, expected 2 to {MAX_LABELS}",
                outline.labels.len()
            )));
        }
        if outline.encoder.templates().is_none() && !self.extras.is_empty() {
            return Err(Error::Data(
                "gazetteers and vectors need words, but these tokens are items".to_owned(),
            ));
        }
        Ok(Outline { encoder: outline.encoder.with_extras(&self.extras), ..outline })
    }
}

impl Outline {
    /// The outline of these shards and then those of `other`.
    pub fn merge(mut self, other: &Self) -> Result<Self, Error> {
        let numbers = self.labels.merge(&other.labels);
        for (step, count) in &other.steps {
            *self
                .steps
                .entry(step.map(|label| label.map(|label| numbers[label as usize])))
                .or_default() += count;
        }
        let words = Vocabulary::from_iter(self.words.iter().chain(other.words.iter()));
        Ok(Self {
            words: Dictionary::new(words.iter())?,
            encoder: self.encoder.merged(&other.encoder)?,
            ..self
        })
    }

    /// The distinct words.
    pub fn vocabulary(&self) -> impl Iterator<Item = &str> {
        self.words.iter()
    }

    /// The tagset of all the shards, and the state of each token of one.
    fn states(&self, corpus: &Corpus) -> Result<(Tagset, Vec<u32>), Error> {
        let mut tagset = Tagset::plain(ordered(&Vocabulary::new(), &self.labels).0);
        let equal = Labels::of(&tagset.labels);
        let number = |label: &str| {
            equal
                .id(label)
                .ok_or_else(|| corpus.error("the shard is not among those of the outline"))
        };
        let numbers =
            |labels: &Vocabulary| labels.iter().map(number).collect::<Result<Vec<_>, _>>();
        let (all, own) = (numbers(&self.labels)?, numbers(&corpus.labels.types)?);
        let mut gold = Vec::from_iter(corpus.labels.ids.iter().map(|&id| own[id as usize]));
        let mut counts = vec![0; tagset.labels.len()];
        for ([_, label], count) in &self.steps {
            label.inspect(|&label| counts[all[label as usize] as usize] += count);
        }
        if let Some(parts) = check_labels(&tagset.labels, &gold, corpus, &counts)? {
            let part = |label: Option<u32>| -> Part {
                label.map_or(OUTSIDE, |label| parts[all[label as usize] as usize])
            };
            let spans = Spans::of_steps(
                &parts,
                self.steps.iter().map(|(&[from, to], &count)| (part(from), part(to), count)),
            );
            tagset.scheme = spans.enforced.then_some(spans.scheme);
        }
        if self.encoder.templates().is_some_and(Templates::splits_spans) {
            tagset.split(corpus, &mut gold);
        }
        Ok((tagset, gold))
    }

    /// One shard's features and states, counted.
    pub fn census(&self, corpus: &Corpus) -> Result<Census, Error> {
        Ok(Census::of(
            &*self.encoder.encode(corpus)?,
            self.states(corpus)?.1.into_iter().enumerate(),
        ))
    }

    /// The weights, given the `census` of all the shards.
    pub fn weights(&self, census: &Census) -> Result<Sharded, Error> {
        let states = self.states(&Corpus::new())?.0.states();
        Ok(Sharded::new(census, self.encoder.features(), states, self.encoder.has_transitions())?)
    }

    /// As [`Sharded::part`], for one shard.
    pub fn part(&self, corpus: &Corpus, weights: &Sharded) -> Result<(Examples, Vec<u32>), Error> {
        let is_common =
            |&(id, _): &(u32, f32)| weights.counts().get(id as usize) >= Some(&self.min_count);
        let features: Features =
            self.encoder.encode(corpus)?.rows().map(|row| row.iter().filter(is_common)).collect();
        let (examples, places) =
            weights.part(&features, self.states(corpus)?.1, &corpus.lengths())?;
        Ok((
            examples.with_weights(&Vec::from_iter(
                (0..corpus.sentences()).map(|at| corpus.weight(at)),
            ))?,
            places,
        ))
    }

    /// As [`Sharded::fit`]. Returns the tagger, and its objective.
    pub fn fit<S>(
        mut self,
        weights: &Sharded,
        crf: &Crf,
        shards: &mut S,
        start: Option<Vec<f32>>,
    ) -> Result<(Tagger, f64), S::Error>
    where
        S: Shards<f32, Error: From<Error> + From<trellium_linear_chain::Error>>,
    {
        let (fit, tagset) = (weights.fit(crf, shards, start)?, self.states(&Corpus::new())?.0);
        let model = self.encoder.prune(&fit.model, weights.counts())?;
        let count = |is_edge| {
            self.steps
                .iter()
                .filter(|(step, _)| step[1].is_none() == is_edge)
                .map(|(_, count)| count)
                .sum()
        };
        let settings = record(fit.settings, [true, false].map(count), &fit.report);
        let Self { layout, words, tokeniser, encoder, .. } = self;
        Ok((
            Tagger {
                settings,
                layout,
                tagset,
                words,
                tokeniser,
                encoder,
                model,
                chains: Default::default(),
            },
            fit.report.objective(),
        ))
    }

    /// A message for another process.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(OUTLINE.to_bytes(|file| {
            file.value(&(&self.labels, &self.steps, self.min_count, &*self.layout))?;
            file.dictionary(&self.words)?;
            self.encoder.write(file)?;
            self.tokeniser.write(file)
        })?)
    }

    /// What [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(OUTLINE.from_bytes(bytes, |file| {
            let (labels, steps, min_count, layout) = file.value()?;
            let (words, encoder, tokeniser) =
                (file.dictionary()?, Encoder::read(file)?, Tokeniser::read(file)?);
            Ok(Self {
                labels,
                steps,
                min_count,
                layout: Arc::new(layout),
                words,
                encoder,
                tokeniser,
            })
        })?)
    }
}

impl Corpus {
    /// A message for another process, with all that training reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let Self { columns, attributes, items, labels, ends, weights, lines, raw, .. } = self;
        let sources =
            Vec::from_iter(self.sources.iter().map(|(token, source)| (token, source.to_string())));
        Ok(CORPUS.to_bytes(|file| {
            file.value(&(
                columns,
                attributes,
                items,
                labels,
                ends,
                weights,
                lines,
                raw,
                sources,
                self.layout.as_deref(),
            ))
        })?)
    }

    /// What [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (columns, attributes, items, labels, ends, weights, lines, raw, sources, layout): (
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            Vec<(usize, String)>,
            Option<Layout>,
        ) = CORPUS.from_bytes(bytes, |file| file.value())?;
        let sources =
            sources.into_iter().map(|(token, name)| (token, Source::from(&*name))).collect();
        Ok(Self {
            columns,
            attributes,
            items,
            labels,
            ends,
            weights,
            lines,
            raw,
            sources,
            layout: layout.map(Arc::new),
            ..Self::default()
        })
    }
}
