//! Settling how a file is to be read, from its first block.

use std::sync::Arc;

use trellium_io::{
    Block, Header, Name, Record, Schema, Setting, Source, Splitter, Syntax, Table, Text, span_mark,
};
use trellium_text::Vocabulary;

use super::choices::Choices;
use super::columns::DOCUMENT;
use super::dialect::{Dialect, fields};
use super::objects::{self, Objects};
use super::roles::{Casting, Given, Roles};
use super::sample::{PLUS_COLUMNS, Sample};
use super::texts::{self, Texts};
use crate::layout::{Fields, Layout};
use crate::{Error, Format, Tagger};

/// The rows that decide the roles of the columns.
const ROWS: usize = 3000;
/// The most tokens that sentences have on average.
const LONGEST: usize = 150;
/// The most columns in a corpus.
const MAX_COLUMNS: usize = 1000;
const CONLLU_FIELDS: &str = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC";

/// The dialect of `text`, unless it is empty. If `strict`, it must have labels.
pub(super) fn dialect(
    text: &mut Text,
    choices: &Choices,
    strict: bool,
) -> Result<Option<Dialect>, Error> {
    while text.peek()?.is_some_and(|block| block.text.trim_ascii().is_empty()) {
        text.next();
    }
    let (source, extension) = (text.source().clone(), text.extension());
    let syntax = if choices.format.is_some() { Syntax::Plain } else { text.syntax()? };
    let Some(mut block) = text.peek()?.cloned() else { return Ok(None) };
    let first_line = choices.table.skipped().saturating_add(1);
    block.drop_lines_before(first_line);
    let sample = Sample::new(&block);
    let format = choices.format.unwrap_or_else(|| match syntax {
        Syntax::JsonLines => Format::JsonLines,
        _ => sample.format(&extension, choices, strict),
    });
    if syntax == Syntax::FastText && strict {
        return Err(source
            .error(
                "this is fastText's format, with labels for whole lines; train a classifier on it",
            )
            .into());
    }
    let fixed = |width, label| Dialect {
        tabs: sample.tabs,
        data_line: first_line,
        partial: choices.partial,
        ..Dialect::fixed(source.clone(), format, width, label, strict)
    };
    let dialect = match format {
        Format::Conllu => conllu(fixed(0, None), &block, choices)?,
        Format::Columns | Format::Csv => rows(fixed(0, None), &block, choices)?,
        Format::JsonLines => json_lines(fixed(0, None), &block, choices)?,
        _ if choices.label.is_some() || choices.sequence.is_some() || choices.names_inputs() => {
            let error = source.error(format!("the {format} format has no choice of column"));
            return Err(error
                .remedy("if the file has columns, pass", Setting::Format, "columns")
                .into());
        }
        Format::Assignment => fixed(7, Some(1)),
        Format::Slash | Format::Underscore => fixed(2, Some(1)),
        Format::Crfsuite | Format::Svmlight => fixed(1, Some(0)),
        Format::Text | Format::Tokens | Format::Prose => fixed(1, None),
    };
    check(&dialect, choices.tagger)?;
    Ok(Some(dialect))
}

fn check(dialect: &Dialect, tagger: Option<&Tagger>) -> Result<(), trellium_io::Error> {
    let Dialect { source, format, roles, .. } = dialect;
    let (found, needed) = (roles.inputs.len(), tagger.map_or(1, Tagger::columns));
    if let Some(tagger) = tagger
        && (1..needed).contains(&found)
    {
        let error = source.error(format!("the model reads {needed} columns beside the label, and this file, read as {format}, has {found}"));
        Err(on_words_alone(error, tagger))
    } else if dialect.strict && roles.label.is_none() {
        let error = source.error(format!(
            "found no labels in this file, read as {format}; expected {} columns with the label",
            needed + 1
        ));
        Err(error.remedy("if it has another layout, name that with", Setting::Format, ""))
    } else {
        Ok(())
    }
}

fn on_words_alone(error: trellium_io::Error, tagger: &Tagger) -> trellium_io::Error {
    let word = tagger.layout.fields.as_ref().map_or("1", |fields| &fields.names[fields.word]);
    error.remedy("for plain text, train a model on the words alone, with", Setting::Columns, word)
}

/// `dialect` with the columns of `table` in their `roles`. `ends` says where sentences end if no column does.
fn cast(dialect: Dialect, table: &Table, roles: Roles, ends: &str) -> Dialect {
    let (header, format) = (table.header(), dialect.format);
    let mut schema =
        Schema { format: format.to_string(), ..Schema::of(table, |field| roles.describe(field)) };
    schema.dialect.splice(..0, dialect.schema.dialect.iter().cloned());
    schema.sequences =
        (roles.sequence.is_empty() && roles.counter.is_none()).then(|| ends.to_owned());
    let names = header.names().to_vec();
    let fields = roles.label.map(|label| Fields {
        names: names.clone(),
        has_header: header.is_written(),
        inputs: roles.inputs.clone(),
        word: roles.word,
        label,
        sequence: roles.sequence.clone(),
    });
    let label =
        roles.inputs.iter().filter(|&&field| roles.label.is_none_or(|label| field < label)).count();
    let layout = Arc::new(Layout { format, width: roles.inputs.len() + 1, label, fields });
    Dialect { names, roles, layout, schema: Arc::new(schema), ..dialect }
}

fn conllu(dialect: Dialect, block: &Block, choices: &Choices) -> Result<Dialect, Error> {
    let mut comments =
        block.text.trim_ascii_start().lines().take_while(|line| line.starts_with('#'));
    let declared = comments.find_map(|line| {
        line[1..].trim_start().strip_prefix(PLUS_COLUMNS)?.trim_start().strip_prefix('=')
    });
    let names =
        Vec::from_iter(declared.unwrap_or(CONLLU_FIELDS).split_whitespace().map(str::to_owned));
    let records = Vec::from_iter(
        records(block, dialect.tabs)
            .filter(|row| !row.cells[0].starts_with('#'))
            .take(ROWS * usize::from(declared.is_some())),
    );
    let table = Table::of_records(Header::named(dialect.source.clone(), &names)?, &records);
    let (header, given) = (table.header(), Given::new(table.header(), choices)?);
    let word = given.word.map_or_else(|| header.find("FORM"), Ok)?;
    let trained =
        choices.like.as_ref().filter(|layout| layout.format == Format::Conllu).and_then(|layout| {
            match &layout.fields {
                Some(fields) => Some((
                    header.position(&fields.names[fields.label]),
                    fields
                        .inputs
                        .iter()
                        .map(|&field| header.position(&fields.names[field]))
                        .collect::<Option<Vec<_>>>(),
                )),
                None => (layout.label < header.len()).then_some((Some(layout.label), None)),
            }
        });
    // CoNLL-U Plus is made for a column of its own.
    let is_added = |&field: &usize| {
        !CONLLU_FIELDS.split(' ').any(|usual| usual == names[field])
            && table.cells(field).any(|cell| cell != "_")
    };
    let (label, inputs) = trained.unwrap_or_else(|| {
        ((word + 1..header.len()).find(is_added).or(header.position("UPOS")), None)
    });
    let label = given.label.or(label);
    if let Some(label) = label.filter(|&label| label == word || names[label] == "ID") {
        return Err(dialect.source.error(format!("{} cannot be the label", names[label])).into());
    }
    // The fields after FORM give the answer away, so only templates that ask for them get them.
    let count = choices.tagger.map(Tagger::columns).or(choices.template_columns).unwrap_or(1);
    let others = (word..header.len()).filter(|&field| Some(field) != label).take(count);
    let inputs = inputs
        .filter(|_| !choices.names_inputs())
        .unwrap_or_else(|| given.inputs(word, others, choices));
    let roles = Roles {
        inputs,
        word,
        label,
        reasons: vec![Some("not asked for"); header.len()],
        ..Roles::default()
    };
    let mut dialect = cast(dialect, &table, roles, "blank lines end sentences");
    Arc::make_mut(&mut dialect.schema).columns.retain(|column| column.reason.is_none());
    dialect.labels_beside_comments =
        Some(Vocabulary::from_iter(label.iter().flat_map(|&label| table.cells(label))));
    Ok(dialect)
}

/// The lines of a column file that are not blank.
fn records(block: &Block, tabs: bool) -> impl Iterator<Item = Record> {
    let record =
        move |(line, text)| Record { line, cells: fields(text, tabs).map(str::to_owned).collect() };
    block.lines().map(record).filter(|row| row.reach() > 0)
}

fn rows(mut dialect: Dialect, block: &Block, choices: &Choices) -> Result<Dialect, Error> {
    let (is_csv, source) = (dialect.format == Format::Csv, dialect.source.clone());
    let options = if is_csv {
        choices.table
    } else {
        choices.table.separator(if dialect.tabs { b'\t' } else { b' ' })
    };
    let splitter = (is_csv || block.text.contains('"')).then(|| Splitter::detect(block, options));
    dialect.splitter = splitter.filter(|splitter| is_csv || splitter.has_quotes());
    let all = match dialect.splitter {
        Some(splitter) => splitter.sample(block, ROWS),
        None => records(block, dialect.tabs).take(ROWS).collect(),
    };
    let follows_break = |at: usize| at == 0 || all[at].line > all[at - 1].last_line() + 1;
    let is_marked = |at: usize| all[at].cells[0].starts_with('#');
    let is_header = |at: usize| {
        at == 0
            && all[at].cells.iter().any(|cell| Name::of(cell) == Some(Name::Word))
            && !all[at].cells.contains(&"=".to_owned())
    };
    let is_row = |&at: &usize| {
        (!is_marked(at) || is_header(at))
            && !all[at].cells.iter().any(|cell| cell.starts_with(DOCUMENT))
    };
    let mut rows = Vec::from_iter((0..all.len()).filter(is_row).map(|at| all[at].clone()));
    if rows.is_empty() {
        rows.clone_from(&all);
    }
    let mut table = Table::of_sample(&source, &rows, options)?;
    if table.header().is_written() {
        (dialect.header_line, dialect.data_line) =
            (table.header().line(), table.header().data_line());
    } else {
        // Lines of another width are faults, which the parser reports.
        let mut reaches = Vec::from_iter(rows.iter().map(Record::reach));
        reaches.sort_unstable();
        let width = reaches[reaches.len() / 2];
        rows.retain(|row| row.reach() == width);
        rows.iter_mut().for_each(|row| row.cells.truncate(width));
        table = Table::of_sample(&source, &rows, options.header(false).skip(0))?;
        dialect.data_line += usize::from(block.text.starts_with("sep="));
    }
    if table.header().len() > MAX_COLUMNS {
        return Err(source
            .error(format!(
                "lines have {} columns, above the limit of {MAX_COLUMNS}",
                table.header().len()
            ))
            .into());
    }
    let starts = Vec::from_iter((0..all.len()).filter(|&at| {
        all[at].line >= dialect.data_line
            && (follows_break(at) || all[at - 1].line < dialect.data_line)
    }));
    // Blank lines may also follow every row, or be strays.
    let has_ends = starts.len() > 1
        && (11 * starts.len()..=LONGEST * 10 * starts.len()).contains(&(10 * all.len()));
    let roles = Casting::roles(&table, choices, has_ends, dialect.strict)?;
    if !dialect.strict
        && (is_csv || dialect.tabs)
        && choices.tagger.is_some_and(|tagger| tagger.columns() == 1)
        && let Some(column) = texts::column(&table, &roles, choices)
    {
        let splitter = splitter.unwrap_or_else(|| Splitter::detect(block, options));
        return Ok(Dialect {
            texts: Some(Texts { splitter, column }),
            data_line: dialect.data_line,
            ..Dialect::fixed(source, Format::Prose, 1, None, false)
        });
    }

    let labels = Vocabulary::from_iter(roles.label.iter().flat_map(|&label| table.cells(label)));
    let has_label = |at: usize| {
        roles
            .label
            .and_then(|label| all[at].cells.get(label))
            .is_some_and(|cell| labels.id(cell).is_some())
    };
    let has_spans = labels.iter().all(|label| span_mark(label).is_some()) && labels.len() > 1;
    let comments = starts.iter().filter(|&&at| is_marked(at) && !has_label(at)).count();
    dialect.labels_beside_comments =
        (2 * comments > starts.len().max(2) || has_spans).then_some(labels);
    let words = dialect.splitter.map_or_else(
        || vec![if dialect.tabs { "tabs" } else { "spaces" }.to_owned()],
        Splitter::describe,
    );
    Arc::make_mut(&mut dialect.schema).dialect = words;
    refuse_labels_as_inputs(&table, &roles, choices)?;
    Ok(cast(
        dialect,
        &table,
        roles,
        if starts.len() > 1 {
            "blank lines end sentences"
        } else {
            "nothing ends a sentence in the first rows"
        },
    ))
}

/// With a column left out, the labels could pass for it. With one too many, the wrong ones could be read.
fn refuse_labels_as_inputs(
    table: &Table,
    roles: &Roles,
    choices: &Choices,
) -> Result<(), trellium_io::Error> {
    let (Some(tagger), [_, .., last]) = (choices.tagger, &roles.inputs[..]) else { return Ok(()) };
    let (found, needed) = (roles.inputs.len(), tagger.columns());
    let is_label =
        |cell: &&str| tagger.tagset.labels.id(cell).is_some() && !tagger.encoder.knows(cell);
    if roles.label.is_none()
        && found == needed
        && 2 * table.cells(*last).filter(is_label).count() > table.len()
    {
        Err(table.source().error(format!(
            "column {} holds labels, but the model reads {needed} columns before the label",
            last + 1
        )))
    } else if needed > 1 && found >= tagger.layout.width {
        let error = table.source().error(format!(
            "tokens have {found} columns beside the label, but the training data had {}",
            tagger.layout.width - 1
        ));
        Err(on_words_alone(error.remedy("name the right ones with", Setting::Columns, ""), tagger))
    } else {
        Ok(())
    }
}

fn json_lines(mut dialect: Dialect, block: &Block, choices: &Choices) -> Result<Dialect, Error> {
    let source: Source = dialect.source.clone();
    let (table, roles) = match objects::sample(block, &source, choices, dialect.strict)? {
        Objects::Lists(names, rows) => {
            let table = Table::of_records(Header::named(source, &names)?, &rows);
            let roles = Casting::roles(&table, choices, true, dialect.strict)?;
            (table, roles)
        }
        Objects::Spans(names, shape) => {
            dialect.spans = Some(shape);
            (
                Table::of_records(Header::named(source, &names)?, &[]),
                Roles { inputs: vec![0], label: Some(1), ..Roles::default() },
            )
        }
    };
    Ok(cast(dialect, &table, roles, "an object a sentence"))
}
