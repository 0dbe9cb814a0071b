//! What is known about a file before it is opened.

use std::sync::Arc;

use trellium_io::TableOptions;

use crate::Tagger;
use crate::layout::{Format, Layout};

/// What the user has said, and what the training data was like. Columns go by name or number.
#[derive(Clone, Debug, Default)]
pub(super) struct Choices<'a> {
    pub(super) format: Option<Format>,
    pub(super) table: TableOptions,
    pub(super) label: Option<String>,
    pub(super) word: Option<String>,
    pub(super) sequence: Option<String>,
    pub(super) columns: Vec<String>,
    pub(super) ignored: Vec<String>,
    /// Whether a token may lack its label.
    pub(super) partial: bool,
    /// How many columns the user's own templates read.
    pub(super) template_columns: Option<usize>,
    /// The layout of the training data.
    pub(super) like: Option<Arc<Layout>>,
    /// The tagger that will read the sentences.
    pub(super) tagger: Option<&'a Tagger>,
}

impl Choices<'_> {
    /// Whether the user has said which columns to read.
    pub(super) fn names_inputs(&self) -> bool {
        self.word.is_some() || !self.columns.is_empty() || !self.ignored.is_empty()
    }

    /// Whether the tagger has `label`. With fixed labels, a token may also be left free or given a choice.
    pub(super) fn is_label(&self, label: &str) -> bool {
        let is_known =
            |label: &str| self.tagger.is_none_or(|tagger| tagger.tagset.labels.id(label).is_some());
        is_known(label) || matches!(label, "_" | "?") || label.split('|').all(is_known)
    }
}
