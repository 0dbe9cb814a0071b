//! Runs of whole lines, and the cleaning that turns bytes into one.

use memchr::{memchr, memchr_iter};
use trellium_text::Vocabulary;

use crate::file_format::MAGIC;
use crate::{Error, Setting, Source};

/// Whole lines of a [`Text`](crate::Text). Each ends in `\n`, the file's last line too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// The lines.
    pub text: String,
    /// The number of the first, counted from 1.
    pub first_line: usize,
}

impl Block {
    /// Each line with its number, and without its `\n`.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut start = 0;
        let lines = memchr_iter(b'\n', self.text.as_bytes())
            .map(move |end| &self.text[std::mem::replace(&mut start, end + 1)..end]);
        (self.first_line..).zip(lines)
    }

    /// The number of the line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + count_lines(&self.text.as_bytes()[..offset])
    }

    /// Removes the lines whose number is below `line`.
    pub fn drop_lines_before(&mut self, line: usize) {
        let dropped = self.lines().take_while(|&(number, _)| number < line);
        let (count, length) =
            dropped.fold((0, 0), |(count, length), (_, text)| (count + 1, length + text.len() + 1));
        self.text.drain(..length);
        self.first_line += count;
    }

    /// An empty vocabulary with capacity for the feature names that such a block usually has.
    pub fn vocabulary(&self) -> Vocabulary {
        Vocabulary::with_capacity((self.text.len() / 20).min(14_000))
    }

    /// Checks that `bytes` are text, and ends every line with `\n` alone.
    pub(crate) fn decode(
        mut bytes: Vec<u8>,
        first_line: usize,
        source: &Source,
    ) -> Result<Self, Error> {
        unify_line_ends(&mut bytes);
        let fault = |before: &[u8], what| source.error_at(first_line + count_lines(before), what);
        if let Some(at) = memchr(0, &bytes) {
            if bytes.starts_with(MAGIC) {
                let what = "this is a saved file, expected data; check the order of the arguments";
                return Err(source.error(what));
            }
            let what = "a NUL byte, so this is not plain text; if it is a workbook, save it as CSV";
            let error = fault(&bytes[..at], what.to_owned());
            return Err(error.remedy("if it is UTF-16, pass", Setting::Encoding, "utf-16le"));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let (before, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            let error = fault(before, format!("byte 0x{:02X} is not UTF-8", rest[0]));
            error.remedy("name the file's encoding, as in", Setting::Encoding, "windows-1252")
        })?;
        Ok(Self { text, first_line })
    }

    /// Where the last blank line ends, or 0.
    pub(crate) fn last_paragraph_start(&self) -> usize {
        let mut end = self.text.len();
        for line in self.text.split_inclusive('\n').rev() {
            if line.trim_ascii().is_empty() {
                return end;
            }
            end -= line.len();
        }
        0
    }
}

pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

fn unify_line_ends(bytes: &mut Vec<u8>) {
    let (mut read, mut written) = (0, 0);
    while let Some(length) = memchr(b'\r', &bytes[read..]) {
        bytes.copy_within(read..read + length, written);
        (read, written) = (read + length + 1, written + length);
        if bytes.get(read) != Some(&b'\n') {
            bytes[written] = b'\n';
            written += 1;
        }
    }
    bytes.drain(written..read);
    if bytes.last() != Some(&b'\n') {
        bytes.push(b'\n');
    }
}
