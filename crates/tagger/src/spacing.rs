//! A likely text for a corpus that has only tokens.

use std::borrow::Cow;

use trellium_text::ends_sentence;

use crate::Corpus;
use crate::raw::Raw;

/// Marks that some corpora keep within words, and others split off.
const LINKS: [&str; 5] = ["-", "/", "'", "’", "_"];

/// Whether `letter` is of a script, or a full-width mark, that is written without spaces.
pub(crate) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{30FF}'
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FFEF}' | '\u{20000}'..='\u{3FFFF}')
}

fn leans_left(word: &str) -> bool {
    let is_clitic = word.strip_prefix(['\'', '’']).is_some_and(|rest| {
        (1..=2).contains(&rest.len()) && rest.bytes().all(|byte| byte.is_ascii_alphabetic())
    });
    is_clitic
        || matches!(word, "n't" | "n’t" | "N'T" | "''")
        || word.chars().all(|mark| ".,;:!?%)]}…»”’।،؟".contains(mark))
}

fn leans_right(word: &str) -> bool {
    let is_elided = word.len() <= 7
        && word.strip_suffix(['\'', '’']).is_some_and(|rest| {
            rest.ends_with(|last: char| "cdjlmnstuCDJLMNSTU".contains(last))
                && !rest.ends_with("in")
        });
    is_elided
        || matches!(
            word,
            "(" | "[" | "{" | "¿" | "¡" | "«" | "“" | "‘" | "„" | "``" | "$" | "£" | "#" | "@"
        )
}

impl Corpus {
    /// Whether the corpus shows how its tokens were written: CoNLL-U with `# text` or `SpaceAfter`, or
    /// a text with spans.
    pub fn has_text(&self) -> bool {
        let is_known =
            |token| self.format() != Some(crate::Format::Conllu) || self.raw.is_joined(token);
        self.raw.offsets.len() == self.tokens()
            && self.raw.origins.len() == self.sentences()
            && (0..self.tokens()).any(is_known)
    }

    /// Whether nearly every token is one character.
    pub(crate) fn is_of_characters(&self) -> bool {
        let is_long =
            |&token: &usize| self.word(token).is_some_and(|word| word.chars().nth(1).is_some());
        100 * (0..self.tokens()).filter(is_long).count() < self.tokens()
    }

    /// The corpus's own text, or else its tokens with the spacing that people write.
    pub(crate) fn natural_text(&self) -> Cow<'_, Raw> {
        if self.has_text() {
            return Cow::Borrowed(&self.raw);
        }
        let word = |token: usize| self.word(token).unwrap_or_default();
        let (links, mut raw, mut goes_on) = (self.split_links(), Raw::default(), false);
        let are_characters = self.is_of_characters();
        for tokens in self.ranges() {
            raw.start_sentence(!goes_on);
            let (mut quotes, mut joins_next) = (0, false);
            for token in tokens.clone() {
                let (own, is_first) = (word(token), token == tokens.start);
                let is_link = !is_first
                    && token + 1 < tokens.end
                    && links.contains(&own)
                    && self.is_between_words(token);
                quotes += usize::from(own == "\"");
                let (opens, closes) =
                    (own == "\"" && quotes % 2 == 1, own == "\"" && quotes % 2 == 0);
                let is_wide = own.starts_with(is_unspaced) || raw.text.ends_with(is_unspaced);
                let leans = are_characters || joins_next || is_link || closes || leans_left(own);
                raw.push(own, is_wide || !is_first && leans);
                joins_next = is_link || opens || leans_right(own);
            }
            goes_on = ends_sentence(&raw.text, "");
        }
        Cow::Owned(raw)
    }

    fn is_between_words(&self, token: usize) -> bool {
        self.word(token.wrapping_sub(1)).is_some_and(|word| word.ends_with(char::is_alphanumeric))
            && self.word(token + 1).is_some_and(|word| word.starts_with(char::is_alphanumeric))
    }

    /// The [`LINKS`] that are far more often a token between two words than part of one.
    fn split_links(&self) -> Vec<&'static str> {
        let mut balance = [0_isize; LINKS.len()];
        for (token, word) in (0..self.tokens()).filter_map(|token| Some((token, self.word(token)?)))
        {
            if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                continue;
            }
            for (balance, link) in balance.iter_mut().zip(LINKS) {
                if word == link {
                    *balance += isize::from(self.is_between_words(token));
                } else if word.contains(link) {
                    *balance -= 2;
                }
            }
        }
        LINKS
            .into_iter()
            .zip(balance)
            .filter(|&(_, balance)| balance > 0)
            .map(|(link, _)| link)
            .collect()
    }
}
