//! Files of word vectors: word2vec's text and binary formats, GloVe's, and fastText's `.vec`.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use trellium_text::{Clusters, Vectors};
use xxhash_rust::xxh3::xxh3_64;

use crate::input::Input;
use crate::{
    Block, Error, Payload, PayloadWriter, Source, Text, map_in_order, quoted, write_atomically,
};

/// The most dimensions.
pub const MAX_DIMENSIONS: usize = 4096;
/// After so many distinct vectors, or so many words, only the words that are asked for are kept.
const ENOUGH: (usize, usize) = (300_000, 1_000_000);
const FAST_TEXT_MODEL: [u8; 4] = 793_712_314_u32.to_le_bytes();

/// The vectors so far, and the row of each by the hash of its spelling in the file.
struct Gathered {
    vectors: Vectors,
    rows: HashMap<u64, u32>,
}

impl Gathered {
    fn is_full(&self) -> bool {
        self.vectors.distinct() >= ENOUGH.0 || self.vectors.words().len() >= ENOUGH.1
    }

    fn add(&mut self, word: &str, hash: u64, vector: &[f32]) {
        match self.rows.get(&hash) {
            Some(&row) => self.vectors.share(word, row),
            None => _ = self.rows.insert(hash, self.vectors.push(word, vector)),
        }
    }
}

/// Reads the first 300,000 distinct vectors of a file, which are those of the commonest words, and after them
/// those of the words that are `wanted`. The format is told from the contents.
pub fn read_vectors(
    path: impl AsRef<Path>,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Result<Vectors, Error> {
    let Input { source, mut reader, .. } = Input::open(path.as_ref())?;
    let mut head = Vec::new();
    reader.by_ref().take(1 << 16).read_to_end(&mut head).map_err(|cause| source.io_error(cause))?;
    if head.starts_with(&FAST_TEXT_MODEL) {
        return Err(source.error("this is a whole fastText model; give its .vec file"));
    }
    let start = String::from_utf8_lossy(&head);
    let mut lines =
        start.trim_start_matches('\u{feff}').split(['\r', '\n']).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let header = match Vec::from_iter(first.split_ascii_whitespace().map(str::parse::<usize>))[..] {
        [Ok(_), Ok(dimensions)] => Some(dimensions),
        _ => None,
    };
    let dimensions = header.unwrap_or(first.split_ascii_whitespace().count().saturating_sub(1));
    if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
        return Err(source.error_at(
            1,
            format!("found {}, expected a word and 1 to {MAX_DIMENSIONS} numbers", quoted(first)),
        ));
    }
    let mut numbers =
        lines.next().unwrap_or_default().split_ascii_whitespace().skip(1).take(dimensions.min(4));
    let is_binary = header.is_some()
        && !(numbers.clone().count() == dimensions.min(4)
            && numbers.all(|field| field.parse::<f32>().is_ok()));
    let (all, reader) = (
        Gathered { vectors: Vectors::new(dimensions), rows: HashMap::new() },
        Cursor::new(head).chain(reader),
    );
    let all = match is_binary {
        true => read_binary(BufReader::with_capacity(1 << 18, reader), &source, all, wanted),
        false => read_text(
            Text::from_reader(source.clone(), reader, None).verbatim(),
            header.is_some(),
            all,
            wanted,
        ),
    }?;
    if all.vectors.distinct() == 0 {
        Err(source.error("the file has no vectors"))
    } else {
        Ok(all.vectors)
    }
}

fn read_binary(
    mut reader: impl BufRead,
    source: &Source,
    mut all: Gathered,
    wanted: impl Fn(&str) -> bool,
) -> Result<Gathered, Error> {
    let (mut word, mut bytes, failed) =
        (Vec::new(), vec![0; 4 * all.vectors.dimensions()], |cause| source.io_error(cause));
    reader.skip_until(b'\n').map_err(failed)?;
    loop {
        word.clear();
        reader.by_ref().take(1 << 16).read_until(b' ', &mut word).map_err(failed)?;
        let spelling = String::from_utf8_lossy(word.trim_ascii());
        if !word.ends_with(b" ") && spelling.is_empty() {
            return Ok(all);
        }
        let fault =
            |what: &str| source.error(format!("the vector of {} {what}", quoted(&spelling)));
        reader.read_exact(&mut bytes).map_err(|_| fault("is cut off"))?;
        if !all.is_full() || wanted(&spelling) {
            let vector =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&four| f32::from_le_bytes(four)));
            if !vector.iter().all(|value| value.is_finite()) {
                return Err(fault("is not finite"));
            }
            all.add(&spelling, xxh3_64(&bytes), &vector);
        }
    }
}

fn read_text(
    mut text: Text,
    has_header: bool,
    all: Gathered,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Result<Gathered, Error> {
    let (source, dimensions, all) =
        (text.source().clone(), all.vectors.dimensions(), RwLock::new(all));
    let header = text
        .peek()?
        .and_then(|block| block.lines().find(|(_, line)| has_header && !line.is_empty()))
        .map(|line| line.0);
    // A vector that is already there, or that is not needed, is not parsed.
    let parse = |block: Block| {
        let mut found = Vec::new();
        for (number, line) in block
            .lines()
            .filter(|&(number, line)| Some(number) != header && !line.trim_ascii().is_empty())
        {
            let (word, numbers) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            let (hash, seen) =
                (xxh3_64(numbers.as_bytes()), all.read().unwrap_or_else(PoisonError::into_inner));
            let (is_full, is_seen) = (seen.is_full(), seen.rows.contains_key(&hash));
            drop(seen);
            if is_full && !wanted(word) {
                continue;
            }
            let fields = numbers.split_ascii_whitespace().take_while(|_| !is_seen);
            let vector =
                Vec::from_iter(fields.map(|field| fast_float2::parse(field).unwrap_or(f32::NAN)));
            let is_sound = |numbers: &[f32]| {
                numbers.len() == dimensions && numbers.iter().all(|value| value.is_finite())
            };
            if is_seen || is_sound(&vector) {
                found.push((word.to_owned(), hash, vector));
            } else if !(vector.len() > dimensions
                && vector[0].is_nan()
                && is_sound(&vector[vector.len() - dimensions..]))
            {
                // GloVe has a few words with spaces in them, which no token matches.
                return Err(source.error_at(
                    number,
                    format!(
                        "found {}, expected a word and {dimensions} finite numbers",
                        quoted(line)
                    ),
                ));
            }
        }
        Ok(found)
    };
    text.map_blocks(parse, |found| {
        let mut all = all.write().unwrap_or_else(PoisonError::into_inner);
        for (word, hash, vector) in found {
            if !all.is_full() || wanted(&word) {
                all.add(&word, hash, &vector);
            }
        }
        Ok(())
    })?;
    Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Saves `vectors` in word2vec's text format, to four decimal places.
pub fn write_vectors(path: impl AsRef<Path>, vectors: &Vectors) -> Result<(), Error> {
    let all = Vec::from_iter(vectors.iter());
    let lines = |rows: &[(&str, &[f32])]| {
        let (mut text, mut buffer) = (String::new(), zmij::Buffer::new());
        for (word, vector) in rows {
            text.push_str(word);
            vector.iter().for_each(|&value| {
                text.extend([" ", buffer.format((f64::from(value) * 1e4).round() / 1e4 + 0.0)])
            });
            text.push('\n');
        }
        text
    };
    let mut pieces = Vec::new();
    map_in_order(all.chunks(1024), lines, |text| {
        pieces.push(text);
        Ok::<_, Error>(())
    })?;
    write_atomically(path, |file| {
        writeln!(file, "{} {}", all.len(), vectors.dimensions())?;
        pieces.iter().try_for_each(|text| file.write_all(text.as_bytes()))
    })
}

impl PayloadWriter<'_> {
    /// Writes the clusters of word vectors, if there are any.
    pub fn clusters(&mut self, clusters: Option<&Clusters>) -> io::Result<()> {
        self.value(&clusters.is_some())?;
        let Some((words, rows, codes)) = clusters.map(Clusters::parts) else { return Ok(()) };
        self.dictionary(words)?;
        self.array(rows)?;
        self.array(codes)
    }
}

impl Payload {
    /// Reads what [`PayloadWriter::clusters`] wrote, with no copy.
    pub fn clusters(&mut self) -> Result<Option<Clusters>, Error> {
        if !self.value::<bool>()? {
            return Ok(None);
        }
        let clusters = Clusters::from_parts(self.dictionary()?, self.array()?, self.array()?);
        clusters.map(Some).ok_or_else(|| self.invalid("the parts of the word vectors disagree"))
    }
}

/// As [`read_vectors`], for a corpus with these `words`: each is wanted as it is, and in lower case.
pub fn read_vectors_for<'a>(
    path: impl AsRef<Path>,
    words: impl Iterator<Item = &'a str>,
) -> Result<Vectors, Error> {
    let wanted = trellium_text::Vocabulary::from_iter(
        words.flat_map(|word| [word.to_owned(), word.to_lowercase()]),
    );
    read_vectors(path, |word| wanted.id(word).is_some())
}
