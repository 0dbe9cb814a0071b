//! The numbering of features, from templates or from items.

use std::borrow::Cow;
use std::io;

use trellium_io::{Payload, PayloadWriter};
use trellium_linear_chain::{Features, Model};
use trellium_text::{Dictionary, Vocabulary};

use super::edges::Edges;
use super::lexicon::{Lexicon, Version1};
use super::{Extras, Templates};
use crate::{Corpus, Error};

#[derive(Clone, Debug)]
enum Kind {
    Words(Box<Lexicon>),
    Items(Dictionary),
}

/// Numbers the features of a training corpus, and finds them in any other. A
/// [`Tagger`](crate::Tagger) has one; alone, it feeds a model of your own.
#[derive(Clone, Debug)]
pub struct Encoder {
    kind: Kind,
    extras: Extras,
    edges: Option<Edges>,
}

impl From<Kind> for Encoder {
    fn from(kind: Kind) -> Self {
        Self { kind, extras: Extras::default(), edges: None }
    }
}

impl Encoder {
    /// Numbers the features that `templates` find in `corpus`.
    pub fn new(templates: &Templates, corpus: &Corpus) -> Result<Self, Error> {
        Ok(Self::learn(templates, &Extras::default(), corpus)?.0)
    }

    /// As [`Self::new`] with some `extras`, and the features of each token.
    pub(crate) fn learn(
        templates: &Templates,
        extras: &Extras,
        corpus: &Corpus,
    ) -> Result<(Self, Features), Error> {
        let templates = templates.expanded(corpus.columns()).map_err(Error::Data)?;
        if templates.templates.is_empty() {
            return Err(corpus.error("the templates read only extra columns, and there are none"));
        }
        check_columns(&templates, corpus)?;
        let (lexicon, features) = Lexicon::learn(templates, corpus, None)?;
        let this = Self::from(Kind::Words(Box::new(lexicon))).with_extras(extras);
        let features = this.extras.add_to(features, this.own_features() as u32, corpus);
        Ok((this, features))
    }

    pub(crate) fn with_extras(self, extras: &Extras) -> Self {
        Self { extras: extras.whole().0, ..self }
    }

    /// Takes the numbers of items' own features.
    pub(crate) fn of_items(names: &Vocabulary) -> Result<Self, Error> {
        Ok(Self::from(Kind::Items(Dictionary::new(names.iter())?)))
    }

    /// This encoder with the features of `corpus` added, and the number there of each feature here.
    pub(crate) fn extended(&self, corpus: &Corpus) -> Result<(Self, Vec<u32>), Error> {
        match &self.kind {
            Kind::Words(start) => {
                check_columns(&start.templates, corpus)?;
                let (lexicon, _) = Lexicon::learn(start.templates.clone(), corpus, Some(start))?;
                let (mut numbers, (extras, kept)) =
                    (lexicon.features_of(start), self.extras.whole());
                let extended = Self { kind: Kind::Words(Box::new(lexicon)), extras, edges: None };
                let first = extended.own_features() as u32;
                numbers.extend(kept.iter().map(|feature| first + feature));
                Ok((extended, numbers))
            }
            Kind::Items(start) => {
                let mut names = corpus.attributes.clone();
                let numbers = start.iter().map(|name| names.intern(name)).collect();
                Ok((Self::of_items(&names)?, numbers))
            }
        }
    }

    /// The features of two shards' encoders together.
    pub(crate) fn merged(&self, other: &Self) -> Result<Self, Error> {
        let merged = match (&self.kind, &other.kind) {
            (Kind::Items(own), Kind::Items(other)) => {
                return Self::of_items(&own.iter().chain(other.iter()).collect());
            }
            (Kind::Words(own), Kind::Words(other)) => own.merged(other)?,
            _ => None,
        };
        let differ = || {
            Error::Data(
                "shards must have the same columns, and templates without top(N)".to_owned(),
            )
        };
        Ok(Self::from(Kind::Words(Box::new(merged.ok_or_else(differ)?))))
    }

    /// The features of each token. Those that training did not see are left out.
    pub fn encode<'a>(&self, corpus: &'a Corpus) -> Result<Cow<'a, Features>, Error> {
        Ok(match &self.kind {
            _ if corpus.tokens() == 0 => Cow::Borrowed(&corpus.items),
            Kind::Words(lexicon) => {
                Cow::Owned(check_columns(&lexicon.templates, corpus).map(|()| {
                    self.extras.add_to(lexicon.encode(corpus), self.own_features() as u32, corpus)
                })?)
            }
            Kind::Items(_) if corpus.columns() > 0 => {
                return Err(corpus.error("the model was trained on ready-made features, and cannot read words; give it items with the same features"));
            }
            Kind::Items(_) if corpus.attributes.is_empty() => Cow::Borrowed(&corpus.items),
            Kind::Items(names) => {
                let mut known = Vec::with_capacity(corpus.attributes.len());
                names.ids(corpus.attributes.iter(), |id| known.push(id));
                Cow::Owned(corpus.items.filtered(|id| known[id as usize]))
            }
        })
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.first_edge() + self.edges.as_ref().map_or(0, Edges::len)
    }

    /// The number of features of tokens. Those of transitions follow them.
    fn first_edge(&self) -> usize {
        self.own_features() + self.extras.len()
    }

    /// Adds the features of transitions among so many `states`, if the templates have any. Returns the
    /// number here of each that `start` has, given the same for its states.
    pub(crate) fn learn_edges(
        &mut self,
        corpus: &Corpus,
        states: usize,
        start: Option<(&Self, &[u32])>,
    ) -> Result<Vec<u32>, Error> {
        let Some(templates) = self.templates().and_then(Templates::of_edges) else {
            return Ok(Vec::new());
        };
        let start = start.and_then(|(start, states)| Some((start.edges.as_ref()?, states)));
        let (edges, numbers) = Edges::learn(templates, corpus, states, start)?;
        self.edges = Some(edges);
        Ok(numbers.into_iter().map(|number| self.first_edge() as u32 + number).collect())
    }

    /// The features of transitions in a corpus that [`Self::encode`] accepts, if the tagger has any.
    pub(crate) fn encode_edges(&self, corpus: &Corpus) -> Result<Option<Features>, Error> {
        let Some(edges) = self.edges.as_ref().filter(|_| corpus.tokens() > 0) else {
            return Ok(None);
        };
        corpus.check_trellis(edges.states().pow(2))?;
        Ok(Some(edges.encode(corpus, self.first_edge() as u32)))
    }

    /// For a feature of transitions: its name, and the state before.
    pub(crate) fn edge(&self, feature: u32) -> Option<(String, u32)> {
        Some(self.edges.as_ref()?.describe((feature as usize).checked_sub(self.first_edge())?))
    }

    pub(crate) fn fits(&self, states: usize) -> bool {
        self.edges.as_ref().is_none_or(|edges| edges.states() == states)
    }

    /// The number of those that come from the templates or the items.
    fn own_features(&self) -> usize {
        match &self.kind {
            Kind::Words(lexicon) => lexicon.len(),
            Kind::Items(names) => names.len(),
        }
    }

    /// A feature's name, such as `U01:the`.
    pub fn name(&self, feature: u32) -> Option<String> {
        ((feature as usize) < self.features()).then(|| match &self.kind {
            _ if let Some((name, _)) = self.edge(feature) => name,
            _ if let Some(extra) = (feature as usize).checked_sub(self.own_features()) => {
                self.extras.name(extra)
            }
            Kind::Words(lexicon) => lexicon.name(feature),
            Kind::Items(names) => names[feature].to_owned(),
        })
    }

    /// The templates, with each `*` spelt out; none for items.
    pub fn templates(&self) -> Option<&Templates> {
        match &self.kind {
            Kind::Words(lexicon) => Some(&lexicon.templates),
            Kind::Items(_) => None,
        }
    }

    pub(crate) fn attributes(&self) -> Option<&Dictionary> {
        match &self.kind {
            Kind::Words(_) => None,
            Kind::Items(names) => Some(names),
        }
    }

    /// Whether a template has read this value from some column.
    pub(crate) fn knows(&self, value: &str) -> bool {
        matches!(&self.kind, Kind::Words(lexicon) if lexicon.values.id(value).is_some())
    }

    pub(crate) fn has_transitions(&self) -> bool {
        self.templates().is_none_or(|templates| templates.transitions)
    }

    /// Drops the features that have no weight in `model`, and returns it under their new numbers. `frequencies`
    /// says how often each occurs.
    pub(crate) fn prune(&mut self, model: &Model, frequencies: &[u32]) -> Result<Model, Error> {
        let (kept, weights) =
            model.weights().pruned(frequencies).map_err(trellium_linear_chain::Error::from)?;
        self.retain(&kept)?;
        Ok(Model::new(weights, &model.transitions())?
            .with_inverse_temperature(model.inverse_temperature())?)
    }

    /// Keeps these features, which ascend, and numbers them from 0.
    fn retain(&mut self, kept: &[u32]) -> Result<(), Error> {
        let first = self.first_edge() as u32;
        let (kept, edges) = kept.split_at(kept.partition_point(|&feature| feature < first));
        self.edges
            .iter_mut()
            .for_each(|own| own.retain(edges.iter().map(|feature| feature - first)));
        let first = self.own_features() as u32;
        let (kept, extra) = kept.split_at(kept.partition_point(|&feature| feature < first));
        self.extras.retain(extra.iter().map(|feature| feature - first));
        match &mut self.kind {
            Kind::Words(lexicon) => lexicon.retain(kept),
            Kind::Items(names) if kept.len() == names.len() => {}
            Kind::Items(names) => *names = Dictionary::new(kept.iter().map(|&id| &names[id]))?,
        }
        Ok(())
    }

    pub(crate) fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        file.value(&matches!(self.kind, Kind::Items(_)))?;
        match &self.kind {
            Kind::Words(lexicon) => lexicon.write(file),
            Kind::Items(names) => file.dictionary(names),
        }?;
        self.extras.write(file)?;
        file.value(&self.edges.is_some())?;
        self.edges.iter().try_for_each(|edges| edges.write(file))
    }

    pub(crate) fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        #[derive(serde::Deserialize)]
        enum Old {
            Words(Version1),
            Items(Vocabulary),
        }

        if file.version() > 1 {
            let reads_items = file.value()?;
            let kind = if reads_items {
                Kind::Items(file.dictionary()?)
            } else {
                Kind::Words(Box::new(Lexicon::read(file)?))
            };
            let mut encoder = Self { kind, extras: Extras::read(file)?, edges: None };
            if file.value()? {
                encoder.edges =
                    Some(Edges::read(file, encoder.templates().map_or(0, Templates::columns))?);
            }
            return Ok(encoder);
        }
        match file.value_after_length()? {
            Old::Words(old) => {
                Ok(Self::from(Kind::Words(Box::new(Lexicon::from_version_1(old, file)?))))
            }
            Old::Items(names) => Self::of_items(&names).map_err(|error| file.invalid(error)),
        }
    }
}

fn check_columns(templates: &Templates, corpus: &Corpus) -> Result<(), Error> {
    let (found, last) = (corpus.columns(), templates.columns() - 1);
    match found {
        0 => Err(corpus.error("templates need words, but these tokens are items with ready-made features")),
        _ if found <= last => Err(corpus.error(format!(
            "the features read column {} (%x[row,{last}] in the templates), but tokens have only {found} beside the label",
            last + 1
        ))),
        _ => Ok(()),
    }
}
