//! Opening text, and reading it in blocks of whole lines.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memrchr2;
use trellium_text::compose;

use crate::block::count_lines;
use crate::input::Input;
use crate::{Block, Encoding, Error, Setting, Source, map_in_order};

/// The longest line that is read: 256 MiB.
pub const MAX_LINE_BYTES: usize = 256 << 20;

type UnitStart = Box<dyn Fn(&Block) -> usize + Send>;

const BLOCK_BYTES: usize = 256 << 10;
const FIRST_READ_BYTES: usize = 16 << 10;

/// The extension of `path` in lower case, looking past `.gz`: `csv` for `DATA.CSV.gz`.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// An open text: an iterator over [`Block`]s of whole lines, in UTF-8, with `\n` line ends and
/// composed accents. It ends after the first error.
pub struct Text {
    source: Source,
    reader: Box<dyn Read + Send>,
    /// Bytes after the last line end that was handed out.
    partial_line: Vec<u8>,
    /// A block that was read and put back.
    held: Option<Block>,
    /// Lines after the last unit that was handed out.
    partial_unit: Option<Block>,
    next_line: usize,
    read_bytes: usize,
    after_return: bool,
    ended: bool,
    is_file: bool,
    streaming: bool,
    last_unit_start: Option<UnitStart>,
    /// The named encoding, if U+FFFD can only stand for bytes that it lacks.
    legacy: Option<&'static str>,
    verbatim: bool,
}

impl Text {
    /// Opens a file, or standard input for `-`. A name that ends in `.gz` is decompressed.
    /// A byte-order mark decides the encoding; without one it is `encoding`, or else UTF-8.
    pub fn from_path(path: impl AsRef<Path>, encoding: Option<Encoding>) -> Result<Self, Error> {
        let Input { source, reader, size } = Input::open(path.as_ref())?;
        Ok(Self { is_file: size.is_some(), ..Self::from_reader(source, reader, encoding) })
    }

    /// Reads from `reader`, which messages call `name`.
    pub fn from_reader(
        name: impl Into<Source>,
        reader: impl Read + Send + 'static,
        encoding: Option<Encoding>,
    ) -> Self {
        // UTF-8 passes through, so that a bad byte is an error and not U+FFFD.
        let encoding = encoding.map(|known| known.0).filter(|&known| known != encoding_rs::UTF_8);
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(encoding.is_none())
            .strip_bom(true)
            .build(Box::new(reader) as Box<dyn Read + Send>);
        Self {
            source: name.into(),
            reader: Box::new(reader),
            partial_line: Vec::new(),
            held: None,
            partial_unit: None,
            next_line: 1,
            read_bytes: FIRST_READ_BYTES,
            after_return: false,
            ended: false,
            is_file: false,
            streaming: false,
            last_unit_start: None,
            legacy: encoding
                .filter(|known| !known.name().starts_with("UTF"))
                .map(|known| known.name()),
            verbatim: false,
        }
    }

    /// Reads text that is already in memory.
    pub fn new(name: impl Into<Source>, contents: impl Into<Vec<u8>>) -> Self {
        Self::from_reader(name, io::Cursor::new(contents.into()), None)
    }

    /// Hands out lines from a pipe or terminal as soon as they arrive, without waiting for a
    /// full block. This changes nothing for a regular file.
    pub fn streaming(self) -> Self {
        Self { streaming: !self.is_file, ..self }
    }

    /// Whether lines are handed out as they arrive: see [`streaming`](Self::streaming).
    pub fn is_streaming(&self) -> bool {
        self.streaming
    }

    /// Ends blocks only after a blank line, so that none cuts a sentence of a column file.
    pub fn paragraphs(self) -> Self {
        self.units(Block::last_paragraph_start)
    }

    /// Ends blocks only between units of several lines. `last_start` gives the offset of the line
    /// that starts a block's last, maybe unfinished, unit: the block's length if that unit is
    /// finished, and 0 if it may have started in an earlier block.
    pub fn units(self, last_start: impl Fn(&Block) -> usize + Send + 'static) -> Self {
        Self { last_unit_start: Some(Box::new(last_start)), ..self }
    }

    /// Leaves accents as they are spelt, for text that is passed through. See [`compose`].
    pub fn verbatim(self) -> Self {
        Self { verbatim: true, ..self }
    }

    /// The name of this text, which makes errors about it.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The next block, left in place and with its accents as they are spelt: enough to tell a format
    /// by. `None` at the end.
    pub fn peek(&mut self) -> Result<Option<&Block>, Error> {
        if self.held.is_none() {
            self.held = self.read_lines()?;
        }
        Ok(self.held.as_ref())
    }

    /// All that is left, as one block.
    pub fn read_all(self) -> Result<Block, Error> {
        let mut all = Block { text: String::new(), first_line: 1 };
        for block in self {
            all = if all.text.is_empty() { block? } else { joined(Some(all), &block?.text, 0) };
        }
        Ok(all)
    }

    /// Runs `parse` on the blocks in parallel, and gives its results to `consume` in the order of
    /// the text, while the next blocks are read. The error is that of the earliest faulty block.
    /// A [streaming](Self::streaming) text is consumed block by block, with no reading ahead.
    pub fn map_blocks<T: Send, E: From<Error> + Send>(
        mut self,
        parse: impl Fn(Block) -> Result<T, E> + Sync,
        mut consume: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        if self.streaming {
            return self.try_for_each(|block| consume(parse(block?)?));
        }
        map_in_order(self, |block| parse(block?), |result| consume(result?))
    }

    fn next_lines(&mut self) -> Result<Option<Block>, Error> {
        let mut block =
            self.held.take().map_or_else(|| self.read_lines(), |block| Ok(Some(block)))?;
        if !self.verbatim
            && let Some(block) = &mut block
            && let Cow::Owned(composed) = compose(&block.text)
        {
            block.text = composed;
        }
        Ok(block)
    }

    fn next_units(&mut self) -> Result<Option<Block>, Error> {
        loop {
            let before = self.partial_unit.take();
            let Some(mut block) = self.next_lines()? else { return Ok(before) };
            let end @ 1.. =
                self.last_unit_start.as_ref().map_or(0, |last_start| last_start(&block))
            else {
                self.partial_unit = Some(joined(before, &block.text, block.first_line));
                continue;
            };
            if end < block.text.len() {
                self.partial_unit = Some(joined(None, &block.text[end..], block.line_at(end)));
                block.text.truncate(end);
            }
            return Ok(Some(if before.is_some() { joined(before, &block.text, 0) } else { block }));
        }
    }

    fn read_lines(&mut self) -> Result<Option<Block>, Error> {
        let bytes = self.read_to_line_end().inspect_err(|_| self.end())?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let block = Block::decode(bytes, self.next_line, &self.source);
        let block = block.and_then(|block| self.check_bytes(block)).inspect_err(|_| self.end())?;
        self.next_line += count_lines(block.text.as_bytes());
        Ok(Some(block))
    }

    fn check_bytes(&self, block: Block) -> Result<Block, Error> {
        let Some((name, at)) =
            self.legacy.and_then(|name| Some((name, block.text.find('\u{fffd}')?)))
        else {
            return Ok(block);
        };
        let error = self
            .source
            .error_at(block.line_at(at), format!("the line has bytes that {name} lacks"));
        Err(error.remedy("name another encoding with", Setting::Encoding, ""))
    }

    fn read_to_line_end(&mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = std::mem::take(&mut self.partial_line);
        while !self.ended {
            let start = bytes.len();
            self.ended = self.fill(&mut bytes).map_err(|cause| self.source.io_error(cause))?;
            // The last block may have ended between the two bytes of a Windows line end.
            if std::mem::take(&mut self.after_return) && bytes.first() == Some(&b'\n') {
                bytes.remove(0);
            }
            if let Some(end) = memrchr2(b'\n', b'\r', &bytes[start..]).filter(|_| !self.ended) {
                self.partial_line = bytes.split_off(start + end + 1);
                self.after_return = bytes[start + end] == b'\r' && self.partial_line.is_empty();
                break;
            }
            if bytes.len() > MAX_LINE_BYTES {
                let what = format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(self.source.error_at(self.next_line, what + "; break it into lines"));
            }
        }
        Ok(bytes)
    }

    /// Appends more bytes, and tells whether the input has ended.
    fn fill(&mut self, bytes: &mut Vec<u8>) -> io::Result<bool> {
        let start = bytes.len();
        let mut filled = start;
        let mut ended = false;
        // The buffer grows as it fills, so that a tiny file does not pay for a whole block.
        while !ended && filled < start + BLOCK_BYTES && !(self.streaming && filled > start) {
            if filled == bytes.len() {
                self.read_bytes = if filled > start { BLOCK_BYTES } else { self.read_bytes };
                bytes.resize(start + self.read_bytes, 0);
            }
            match self.reader.read(&mut bytes[filled..]) {
                Ok(count) => (filled, ended) = (filled + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        bytes.truncate(filled);
        Ok(ended)
    }

    fn end(&mut self) {
        self.ended = true;
        self.partial_line.clear();
    }
}

/// `text` after the lines of `before`, or alone from `first_line` on.
fn joined(before: Option<Block>, text: &str, first_line: usize) -> Block {
    let mut block = before.unwrap_or(Block { text: String::new(), first_line });
    block.text.push_str(text);
    block
}

impl Iterator for Text {
    type Item = Result<Block, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.last_unit_start {
            Some(_) => self.next_units().transpose(),
            None => self.next_lines().transpose(),
        }
    }
}
