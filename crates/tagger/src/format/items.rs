//! Files whose tokens come with their features: CRFsuite's items and SVM-HMM's svmlight.

use std::borrow::Cow;

use trellium_io::{Block, SvmlightLine, parse_number, quoted};
use trellium_linear_chain::Examples;
use trellium_simd::find_bytes;
use trellium_text::Dictionary;

use super::dialect::Dialect;
use crate::{Corpus, Error};

/// Gives the features of a block their numbers.
struct Items<'a> {
    /// A tagger's names. Others are dropped, and these are looked up many at a time.
    known: Option<&'a Dictionary>,
    names: Vec<Cow<'a, str>>,
    values: Vec<f32>,
    /// Where each token's names end.
    ends: Vec<usize>,
}

impl<'a> Items<'a> {
    fn new(known: Option<&'a Dictionary>, block: &Block, corpus: &mut Corpus) -> Self {
        if known.is_none() {
            corpus.attributes = block.vocabulary();
        }
        Self { known, names: Vec::new(), values: Vec::new(), ends: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, corpus: &mut Corpus, name: Cow<'a, str>, value: f32) {
        if self.known.is_some() {
            self.names.push(name);
            self.values.push(value);
        } else {
            corpus.items.push(corpus.attributes.intern(&name), value);
        }
    }

    fn end_token(&mut self, corpus: &mut Corpus) {
        self.ends.push(self.names.len());
        if self.known.is_none() || self.names.len() > 1000 {
            self.flush(corpus);
        }
    }

    fn flush(&mut self, corpus: &mut Corpus) {
        let (mut ids, mut start) = (Vec::with_capacity(self.names.len()), 0);
        if let Some(known) = self.known {
            known.ids(self.names.iter().map(|name| &**name), |id| ids.push(id));
        }
        for end in self.ends.drain(..) {
            let row = ids[start..end].iter().zip(&self.values[start..end]);
            corpus.items.push_row(row.filter_map(|(&id, &value)| Some((id?, value))));
            start = end;
        }
        self.names.clear();
        self.values.clear();
    }
}

impl Dialect {
    pub(super) fn parse_crfsuite(
        &self,
        block: &Block,
        known: Option<&Dictionary>,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let separator = if self.tabs || block.text.contains('\t') { b'\t' } else { b' ' };
        let text = block.text.as_str();
        let (mut line, mut start, mut plain) = (block.first_line, 0, true);
        let (mut label, mut has_features, mut items) =
            (None, false, Items::new(known, block, corpus));
        for end in find_bytes(text.as_bytes(), [separator, b'\n', b':', b'\\']) {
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
                items.push(corpus, name, value);
                has_features = true;
            } else if !field.is_empty() {
                items.push(corpus, field.into(), 1.0);
                has_features = true;
            }
            (start, plain) = (end + 1, true);
            if mark == b'\n' {
                match (label.take().unwrap_or_default(), std::mem::take(&mut has_features)) {
                    ("", false) => corpus.end_sentence(),
                    (text, false) if text.starts_with("# ") => {}
                    (text, false) if let Some(weight) = text.strip_prefix("@weight:") => {
                        let weight = parse_number(weight.trim()).filter(|weight| {
                            (0.0..=f64::from(Examples::MAX_WEIGHT)).contains(weight)
                        });
                        let expected = || {
                            self.source.error_at(
                                line,
                                format!(
                                    "found {}, expected a weight of 0 to {:e}",
                                    quoted(text),
                                    Examples::MAX_WEIGHT
                                ),
                            )
                        };
                        corpus.weights.resize(corpus.sentences(), 1.0);
                        corpus.weights.push(weight.ok_or_else(expected)? as f32);
                    }
                    (text, false) if text.contains(' ') => {
                        let what = "expected a label and its features, with tabs between";
                        let message = format!("found {}, {what}", quoted(text));
                        return Err(self.source.error_at(line, message).into());
                    }
                    (label, _) => self.end_item(&unescape(label), line, &mut items, corpus)?,
                }
                line += 1;
            }
        }
        items.flush(corpus);
        Ok(())
    }

    pub(super) fn parse_svmlight(
        &self,
        block: &Block,
        known: Option<&Dictionary>,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let (mut sentence, mut items) = (None, Items::new(known, block, corpus));
        for (number, line) in block.lines() {
            let (fault, mut fits) =
                (|message: String| self.source.error_at(number, message), Ok(()));
            let parsed = SvmlightLine::parse(line, |name, value| match single(name, value) {
                Ok(value) => items.push(
                    corpus,
                    SvmlightLine::name(name, |id| {
                        known.is_some_and(|known| known.id(id).is_some())
                    })
                    .into(),
                    value,
                ),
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
            self.end_item(parsed.label.unwrap_or_default(), number, &mut items, corpus)?;
        }
        items.flush(corpus);
        Ok(())
    }

    fn end_item(
        &self,
        label: &str,
        line: usize,
        items: &mut Items,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        if self.strict && label.is_empty() {
            return Err(self.source.error_at(line, "the line does not start with a label").into());
        }
        corpus.labels.push(label);
        items.end_token(corpus);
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
