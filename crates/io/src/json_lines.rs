//! One JSON value a line.

use serde_json::{Map, Value};

use crate::quoted;

/// The object on a `line`, or `None` if it is blank. Python's `NaN` and `Infinity` are `null`, and
/// spaCy's pair `[text, {…}]` is that object with the field `text`. The error is a message for
/// [`Source::error_at`](crate::Source).
pub fn json_object(line: &str) -> Result<Option<Map<String, Value>>, String> {
    if line.trim_ascii().is_empty() {
        return Ok(None);
    }
    let expected = || format!("expected one JSON object a line, found {}", quoted(line));
    let value = serde_json::from_str(line).or_else(|_| serde_json::from_str(&finite(line)));
    match value
        .map_err(|cause| format!("{}: {}", expected(), cause.to_string().replace("line 1 ", "")))?
    {
        Value::Object(object) => Ok(Some(object)),
        Value::Array(pair) => match <[Value; 2]>::try_from(pair) {
            Ok([text @ Value::String(_), Value::Object(rest)]) => {
                Ok(Some([("text".to_owned(), text)].into_iter().chain(rest).collect()))
            }
            _ => Err(expected()),
        },
        _ => Err(expected()),
    }
}

/// `line` with `null` for each number that JSON lacks.
fn finite(line: &str) -> String {
    let (mut finite, mut is_in_string) = (String::new(), false);
    for part in line.split_inclusive('"') {
        if is_in_string {
            finite.push_str(part);
        } else {
            finite += &part
                .replace("-Infinity", "null")
                .replace("Infinity", "null")
                .replace("NaN", "null");
        }
        let escapes = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_in_string ^= escapes % 2 == 0;
    }
    finite
}
