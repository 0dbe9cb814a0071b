//! Lines of the svmlight format: `label [qid:GROUP] [cost:WEIGHT] id:value … [# comment]`.

use crate::{parse_number, plain_integer, quoted};

/// What a line of svmlight says apart from its features.
///
/// Feature ids are names, so their size and order do not matter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SvmlightLine<'a> {
    /// The first field, or `None` if the line starts with a feature.
    pub label: Option<&'a str>,
    /// The `qid`: the list of candidates, or the sequence, that this line belongs to.
    pub group: Option<&'a str>,
    /// The `cost`: how much this line counts.
    pub weight: Option<f64>,
    /// What follows `#`, trimmed.
    pub comment: &'a str,
}

impl<'a> SvmlightLine<'a> {
    /// The name of the feature `id`: `7.000000` is `7`, unless a model `knows` it as it is written.
    #[inline]
    pub fn name(id: &'a str, knows: impl FnOnce(&str) -> bool) -> &'a str {
        let has_zeros = id.ends_with('0') && id.contains('.');
        if has_zeros && !knows(id) { plain_integer(id) } else { id }
    }

    /// Parses `line`, and calls `feature` with each id and value. A line that is blank or only a
    /// comment gives `None`. The error is a message for [`Source::error_at`](crate::Source).
    #[inline]
    pub fn parse(
        line: &'a str,
        mut feature: impl FnMut(&'a str, f64),
    ) -> Result<Option<Self>, String> {
        let end = memchr::memchr(b'#', line.as_bytes()).unwrap_or(line.len());
        let mut rest = line[..end].trim_ascii();
        if rest.is_empty() {
            return Ok(None);
        }
        let comment = line.get(end + 1..).unwrap_or("").trim();
        let mut parsed = Self { label: None, group: None, weight: None, comment };
        let mut is_first = true;
        while !rest.is_empty() {
            let length = rest.bytes().position(|byte| byte <= b' ').unwrap_or(rest.len());
            let field = &rest[..length];
            rest = rest.get(length + 1..).unwrap_or("");
            // Most values in text data are 1.
            match field.strip_suffix(":1").map(|id| (id, "1")).or_else(|| field.rsplit_once(':')) {
                None if field.is_empty() => {}
                None if is_first => parsed.label = Some(field),
                Some(("qid", group)) if !group.is_empty() => {
                    parsed.group = Some(plain_integer(group))
                }
                // SVM-light's id of a slack variable, which no trainer here has.
                Some(("sid", _)) => {}
                Some(("cost", value)) => parsed.weight = Some(finite(field, value)?),
                Some((id, value)) if !id.is_empty() => feature(id, finite(field, value)?),
                _ => return Err(format!("found {}, expected id:value", quoted(field))),
            }
            is_first = false;
        }
        Ok(Some(parsed))
    }
}

#[inline]
fn finite(field: &str, value: &str) -> Result<f64, String> {
    let number = if value == "1" { Some(1.0) } else { parse_number(value) };
    number.ok_or_else(|| format!("found {}, expected a finite number after `:`", quoted(field)))
}
