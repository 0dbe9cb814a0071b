//! Lists of phrases, found on whole tokens.

use std::io;
use std::path::Path;

use trellium_io::{Payload, PayloadWriter, Text};
use trellium_text::{Dictionary, compose};

use crate::{Corpus, Error};

/// A named list of phrases, such as cities. A tagger learns how far to trust it.
///
/// A phrase matches whole tokens, in any letter case and however it is split into them.
#[derive(Clone, Debug)]
pub struct Gazetteer {
    name: String,
    /// The [`key`] of each phrase, in ascending order.
    phrases: Dictionary,
}

fn key(phrase: &str) -> String {
    let letters = String::from_iter(
        compose(phrase).chars().filter(|mark| !mark.is_whitespace()).flat_map(char::to_lowercase),
    );
    letters.replace('’', "'")
}

/// A token's place in a phrase.
const PLACES: [&str; 4] = ["first", "inner", "last", "only"];

impl Gazetteer {
    /// A token has a feature for its place, one for its place and its case, and one for each neighbour's place.
    pub(super) const FEATURES: usize = 5 * PLACES.len();

    /// A list of these `phrases`.
    pub fn new(
        name: impl Into<String>,
        phrases: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Self, Error> {
        let mut keys = Vec::from_iter(
            phrases.into_iter().map(|phrase| key(phrase.as_ref())).filter(|key| !key.is_empty()),
        );
        keys.sort_unstable();
        keys.dedup();
        Ok(Self { name: name.into(), phrases: Dictionary::new(keys.iter().map(String::as_str))? })
    }

    /// Reads a file with a phrase a line. What follows a tab is passed over.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_text(Text::from_path(path, None)?)
    }

    /// As [`Self::from_path`], from any text.
    pub fn from_text(text: Text) -> Result<Self, Error> {
        let (source, block) = (text.source().clone(), text.read_all()?);
        let path = source.to_string();
        let name = Path::new(&path).file_prefix().unwrap_or_default().to_string_lossy();
        let list = Self::new(
            name,
            block.lines().filter_map(|(_, line)| line.trim_start().split('\t').next()),
        )?;
        if list.phrases.is_empty() {
            Err(source.error("the list has no phrases").into())
        } else {
            Ok(list)
        }
    }

    /// The first phrase that is not below `key`.
    fn first_from(&self, key: &str) -> Option<&str> {
        let (mut low, mut high) = (0, self.phrases.len() as u32);
        while low < high {
            let middle = low.midpoint(high);
            if &self.phrases[middle] < key { low = middle + 1 } else { high = middle }
        }
        ((low as usize) < self.phrases.len()).then(|| &self.phrases[low])
    }

    /// For each token of `corpus`, a bit for each of its features. The longest phrase wins, from the left.
    pub(super) fn features(&self, corpus: &Corpus) -> Vec<u32> {
        let mut bits = vec![0; corpus.tokens()];
        let Some(column) = corpus.word_column() else { return bits };
        let starts = |key: &str| {
            !key.is_empty() && self.first_from(key).is_some_and(|phrase| phrase.starts_with(key))
        };
        let types = Vec::from_iter(column.types.iter().map(key).map(|key| (starts(&key), key)));
        let mut phrase = String::new();
        for tokens in corpus.ranges() {
            let mut start = tokens.start;
            while start < tokens.end {
                let mut end = start;
                phrase.clear();
                for token in (start..tokens.end).take_while(|_| types[column.ids[start] as usize].0)
                {
                    phrase.push_str(&types[column.ids[token] as usize].1);
                    match self.first_from(&phrase) {
                        Some(found) if found == phrase => end = token + 1,
                        Some(found) if found.starts_with(&phrase) => {}
                        _ => break,
                    }
                }
                let is_small =
                    end > start && column.types[column.ids[start]].starts_with(char::is_lowercase);
                for token in start..end {
                    let place = match (token == start, token + 1 == end) {
                        (true, false) => 0b1,
                        (false, false) => 0b10,
                        (false, true) => 0b100,
                        (true, true) => 0b1000,
                    };
                    bits[token] |= place | place << if is_small { 8 } else { 4 };
                    for (other, shift) in [(token + 1, 12), (token.wrapping_sub(1), 16)] {
                        if tokens.contains(&other) {
                            bits[other] |= place << shift;
                        }
                    }
                }
                start = end.max(start + 1);
            }
        }
        bits
    }

    pub(super) fn feature_name(&self, feature: usize) -> String {
        let sort = ["", "&capital", "&small", "[-1]", "[1]"][feature / PLACES.len()];
        format!("{}{sort}:{}", self.name, PLACES[feature % PLACES.len()])
    }

    pub(super) fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        file.value(&self.name)?;
        file.dictionary(&self.phrases)
    }

    pub(super) fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        Ok(Self { name: file.value()?, phrases: file.dictionary()? })
    }
}
