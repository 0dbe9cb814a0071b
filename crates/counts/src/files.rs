//! Counting files and folders.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value;
use trellium_io::{
    Block, ColumnKind, Encoding, FileFormat, Setting, Source, Syntax, Table, TableOptions, Text,
    extension, json_object, quoted,
};
use trellium_text::{Vocabulary, Words, compose, ends_sentence};

use crate::shard::Shard;
use crate::{Counter, Counts, Error, MAX_DOCUMENT_WORDS, Pairing, Splitting};

/// How a file holds its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CorpusFormat {
    /// A document a line.
    Text,
    /// A document a row, in one column of a table.
    Table,
    /// A document a line, in one field of a JSON object.
    JsonLines,
    /// A document a paragraph: wrapped lines are joined, and blank lines end them.
    Prose,
    /// A document a sentence, of the words in FORM or in the field that is named.
    Conllu,
}

/// Files to count, and how to read them. Saved count tables may be among them.
#[derive(Debug, Clone, Default)]
pub struct Corpus {
    files: Vec<PathBuf>,
    saved: Vec<PathBuf>,
    format: Option<CorpusFormat>,
    column: Option<String>,
    encoding: Option<Encoding>,
    table: TableOptions,
    whole_files: bool,
    /// The first text that was read by lines, and looks wrapped.
    wrapped: OnceLock<Source>,
}

/// What one thread reads at a time.
enum Piece {
    Lines(Source, Block),
    Prose(Source, Block),
    Treebank(Source, Block, usize),
    JsonLines(Source, Block),
    Rows(Table, usize),
    Document(Box<Text>),
}

type Pieces = Box<dyn Iterator<Item = Result<Piece, trellium_io::Error>> + Send>;

impl Corpus {
    /// The files at `paths`, with `-` for standard input. A folder stands for all the files below
    /// it whose names do not start with a dot.
    pub fn new(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self, Error> {
        let files = trellium_io::files_below(paths)?;
        let (saved, files) = files.into_iter().partition(|path| FileFormat::is_saved_file(path));
        Ok(Self { files, saved, ..Self::default() })
    }

    /// The format of every file. By default `.csv` and `.tsv` are tables, and `.jsonl` and
    /// `.ndjson` are JSON Lines. CoNLL-U is known by its rows. Other files are text, unless a [column](Self::column) is named.
    pub fn format(self, format: CorpusFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The column or field that holds the text. By default it is the one called `text`, or else
    /// a table's only column of words.
    pub fn column(self, name: impl Into<String>) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// The encoding of files that are not UTF-8.
    pub fn encoding(self, encoding: Option<Encoding>) -> Self {
        Self { encoding, ..self }
    }

    /// How to read tables.
    pub fn table(self, table: TableOptions) -> Self {
        Self { table, ..self }
    }

    /// Makes each text file one document of [`Pairing::Document`], in place of each line.
    pub fn whole_files(self, whole_files: bool) -> Self {
        Self { whole_files, ..self }
    }

    /// After counting: a text whose lines were counted apart, though they seem to be wrapped paragraphs.
    pub fn looks_wrapped(&self) -> Option<&Source> {
        self.wrapped.get()
    }

    /// Every file that will be read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.saved.iter().chain(&self.files).map(PathBuf::as_path)
    }

    /// What the first of the saved tables counts, if there is one.
    pub fn saved_kind(&self) -> Result<Option<(Pairing, Splitting)>, Error> {
        self.saved.first().map(Counts::saved_kind).transpose()
    }

    fn pieces(&self, path: &Path, pairing: Pairing) -> Result<Pieces, trellium_io::Error> {
        let mut text = Text::from_path(path, self.encoding)?;
        let source = text.source().clone();
        let format = match (self.format, &*extension(path)) {
            (Some(format), _) => format,
            (_, "csv" | "tsv") => CorpusFormat::Table,
            (_, "jsonl" | "ndjson") => CorpusFormat::JsonLines,
            (_, "conllu") => CorpusFormat::Conllu,
            _ if text.peek()?.is_some_and(is_treebank) => CorpusFormat::Conllu,
            _ if self.column.is_none() => CorpusFormat::Text,
            _ if text.syntax()? == Syntax::JsonLines => CorpusFormat::JsonLines,
            _ => CorpusFormat::Table,
        };
        Ok(match format {
            CorpusFormat::Text | CorpusFormat::Prose
                if self.whole_files && pairing == Pairing::Document =>
            {
                Box::new([Ok(Piece::Document(Box::new(text)))].into_iter())
            }
            CorpusFormat::Text => {
                if self.format.is_none() && text.peek()?.is_some_and(is_wrapped) {
                    self.wrapped.get_or_init(|| source.clone());
                }
                Box::new(text.map(move |block| Ok(Piece::Lines(source.clone(), block?))))
            }
            CorpusFormat::Prose => Box::new(
                text.paragraphs().map(move |block| Ok(Piece::Prose(source.clone(), block?))),
            ),
            CorpusFormat::Conllu => {
                let name = self.column.as_deref().unwrap_or("form");
                let field = ["form", "lemma", "upos", "xpos"]
                    .iter()
                    .position(|own| own.eq_ignore_ascii_case(name));
                let field = field.ok_or_else(|| {
                    source.error(format!(
                        "found the field {}, expected form, lemma, upos or xpos",
                        quoted(name)
                    ))
                })?;
                Box::new(
                    text.paragraphs()
                        .map(move |block| Ok(Piece::Treebank(source.clone(), block?, 1 + field))),
                )
            }
            CorpusFormat::JsonLines => {
                Box::new(text.map(move |block| Ok(Piece::JsonLines(source.clone(), block?))))
            }
            CorpusFormat::Table => {
                let mut reader = self.table.open(text)?;
                let first = reader.next().unwrap_or_else(|| Err(source.error("no rows")))?;
                let column = self.text_column(&first)?;
                let tables = [Ok(first)].into_iter().chain(reader);
                Box::new(tables.map(move |table| Ok(Piece::Rows(table?, column))))
            }
        })
    }

    fn text_column(&self, table: &Table) -> Result<usize, trellium_io::Error> {
        let header = table.header();
        if let Some(name) = &self.column {
            return header.choose(name);
        }
        let mut words = (0..header.len()).filter(|&column| {
            matches!(table.kind(column), ColumnKind::Text | ColumnKind::Category)
        });
        let only = || words.next().filter(|_| words.next().is_none());
        header.position("text").or_else(only).ok_or_else(|| {
            (table.source().error("no one column is plainly the text"))
                .remedy("name it with", Setting::Text, "")
                .remedy("or pass", Setting::Format, "text")
        })
    }

    fn add(&self, piece: Piece, shard: &mut Shard) -> Result<(), trellium_io::Error> {
        match piece {
            Piece::Lines(source, block) => block.lines().try_for_each(|(line, text)| {
                shard.add_line(text).map_err(|error| source.error_at(line, error))
            }),
            Piece::Prose(source, block) => paragraphs(&block, |lines| {
                let text = Vec::from_iter(lines.iter().map(|line| line.1)).join(" ");
                shard.add_line(&text).map_err(|error| source.error_at(lines[0].0, error))
            }),
            Piece::Treebank(source, block, field) => paragraphs(&block, |lines| {
                let mut words = Vec::new();
                for &(number, line) in lines.iter().filter(|(_, line)| !line.starts_with('#')) {
                    let word = line.split('\t').nth(field);
                    let word = word.ok_or_else(|| {
                        source.error_at(
                            number,
                            format!(
                                "found {}, expected ten fields with tabs between",
                                quoted(line)
                            ),
                        )
                    })?;
                    match shard.splitting {
                        _ if !is_word(line) => {}
                        Splitting::Tokens => words.push(word.replace(' ', "_")),
                        _ => words.extend(
                            word.contains(char::is_alphanumeric)
                                .then(|| word.to_lowercase().replace('’', "'").replace(' ', "_")),
                        ),
                    }
                }
                shard.add_words(words).map_err(|error| source.error_at(lines[0].0, error))
            }),
            Piece::Rows(table, column) => table.rows().try_for_each(|row| {
                shard.add_document(&compose(row.cell(column))).map_err(|error| row.error(error))
            }),
            Piece::JsonLines(source, block) => block.lines().try_for_each(|(line, json)| {
                let text = json_field(json, self.column.as_deref().unwrap_or("text"));
                let text = text.map_err(|message| {
                    source.error_at(line, message).remedy(
                        "name the field of text with",
                        Setting::Text,
                        "",
                    )
                })?;
                shard.add_document(&compose(&text)).map_err(|error| source.error_at(line, error))
            }),
            Piece::Document(text) => {
                let source = text.source().clone();
                let (mut distinct, mut words) = (Vocabulary::new(), Words::new());
                for block in *text {
                    shard
                        .splitting
                        .each(&block?.text, &mut words, |word| _ = distinct.intern(word));
                    if distinct.len() > MAX_DOCUMENT_WORDS {
                        break;
                    }
                }
                shard.add_words(distinct.iter()).map_err(|error| source.error(error))
            }
        }
    }
}

/// Gives `visit` each run of lines that are not blank, with their numbers.
fn paragraphs<E>(
    block: &Block,
    visit: impl FnMut(&[(usize, &str)]) -> Result<(), E>,
) -> Result<(), E> {
    let lines = Vec::from_iter(block.lines());
    lines
        .split(|(_, line)| line.trim().is_empty())
        .filter(|lines| !lines.is_empty())
        .try_for_each(visit)
}

/// Whether a line of CoNLL-U has a whole number for its id.
fn is_word(line: &str) -> bool {
    line.split_once('\t').is_some_and(|(id, _)| id.parse::<u32>().is_ok())
}

fn is_treebank(block: &Block) -> bool {
    let first = block.lines().find(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    first.is_some_and(|(_, line)| line.starts_with(['0', '1']) && line.split('\t').count() == 10)
}

/// Whether most lines stop where the next word would pass a common width.
fn is_wrapped(block: &Block) -> bool {
    let lines = Vec::from_iter(block.lines().take(2000).map(|(_, line)| line.trim_end()));
    let mut widths =
        Vec::from_iter(lines.iter().map(|line| line.chars().count()).filter(|&width| width > 0));
    widths.sort_unstable();
    let Some(&width @ 40..=132) = widths.get(widths.len() * 9 / 10).filter(|_| widths.len() >= 8)
    else {
        return false;
    };
    let is_cut = |[line, next]: &&[&str; 2]| {
        let next = next.split_whitespace().next();
        !ends_sentence(line, "")
            && next.is_some_and(|word| line.chars().count() + word.chars().count() + 4 > width)
    };
    2 * lines.array_windows().filter(is_cut).count() > widths.len()
}

/// The text in one field of a line. A blank line, or `null`, has none.
fn json_field(line: &str, name: &str) -> Result<String, String> {
    let Some(mut object) = json_object(line)? else { return Ok(String::new()) };
    let alike = |(key, value): (String, _)| key.eq_ignore_ascii_case(name).then_some(value);
    match object.remove(name).or_else(|| object.into_iter().find_map(alike)) {
        Some(Value::String(text)) => Ok(text),
        Some(Value::Null) => Ok(String::new()),
        Some(_) => Err(format!("field {} is not a string", quoted(name))),
        None => Err(format!("no field is called {}", quoted(name))),
    }
}

impl Counter {
    /// Adds every file of `corpus`, in parallel. `progress` hears each file's number, from 1.
    pub fn add_corpus(
        &mut self,
        corpus: &Corpus,
        mut progress: impl FnMut(usize) + Send,
    ) -> Result<(), Error> {
        corpus.saved.iter().try_for_each(|path| self.add_saved(path))?;
        let pairing = self.settings.pairing;
        let pieces = (corpus.saved.len() + 1..).zip(&corpus.files).flat_map(|(number, path)| {
            progress(number);
            corpus.pieces(path, pairing).unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
        });
        let pieces = pieces.map(|piece| Ok(piece?));
        self.add_in_parallel(pieces, |piece, shard| Ok(corpus.add(piece, shard)?))
    }
}
