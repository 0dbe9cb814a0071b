//! Sentences in memory, with every string stored once.

use std::fmt::Display;
use std::ops::Range;

use std::sync::Arc;

use trellium_io::{Schema, Source, near_twins};
use trellium_linear_chain::Features;
use trellium_text::{Dictionary, Vocabulary, compose};

use crate::layout::Layout;
use crate::raw::Raw;
use crate::{Error, Format};

/// A string for each token.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Column {
    pub(crate) types: Vocabulary,
    pub(crate) ids: Vec<u32>,
}

impl Column {
    #[inline]
    pub(crate) fn push(&mut self, value: &str) {
        self.ids.push(self.types.intern(value));
    }

    fn get(&self, token: usize) -> Option<&str> {
        self.ids.get(token).map(|&id| &self.types[id])
    }

    fn extend(&mut self, other: &Self, tokens: Range<usize>) {
        let ids = other.ids.get(tokens).unwrap_or_default().iter().copied();
        self.ids.extend(ids.map(renumbering(&other.types, &mut self.types)));
    }
}

/// Maps ids in `from` to ids in `to`, which gains just the strings that are asked for.
fn renumbering(from: &Vocabulary, to: &mut Vocabulary) -> impl FnMut(u32) -> u32 {
    let mut known = Vec::with_capacity(from.len());
    to.ids(from.iter(), |id| known.push(id.unwrap_or(u32::MAX)));
    move |id| {
        if known[id as usize] == u32::MAX {
            known[id as usize] = to.intern(&from[id]);
        }
        known[id as usize]
    }
}

/// Sentences of tokens. A token has either columns of text, the word first, from which
/// [`Templates`](crate::Templates) make features, or ready-made features, as an item.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    pub(crate) columns: Vec<Column>,
    /// The names of the items' features; empty if they already have a tagger's numbers.
    pub(crate) attributes: Vocabulary,
    pub(crate) items: Features,
    /// Empty in an unlabelled corpus.
    pub(crate) labels: Column,
    pub(crate) ends: Vec<usize>,
    /// How much each sentence counts. Those past the end count once.
    pub(crate) weights: Vec<f32>,
    /// The line of each token; 0 for those given in memory.
    pub(crate) lines: Vec<usize>,
    /// Each file, and its first token.
    pub(crate) sources: Vec<(usize, Source)>,
    /// The text, if the tokens were cut from one.
    pub(crate) raw: Raw,
    /// What a reader left out, and on which line.
    pub(crate) oddities: Vec<(&'static str, usize)>,
    pub(crate) layout: Option<Arc<Layout>>,
    pub(crate) schema: Option<Arc<Schema>>,
}

impl Corpus {
    /// No sentences.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a sentence of words. With no `labels`, it is unlabelled; all sentences must be alike.
    pub fn push(&mut self, words: &[impl AsRef<str>], labels: &[&str]) -> Result<(), Error> {
        self.push_columns(&[words], labels)
    }

    /// Adds a sentence with several columns: its words, then their parts of speech, say.
    pub fn push_columns(
        &mut self,
        columns: &[&[impl AsRef<str>]],
        labels: &[&str],
    ) -> Result<(), Error> {
        let length = columns.first().map_or(0, |words| words.len());
        if columns.iter().any(|column| column.len() != length) {
            return Err(self.refuse("has columns of different lengths"));
        }
        self.push_labels(length, columns.len(), labels)?;
        for (column, values) in self.columns.iter_mut().zip(columns) {
            values.iter().for_each(|value| column.push(value.as_ref()));
        }
        Ok(())
    }

    /// Adds a sentence with your own features: a list of (name, value) for each token.
    pub fn push_items<S: AsRef<str>>(
        &mut self,
        items: &[impl AsRef<[(S, f32)]>],
        labels: &[&str],
    ) -> Result<(), Error> {
        if let Some((name, value)) =
            items.iter().flat_map(AsRef::as_ref).find(|(_, value)| !value.is_finite())
        {
            return Err(self
                .refuse(format!("has {value} for {:?}, expected a finite number", name.as_ref())));
        }
        self.push_labels(items.len(), 0, labels)?;
        for item in items.iter().map(AsRef::as_ref) {
            self.items.push_row(
                item.iter().map(|(name, value)| (self.attributes.intern(name.as_ref()), *value)),
            );
        }
        Ok(())
    }

    fn push_labels(&mut self, length: usize, columns: usize, labels: &[&str]) -> Result<(), Error> {
        let labelled = if self.tokens() == 0 { !labels.is_empty() } else { self.is_labelled() };
        let expected = if labelled { length } else { 0 };
        if labels.len() != expected {
            return Err(self.refuse(format!("has {} labels, expected {expected}", labels.len())));
        }
        if self.tokens() > 0 && length > 0 && columns != self.columns.len() {
            return Err(
                self.refuse(format!("has {columns} columns, expected {}", self.columns.len()))
            );
        }
        if length > 0 {
            self.columns.resize_with(columns, Column::default);
        }
        labels.iter().for_each(|label| self.labels.push(&compose(label)));
        self.lines.resize(self.tokens() + length, 0);
        self.ends.push(self.tokens());
        Ok(())
    }

    fn refuse(&self, what: impl Display) -> Error {
        Error::Data(format!("sentence {} {what}", self.sentences() + 1))
    }

    /// Says how much the sentence that was added last counts in training: 2 is as two copies.
    pub fn weigh_last(&mut self, weight: f32) {
        self.weights.resize(self.sentences(), 1.0);
        if let Some(last) = self.weights.last_mut() {
            *last = weight;
        }
    }

    /// How much a sentence counts in training.
    pub fn weight(&self, sentence: usize) -> f32 {
        *self.weights.get(sentence).unwrap_or(&1.0)
    }

    /// Removes every sentence, and keeps the memory.
    pub fn clear(&mut self) {
        for column in self.columns.iter_mut().chain([&mut self.labels]) {
            column.types.clear();
            column.ids.clear();
        }
        self.attributes.clear();
        self.items.clear();
        self.ends.clear();
        self.lines.clear();
        self.sources.clear();
        self.weights.clear();
        self.raw = Raw::default();
        self.oddities.clear();
        (self.layout, self.schema) = (None, None);
    }

    /// The number of sentences.
    pub fn sentences(&self) -> usize {
        self.ends.len()
    }

    /// The number of tokens.
    pub fn tokens(&self) -> usize {
        self.lines.len()
    }

    /// The number of columns, not counting the label; 0 for items.
    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    /// The format that it was read from.
    pub fn format(&self) -> Option<Format> {
        self.layout.as_ref().map(|layout| layout.format)
    }

    /// How its first file was read.
    pub fn schema(&self) -> Option<&Schema> {
        self.schema.as_deref()
    }

    /// The name or number in its file of each column that the templates read, in their order.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        let fields = self.layout.iter().filter_map(|layout| layout.fields.as_ref());
        fields.flat_map(|fields| fields.inputs.iter().map(|&field| &*fields.names[field]))
    }

    /// What was left out in reading, such as spans that overlap, and labels that look like slips.
    pub fn notes(&self) -> Vec<String> {
        let mut oddities = self.oddities.clone();
        oddities.sort_by_key(|&(what, _)| what);
        let note = |same: &[(&str, usize)]| {
            format!("{} {}; the first is on line {}", same.len(), same[0].0, same[0].1)
        };
        oddities
            .chunk_by(|a, b| a.0 == b.0)
            .map(note)
            .chain(near_twins(&self.labels.types, "the labels"))
            .collect()
    }

    /// The column of words, unless the tokens are items.
    pub(crate) fn word_column(&self) -> Option<&Column> {
        self.columns.get(self.layout.as_ref().map_or(0, |layout| layout.word()))
    }

    /// The tokens of each sentence, numbered through the corpus.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        (0..self.sentences()).map(|sentence| self.start(sentence)..self.ends[sentence])
    }

    /// A token's word, unless it is an item.
    pub fn word(&self, token: usize) -> Option<&str> {
        self.word_column()?.get(token)
    }

    /// The distinct words.
    pub fn vocabulary(&self) -> impl Iterator<Item = &str> {
        self.word_column().into_iter().flat_map(|words| words.types.iter())
    }

    /// A token's label, if it has one.
    pub fn label(&self, token: usize) -> Option<&str> {
        self.labels.get(token)
    }

    /// A token's line in its file or text, from 1.
    pub fn line(&self, token: usize) -> Option<usize> {
        self.lines.get(token).copied().filter(|&line| line > 0)
    }

    /// A corpus of those of the `sentences` that exist.
    pub fn select(&self, sentences: Range<usize>) -> Self {
        let mut part = Self::new();
        part.extend(self, sentences);
        part
    }

    /// Its file's layout, or that of columns with the label last.
    pub(crate) fn layout_or_plain(&self) -> Arc<Layout> {
        let (format, label) = (Format::Columns, self.columns());
        self.layout
            .clone()
            .unwrap_or_else(|| Layout { format, width: label + 1, label, fields: None }.into())
    }

    pub(crate) fn lengths(&self) -> Vec<usize> {
        self.ranges().map(|tokens| tokens.len()).collect()
    }

    /// The distinct words, after those that are `known` already.
    pub(crate) fn words(&self, known: Option<&Dictionary>) -> Result<Dictionary, Error> {
        let own = self.vocabulary();
        let all: Vocabulary =
            known.into_iter().flat_map(Dictionary::iter).chain(own).map(compose).collect();
        Ok(Dictionary::new(all.iter())?)
    }

    pub(crate) fn is_labelled(&self) -> bool {
        !self.labels.ids.is_empty()
    }

    pub(crate) fn check_labelled(&self) -> Result<(), Error> {
        if self.is_labelled() { Ok(()) } else { Err(self.error("there are no labelled tokens")) }
    }

    fn start(&self, sentence: usize) -> usize {
        sentence.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// Ends the sentence being read, unless it is empty.
    pub(crate) fn end_sentence(&mut self) {
        if self.tokens() > self.start(self.sentences()) {
            self.ends.push(self.tokens());
        }
    }

    /// Adds sentences of a corpus with the same columns.
    pub(crate) fn extend(&mut self, other: &Self, sentences: Range<usize>) {
        let end = sentences.end.min(other.sentences());
        let first = sentences.start.min(end);
        let (tokens, offset) = (other.start(first)..other.start(end), self.tokens());
        if self.layout.is_none() {
            (self.layout, self.schema) = (other.layout.clone(), other.schema.clone());
        }
        if self.raw.offsets.len() == offset {
            self.raw.extend(&other.raw, first..end, tokens.clone());
        }
        self.columns.resize_with(other.columns.len(), Column::default);
        for (column, other) in self.columns.iter_mut().zip(&other.columns) {
            column.extend(other, tokens.clone());
        }
        self.labels.extend(&other.labels, tokens.clone());
        if !other.items.is_empty() {
            let renumber = renumbering(&other.attributes, &mut self.attributes);
            self.items.append_rows(&other.items, tokens.clone(), renumber);
        }
        if !other.weights.is_empty() {
            self.weights.resize(self.sentences(), 1.0);
            self.weights.extend((first..end).map(|sentence| other.weight(sentence)));
        }
        let moved = |token: usize| offset + token.saturating_sub(tokens.start);
        self.ends.extend(other.ends[first..end].iter().map(|&end| moved(end)));
        let sources = other.sources.iter().filter(|(start, _)| *start < tokens.end);
        self.sources.extend(sources.map(|(start, source)| (moved(*start), source.clone())));
        self.lines.extend_from_slice(&other.lines[tokens]);
    }

    fn source(&self, token: usize) -> Option<&Source> {
        self.sources.iter().rfind(|(start, _)| *start <= token).map(|(_, source)| source)
    }

    /// An error about the whole corpus.
    pub(crate) fn error(&self, message: impl Display) -> Error {
        self.source(0)
            .map_or_else(|| Error::Data(message.to_string()), |file| file.error(&message).into())
    }

    fn located(&self, token: usize) -> Option<(&Source, usize)> {
        self.source(token).zip(self.line(token))
    }

    /// A token's file and line, or else its sentence.
    pub(crate) fn place(&self, token: usize) -> String {
        match self.located(token) {
            Some((file, line)) => format!("{file}:{line}"),
            None => format!("sentence {}", self.ends.partition_point(|&end| end <= token) + 1),
        }
    }

    /// An error at a token's [`Self::place`].
    pub(crate) fn error_at(&self, token: usize, message: impl Display) -> Error {
        match self.located(token) {
            Some((file, line)) => file.error_at(line, message).into(),
            None => Error::Data(format!("{}: {message}", self.place(token))),
        }
    }
}
