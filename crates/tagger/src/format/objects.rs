//! JSON Lines: an object with a list for each column, or with a text and its spans.

use std::ops::Range;

use serde_json::{Map, Value};
use trellium_io::{Block, Header, Name, Record, Setting, Source, json_object, quoted};
use trellium_text::Vocabulary;

use super::choices::Choices;
use super::dialect::{Dialect, SpanShape};
use crate::tokeniser::{Splitter, words_by_rule};
use crate::{Corpus, Error, Tagger};

type Object = Map<String, Value>;

/// The objects that decide.
const SAMPLE: usize = 300;

/// What the objects of a file hold.
pub(super) enum Objects {
    /// The fields with an item for each token, and the first tokens.
    Lists(Vec<String>, Vec<Record>),
    /// The field of the text and that of its spans.
    Spans([String; 2], SpanShape),
}

/// A span, in code points.
struct Span {
    range: Range<usize>,
    kind: String,
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Null => Some(String::new()),
        Value::Array(_) | Value::Object(_) => None,
        other => Some(other.to_string()),
    }
}

fn scalars(value: Option<&Value>) -> Option<Vec<String>> {
    value?.as_array()?.iter().map(scalar).collect()
}

fn range(value: &Value) -> Option<Range<usize>> {
    let edge = |at: usize, keys: [&str; 4]| {
        value
            .get(at)
            .or_else(|| keys.iter().find_map(|&key| value.get(key)))?
            .as_u64()?
            .try_into()
            .ok()
    };
    Some(
        edge(0, ["start", "start_offset", "start_char", "begin"])?
            ..edge(1, ["end", "end_offset", "end_char", "stop"])?,
    )
}

fn span(value: &Value) -> Option<Span> {
    let keys = ["label", "type", "labels", "tag", "entity_group", "entity", "entity_type"];
    let kind = value.get(2).or_else(|| keys.iter().find_map(|&key| value.get(key)))?;
    Some(Span {
        range: range(value)?,
        kind: scalar(kind.get(0).unwrap_or(kind))?.trim().to_owned(),
    })
}

/// What the first objects of `block` hold.
pub(super) fn sample(
    block: &Block,
    source: &Source,
    choices: &Choices,
    strict: bool,
) -> Result<Objects, trellium_io::Error> {
    let mut objects = Vec::new();
    for (line, json) in block.lines().take(SAMPLE) {
        objects.extend(json_object(json).map_err(|what| source.error_at(line, what))?);
    }
    let keys = Vocabulary::from_iter(objects.iter().flat_map(Object::keys));
    let keys = Vec::from_iter(keys.iter().map(str::to_owned));
    let header = Header::named(source.clone(), &keys)?;
    let chosen = |name: &Option<String>| {
        name.as_deref().map(|name| header.choose(name).map(|at| &keys[at])).transpose()
    };
    let (word, label) = (chosen(&choices.word)?, chosen(&choices.label)?);
    let values = |key: &String| {
        Vec::from_iter(objects.iter().filter_map(|object| object.get(key))).into_iter()
    };
    let first_item = |key: &String| values(key).find_map(|value| value.get(0));

    let is_words = |key: &&String| {
        first_item(key).is_some_and(Value::is_string)
            && (word.is_some() || Name::of(key) != Some(Name::Label))
    };
    let mut lists = keys.iter().filter(|key| word.is_none_or(|word| word == *key)).filter(is_words);
    let words = lists.clone().find(|key| Name::of(key) == Some(Name::Word)).or(lists.next());
    let length = |object: &Object, key: &str| scalars(object.get(key)).map(|list| list.len());
    let is_column = |key: &&String| {
        words.is_some_and(|words| {
            2 * objects
                .iter()
                .filter(|object| {
                    length(object, key).is_some() && length(object, key) == length(object, words)
                })
                .count()
                > objects.len()
        })
    };
    let columns = Vec::from_iter(keys.iter().filter(is_column).cloned());

    let is_text =
        |key: &&String| word.is_none_or(|word| word == *key) && values(key).any(Value::is_string);
    let size = |key: &&String| {
        (
            Name::of(key) == Some(Name::Text),
            values(key).filter_map(Value::as_str).map(str::len).sum::<usize>(),
        )
    };
    let text = keys.iter().filter(is_text).max_by_key(size);
    let is_spans = |key: &&String| {
        label.is_none_or(|label| label == *key)
            && Name::of(key) != Some(Name::Word)
            && first_item(key).and_then(span).is_some()
    };
    let spans = keys.iter().find(is_spans);
    let shape = if spans.and_then(first_item).is_some_and(Value::is_array) {
        SpanShape::List
    } else {
        SpanShape::Object
    };
    // The first objects may have no spans at all.
    let empty = || {
        keys.iter().find(|key| {
            label.is_none_or(|label| label == *key)
                && values(key).all(|value| value.as_array().is_some_and(Vec::is_empty))
        })
    };

    if columns.len() > usize::from(strict)
        && (columns.len() > 1 || spans.is_none() || text.is_none())
    {
        let mut rows = Vec::new();
        for object in &objects {
            let lists = Vec::from_iter(columns.iter().filter_map(|key| scalars(object.get(key))));
            let row = |at| Record {
                line: 0,
                cells: lists.iter().filter_map(|list| list.get(at).cloned()).collect(),
            };
            rows.extend((0..lists.first().map_or(0, Vec::len)).map(row));
        }
        return Ok(Objects::Lists(columns, rows));
    }
    match (text, spans.or_else(empty)) {
        (Some(text), Some(spans)) => Ok(Objects::Spans([text.clone(), spans.clone()], shape)),
        (Some(text), None) if !strict => {
            Ok(Objects::Spans([text.clone(), format!("spans of {text}")], shape))
        }
        _ => {
            let found = Vec::from_iter(keys.iter().take(20).map(|key| quoted(key))).join(", ");
            let expected =
                "expected lists of tokens and labels of one length, or a text and its spans";
            let error = source.error(format!("the objects have the fields {found}; {expected}"));
            Err(error.remedy("name the field of tokens or text with", Setting::Word, ""))
        }
    }
}

impl Dialect {
    pub(super) fn parse_objects(
        &self,
        block: &Block,
        tagger: Option<&Tagger>,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let mut splitter = tagger.map(Tagger::splitter);
        for (line, json) in block.lines().skip_while(|&(line, _)| line < self.data_line) {
            let fault = |message| self.source.error_at(line, message);
            let Some(object) = json_object(json).map_err(fault)? else { continue };
            // Prodigy keeps the examples that were turned down.
            if self.strict
                && matches!(object.get("answer").and_then(Value::as_str), Some("reject" | "ignore"))
            {
                corpus.oddities.push(("objects were not accepted, and are left out", line));
                continue;
            }
            let outcome = if self.spans.is_some() {
                self.add_text(&object, line, splitter.as_mut(), corpus)
            } else {
                self.add_lists(&object, line, corpus)
            };
            outcome.map_err(fault)?;
            corpus.end_sentence();
        }
        Ok(())
    }

    fn add_lists(&self, object: &Object, line: usize, corpus: &mut Corpus) -> Result<(), String> {
        let lists = Vec::from_iter(self.names.iter().map(|key| scalars(object.get(key))));
        let length = lists[self.roles.word].as_ref().map(Vec::len);
        let needed = [&self.roles.word]
            .into_iter()
            .chain(&self.roles.inputs)
            .chain(self.roles.label.iter().filter(|_| self.strict));
        for &field in needed {
            let name = quoted(&self.names[field]);
            let list = lists[field]
                .as_ref()
                .ok_or_else(|| format!("expected a list of words or numbers under {name}"))?;
            if Some(list.len()) != length {
                return Err(format!(
                    "{name} has {} items for {} tokens",
                    list.len(),
                    length.unwrap_or(0)
                ));
            }
        }
        (0..length.unwrap_or(0)).try_for_each(|at| {
            let row = lists
                .iter()
                .map(|list| list.as_ref().and_then(|list| list.get(at)).map_or("", String::as_str));
            self.push_row(&Vec::from_iter(row), line, corpus)
        })
    }

    /// The text of an object.
    fn text_of<'a>(&self, object: &'a Object) -> Result<&'a str, String> {
        let key = &self.names[0];
        object
            .get(key)
            .and_then(Value::as_str)
            .ok_or_else(|| format!("expected a text under {}", quoted(key)))
    }

    fn add_text(
        &self,
        object: &Object,
        line: usize,
        splitter: Option<&mut Splitter<'_>>,
        corpus: &mut Corpus,
    ) -> Result<(), String> {
        let text = self.text_of(object)?;
        let bytes = Vec::from_iter(text.char_indices().map(|(at, _)| at).chain([text.len()]));
        let in_bytes = |range: Range<usize>| {
            (range.start <= range.end).then_some(*bytes.get(range.start)?..*bytes.get(range.end)?)
        };
        let mut spans = Vec::new();
        for value in object.get(&self.names[1]).and_then(Value::as_array).into_iter().flatten() {
            let found = || quoted(&value.to_string());
            let Span { range, kind } = span(value).ok_or_else(|| {
                format!("found {}, expected a span's start, end and type", found())
            })?;
            let range = in_bytes(range).ok_or_else(|| {
                format!(
                    "the span {} is not within the text's {} characters",
                    found(),
                    bytes.len() - 1
                )
            })?;
            spans.push(Span { range, kind });
        }
        let count = spans.len();
        let spans = without_overlaps(spans);
        corpus.oddities.extend(std::iter::repeat_n(
            ("spans overlap a longer one, and are left out", line),
            count - spans.len(),
        ));

        let given = object.get("tokens").and_then(Value::as_array).and_then(|list| {
            list.iter().map(|token| in_bytes(range(token)?)).collect::<Option<Vec<_>>>()
        });
        let given = given.filter(|list| {
            !list.is_empty() && list.array_windows().all(|[one, next]| one.end <= next.start)
        });
        let mut words = Vec::new();
        match (given, splitter) {
            (Some(given), _) => words = given,
            (None, Some(splitter)) => splitter.words(text, &mut words),
            (None, None) => words_by_rule(text, &mut words),
        }
        let (origin, before) = (corpus.raw.text.len(), corpus.tokens());
        corpus.raw.text.push_str(text);
        // To predict, the spans must not show.
        let edges = spans
            .iter()
            .flat_map(|span| [span.range.start, span.range.end])
            .filter(|_| self.strict);
        let (mut edges, mut spans, mut is_open) =
            (edges.peekable(), spans.iter().peekable(), false);
        for mut word in words {
            while word.start < word.end {
                while edges.next_if(|&edge| edge <= word.start).is_some() {}
                let token = word.start..edges.peek().map_or(word.end, |&edge| edge.min(word.end));
                word.start = token.end;
                while spans.next_if(|span| span.range.end <= token.start).is_some() {
                    is_open = false;
                }
                if text[token.clone()].trim().is_empty() {
                    continue;
                }
                let label = match spans.peek().filter(|span| span.range.start < token.end) {
                    Some(span) => format!(
                        "{}-{}",
                        if std::mem::replace(&mut is_open, true) { 'I' } else { 'B' },
                        span.kind
                    ),
                    None => "O".to_owned(),
                };
                self.push_row(&[&text[token.clone()], &label], line, corpus)?;
                corpus.raw.offsets.push(origin + token.start..origin + token.end);
            }
        }
        corpus.raw.origins.extend((corpus.tokens() > before).then_some(origin));
        Ok(())
    }
}

/// The spans in order, less each that overlaps a longer one.
fn without_overlaps(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| std::cmp::Reverse(span.range.len()));
    let mut kept = std::collections::BTreeMap::<usize, Span>::new();
    for span in spans.into_iter().filter(|span| !span.range.is_empty()) {
        if kept
            .range(..span.range.end)
            .next_back()
            .is_none_or(|(_, before)| before.range.end <= span.range.start)
        {
            kept.insert(span.range.start, span);
        }
    }
    Vec::from_iter(kept.into_values())
}
