//! JSON Lines and fastText's format, read as tables. The items of a list are the lines of one cell.

use std::borrow::Cow;

use serde_json::{Map, Value};
use trellium_text::Vocabulary;

use super::Decimal;
use super::header::Header;
use super::rows::Rows;
use super::separator::SAMPLE_ROWS;
use crate::syntax::FASTTEXT_LABEL;
use crate::{Block, Error, Name, Source, json_object};

/// Gives `each` every field and its text. A field within another is called `outer.inner`.
fn flatten(object: &Map<String, Value>, prefix: &str, each: &mut dyn FnMut(&str, Cow<'_, str>)) {
    for (key, value) in object {
        let name =
            if prefix.is_empty() { Cow::from(key) } else { format!("{prefix}.{key}").into() };
        match value {
            // spaCy gives every class, with a score of 0 or 1.
            Value::Object(classes)
                if Name::of(key) == Some(Name::Label)
                    && classes.values().all(|score| score.is_number() || score.is_boolean()) =>
            {
                let chosen = classes
                    .iter()
                    .filter(|(_, score)| **score == true || score.as_f64() >= Some(0.5));
                each(&name, Vec::from_iter(chosen.map(|(class, _)| &**class)).join("\n").into());
            }
            Value::Object(inner) => flatten(inner, &name, each),
            value => each(&name, text(value)),
        }
    }
}

fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join("\n").into(),
        other => other.to_string().into(),
    }
}

/// The fields of the first objects in `block`.
pub(super) fn json_header(block: &Block, source: &Source) -> Result<Header, Error> {
    let mut names = Vocabulary::new();
    for (line, json) in block.lines().take(5 * SAMPLE_ROWS) {
        let object = json_object(json).map_err(|what| source.error_at(line, what))?;
        object.inspect(|object| flatten(object, "", &mut |name, _| _ = names.intern(name)));
    }
    if names.is_empty() {
        return Err(source.error("the objects have no fields"));
    }
    let mut header =
        Header::named(source.clone(), &Vec::from_iter(names.iter().map(str::to_owned)))?;
    (header.format, header.notation.decimal) = ("jsonl", Some(Decimal::Point));
    Ok(header)
}

pub(super) fn json_rows(block: &Block, header: &Header) -> Result<Rows, Error> {
    let (mut rows, mut cells) = (Rows::default(), vec![String::new(); header.len()]);
    for (line, json) in block.lines() {
        let object = json_object(json).map_err(|what| header.source().error_at(line, what))?;
        let (Some(object), mut spills) = (object, false) else { continue };
        cells.iter_mut().for_each(String::clear);
        flatten(&object, "", &mut |name, text| match header.position(name) {
            Some(column) => cells[column].push_str(&text),
            None => spills |= !text.is_empty(),
        });
        rows.push(line, cells.iter().map(String::as_str));
        rows.spills.extend(spills.then_some(line));
    }
    Ok(rows)
}

pub(super) fn fasttext_header(source: &Source) -> Result<Header, Error> {
    let mut header = Header::named(source.clone(), &["label", "text"].map(String::from))?;
    header.format = "fasttext";
    Ok(header)
}

/// Labels may stand anywhere in a line.
pub(super) fn fasttext_rows(block: &Block) -> Rows {
    let (mut rows, mut labels, mut text) = (Rows::default(), String::new(), String::new());
    for (line, mut rest) in block.lines().filter(|(_, line)| !line.trim_ascii().is_empty()) {
        labels.clear();
        text.clear();
        while let Some((before, after)) = rest.split_once(FASTTEXT_LABEL) {
            let label;
            (label, rest) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
            labels.extend([label.trim_end_matches(','), "\n"]);
            text.push_str(before);
        }
        text.push_str(rest);
        rows.push(line, [&*labels, &text]);
    }
    rows
}
