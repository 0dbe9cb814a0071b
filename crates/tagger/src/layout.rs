//! The formats of corpus files, and what a tagger remembers of the one that it was trained on.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The number of tag groups in the problem set.
pub(crate) const ASSIGNMENT_LABELS: usize = 10;
/// The number of values that its five features can take between them.
pub(crate) const ASSIGNMENT_FEATURES: usize = 1 + 2 + 2 + 201 + 201;

/// The layout of a corpus file.
// Saved taggers hold the position of a variant: add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// CoNLL-U, or CoNLL-U Plus. Only lines with an integer id are tokens.
    Conllu,
    /// A token a line, in columns, with a blank line after each sentence.
    Columns,
    /// CRFsuite's items: a label, then `name` or `name:value` for each feature.
    Crfsuite,
    /// The problem set's files: one sentence each, as `token,tag,bias,capital,capitals,prefix,suffix`.
    Assignment,
    /// A sentence a line, of `word/TAG`.
    Slash,
    /// A sentence a line, of `word_TAG`.
    Underscore,
    /// SVM-HMM's svmlight: `label qid:SENTENCE id:value …`.
    Svmlight,
    /// A sentence a line, unlabelled. It is split into words as the training data was.
    Text,
    /// A sentence a line, unlabelled and already split at spaces.
    Tokens,
    /// A token a row, with commas, semicolons or bars between its cells.
    Csv,
    /// A JSON object a sentence, with lists of tokens and labels, or with a text and its spans.
    JsonLines,
    /// Free text, unlabelled. Blank lines end paragraphs, and sentences are found.
    Prose,
}

impl Format {
    /// Every format and its name.
    pub const NAMES: [(&str, Self); 12] = [
        ("conllu", Self::Conllu),
        ("columns", Self::Columns),
        ("crfsuite", Self::Crfsuite),
        ("assignment", Self::Assignment),
        ("slash", Self::Slash),
        ("underscore", Self::Underscore),
        ("svmlight", Self::Svmlight),
        ("text", Self::Text),
        ("tokens", Self::Tokens),
        ("csv", Self::Csv),
        ("jsonl", Self::JsonLines),
        ("prose", Self::Prose),
    ];

    /// Whether tokens come with their features, in place of words.
    pub fn holds_items(self) -> bool {
        matches!(self, Self::Crfsuite | Self::Svmlight)
    }

    /// What joins a word and its label in running text.
    pub(crate) fn joiner(self) -> Option<char> {
        match self {
            Self::Slash => Some('/'),
            Self::Underscore => Some('_'),
            _ => None,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(Self::NAMES[*self as usize].0)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = || Self::NAMES.map(|(name, _)| name).join(", ");
        found.map(|&(_, format)| format).ok_or_else(|| format!("expected one of {}", names()))
    }
}

/// Where the labels and the other columns were in a corpus's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) format: Format,
    /// The columns that were read, the label included.
    pub(crate) width: usize,
    /// The label's place among them.
    pub(crate) label: usize,
    /// Their places in the file, where that is known and the format has a choice.
    pub(crate) fields: Option<Fields>,
}

/// Columns of a file, counted from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fields {
    /// The name of each, or its number if the file has no header.
    pub(crate) names: Vec<String>,
    pub(crate) has_header: bool,
    /// Those that the templates read, in their order.
    pub(crate) inputs: Vec<usize>,
    pub(crate) word: usize,
    pub(crate) label: usize,
    /// Those that change where a sentence starts.
    pub(crate) sequence: Vec<usize>,
}

impl Layout {
    /// The word's place among the columns that the templates read.
    pub(crate) fn word(&self) -> usize {
        let place = |fields: &Fields| fields.inputs.iter().position(|&field| field == fields.word);
        self.fields.as_ref().and_then(place).unwrap_or(0)
    }

    /// Whether a layout from a saved file makes sense.
    pub(crate) fn is_valid(&self) -> bool {
        let is_sound = |Fields { names, inputs, word, label, sequence, .. }: &Fields| {
            inputs.contains(word)
                && inputs.iter().chain(sequence).chain([label]).all(|&field| field < names.len())
        };
        self.label <= self.width
            && self.width < usize::MAX
            && self.fields.as_ref().is_none_or(is_sound)
    }
}
