//! What is counted, and with how much memory.

use std::fmt::{self, Display};
use std::path::PathBuf;

use trellium_text::{Words, compose};

use crate::{Counter, Counts, Error};

/// The widest window.
pub const MAX_WINDOW: usize = 1000;
/// The most distinct words in one document, which then has 450 million pairs.
pub const MAX_DOCUMENT_WORDS: usize = 30_000;
/// The smallest memory budget, in bytes.
pub const MIN_MEMORY: usize = 64 << 10;

/// Which words make a pair. No pair crosses a line or a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    /// A word and each word up to this many places after it. N is the number of pairs, and C(x)
    /// and C(y) count the pairs with x first and with y second.
    Window(usize),
    /// As a window, with every pair counted in both orders.
    SymmetricWindow(usize),
    /// Two different words of one document. N is the number of documents that have words, and
    /// each C counts documents.
    Document,
}

impl Pairing {
    /// Bigrams.
    pub const ADJACENT: Self = Self::Window(1);

    /// Whether (x, y) and (y, x) are the same pair.
    pub fn is_symmetric(self) -> bool {
        !matches!(self, Self::Window(_))
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Window(1..=MAX_WINDOW) | Self::SymmetricWindow(1..=MAX_WINDOW) => Ok(()),
            Self::Window(width) | Self::SymmetricWindow(width) => Err(Error::Window(width)),
            Self::Document => Ok(()),
        }
    }
}

impl Display for Pairing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Window(1) => write!(formatter, "adjacent pairs"),
            Self::Window(width) => write!(formatter, "ordered pairs up to {width} apart"),
            Self::SymmetricWindow(width) => {
                write!(formatter, "unordered pairs up to {width} apart")
            }
            Self::Document => write!(formatter, "pairs within documents"),
        }
    }
}

/// How text becomes words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Splitting {
    /// At Unicode word boundaries, in lower case, without punctuation.
    Words,
    /// At white space, with every token as it is given.
    Tokens,
    /// As `Words`, and no window crosses the end of a sentence.
    #[default]
    Sentences,
}

impl Splitting {
    /// The words of `text` as a table with this splitting spells them.
    pub fn split(self, text: &str) -> Vec<String> {
        let mut words = Vec::new();
        self.each(&compose(text), &mut Words::new(), |word| words.push(word.to_owned()));
        words
    }

    #[inline]
    pub(crate) fn each(self, text: &str, words: &mut Words, emit: impl FnMut(&str)) {
        match self {
            Self::Words | Self::Sentences => words.split(text, emit),
            Self::Tokens if text.is_ascii() => text.split_ascii_whitespace().for_each(emit),
            Self::Tokens => text.split_whitespace().for_each(emit),
        }
    }
}

impl Display for Splitting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(
            ["lower-cased words", "given tokens", "lower-cased words within sentences"]
                [*self as usize],
        )
    }
}

/// The settings of a count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counting {
    pub(crate) pairing: Pairing,
    pub(crate) splitting: Splitting,
    pub(crate) memory: usize,
    pub(crate) spill_folder: Option<PathBuf>,
}

impl Counting {
    /// Counts `pairing` over lower-cased words within sentences, in 1 GiB.
    pub fn new(pairing: Pairing) -> Self {
        Self { pairing, splitting: Splitting::Sentences, memory: 1 << 30, spill_folder: None }
    }

    /// How text becomes words.
    pub fn splitting(self, splitting: Splitting) -> Self {
        Self { splitting, ..self }
    }

    /// About how many bytes to use. Pairs past that go to a temporary file, and counts stay
    /// exact. The distinct words always stay in memory, at about 100 bytes each.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Where temporary files go, in place of the system's folder. They have no name, so they
    /// vanish however the process ends.
    pub fn spill_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { spill_folder: Some(folder.into()), ..self }
    }

    /// Checks the settings, and starts a count.
    pub fn start(&self) -> Result<Counter, Error> {
        self.pairing.check()?;
        if self.memory < MIN_MEMORY {
            return Err(Error::Memory(self.memory));
        }
        // Where documents are counted, their sentences make no difference.
        let is_plain = (self.pairing, self.splitting) == (Pairing::Document, Splitting::Sentences);
        Counter::new(&Self {
            splitting: if is_plain { Splitting::Words } else { self.splitting },
            ..self.clone()
        })
    }

    /// Counts `documents`, in parallel.
    pub fn count(&self, documents: &[impl AsRef<str> + Sync]) -> Result<Counts, Error> {
        let mut counter = self.start()?;
        counter.add_documents(documents)?;
        counter.finish()
    }
}
