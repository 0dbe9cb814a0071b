//! Reading corpus files, in parallel blocks.

use std::path::Path;

use std::sync::Arc;

use trellium_io::{Block, Encoding, Setting, TableOptions, Text, files_below, map_in_order};

use super::choices::Choices;
use super::dialect::Dialect;
use super::{Tagged, assignment, detect, items};
use crate::corpus::Column;
use crate::{Corpus, Decoding, Error, Evaluation, Format, Tagger, Templates};

/// Up to this length of n-best list, a whole block of sentences is tagged at once.
const SHORT_LIST: usize = 16;
/// The labels that one thread predicts at once in longer lists.
const PIECE_LABELS: usize = 1 << 19;

/// How to read corpus files. Whatever is not set is told from the file.
///
/// The path `-` is standard input, `.gz` files are decompressed, and a folder stands for the
/// problem set's files in it: `train-N.txt` for [`Self::read`], and otherwise `test-N.txt`.
/// A column goes by its name, or by its number from 1.
#[derive(Clone, Debug, Default)]
pub struct Reader<'a> {
    choices: Choices<'a>,
    encoding: Option<Encoding>,
    first: Option<usize>,
}

impl Reader<'_> {
    /// A reader that tells each file's format from its first lines.
    pub fn new() -> Self {
        Self::default()
    }

    /// The format of every file.
    pub fn format(mut self, format: impl Into<Option<Format>>) -> Self {
        self.choices.format = format.into();
        self
    }

    /// The separator, the header, the quotes and the lines to skip.
    pub fn table(mut self, table: TableOptions) -> Self {
        self.choices.table = table;
        self
    }

    /// The column of labels. By default it is the one called `label` or `tag`, or the last, or UPOS in
    /// CoNLL-U, or where a tagger's training data had it.
    pub fn label(mut self, column: impl Into<String>) -> Self {
        self.choices.label = Some(column.into());
        self
    }

    /// The column of words, or in JSON Lines the field of tokens or text.
    pub fn word(mut self, column: impl Into<String>) -> Self {
        self.choices.word = Some(column.into());
        self
    }

    /// The column whose value changes where a sentence starts.
    pub fn sequence(mut self, column: impl Into<String>) -> Self {
        self.choices.sequence = Some(column.into());
        self
    }

    /// Adds a column to those that the templates read. Once one is named, only the word joins them unasked.
    pub fn column(mut self, column: impl Into<String>) -> Self {
        self.choices.columns.push(column.into());
        self
    }

    /// Leaves a column out.
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.choices.ignored.push(column.into());
        self
    }

    /// Reads for your own `templates`: named columns keep their order, and CoNLL-U gives as many
    /// fields as the templates read, from FORM on.
    pub fn templates(mut self, templates: &Templates) -> Self {
        self.choices.template_columns = Some(templates.columns());
        self
    }

    /// Finds the columns as they were in `corpus`, where a file has them.
    pub fn like(mut self, corpus: &Corpus) -> Self {
        self.choices.like.clone_from(&corpus.layout);
        self
    }

    /// Finds the columns as they were in the data that `tagger` was trained on, where a file has them.
    pub fn as_trained(mut self, tagger: &Tagger) -> Self {
        self.choices.like = Some(tagger.layout.clone());
        self.choices.template_columns = Some(tagger.columns());
        self
    }

    /// Accepts tokens whose label is unknown, for [`Training::partial`](crate::Training::partial).
    pub fn partial(mut self, partial: bool) -> Self {
        self.choices.partial = partial;
        self
    }

    /// The encoding of files that are not UTF-8.
    pub fn encoding(self, encoding: impl Into<Option<Encoding>>) -> Self {
        Self { encoding: encoding.into(), ..self }
    }

    /// Makes [`Self::read`] keep only the first `sentences`.
    pub fn first(self, sentences: usize) -> Self {
        Self { first: Some(sentences), ..self }
    }

    /// Reads labelled files as one corpus.
    pub fn read(&self, paths: &[impl AsRef<Path>]) -> Result<Corpus, Error> {
        let corpus = self.read_part(paths, "train")?;
        corpus.check_labels().map(|()| corpus)
    }

    /// As [`Self::read`], but a folder stands for its `test-N.txt`.
    pub fn read_held_out(&self, paths: &[impl AsRef<Path>]) -> Result<Corpus, Error> {
        self.read_part(paths, "test")
    }

    fn read_part(&self, paths: &[impl AsRef<Path>], part: &str) -> Result<Corpus, Error> {
        let mut corpus = Corpus::new();
        for path in assignment::expand(paths, part)? {
            if self.first.is_none_or(|first| corpus.sentences() < first) {
                let reader =
                    if corpus.layout.is_some() { &self.clone().like(&corpus) } else { self };
                reader.add(Text::from_path(&path, self.encoding)?, &mut corpus)?;
            }
        }
        Ok(corpus)
    }

    /// Reads one labelled text, such as a string in memory.
    pub fn read_text(&self, text: Text) -> Result<Corpus, Error> {
        let mut corpus = Corpus::new();
        self.add(text, &mut corpus)?;
        corpus.check_labels().map(|()| corpus)
    }

    fn add(&self, text: Text, corpus: &mut Corpus) -> Result<(), Error> {
        self.blocks(text, true, |part, _, _| Ok(part), |part| {
            if corpus.tokens() > 0 && corpus.columns() != part.columns() {
                let (found, expected) = (part.columns(), corpus.columns());
                return Err(part.error(format!("tokens have {found} columns beside the label, but {expected} in the files before")));
            }
            corpus.extend(&part, 0..self.first.unwrap_or(usize::MAX) - corpus.sentences());
corpus.oddities.extend(part.oddities);
            Ok(())
        })
    }

    /// Parses blocks of whole sentences and runs `work` on them in parallel. `consume` gets the
    /// results in order. If `strict`, the file must have sentences, and they must have labels.
    fn blocks<T: Send, E: From<Error> + From<trellium_io::Error> + Send>(
        &self,
        mut text: Text,
        strict: bool,
        work: impl Fn(Corpus, &Dialect, Block) -> Result<T, Error> + Sync,
        mut consume: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let source = text.source().clone();
        let empty =
            || if strict { Err(source.error("the file has no sentences").into()) } else { Ok(()) };
        let Some(dialect) = detect::dialect(&mut text, &self.choices, strict)? else {
            return empty();
        };
        let mut tokens = 0;
        let mut consume = |(count, result)| {
            tokens += count;
            consume(result)
        };
        let parse = |block: Block| -> Result<_, E> {
            let corpus = self.parse(&dialect, &block)?;
            Ok((corpus.tokens(), work(corpus, &dialect, block)?))
        };
        match dialect.format {
            // In a table of texts, a cell may hold line breaks and blank lines.
            format if format == Format::Assignment || dialect.texts.is_some() => {
                consume(parse(text.read_all()?)?)
            }
            Format::Svmlight => text.units(items::last_sentence_start).map_blocks(parse, consume),
            // Offsets count the characters as they are written.
            Format::JsonLines => text.verbatim().map_blocks(parse, consume),
            _ if dialect.has_sequence_column() => {
                let own = dialect.clone();
                text.units(move |block| own.last_sentence_start(block)).map_blocks(parse, consume)
            }
            Format::Conllu | Format::Columns | Format::Csv | Format::Crfsuite | Format::Prose => {
                text.paragraphs().map_blocks(parse, consume)
            }
            _ => text.map_blocks(parse, consume),
        }?;
        if tokens == 0 { empty() } else { Ok(()) }
    }

    fn parse(&self, dialect: &Dialect, block: &Block) -> Result<Corpus, Error> {
        let mut corpus = Corpus {
            columns: vec![Column::default(); dialect.roles.inputs.len()],
            sources: vec![(0, dialect.source.clone())],
            layout: Some(dialect.layout.clone()),
            schema: Some(Arc::clone(&dialect.schema)),
            ..Corpus::new()
        };
        let known = self.choices.tagger.and_then(|tagger| tagger.encoder.attributes());
        match dialect.format {
            Format::Conllu | Format::Columns | Format::Csv => {
                dialect.parse_columns(block, &mut corpus)
            }
            Format::JsonLines => dialect.parse_objects(block, self.choices.tagger, &mut corpus),
            Format::Assignment => dialect.parse_assignment(block, &mut corpus),
            Format::Crfsuite => dialect.parse_crfsuite(block, known, &mut corpus),
            Format::Svmlight => dialect.parse_svmlight(block, known, &mut corpus),
            _ if let Some(texts) = dialect.texts.zip(self.choices.tagger) => {
                dialect.parse_texts(block, texts, &mut corpus)
            }
            format if let Some(joiner) = format.joiner() => {
                dialect.parse_joined(block, joiner, &mut corpus)
            }
            _ => {
                dialect.parse_plain_text(block, self.choices.tagger, &mut corpus);
                Ok(())
            }
        }?;
        corpus.end_sentence();
        corpus.check_trellis(self.choices.tagger.map_or(1, |tagger| tagger.tagset.states()))?;
        Ok(corpus)
    }
}

impl Tagger {
    fn reader<'a>(&'a self, reader: &Reader<'a>) -> Reader<'a> {
        let mut reader = reader.clone().as_trained(self);
        reader.choices.tagger = Some(self);
        reader
    }

    /// Tags files, labelled or not, a block of sentences at a time and in bounded memory. `render`
    /// runs on the blocks in parallel, and `write` gets its results in order. Sentences from a pipe
    /// are tagged as they arrive.
    pub fn predict_files<T: Send, E: From<Error> + From<trellium_io::Error> + Send>(
        &self,
        reader: &Reader<'_>,
        paths: &[impl AsRef<Path>],
        decoding: Decoding,
        render: impl Fn(Tagged<'_>) -> T + Sync,
        mut write: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let (reader, n) = (self.reader(reader), decoding.n_best.unwrap_or(1));
        let tag = |corpus: Corpus, dialect: &Dialect, block: Block| {
            let predictions = self.worker().predict(&corpus, decoding)?;
            Ok(render(Tagged {
                tagger: self,
                dialect,
                block: &block,
                decoding,
                corpus: &corpus,
                predictions: &predictions,
            }))
        };
        let files = match reader.choices.format {
            Some(Format::Prose | Format::Text) => files_below(paths)?,
            _ => assignment::expand(paths, "test").map_err(|error| {
                error.remedy("or, for a folder of documents, pass", Setting::Format, "prose")
            })?,
        };
        for path in files {
            let text = Text::from_path(&path, reader.encoding)?.streaming();
            let text = if self.reads_items() { text } else { text.verbatim() };
            if n <= SHORT_LIST {
                reader.blocks(text, false, tag, &mut write)?;
                continue;
            }
            let cut = |corpus: Corpus, dialect: &Dialect, block: Block| {
                Ok((dialect.clone(), corpus.pieces(&block, PIECE_LABELS / n)))
            };
            reader.blocks(text, false, cut, |(dialect, pieces)| {
                let tag = |piece| tag(reader.parse(&dialect, &piece)?, &dialect, piece);
                map_in_order(pieces.into_iter(), tag, |result| write(result?))
            })?;
        }
        Ok(())
    }

    /// [`Self::evaluate`] on labelled files, in bounded memory.
    pub fn evaluate_files(
        &self,
        reader: &Reader<'_>,
        paths: &[impl AsRef<Path>],
        decoding: Decoding,
    ) -> Result<Evaluation, Error> {
        let mut total = Evaluation::default();
        self.map_files(
            reader,
            paths,
            |corpus| self.evaluate(corpus, decoding),
            |part| total.merge(&part),
        )?;
        Ok(total)
    }

    /// Reads labelled files for this tagger, a block of sentences at a time. `work` runs on the blocks
    /// in parallel, and `gather` gets its results in order.
    pub fn map_files<T: Send>(
        &self,
        reader: &Reader<'_>,
        paths: &[impl AsRef<Path>],
        work: impl Fn(&Corpus) -> Result<T, Error> + Sync,
        mut gather: impl FnMut(T) + Send,
    ) -> Result<(), Error> {
        for path in assignment::expand(paths, "test")? {
            let text = Text::from_path(&path, reader.encoding)?;
            self.reader(reader).blocks(
                text,
                true,
                |corpus, _, _| work(&corpus),
                |part| {
                    gather(part);
                    Ok::<_, Error>(())
                },
            )?;
        }
        Ok(())
    }
}
