//! Files whose tokens come with their features: CRFsuite's items and SVM-HMM's svmlight.

use std::borrow::Cow;

use trellium_io::{Block, SvmlightLine, Vocabulary, quoted};
use trellium_simd::{Simd, SimdBase, SimdMask, dispatch};

use super::dialect::Dialect;
use crate::{Corpus, Error};

/// Adds a feature to the token being read. With `known` names, others are dropped at once.
#[inline(always)]
fn push(corpus: &mut Corpus, known: Option<&Vocabulary>, name: &str, value: f32) {
    if let Some(id) =
        known.map_or_else(|| Some(corpus.attributes.intern(name)), |known| known.id(name))
    {
        corpus.items.push(id, value);
    }
}

impl Dialect {
    pub(super) fn parse_crfsuite(
        &self,
        block: &Block,
        known: Option<&Vocabulary>,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let separator = if self.tabs || block.text.contains('\t') { b'\t' } else { b' ' };
        let (text, mut marks) = (block.text.as_str(), Vec::new());
        dispatch!(simd => find_marks(simd, text.as_bytes(), [separator, b'\n', b':', b'\\'], &mut marks));
        let (mut line, mut start, mut plain) = (block.first_line, 0, true);
        let (mut label, mut has_features) = (None, false);
        for end in marks {
            let mark = text.as_bytes()[end];
            if mark != separator && mark != b'\n' {
                plain = false;
                continue;
            }
            let field = text[start..end].trim_ascii();
            if label.is_none() {
                label = Some(field).filter(|field| separator == b'\t' || !field.is_empty());
            } else if !plain {
                let (name, value) =
                    attribute(field).map_err(|message| self.source.error_at(line, message))?;
                push(corpus, known, &name, value);
                has_features = true;
            } else if !field.is_empty() {
                push(corpus, known, field, 1.0);
                has_features = true;
            }
            (start, plain) = (end + 1, true);
            if mark == b'\n' {
                match (label.take().unwrap_or_default(), std::mem::take(&mut has_features)) {
                    ("", false) => corpus.end_sentence(),
                    (text, false) if text.starts_with("# ") => {}
                    (text, false) if text.contains(' ') => {
                        let what = "expected a label and its features, with tabs between";
                        let message = format!("found {}, {what}", quoted(text));
                        return Err(self.source.error_at(line, message).into());
                    }
                    (label, _) => self.end_item(&unescape(label), line, corpus)?,
                }
                line += 1;
            }
        }
        Ok(())
    }

    pub(super) fn parse_svmlight(
        &self,
        block: &Block,
        known: Option<&Vocabulary>,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let mut sentence = None;
        for (number, line) in block.lines() {
            let (fault, mut fits) =
                (|message: String| self.source.error_at(number, message), Ok(()));
            let parsed = SvmlightLine::parse(line, |name, value| match single(name, value) {
                Ok(value) => push(corpus, known, name, value),
                Err(message) => fits = Err(message),
            });
            let Some(parsed) = fits.and(parsed).map_err(fault)? else { continue };
            let group = parsed
                .group
                .ok_or_else(|| fault("the line has no qid:N to name its sentence".to_owned()))?;
            if parsed.weight.is_some() {
                return Err(fault("taggers do not weigh tokens; remove cost:".to_owned()).into());
            }
            if sentence.replace(group) != Some(group) {
                corpus.end_sentence();
            }
            self.end_item(parsed.label.unwrap_or_default(), number, corpus)?;
        }
        Ok(())
    }

    fn end_item(&self, label: &str, line: usize, corpus: &mut Corpus) -> Result<(), Error> {
        if self.strict && label.is_empty() {
            return Err(self.source.error_at(line, "the line does not start with a label").into());
        }
        corpus.labels.push(label);
        corpus.items.end_row();
        corpus.lines.push(line);
        Ok(())
    }
}

/// Where the last sentence of a block of svmlight starts. It may go on in the next block.
pub(super) fn last_sentence_start(block: &Block) -> usize {
    let (mut start, mut last) = (block.text.len(), None);
    for line in block.text.split_inclusive('\n').rev() {
        let group = SvmlightLine::parse(line, |_, _| {}).ok().flatten().and_then(|line| line.group);
        if group.is_some_and(|group| *last.get_or_insert(group) != group) {
            break;
        }
        start -= line.len();
    }
    start
}

/// The offsets of the `wanted` bytes. They are too dense for a search that restarts at each.
#[inline(always)]
fn find_marks<S: Simd>(simd: S, bytes: &[u8], wanted: [u8; 4], marks: &mut Vec<usize>) {
    let chunks = bytes.chunks_exact(S::u8s::LEN);
    let rest = bytes.len() - chunks.remainder().len();
    marks.reserve(bytes.len() / 6);
    for (index, chunk) in chunks.enumerate() {
        let chunk = S::u8s::from_slice(simd, chunk);
        let found = chunk.simd_eq(wanted[0])
            | chunk.simd_eq(wanted[1])
            | chunk.simd_eq(wanted[2])
            | chunk.simd_eq(wanted[3]);
        let mut bits = found.to_bitmask();
        marks.extend((0..bits.count_ones()).map(|_| {
            let at = index * S::u8s::LEN + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            at
        }));
    }
    marks.extend((rest..bytes.len()).filter(|&at| wanted.contains(&bytes[at])));
}

/// A feature's name and value. Only a number after the last unescaped colon is a value.
fn attribute(field: &str) -> Result<(Cow<'_, str>, f32), String> {
    let escaped =
        |at: usize| field[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
    let colon = field.rmatch_indices(':').map(|(at, _)| at).find(|&at| !escaped(at));
    match colon.and_then(|at| Some((&field[..at], field[at + 1..].parse::<f64>().ok()?))) {
        Some((name, value)) => Ok((unescape(name), single(name, value)?)),
        None => Ok((unescape(field), 1.0)),
    }
}

fn single(name: &str, value: f64) -> Result<f32, String> {
    let fault = || {
        format!(
            "feature {} has the value {value:e}, expected a finite number below 3e38",
            quoted(name)
        )
    };
    Some(value as f32).filter(|value| value.is_finite()).ok_or_else(fault)
}

/// Reads `\:` as `:` and `\\` as `\`. Any other backslash stands for itself.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return Cow::Borrowed(text);
    }
    let mut marks = text.chars().peekable();
    let plain = std::iter::from_fn(|| {
        let mark = marks.next()?;
        Some(marks.next_if(|next| mark == '\\' && matches!(next, ':' | '\\')).unwrap_or(mark))
    });
    Cow::Owned(plain.collect())
}
