//! Finding where quoted cells end, so that no block cuts one and none swallows the file.

use memchr::memchr;

use crate::{Block, Error, MAX_LINE_BYTES, Source};

/// Appends lines from `more` until `block` ends outside quotes. Spaces before an opening quote,
/// which would hide it from the CSV parser, are removed.
pub(super) fn close_quotes(
    block: &mut Block,
    separator: u8,
    source: &Source,
    mut more: impl FnMut() -> Option<Result<Block, Error>>,
) -> Result<(), Error> {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == separator || byte == b'\n');
    let is_padding = |byte: &&u8| **byte == b' ' && separator != b' ';
    let mut paddings = Vec::new();
    let mut at = 0;
    while let Some(found) = memchr(b'"', &block.text.as_bytes()[at..]) {
        let open = at + found;
        at = open + 1;
        let before = &block.text.as_bytes()[..open];
        let start = open - before.iter().rev().take_while(is_padding).count();
        if !is_edge(before[..start].last()) {
            continue;
        }
        if start < open {
            paddings.push(start..open);
        }
        let unclosed = |block: &Block| {
            let what = "a cell opens with a quote that is not closed; put the cell in quotes, \
                        and double the quotes inside it";
            source.error_at(block.line_at(open), what)
        };
        loop {
            match memchr(b'"', &block.text.as_bytes()[at..]) {
                Some(found) if block.text.as_bytes()[at + found + 1] == b'"' => at += found + 2,
                Some(found) => break at += found + 1,
                None if block.text.len() - open > MAX_LINE_BYTES => return Err(unclosed(block)),
                None => {
                    at = block.text.len();
                    let next = more().ok_or_else(|| unclosed(block))??;
                    block.text.push_str(&next.text);
                }
            }
        }
        let bytes = block.text.as_bytes();
        let ends_cell = is_edge(bytes[at..].iter().find(|byte| !is_padding(byte)));
        if !ends_cell && memchr(b'\n', &bytes[open..at]).is_some() {
            return Err(unclosed(block));
        }
    }
    if !paddings.is_empty() {
        let (mut kept, mut from) = (String::with_capacity(block.text.len()), 0);
        for padding in paddings {
            kept.push_str(&block.text[from..padding.start]);
            from = padding.end;
        }
        block.text = kept + &block.text[from..];
    }
    Ok(())
}
