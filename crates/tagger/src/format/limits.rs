//! Refusing, before any large allocation, corpora that are too large or are read the wrong way.

use std::ops::Range;

use trellium_io::{Block, Setting, quoted};
use trellium_linear_chain::MAX_LABELS;

use crate::{Corpus, Error, Format};

impl Corpus {
    /// The most for one sentence's tokens × the labels.
    pub const MAX_TRELLIS: usize = 1 << 28;
    /// The most for one sentence's tokens × the length of its n-best list.
    pub const MAX_N_BEST_TOKENS: usize = 1 << 24;

    /// Checks the sentences against [`Self::MAX_TRELLIS`].
    pub(crate) fn check_trellis(&self, labels: usize) -> Result<(), Error> {
        let most = Self::MAX_TRELLIS / labels.max(1);
        self.check_lengths(most, || format!("for {labels} labels; split it into sentences"))
    }

    /// Checks the sentences against [`Self::MAX_N_BEST_TOKENS`].
    pub(crate) fn check_n_best(&self, n: usize) -> Result<(), Error> {
        let most = Self::MAX_N_BEST_TOKENS / n.max(1);
        self.check_lengths(most, || format!("for the {n} best; split it, or ask for fewer"))
    }

    fn check_lengths(&self, most: usize, rest: impl Fn() -> String) -> Result<(), Error> {
        let refuse = |tokens: Range<usize>| {
            let length = tokens.len();
            let what = format!("the sentence has {length} tokens, above the limit of {most}");
            Err(self.error_at(tokens.start, format!("{what} {}", rest())))
        };
        self.ranges().find(|tokens| tokens.len() > most).map_or(Ok(()), refuse)
    }

    /// Checks a corpus that was read for training. Words hardly repeat and phrases have spaces,
    /// which tells both from the largest real tag sets.
    pub(super) fn check_labels(&self) -> Result<(), Error> {
        let (labels, tokens) = (&self.labels.types, self.tokens());
        let count = labels.len();
        let phrases = labels.iter().filter(|label| label.contains(' ')).count();
        let words = self.word_column().into_iter().flat_map(|words| words.types.iter());
        let mut phrases_as_words = words.clone().filter(|word| word.split(' ').count() > 3);
        if 2 * phrases_as_words.clone().count() > words.count() {
            let example = quoted(phrases_as_words.next().unwrap_or_default());
            let error = self.error(format!("the words are whole phrases, such as {example}; give each token a row, or use JSON Lines"));
            return Err(error.remedy("or name the column of words with", Setting::Word, ""));
        }
        if self.columns() > 0 && tokens >= 20 && self.sentences() == tokens {
            let format = self.format().map(|format| format.to_string()).unwrap_or_default();
            let error = self
                .error(format!("read as {format}, each of the {tokens} sentences has one token"));
            return Err(error.remedy("name the layout with", Setting::Format, "").remedy(
                "or the column of sentences with",
                Setting::Sequence,
                "",
            ));
        }
        if count > 300 && (4 * count > tokens || 2 * phrases > count)
            || count > 20 && 4 * count > 3 * tokens
        {
            let examples = [0, 1, 2].map(|id| quoted(&labels[id])).join(", ");
            return Err(self
                .error(format!(
                    "{count} labels on {tokens} tokens ({examples} …) look like free text"
                ))
                .about_labels());
        }
        // Training refuses a larger count in its own words.
        if count > MAX_LABELS { Ok(()) } else { self.check_trellis(count) }
    }

    /// Cuts the `block` that this corpus was read from between sentences, after about every
    /// `tokens` tokens.
    pub(super) fn pieces(&self, block: &Block, tokens: usize) -> Vec<Block> {
        let (mut pieces, mut lines, mut start) = (Vec::new(), block.lines().peekable(), 0);
        let mut piece = |last: usize, next: usize| {
            let first_line = lines.peek().map_or(0, |&(number, _)| number);
            let mut text = String::new();
            // Comments before the next sentence belong to it.
            while let Some((number, line)) = lines.next_if(|&(number, _)| number < next) {
                text.extend([line, "\n"]);
                if number > last && line.trim_ascii().is_empty() {
                    break;
                }
            }
            pieces.push(Block { text, first_line });
        };
        for sentence in self.ranges() {
            // Prose is cut only between paragraphs.
            let may_cut = || {
                self.format() != Some(Format::Prose)
                    || self.lines[sentence.start] > self.lines[sentence.start - 1] + 1
            };
            if sentence.start - start >= tokens.max(1) && may_cut() {
                piece(self.lines[sentence.start - 1], self.lines[sentence.start]);
                start = sentence.start;
            }
        }
        piece(usize::MAX, usize::MAX);
        pieces
    }
}
